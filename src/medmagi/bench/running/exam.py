"""The base of every exam: runs the questions on the resumable runner, and scores them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import partial

from medmagi.batch import Batch, Estimate
from medmagi.batch.plan import Plan
from medmagi.bench.problems import Problem
from medmagi.bench.question_set import QuestionSet
from medmagi.bench.requests import ExamRequest
from medmagi.bench.results import Score
from medmagi.bench.running.costs import CostTracker
from medmagi.bench.scorer import Scorer, Transcript
from medmagi.bench.scoring.metrics import score_of
from medmagi.bench.scoring.recorded_answers import KIND, transcripts_in
from medmagi.core.language import language_of, say, speaking
from medmagi.job import Job
from medmagi.store import Store


class Exam(ABC):
    """Making one checks everything and calls nobody. Then `await exam.run()`.

    `label` tells apart the set-ups of one table, so that each resumes on its own.
    """

    def __init__(
        self,
        job: Job,
        questions: QuestionSet,
        scorer: Scorer,
        plan: Plan,
        request: ExamRequest,
        label: str | None = None,
    ) -> None:
        self._job, self._questions, self._scorer = job, questions, scorer
        self._marks: Counter[bool] = Counter()
        name = [KIND, questions.suite.path.resolve(), questions.selection]
        # Trying one panel after another on a suite is the point, so only unfinished work blocks.
        self._batch = Batch(
            job,
            Transcript,
            name=[*name, label] if label else name,
            plan={"questions": questions.digest(), **plan},
            restart=request.restart,
            is_over=partial(_is_complete, job.store),
            total=len(questions),
            files=request.batch,
        )

    @abstractmethod
    def estimate(self) -> Estimate: ...

    @abstractmethod
    async def _answer(self, part: Job, tracker: CostTracker, problem: Problem) -> Transcript: ...

    @abstractmethod
    def _conditions(self) -> Iterator[str]:
        """What a reader must know about this kind of exam's score."""

    def transcripts(self) -> Iterator[Transcript]:
        return transcripts_in(self._batch.items)

    async def run(self) -> Score:
        names = " + ".join(member.name for member in self._scorer.members)
        score = await self._job.run(KIND, f"{self._questions.suite.name}: {names}", self._work)
        return score.backed_by(self.transcripts)

    def _left(self) -> Iterator[Problem]:
        resumed, is_done = self._batch.count_done() > 0, self._batch.is_done
        return (problem for key, problem in self._questions if not (resumed and is_done(key)))

    async def _work(self) -> Score:
        progress = await self._batch.process(
            self._questions,
            self._in_its_language,
            ballots=lambda transcript: (ballot for each in transcript.rounds for ballot in each),
            total=len(self._questions),
            label=say("Questions"),
            tally=self._running_score,
        )
        score = score_of(self.transcripts(), self._scorer, self._questions.suite.name)
        conditions = [*self._questions.conditions(), *score.conditions, *self._conditions()]
        ending = {
            "planned": progress.total,
            "complete": progress.complete,
            "stopped": progress.stopped,
            "batch_files": list(progress.batch_files),
        }
        return score.model_copy(update={"conditions": conditions, **ending})

    async def _in_its_language(self, part: Job, problem: Problem) -> Transcript:
        with speaking(self._job.settings.language or language_of(problem.question.text)):
            tracker = CostTracker(part.caller, self._batch.items)
            return await self._answer(part.part(through=tracker), tracker, problem)

    def _running_score(self, transcript: Transcript) -> str:
        self._marks[self._scorer.decision(transcript).right] += 1
        return say("{share:.1%} right", share=self._marks[True] / self._marks.total())


def _is_complete(store: Store, run_id: str) -> bool:
    saved = store.result_json(run_id)
    return saved is not None and Score.model_validate_json(saved).complete
