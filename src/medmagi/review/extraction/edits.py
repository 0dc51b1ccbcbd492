"""Reads what a person typed into the table. All of it is understood, or none is taken."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.opening import Row, Table, cell_text, name_key, open_table
from medmagi.review.extraction.entries import NUMBERS, Entry, Paper, Question
from medmagi.review.extraction.sheet import (
    COLUMNS,
    CONFIRMED,
    NOTE,
    OUTCOME,
    PERSONS,
    Cells,
    as_typed,
    cells_of,
    column_of,
    editable,
    stamp,
    stamps_of,
)
from medmagi.review.extraction.table import ExtractionTable, corrected
from medmagi.review.pooling.cells import is_yes
from medmagi.review.pooling.columns import AS_WRITTEN, ROW_ID
from medmagi.review.pooling.conversions import reworked

_NO = ("no", "n", "false", "0", "いいえ")


@dataclass
class Edits:
    source: str
    """Tells this file from any other, and stays the same when it is saved again."""
    saved: int = 0
    """When it last was, in nanoseconds."""
    cells: dict[str, tuple[int, dict[str, str]]] = field(default_factory=dict)
    """By the entry's id: the line, and the cells that differ from what is held."""
    studies: dict[str, str] = field(default_factory=dict)
    own_rows: list[Cells] = field(default_factory=list)
    """Those that a person added, such as for numbers that the authors sent."""
    forgotten: dict[str, Entry] = field(default_factory=dict)
    """Entries that only the file knows of."""
    outdated: int = 0
    """Edits of entries that were decided elsewhere after the file was saved."""

    def apply(self, table: ExtractionTable) -> None:
        for entry_id, (_, typed) in self.cells.items():
            cells, entry = dict(typed), table.entry(entry_id) or self.forgotten[entry_id]
            mark, note = cells.pop(CONFIRMED, None), cells.pop(NOTE, None)
            confirmed = entry.confirmed if mark is None else bool(mark)
            named = {"outcome": cells.pop(OUTCOME, ""), "source": self.source}
            table.confirm(entry, cells, confirmed=confirmed, note=note, **named)
        for paper, study in self.studies.items():
            table.rename(paper, study)


def edits_in(out: Path, table: ExtractionTable, encoding: str | None) -> Edits:
    """There are none in a file that is no table of ours."""
    edits = Edits(str(out.resolve()))
    if not (out.exists() and out.stat().st_size):
        return edits
    with open_table(out, COLUMNS, encoding) as sheet:
        if not sheet.find(ROW_ID, AS_WRITTEN):
            return edits
        sheet.require(ROW_ID, ROW_ID)
        edits.saved = out.stat().st_mtime_ns
        reader = _EditReader(table, sheet, edits)
        for row in sheet.rows:
            try:
                reader.take(row)
            except InputError as error:
                raise InputError(
                    say("{path}, line {line}: {error}", path=out, line=row.line, error=error)
                ) from None
    return edits


