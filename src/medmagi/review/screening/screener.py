"""Asks each seat for the votes that a review lacks, after saying what they will cost."""

from collections import Counter
from collections.abc import Collection
from statistics import fmean
from typing import Any

from medmagi.batch import Estimate, Progress
from medmagi.batch.estimate import sum_of
from medmagi.batch.file_relay import check_settings
from medmagi.core.language import say, speaking
from medmagi.job import Job
from medmagi.panel import Member
from medmagi.panel.engine import hold_rounds
from medmagi.panel.seating import distinct_models
from medmagi.results import Ballot
from medmagi.review.screening.brief import RULES, ScreenBrief
from medmagi.review.screening.counting import summary_of
from medmagi.review.screening.pilot import Draw, pilot_of
from medmagi.review.screening.results import Pilot, Screening
from medmagi.review.screening.reviewers import Reviewers
from medmagi.review.screening.verdicts import Vote

_REPLY_TOKENS = 120  # a quotation, two sentences, a criterion and a vote


class Screener:
    """Making one seats the panel at the review, and calls no model.

    Then `await vote()` once, inside `job.run`.
    """

    def __init__(self, reviewers: Reviewers, drawn: Draw) -> None:
        self.reviewers, self._drawn = reviewers, drawn
        self._job, self._review = job, review = reviewers.job, reviewers.review
        if review.request.batch:
            check_settings(job)
        with speaking(review.request.language(job.settings)):
            first = next(iter(reviewers.members.values()))
            self._frame = ScreenBrief(review.criteria, "").prompt(job.caller, first, [])
        if reviewers.seats != review.seats:
            review.load_votes(reviewers.seats)
        self.chosen = drawn.indexes if drawn.is_pilot else review.everything
        self._so_far: Counter[str] = Counter()

    @property
    def is_alone(self) -> bool:
        """Whether nothing can be excluded, for want of a second model."""
        models = distinct_models([member.model for member in self.reviewers.members.values()])
        return models < 2 and not self._review.request.one_model_excludes

    def estimate(self) -> Estimate:
        """Of the calls still to make."""
        review, left = self._review, self._left()
        each = Counter(seat for index in left for seat in review.seats_to_ask(index))
        prompt = self._prompt_tokens(left)
        parts = [
            self.reviewers.estimate(seat, n, prompt, _REPLY_TOKENS) for seat, n in each.items()
        ]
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
        return await self.reviewers.vote(
            left,
            review.seats_to_ask,
            self._ask,
            self._keep,
            done=len(done),
            label=say("Screening"),
            mark=mark,
            tally=self._running_count,
        )

    def cautions(self) -> list[str]:
        settings, notes = self._job.settings, list(self._review.stored.notes)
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
        each = [self.reviewers.estimate(s, len(everything), prompt, reply) for s in review.seats]
        whole = sum_of(each, items=len(everything))
        priced = {"whole_file": whole, "whole_file_tokens": whole.most_calls * (prompt + reply)}
        return pilot_of(review, self._drawn).model_copy(update=priced)

    async def _ask(self, job: Job, index: int, members: list[Member]) -> list[Ballot]:
        stored = self._review.stored
        brief = ScreenBrief(self._review.criteria, stored.text_of(stored.record(index)))
        return (await hold_rounds(job.caller, brief, members, RULES))[0]

    def _keep(self, index: int, votes: dict[str, Vote]) -> None:
        review = self._review
        is_last = len(votes) == len(review.seats_to_ask(index))
        review.add_votes(index, votes)
        if is_last:
            self._so_far[review.verdicts[index].decision] += 1

    def _running_count(self, _: object) -> str:
        so_far = self._so_far
        return say(
            "{include:,} in, {exclude:,} out, {review:,} to review",
            **{decision: so_far[decision] for decision in ("include", "exclude", "review")},
        )

    def _prompt_tokens(self, indexes: Collection[int]) -> int:
        texts = sum(self._review.stored.cards[index].tokens for index in indexes)
        return self._frame.tokens + texts // max(len(indexes), 1)
