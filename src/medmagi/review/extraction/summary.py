"""An extraction's result: its counts, what to check first, and the paragraph on its methods."""

import heapq
from collections import Counter
from collections.abc import Iterator
from datetime import date
from importlib.metadata import version

from pydantic import Field

from medmagi.batch import Progress
from medmagi.core.language import current_language, say
from medmagi.message import Remark
from medmagi.models.naming import split_spec
from medmagi.results import Frozen, Result
from medmagi.review.extraction.entries import Entry
from medmagi.review.extraction.sheet import checks_of
from medmagi.review.extraction.table import ExtractionTable
from medmagi.review.screening.methods import period

_SHOWN = 10


class EntryCounts(Frozen):
    """An entry is one paper's answer to one outcome or field."""

    entries: int = 0
    confirmed: int = 0
    corrected: int = 0
    """Of the confirmed."""
    differ: int = 0
    """Unconfirmed, and the models read them differently."""
    unread: int = 0
    """Unconfirmed, and no model has read them."""
    derived: int = 0
    """With a value that code worked out."""
    compared: int = 0
    agreed: int = 0
    """Of those that two or more models read."""


class ToCheck(Frozen):
    id: str
    study: str
    question: str
    why: list[Remark]


class Extraction(Result):
    """The values themselves are in the table at `out`."""

    out: str | None = None
    outcomes: list[str]
    fields: list[str]
    papers: int
    unopened: list[Remark] = Field(default_factory=list)
    """Why each file that has no row could not be read."""
    counts: EntryCounts
    to_check: list[ToCheck] = Field(default_factory=list)
    """The first few of those with a disagreement or a doubt."""
    methods: str
    progress: Progress

    @property
    def failed(self) -> bool:
        return not self.progress.batch_files and (
            not self.progress.complete or self.counts.unread == self.counts.entries
        )


def summary_of(table: ExtractionTable, progress: Progress) -> Extraction:
    counts, models, dates, checked = Counter[str](), dict[str, None](), set[str](), set[str]()
    papers = set[str]()

    def counted() -> Iterator[Entry]:
        for entry in table.entries():
            counts.update(name for name, counts_here in _marks(entry).items() if counts_here)
            papers.add(entry.paper.key)
            models.update({split_spec(each.model)[1]: None for each in entry.answers})
            dates.update(each.date for each in entry.answers)
            if entry.person and entry.confirmed:
                checked.add(date.fromtimestamp(entry.person.made / 1e9).isoformat())
            if entry.answers and checks_of(entry):
                yield entry

    first = heapq.nsmallest(_SHOWN, counted(), key=lambda entry: entry.rank)
    totals, questions = EntryCounts(**counts), table.asked.questions
    sentences = [*_by_models(totals, list(models), dates), *_by_a_person(totals, checked)]
    return Extraction(
        outcomes=[each.text for each in questions if each.kind == "outcome"],
        fields=[each.text for each in questions if each.kind == "field"],
        papers=len(papers),
        counts=totals,
        to_check=[
            ToCheck(id=e.id, study=e.paper.study, question=e.name, why=checks_of(e)) for e in first
        ],
        methods=("" if current_language() == "ja" else " ").join(sentences),
        progress=progress,
    )


def _marks(entry: Entry) -> dict[str, object]:
    return {
        "entries": True,
        "confirmed": entry.confirmed,
        "corrected": entry.status == "corrected",
        "differ": not entry.confirmed and entry.agreement == "differ",
        "unread": not (entry.confirmed or entry.answers),
        "derived": any(each.derived for each in entry.values.values()),
        "compared": entry.agreement in ("agree", "differ"),
        "agreed": entry.agreement == "agree",
    }


def _by_models(counts: EntryCounts, models: list[str], dates: set[str]) -> Iterator[str]:
    if not models:
        return
    yield say(
        "Data were extracted with medmagi {version} ({when}). Language models ({models}) each read "
        "the text of the reports without seeing another's answers, and quoted a passage for each "
        "value. Graphs were not read. Software checked each number against its passage.",
        version=version("medmagi"),
        when=period(dates),
        models=", ".join(models),
    )
    if counts.derived:
        yield say(
            "In {n:,} of the entries, software derived a value from what was printed, such as a "
            "standard deviation from a standard error or confidence interval, or a count from a "
            "percentage.",
            n=counts.derived,
        )
    if counts.compared:
        yield say(
            "The models agreed on {agreed:,} of the {compared:,} entries that several of them "
            "read; agreement only set the order of checking.",
            agreed=counts.agreed,
            compared=counts.compared,
        )


def _by_a_person(counts: EntryCounts, dates: set[str]) -> Iterator[str]:
    if not counts.confirmed:
        yield say("No person has confirmed any of the entries (n = {n:,}).", n=counts.entries)
    else:
        yield say(
            "A person, who saw the models' values, confirmed {confirmed:,} of the {entries:,} "
            "entries ({when}), after correcting {corrected:,}.",
            confirmed=counts.confirmed,
            entries=counts.entries,
            corrected=counts.corrected,
            when=period(dates),
        )
    if counts.unread:
        yield say("Entries that no model has read: {n:,}.", n=counts.unread)
