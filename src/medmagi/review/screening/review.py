"""The state of a review: the panel's votes on top of its records and a person's decisions.

A vote belongs to a record's text, the criteria and the seat, so pilots, stops, further exports and
other criteria only ever add votes. Every count and every row is worked out from here when it is
asked for. Nothing is added up along the way, so nothing can be counted twice.
"""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from typing import Any, Self

from medmagi.batch import Progress, digest
from medmagi.message import WITH_VALUES
from medmagi.results import Ballot
from medmagi.review.decisions.state import Decisions
from medmagi.review.record_store import Export, RecordStore
from medmagi.review.screening.brief import Criteria
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.saved import ASKED, SavedReview, Seats, Setup
from medmagi.review.screening.verdicts import Verdict, Vote, support_in, verdict_of

_DUPLICATE = Verdict("duplicate")
_NO_ABSTRACT, _NOT_REACHED = Verdict("review", "no_abstract"), Verdict("review", "not_reached")


class Review(Decisions):
    """Making one reads every export, and writes nothing."""

    def __init__(
        self, request: ScreenRequest, exports: Sequence[Export], saved: SavedReview
    ) -> None:
        self.request = request
        self.criteria = Criteria.checked(request.include, request.exclude)
        super().__init__(RecordStore(request, exports))
        self.belong_to(saved)

    @classmethod
    def as_saved(cls, saved: SavedReview, setup: Setup, exports: Sequence[Export]) -> Self:
        """With its decisions, and the votes of the seats in `setup`."""
        review = cls(setup.request, exports, saved)
        review.restore(saved.decisions())
        review.load_votes(setup.seats)
        return review

    def belong_to(self, saved: SavedReview) -> None:
        self.saved, earlier, cards = saved, saved.arrivals(), self.stored.cards
        still_here = sum(card.key in earlier for card in cards)
        self.gone = len(earlier) - still_here
        """How many records a changed export no longer holds."""
        today = date.today().isoformat() if saved.setup.has_begun and still_here else ""
        dates = (earlier.get(card.key, today) for card in cards)
        self.added = {index: day for index, day in enumerate(dates) if day}
        """The date of the update that brought a record, for those that came with one."""
        self.load_votes({})

    def save(self, name: str | None = None, **changes: Any) -> None:
        """Make the saved review this one. Its run must have begun."""
        saved, cards = self.saved, self.stored.cards
        changes |= self.request.model_dump(include=ASKED) | {"seats": self.seats}
        if self.verdicts or changes.get("has_begun") or changes.get("pilots"):
            used = (*saved.setup.earlier_criteria, (self.criteria.include, self.criteria.exclude))
            changes["earlier_criteria"] = tuple(dict.fromkeys(used))
        if saved.folder:
            saved.save_exports(self.stored.exports, **changes)
            self.stored.exports = saved.exports  # an upload's own file is about to go
            saved.save_arrivals({c.key: self.added.get(i, "") for i, c in enumerate(cards)})
            saved.describe(saved.folder.name, self.criteria.include, name)

    def snapshot(self) -> "Review":
        """To be read at leisure, while votes and decisions go on coming in."""
        still = copy.copy(self)
        still.verdicts, still.support = dict(self.verdicts), dict(self.support)
        still.unasked, still.failures = dict(self.unasked), dict(self.failures)
        still.dates, still.voters = set(self.dates), set(self.voters)
        return still

    def load_votes(self, seats: Seats) -> None:
        """Go by the stored votes of these seats, under the present criteria."""
        self.seats, self._votes = seats, self.saved.votes(self.criteria.key)
        self.verdicts: dict[int, Verdict] = {}
        self.support: dict[int, float] = {}
        """For each record on which any seat gave a vote."""
        self.unasked: dict[int, list[str]] = {}
        """The seats still to ask, for each record that others have been asked about."""
        self.failures: dict[int, list[str]] = {}
        """The names of the seats whose call gave no vote."""
        self.dates: set[str] = set()
        self.voters: set[str] = set()
        for index in sorted(self.readable) if seats else ():
            self._enter(index, self._stored_votes(index))

    def add_votes(self, index: int, new: Mapping[str, Vote]) -> None:
        votes = {**self.votes(index), **new}
        dumped = {seat: vote.model_dump_json(context=WITH_VALUES) for seat, vote in new.items()}
        self._votes.put(self.stored.cards[index].text_key, dumped)
        self._enter(index, {seat: votes[seat] for seat in self.seats if seat in votes})

    def votes(self, index: int) -> dict[str, Vote]:
        return self._stored_votes(index) if index in self.verdicts else {}

    def ballots(self, index: int) -> list[Ballot]:
        return [vote.ballot for vote in self.votes(index).values()]

    def seats_to_ask(self, index: int) -> Collection[str]:
        return self.unasked.get(index, ()) if index in self.verdicts else self.seats

    @property
    def first_error(self) -> str | None:
        ballots = (ballot for index in list(self.failures)[:1] for ballot in self.ballots(index))
        return next((ballot.error for ballot in ballots if ballot.error), None)

    def panel(self, index: int) -> Verdict:
        """What would be decided with no person's decision on this record."""
        if index in self.duplicates.merged:
            return _DUPLICATE
        if index not in self.readable:
            return _NO_ABSTRACT
        return self.verdicts.get(index) or _NOT_REACHED

    def final(self, index: int) -> Verdict:
        panel, decision = self.panel(index), self.choice(index).decision
        if decision is None or panel.decision == "duplicate":
            return panel
        if decision == "review":
            return Verdict("review", "person")
        return panel if decision == panel.decision else Verdict(decision)

    def included(self) -> list[int]:
        return [index for index in self.everything if self.final(index).decision == "include"]

    def to_vote(self, among: Iterable[int] | None = None) -> set[int]:
        wanted = self.readable - self.duplicates.merged.keys()
        return wanted if among is None else wanted.intersection(among)

    def progress(self, among: Iterable[int] | None = None) -> Progress:
        wanted = self.to_vote(among)
        done = len((wanted & self.verdicts.keys()) - self.unasked.keys())
        failed = len(wanted & self.unasked.keys() & self.failures.keys())
        return Progress(total=len(wanted), done=done, failed=failed)

    def mark_shown(self, indexes: Iterable[int]) -> None:
        """From now on, no decision on these counts as made without seeing the votes."""
        if keys := [self.stored.cards[index].key for index in indexes if index in self.support]:
            self.saved.mark_shown(keys)

    def mark_written(self, indexes: Collection[int]) -> None:
        """Their votes, and the person's decisions and notes, are in a file from now on."""
        self.mark_shown(indexes)
        choices = ((index, self.choice(index)) for index in indexes)
        cells = ((i, cell) for i, c in choices for cell in (c.decision, c.note) if cell)
        self.saved.mark_shown([self._cell_key(index, cell) for index, cell in cells])

    def was_written(self, index: int, cell: str) -> bool:
        return bool(cell) and self.saved.was_shown(self._cell_key(index, cell))

    def _cell_key(self, index: int, cell: str) -> str:
        return digest([self.stored.cards[index].key, cell.split()])

    def _enter(self, index: int, votes: Mapping[str, Vote]) -> None:
        if not votes:
            return
        ballots = [vote.ballot for vote in votes.values()]
        is_whole = len(votes) == len(self.seats)
        verdict = verdict_of(ballots, self.request.policy) if is_whole else _NOT_REACHED
        unasked = [seat for seat in self.seats if not (seat in votes and votes[seat].is_final)]
        failed = [ballot.seat for ballot in ballots if ballot.answer is None]
        for held, seats in ((self.unasked, unasked), (self.failures, failed)):
            if seats:
                held[index] = seats
            else:
                held.pop(index, None)
        self.verdicts[index] = verdict
        if cast := [vote for vote in votes.values() if vote.ballot.answer]:
            self.support[index] = support_in(ballots)
            self.dates.update(vote.date for vote in cast)
            self.voters.update(vote.ballot.seat for vote in cast)

    def _stored_votes(self, index: int) -> dict[str, Vote]:
        saved = self._votes.get(self.stored.cards[index].text_key)
        return {seat: Vote.model_validate_json(saved[seat]) for seat in self.seats if seat in saved}
