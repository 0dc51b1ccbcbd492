"""The base class of every suite."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from medmagi.bench.problems import Problem


@dataclass(frozen=True)
class Entry:
    """One row of a suite. One with a fault still has its problem, if that can be scored at all."""

    where: str
    problem: Problem | None
    fault: str | None = None
    explanation: str = ""
    """Shown only where the row serves as a solved example."""


@dataclass(frozen=True)
class Recorded:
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
    entries: Callable[[], Iterator[Entry]]
    recordings: Mapping[str, Callable[[], Iterator[Recorded]]] = field(default_factory=dict)
    people: frozenset[str] = frozenset()
    """The recordings that are of people, who cannot be given a seat."""
    of_claims: bool = False
    """Whether it measures the sentence checker rather than a panel."""
