"""Reads a table of studies. A row is used, or named as left out, or refused with its number."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.frames import is_frame, table_of
from medmagi.files.tables.json import read_json
from medmagi.files.tables.opening import is_workbook, open_table
from medmagi.files.tables.rows import Column, Row, Table, listing, name_key, whole_characters
from medmagi.files.textfile import check_size
from medmagi.review.pooling import columns
from medmagi.review.pooling.results import LeftOut
from medmagi.statistics.effects import OF_MEANS, EventCounts, GroupMeans, Measure

MOST_ROWS = 10_000
_FILE_BYTES = 100_000_000
_LARGEST = 1e12
_YES = {
    "yes",
    "y",
    "true",
    "1",
    "x",
    "ok",
    "confirmed",
    "✓",
    "✔",
    "○",
    "〇",
    "はい",
    "済",
    "確認済み",
}
_NOT_GIVEN = {"", "na", "nr", "nan", "null", "notreported", "-", "–", "—", ".", "?"}
_TOTAL = re.compile(r"((sub|grand )?totals?|overall|sum|all|[合小総]?計|全体)\b")
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '’])\d{3}(\1\d{3})*(\.\d+)?")
_DECIMAL = re.compile(r"[-+−–]?\d*([.,])\d+")
_EITHER = re.compile(r"[-+−–]?[1-9]\d{0,2}([.,])\d{3}")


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
            outcomes.setdefault(_folded(read.outcome).rstrip(".。"), []).append(read)
    if not given:
        raise InputError(say("{path} has no rows under its header. Add some.", path=table.path))
    if "" in outcomes and len(outcomes) > 1:
        raise reader.refusal(outcomes[""][0], say("It names no outcome, as other rows do. Add it."))
    for rows in outcomes.values():
        if (total := sum_of_others(rows)) and _TOTAL.match(_folded(total.study)):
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
        texts = (_folded(row.text(found)) for row in rows for found in self._numbers.values())
        plain = (_DECIMAL.fullmatch(text) for text in texts if not _EITHER.fullmatch(text))
        self._decimal_marks = {match[1] for match in plain if match}
        optional = (
            columns.YEAR,
            columns.OUTCOME,
            columns.TIME_POINT,
            columns.UNIT,
            columns.VALUE_TYPE,
        )
        self._texts = [table.require("study", *columns.STUDY), *(table.find(*c) for c in optional)]
        self._confirmed = table.find(*columns.CONFIRMED)

    def read(self, row: Row) -> StudyRow | LeftOut:
        study, year, outcome, time_point, unit, value_type = (
            " ".join(whole_characters(row.text(found)).split()) for found in self._texts
        )
        # An author may have several studies.
        named = study if year in study or not study else f"{study} {year}"
        read = StudyRow(row.line, named, outcome, time_point, unit, _folded(value_type), {})
        mark = row.text(self._confirmed)
        if self._confirmed and not is_yes(mark):
            unclear = say("not confirmed: it says {mark!r}, and not yes", mark=mark[:40])
            return _left_out(read, unclear if mark else say("not confirmed"))
        cells = {name: row.text(found) for name, found in self._numbers.items()}
        given = {name: text for name, text in cells.items() if name_key(text) not in _NOT_GIVEN}
        try:
            numbers = {
                name: number_in(name, text, self._decimal_marks) for name, text in given.items()
            }
            check_arms(numbers)
        except InputError as error:
            raise self.refusal(read, str(error)) from None
        if missing := [name for name in cells if name not in given]:
            return _left_out(read, say("no number for {columns}", columns=", ".join(missing)))
        if not study:
            raise self.refusal(read, say("It names no study. Add the name, or remove the row."))
        return replace(read, numbers=numbers)

    def refuse_repeats(self, rows: list[StudyRow]) -> None:
        first: dict[tuple[str, ...], StudyRow] = {}
        for row in rows:
            words = re.findall(r"\d+|[^\W\d_]+", _folded(row.study)) or [row.study]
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


def is_yes(mark: str) -> bool:
    return _folded(mark) in _YES


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def number_in(name: str, cell: str, decimal_marks: set[str]) -> float:
    """1,250 is read only where it counts people, or the table's other cells show what it means."""
    # NFKC alone would read a footnote, as in 12², as one more digit.
    is_plain = not any(unicodedata.category(letter) == "No" for letter in cell)
    text, is_count = re.sub("^[−–]", "-", _folded(cell)), name in columns.FOR_EVENTS
    shown = {"name": name, "cell": cell[:40]}
    has_commas = decimal_marks == {","}
    unclear = {
        ",": has_commas if is_count else len(decimal_marks) != 1,
        ".": is_count or has_commas,
    }
    if (either := _EITHER.fullmatch(text)) and unclear[either[1]]:
        raise InputError(
            say(
                "{name} is {cell!r}, which could mean thousands or decimals. Write it with no "
                "mark between thousands, and with a point only before decimals.",
                **shown,
            )
        )
    grouped = None if either and has_commas else _GROUPED.fullmatch(text)
    text = text.replace(grouped[1], "") if grouped else text.replace(",", ".")
    if not (is_plain and _PLAIN.fullmatch(text)):
        raise InputError(say("{name} is {cell!r}. Put one number there, and no more.", **shown))
    if abs(number := float(text)) > _LARGEST or 0 < abs(number) < 1 / _LARGEST:
        raise InputError(say("{name} is {cell!r}, which is out of range. Correct it.", **shown))
    if is_count and not number.is_integer():
        raise InputError(say("{name} is {cell!r}. It counts people, so it must be whole.", **shown))
    return number


def check_arms(numbers: Mapping[str, float]) -> None:
    for name, value in numbers.items():
        arm, _, quantity = name.partition("_")
        # One person has no standard deviation.
        smallest_group = 2 if f"{arm}_standard_deviation" in numbers else 1
        least = {"group_size": smallest_group, "mean": value}.get(quantity, 0)
        if value < least:
            raise InputError(
                say(
                    "{name} is {value:g}, and cannot be below {least}. Correct it.",
                    name=name,
                    value=value,
                    least=least,
                )
            )
        if quantity == "events" and value > (size := numbers.get(f"{arm}_group_size", value)):
            raise InputError(
                say(
                    "{name} is {value:,.0f}, in a group of {size:,.0f}. Give the number of people "
                    "with the event, and the number analysed.",
                    name=name,
                    value=value,
                    size=size,
                )
            )
