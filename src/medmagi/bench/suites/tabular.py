"""Questions in one table: the user's own file, or questions.jsonl with answers/ beside it."""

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
from medmagi.bench.suites.answers import read_answers
from medmagi.bench.suites.base import Entry, Suite
from medmagi.bench.suites.cells import Fault, Style
from medmagi.bench.suites.naming import ROLES, Naming
from medmagi.core import limits
from medmagi.core.language import say
from medmagi.files.tables import frames
from medmagi.files.tables.opening import Column, Row, Table, cell_text, name_key, open_table
from medmagi.text.sentences import plain

_TABLES = (".jsonl", ".csv", ".tsv", ".xlsx")
_FIRST_NAMES = ("questions", "test")
_DOTTED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}(?!\d)")


def recognise(path: Path, encoding: str | None, naming: Naming) -> Suite | None:
    places = [path, *(path / f"{name}{suffix}" for name in _FIRST_NAMES for suffix in _TABLES)]
    if not (file := next(filter(Path.is_file, places), None)):
        return None
    beside = sorted(p for p in file.parent.glob("answers/[!.~]*") if p.suffix.lower() in _TABLES)
    recordings = {answers.stem: partial(read_answers, answers, encoding) for answers in beside}
    name = file.resolve().parent.name if file.stem in _FIRST_NAMES and file != path else file.name
    wanted = [*columns.WANTED, *(name for role in ROLES for name in naming.names(role))]
    table = _File(partial(open_table, file, wanted, encoding), naming, "line")
    return Suite(name, path, table.entries, recordings)


def in_memory(frame: object, naming: Naming) -> Suite:
    """Its path stands for its content, so that the same rows resume the same run."""
    rows = frames.rows_of(frame)
    name = "DataFrame"
    file = _File(lambda: nullcontext(frames.table_of(rows, name)), naming, "row")
    return Suite(name, Path(f"/{name}/{digest(rows)}"), file.entries)


class _Layout:
    """Which column holds what. A column that the user named has that role and no other."""

    def __init__(self, table: Table, naming: Naming) -> None:
        named = {role: naming.find(table, role) for role in ROLES}
        taken = [column for each in named.values() for column in each]

        def find(role: str, *names: str) -> list[Column]:
            return named.get(role) or [c for c in table.find(*names) if c not in taken]

        self.text = find("question", *columns.TEXT) or table.require(
            "question",
            *columns.TEXT_AT_A_PINCH,
            fix=say("Name that column question, or add --column question=NAME."),
        )
        self.key = named["answer"] or table.require(
            "answer",
            *columns.KEY,
            fix=say("Name the key's column answer, or add --column answer=NAME."),
        )
        if table.has_header:
            # A blank key must not be filled from another column, such as a student's answer.
            self.key = self.key[:1]
        self.choices, self.numbered = find("choices", *columns.CHOICES), False
        self.each_choice = [[column] for column in named["choices"]]
        if len(self.each_choice) == 1:
            self.each_choice = []
        elif not self.each_choice:
            self.each_choice, self.numbered = columns.choice_columns(table, [*self.text, *taken])
        self.id, self.context = find("id", *columns.ID), find("context", *columns.CONTEXT)
        self.select, self.points = find("select", *columns.SELECT), find("points", *columns.POINTS)
        self.group, self.category = (
            find("year", *columns.GROUP),
            find("category", *columns.CATEGORY),
        )
        self.section, self.any_counts = table.find("section"), table.find("any_answer_counts")
        self.has_image, self.text_only = table.find("has_image"), table.find("text_only")
        self.explanation = [c for c in table.columns if name_key(c.name) in columns.EXPLANATION]
        self.path, self.key_base = table.path, naming.key_base


