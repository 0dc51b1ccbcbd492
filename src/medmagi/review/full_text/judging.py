"""Turns the ballots on a paper into a decision. An exclusion that is unproved goes to a person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from medmagi.core.language import say
from medmagi.results import Ballot
from medmagi.review.screening.brief import Criteria
from medmagi.review.screening.verdicts import (
    Doubt,
    Policy,
    criterion_of,
    doubt_in_words,
    verdict_of,
)

Eligibility = Literal["include", "exclude", "review", "not retrieved"]
PaperDoubt = Doubt | Literal["no_passage", "lacks", "not_whole", "retracted", "several_files"]


@dataclass(frozen=True)
class PaperVerdict:
    decision: Eligibility
    doubt: PaperDoubt | None = None
    against: Ballot | None = None
    """The vote to exclude whose criterion and passage are shown."""


def judged(
    ballots: Sequence[Ballot],
    criteria: Criteria,
    policy: Policy,
    *,
    is_whole: bool,
    is_retracted: bool,
) -> PaperVerdict:
    order = list(criteria.each.values())

    def is_proved(ballot: Ballot) -> bool:
        """No passage proves that something is missing: it may be in a figure or a supplement."""
        return bool(ballot.quote) and criterion_of(ballot) in order and not ballot.details["lacks"]

    verdict = verdict_of(ballots, policy)
    if verdict.decision == "include":
        return PaperVerdict("review", "retracted") if is_retracted else PaperVerdict("include")
    noes = [ballot for ballot in ballots if ballot.answer == "no"]
    proved = list(filter(is_proved, noes))
    against = _foremost(proved or noes, order)
    if verdict.decision != "exclude":
        return PaperVerdict("review", verdict.doubt, against)
    unproved = [ballot for ballot in noes if ballot not in proved]
    counted = [b.model_copy(update={"answer": "maybe"}) if b in unproved else b for b in ballots]
    if verdict_of(counted, policy).decision != "exclude":
        is_a_lack = all(ballot.details["lacks"] for ballot in unproved)
        return PaperVerdict("review", "lacks" if is_a_lack else "no_passage", against)
    if not is_whole:
        return PaperVerdict("review", "not_whole", against)
    return PaperVerdict("exclude", None, against)


def _foremost(noes: Sequence[Ballot], order: Sequence[str]) -> Ballot | None:
    """PRISMA counts one reason for a report: the most named, and then the first in the criteria."""
    named = Counter(map(criterion_of, noes))

    def rank(ballot: Ballot) -> tuple[int, int, bool]:
        criterion = criterion_of(ballot)
        return -named[criterion], [*order, criterion].index(criterion), not ballot.quote

    return min(noes, key=rank, default=None)


def paper_doubt_in_words(doubt: PaperDoubt) -> str:
    match doubt:
        case "no_passage":
            return say("Voted no, without a criterion and a passage that is in the paper")
        case "lacks":
            return say("Voted no for something that the paper does not report")
        case "not_whole":
            return say("Voted no, but part of the paper could not be read")
        case "retracted":
            return say("Eligible, but retracted")
        case "several_files":
            return say("Several files are this paper")
        case "not_reached":
            return say("Not read yet")
    return doubt_in_words(doubt)
