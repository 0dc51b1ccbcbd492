"""Goes through the records once the votes are in: what to write beside each, and the totals."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from medmagi.core.language import say
from medmagi.formats.records.writing import Added
from medmagi.results import Ballot
from medmagi.screening.brief import Criteria
from medmagi.screening.record_store import Card, RecordStore
from medmagi.screening.summary import Counts
from medmagi.screening.verdicts import (
    Decided,
    Doubt,
    Policy,
    Verdict,
    Votes,
    criterion_of,
    doubt_in_words,
    verdict_of,
)

_COLUMNS = ("decision", "votes", "criterion", "reasons", "record_number", "duplicate_of")
_VOTE_WORDS = {"yes": "yes", "no": "no", "maybe": "unsure", None: "failed"}
_LONGEST_REASON = 900  # so that the most seats allowed still fit one spreadsheet cell


@dataclass
class Ledger:
    stored: RecordStore
    criteria: Criteria
    policy: Policy
    votes_on: Callable[[str], Votes | None]
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    dates: set[str] = field(default_factory=set)
    voted: int = 0
    first_error: str | None = None
    retitled: int = 0
    """Duplicates whose title is not their original's."""

    @property
    def columns(self) -> Sequence[str]:
        return (*_COLUMNS, "source_file") if len(self.stored.files) > 1 else _COLUMNS

    def enter(self, chosen: Sequence[int]) -> None:
        for index in chosen:
            card = self.stored.cards[index]
            if card.original != index:
                self.verdicts[index] = Verdict("duplicate")
                self.retitled += self._is_retitled(card)
            elif not card.tokens:
                self.verdicts[index] = Verdict("review", "no_abstract")
            elif votes := self.votes_on(str(index)):
                self.verdicts[index] = verdict_of(votes.ballots, self.policy)
                self.dates.add(votes.date)
                self.voted += any(ballot.answer for ballot in votes.ballots)
                errors = (ballot.error for ballot in votes.ballots if ballot.error)
                self.first_error = self.first_error or next(errors, None)
            else:
                self.verdicts[index] = Verdict("review", "not_reached")

    def counts(self) -> Counts:
        each: Counter[Decided] = Counter(verdict.decision for verdict in self.verdicts.values())
        return Counts(
            read=len(self.verdicts),
            duplicates=each["duplicate"],
            included=each["include"],
            excluded=each["exclude"],
            review=each["review"],
        )

    def doubts(self) -> dict[Doubt, int]:
        return dict(Counter(v.doubt for v in self.verdicts.values() if v.doubt).most_common())

    def exclusions(self) -> dict[str, int]:
        named = (v.criterion for v in self.verdicts.values() if v.decision == "exclude")
        return dict(Counter(self.criteria.grounds.get(name, "") for name in named).most_common())

    def row(self, index: int) -> Added:
        card, verdict = self.stored.cards[index], self.verdicts[index]
        is_duplicate = verdict.decision == "duplicate"
        votes = None if is_duplicate else self.votes_on(str(index))
        ballots = votes.ballots if votes else []
        reasons = [doubt_in_words(verdict.doubt)] if verdict.doubt else []
        reasons += [self._link(card)] if is_duplicate else map(_reason, ballots)
        voted_no = verdict.decision == "exclude" or verdict.doubt == "one_model"
        grounds = self.criteria.grounds if voted_no else {}
        row: Added = {
            "decision": verdict.decision,
            "votes": "; ".join(f"{b.seat}: {_VOTE_WORDS[b.answer]}" for b in ballots),
            "criterion": grounds.get(verdict.criterion, verdict.criterion),
            "reasons": " | ".join(reasons),
            "record_number": index + 1,
            "duplicate_of": card.original + 1 if is_duplicate else "",
            "source_file": self.stored.files[card.file].path,
        }
        return {name: row[name] for name in self.columns}

    def _link(self, card: Card) -> str:
        own, other = card.marks, self.stored.cards[card.original].marks
        if own.doi and own.doi == other.doi:
            shared = "DOI"
        elif own.pmid and own.pmid == other.pmid:
            shared = "PMID"
        elif own[2:] == other[2:]:
            shared = say("title, year and first author")
        else:
            shared = say("paper, by way of a third copy,")
        link = say(
            "Same {shared} as record {number} ({decision})",
            shared=shared,
            number=card.original + 1,
            decision=self.verdicts[card.original].decision,
        )
        return f"{link} | {say('The titles differ')}" if self._is_retitled(card) else link

    def _is_retitled(self, card: Card) -> bool:
        own, other = card.marks.title, self.stored.cards[card.original].marks.title
        return own not in other and other not in own


def _reason(ballot: Ballot) -> str:
    text = " ".join((ballot.error or ballot.reason or say("No reason given")).split())
    text = text if len(text) <= _LONGEST_REASON else f"{text[: _LONGEST_REASON - 1]}…"
    criterion = criterion_of(ballot)
    return f"{ballot.seat}: {text}" + (f" [{criterion}]" if criterion else "")
