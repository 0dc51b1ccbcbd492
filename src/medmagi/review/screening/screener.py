"""Asks each seat for the votes that a review lacks, after saying what they will cost."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from statistics import fmean
from typing import Any

from medmagi.batch import Estimate, Pass, Progress, digest, estimate, panel_plan
from medmagi.batch.estimate import sum_of
from medmagi.batch.file_relay import check_settings
from medmagi.core.language import say, speaking
from medmagi.job import Job
from medmagi.models import Caller
from medmagi.models.naming import split_spec
from medmagi.panel import Member
from medmagi.panel.engine import hold_rounds
from medmagi.panel.seating import distinct_models
from medmagi.results import Ballot
from medmagi.review.screening import upgrade
from medmagi.review.screening.brief import RULES, ScreenBrief, seat_reviewers
from medmagi.review.screening.counting import summary_of
from medmagi.review.screening.pilot import Draw, pilot_of
from medmagi.review.screening.results import Pilot, Screening
from medmagi.review.screening.review import Review
from medmagi.review.screening.verdicts import Vote

_REPLY_TOKENS = 120  # a quotation, two sentences, a criterion and a vote


def seat_key(caller: Caller, member: Member) -> str:
    """Stands for all that shapes a seat's vote. A model's address and a seat's weight do not."""
    plan = panel_plan(caller, [member], RULES)
    seat = member.name, split_spec(member.model)[:2], member.persona
    return digest([plan | {"seats": seat}])[:16]


class Screener:
    """Making one seats the panel at the review, and calls no model.

    Then `await vote()` once, inside `job.run`.
    """

    def __init__(self, job: Job, review: Review, drawn: Draw) -> None:
        self.job, self._review, self._drawn = job, review, drawn
        job.run_id, caller = review.saved.run_id, job.caller
        if review.request.batch:
            check_settings(job)
        with speaking(review.request.language(job.settings)):
            members = seat_reviewers(caller)
            self._frame = ScreenBrief(review.criteria, "").prompt(caller, members[0], [])
        self._members = {seat_key(caller, member): member for member in members}
        seats = {key: (m.name, job.models.model(m.model).name) for key, m in self._members.items()}
        if seats != review.saved.setup.seats:
            upgrade.claim_votes(review.saved, self._members, panel_plan(caller, members, RULES))
        if seats != review.seats:
            review.load_votes(seats)
        self.chosen = drawn.indexes if drawn.is_pilot else review.everything
        self._so_far: Counter[str] = Counter()

    @property
    def hosts(self) -> list[str]:
        """Where the records are sent."""
        models = (self.job.models.model(member.model) for member in self._members.values())
        return list(dict.fromkeys(model.host for model in models))

    @property
    def is_alone(self) -> bool:
        """Whether nothing can be excluded, for want of a second model."""
        models = distinct_models([member.model for member in self._members.values()])
        return models < 2 and not self._review.request.one_model_excludes

    def estimate(self) -> Estimate:
        """Of the calls still to make."""
        review, left = self._review, self._left()
        each = Counter(seat for index in left for seat in review.seats_to_ask(index))
        prompt = self._prompt_tokens(left)
        parts = [self._estimate([self._members[seat]], n, prompt) for seat, n in each.items()]
        return sum_of(parts, items=len(left), already_done=review.progress(self.chosen).done)

    def begin(self, name: str | None = None, **changes: Any) -> None:
        """Save what is about to be done, so that a run that is killed can go on."""
        review = self._review
        if self._drawn.is_pilot:
            pilot = {review.criteria.key: self._drawn.to_save(review)}
            changes["pilots"] = review.saved.setup.pilots | pilot
        else:
            changes["has_begun"] = True
        review.save(name, **changes)
        review.saved.save_result(None)

    async def vote(self, mark: str = "") -> Progress:
        """`mark` tells its batch files from those of other commands."""
        review, left = self._review, self._left()
        done = review.to_vote(self.chosen).difference(left)
        self._so_far.update(review.verdicts[index].decision for index in done)
        run = Pass(
            self.job,
            self._vote_on,
            keep=lambda *_: None,  # each vote is stored even if another seat's call is stopped
            ballots=lambda ballots: ballots,
            label=say("Screening"),
            total=len(done) + len(left),
            done=len(done),
            tally=self._running_count,
        )
        request, pairs = review.request, ((str(index), index) for index in left)
        return await run.over(pairs, request.batch, mark, was_restarted=request.restart)

    def cautions(self) -> list[str]:
        settings, notes = self.job.settings, list(self._review.stored.notes)
        if any(seat.persona for seat in settings.seats) or settings.personas:
            notes.append(say("The seats speak as your own personas, not as neutral reviewers."))
        return notes

    def summary(self, progress: Progress) -> Screening:
        sample = self.chosen if self._drawn.is_pilot else None
        result = summary_of(self._review, sample, progress, self._pilot())
        notes, error = self.cautions(), self._review.first_error
        if error and error not in (progress.stopped or ""):
            notes.append(say("The first vote that failed: {error}", error=error))
        return result.model_copy(update={"notes": notes})

    def _left(self) -> list[int]:
        return sorted(filter(self._review.seats_to_ask, self._review.to_vote(self.chosen)))

    def _pilot(self) -> Pilot | None:
        """It prices the whole file by what its own votes took, unless they were all cached."""
        review, request, everything = self._review, self._review.request, self._review.to_vote()
        if not (self._drawn.is_pilot or request.labels or request.known):
            return None
        votes = (vote for index in self.chosen for vote in review.votes(index).values())
        prompt, reply = self._prompt_tokens(everything), _REPLY_TOKENS
        if paid := [vote.tokens for vote in votes if vote.tokens]:
            prompt, reply = (round(fmean(each)) for each in zip(*paid, strict=True))
        whole = self._estimate(list(self._members.values()), len(everything), prompt, reply)
        priced = {"whole_file": whole, "whole_file_tokens": whole.most_calls * (prompt + reply)}
        return pilot_of(review, self._drawn).model_copy(update=priced)

    async def _vote_on(self, job: Job, index: int) -> list[Ballot]:
        review, today = self._review, date.today().isoformat()
        brief = ScreenBrief(review.criteria, review.stored.text_of(review.stored.record(index)))
        seats = review.seats_to_ask(index)
        [ballots] = await hold_rounds(job.caller, brief, [self._members[s] for s in seats], RULES)
        usage, cast = job.meter.usage(), zip(seats, ballots, strict=True)
        new = {s: Vote.of(b, today, usage, len(seats)) for s, b in cast if b.failure != "stopped"}
        review.add_votes(index, new)
        if all(ballot.failure != "stopped" for ballot in ballots):
            self._so_far[review.verdicts[index].decision] += 1
        return ballots

    def _running_count(self, _: list[Ballot]) -> str:
        so_far = self._so_far
        return say(
            "{include:,} in, {exclude:,} out, {review:,} to review",
            **{decision: so_far[decision] for decision in ("include", "exclude", "review")},
        )

    def _prompt_tokens(self, indexes: Collection[int]) -> int:
        texts = sum(self._review.stored.cards[index].tokens for index in indexes)
        return self._frame.tokens + texts // max(len(indexes), 1)

    def _estimate(
        self, members: Sequence[Member], items: int, prompt: int, reply: int = _REPLY_TOKENS
    ) -> Estimate:
        caller = self.job.caller
        return estimate(
            caller, members, RULES, items=items, prompt_tokens=prompt, reply_tokens=reply
        )
