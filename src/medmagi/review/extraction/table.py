"""An extraction as it is stored: its papers, the models' readings and a person's confirmations."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Self

from pydantic import Field

from medmagi.batch import digest
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.rows import cell_text
from medmagi.message import WITH_VALUES
from medmagi.results import Document, Frozen
from medmagi.review.extraction.entries import (
    NUMBERS,
    Confirmation,
    Entry,
    Paper,
    Question,
    Reading,
    Value,
    entry_id,
)
from medmagi.review.pooling.cells import check_arms, number_in
from medmagi.review.pooling.conversions import size_of
from medmagi.store import Store
from medmagi.store.items import Items, runs_named
from medmagi.store.reviews import ReviewRows


class Asked(Frozen):
    """What the latest sitting was asked for."""

    version: int = 1
    papers: list[Paper] = Field(default_factory=list)
    questions: list[Question] = Field(default_factory=list)
    models: list[str] = Field(default_factory=list)


class Readings(Frozen):
    """Those of one paper, by the question's key and then by model."""

    version: int = 1
    of: dict[str, dict[str, Reading]] = Field(default_factory=dict)


class _StudyName(Frozen):
    version: int = 1
    study: str


class ExtractionTable:
    """The entries that were asked for, and any earlier ones that a person has worked on.

    Readings belong to a run. Confirmations belong to the `name`, and so outlast --restart.
    """

    def __init__(self, items: Items, store: Store | None, run_id: str, name: object) -> None:
        """With no `store`, confirmations are not kept."""
        self._items, self._store, self.run_id = items, store, run_id
        self._scope = f"extract {digest([name])}"
        saved = items.get("asked")
        self.asked = Asked.model_validate_json(saved) if saved else Asked()
        self._papers = {paper.key: paper for paper in self.asked.papers}
        self._is_limited = False
        # As JSON, by paper and then question. A study's own name stands under no question.
        self._said: dict[str, dict[str, str]] = defaultdict(dict)
        for key, _, said in ReviewRows(store, "").decisions(topic=self._scope) if store else ():
            paper, _, question = key.partition("-")
            self._said[paper][question] = said

    @classmethod
    def named(cls, store: Store, name: object) -> Self | None:
        """As the latest `ExtractJob` of this name left it. None before the first."""
        runs = runs_named(store, digest([name]))
        return cls(Items(store, runs[0][0]), store, runs[0][0], name) if runs else None

    def papers(self) -> list[str]:
        """Their keys, in the order given."""
        return list(self._papers if self._is_limited else self._papers | self._said)

    def limit_to(self, papers: list[Paper]) -> None:
        """Show these and no others, whatever was asked for last. Nothing is stored."""
        self.asked = self.asked.model_copy(update={"papers": papers})
        self._papers, self._is_limited = {paper.key: paper for paper in papers}, True

    def entries(self) -> Iterator[Entry]:
        for key in self.papers():
            yield from self.entries_of(key)

    def entries_of(self, key: str) -> list[Entry]:
        said = self._said.get(key, {})
        theirs = {q: Confirmation.model_validate_json(each) for q, each in said.items() if q}
        questions = {q.key: q for q in self.asked.questions} if key in self._papers else {}
        for question, person in theirs.items():
            if person.says_something:
                questions.setdefault(question, person.question)
        if not questions:
            return []
        paper = self._papers.get(key) or next(iter(theirs.values())).paper
        if "" in said:
            paper = paper.model_copy(
                update={"study": _StudyName.model_validate_json(said[""]).study}
            )
        read = self.readings(key).of
        return [
            Entry(
                paper=paper,
                question=question,
                readings=[read[q][m] for m in self.asked.models if m in read.get(q, ())],
                person=theirs.get(q),
            )
            for q, question in questions.items()
        ]

    def entry(self, wanted: str) -> Entry | None:
        return next((e for e in self.entries_of(wanted.partition("-")[0]) if e.id == wanted), None)

    def in_order(self) -> list[Entry]:
        """Disagreements, then doubts, then the rest, and last those that are confirmed."""
        return sorted(self.entries(), key=lambda entry: entry.rank)

    def is_asked(self, entry: Entry) -> bool:
        return entry.paper.key in self._papers and entry.question in self.asked.questions

    def document(self, paper: str) -> Document | None:
        """The text that the models read, in which a quotation's `start` and `end` lie."""
        saved = self._items.get(f"text {paper}")
        return Document.model_validate_json(saved) if saved else None

    def confirm(
        self,
        entry: Entry,
        cells: Mapping[str, str | float | None] = {},
        *,
        confirmed: bool = True,
        note: str | None = None,
        outcome: str = "",
        source: str = "",
    ) -> None:
        """Keep the values of `entry` as the person saw them, with `cells` as they corrected them.

        Without `confirmed`, any confirmation is withdrawn and the corrections stay.
        """
        values = corrected(entry, cells)
        # To take one model's reading over another's is no correction.
        differs = all(
            _bare(values) != _bare(each.values) for each in entry.answers or [entry.offered]
        )
        is_as_before = entry.person and entry.person.values == values
        person = Confirmation(
            paper=entry.paper,
            question=entry.question,
            confirmed=confirmed,
            values=values if confirmed or _bare(values) != _bare(entry.offered.values) else None,
            corrected=entry.person.corrected if entry.person and is_as_before else differs,
            note=(entry.person.note if entry.person else "") if note is None else note,
            outcome=name if (name := outcome or entry.name) != entry.question.text else "",
            source=source,
            made=time.time_ns(),
        )
        self._keep(entry.paper.key, entry.question.key, person)

    def restore(self, entry: Entry) -> None:
        """Go back to what a person had said of it when `entry` was read. The note stays."""
        now = self.entry(entry.id) or entry
        person = entry.person or Confirmation(
            paper=entry.paper, question=entry.question, confirmed=False, made=0
        )
        kept = {"note": (now.person or person).note, "made": time.time_ns()}
        self._keep(entry.paper.key, entry.question.key, person.model_copy(update=kept))

    def rename(self, paper: str, study: str) -> None:
        self._keep(paper, "", _StudyName(study=study))

    def readings(self, paper: str) -> Readings:
        saved = self._items.get(paper)
        return Readings.model_validate_json(saved) if saved else Readings()

    def add_text(self, paper: str, document: str) -> None:
        self._items.put(f"text {paper}", document, done=False)

    def ask(self, asked: Asked) -> None:
        self._items.put("asked", asked.model_dump_json(), done=False)
        self.asked = asked
        self._papers = {paper.key: paper for paper in asked.papers}

    def _keep(self, paper: str, question: str, said: Frozen) -> None:
        saved = said.model_dump_json(context=WITH_VALUES)
        if self._store:
            row = entry_id(paper, question), time.time_ns(), saved
            rows = ReviewRows(self._store, self.run_id)
            rows.save_decisions([row], "extraction", topic=self._scope)
        # A new dict, since a page may be reading the old one.
        self._said[paper] = self._said[paper] | {question: saved}