class _EditReader:
    def __init__(self, table: ExtractionTable, sheet: Table, edits: Edits) -> None:
        self._table, self._sheet, self._edits = table, sheet, edits
        self._find = cache(partial(column_of, sheet))
        self._names = {column: name for name in COLUMNS for column in self._find(name)}
        fields = (Question(kind="field", text=column.name.strip()) for column in sheet.columns)
        self._fields = {each.key: each for each in fields}
        self._seen: set[str] = set()

    def take(self, row: Row) -> None:
        cells = self._typed(row, *COLUMNS)
        stamps = dict(each.partition(":")[::2] for each in cells.get(AS_WRITTEN, "").split())
        if "copy" in stamps:
            self._edits.source = f"{stamps['copy']} {self._sheet.path.name}"
        if not (row_id := cells[ROW_ID]):
            self._edits.own_rows.append(
                {self._names.get(c, c.name): v for c, v in row.cells.items()}
            )
            return
        if row_id in self._seen:
            raise InputError(say("Its row_id is repeated. In a row that you add, leave it empty."))
        self._seen.add(row_id)
        for entry in self._entries(cells, stamps):
            self._take_entry(entry, row, stamps.get(entry.question.key, ""))
            study = cells.get("study")
            if study and study != entry.paper.study and stamp(study) != stamps.get("study"):
                self._edits.studies[entry.paper.key] = study

    def _entries(self, cells: dict[str, str], stamps: dict[str, str]) -> Iterator[Entry]:
        key, _, outcome = cells[ROW_ID].partition("-")
        known = {each.question.key: each for each in self._table.entries_of(key)}
        paper = Paper(key=key, study=cells.get("study", ""), file=cells.get("file", ""))
        paper = next((each.paper for each in known.values()), paper)
        questions = {q: self._fields[q] for q in [*stamps, *known] if q in self._fields}
        if outcome:
            asked = (each for each in self._table.asked.questions if each.key == outcome)
            named = Question(kind="outcome", text=cells.get("outcome", ""), stored_key=outcome)
            questions[outcome] = next(asked, named)
        for q, question in questions.items():
            yield known.get(q) or Entry(paper=paper, question=question)

    def _take_entry(self, entry: Entry, row: Row, written: str) -> None:
        cells = self._changed(entry, row, written)
        if entry.question.kind == "outcome":  # an edit under a header of their own would be lost
            for name in (CONFIRMED, *(n for n in NUMBERS if cells and n in entry.values)):
                if not self._find(name):
                    self._sheet.require(name, name)
        if not cells:
            return
        if entry.person and entry.person.made > self._edits.saved:
            self._edits.outdated += 1
            return
        corrected(entry, {name: cells[name] for name in entry.question.cells if name in cells})
        line, other = self._edits.cells.setdefault(entry.id, (row.line, cells))
        if other != cells:
            raise InputError(
                say(
                    "Line {other} gives this study's {field} otherwise. Make them the same.",
                    other=line,
                    field=entry.question.text,
                )
            )
        self._edits.forgotten[entry.id] = entry.model_copy(update={"readings": []})

    def _changed(self, entry: Entry, row: Row, written: str) -> dict[str, str]:
        """The cells that the person changed. To confirm is to take all the values in the row."""
        question, held, columns = entry.question, cells_of(entry), editable(entry.question)
        cells = {columns[column]: text for column, text in self._typed(row, *columns).items()}
        if mark := cells.get(CONFIRMED):
            cells[CONFIRMED] = _yes_or_nothing(mark)
        pairs = zip_longest(stamps_of(question, cells), written.split(":")[:4])
        values, confirmation, note, name = (now != then for now, then in pairs)
        # After --no-save, or once its run is deleted, the file alone knows what a person did.
        if not entry.person:
            values, confirmation, note, name = values or PERSONS in written, True, True, True
        # What was taken from this file may have been typed back since, to match its stamps again.
        elif question.kind == "outcome" and entry.person.source == self._edits.source:
            values = values or entry.person.values is not None
            confirmation = note = name = True
        is_taken = {CONFIRMED: confirmation, NOTE: note, OUTCOME: name and bool(cells.get(OUTCOME))}
        values = values or (confirmation and bool(cells.get(CONFIRMED)))
        for cell, anew in reworked(row.text(self._find(AS_WRITTEN)), cells).items():
            own = entry.values.get(cell)
            cells[cell] = cell_text(own.value if own and own.conversion else anew.value)
        return {
            cell: text
            for cell, text in cells.items()
            if is_taken.get(cell, values) and stamp(text) != stamp(held.get(cell))
        }

    def _typed(self, row: Row, *names: str) -> dict[str, str]:
        """A column that the person removed says nothing."""
        return {name: as_typed(row.value(found)) for name in names if (found := self._find(name))}


def _yes_or_nothing(mark: str) -> str:
    if not (is_yes(mark) or name_key(mark) in _NO):
        message = "{word} is not understood. To confirm write yes, or leave it empty."
        raise InputError(say(message, word=repr(mark[:40])))
    return "yes" * is_yes(mark)
