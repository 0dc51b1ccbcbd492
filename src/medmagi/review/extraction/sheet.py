"""Writes an extraction as a table that `pool` reads: a row for each study and outcome."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from medmagi.batch import digest
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.record import Record
from medmagi.files.citations.writing import write_records
from medmagi.files.output import Writer
from medmagi.files.tables.opening import Column, Table, cell_text, open_table
from medmagi.models.naming import split_spec
from medmagi.review.extraction.entries import (
    ARMS,
    FIELD_CELL,
    NUMBERS,
    OUTCOME_CELLS,
    Entry,
    Question,
    Quotation,
    Reading,
)
from medmagi.review.extraction.table import ExtractionTable
from medmagi.review.pooling.columns import AS_WRITTEN, ROW_ID, SPELLINGS

OUTCOME, CONFIRMED, NOTE = "outcome", "confirmed", "human_note"
PERSONS = "edited"
"""After the stamps of values that a person has typed, and not yet confirmed."""
_OF_AN_OUTCOME = (
    OUTCOME, CONFIRMED, "status", "models", "check", *OUTCOME_CELLS, "derived", "pages",
    "quotations", NOTE,
)  # fmt: skip
COLUMNS = (ROW_ID, "study", *_OF_AN_OUTCOME, "file", AS_WRITTEN)
_LONGEST_QUOTATION = 8000

Cells = dict[str, Any]


def editable(question: Question) -> dict[str, str]:
    """The columns that a person may type in, each with the cell of the entry that it is."""
    if question.kind == "outcome":
        return {name: name for name in (*OUTCOME_CELLS, CONFIRMED, NOTE, OUTCOME)}
    return {question.text: FIELD_CELL, f"{question.text}: {CONFIRMED}": CONFIRMED}


def field_columns(field: str) -> list[str]:
    return [field, f"{field}: {CONFIRMED}", f"{field}: source"]


def column_of(sheet: Table, name: str) -> list[Column]:
    """Under our header, or one that a person reworded and `pool` takes for it."""
    found = sheet.find(name) or sheet.find(*SPELLINGS.get(name, ()))
    return found if len(set(found)) == 1 else []


def as_typed(cell: object) -> str:
    """Without what a spreadsheet, or our guard against formulas, does to a cell."""
    return " ".join(cell_text(cell).removeprefix("'").split())


def stamp(*cells: object) -> str:
    """The same for cells that differ only as a spreadsheet saves them, as with a decimal comma."""
    return digest(as_typed(each).replace(",", ".") for each in cells)[:6]


def stamps_of(question: Question, cells: Cells) -> list[str]:
    """Of an entry's values, its confirmation, its note and its outcome's name.

    Written beside them, these tell an edit from a row that is only out of date.
    """
    own = (cells.get(name) if question.kind == "outcome" else None for name in (NOTE, OUTCOME))
    return [stamp(*map(cells.get, question.cells)), stamp(cells.get(CONFIRMED)), *map(stamp, own)]


def write_table(
    out: Path, table: ExtractionTable, writer: Writer, own_rows: Sequence[Cells], copy: str = ""
) -> None:
    """What most needs checking comes first, and last any `own_rows` that a person added.

    `copy` tells one download from another, as a path does for a file.
    """
    ranked, fields = list[tuple[int, Cells]](), dict[str, None]()
    for paper in table.papers():
        for row_id, entries in _by_row(table.entries_of(paper)).items():
            first = entries[0]
            rank = first.rank if "-" in row_id else min(each.rank for each in entries)
            ranked.append((rank, {ROW_ID: row_id, "study": first.paper.study, OUTCOME: first.name}))
            fields |= {e.question.text: None for e in entries if e.question.kind == "field"}
    named = [row for _, row in sorted(ranked, key=lambda each: each[0])]
    has_outcomes = bool(own_rows) or any("-" in row[ROW_ID] for row in named)
    names = [ROW_ID, "study", *_OF_AN_OUTCOME * has_outcomes]
    names += [*(name for field in fields for name in field_columns(field)), "file", AS_WRITTEN]
    headers = {name: name for name in names}
    with suppress(InputError), open_table(out, COLUMNS, writer.encoding) as earlier:
        if earlier.find(ROW_ID):
            headers |= {name: each.name for name in names for each in column_of(earlier, name)}
    # By these, the cells that a person added find their row again.
    naming, others = names[: 2 + has_outcomes], names[2 + has_outcomes :]

    def records() -> Iterator[Record]:
        for row in (*named, *own_rows):
            yield Record(cells={Column(headers[name]): row.get(name) or "" for name in naming})

    def rows() -> Iterator[Cells]:
        for row_id in (row[ROW_ID] for row in named):
            yield _row(_by_row(table.entries_of(row_id.partition("-")[0]))[row_id], copy)
        yield from own_rows

    added = ({headers[name]: row.get(name, "") for name in others} for row in rows())
    added_names = [headers[name] for name in others]
    write_records(out, records, added, added_names, writer, sheet="Extracted", key=headers[ROW_ID])


def _by_row(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """A paper's fields stand in each of its rows, after the outcome."""
    fields = [each for each in entries if each.question.kind == "field"]
    rows = {each.id: [each, *fields] for each in entries if each.question.kind == "outcome"}
    return rows or {each.paper.key: fields for each in fields[:1]}


