"""An exam taken by the sentence checker, on claims that are each labelled against a passage."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from medmagi.batch import Estimate, estimate, panel_plan
from medmagi.bench.problems import Problem
from medmagi.bench.question_set import QuestionSet
from medmagi.bench.requests import ExamRequest
from medmagi.bench.results import Score
from medmagi.bench.running.costs import CostTracker
from medmagi.bench.running.exam import Exam
from medmagi.bench.scorer import Scorer, Transcript, total_cost
from medmagi.checking.job import check_item
from medmagi.core.language import say
from medmagi.errors import SETTLED
from medmagi.job import Job
from medmagi.models import estimate_tokens
from medmagi.panel import Rules, seat_panel
from medmagi.results import Ballot, Support

# "Unchecked" is no verdict. Calling it Neutral would give half the marks to a checker that slept.
_ANSWERS: dict[Support, str] = {
    "supported": "a",
    "contradicted": "b",
    "unsupported": "c",
    "unchecked": "tie",
}
_TOKENS_OF_INSTRUCTIONS = 350
_REPLY_TOKENS = 120


class CheckerExam(Exam):
    def __init__(self, job: Job, questions: QuestionSet, request: ExamRequest) -> None:
        self._members = seat_panel(job.caller) if job.settings.models or job.settings.seats else []
        self._name = f"checker ({' + '.join(m.name for m in self._members) or 'rules alone'})"
        plan = panel_plan(job.caller, self._members, Rules())
        super().__init__(job, questions, Scorer.of_names(self._name), plan, request)

    def estimate(self) -> Estimate:
        tokens = [estimate_tokens(problem.question.text) for problem in self._left()]
        calls = estimate(
            self._job.caller,
            self._members,
            Rules(),
            items=len(tokens),
            prompt_tokens=sum(tokens) // max(len(tokens), 1) + _TOKENS_OF_INSTRUCTIONS,
            already_done=len(self._questions) - len(tokens),
            reply_tokens=_REPLY_TOKENS,
        )
        # A claim that the rules reject, or find verbatim, goes to no seat.
        return calls.model_copy(update={"least_calls": 0, "least_cost": calls.least_cost and 0.0})

    async def _answer(self, part: Job, tracker: CostTracker, problem: Problem) -> Transcript:
        check = await check_item(part.caller, problem.text, [problem.context])
        part.stop.check()
        errors = sorted(
            tracker.errors, key=lambda e: (e.failure != "stopped", e.failure in SETTLED)
        )
        failed = errors[0] if errors and (check.error or errors[0].failure not in SETTLED) else None
        ballot = Ballot(
            seat=self._name,
            model=self._name,
            answer=None if failed else _ANSWERS[check.support],
            reason="\n".join(
                f"{s.support}: {s.reason or s.passage or ''}" for s in check.sentences
            ),
            error=failed and str(failed),
            failure=failed and failed.failure,
            details={"cost": total_cost(tracker.costs.values()), "calls": len(tracker.costs)},
        )
        return Transcript(problem=problem, rounds=[[ballot]])

    async def _work(self) -> Score:
        score = await super()._work()
        supports = {answer: support for support, answer in _ANSWERS.items()}
        verdicts: dict[str, Counter[Support]] = defaultdict(Counter)
        for transcript in self.transcripts():
            label = transcript.problem.choices[transcript.problem.gold[0]]
            verdicts[label][supports.get(transcript.rounds[0][0].answer or "", "unchecked")] += 1
        table = {label: {s: verdicts[label][s] for s in _ANSWERS} for label in sorted(verdicts)}
        return score.model_copy(update={"verdicts": table})

    def _conditions(self) -> Iterator[str]:
        yield say(
            "Supported, contradicted and unsupported are marked as Supports, Refutes and Neutral. "
            "An unchecked claim is undecided, never right."
        )
