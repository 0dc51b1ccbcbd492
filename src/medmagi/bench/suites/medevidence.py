"""MedEvidence: questions that Cochrane reviews answered, with the abstracts that they pooled."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, get_args

from medmagi.bench.problems import Problem
from medmagi.bench.suites.base import Suite, SuiteRow
from medmagi.core.language import say
from medmagi.files.tables.opening import open_table
from medmagi.results import Document, Level

_COLUMNS = ("question", "answer", "evidence_certainty", "sources")
_ANSWERS = {
    "higher": "",
    "lower": "",
    "no difference": ": the studies show little or no effect",
    "uncertain effect": ": there are studies, but they are too weak or too mixed to say",
    "insufficient data": ": the studies do not report this outcome",
}
_LETTERS = dict(zip(_ANSWERS, "abcde", strict=True))
_CHOICES = {letter: answer + _ANSWERS[answer] for answer, letter in _LETTERS.items()}
_NEEDS = {"no": "abstracts suffice", "yes": "needs the full text"}


def recognise(path: Path, encoding: str | None) -> Suite | None:
    file = path / "medevidence.jsonl" if path.is_dir() else path
    if not file.is_file():
        return None
    with open_table(file, _COLUMNS, encoding) as table:
        if not all(table.find(name) for name in _COLUMNS):
            return None
    return Suite(file.name, path, partial(_entries, file, encoding))


def _entries(file: Path, encoding: str | None) -> Iterator[SuiteRow]:
    with open_table(file, _COLUMNS, encoding) as table:
        names = (*_COLUMNS, "question_id", "fulltext_required")
        columns = [table.find(name) for name in names]
        for number, row in enumerate(table.rows, 1):
            where = say("{path}, line {line}", path=file, line=row.line)
            yield _entry(where, str(number), [row.text(column) for column in columns])


def _entry(where: str, number: str, cells: list[str]) -> SuiteRow:
    question, answer, certainty, sources, own_id, needs = cells
    level: Any = certainty.lower() or None
    if answer.lower() not in _LETTERS:
        fault = say("the answer is not one of: {names}", names=", ".join(_LETTERS))
    elif level not in (None, *get_args(Level)):
        fault = say("the certainty is not one of: {names}", names=", ".join(get_args(Level)))
    elif not question or (documents := _documents(sources)) is None:
        fault = say("it needs a question, and sources with title and content")
    else:
        problem = Problem(
            id=own_id or number,
            text=question,
            choices=_CHOICES,
            select=1,
            gold=[_LETTERS[answer.lower()]],
            category=_NEEDS.get(needs.lower()),
            sources=documents,
            certainty=level,
        )
        return SuiteRow(where, problem)
    return SuiteRow(where, None, fault)


def _documents(sources: str) -> list[Document] | None:
    try:
        return [
            Document(id=pmid, found_in=["suite"], title=each["title"], text=each["content"])
            for pmid, each in json.loads(sources).items()
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
