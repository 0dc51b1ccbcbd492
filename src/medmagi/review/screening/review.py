"""The state of a review: its records, duplicates, votes and manual decisions.

Every count and every row is worked out from here when it is asked for. Nothing is added up along
the way, so nothing can be counted twice.
"""

import copy
from collections.abc import Callable, Iterable, Mapping

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.models.naming import split_spec
from medmagi.results import Ballot
from medmagi.review.decisions.choices import Choice, Said
from medmagi.review.decisions.earlier_rulings import rulings_in
from medmagi.review.duplicates import find_duplicates
from medmagi.review.record_store import RecordStore
from medmagi.review.screening.brief import Criteria
from medmagi.review.screening.request import Request
from medmagi.review.screening.verdicts import Verdict, Votes, support_in, verdict_of
from medmagi.store.runs import StoredDecision

_NOTHING_SAID = Choice(made=0)
_DUPLICATE = Verdict("duplicate")


class Review:
    def __init__(self, request: Request, encoding: str | None) -> None:
        self.request = request
        self.criteria = Criteria.checked(request.include, request.exclude)
        self.stored = RecordStore(request, encoding)
        cards = self.stored.cards
        self.everything = range(len(cards))
        self._index_of = {card.key: index for index, card in enumerate(cards)}
        self._readable = {index for index, card in enumerate(cards) if card.tokens}
        self.found = find_duplicates([card.normalized for card in cards], preferred=self._readable)
        """The duplicates as the comparison found them; `duplicates` has a person's rulings too."""
        self.duplicates = self.found
        self._rulings: dict[int, int | None] = {}
        self.choices: dict[int, Choice] = {}
        self._of_copies: dict[int, Choice] = {}
        self.take_votes(lambda _: None, ())
        self.take(dict(rulings_in(request.files, self.stored)))

    def snapshot(self) -> "Review":
        """To be read at leisure, while votes and decisions go on coming in."""
        still = copy.copy(self)
        still.verdicts, still.support = dict(self.verdicts), dict(self.support)
        still.dates, still.seats = set(self.dates), dict(self.seats)
        return still

    def take_votes(self, votes_on: Callable[[str], Votes | None], indexes: Iterable[int]) -> None:
        """Forget any earlier votes, and enter those that `votes_on` has for these records."""
        self._votes_on = votes_on
        self.verdicts: dict[int, Verdict] = {}
        self.support: dict[int, float] = {}
        self.dates: set[str] = set()
        self.seats: dict[str, str] = {}
        self.first_error: str | None = None
        for index in indexes:
            if votes := votes_on(str(index)):
                self.enter(index, votes)

    def enter(self, index: int, votes: Votes) -> None:
        self.verdicts[index] = verdict_of(votes.ballots, self.request.policy)
        if any(ballot.answer for ballot in votes.ballots):
            self.support[index] = support_in(votes.ballots)
        self.dates.add(votes.date)
        self.seats.update((ballot.seat, split_spec(ballot.model)[1]) for ballot in votes.ballots)
        errors = (ballot.error for ballot in votes.ballots if ballot.error)
        self.first_error = self.first_error or next(errors, None)

    def ballots(self, index: int) -> list[Ballot]:
        votes = self._votes_on(str(index)) if index in self.verdicts else None
        return votes.ballots if votes else []

    def panel(self, index: int) -> Verdict:
        """What would be decided with no person's decision on this record."""
        if index in self.duplicates.merged:
            return _DUPLICATE
        if index not in self._readable:
            return Verdict("review", "no_abstract")
        return self.verdicts.get(index) or Verdict("review", "not_reached")

    def choice(self, index: int) -> Choice:
        """A paper that was decided on stays decided when a later file brings a fuller copy."""
        own = self.choices.get(index, _NOTHING_SAID)
        of_a_copy = self._of_copies.get(index)
        return of_a_copy if of_a_copy and of_a_copy.made > own.made else own

    def final(self, index: int) -> Verdict:
        panel, decision = self.panel(index), self.choice(index).decision
        if decision is None or panel.decision == "duplicate":
            return panel
        if decision == "review":
            return Verdict("review", "person")
        return panel if decision == panel.decision else Verdict(decision)

    def to_vote(self) -> set[int]:
        return self._readable - self.duplicates.merged.keys()

    def choice_for(
        self,
        index: int,
        said: Said,
        *,
        of: int | None = None,
        note: str = "",
        blind: bool = False,
        compared: bool = True,
    ) -> Choice:
        """What a person's word on a record comes to. Nothing changes until it is taken.

        `compared` is whether they were shown the record that this one may repeat.
        """
        earlier = self.choices.get(index, _NOTHING_SAID)
        link = self.duplicates.merged.get(index) or self.duplicates.possible.get(index)
        link = link or self.found.merged.get(index) or self.found.possible.get(index)
        if said == "undo":
            return Choice(blind=earlier.blind)
        if said == "distinct":
            return Choice(decision=earlier.decision, distinct=True, blind=earlier.blind, note=note)
        if said == "duplicate":
            other = link.other if of is None and link else of
            if other is None or other == index or other not in self.everything:
                raise InputError(
                    say("Say which record number {number} is a duplicate of.", number=index + 1)
                )
            return Choice(duplicate_of=self.stored.cards[other].key, blind=earlier.blind, note=note)
        # To be unsure of a possible duplicate is not to say that it is none.
        is_cleared = link is not None and compared and said != "review"
        return Choice(
            decision=said,
            distinct=earlier.distinct or is_cleared or index in self.duplicates.merged,
            blind=earlier.blind or (said if blind and not earlier.made else None),
            note=note,
        )

    def take(self, choices: Mapping[int, Choice]) -> None:
        self.choices = {**self.choices, **choices}
        rulings: dict[int, int | None] = {}
        for index, choice in self.choices.items():
            if choice.distinct:
                rulings[index] = None
            elif choice.duplicate_of in self._index_of:
                rulings[index] = self._index_of[choice.duplicate_of]
        if rulings != self._rulings:
            marks = [card.normalized for card in self.stored.cards]
            self.duplicates = find_duplicates(marks, preferred=self._readable, overrides=rulings)
            self._rulings = rulings
        copies = self.duplicates.merged
        decided = (i for i in self.choices.keys() & copies.keys() if self.choices[i].decision)
        in_order = sorted(decided, key=lambda index: self.choices[index].made)
        self._of_copies = {copies[index].other: self.choices[index] for index in in_order}

    def restore(self, kept: Iterable[StoredDecision]) -> int:
        """Take stored decisions, the later over the earlier. Returns how many fit no record."""
        latest = {key: Choice.model_validate_json(saved) for key, _, saved in kept}
        here = {self._index_of[key]: latest[key] for key in latest.keys() & self._index_of.keys()}
        self.take(here)
        return sum(c.says_something for key, c in latest.items() if key not in self._index_of)

    def to_keep(self, choices: Mapping[int, Choice]) -> list[StoredDecision]:
        cards = self.stored.cards
        return [(cards[i].key, c.made, c.model_dump_json()) for i, c in choices.items()]
