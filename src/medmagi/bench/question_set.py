"""Selects and validates the questions of a suite, and keeps them on disk."""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from medmagi.batch import digest
from medmagi.bench.problems import Problem
from medmagi.bench.suites import Suite, SuiteRow, licensing
from medmagi.core import limits
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.store.items import Items, ScratchStore

QUESTIONS = 500_000
_FAULTS_SHOWN = 5


@dataclass(frozen=True)
class Selection:
    """Which questions of a suite to use. Its repr is part of a stored run's name."""

    years: Sequence[str] = ()
    """Each like "2018", "2018-2020,2022", or an exam's number."""
    limit: int | None = None
    """A random sample of this size. Under one seed, a larger sample holds every smaller one."""
    seed: int = 0
    text_only: bool = False
    case_text: bool = False


class QuestionSet:
    """Iterates over (key, problem). The keys sort in the suite's order.

    A faulty row is refused, or with `forgiving` is a warning.
    """

    def __init__(self, suite: Suite, selection: Selection, *, forgiving: bool = False) -> None:
        self.suite, self.selection = suite, selection
        self._spool = Items(ScratchStore(), "questions")
        self._faults: list[str] = []
        self._groups: Counter[str] = Counter()
        self._left_out: Counter[str] = Counter()
        self._follow_ups = 0
        ranks = list(self._spooled())
        if self._faults and not forgiving:
            raise InputError(_listed(self._faults))
        self._refuse_if_empty(len(ranks))
        self._chosen = {key for _, key in heapq.nsmallest(selection.limit or len(ranks), ranks)}
        self._left_out["limit"] = len(ranks) - len(self._chosen)

    def __len__(self) -> int:
        return len(self._chosen)

    def __iter__(self) -> Iterator[tuple[str, Problem]]:
        for key, saved in self._spool.all():
            if key in self._chosen:
                yield key, Problem.model_validate_json(saved)

    def digest(self) -> str:
        return digest(saved for key, saved in self._spool.all() if key in self._chosen)

    def warnings(self) -> list[str]:
        more = len(self._faults) - _FAULTS_SHOWN
        rest = [say("{n:,} more questions are odd.", n=more)] if more > 0 else []
        return [*self._faults[:_FAULTS_SHOWN], *rest]

    def conditions(self) -> list[str]:
        """What a reader must know before setting this score beside another."""
        reasons = {
            "years": say("of other years"),
            "image": say("with an image"),
            "limit": say("outside the sample (seed {seed})", seed=self.selection.seed),
            "fault": say("that cannot be scored"),
        }
        parts = [f"{n:,} {reasons[why]}" for why, n in self._left_out.items() if n]
        said = [say("Questions left out: {parts}.", parts="; ".join(parts))] if parts else []
        if self._follow_ups and self.selection.case_text:
            said.append(say("Follow-up questions were given their case text (--case-text)."))
        elif self._follow_ups:
            said.append(say("Follow-up questions lack their case text, as in the published runs."))
        return said

    def _spooled(self) -> Iterator[tuple[int, str]]:
        """Keep the questions that pass the filters, and yield each one's rank in the draw."""
        selection, years = self.selection, _years(self.selection.years)
        for number, (problem, case) in enumerate(licensing.with_cases(self._checked())):
            self._groups[problem.group] += 1
            if years and problem.group not in years:
                self._left_out["years"] += 1
            elif selection.text_only and problem.has_image:
                self._left_out["image"] += 1
            else:
                self._follow_ups += bool(case)
                if case and selection.case_text:
                    problem = problem.model_copy(update={"context": case})
                key = f"{number:06}"
                self._spool.put(key, problem.model_dump_json())
                yield int(digest([selection.seed, problem.id])[:12], 16), key

    def _checked(self) -> Iterator[Problem]:
        seen: set[str] = set()
        for number, row in enumerate(self.suite.entries(), 1):
            if number > QUESTIONS:
                raise InputError(
                    say(
                        "{path} has over {most:,} questions. Split it.",
                        path=self.suite.path,
                        most=QUESTIONS,
                    )
                )
            entry = _validated(row, seen)
            if entry.fault:
                self._faults.append(f"{entry.where}: {entry.fault}.")
            if entry.problem:
                seen.add(entry.problem.id)
                yield entry.problem
            else:
                self._left_out["fault"] += 1

    def _refuse_if_empty(self, count: int) -> None:
        path = self.suite.path if self.suite.path.exists() else self.suite.name
        if not self._groups:
            raise InputError(
                _listed(self._faults) or say("{path} holds no questions. Add some.", path=path)
            )
        if missing := sorted(_years(self.selection.years) - self._groups.keys()):
            known = ", ".join(list(self._groups)[:20])
            raise InputError(
                say(
                    "{path} has no year {missing}. Choose from: {known}.",
                    path=path,
                    missing=missing[0],
                    known=known,
                )
            )
        if not count:
            raise InputError(
                say("Every question chosen from {path} has an image. Drop --text-only.", path=path)
            )


def _validated(entry: SuiteRow, seen: set[str]) -> SuiteRow:
    if not (problem := entry.problem):
        return entry
    if problem.id in seen:
        fault = say("the id {id!r} was used before. Give each its own", id=problem.id)
        return SuiteRow(entry.where, None, fault)
    try:
        problem.model_dump_json()
    except ValueError:
        return SuiteRow(
            entry.where, None, say("it holds half of a character. Type that text again")
        )
    size = sum(map(len, [problem.text, problem.context, *problem.choices.values()]))
    if size > (most := 5 * limits.QUESTION_CHARS):
        fault = say("it is over the limit of {most:,} characters", most=most)
        return SuiteRow(entry.where, problem, fault)
    return entry


def _listed(faults: list[str]) -> str:
    more = len(faults) - _FAULTS_SHOWN
    return "\n".join(
        [*faults[:_FAULTS_SHOWN], *([say("And {more:,} more.", more=more)] if more > 0 else [])]
    )


def _years(given: Sequence[str]) -> set[str]:
    years = set()
    for part in (part.strip() for text in given for part in text.split(",") if part.strip()):
        if span := re.fullmatch(r"(\d{3,4})(?:\s*[-–~]\s*(\d{3,4}))?", part):
            first, last = sorted([int(span[1]), int(span[2] or span[1])])
            numbers = range(first, last + 1)
            years |= {licensing.year_of_exam(n) if 100 <= n < 200 else str(n) for n in numbers}
        else:
            years.add(part)
    return years
