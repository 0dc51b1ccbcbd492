"""Reads a table of studies. A row is used, or named as left out, or refused with its number."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.frames import is_frame, table_of
from medmagi.files.tables.json import read_json
from medmagi.files.tables.opening import is_workbook, open_table
from medmagi.files.tables.rows import Column, Row, Table, listing, name_key, whole_characters
from medmagi.files.textfile import check_size
from medmagi.review.pooling import columns
from medmagi.review.pooling.cells import check_arms, decimal_marks_in, folded, is_yes, number_in
from medmagi.review.pooling.conversions import reworked
from medmagi.review.pooling.results import LeftOut
from medmagi.statistics.effects import OF_MEANS, EventCounts, GroupMeans, Measure

MOST_ROWS = 10_000
_FILE_BYTES = 100_000_000
_NOT_GIVEN = {"", "na", "nr", "nan", "null", "notreported", "-", "–", "—", ".", "?"}
_TOTAL = re.compile(r"((sub|grand )?totals?|overall|sum|all|[合小総]?計|全体)\b")


@dataclass(frozen=True)
class StudyRow:
    line: int
    study: str
    outcome: str
    time_point: str
    unit: str
    value_type: str
    """Whether its means are final values or changes."""
    numbers: dict[str, float]
    """By the columns' own names."""
    notes: tuple[str, ...] = ()

    @property
    def arms(self) -> EventCounts | GroupMeans:
        is_binary = list(self.numbers) == columns.FOR_EVENTS
        return (EventCounts if is_binary else GroupMeans)(*self.numbers.values())


@contextmanager
def open_studies(path: Path, encoding: str | None) -> Iterator[Table]:
    """Any table, and also JSON that is a list of rows, or holds one under `studies`."""
    is_text, rows = not is_workbook(path), None
    check_size(path, _FILE_BYTES)
    if is_text and path.suffix.lower() == ".json":
        with suppress(InputError):  # it may be JSON Lines
            rows = read_json(path, encoding, "")
    if is_frame(rows := rows.get("studies") if isinstance(rows, dict) else rows):
        yield replace(table_of(rows, str(path)), has_header=False)
        return
    with open_table(path, columns.WANTED, encoding) as table:
        yield table


def read_studies(table: Table, measure: Measure) -> tuple[dict[str, list[StudyRow]], list[LeftOut]]:
    """The usable rows of each outcome, and the others."""
    given = list(islice(table.rows, MOST_ROWS + 1))
    if len(given) > MOST_ROWS:
        raise InputError(
            say("{path} has over {most:,} rows. Split it.", path=table.path, most=MOST_ROWS)
        )
    reader = _StudyReader(table, given, measure)
    outcomes: dict[str, list[StudyRow]] = {}
    left_out = []
    for row in given:
        if isinstance(read := reader.read(row), LeftOut):
            left_out.append(read)
        else:
            outcomes.setdefault(folded(read.outcome).rstrip(".。"), []).append(read)
    if not given:
        raise InputError(say("{path} has no rows under its header. Add some.", path=table.path))
    if "" in outcomes and len(outcomes) > 1:
        raise reader.refusal(outcomes[""][0], say("It names no outcome, as other rows do. Add it."))
    for rows in outcomes.values():
        if (total := sum_of_others(rows)) and _TOTAL.match(folded(total.study)):
            rows.remove(total)
            left_out.append(_left_out(total, say("the total of the other rows")))
        reader.refuse_repeats(rows)
        if measure == "SMD":
            reader.refuse_mixed_types(rows)
    return {rows[0].outcome: rows for rows in outcomes.values()}, left_out


def sum_of_others(rows: list[StudyRow]) -> StudyRow | None:
    """A row whose counts are those of two or more others together."""
    counted = [name for name in rows[0].numbers if name in columns.FOR_EVENTS]
    largest = max(rows, key=lambda row: row.arms.size1)
    adds_up = all(sum(r.numbers[n] for r in rows) == 2 * largest.numbers[n] for n in counted)
    return largest if adds_up and len(rows) > 2 else None


