"""The types that every suite reader returns, and the reader of a file of answers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from medmagi.bench.problems import Problem
from medmagi.bench.suites.columns import ID
from medmagi.core.language import say
from medmagi.files.tables.opening import cell_text, open_table

_ANSWER = ("answer", "prediction", "回答", "解答")


@dataclass(frozen=True)
class SuiteRow:
    """One row of a suite. One with a fault still has its problem, if that can be scored at all."""

    where: str
    problem: Problem | None
    fault: str | None = None
    explanation: str = ""
    """Shown only where the row serves as a solved example."""


@dataclass(frozen=True)
class RecordedAnswer:
    """A model's answer as someone else saved it."""

    where: str
    id: str
    answer: str
    reply: str = ""
    reasoning: str = ""
    reply_is_cut: bool = False
    """The recording kept only the start of the reply."""


@dataclass(frozen=True)
class Suite:
    name: str
    path: Path
    entries: Callable[[], Iterator[SuiteRow]]
    recordings: Mapping[str, Callable[[], Iterator[RecordedAnswer]]] = field(default_factory=dict)
    people: frozenset[str] = frozenset()
    """The recordings that are of people, who cannot be given a seat."""
    of_claims: bool = False
    """Whether it measures the sentence checker rather than a panel."""


def read_answers(path: Path, encoding: str | None) -> Iterator[RecordedAnswer]:
    with open_table(path, [*ID, *_ANSWER], encoding) as table:
        ids, answers = table.require("id", *ID), table.require("answer", *_ANSWER)
        # IgakuQA's predictions are whole replies.
        replies, reasoning = table.find("raw", "reply", "prediction"), table.find("reasoning")
        cut = table.find("raw_truncated")
        for row in table.rows:
            answer = row.value(answers)
            yield RecordedAnswer(
                where=say("{path}, line {line}", path=path, line=row.line),
                id=row.text(ids),
                answer=",".join(map(cell_text, answer if isinstance(answer, list) else [answer])),
                reply=row.text(replies),
                reasoning=row.text(reasoning),
                reply_is_cut=row.text(cut).lower() == "true",
            )
