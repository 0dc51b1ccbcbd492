"""Reads questions from a table: a user's file, or questions.jsonl with answers/ beside it."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from medmagi.batch import digest
from medmagi.bench.problems import Problem
from medmagi.bench.suites import cells, columns, licensing
from medmagi.bench.suites.base import Suite, SuiteRow, read_answers
from medmagi.bench.suites.cells import Fault, Style
from medmagi.bench.suites.columns import ColumnMap, FieldSpec
from medmagi.core import limits
from medmagi.core.language import say
from medmagi.files.tables import frames
from medmagi.files.tables.opening import Column, Row, Table, cell_text, name_key, open_table
from medmagi.text.sentences import plain

_TABLES = (".jsonl", ".csv", ".tsv", ".xlsx")
_FIRST_NAMES = ("questions", "test")
_DOTTED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}(?!\d)")


def recognise(path: Path, encoding: str | None, spec: FieldSpec) -> Suite | None:
    places = [path, *(path / f"{name}{suffix}" for name in _FIRST_NAMES for suffix in _TABLES)]
    if not (file := next(filter(Path.is_file, places), None)):
        return None
    beside = sorted(p for p in file.parent.glob("answers/[!.~]*") if p.suffix.lower() in _TABLES)
    recordings = {answers.stem: partial(read_answers, answers, encoding) for answers in beside}
    name = file.resolve().parent.name if file.stem in _FIRST_NAMES and file != path else file.name
    wanted = [*columns.WANTED, *(name for _, name in spec.columns)]
    table = _QuestionTable(partial(open_table, file, wanted, encoding), spec, "line")
    return Suite(name, path, table.entries, recordings)


def in_memory(frame: object, spec: FieldSpec) -> Suite:
    """Its path stands for its content, so that the same rows resume the same run."""
    rows = frames.rows_of(frame)
    name = "DataFrame"
    file = _QuestionTable(lambda: nullcontext(frames.table_of(rows, name)), spec, "row")
    return Suite(name, Path(f"/{name}/{digest(rows)}"), file.entries)


@dataclass(frozen=True)
class _RawRow:
    """A row's question, choices and keys before the keys are given a meaning."""

    text: str
    choices: list[str]
    numbered: bool
    keys: list[str]
    """Any one of them is right."""
    keys_are_letters: bool
    key_base: int | None

    def readings(self, key: str) -> dict[Style, str]:
        if self.key_base is not None:
            # A stated base leaves a number no other meaning, even where a choice is that number.
            style: Style = "from 1" if self.key_base else "from 0"
            found = cells.key_readings(key, self.choices, numbered=False)
            if style in found or plain(key).isdecimal():
                return {style: found[style]} if style in found else {}
        found = cells.key_readings(key, self.choices, numbered=self.numbered)
        return {"letter": found["letter"]} if self.keys_are_letters and "letter" in found else found