def paper_key(document: Document) -> str:
    """With a letter first, so that no spreadsheet takes it for a number."""
    return f"p{digest([document.text])[:11]}"


def corrected(entry: Entry, cells: Mapping[str, str | float | None]) -> dict[str, Value]:
    """A value that some model also read keeps that model's quotation."""
    values = dict(entry.values)
    for name, typed in cells.items():
        if name not in entry.question.cells:
            raise InputError(say("{name} is not a cell of this entry.", name=name))
        if (value := _cell_value(name, typed)) == "":
            values.pop(name, None)
            continue
        known = (each.get(name) for each in (entry.values, *(r.values for r in entry.readings)))
        same = (each for each in known if each and each.value == value)
        values[name] = next(same, Value(value=value, by_person=True))
    values = {name: now for name in values if (now := _at_its_size(name, values))}
    check_arms({name: float(each.value) for name, each in values.items() if name in NUMBERS})
    return values


def _at_its_size(name: str, values: Mapping[str, Value]) -> Value | None:
    """A derived value follows its group's size. None if no value fits that size."""
    value, size = values[name], values.get(size_of(name))
    if not (value.conversion and size and float(size.value) > 0):
        return value
    number, how, _ = value.conversion.worked(int(size.value))
    if number is None:
        return None
    worked = {"value": float(number), "derived": how}
    return value if number == value.value else value.model_copy(update=worked)


def _cell_value(name: str, typed: str | float | None) -> str | float:
    text = " ".join(cell_text(typed).split())
    return number_in(name, text, set()) if text and name in NUMBERS else text


def _bare(values: Mapping[str, Value]) -> dict[str, float | str]:
    return {name: each.value for name, each in values.items()}
