"""`bench run`: a panel sits a paper, on the resumable runner."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from medmagi.batch import Batch, Estimate, Progress, estimate, panel_plan
from medmagi.bench.first_round import FirstRound
from medmagi.bench.ledger import Ledger
from medmagi.bench.marking import Marker, total_cost
from medmagi.bench.openbook import Book, look_up, plan_of
from medmagi.bench.paper import Paper
from medmagi.bench.problems import Problem
from medmagi.bench.results import Score, Sitting
from medmagi.bench.scoring import score_of
from medmagi.bench.sheets import KIND, sittings_in
from medmagi.errors import InputError, SourceError
from medmagi.job import Job
from medmagi.language import Language, language_of, say, speaking
from medmagi.models import estimate_tokens
from medmagi.panel import DebateBrief, Rules, deliberate, seat_panel, tally
from medmagi.results import Ballot
from medmagi.store import Store

_TOKENS_OF_INSTRUCTIONS = 120
_TOKENS_A_DOCUMENT = 400


class Exam:
    """Making one checks everything and calls nobody. Then `await exam.sit()`."""

    def __init__(
        self,
        job: Job,
        paper: Paper,
        *,
        first_round: Sequence[str] = (),
        evidence: bool = False,
        restart: bool = False,
    ) -> None:
        self._job, self._paper = job, paper
        self._members = seat_panel(job)
        self._rules = Rules.of(job.settings, self._members, default_rounds=1)
        self._marker = Marker(self._members, self._rules)
        self._recorded = FirstRound(job.settings, paper.suite, self._members, first_round)
        self._evidence = plan_of(job) if evidence else None
        plan = {
            "questions": paper.digest(),
            "first round": {seat: sheet.digest() for seat, sheet in self._recorded.sheets.items()},
            "evidence": self._evidence,
            **panel_plan(job, self._members, self._rules),
        }
        name = [KIND, paper.suite.path.resolve(), paper.selection]
        is_over = partial(is_complete, job.store)
        self._batch = Batch(job, Sitting, name=name, plan=plan, restart=restart, is_over=is_over)
        self._marks: Counter[bool] = Counter()

    def sittings(self) -> Iterator[Sitting]:
        return sittings_in(self._batch.items)

    def estimate(self) -> Estimate:
        left = tokens = split = 0
        recorded: Counter[str] = Counter()
        for key, problem in self._paper:
            if not self._batch.is_done(key):
                ballots = self._recorded.ballots(problem)
                recorded.update(ballots.keys())
                left, split = left + 1, split + self._goes_to_debate(ballots)
                tokens += estimate_tokens(
                    " ".join([problem.question.text, *problem.choices.values()])
                )
        self._refuse_unused_sheets(left, recorded)
        whole = [seat for seat, count in recorded.items() if count == left]
        calls = estimate(
            self._job,
            self._members,
            self._rules,
            items=left,
            prompt_tokens=tokens // max(left, 1)
            + _TOKENS_OF_INSTRUCTIONS
            + self._evidence_tokens(),
            already_done=len(self._paper) - left,
            recorded=whole,
            may_split=split if len(whole) == len(self._members) else None,
        )
        queries = left if self._evidence and self._evidence["refiner"] else 0
        more = {name: getattr(calls, name) + queries for name in ("least_calls", "most_calls")}
        return calls.model_copy(update=more)

    def _refuse_unused_sheets(self, left: int, recorded: Counter[str]) -> None:
        for seat, sheet in self._recorded.sheets.items():
            if left == len(self._paper) and not recorded[seat]:
                raise InputError(
                    f"None of these questions has an answer in {sheet.origin}. "
                    "Check --first-round, and use the same years, limit and seed."
                )

    def _goes_to_debate(self, recorded: dict[str, Ballot]) -> bool:
        ballots = [recorded[m.name] for m in self._members if m.name in recorded]
        settled_by_two = self._rules.cascade and tally.is_unanimous(ballots[:2])
        return tally.has_quorum(ballots) and tally.is_split(ballots) and not settled_by_two

    def _evidence_tokens(self) -> int:
        sources = self._evidence["sources"] if self._evidence else []
        count = len(sources) if isinstance(sources, list) else 0
        return count * self._job.settings.limit * _TOKENS_A_DOCUMENT

    async def sit(self) -> Score:
        return await self._job.run(KIND, self._title(), self._work)

    def _title(self) -> str:
        return f"{self._paper.suite.name}: {' + '.join(member.name for member in self._members)}"

    async def _work(self) -> Score:
        progress = await self._batch.process(
            self._paper,
            self._answer,
            ballots=lambda sitting: (ballot for each in sitting.rounds for ballot in each),
            total=len(self._paper),
            label=say("Questions"),
            tally=self._running_score,
        )
        return self._score(progress)

    def _running_score(self, sitting: Sitting) -> str:
        self._marks[self._marker.decision(sitting).right] += 1
        return say("{share:.1%} right", share=self._marks[True] / self._marks.total())

    async def _answer(self, part: Job, problem: Problem) -> Sitting:
        ledger, recorded = Ledger(part, self._batch.items), self._recorded.ballots(problem)
        with speaking(self._language_of(problem)):
            try:
                book = await look_up(ledger, problem) if self._evidence else Book()
            except SourceError as error:
                return self._unsearched(problem, error)
            search_cost = total_cost(ledger.costs.values())
            brief = DebateBrief(problem.question, book.passages)
            decision = await deliberate(ledger, brief, self._members, self._rules, recorded)
        return Sitting(
            problem=problem,
            rounds=[
                [_priced(ballot, number, ledger) for ballot in ballots]
                for number, ballots in enumerate(decision.rounds, 1)
            ],
            evidence=list(book.titles),
            sources_failed=list(book.sources_failed),
            search_cost=search_cost,
        )

    def _language_of(self, problem: Problem) -> Language:
        return self._job.settings.language or language_of(problem.question.text)

    def _unsearched(self, problem: Problem, error: SourceError) -> Sitting:
        ballots = [
            Ballot(seat=member.name, model=member.model, error=str(error), failure=error.failure)
            for member in self._members
        ]
        return Sitting(problem=problem, rounds=[ballots])

    def _score(self, progress: Progress) -> Score:
        score = score_of(self.sittings(), self._marker, self._paper.suite.name)
        conditions = [*self._paper.conditions(), *score.conditions, *self._conditions()]
        ending = {"planned": progress.total, "complete": progress.complete}
        return score.model_copy(update={"conditions": conditions, **ending})

    def _conditions(self) -> Iterator[str]:
        for seat, sheet in self._recorded.sheets.items():
            yield say("Round 1 of {seat} came from {origin}.", seat=seat, origin=sheet.origin)
        if self._evidence:
            yield say(
                "This run is open-book, so its score is not comparable with published ones. "
                "A question's own paper was left out where it could be recognised."
            )
            seen = Counter((not s.evidence, bool(s.sources_failed)) for s in self.sittings())
            yield say(
                "Questions with no evidence: {none:,}. With a source that failed: {failed:,}.",
                none=seen[True, False] + seen[True, True],
                failed=seen[False, True] + seen[True, True],
            )


def is_complete(store: Store, run_id: str) -> bool:
    saved = store.result_json(run_id)
    return saved is not None and Score.model_validate_json(saved).complete


def _priced(ballot: Ballot, round_number: int, ledger: Ledger) -> Ballot:
    """A recorded ballot made no call here, and keeps whatever cost it came with."""
    slot = f"seat {ballot.seat}, round {round_number}"
    if slot not in ledger.costs:
        return ballot
    return ballot.model_copy(update={"details": {"cost": ledger.costs[slot]}})
