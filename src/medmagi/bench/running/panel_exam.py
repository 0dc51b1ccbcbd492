"""An exam taken by one model, a vote or a debate."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from medmagi.batch import Estimate, estimate, panel_plan
from medmagi.bench.problems import ExamEvidence, Problem
from medmagi.bench.question_set import QuestionSet
from medmagi.bench.requests import ExamRequest, RunRequest
from medmagi.bench.running.costs import CostTracker
from medmagi.bench.running.exam import Exam
from medmagi.bench.running.first_round import RecordedRound, load_first_prompt
from medmagi.bench.scorer import Scorer, Transcript, total_cost
from medmagi.core.language import say
from medmagi.errors import InputError, SourceError
from medmagi.job import Job
from medmagi.models import Failover, estimate_tokens
from medmagi.panel import DebateBrief, Rules, seat_panel, tally
from medmagi.panel.engine import hold_rounds
from medmagi.results import Ballot

_TOKENS_OF_INSTRUCTIONS = 120


class PanelExam(Exam):
    def __init__(
        self, job: Job, questions: QuestionSet, request: ExamRequest, label: str | None = None
    ) -> None:
        self._members = seat_panel(job.caller)
        self._rules = Rules.of(job.settings, self._members, default_rounds=1)
        self._recorded = RecordedRound(
            job.settings, questions.suite, self._members, request.first_round
        )
        self._open_book = None
        if isinstance(request, RunRequest) and request.evidence:
            # Searching is a tenth of a second of imports that a closed-book exam can do without.
            from medmagi.bench.running.open_book import OpenBook

            self._open_book = OpenBook(job)
        self._first_prompt = load_first_prompt(job.settings, questions)
        plan = {
            **panel_plan(job.caller, self._members, self._rules),
            "first round": {
                seat: answer_set.digest() for seat, answer_set in self._recorded.answer_sets.items()
            },
            "evidence": self._open_book and self._open_book.plan,
        }
        if self._first_prompt:
            plan["round 1's prompt or examples"] = asdict(self._first_prompt)
        super().__init__(job, questions, Scorer(self._members, self._rules), plan, request, label)

    def estimate(self) -> Estimate:
        left = tokens = split = rated = 0
        recorded: Counter[str] = Counter()
        for problem in self._left():
            ballots = self._recorded.ballots(problem)
            recorded.update(ballots.keys())
            left, split = left + 1, split + (bool(ballots) and self._goes_to_debate(ballots))
            tokens += estimate_tokens(" ".join([problem.question.text, *problem.choices.values()]))
            tokens += sum(
                estimate_tokens(each.text) for each in problem.sources if not self._open_book
            )
            rated += bool(problem.certainty)
        self._refuse_unused_answers(left, recorded)
        whole = [seat for seat, count in recorded.items() if count == left]
        around = _TOKENS_OF_INSTRUCTIONS + (self._open_book.tokens if self._open_book else 0)
        around += self._first_prompt.tokens if self._first_prompt else 0
        calls = estimate(
            self._job.caller,
            self._members,
            self._rules,
            items=left,
            prompt_tokens=tokens // max(left, 1) + around,
            already_done=len(self._questions) - left,
            recorded=whole,
            may_split=split if len(whole) == len(self._members) else None,
        )
        queries = rated + (left if self._open_book and self._open_book.refiner else 0)
        more = {name: getattr(calls, name) + queries for name in ("least_calls", "most_calls")}
        return calls.model_copy(update=more)

    def _refuse_unused_answers(self, left: int, recorded: Counter[str]) -> None:
        for seat, answer_set in self._recorded.answer_sets.items():
            if left == len(self._questions) and not recorded[seat]:
                raise InputError(
                    say(
                        "None of these questions has an answer in {origin}. Check --first-round, "
                        "and use the same years, limit and seed.",
                        origin=answer_set.origin,
                    )
                )

    def _goes_to_debate(self, recorded: dict[str, Ballot]) -> bool:
        ballots = [recorded[m.name] for m in self._members if m.name in recorded]
        first = ballots[: self._rules.asked_first(self._members)]
        return not tally.is_unanimous(first) and self._rules.goes_on(ballots, recorded)

    async def _answer(self, part: Job, tracker: CostTracker, problem: Problem) -> Transcript:
        try:
            evidence = (
                await self._open_book.look_up(part, problem)
                if self._open_book
                else ExamEvidence.given(problem)
            )
        except SourceError as error:
            unasked = [
                Ballot(seat=m.name, model=m.model, error=str(error), failure=error.failure)
                for m in self._members
            ]
            return Transcript(problem=problem, rounds=[unasked])
        certainty = None
        if problem.certainty and evidence.references:
            from medmagi.answer.weigh import weigh

            judge = Failover(part.caller, [member.model for member in self._members])
            certainty = await weigh(judge, problem.text, evidence.references)
            part.stop.check()
        search_cost = total_cost(tracker.costs.values())
        brief = DebateBrief(problem.question, evidence.passages, self._first_prompt)
        recorded = self._recorded.ballots(problem)
        rounds = await hold_rounds(part.caller, brief, self._members, self._rules, recorded)
        return Transcript(
            problem=problem,
            rounds=[
                [_priced(ballot, number, tracker) for ballot in ballots]
                for number, ballots in enumerate(rounds, 1)
            ],
            evidence=evidence.titles,
            certainty=certainty,
            sources_failed=list(evidence.sources_failed),
            search_cost=search_cost,
        )

    def _conditions(self) -> Iterator[str]:
        for seat, answer_set in self._recorded.answer_sets.items():
            yield say("Round 1 of {seat} came from {origin}.", seat=seat, origin=answer_set.origin)
        if self._first_prompt and self._first_prompt.template:
            yield say("Round 1 had a prompt of its own.")
        if self._first_prompt and self._first_prompt.examples:
            yield say("Solved examples shown in round 1: {n}.", n=len(self._first_prompt.examples))
        if self._open_book:
            yield say(
                "This run is open-book, so its score is not comparable with published ones. "
                "A question's own paper was left out where it could be recognised."
            )
            seen = Counter((not s.evidence, bool(s.sources_failed)) for s in self.transcripts())
            yield say(
                "Questions with no evidence: {none:,}. With a source that failed: {failed:,}.",
                none=seen[True, False] + seen[True, True],
                failed=seen[False, True] + seen[True, True],
            )


def _priced(ballot: Ballot, round_number: int, tracker: CostTracker) -> Ballot:
    """A recorded ballot made no call here, and keeps whatever cost it came with."""
    slot = f"seat {ballot.seat}, round {round_number}"
    if slot not in tracker.costs:
        return ballot
    return ballot.model_copy(update={"details": {"cost": tracker.costs[slot]}})
