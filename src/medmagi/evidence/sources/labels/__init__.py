"""US drug labels: found through openFDA and RxNorm, and read from DailyMed where it answers."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from textwrap import shorten

from medmagi.core.language import say
from medmagi.errors import SourceError
from medmagi.evidence import boolean
from medmagi.evidence.source import Context, Found, Query
from medmagi.evidence.sources.labels import products
from medmagi.evidence.sources.labels.excerpt import (
    READ_WHOLE,
    excerpt,
    whole_text,
    words_asked,
    words_in,
)
from medmagi.evidence.sources.labels.lookup import DrugLookup
from medmagi.evidence.sources.labels.services import DailyMed, OpenFDA, RxNorm, page_of
from medmagi.files.documents.labels.openfda import SIGN_LOST, TABLE_LOST
from medmagi.files.documents.labels.spl import BOXED, DOSAGE, USES, Label
from medmagi.results import Document

_MOST_LABELS, _MOST_NAMED = 6, 5
_WARNING_CHARS = 500


class Labels:
    name = "labels"

    def __init__(self, job: Context) -> None:
        self._fda, self._rxnorm = OpenFDA(job), RxNorm(job)
        self._dailymed = DailyMed(job) if DailyMed.is_wanted(job) else None
        self._given: dict[str, Label] = {}

    async def search(self, query: Query, limit: int) -> Found:
        lookup = DrugLookup(query, self._fda, self._rxnorm, self._dailymed)
        # The plan spells out "IV", and translates 徐放.
        words = products.words_of(" ; ".join([query.text, query.standalone, *query.terms]))
        fit = cache(partial(_fit, query))
        if query.drugs == ():
            return Found("", notes=[say("The question names no drug, so no label was looked for.")])
        drugs = [products.best_of(labels, words, fit) for labels in await lookup.drugs()]
        if not drugs and query.is_untranslated:
            raise boolean.needs_english("openFDA")
        drugs.sort(key=lambda drug: -max(map(fit, drug[0]), default=0))
        chosen = boolean.in_turn((kept for kept, _ in drugs), lambda label: label.set_id)
        labels = await self._read(chosen[: min(limit, max(_MOST_LABELS, len(drugs)))], lookup.notes)
        self._given |= {label.set_id: label for label in labels}
        documents = [_document(label, query) for label in labels]
        texts = map(whole_text, labels) if query.is_skimmed else (each.text for each in documents)
        notes = [*_cautions(labels, texts), *lookup.notes, *_choices(drugs, lookup)]
        return Found(
            ", ".join(lookup.words),
            documents,
            notes=list(dict.fromkeys(notes)),
            # The product is the one that was named, whatever other words the question has.
            scores=[1.0] * len(documents),
            not_found=lookup.without_a_label(),
        )

    async def whole(self, hits: Sequence[Document]) -> list[Document | None]:
        return [
            hit.model_copy(update={"text": whole_text(label), "read": "whole"})
            if (label := self._given.get(hit.id))
            else None
            for hit in hits
        ]

    async def _read(self, chosen: list[Label], notes: list[str]) -> list[Label]:
        """DailyMed's copy says which heading each dose stands under. openFDA's leaves a guess."""
        if not (dailymed := self._dailymed):
            return chosen
        failures: list[SourceError] = []

        async def fullest(label: Label) -> Label | None:
            warning = asyncio.create_task(_if_outdated(label, dailymed))
            try:
                return await dailymed.label(label)
            except SourceError as error:
                failures.append(error)
                if label.is_only_a_title:
                    name = products.name_of(label)
                    notes.append(say("{name} was not read. {error}", name=name, error=error))
                    return None
                notes.append(say("openFDA's copy of the label was read. {error}", error=error))
                notes.extend(await warning)
                return label
            finally:
                warning.cancel()

        labels = list(filter(None, await asyncio.gather(*map(fullest, chosen))))
        if failures and not labels:
            raise failures[0]
        return labels


async def _if_outdated(label: Label, dailymed: DailyMed) -> list[str]:
    """A label's short history may come where its megabytes do not."""
    with suppress(SourceError):
        if label.version and (latest := await dailymed.latest(label)).version > label.version:
            note = say(
                "This is version {old} of {name}. DailyMed has version {new}, of {date}: "
                "read it at the label's link.",
                old=label.version,
                name=label.brand,
                new=latest.version,
                date=latest.published,
            )
            return [note]
    return []


def _fit(query: Query, label: Label) -> float:
    """Semaglutide "for obesity" is Wegovy, and a dose "with clarithromycin" is the other drug's."""
    said = (" ".join([*b.headings, b.text]) for b in label.blocks() if b.kind in (USES, DOSAGE))
    return words_in(" ".join(said), words_asked(query, label))


def _document(label: Label, query: Query) -> Document:
    name = products.name_of(label)
    is_short = len(text := whole_text(label)) <= READ_WHOLE
    text = text if is_short else excerpt(label, words_asked(query, label))
    return Document(
        id=label.set_id,
        found_in=[Labels.name],
        title=name,
        text=text,
        read="whole" if is_short else "parts",
        url=page_of(label.set_id),
        year=int(label.date[:4]) if label.date else None,
        date=label.date,
        venue=label.maker or None,
        notices=["US drug label", *_boxed_warning(label), *["title only"] * (not text)],
    )


def _boxed_warning(label: Label) -> Iterator[str]:
    if boxed := [block for block in label.blocks() if block.kind == BOXED]:
        whole = " ".join([*boxed[0].headings[1:], *(block.text for block in boxed)])
        yield f"boxed warning: {shorten(whole, _WARNING_CHARS, placeholder='…')}"


def _cautions(labels: list[Label], texts: Iterable[str]) -> Iterator[str]:
    for label, text in zip(labels, texts, strict=True):
        if TABLE_LOST in text or SIGN_LOST in text:
            yield say(
                "In openFDA's copy of {name}, a table or a sign such as ≤ is garbled, "
                "and is marked as left out. Read it at the label's link.",
                name=label.brand,
            )
    if labels:
        yield say(
            "These are US labels as their makers filed them, which the FDA has not "
            "verified. Doses and uses may differ in other countries."
        )


def _choices(drugs: list[tuple[list[Label], list[Label]]], lookup: DrugLookup) -> Iterator[str]:
    for kept, others in drugs:
        if not kept:
            yield say(
                "No label has the release that was asked for. These were not used: {names}.",
                names=_names(others),
            )
        elif len(kept + others) > 1:
            yield say(
                "Several products fit, and their doses may differ: {names}. "
                "Name one to read it alone.",
                names=_names(kept + others),
            )
    if drugs:
        return
    yield say(
        "No label was found for the question's words, which does not show that there is none."
    )
    asked = set(lookup.words)
    alike = [
        label
        for label in lookup.seen.values()
        if not label.sold_for and asked.intersection(products.words_of(products.name_of(label))[:1])
    ]
    if alike:
        yield say("Other products with such a name were not used: {names}.", names=_names(alike))


def _names(labels: list[Label]) -> str:
    names = list(dict.fromkeys(map(products.name_of, labels)))
    return "; ".join(names[:_MOST_NAMED]) + "; …" * bool(names[_MOST_NAMED:])


SOURCE = Labels
