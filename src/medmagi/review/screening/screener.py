"""One screening from files to files: the vote engine on the batch runner."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path

from medmagi.batch import Batch, Estimate, Progress, digest, panel_plan
from medmagi.core.language import language_of, say, speaking
from medmagi.files.output import Writer
from medmagi.job import Job
from medmagi.panel import deliberate
from medmagi.panel.seating import distinct_models
from medmagi.review.decisions.remembering import Decisions
from medmagi.review.screening.brief import RULES, Criteria, ScreenBrief, seat_reviewers
from medmagi.review.screening.costing import Costing
from medmagi.review.screening.counting import summary_of
from medmagi.review.screening.likeness import ranks_of
from medmagi.review.screening.outcomes import selected, write_outcomes
from medmagi.review.screening.pilot import pilot_of
from medmagi.review.screening.released_runs import released_run
from medmagi.review.screening.request import Request
from medmagi.review.screening.review import Review
from medmagi.review.screening.sampling import draw
from medmagi.review.screening.summary import Pilot, Screening
from medmagi.review.screening.verdicts import Votes, verdict_of


class Screener:
    """Making one reads and checks everything, and calls no model. Then `await run()` once."""

    def __init__(self, job: Job, request: Request, review: Review | None = None) -> None:
        """A `review` that is handed in stays open, and its owner loads its votes and decisions."""
        self._job, self._request = job, request
        criteria = Criteria.checked(request.include, request.exclude)
        self.language = job.settings.language or language_of(criteria.include)
        self._so_far: Counter[str] = Counter()
        with speaking(self.language):
            request.check_destinations()
            self.review = review or Review(request, job.settings.encoding)
            try:
                self._prepare()
            except BaseException:
                if review is None:
                    self.close()
                raise

    def close(self) -> None:
        self.review.stored.close()

    def _prepare(self) -> None:
        job, review = self._job, self.review
        self._members = seat_reviewers(job.caller)
        self._costing = Costing(job.caller, self._members, review, self.language)
        self.drawn = draw(review, self._request, job.settings.seed, job.settings.encoding)
        self.chosen = self.drawn.indexes if self._request.is_pilot else review.everything
        planned = {i for i in self.chosen if review.stored.cards[i].tokens}
        planned -= review.found.merged.keys()
        # The plan knows nothing of duplicates, so that no change to them can void the votes.
        plan = {
            "criteria": [review.criteria.include, review.criteria.exclude],
            "input": [review.stored.fingerprint, self._request.is_pilot and self.drawn.indexes],
            **panel_plan(job.caller, self._members, RULES),
        }
        name = self._name(plan)
        self._decisions = Decisions(job, review)
        if not self._request.screening_id:
            self._decisions.gather(digest([name]))
        released = None
        if job.settings.save and not self._request.restart:
            fingerprint = review.stored.fingerprint
            released = released_run(job.store, digest([name]), plan, fingerprint, planned)
            job.run_id = released or job.run_id
        self._to_vote = planned | review.to_vote().intersection(self.chosen)
        self._batch = Batch(
            job,
            Votes,
            name=name,
            plan=plan,
            restart=self._request.restart or bool(released),  # so that it looks for no other run
            total=len(self._to_vote),
            files=self._request.batch,
        )
        self._to_vote.update(int(index) for index, _ in self._batch.items.all(only_done=True))

    def _name(self, plan: object) -> list[object]:
        """Trying other criteria is what a pilot is for, so each try is a run of its own."""
        request = self._request
        if request.screening_id:
            return ["screen", request.screening_id, plan]
        return ["screen", plan if request.is_pilot or not request.out else request.out.resolve()]

    def estimate(self) -> Estimate:
        return self._costing.to_finish(self._to_vote, self._batch.count_done())

    @property
    def hosts(self) -> list[str]:
        """Where the records are sent."""
        return list(dict.fromkeys(self._job.models.model(m.model).host for m in self._members))

    @property
    def is_alone(self) -> bool:
        """Whether nothing can be excluded, for want of a second model."""
        models = distinct_models([member.model for member in self._members])
        return models < 2 and not self._request.policy.one_model_excludes

    def cautions(self) -> Iterator[str]:
        """What a user should know before leaving the run for the night."""
        if self.is_alone and not self._request.screening_id:
            yield say(
                "With one model nothing is excluded: its no votes go to review. Add a second "
                "model with -m, or pass --one-model-excludes, which needs no new calls."
            )
        if any(seat.persona for seat in self._job.settings.seats) or self._job.settings.personas:
            yield say("The seats speak as your own personas, not as neutral reviewers.")

    async def run(self) -> Screening:
        return await self._job.run("screen", self.review.criteria.include, self._screen)

    async def _screen(self) -> Screening:
        self._decisions.store()
        if not self._request.screening_id:
            self.review.take_votes(self._batch.result, sorted(self._to_vote))
        progress = await self._batch.process(
            ((str(index), index) for index in sorted(self._to_vote)),
            self._vote,
            ballots=lambda votes: votes.ballots,
            total=len(self._to_vote),
            label=say("Screening"),
            tally=self._running_count,
        )
        return await asyncio.to_thread(self._finish, progress)

    async def _vote(self, job: Job, index: int) -> Votes:
        stored = self.review.stored
        brief = ScreenBrief(self.review.criteria, stored.text_of(stored.record(index)))
        ballots = (await deliberate(job.caller, brief, self._members, RULES)).rounds[0]
        votes = Votes(ballots=ballots, date=date.today().isoformat(), usage=job.meter.usage())
        if all(ballot.failure != "stopped" for ballot in ballots):  # or it is not stored either
            self.review.enter(index, votes)
        return votes

    def _running_count(self, votes: Votes) -> str:
        so_far = self._so_far
        so_far[verdict_of(votes.ballots, self._request.policy).decision] += 1
        return say(
            "{include:,} in, {exclude:,} out, {review:,} to review",
            **{decision: so_far[decision] for decision in ("include", "exclude", "review")},
        )

    def _finish(self, progress: Progress) -> Screening:
        self._decisions.catch_up()
        job, request, result = self._job, self._request, self.summary(progress)
        writer = Writer(job.settings.home, "screen", job.note, job.settings.encoding)
        notes = [*self.cautions(), *self._remarks(progress)]
        update: dict[str, object] = {"notes": notes}
        if request.out:
            written, renamed = self.write(request.out, writer)
            update |= {"written": len(written), "renamed": renamed}
            if names := ", ".join(renamed.values()):
                notes.append(
                    say("Your columns keep their names, so the new ones are: {names}.", names=names)
                )
        self._decisions.store(is_written=True)
        if request.prisma:
            writer.write(request.prisma, result.to_svg().encode())
            update["prisma"] = str(request.prisma)
        return result.model_copy(update=update)

    def summary(self, progress: Progress) -> Screening:
        seats = {m.name: self._job.models.model(m.model).name for m in self._members}
        return summary_of(self.review, self._request, self.chosen, seats, progress, self.pilot())

    def write(
        self, out: Path, writer: Writer | None = None
    ) -> tuple[Sequence[int], dict[str, str]]:
        """Returns the records that it wrote, and the added columns that took another name."""
        order = self._ranks if self._request.ranked else None
        indexes = selected(self.review, self.chosen, self._request.kept, order)
        keep = self._decisions.need_a_copy
        return indexes, write_outcomes(out, self.review, indexes, self._ranks, writer, keep=keep)

    @cached_property
    def _ranks(self) -> dict[int, int]:
        return ranks_of(self.review, self.chosen, self.drawn.known)

    def pilot(self) -> Pilot | None:
        request = self._request
        if not (request.is_pilot or request.labels or request.known):
            return None
        votes = filter(None, (self._batch.result(str(index)) for index in self._to_vote))
        return pilot_of(self.review, self.chosen, self.drawn, *self._costing.of_the_whole(votes))

    def _remarks(self, progress: Progress) -> Iterator[str]:
        if self._request.screening_id:
            yield say("This is how it stood when the votes ended. Screening has it as it is now.")
        error = self.review.first_error
        if error and error not in (progress.stopped or ""):
            yield say("The first vote that failed: {error}", error=error)
