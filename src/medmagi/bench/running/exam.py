"""`bench run`: sitting an exam on the resumable runner, whoever the candidate is."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from medmagi.batch import Batch, Estimate
from medmagi.batch.plan import Plan
from medmagi.bench.problems import Problem
from medmagi.bench.question_set import QuestionSet
from medmagi.bench.results import Score, Sitting
from medmagi.bench.running.ledger import Ledger
from medmagi.bench.scoring.ballots import ballot_rows
from medmagi.bench.scoring.marking import Marker
from medmagi.bench.scoring.recorded_answers import KIND, sittings_in
from medmagi.bench.scoring.totals import score_of
from medmagi.core.language import language_of, say, speaking
from medmagi.job import Job
from medmagi.store import Store


class Running(NamedTuple):
    """How an exam is run, none of which changes an answer."""

    restart: bool = False
    batch: Path | None = None
    label: str | None = None
    """Tells apart the set-ups of one table, so that each resumes on its own."""


class Exam(ABC):
    """Making one checks everything and calls nobody. Then `await exam.sit()`."""

    def __init__(
        self, job: Job, questions: QuestionSet, marker: Marker, plan: Plan, running: Running
    ) -> None:
        self._job, self._questions, self._marker = job, questions, marker
        self.settings = job.settings
        self._marks: Counter[bool] = Counter()
        name = [KIND, questions.suite.path.resolve(), questions.selection]
        # Trying one panel after another on a suite is the point, so only unfinished work blocks.
        self._batch = Batch(
            job,
            Sitting,
            name=[*name, running.label] if running.label else name,
            plan={"questions": questions.digest(), **plan},
            restart=running.restart,
            is_over=partial(_is_complete, job.store),
            total=len(questions),
            files=running.batch,
        )

    @abstractmethod
    def estimate(self) -> Estimate: ...

    @abstractmethod
    async def _answer(self, part: Job, ledger: Ledger, problem: Problem) -> Sitting: ...

    @abstractmethod
    def _annotated(self, score: Score) -> Score:
        """The score with what only this kind of exam knows."""

    def sittings(self) -> Iterator[Sitting]:
        return sittings_in(self._batch.items)

    async def sit(self) -> Score:
        names = " + ".join(member.name for member in self._marker.members)
        score = await self._job.run(KIND, f"{self._questions.suite.name}: {names}", self._work)
        return score.backed_by(self.sittings, ballot_rows)

    def _left(self) -> Iterator[Problem]:
        resumed, is_done = self._batch.count_done() > 0, self._batch.is_done
        return (problem for key, problem in self._questions if not (resumed and is_done(key)))

    async def _work(self) -> Score:
        progress = await self._batch.process(
            self._questions,
            self._in_its_language,
            ballots=lambda sitting: (ballot for each in sitting.rounds for ballot in each),
            total=len(self._questions),
            label=say("Questions"),
            tally=self._running_score,
        )
        score = score_of(self.sittings(), self._marker, self._questions.suite.name)
        conditions = [*self._questions.conditions(), *score.conditions]
        ending = {
            "planned": progress.total,
            "complete": progress.complete,
            "stopped": progress.stopped,
            "batch_files": list(progress.batch_files),
        }
        return self._annotated(score.model_copy(update={"conditions": conditions, **ending}))

    async def _in_its_language(self, part: Job, problem: Problem) -> Sitting:
        with speaking(self._job.settings.language or language_of(problem.question.text)):
            ledger = Ledger(part.caller, self._batch.items)
            return await self._answer(part.part(through=ledger), ledger, problem)

    def _running_score(self, sitting: Sitting) -> str:
        self._marks[self._marker.decision(sitting).right] += 1
        return say("{share:.1%} right", share=self._marks[True] / self._marks.total())


def _is_complete(store: Store, run_id: str) -> bool:
    saved = store.result_json(run_id)
    return saved is not None and Score.model_validate_json(saved).complete
