"""The state of a screening: the panel's votes on top of its records and a person's decisions.

Every count and every row is worked out from here when it is asked for. Nothing is added up along
the way, so nothing can be counted twice.
"""

import copy
from collections.abc import Iterable

from medmagi.models.naming import split_spec
from medmagi.results import Ballot
from medmagi.review.decisions.state import Decisions
from medmagi.review.record_store import RecordStore
from medmagi.review.screening.brief import Criteria
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.verdicts import RecordVotes, Verdict, support_in, verdict_of
from medmagi.store.items import Items

_DUPLICATE = Verdict("duplicate")


class Review(Decisions):
    def __init__(self, request: ScreenRequest, encoding: str | None) -> None:
        self.request = request
        self.criteria = Criteria.checked(request.include, request.exclude)
        super().__init__(RecordStore(request, encoding), request.files)
        self.load_votes(None, ())

    def snapshot(self) -> "Review":
        """To be read at leisure, while votes and decisions go on coming in."""
        still = copy.copy(self)
        still.verdicts, still.support = dict(self.verdicts), dict(self.support)
        still.dates, still.seats = set(self.dates), dict(self.seats)
        return still

    def load_votes(self, items: Items | None, indexes: Iterable[int]) -> None:
        """Forget any earlier votes, and enter those that are stored for these records."""
        self._items = items
        self.verdicts: dict[int, Verdict] = {}
        self.support: dict[int, float] = {}
        self.dates: set[str] = set()
        self.seats: dict[str, str] = {}
        self.first_error: str | None = None
        for index in indexes:
            if votes := self._stored_votes(index):
                self.enter(index, votes)

    def enter(self, index: int, votes: RecordVotes) -> None:
        self.verdicts[index] = verdict_of(votes.ballots, self.request.policy)
        if any(ballot.answer for ballot in votes.ballots):
            self.support[index] = support_in(votes.ballots)
        self.dates.add(votes.date)
        self.seats.update((ballot.seat, split_spec(ballot.model)[1]) for ballot in votes.ballots)
        errors = (ballot.error for ballot in votes.ballots if ballot.error)
        self.first_error = self.first_error or next(errors, None)

    def ballots(self, index: int) -> list[Ballot]:
        votes = self._stored_votes(index) if index in self.verdicts else None
        return votes.ballots if votes else []

    def panel(self, index: int) -> Verdict:
        """What would be decided with no person's decision on this record."""
        if index in self.duplicates.merged:
            return _DUPLICATE
        if index not in self.readable:
            return Verdict("review", "no_abstract")
        return self.verdicts.get(index) or Verdict("review", "not_reached")

    def final(self, index: int) -> Verdict:
        panel, decision = self.panel(index), self.choice(index).decision
        if decision is None or panel.decision == "duplicate":
            return panel
        if decision == "review":
            return Verdict("review", "person")
        return panel if decision == panel.decision else Verdict(decision)

    def to_vote(self) -> set[int]:
        return self.readable - self.duplicates.merged.keys()

    def _stored_votes(self, index: int) -> RecordVotes | None:
        saved = self._items and self._items.get(str(index))
        return RecordVotes.model_validate_json(saved) if saved else None