class _StudyReader:
    def __init__(self, table: Table, rows: list[Row], measure: Measure) -> None:
        self._table = table
        names = columns.FOR_MEANS if measure in OF_MEANS else columns.FOR_EVENTS
        fix = say(
            "{measure} needs {columns}. Rename the headers, or choose another measure.",
            measure=measure,
            columns=", ".join(names),
        )
        self._numbers = {name: self._column(name, fix) for name in names}
        self._decimal_marks = decimal_marks_in(
            row.text(found) for row in rows for found in self._numbers.values()
        )
        optional = columns.YEAR, columns.OUTCOME, columns.TIME_POINT, columns.UNIT
        self._texts = [table.find(*names) for names in (*optional, columns.VALUE_TYPE)]
        # With nothing but the numbers, no column could be the names under some other header.
        is_bare = {c for c in table.columns if c.name} <= set(chain(*self._numbers.values()))
        self._study = [] if is_bare else table.require("study", *columns.STUDY)
        self._confirmed = table.find(*columns.CONFIRMED)
        self._id, self._written = table.find(columns.ROW_ID), table.find(columns.AS_WRITTEN)
        if self._written:  # without this column, all that the models read would be pooled
            table.require("confirmed", *columns.CONFIRMED)
            table.require(columns.ROW_ID, columns.ROW_ID)
        elif self._id and any(row.text(table.find("derived")) for row in rows):
            again = say(
                "Derived numbers are checked by it. Run the extraction again to restore it."
            )
            table.require(columns.AS_WRITTEN, columns.AS_WRITTEN, fix=again)

    def read(self, row: Row) -> StudyRow | LeftOut:
        study, year, outcome, time_point, unit, value_type = (
            " ".join(whole_characters(row.text(found)).split())
            for found in (self._study, *self._texts)
        )
        study = study if self._study else say("Row {n}", n=row.line)
        # An author may have several studies.
        named = study if year in study or not study else f"{study} {year}"
        read = StudyRow(row.line, named, outcome, time_point, unit, folded(value_type), {})
        mark = row.text(self._confirmed)
        if self._confirmed and not is_yes(mark):
            unclear = say("not confirmed: it says {mark!r}, and not yes", mark=mark[:40])
            return _left_out(read, unclear if mark else say("not confirmed"))
        cells = {name: row.text(found) for name, found in self._numbers.items()}
        given = {name: text for name, text in cells.items() if name_key(text) not in _NOT_GIVEN}
        try:
            anew = reworked(row.text(self._written), given) if row.text(self._id) else {}
            numbers = {n: number_in(n, text, self._decimal_marks) for n, text in given.items()}
            numbers |= {name: each.value for name, each in anew.items() if each.value is not None}
            check_arms(numbers)
        except InputError as error:
            raise self.refusal(read, str(error)) from None
        if unfit := [each.how for each in anew.values() if each.value is None]:
            return _left_out(read, unfit[0])
        if missing := [name for name in cells if name not in given]:
            return _left_out(read, say("no number for {columns}", columns=", ".join(missing)))
        if not study:
            raise self.refusal(read, say("It names no study. Add the name, or remove the row."))
        note = "In {study}, {name} follows the corrected group size: {how}."
        notes = (say(note, study=named, name=name, how=each.how) for name, each in anew.items())
        return replace(read, numbers=numbers, notes=tuple(notes))

    def refuse_repeats(self, rows: list[StudyRow]) -> None:
        first: dict[tuple[str, ...], StudyRow] = {}
        for row in rows:
            words = re.findall(r"\d+|[^\W\d_]+", folded(row.study)) or [row.study]
            if (other := first.setdefault(tuple(words), row)) is not row:
                problem = say(
                    "Row {row} has this study and outcome too, so its people would count twice. "
                    "Keep one row, combine its arms, or give each time point its own outcome. "
                    "If these are two studies, name them apart.",
                    row=other.line,
                )
                raise self.refusal(row, problem)

    def refuse_mixed_types(self, rows: list[StudyRow]) -> None:
        """Changes spread less than final values do (Cochrane Handbook, 10.5.2)."""
        typed = [row for row in rows if row.value_type]
        if other := next((row for row in typed if row.value_type != typed[0].value_type), None):
            problem = say(
                "Its value_type differs from that of row {row}, and an SMD cannot mix final values "
                "with changes. Use MD, or make them two outcomes.",
                row=typed[0].line,
            )
            raise self.refusal(other, problem)

    def refusal(self, row: StudyRow, problem: str) -> InputError:
        return InputError(
            say(
                "{path}, row {row} ({study}): {problem}",
                path=self._table.path,
                row=row.line,
                study=row.study[:80] or "?",
                problem=problem,
            )
        )

    def _column(self, name: str, fix: str) -> list[Column]:
        table = self._table
        found = table.find(name) or table.require(name, *columns.NUMBERS[name], fix=fix)
        # "n" beside "total" may well be the events.
        if len(spellings := {name_key(column.name): column.name for column in found}) > 1:
            raise InputError(
                say(
                    "In {path}, each of these could be {name}: {columns}. Give that name to one.",
                    path=table.path,
                    name=name,
                    columns=listing(spellings.values()),
                )
            )
        return found


def _left_out(row: StudyRow, reason: str) -> LeftOut:
    return LeftOut(row=row.line, study=row.study, outcome=row.outcome, reason=reason)
