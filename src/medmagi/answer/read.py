"""Read: a model's notes on each hit. It judges what bears on the question; code checks figures."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

from medmagi.checking.figures import figures_in, missing_from
from medmagi.checking.quotes import passages_quoted, source_text
from medmagi.checking.rules import judged
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.evidence.prompting import passage
from medmagi.models import Failover, Prompt, Unreadable, json_object, object_schema
from medmagi.panel.briefs import TEXT
from medmagi.results import Bearing, Document, Effect, Sentence, Study
from medmagi.text.citations import without_markers
from medmagi.text.sentences import plain

# Four abstracts and their notes fit the 4,096 tokens that Ollama gives by default.
DOCUMENTS_A_CALL = 4
_LONGEST_NOTE = 400
_FIGURES = ("estimate", "low", "high")
_ENTRY = object_schema(
    quote=TEXT,
    bears={**TEXT, "enum": list(get_args(Bearing))},
    design=TEXT,
    participants=TEXT,
    finding=TEXT,
    effect=object_schema(outcome=TEXT, measure=TEXT, **dict.fromkeys(_FIGURES, TEXT)),
    limits=TEXT,
)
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
        caller, numbers = self.models.caller, range(1, len(documents) + 1)
        prompt = Prompt(
            caller.prompt("reader"),
            caller.prompt("read", question=quoted("question", self.question)),
            tuple(map(passage, documents, numbers)),
            object_schema(**{f"source_{n}": _ENTRY for n in numbers}),
        )
        try:
            _, reply = await self.models.complete(prompt, partial(_studies, documents), slot="read")
        except CallError as error:
            caller.note(say("Some hits could not be read, and were left in. {error}", error=error))
            return [None] * len(documents)
        # What did not fit a small context was not read, whatever the reply says of it.
        read, rest = reply.value[: reply.passages_read], documents[reply.passages_read :]
        return read + (await self._read(rest) if rest else [])


def _studies(documents: Sequence[Document], reply: str) -> list[Study | None]:
    names = [(f"source_{n}", f"source {n}", str(n)) for n in range(1, len(documents) + 1)]
    fields = json_object(reply, *(name for each in names for name in each)) or {}
    if not fields and len(documents) == 1:
        fields = {"1": json_object(reply, "bears")}
    entries = (next(filter(None, map(fields.get, each)), None) for each in names)
    studies = list(map(_study, documents, entries))
    if not any(studies):
        raise Unreadable
    return studies


def _study(document: Document, entry: Any) -> Study | None:
    bears: Any = str(entry.get("bears")).strip().lower() if isinstance(entry, dict) else None
    if bears not in get_args(Bearing):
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
    quote = entry.get("quote")
    said = "\n".join(map(str, quote)) if isinstance(quote, list) else str(quote or "")
    if not (passages := passages_quoted(said, {UNNUMBERED: source_text(document.text)})):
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
    return Effect(outcome=outcome, measure=measure, estimate=estimate, low=low, high=high)


def _signed(text: str) -> Iterator[float]:
    figures = (each for each in figures_in(plain(text)) if not each.is_frequency)
    return (-each.value if each.is_negative else each.value for each in figures)
