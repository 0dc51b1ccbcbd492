"""Read: a model's notes on each hit. It judges what bears on the question; code checks figures."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

from medmagi.answer.timing import DOCUMENTS_A_CALL, READING, seconds_to_answer
from medmagi.checking.claims import judged
from medmagi.checking.figures import figures_in, missing_from
from medmagi.checking.quotes import passages_quoted, source_text
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import SETTLED, CallError
from medmagi.events import StageEvent
from medmagi.evidence.prompting import passage
from medmagi.models import (
    Failover,
    Prompt,
    Unreadable,
    entries_in,
    entries_schema,
    estimate_tokens,
    json_object,
    object_schema,
)
from medmagi.models.pace import duration
from medmagi.panel.briefs import TEXT
from medmagi.results import Bearing, Document, Effect, EffectKind, Passage, Sentence, Study
from medmagi.text.citations import without_markers
from medmagi.text.sentences import plain

_LONG_ENOUGH_TO_SAY = 60
_LONGEST_NOTE = 400
_BEARS = get_args(Bearing)
_FIGURES = ("estimate", "low", "high")
_EFFECT = object_schema(
    outcome=TEXT,
    measure=TEXT,
    kind={**TEXT, "enum": list(get_args(EffectKind))},
    **dict.fromkeys(_FIGURES, TEXT),
)


def _fields(*bears: str) -> dict[str, Any]:
    notes = {
        "design": TEXT,
        "participants": TEXT,
        "finding": TEXT,
        "effect": _EFFECT,
        "limits": TEXT,
    }
    # A slow model would spend most of its time on notes about hits that do not bear.
    return {"quote": TEXT, "bears": {**TEXT, "enum": list(bears)}, **(notes if bears[1:] else {})}


UNNUMBERED = 1
"""The reference number in a study, until the references are chosen and numbered."""


@dataclass(frozen=True)
class Reader:
    models: Failover
    question: str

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
            prompt = self._prompt(documents)
            _, reply = await self.models.complete(prompt, partial(_studies, documents), slot="read")
        except CallError as error:
            if (middle := len(documents) // 2) and error.failure in SETTLED:
                halves = await asyncio.gather(
                    *map(self._read, [documents[:middle], documents[middle:]])
                )
                return [*halves[0], *halves[1]]
            self.models.caller.note(say("Some hits could not be read. {error}", error=error))
            return [None] * len(documents)
        missed = [each for each, study in zip(documents, reply.value, strict=True) if not study]
        again = iter(await asyncio.gather(*(self._read([each]) for each in missed)))
        return [study or next(again)[0] for study in reply.value]

    def _prompt(self, documents: Sequence[Document]) -> Prompt:
        caller, numbers = self.models.caller, range(1, len(documents) + 1)
        schema = entries_schema("source", numbers, _fields("direct", "indirect"), _fields("no"))
        return Prompt(
            caller.prompt("reader"),
            caller.prompt("read", question=quoted("question", self.question)),
            tuple(map(passage, documents, numbers)),
            schema if documents[1:] else object_schema(source_1=object_schema(**_fields(*_BEARS))),
            READING * len(documents),
            needs_all=True,
        )


def _studies(documents: Sequence[Document], reply: str) -> list[Study | None]:
    entries = entries_in(reply, "source", range(1, len(documents) + 1))
    if not entries and len(documents) == 1:
        entries = {1: json_object(reply, "bears") or {}}
    studies = [
        None if _is_of_another(entry, document, documents) else _study(document, entry)
        for number, document in enumerate(documents, 1)
        for entry in [entries.get(number, {})]
    ]
    if not any(studies):
        raise Unreadable
    return studies


def _is_of_another(entry: dict[str, Any], own: Document, documents: Sequence[Document]) -> bool:
    return not _quoted(own, entry) and any(_quoted(each, entry) for each in documents)


def _quoted(document: Document, entry: dict[str, Any]) -> list[Passage]:
    quote = entry.get("quote")
    said = "\n".join(map(str, quote)) if isinstance(quote, list) else str(quote or "")
    return passages_quoted(said, {UNNUMBERED: source_text(document.text)}) if said else []


def _study(document: Document, entry: dict[str, Any]) -> Study | None:
    bears: Any = str(entry.get("bears")).strip().lower()
    if bears not in _BEARS:
        return None
    whole = [f"{document.title} {document.year or ''}", document.text]
    finding, quotation = _finding(document, entry) if bears != "no" else (None, "")
    return Study(
        reference=UNNUMBERED,
        bears=bears,
        design=_note(entry.get("design"), whole) or (document.design and say(document.design)),
        participants=_note(entry.get("participants"), whole),
        finding=finding,
        effect=_effect(entry.get("effect"), quotation, whole),
        limits=_note(entry.get("limits"), whole),
    )


def _note(value: object, source: list[str]) -> str | None:
    """Without any clause whose figure the source lacks."""
    text = " ".join(str(value).split())[:_LONGEST_NOTE] if isinstance(value, str | int) else ""
    clauses = [each for each in text.split("; ") if not missing_from(source, each)]
    return "; ".join(clauses) or None


def _finding(document: Document, entry: dict[str, Any]) -> tuple[Sentence | None, str]:
    """In the model's words, or in the source's own if those hold a figure that it lacks."""
    if not (passages := _quoted(document, entry)):
        return None, ""
    quotation = " ".join(each.text for each in passages)
    text = without_markers(" ".join(str(entry.get("finding") or "").split()))
    if not text or missing_from([quotation], text):
        text = " ".join(passages[0].text.split())
    return judged(
        Sentence(text=text, citations=[UNNUMBERED]), "unchecked", None, passages
    ), quotation


def _effect(value: Any, quotation: str, source: list[str]) -> Effect | None:
    if not isinstance(value, dict):
        return None
    printed = set(_signed(quotation))
    estimate, low, high = (next(_signed(str(value.get(name))), None) for name in _FIGURES)
    outcome, measure = (_note(value.get(name), source) for name in ("outcome", "measure"))
    if estimate is None or estimate not in printed or not outcome or not measure:
        return None
    if low is None or high is None or not ({low, high} <= printed and low <= estimate <= high):
        low = high = None
    kind: Any = value.get("kind") if value.get("kind") in get_args(EffectKind) else "other"
    return Effect(
        outcome=outcome, measure=measure, kind=kind, estimate=estimate, low=low, high=high
    )


def _signed(text: str) -> Iterator[float]:
    figures = (each for each in figures_in(plain(text)) if not each.is_frequency)
    return (-each.value if each.is_negative else each.value for each in figures)
