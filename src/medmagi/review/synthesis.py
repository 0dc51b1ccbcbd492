"""A review's extraction and meta-analyses, over the reports that it includes at this moment.

What a person confirmed for a report stays stored when that report is excluded, but is neither
shown nor pooled until it is included again.
"""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from medmagi.batch import Progress, digest
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.frames import table_of
from medmagi.files.tables.opening import open_table
from medmagi.files.tables.rows import cell_text, letters_of
from medmagi.files.tables.xlsx_writing import as_number
from medmagi.results import Frozen
from medmagi.review.extraction.edits import Edits, edits_in
from medmagi.review.extraction.entries import ARMS, NUMBERS, Paper, Question
from medmagi.review.extraction.sheet import COLUMNS, Cells, cells_of, stamp
from medmagi.review.extraction.summary import summary_of
from medmagi.review.extraction.table import Asked, ExtractionTable, paper_key
from medmagi.review.full_text.folder import PaperFile
from medmagi.review.full_text.state import Papers
from medmagi.review.full_text.studies import short_names
from medmagi.review.pooling.analysis import pool_table
from medmagi.review.pooling.columns import AS_WRITTEN, ROW_ID
from medmagi.review.pooling.results import Pooling
from medmagi.review.screening.review import Review
from medmagi.statistics.effects import OF_MEANS, Measure
from medmagi.statistics.pooling import Method
from medmagi.store.items import Items

_OWN_ROWS, _ANALYSES = "own rows", "pooling"


class Analysis(Frozen):
    """The latest one of events, or of means."""

    version: int = 1
    measure: Measure
    method: Method


class _OwnRow(Frozen):
    version: int = 1
    cells: dict[str, str]
    source: str = ""
    """As `Edits.source`."""

    @property
    def key(self) -> str:
        return digest(letters_of(self.cells.get(name, "")) for name in ("study", "outcome"))[:8]

    @property
    def written(self) -> str:
        return f"own:{self.key}:{stamp(*chain(*sorted(self.cells.items())))}"


