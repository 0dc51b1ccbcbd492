"""HealthVer, or any table of claims labelled against a passage: a suite for the checker."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from medmagi.bench.problems import Problem
from medmagi.bench.suites import columns
from medmagi.bench.suites.base import Suite, SuiteRow
from medmagi.core import limits
from medmagi.core.language import say
from medmagi.files.tables.opening import open_table

_COLUMNS = ("claim", "evidence", "label")
_CHOICES = {"a": "Supports", "b": "Refutes", "c": "Neutral"}
_LETTERS = {
    **dict.fromkeys(("supports", "support", "supported"), "a"),
    **dict.fromkeys(("refutes", "refute", "refuted", "contradicted"), "b"),
    **dict.fromkeys(("neutral", "unsupported", "not enough info"), "c"),
}
_SPLITS = [
    f"{folder}healthver_{split}.csv" for split in ("test", "dev") for folder in ("", "data/")
]


def recognise(path: Path, encoding: str | None) -> Suite | None:
    places = [path, *(path / name for name in _SPLITS)]
    if not (file := next(filter(Path.is_file, places), None)):
        return None
    with open_table(file, [*columns.WANTED, *_COLUMNS], encoding) as table:
        if not all(table.find(name) for name in _COLUMNS):
            return None
    return Suite(file.name, path, partial(_entries, file, encoding), of_claims=True)


def _entries(file: Path, encoding: str | None) -> Iterator[SuiteRow]:
    with open_table(file, _COLUMNS, encoding) as table:
        ids, found = table.find("id"), [table.find(name) for name in _COLUMNS]
        for number, row in enumerate(table.rows, 1):
            where = say("{path}, line {line}", path=file, line=row.line)
            claim, passage, label = map(row.text, found)
            if fault := _fault(claim, passage, label):
                yield SuiteRow(where, None, fault)
                continue
            problem = Problem(
                id=row.text(ids) or str(number),
                text=claim,
                context=passage,
                choices=_CHOICES,
                gold=[_LETTERS[label.lower()]],
            )
            yield SuiteRow(where, problem)


def _fault(claim: str, passage: str, label: str) -> str | None:
    if not all(any(map(str.isalpha, text)) for text in (claim, passage)):
        return say("the claim or its evidence is empty. Fill it in, or delete the row")
    if len(claim) > limits.QUESTION_CHARS:
        return say("the claim is over the limit of {most:,} characters", most=limits.QUESTION_CHARS)
    if label.lower() not in _LETTERS:
        return say("the label is {label!r}. Make it Supports, Refutes or Neutral", label=label[:30])
    return None
