"""The panel at a review, for abstracts and papers alike: its seats, and how their votes are got."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import replace
from datetime import date

from medmagi.batch import Estimate, Pass, Progress, digest, estimate, panel_plan
from medmagi.core.language import joined, say, speaking
from medmagi.core.redaction import redact
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.models import Caller
from medmagi.models.naming import split_spec
from medmagi.panel import Member, seat_panel
from medmagi.results import Ballot, Frozen
from medmagi.review.screening import upgrade
from medmagi.review.screening.brief import RULES
from medmagi.review.screening.review import Review
from medmagi.review.screening.verdicts import Vote


class ModelMoved(InputError):
    """Only a person knows whether the same name at a new address is the same model."""

    def __init__(self, *moves: str) -> None:
        self.question = joined(*moves, between=" ")
        advice = say(
            "If it is the same model, add --moved same to keep its votes. If not, add --moved "
            "other to have it vote afresh."
        )
        super().__init__(joined(self.question, advice, between=" "))


class _Addresses(Frozen):
    """Where a seat's model has been served, the latest last, with the key of its votes there."""

    format_version: int = 1
    keys: dict[str, str] = {}  # noqa: RUF012


class Reviewers:
    """Making one calls no model. `moved` answers ModelMoved with "same" or "other"."""

    def __init__(self, job: Job, review: Review, moved: str | None = None) -> None:
        self.job, self.review, saved, caller = job, review, review.saved, job.caller
        job.run_id, self._kept = saved.run_id, saved.votes("addresses")
        with speaking(review.request.language(job.settings)):
            named = {_seat_key(caller, member): member for member in _seated(caller)}
        if named.keys() != saved.setup.seats.keys():
            upgrade.claim_votes(saved, named, panel_plan(caller, [*named.values()], RULES))
        self._addresses: dict[str, dict[str, str]] = {}
        self._moves: list[str] = []
        self.members = {self._key_here(key, member, moved): member for key, member in named.items()}
        """By the key that a seat's votes are stored under."""
        if self._moves and not moved:
            raise ModelMoved(*dict.fromkeys(self._moves))
        self.seats = {k: (m.name, job.models.model(m.model).name) for k, m in self.members.items()}

    @property
    def hosts(self) -> list[str]:
        """Where the records are sent."""
        models = (self.job.models.model(member.model) for member in self.members.values())
        return list(dict.fromkeys(model.host for model in models))

    def save_addresses(self) -> None:
        for seat, keys in self._addresses.items():
            self._kept.put(seat, {"": _Addresses(keys=keys).model_dump_json()})

    def estimate(self, seat: str, calls: int, prompt: int, reply: int) -> Estimate:
        """With the tokens of an average call."""
        caller, members = self.job.caller, [self.members[seat]]
        return estimate(
            caller, members, RULES, items=calls, prompt_tokens=prompt, reply_tokens=reply
        )

    async def vote(
        self,
        left: Collection[int],
        seats_to_ask: Callable[[int], Iterable[str]],
        ask: Callable[[Job, int, list[Member]], Awaitable[list[Ballot]]],
        keep: Callable[[int, dict[str, Vote]], None],
        *,
        done: int,
        label: str,
        mark: str,
        tally: Callable[[object], str] = lambda _: "",
    ) -> Progress:
        """On the records that are `left`. `mark` tells its batch files from other commands'."""

        async def vote_on(job: Job, index: int) -> list[Ballot]:
            seats = list(seats_to_ask(index))
            ballots = await ask(job, index, [self.members[seat] for seat in seats])
            usage, today = job.meter.usage(), date.today().isoformat()
            # Each vote is stored even if another seat's call was stopped.
            cast = ((s, b) for s, b in zip(seats, ballots, strict=False) if b.failure != "stopped")
            keep(index, {seat: Vote.of(ballot, today, usage, len(seats)) for seat, ballot in cast})
            return ballots

        self.save_addresses()
        run = Pass(self.job, vote_on, lambda *_: None, list, label, done + len(left), done, tally)
        request, pairs = self.review.request, ((str(index), index) for index in left)
        return await run.over(pairs, request.batch, mark, was_restarted=request.restart)

    def _key_here(self, seat: str, member: Member, moved: str | None) -> str:
        """An address that never gave a vote, as a mistyped one, is no reason to ask."""
        model, saved = self.job.models.model(member.model), self._kept.get(seat)
        known, here = _Addresses.model_validate_json(saved.get("", "{}")).keys, redact(model.url)
        if not (key := known.pop(here, None)):
            key = digest([seat, here])[:16] if known else seat
            known = {url: own for url, own in known.items() if self.review.saved.has_voted(own)}
            if there := next(reversed(known), None):
                move = "{model} has voted in this review from {there}, and is now at {here}."
                self._moves.append(say(move, model=model.name, there=there, here=here))
                key = known[there] if moved == "same" else key
        self._addresses[seat] = known | {here: key}
        return key


def _seat_key(caller: Caller, member: Member) -> str:
    """Stands for all that shapes a seat's vote, but for its model's address."""
    plan = panel_plan(caller, [member], RULES)
    seat = member.name, split_spec(member.model)[:2], member.persona
    return digest([plan | {"seats": seat}])[:16]


def _seated(caller: Caller) -> list[Member]:
    """A seat for each model. A lone model takes three, which read a record in different orders."""
    members = seat_panel(caller)
    if len(members) > 1 or caller.settings.seats or caller.settings.personas:
        return members
    methods = filter(str.strip, caller.prompt("screen_reviewers").splitlines())
    return [
        replace(members[0], name=f"Reviewer {number}", persona=method)
        for number, method in enumerate(methods, 1)
    ] or members