class Synthesis:
    """Making one calls no model, and changes nothing that a person did."""

    def __init__(self, review: Review) -> None:
        self.review, self.papers, saved = review, Papers(review), review.saved
        self.items, name = Items(saved.store, saved.run_id), ["review", saved.run_id]
        self.table = ExtractionTable(self.items, saved.store, saved.run_id, name)
        self.files: dict[str, tuple[int, PaperFile]] = {}
        """By a paper's key: the number of its record, and its file."""
        self.gaps: list[str] = []
        """What an analysis lacks, other than the table's own rows."""
        self.table.limit_to(self._included())

    @staticmethod
    def has_begun(review: Review) -> bool:
        return Items(review.saved.store, review.saved.run_id).get("asked") is not None

    def ask(self, questions: list[Question], models: Sequence[str] = ()) -> None:
        """With no `models`, those that read last go on being shown."""
        table = self.table
        for key, (_, file) in self.files.items():
            if not table.document(key):
                table.add_text(key, self.papers.text_of(file).model_dump_json())
        models = list(models or table.asked.models)
        table.ask(Asked(papers=table.asked.papers, questions=questions, models=models))

    @property
    def own_rows(self) -> list[Cells]:
        """Those that a person added to the table, such as for numbers that the authors sent."""
        return [
            {name: as_number(text) if name in NUMBERS else text for name, text in row.cells.items()}
            | {AS_WRITTEN: row.written}
            for row in self._own_rows().values()
            if row.cells.keys() - {"study", "outcome"}
        ]

    def take(self, edits: Edits) -> None:
        """An own row replaces an older one of its name, and the one that it was renamed from."""
        held, rows, seen = self._own_rows(), dict[str, _OwnRow](), set[str]()
        known = {key for key, row in held.items() if row.source == edits.source}
        gone = set(known)
        for given in edits.own_rows:
            cells = {name: text for name, cell in given.items() if (text := cell_text(cell))}
            written = cells.pop(AS_WRITTEN, "")
            gone.update(re.findall(r"\bown:(\w+)", written))
            row = _OwnRow(cells=cells, source=edits.source)
            if cells and row.key in seen:
                raise InputError(
                    say(
                        "Two rows of your own have the study “{study}” and the outcome "
                        "“{outcome}”. Name them apart.",
                        study=cells.get("study", "")[:80],
                        outcome=cells.get("outcome", "")[:80],
                    )
                )
            seen.add(row.key)
            if row.key not in held or row.key in known or row.written not in written:
                rows[row.key] = row
        rows |= dict.fromkeys(gone - seen, _OwnRow(cells={}, source=edits.source))
        edits.apply(self.table)
        dated = [(key, edits.saved, row.model_dump_json()) for key, row in rows.items()]
        self.review.saved.save_decisions(dated, _OWN_ROWS)

    def _own_rows(self) -> dict[str, _OwnRow]:
        saved = self.review.saved.decisions(_OWN_ROWS)
        return {key: _OwnRow.model_validate_json(row) for key, _, row in saved}

    def take_file(self, path: Path, encoding: str | None) -> Edits:
        with open_table(path, COLUMNS, encoding) as sheet:
            sheet.require(ROW_ID, ROW_ID, fix=say("Give the table of this review's extraction."))
        self.take(edits := edits_in(path, self.table, encoding))
        return edits

    @property
    def analyses(self) -> list[Analysis]:
        """The latest first."""
        saved = reversed(self.review.saved.decisions(_ANALYSES))
        return [Analysis.model_validate_json(analysis) for _, _, analysis in saved]

    def choose(self, measure: str, method: str) -> Pooling:
        """Pool so, and keep the choice for the methods paragraph."""
        result = self.pool(measure, method)
        kind = "means" if result.measure in OF_MEANS else "events"
        chosen = Analysis(measure=result.measure, method=result.method).model_dump_json()
        self.review.saved.save_decisions([(kind, time.time_ns(), chosen)], _ANALYSES)
        return result

    def pool(self, measure: str, method: str) -> Pooling:
        """Its rows are numbered as in the table that is written. The other kind's are skipped."""
        rows = [
            {"study": entry.paper.study, **cells_of(entry)}
            for entry in self.table.in_order()
            if entry.question.kind == "outcome"
        ] + self.own_rows
        if not rows:
            raise InputError(say("This review has no outcome to pool. Extract one first."))
        number = "mean" if measure.upper() in OF_MEANS else "events"
        given = (row for row in rows if any(f"{arm}_{number}" in row for arm in ARMS))
        if outcomes := {row.get("outcome") for row in given}:
            rows = [row if row.get("outcome") in outcomes else {} for row in rows]
        table = table_of([dict.fromkeys(COLUMNS, ""), *rows], "extraction.xlsx")
        result = pool_table(table, measure, method)
        return result.model_copy(update={"notes": [*result.notes, *self.gaps]})

    def methods(self) -> Iterator[str]:
        yield summary_of(self.table, Progress(total=0, done=0)).methods
        if own := len(self.own_rows):
            yield say("A person added rows of their own to the table (n = {n:,}).", n=own)
        pooled = []
        for analysis in reversed(self.analyses):
            with suppress(InputError):  # rows that cannot be pooled are no analysis
                pooled.append(self.pool(analysis.measure, analysis.method).methods)
        if any(pooled):
            yield say("Only numbers that a person had confirmed were pooled, with no model.")
            yield from filter(None, pooled)

    def _included(self) -> list[Paper]:
        reports = self.papers.reports() if self.papers.inventory else {}
        included = {index: each for index, each in reports.items() if each.decision == "include"}
        names = short_names({index: "; ".join(each.studies) for index, each in included.items()})
        keys = {paper.checksum: paper.key for paper in self.table.asked.papers}
        papers, unread = [], []
        for index, report in included.items():
            file, key = self.papers.file(index), None
            with suppress(InputError):  # a file that a person named may have gone since
                key = file and (keys.get(file.checksum) or paper_key(self.papers.text_of(file)))
            if not (file and key) or key in self.files:
                unread.append(f"#{report.record} {names[index]}")
                continue
            self.files[key] = report.record, file
            own = file.model_dump(include={"checksum", "tokens"})
            papers.append(Paper(key=key, study=names[index], file=file.name, **own))
        if unread:
            gap = "Included reports with no file of their own, and so no rows: {names}."
            self.gaps.append(say(gap, names=", ".join(unread)))
        if n := sum(each.decision in ("review", "not retrieved") for each in reports.values()):
            self.gaps.append(say("Reports still to get or to decide: {n:,}.", n=n))
        return papers