@dataclass(frozen=True)
class _Written:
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
class _File:
    open: Callable[[], AbstractContextManager[Table]]
    naming: Naming
    unit: str

    def entries(self) -> Iterator[Entry]:
        for number, (layout, row) in enumerate(self._rows(), 1):
            where, fault = f"{layout.path}, {self.unit} {row.line}", None
            try:
                written, details = self._read(layout, row), _details(layout, row, number)
            except Fault as unusable:
                yield Entry(where, None, str(unusable))
                continue
            try:
                key = self._key(written, _whole_number(row, layout.select, "select"))
            except Fault as odd:
                key, fault = {"gold": [key.lower() for key in written.keys]}, str(odd)
            lettered = dict(zip(ascii_lowercase, written.choices, strict=False))
            choices = cells.without_ticks(lettered, key["gold"])
            fields = {"form": "choice" if choices else "short", **details, **key}
            problem = Problem(text=written.text, choices=choices, **fields)
            yield Entry(where, problem, fault, row.text(layout.explanation))

    def _rows(self) -> Iterator[tuple[_Layout, Row]]:
        with self.open() as table:
            layout = _Layout(table, self.naming)
            for row in table.rows:
                yield layout, row

    def _read(self, layout: _Layout, row: Row) -> _Written:
        written = _written(layout, row)
        if written.choices and self._numbers_choices_as_floats:
            return replace(written, keys=[key.partition(".")[0] for key in written.keys])
        return written

    @cached_property
    def _numbers_choices_as_floats(self) -> bool:
        """pandas writes every key as 3.0 once the column has held a gap."""
        names_no_choice = False
        for written in self._all_written(_written):
            if not all(re.fullmatch(r"\d\d?\.0+", key) for key in written.keys):
                return False
            names_no_choice |= not written.readings(written.keys[0])
        return names_no_choice

    def _key(self, written: _Written, select: int | None) -> dict[str, Any]:
        if not written.choices:
            return self._open_key(written)
        if len(written.choices) == 1 or not all(written.choices):
            raise Fault(say("a choice is missing. Give two or more, with no gap among them"))
        gold = [self._letters(written, key) for key in written.keys]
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

    def _letters(self, written: _Written, key: str) -> str:
        if not (readings := written.readings(key)):
            raise Fault(say("the key {key!r} is not among the choices. Give its letter", key=key))
        is_plain = (
            written.numbered
            or written.key_base is not None
            or readings.keys() <= {"letter", "text"}
        )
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

    def _open_key(self, written: _Written) -> dict[str, Any]:
        if all(words := [cells.key_word(key) for key in written.keys]):
            # The form is the whole file's, or it would give this row's key away.
            return {"gold": words, "form": "yes_no_maybe" if "maybe" in self._keys else "yes_no"}
        numbers = [number for key in written.keys if (number := cells.key_number(key))]
        if len(numbers) < len(written.keys):
            raise Fault(
                say(
                    "there are no choices, and the key {key!r} is not yes, no, maybe or a "
                    "number. Add the choices in columns A, B, C and so on",
                    key=written.keys[0][:60],
                )
            )
        if numbers[0] in ("0", "1") and self._keys == {"0", "1"}:
            raise Fault(say("every key is 0 or 1, which may mean no and yes. Write the words"))
        if _DOTTED_THOUSANDS.match(plain(written.keys[0])) and self._has_decimal_commas:
            raise Fault(
                say(
                    "other keys have decimal commas, so the dot in {key!r} could mark thousands "
                    "or decimals. Write every key with a decimal point alone",
                    key=written.keys[0],
                )
            )
        gold = [meant for n in numbers for meant in licensing.numbers_meant(n, written.text)]
        return {"gold": gold, "written_keys": numbers, "form": "number"}

    def _all_written(self, read: Callable[[_Layout, Row], _Written]) -> Iterator[_Written]:
        for layout, row in self._rows():
            with suppress(Fault):
                yield read(layout, row)

    @cached_property
    def _styles(self) -> set[Style]:
        """The ways of writing a key that fit every row: the plain rows settle a doubtful one."""
        styles: set[Style] = {"letter", "text", "from 1", "from 0"}
        for written in self._all_written(self._read):
            for key in written.keys:
                styles &= written.readings(key).keys() or styles
        return styles

    @cached_property
    def _has_decimal_commas(self) -> bool:
        keys = (plain(key) for w in self._all_written(_written) if not w.choices for key in w.keys)
        return any(re.match(r"[-+]?(?:0,\d|\d+,\d\d?(?![\d,]))", key) for key in keys)

    @cached_property
    def _keys(self) -> set[str]:
        keys = (key for written in self._all_written(_written) for key in written.keys)
        return {cells.key_word(key) or plain(key) for key in keys}


def _written(layout: _Layout, row: Row) -> _Written:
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
    return _Written(
        text, choices, numbered, keys, are_letters or column.name == "answer_idx", layout.key_base
    )


def _choices(layout: _Layout, row: Row) -> tuple[list[str], bool]:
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


def _details(layout: _Layout, row: Row, number: int) -> dict[str, Any]:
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
