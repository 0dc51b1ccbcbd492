"""An exam taken by the whole of `ask`: its bottom line, certainty and tokens are scored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TypeVar

from medmagi.answer.jobs import answer_to
from medmagi.answer.roles import Roles, Seats, expected_calls
from medmagi.batch import Estimate, digest, estimate, panel_plan
from medmagi.bench.problems import Problem
from medmagi.bench.question_set import QuestionSet
from medmagi.bench.requests import RunRequest
from medmagi.bench.results import Score
from medmagi.bench.running.costs import CostTracker
from medmagi.bench.running.exam import Exam
from medmagi.bench.running.open_book import OpenBook
from medmagi.bench.scorer import Scorer, Transcript, total_cost
from medmagi.core.language import say
from medmagi.errors import SETTLED, InputError
from medmagi.job import Job
from medmagi.models import Prompt, Reply, estimate_tokens
from medmagi.panel import DebateBrief, Rules, seat_panel
from medmagi.panel.engine import hold_rounds
from medmagi.results import Answer, Ballot

T = TypeVar("T")

_TOKENS_A_CALL = 1500


@dataclass
class _Counted:
    """Counts by estimate, so that a cached or resumed question counts the same."""

    tracker: CostTracker
    tokens: int = 0

    async def complete(
        self, model: str, prompt: Prompt, read: Callable[[str], T], *, slot: str
    ) -> Reply[T]:
        # One step makes several calls, and the tracker keeps one cost for each slot.
        own = f"{slot} {digest([model, prompt.user])}"
        reply = await self.tracker.complete(model, prompt, read, slot=own)
        self.tokens += prompt.tokens + estimate_tokens(reply.text)
        return reply


class AskExam(Exam):
    def __init__(self, job: Job, questions: QuestionSet, request: RunRequest) -> None:
        if not request.evidence or request.first_round or request.batch:
            raise InputError(
                say("--ask needs --library or --source, and takes no --first-round or --batch.")
            )
        self._members = seat_panel(job.caller)
        self._name = f"ask ({' + '.join(member.name for member in self._members)})"
        self._calls = expected_calls(job.settings, Roles.of(job.caller), Seats.of(job.caller))
        plan = panel_plan(job.caller, self._members, Rules())
        plan |= {"evidence": OpenBook(job).plan, "ask": [job.settings.quick, job.settings.writer]}
        super().__init__(job, questions, Scorer.of_names(self._name), plan, request, "ask")

    def estimate(self) -> Estimate:
        left = sum(1 for _ in self._left())
        calls = estimate(
            self._job.caller,
            self._members[:1],
            Rules(),
            items=left * (self._calls + 1),
            prompt_tokens=_TOKENS_A_CALL,
            already_done=len(self._questions) - left,
        )
        return calls.model_copy(update={"items": left})

    async def _answer(self, part: Job, tracker: CostTracker, problem: Problem) -> Transcript:
        counted = _Counted(tracker)
        answer = await answer_to(part.part(through=counted), problem.question.text)
        part.stop.check()
        cost = total_cost(tracker.costs.values())
        details = {"tokens": counted.tokens, "calls": len(tracker.costs), "cost": cost}
        # An outage is no result, so the question is asked again on the next run.
        if down := next((each for each in tracker.errors if each.failure not in SETTLED), None):
            ballot = Ballot(seat="", model="", error=str(down), failure=down.failure)
        elif answer.failed and not (answer.withheld or answer.unread):
            error = next((each.error for each in answer.sections if each.error), None)
            ballot = Ballot(seat="", model="", error=error, failure="unreachable")
        else:
            ballot = await self._labelled(part, problem, answer)
        update = {"seat": self._name, "model": self._name}
        return Transcript(
            problem=problem,
            rounds=[[ballot.model_copy(update={**update, "details": details})]],
            evidence=[f"[{r.number}] {r.title} {r.url or r.id}" for r in answer.references],
            certainty=answer.certainty.level if answer.certainty else None,
        )

    async def _labelled(self, part: Job, problem: Problem, answer: Answer) -> Ballot:
        """A model that sees no source says which choice the bottom line amounts to."""
        if answer.failed or answer.disagrees:
            return Ballot(seat="", model="", answer="tie", reason=say("No answer could be had."))
        said = answer.summary[0].text if answer.summary else say("No evidence found.")
        task = part.caller.prompt("bottom_line", question=problem.question.text, answer=said)
        brief = DebateBrief(replace(problem.question, text=task))
        [[ballot]] = await hold_rounds(part.caller, brief, self._members[:1], Rules(), {})
        return ballot.model_copy(update={"reason": said})

    async def _work(self) -> Score:
        score = await super()._work()
        tokens = [each.rounds[0][0].details.get("tokens", 0) for each in self.transcripts()]
        return score.model_copy(update={"tokens": round(fmean(tokens)) if tokens else None})

    def _conditions(self) -> Iterator[str]:
        yield say(
            "Each question went through the whole of ask, without its choices. A model then said "
            "which choice the bottom line amounts to. A withheld answer is never right."
        )