@dataclass(frozen=True)
class _QuestionTable:
    open: Callable[[], AbstractContextManager[Table]]
    spec: FieldSpec
    unit: str

    def entries(self) -> Iterator[SuiteRow]:
        for number, (layout, row) in enumerate(self._rows(), 1):
            where, fault = f"{layout.path}, {self.unit} {row.line}", None
            try:
                raw, details = self._read(layout, row), _details(layout, row, number)
            except Fault as unusable:
                yield SuiteRow(where, None, str(unusable))
                continue
            try:
                key = self._key(raw, _whole_number(row, layout.select, "select"))
            except Fault as odd:
                key, fault = {"gold": [key.lower() for key in raw.keys]}, str(odd)
            lettered = dict(zip(ascii_lowercase, raw.choices, strict=False))
            choices = cells.without_ticks(lettered, key["gold"])
            fields = {"form": "choice" if choices else "short", **details, **key}
            problem = Problem(text=raw.text, choices=choices, **fields)
            yield SuiteRow(where, problem, fault, row.text(layout.explanation))

    def _rows(self) -> Iterator[tuple[ColumnMap, Row]]:
        with self.open() as table:
            layout = ColumnMap(table, self.spec)
            for row in table.rows:
                yield layout, row

    def _read(self, layout: ColumnMap, row: Row) -> _RawRow:
        raw = _raw_row(layout, row)
        if raw.choices and self._numbers_choices_as_floats:
            return replace(raw, keys=[key.partition(".")[0] for key in raw.keys])
        return raw

    @cached_property
    def _numbers_choices_as_floats(self) -> bool:
        """pandas writes every key as 3.0 once the column has held a gap."""
        names_no_choice = False
        for raw in self._raw_rows(_raw_row):
            if not all(re.fullmatch(r"\d\d?\.0+", key) for key in raw.keys):
                return False
            names_no_choice |= not raw.readings(raw.keys[0])
        return names_no_choice

    def _key(self, raw: _RawRow, select: int | None) -> dict[str, Any]:
        if not raw.choices:
            return self._open_key(raw)
        if len(raw.choices) == 1 or not all(raw.choices):
            raise Fault(say("a choice is missing. Give two or more, with no gap among them"))
        gold = [self._letters(raw, key) for key in raw.keys]
        picked = len(gold[0].split(","))
        if select not in (None, picked):
            raise Fault(
                say(
                    "select is {select}, but the key names {picked}. Correct one of them",
                    select=select,
                    picked=picked,
                )
            )
        return {"gold": gold, "select": picked}

    def _letters(self, raw: _RawRow, key: str) -> str:
        if not (readings := raw.readings(key)):
            raise Fault(say("the key {key!r} is not among the choices. Give its letter", key=key))
        is_plain = raw.numbered or raw.key_base is not None or readings.keys() <= {"letter", "text"}
        if not is_plain or len(set(readings.values())) > 1:
            readings = {style: r for style, r in readings.items() if style in self._styles}
        if len(set(readings.values())) != 1:
            raise Fault(
                say(
                    "the key {key!r} could mean more than one choice (its letter or its text, or "
                    "counted from 0 or 1). Give it as a letter with its text, like: b. Naloxone; "
                    "or for numbered keys, add --key-base 0 or 1",
                    key=key,
                )
            )
        return next(iter(readings.values()))

    def _open_key(self, raw: _RawRow) -> dict[str, Any]:
        if all(words := [cells.key_word(key) for key in raw.keys]):
            # The form is the whole file's, or it would give this row's key away.
            return {"gold": words, "form": "yes_no_maybe" if "maybe" in self._keys else "yes_no"}
        numbers = [number for key in raw.keys if (number := cells.key_number(key))]
        if len(numbers) < len(raw.keys):
            raise Fault(
                say(
                    "there are no choices, and the key {key!r} is not yes, no, maybe or a "
                    "number. Add the choices in columns A, B, C and so on",
                    key=raw.keys[0][:60],
                )
            )
        if numbers[0] in ("0", "1") and self._keys == {"0", "1"}:
            raise Fault(say("every key is 0 or 1, which may mean no and yes. Write the words"))
        if _DOTTED_THOUSANDS.match(plain(raw.keys[0])) and self._has_decimal_commas:
            raise Fault(
                say(
                    "other keys have decimal commas, so the dot in {key!r} could mark thousands "
                    "or decimals. Write every key with a decimal point alone",
                    key=raw.keys[0],
                )
            )
        gold = [meant for n in numbers for meant in licensing.numbers_meant(n, raw.text)]
        return {"gold": gold, "written_keys": numbers, "form": "number"}

    def _raw_rows(self, read: Callable[[ColumnMap, Row], _RawRow]) -> Iterator[_RawRow]:
        for layout, row in self._rows():
            with suppress(Fault):
                yield read(layout, row)

    @cached_property
    def _styles(self) -> set[Style]:
        """The ways of writing a key that fit every row: the plain rows settle a doubtful one."""
        styles: set[Style] = {"letter", "text", "from 1", "from 0"}
        for raw in self._raw_rows(self._read):
            for key in raw.keys:
                styles &= raw.readings(key).keys() or styles
        return styles

    @cached_property
    def _has_decimal_commas(self) -> bool:
        keys = (plain(key) for w in self._raw_rows(_raw_row) if not w.choices for key in w.keys)
        return any(re.match(r"[-+]?(?:0,\d|\d+,\d\d?(?![\d,]))", key) for key in keys)

    @cached_property
    def _keys(self) -> set[str]:
        keys = (key for raw in self._raw_rows(_raw_row) for key in raw.keys)
        return {cells.key_word(key) or plain(key) for key in keys}


