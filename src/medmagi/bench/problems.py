"""An exam question with its key and its evidence, and the test of whether an answer is right."""

import re
from collections.abc import Sequence
from operator import not_
from typing import Literal

from pydantic import Field

from medmagi.batch import digest
from medmagi.panel.answer_parser import read_value
from medmagi.panel.question import Form, Question
from medmagi.results import Document, Frozen, Level, Reference
from medmagi.text.sentences import plain

Section = Literal["required", "general"]

_BARE_ANSWER = re.compile(
    r"(?:[a-z](?:[\s,、]+[a-z])*|[-+]?[\d.,]+|yes|no|maybe|はい|いいえ)[.。]?", re.IGNORECASE
)


class Problem(Frozen):
    id: str
    text: str
    context: str = ""
    """The case or abstract that goes before the question."""
    form: Form = "choice"
    choices: dict[str, str] = Field(default_factory=dict)
    select: int | None = None
    gold: list[str]
    """The accepted answers, in the form that the reader of replies gives: "a,c", "0.4"."""
    written_keys: list[str] = Field(default_factory=list)
    """The same as the suite spells them, where that differs: "04" for 0.4."""
    any_answer_counts: bool = False
    points: int = 1
    group: str = "all"
    section: Section | None = None
    category: str | None = None
    has_image: bool = False
    contraindicated: list[str] | None = None
    """Null when the suite does not say which choices are."""
    students: float | None = None
    """The share of students who were right."""
    # Left out when empty, so that the questions of a run that began without them digest the same.
    sources: list[Document] = Field(default_factory=list, exclude_if=not_)
    """The evidence that comes with the question."""
    certainty: Level | None = Field(None, exclude_if=not_)
    """How certain reviewers found that evidence."""

    @property
    def question(self) -> Question:
        """All that a seat is shown."""
        text = f"{self.context}\n\n{self.text}" if self.context else self.text
        return Question(text, self.form, self.choices, self.select)

    @property
    def fingerprint(self) -> str:
        """Tells apart two questions that share an id, as row 1 of any two files does."""
        return digest([self.text, self.choices])

    def is_right(self, answer: str | None, *, strict: bool = False) -> bool:
        keys = (self.written_keys or self.gold) if strict else self.gold
        return self.any_answer_counts or answer in keys

    def read_bare(self, written: str) -> str | None:
        """An answer that someone else extracted. Case, width and spacing are forgiven; no more."""
        text = plain(written).strip()
        if text in (self.written_keys or self.gold):
            return text if text in self.gold else self.gold[0]
        if text in self.choices:
            return text
        return read_value(text, self.question) if _BARE_ANSWER.fullmatch(text) else None

    def read_strictly(self, written: str) -> str | None:
        """Upstream's rule: split at ASCII commas and sort. Nothing is trimmed."""
        parts = sorted(written.split(","))
        answer = ",".join(parts)
        if self.choices and not any(part in self.choices for part in parts):
            return answer if answer in self.gold else None
        return answer if self.choices or _BARE_ANSWER.fullmatch(answer) else None


class ExamEvidence(Frozen):
    """The references that the seats are shown with one question."""

    references: Sequence[Reference] = ()
    sources_failed: tuple[str, ...] = ()

    @classmethod
    def given(cls, problem: Problem) -> "ExamEvidence":
        """What comes with the question, which in most suites is nothing."""
        sources = enumerate(problem.sources, 1)
        return cls(references=[Reference(**dict(each), number=n) for n, each in sources])

    @property
    def passages(self) -> tuple[str, ...]:
        if not self.references:
            return ()
        from medmagi.evidence import prompting

        return tuple(prompting.for_panel(self.references).values())

    @property
    def titles(self) -> list[str]:
        return [f"[{r.number}] {r.title} {r.url or r.id}" for r in self.references]
