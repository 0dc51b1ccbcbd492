"""Read: a model's notes on each hit. It judges what bears on the question; code checks figures."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from medmagi.answer.search import Hit, SearchResults, identity
from medmagi.checking.claims import judged
from medmagi.checking.figures import figures_in, missing_from
from medmagi.checking.quotes import passages_quoted, source_text
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import SETTLED, CallError
from medmagi.events import StageEvent
from medmagi.evidence.prompting import passage
from medmagi.evidence.source import Query
from medmagi.models import Caller, Failover, Prompt, estimate_tokens
from medmagi.models.pace import duration
from medmagi.models.replies import (
    Choice,
    ReplyForm,
    Text,
    Unreadable,
    numbered_schema,
    object_schema,
)
from medmagi.results import Bearing, Document, Effect, EffectKind, Passage, Sentence, Study
from medmagi.text.citations import without_markers
from medmagi.text.sentences import plain
from medmagi.text.terms import search_words, tokens

_LONG_ENOUGH_TO_SAY = 60
_LONGEST_NOTE = 400
# With the usual limit of six, twenty hits are read in all.
_MOST_READ, _READ_FOR_EACH_KEPT = 20, 10 / 3
# In tokens: an abstract, a step's instructions, and the reader's notes on one document.
ABSTRACT, _INSTRUCTIONS, READING = 450, 450, 150
# Small models mix up more documents than this.
DOCUMENTS_A_CALL = 4
_BEARING = 4
# Weighing, writing and checking each read what bears, and write this much between them.
_LATER_STEPS, _LATER_REPLIES = 3, 1000

UNNUMBERED = 1
"""The reference number in a study, until the references are chosen and numbered."""

# A control, read among the hits: an invented trial, which bears on no real question. A weak model
# rejects what is plainly no study, so it must look like one.
_CONTROL = Document(
    id="control",
    found_in=[],
    title="Ostrevane drops for Pellam's itch",
    text="A trial randomised 212 adults with Pellam's itch to ostrevane drops or placebo. The itch "
    "cleared within a week in 61% with ostrevane and 38% with placebo.",
)


class _EffectNotes(ReplyForm):
    outcome: str = ""
    measure: str = ""
    kind: EffectKind = "other"
    estimate: str = ""
    low: str = ""
    high: str = ""


class _Relevance(ReplyForm):
    quote: Text = ""
    bears: Choice[Bearing]


class _Notes(_Relevance):
    design: str = ""
    participants: str = ""
    finding: Text = ""
    effect: _EffectNotes | None = None
    limits: str = ""


@dataclass(frozen=True)
class Reader:
    models: Failover
    question: str
    readings: dict[tuple[str, str], Study | None] = field(default_factory=dict)
    """By `identity`. None where the reading failed."""
    unreliable: set[str] = field(default_factory=set)
    """The models that took the control for evidence."""

    async def read_hits(self, found: SearchResults, query: Query) -> SearchResults:
        """Related hits too, while there is room: the model says what bears, not the query."""
        usable = (hit for hit in found.hits if hit.document.usable)
        new = [hit for hit in usable if identity(hit.document) not in self.readings]
        whole = [hit.document for hit in new if not hit.is_related]
        related = [hit.document for hit in new if hit.is_related]
        documents = whole + related[: max(0, _MOST_READ - len(whole))]
        self.readings.update(zip(map(identity, documents), await self.read(documents), strict=True))
        if self.unreliable:
            self.models.caller.note(not_believed())
        return replace(found, hits=[self._with_reading(hit, query) for hit in found.hits])

    def _with_reading(self, hit: Hit, query: Query) -> Hit:
        study = self.readings.get(key := identity(hit.document))
        # Nothing but the reader's word makes evidence of a hit that has none of the key terms.
        if self.unreliable and not _names_a_key_term(hit.document, query):
            study = None
        return replace(hit, study=study, is_unread=key in self.readings and not study)

    async def read(self, documents: Sequence[Document]) -> list[Study | None]:
        """In the order of `documents`. None where a reading could not be had."""
        if not documents:
            return []
        emit = self.models.caller.emit
        sizes = [estimate_tokens(each.text) for each in documents]
        seconds = seconds_to_answer(self.models.caller, self.models.standing[0], sizes) or 0
        if seconds >= _LONG_ENOUGH_TO_SAY:
            left = say(
                "At this model's pace, the answer is about {time} away.", time=duration(seconds)
            )
            emit(StageEvent("estimate", "ok", detail=left))
        emit(StageEvent("read", "running"))
        step = DOCUMENTS_A_CALL
        groups = [documents[n : n + step] for n in range(0, len(documents), step)]
        studies = [s for each in await asyncio.gather(*map(self._read, groups)) for s in each]
        bearing = sum(study is not None and study.bears != "no" for study in studies)
        detail = say("{n} of {all} bear on the question", n=bearing, all=len(documents))
        emit(
            StageEvent("read", "ok", detail=detail) if any(studies) else StageEvent("read", "error")
        )
        return studies

    async def _read(self, documents: Sequence[Document]) -> list[Study | None]:
        """Those that do not fit together, or that the model skips or mixes up, get more calls."""
        try:
            shown = _with_control(documents, self.question)
            prompt, parse = self._prompt(shown), partial(_studies, documents, len(shown))
            model, reply = await self.models.complete(prompt, parse, slot="read")
        except CallError as error:
            if (middle := len(documents) // 2) and error.failure in SETTLED:
                halves = await asyncio.gather(
                    *map(self._read, [documents[:middle], documents[middle:]])
                )
                return [*halves[0], *halves[1]]
            self.models.caller.note(say("Some hits could not be read. {error}", error=error))
            return [None] * len(documents)
        studies, took_the_control = reply.value
        if took_the_control:
            self.unreliable.add(model)
        missed = [each for each, study in zip(documents, studies, strict=True) if not study]
        again = iter(await asyncio.gather(*(self._read([each]) for each in missed)))
        return [study or next(again)[0] for study in studies]

    def _prompt(self, shown: Sequence[Document]) -> Prompt:
        caller, numbers = self.models.caller, range(1, len(shown) + 1)
        if shown[1:]:
            # A slow model would spend most of its time on notes about hits that do not bear.
            forms = (
                _Notes.json_schema(bears=["direct", "indirect"]),
                _Relevance.json_schema(bears=["no"]),
            )
            schema = numbered_schema("source", numbers, *forms)
        else:
            schema = object_schema(source_1=_Notes.json_schema())
        return Prompt(
            caller.prompt("reader"),
            caller.prompt("read", question=quoted("question", self.question)),
            tuple(map(passage, shown, numbers)),
            schema,
            READING * sum(each is not _CONTROL for each in shown),
            needs_all=True,
        )


def _names_a_key_term(document: Document, query: Query) -> bool:
    words = set(tokens(f"{document.title} {document.text}"))
    terms = chain(*query.key_concepts)
    return any(words.issuperset(tokens(term, in_query=True)) for term in terms)


def _with_control(documents: Sequence[Document], question: str) -> Sequence[Document]:
    """Only where it cannot be meant, as it could by "appraise this paper" or "which are trials"."""
    is_one_work = len({each.title or each.id for each in documents}) == 1
    asked = tokens(" ".join(search_words(question)), in_query=True)
    shares_a_word = not set(asked).isdisjoint(tokens(_CONTROL.text))
    return documents if is_one_work or shares_a_word else [*documents, _CONTROL]


def _studies(
    documents: Sequence[Document], shown: int, reply: str
) -> tuple[list[Study | None], bool]:
    """With whether the control was said to bear directly."""
    entries = _Notes.numbered_in(reply, "source", range(1, shown + 1))
    control = entries.pop(len(documents) + 1, None)
    if not entries and len(documents) == 1:
        entries = {1: _Notes.found_in(reply, "bears")}
    studies = [
        _study(document, notes, documents) if (notes := entries.get(number)) else None
        for number, document in enumerate(documents, 1)
    ]
    if not any(studies):
        raise Unreadable
    return studies, control is not None and control.bears == "direct"


def _study(document: Document, notes: _Notes, together: Sequence[Document]) -> Study | None:
    """None if the notes quote another of the documents that were read together."""
    passages = _quoted(document, notes.quote)
    if not passages and any(_quoted(each, notes.quote) for each in together):
        return None
    passages = [] if notes.bears == "no" else passages
    quotation = " ".join(each.text for each in passages)
    whole = [f"{document.title} {document.year or ''}", document.text]
    return Study(
        reference=UNNUMBERED,
        bears=notes.bears,
        design=_note(notes.design, whole) or (document.design and say(document.design)),
        participants=_note(notes.participants, whole),
        finding=_finding(notes.finding, quotation, passages) if passages else None,
        effect=_effect(notes.effect, quotation, whole) if notes.effect else None,
        limits=_note(notes.limits, whole),
    )


def _quoted(document: Document, quote: str) -> list[Passage]:
    return passages_quoted(quote, {UNNUMBERED: source_text(document.text)}) if quote else []


def _note(said: str, source: list[str]) -> str | None:
    """Without any clause whose figure the source lacks."""
    clauses = " ".join(said.split())[:_LONGEST_NOTE].split("; ")
    return "; ".join(each for each in clauses if not missing_from(source, each)) or None


def _finding(said: str, quotation: str, passages: list[Passage]) -> Sentence:
    """In the model's words, or in the source's own if those hold a figure that it lacks."""
    text = without_markers(" ".join(said.split()))
    if not text or missing_from([quotation], text):
        text = " ".join(passages[0].text.split())
    return judged(Sentence(text=text, citations=[UNNUMBERED]), "unchecked", None, passages)


def _effect(said: _EffectNotes, quotation: str, source: list[str]) -> Effect | None:
    printed = set(_signed(quotation))
    estimate, low, high = (
        next(_signed(each), None) for each in (said.estimate, said.low, said.high)
    )
    outcome, measure = _note(said.outcome, source), _note(said.measure, source)
    if estimate is None or estimate not in printed or not outcome or not measure:
        return None
    if low is None or high is None or not ({low, high} <= printed and low <= estimate <= high):
        low = high = None
    return Effect(
        outcome=outcome, measure=measure, kind=said.kind, estimate=estimate, low=low, high=high
    )


def _signed(text: str) -> Iterator[float]:
    figures = (each for each in figures_in(plain(text)) if not each.is_frequency)
    return (-each.value if each.is_negative else each.value for each in figures)


def not_believed() -> str:
    return say("The reader misjudged a control, so its notes and certainty are left out.")


def candidates_per_source(limit: int, sources: int) -> int:
    return max(limit, math.ceil(min(_MOST_READ, _READ_FOR_EACH_KEPT * limit) / sources))


def seconds_to_answer(caller: Caller, model: str, sizes: Sequence[int]) -> float | None:
    """From reading hits of these sizes to the checked answer. None until a call has been timed."""
    pace, calls = caller.models.line_to(model).pace, math.ceil(len(sizes) / DOCUMENTS_A_CALL)
    reading = pace.seconds_for(sum(sizes) + calls * _INSTRUCTIONS, READING * len(sizes), calls)
    later = pace.seconds_for(_LATER_STEPS * (sum(sizes[:_BEARING]) + _INSTRUCTIONS), _LATER_REPLIES)
    return reading and later and reading + later