def _raw_row(layout: ColumnMap, row: Row) -> _RawRow:
    if not (text := cells.question_text(row.value(layout.text))):
        raise Fault(say("the question is empty. Fill it in, or delete the row"))
    column = next((c for c in layout.key if row.value([c]) is not None), None)
    if column is None:
        raise Fault(say("the answer is empty. Fill it in, or delete the row"))
    choices, numbered = _choices(layout, row)
    if not choices and "\n" in text and (parts := cells.split_at_labels(text)) and parts[0]:
        text, *choices = parts
    choices[-1:] = map(cells.without_key_line, choices[-1:])
    if len(choices) > limits.CHOICES:
        raise Fault(
            say("it has {n} choices and the limit is {most}", n=len(choices), most=limits.CHOICES)
        )
    is_gold = name_key(column.name) == columns.GOLD
    are_letters = is_gold and isinstance(row.cells[column], list)
    keys = _keys(row.cells[column], choices, is_gold)
    return _RawRow(
        text, choices, numbered, keys, are_letters or column.name == "answer_idx", layout.key_base
    )


def _choices(layout: ColumnMap, row: Row) -> tuple[list[str], bool]:
    texts = [row.text(column) for column in layout.each_choice]
    numbered = layout.numbered
    if not any(texts):
        texts, numbered = cells.split_choices(row.value(layout.choices))
    while texts and not texts[-1]:
        texts.pop()
    return cells.without_labels(texts)[0], numbered


def _keys(cell: object, choices: list[str], is_gold: bool) -> list[str]:
    value = cells.structured(cell)
    if not isinstance(value, list) or not value:
        return cells.alternatives(cell_text(cell).strip(), choices)
    parts = [cell_text(part).strip() for part in value]
    return parts if is_gold or not choices else cells.alternatives(";".join(parts), choices)


def _details(layout: ColumnMap, row: Row, number: int) -> dict[str, Any]:
    problem_id = row.text(layout.id) or str(number)
    section = row.text(layout.section).lower()
    in_exam = section in ("required", "general")
    year = licensing.year_of(problem_id) if in_exam else None
    points = _whole_number(row, layout.points, "points")
    return {
        "id": problem_id,
        "context": _paragraphs(row.value(layout.context)),
        "points": 1 if points is None else points,
        "group": re.sub(r"(?<=\d)(\.0|年度?)$", "", plain(row.text(layout.group))) or year or "all",
        "section": section if in_exam else None,
        "category": row.text(layout.category) or None,
        "has_image": _is("yes", row, layout.has_image) or _is("no", row, layout.text_only),
        "any_answer_counts": _is("yes", row, layout.any_counts),
    }


def _paragraphs(value: object) -> str:
    # Hugging Face's PubMedQA keeps the annotators' answers beside the paragraphs.
    if isinstance(parts := cells.structured(value), dict) and "contexts" in parts:
        value = parts["contexts"]
    elif isinstance(value, str) and "reasoning_free_pred" in value:
        raise Fault(say("the context holds annotators' answers. Keep only its paragraphs"))
    return "\n".join(map(cell_text, value if isinstance(value, list) else [value])).strip()


def _is(word: str, row: Row, column: list[Column]) -> bool:
    text = row.text(column)
    return bool(text) and word == ({"1": "yes", "0": "no"}.get(text) or cells.key_word(text))


def _whole_number(row: Row, column: list[Column], name: str) -> int | None:
    if not (text := plain(row.text(column))):
        return None
    if not (match := re.fullmatch(r"(\d{1,6})(?:[.,]00?)?", text)):
        raise Fault(say("{name} is {text!r}. Make it a whole number", name=name, text=text[:20]))
    return int(match[1])
