"""US drug labels: found through openFDA and RxNorm, and read from DailyMed where it answers."""

import asyncio
from collections.abc import Iterator
from textwrap import shorten

from medmagi.core.language import say
from medmagi.errors import SourceError
from medmagi.evidence import boolean
from medmagi.evidence.drugs import products
from medmagi.evidence.drugs.asking import Asked
from medmagi.evidence.drugs.dailymed import DailyMed, page_of
from medmagi.evidence.drugs.excerpt import excerpt
from medmagi.evidence.drugs.finding import Finding
from medmagi.evidence.drugs.openfda import OpenFDA
from medmagi.evidence.drugs.rxnorm import RxNorm
from medmagi.evidence.source import Context, Found, Query
from medmagi.formats.openfda import SIGN_LOST, TABLE_LOST
from medmagi.formats.spl import BOXED, Label
from medmagi.results import Document
from medmagi.text.relevance import RELEVANT

_MOST_LABELS, _MOST_NAMED = 6, 5
_WARNING_CHARS = 500


class Labels:
    name = "labels"

    def __init__(self, job: Context) -> None:
        self._fda, self._rxnorm = OpenFDA(job), RxNorm(job)
        self._dailymed = DailyMed(job) if DailyMed.is_wanted(job) else None

    async def search(self, query: Query, limit: int) -> Found:
        finding = Finding(query, self._fda, self._rxnorm, self._dailymed)
        drugs = [products.best_of(labels, finding.typed) for labels in await finding.drugs()]
        if not drugs and query.is_untranslated:
            raise boolean.needs_english("openFDA")
        chosen = boolean.in_turn((kept for kept, _ in drugs), lambda label: label.set_id)
        chosen = chosen[: min(limit, _MOST_LABELS)]
        labels = await asyncio.gather(*(self._fullest(label, finding.notes) for label in chosen))
        documents = [_document(label, query) for label in labels]
        notes = [*_cautions(labels, documents), *finding.notes, *_choices(drugs, finding)]
        # The product is the one that was named, whatever other words the question has.
        relevance = [RELEVANT] * len(documents)
        return Found(
            " ".join(finding.words),
            documents,
            notes=list(dict.fromkeys(notes)),
            relevance=relevance,
            scores=relevance,
        )

    async def _fullest(self, label: Label, notes: list[str]) -> Label:
        """DailyMed's copy says which heading each dose stands under. openFDA's leaves a guess."""
        try:
            return await self._dailymed.label(label.set_id) if self._dailymed else label
        except SourceError as error:
            if label.is_only_a_title:
                raise
            notes.append(say("openFDA's copy of the label was read. {error}", error=error))
            return label


def _document(label: Label, query: Query) -> Document:
    name = products.name_of(label)
    text = excerpt(name, label.blocks(), Asked.of(query, name))
    is_boxed = any(block.kind == BOXED for block in label.blocks())
    return Document(
        id=label.set_id,
        found_in=[Labels.name],
        title=name,
        text=text,
        url=page_of(label.set_id),
        year=int(label.date[:4]) if label.date else None,
        date=label.date,
        venue=label.maker or None,
        notices=["US drug label", *["boxed warning"] * is_boxed, *["title only"] * (not text)],
    )


def _cautions(labels: list[Label], documents: list[Document]) -> Iterator[str]:
    for label, document in zip(labels, documents, strict=True):
        if boxed := [block for block in label.blocks() if block.kind == BOXED]:
            whole = " ".join([*boxed[0].headings[1:], *(block.text for block in boxed)])
            warning = shorten(whole, _WARNING_CHARS, placeholder="…")
            yield say("Boxed warning of {name}: {warning}", name=label.brand, warning=warning)
        if TABLE_LOST in document.text or SIGN_LOST in document.text:
            yield say(
                "In openFDA's copy of {name}, a table or a sign such as ≤ is garbled, "
                "and is marked as left out. Read it at the label's link.",
                name=label.brand,
            )
    if documents:
        yield say(
            "These are parts of US labels as their makers filed them, which the FDA has not "
            "verified. Doses and uses may differ in other countries."
        )


def _choices(drugs: list[tuple[list[Label], list[Label]]], finding: Finding) -> Iterator[str]:
    for kept, others in drugs:
        if len(kept + others) > 1:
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
    asked = set(finding.words)
    alike = [
        label
        for label in finding.seen.values()
        if not label.sold_for and asked.intersection(products.words_of(products.name_of(label))[:1])
    ]
    if alike:
        yield say("Other products with such a name were not used: {names}.", names=_names(alike))


def _names(labels: list[Label]) -> str:
    names = list(dict.fromkeys(map(products.name_of, labels)))
    return "; ".join(names[:_MOST_NAMED]) + "; …" * bool(names[_MOST_NAMED:])


SOURCE = Labels
