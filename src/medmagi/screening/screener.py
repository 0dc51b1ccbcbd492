"""One screening from files to file: the vote engine on the batch runner."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

from medmagi.batch import Batch, Estimate, Progress, digest, estimate, panel_plan
from medmagi.core.language import language_of, say, speaking
from medmagi.formats.records.writing import check_destination, write_records
from medmagi.job import Job
from medmagi.panel import Rules, deliberate
from medmagi.panel.seating import distinct_models
from medmagi.screening.brief import Criteria, ScreenBrief, seat_reviewers
from medmagi.screening.methods import methods_of
from medmagi.screening.outcomes import Ledger
from medmagi.screening.pilot import pilot_of
from medmagi.screening.record_store import RecordStore
from medmagi.screening.request import Request
from medmagi.screening.summary import Pilot, Screening
from medmagi.screening.verdicts import Votes, verdict_of

# Whatever medmagi.toml says of rounds or a cascade: debate would talk away the very splits that
# a person should see, and every seat must be asked for a vote to be unanimous.
_RULES = Rules(rounds=1)
_REPLY_TOKENS = 100  # two sentences, a criterion and a vote


class Screener:
    """Making one reads and checks everything, and calls no model. Then `await run()` once."""

    def __init__(self, job: Job, request: Request) -> None:
        self._job, self._request = job, request
        self._criteria = Criteria.checked(request.include, request.exclude)
        self.language = job.settings.language or language_of(self._criteria.include)
        if request.out:
            check_destination(request.out, request.files)
        self._stored = stored = RecordStore(request, job.settings.encoding)
        everything = range(len(stored.cards))
        seed = job.settings.seed
        self._chosen = stored.sample(request.sample, seed) if request.sample else everything
        self._readable = {index for index in stored.originals() if stored.cards[index].tokens}
        self._to_vote = self._readable.intersection(self._chosen)
        with speaking(self.language):
            self._members = seat_reviewers(job.caller)
        self._batch = self._resumed()
        self._so_far: Counter[str] = Counter()

    def _resumed(self) -> Batch[Votes]:
        request = self._request
        plan = {
            "criteria": [self._criteria.include, self._criteria.exclude],
            "input": [self._stored.fingerprint, digest(sorted(self._to_vote))],
            **panel_plan(self._job.caller, self._members, _RULES),
        }
        # Trying other criteria is what a pilot is for, so each try is a run of its own.
        name = ["screen", plan if request.sample or not request.out else request.out.resolve()]
        return Batch(self._job, Votes, name=name, plan=plan, restart=request.restart)

    def estimate(self) -> Estimate:
        done = self._batch.count_done()
        tokens = self._prompt_tokens(self._to_vote)
        return self._estimate(len(self._to_vote) - done, tokens, _REPLY_TOKENS, done)

    def cautions(self) -> Iterator[str]:
        """What a user should know before leaving the run for the night."""
        is_alone = distinct_models([member.model for member in self._members]) < 2
        if is_alone and not self._request.policy.one_model_excludes:
            yield say(
                "With one model nothing is excluded: its no votes go to review. Add a second "
                "model with -m, or pass --one-model-excludes, which needs no new calls."
            )
        if any(seat.persona for seat in self._job.settings.seats) or self._job.settings.personas:
            yield say("The seats speak as your own personas, not as neutral reviewers.")

    async def run(self) -> Screening:
        try:
            return await self._job.run("screen", self._criteria.include, self._screen)
        finally:
            self._stored.close()

    async def _screen(self) -> Screening:
        stored = self._stored
        progress = await self._batch.process(
            (
                (str(index), stored.text_of(record))
                for index, record in stored.records(self._to_vote)
            ),
            self._vote,
            ballots=lambda votes: votes.ballots,
            total=len(self._to_vote),
            label=say("Screening"),
            tally=self._running_count,
        )
        ledger = Ledger(stored, self._criteria, self._request.policy, self._batch.result)
        ledger.enter(self._chosen)
        self._write(ledger)
        result = self._summary(ledger, progress)
        methods = methods_of(result, self._request, ledger.dates or [date.today().isoformat()])
        return result.model_copy(update={"methods": methods})

    async def _vote(self, job: Job, text: str) -> Votes:
        decision = await deliberate(
            job.caller, ScreenBrief(self._criteria, text), self._members, _RULES
        )
        today = date.today().isoformat()
        return Votes(ballots=decision.rounds[0], date=today, usage=job.meter.usage())

    def _running_count(self, votes: Votes) -> str:
        so_far = self._so_far
        so_far[verdict_of(votes.ballots, self._request.policy).decision] += 1
        return say(
            "{include:,} in, {exclude:,} out, {review:,} to review",
            **{decision: so_far[decision] for decision in ("include", "exclude", "review")},
        )

    def _write(self, ledger: Ledger) -> None:
        if not (out := self._request.out):
            return
        renamed = write_records(
            out,
            lambda: (record for _, record in self._stored.records(ledger.verdicts)),
            map(ledger.row, ledger.verdicts),
            ledger.columns,
        )
        if renamed:
            note = say(
                "Your columns keep their names, so the new ones are: {names}.",
                names=", ".join(renamed.values()),
            )
            self._job.note(note)

    def _summary(self, ledger: Ledger, progress: Progress) -> Screening:
        request = self._request
        return Screening(
            include=self._criteria.include,
            exclude=self._criteria.exclude,
            files=self._stored.files,
            out=str(request.out) if request.out else None,
            sample=len(self._chosen) if request.sample else None,
            seats={m.name: self._job.models.model(m.model).name for m in self._members},
            counts=ledger.counts(),
            excluded_by=ledger.exclusions(),
            review_because=ledger.doubts(),
            progress=progress,
            voted=ledger.voted,
            methods="",
            pilot=self._pilot(ledger) if request.sample or request.labels else None,
            notes=[*self.cautions(), *_remarks(ledger, progress)],
        )

    def _pilot(self, ledger: Ledger) -> Pilot:
        """The whole file is priced by what these votes really took, unless they were all cached."""
        stored = filter(None, (self._batch.result(str(index)) for index in self._to_vote))
        paid = [v.usage for v in stored if v.usage.input_tokens and not v.usage.cached_calls]
        prompt, reply = self._prompt_tokens(self._readable), _REPLY_TOKENS
        if ballots := len(paid) * len(self._members):
            prompt = round(sum(usage.input_tokens for usage in paid) / ballots)
            reply = round(sum(usage.output_tokens for usage in paid) / ballots)
        whole = self._estimate(len(self._readable), prompt, reply)
        return pilot_of(ledger, whole, whole.most_calls * (prompt + reply))

    def _prompt_tokens(self, indexes: set[int]) -> int:
        with speaking(self.language):
            frame = ScreenBrief(self._criteria, "").prompt(self._job.caller, self._members[0], [])
        texts = sum(self._stored.cards[index].tokens for index in indexes)
        return frame.tokens + texts // max(len(indexes), 1)

    def _estimate(self, items: int, prompt: int, reply: int, done: int = 0) -> Estimate:
        return estimate(
            self._job.caller,
            self._members,
            _RULES,
            items=items,
            prompt_tokens=prompt,
            reply_tokens=reply,
            already_done=done,
        )


def _remarks(ledger: Ledger, progress: Progress) -> Iterator[str]:
    if ledger.first_error and ledger.first_error not in (progress.stopped or ""):
        yield say("The first vote that failed: {error}", error=ledger.first_error)
    if ledger.retitled:
        yield say(
            "Duplicates that share an identifier but not a title: {n:,}. Check them: the abstracts "
            "of one conference can share a DOI.",
            n=ledger.retitled,
        )
