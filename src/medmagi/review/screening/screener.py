"""Has the panel vote on a review's records, as a batch that can be priced first and resumed."""

from collections import Counter
from collections.abc import Callable, Collection
from datetime import date

from medmagi.batch import Batch, Estimate, Progress, digest, estimate, panel_plan
from medmagi.batch.plan import Plan, sealed
from medmagi.core.language import say, speaking
from medmagi.job import Job
from medmagi.panel import deliberate
from medmagi.panel.seating import distinct_models
from medmagi.review.screening.brief import RULES, ScreenBrief, seat_reviewers
from medmagi.review.screening.counting import summary_of
from medmagi.review.screening.pilot import Draw, pilot_of
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.results import Pilot, Screening
from medmagi.review.screening.review import Review
from medmagi.review.screening.verdicts import RecordVotes, verdict_of
from medmagi.store.migrations import upgrade_screening_plan

_REPLY_TOKENS = 120  # a quotation, two sentences, a criterion and a vote


class Screener:
    """Making one calls no model. Then `await vote()` once, inside `job.run`."""

    def __init__(
        self,
        job: Job,
        review: Review,
        request: ScreenRequest,
        drawn: Draw,
        name_for: Callable[[Plan], list[object]],
    ) -> None:
        """An earlier run is resumed if `name_for` gives its name."""
        self.job, self._review, self._request, self._drawn = job, review, request, drawn
        self._so_far: Counter[str] = Counter()
        with speaking(request.language(job.settings)):
            self._members = seat_reviewers(job.caller)
            self._frame = ScreenBrief(review.criteria, "").prompt(job.caller, self._members[0], [])
        self.chosen = drawn.indexes if request.is_pilot else review.everything
        # The plan knows nothing of duplicates, so that no change to them can void the votes.
        plan = {
            "criteria": [review.criteria.include, review.criteria.exclude],
            "input": [review.stored.fingerprint, request.is_pilot and drawn.indexes],
            **panel_plan(job.caller, self._members, RULES),
        }
        name = name_for(plan)
        planned = review.readable.intersection(self.chosen) - review.found.merged.keys()
        if job.settings.save:
            with job.store.transaction() as db:
                fingerprint = review.stored.fingerprint
                upgrade_screening_plan(db, digest([name]), sealed(plan), fingerprint, planned)
        self._to_vote = planned | review.to_vote().intersection(self.chosen)
        self._batch = Batch(
            job,
            RecordVotes,
            name=name,
            plan=plan,
            restart=request.restart,
            total=len(self._to_vote),
            files=request.batch,
        )
        self._to_vote.update(int(index) for index, _ in self._batch.items.all(only_done=True))

    @property
    def hosts(self) -> list[str]:
        """Where the records are sent."""
        return list(dict.fromkeys(self.job.models.model(m.model).host for m in self._members))

    @property
    def is_alone(self) -> bool:
        """Whether nothing can be excluded, for want of a second model."""
        models = distinct_models([member.model for member in self._members])
        return models < 2 and not self._request.one_model_excludes

    def estimate(self) -> Estimate:
        done, prompt = self._batch.count_done(), self._prompt_tokens(self._to_vote)
        return self._estimate(len(self._to_vote) - done, prompt, _REPLY_TOKENS, done)

    def load_votes(self) -> None:
        """Enter into the review those of the run that is resumed."""
        self._review.load_votes(self._batch.items, sorted(self._to_vote))

    async def vote(self) -> Progress:
        return await self._batch.process(
            ((str(index), index) for index in sorted(self._to_vote)),
            self._vote_on,
            ballots=lambda votes: votes.ballots,
            total=len(self._to_vote),
            label=say("Screening"),
            tally=self._running_count,
        )

    def cautions(self) -> list[str]:
        settings, notes = self.job.settings, list(self._review.stored.notes)
        if any(seat.persona for seat in settings.seats) or settings.personas:
            notes.append(say("The seats speak as your own personas, not as neutral reviewers."))
        return notes

    def summary(self, progress: Progress) -> Screening:
        seats = {m.name: self.job.models.model(m.model).name for m in self._members}
        result = summary_of(self._review, self._request, self.chosen, seats, progress, self.pilot())
        notes, error = self.cautions(), self._review.first_error
        if error and error not in (progress.stopped or ""):
            notes.append(say("The first vote that failed: {error}", error=error))
        return result.model_copy(update={"notes": notes})

    def pilot(self) -> Pilot | None:
        """It prices the whole file by what its own votes took, unless they were all cached."""
        request, everything = self._request, self._review.to_vote()
        if not (request.is_pilot or request.labels or request.known):
            return None
        votes = filter(None, (self._batch.result(str(index)) for index in self._to_vote))
        paid = [v.usage for v in votes if v.usage.input_tokens and not v.usage.cached_calls]
        prompt, reply = self._prompt_tokens(everything), _REPLY_TOKENS
        if ballots := len(paid) * len(self._members):
            prompt = round(sum(usage.input_tokens for usage in paid) / ballots)
            reply = round(sum(usage.output_tokens for usage in paid) / ballots)
        whole = self._estimate(len(everything), prompt, reply)
        tokens = whole.most_calls * (prompt + reply)
        return pilot_of(self._review, self.chosen, self._drawn, whole, tokens)

    async def _vote_on(self, job: Job, index: int) -> RecordVotes:
        stored = self._review.stored
        brief = ScreenBrief(self._review.criteria, stored.text_of(stored.record(index)))
        ballots = (await deliberate(job.caller, brief, self._members, RULES)).rounds[0]
        votes = RecordVotes(ballots=ballots, date=date.today().isoformat(), usage=job.meter.usage())
        if all(ballot.failure != "stopped" for ballot in ballots):  # or it is not stored either
            self._review.enter(index, votes)
        return votes

    def _running_count(self, votes: RecordVotes) -> str:
        so_far = self._so_far
        so_far[verdict_of(votes.ballots, self._request.policy).decision] += 1
        return say(
            "{include:,} in, {exclude:,} out, {review:,} to review",
            **{decision: so_far[decision] for decision in ("include", "exclude", "review")},
        )

    def _prompt_tokens(self, indexes: Collection[int]) -> int:
        texts = sum(self._review.stored.cards[index].tokens for index in indexes)
        return self._frame.tokens + texts // max(len(indexes), 1)

    def _estimate(self, items: int, prompt: int, reply: int, done: int = 0) -> Estimate:
        return estimate(
            self.job.caller,
            self._members,
            RULES,
            items=items,
            prompt_tokens=prompt,
            reply_tokens=reply,
            already_done=done,
        )