def _row(entries: Sequence[Entry], copy: str) -> Cells:
    paper = entries[0].paper
    row: Cells = {"file": paper.file}
    stamps = [f"study:{stamp(paper.study)}", *[f"copy:{copy}"] * bool(copy)]
    for entry in entries:
        question, cells = entry.question, cells_of(entry)
        typed = {column: cells.get(name, "") for column, name in editable(question).items()}
        marks = [PERSONS] * (entry.status == "edited")
        stamps.append(":".join([question.key, *stamps_of(question, cells), *marks]))
        derived = ((name, each.value, each.conversion) for name, each in entry.values.items())
        stamps += (
            conversion.noted(name, value) for name, value, conversion in derived if conversion
        )
        row |= typed | (_about_an_outcome if question.kind == "outcome" else _about_a_field)(entry)
    return row | {AS_WRITTEN: " ".join(stamps)}


def cells_of(entry: Entry) -> Cells:
    note = entry.person.note if entry.person else ""
    values = {name: each.value for name, each in entry.values.items()}
    return values | {CONFIRMED: "yes" * entry.confirmed, NOTE: note, OUTCOME: entry.name}


def _about_an_outcome(entry: Entry) -> Cells:
    values = entry.values
    derived = (f"{name}: {each.derived}" for name, each in values.items() if each.derived)
    pages = {each.quotation.page for each in values.values() if each.quotation}
    return {
        "status": entry.status,
        "models": entry.agreement,
        "check": "\n".join(checks_of(entry)),
        "derived": "\n".join(derived),
        "pages": "; ".join(map(str, sorted(filter(None, pages)))),
        "quotations": "\n".join(_sources(entry)),
    }


def _about_a_field(entry: Entry) -> Cells:
    state = " · ".join(filter(None, [entry.status, entry.agreement]))
    lines = [state, *checks_of(entry), *_sources(entry)]
    return {field_columns(entry.question.text)[-1]: "\n".join(lines)}


def checks_of(entry: Entry) -> list[str]:
    """What a person should know before confirming it."""
    if entry.confirmed:
        return []
    offered = entry.offered
    differing = entry.answers if entry.agreement == "differ" else []
    failed = [each for each in entry.readings if each.failure and each is not offered]
    named = (f"{split_spec(r.model)[1]}: {in_brief(r) or r.status}" for r in [*differing, *failed])
    return [*named, *offered.doubts]


def in_brief(reading: Reading | Entry) -> str:
    """Such as "12/50 v 20/48 (6 months)". Empty if it has no number, nor a field's value."""
    said = {name: cell_text(each.value) for name, each in reading.values.items()}
    if said.keys().isdisjoint(NUMBERS):
        return said.get(FIELD_CELL, "")
    arms = []
    for arm in ARMS:
        events, mean, sd, size = (said.get(n, "?") for n in NUMBERS if n.startswith(arm))
        arms.append(f"{events}/{size}" if mean == "?" else f"{mean} (SD {sd}, n = {size})")
    about = ", ".join(filter(None, map(said.get, ("time_point", "value_type"))))
    return " v ".join(arms) + f" ({about})" * bool(about)


def _sources(entry: Entry) -> Iterator[str]:
    """Each quotation once, after the names of the values that it bears out."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, each in entry.values.items():
        if each.quotation or each.by_person:
            source = _cited(each.quotation) if each.quotation else say("typed by a person")
            names[source].append(name)
    for source, cells in names.items():
        yield source if cells == [FIELD_CELL] else f"{', '.join(cells)}: {source}"
    if not (entry.person and entry.person.corrected):
        yield from map(_cited, entry.offered.context)


def _cited(quotation: Quotation) -> str:
    text = quotation.text
    text = text if len(text) <= _LONGEST_QUOTATION else f"{text[:_LONGEST_QUOTATION]}…"
    where = [
        quotation.page and say("page {page}", page=quotation.page),
        quotation.columns and say("under {columns}", columns=quotation.columns),
    ]
    return f"“{text}”" + "".join(f" [{each}]" for each in where if each)
