"""Whether a source gives a quantity: as written, converted, rounded, or by one plain sum."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from medmagi.answer.checking.quantities.quantity import WHOLES, Quantity, Schedule
from medmagi.answer.checking.quantities.units import PERCENT, Unit, converted

_ABOUT = 0.1
_JUST_PAST = 1.25
# A month is called 4 weeks or 30 days, and a year 52 weeks.
_CALENDAR = {("month", "week"): 0.085, ("day", "month"): 0.015}
_CALENDAR |= {("week", "year"): 0.005, ("day", "year"): 0.005}
_CONVERTED_BY_HAND = ("degF", "pound", "ounce", "inch", "mile")
# With many numbers in a sentence, some pair of them gives any percentage by chance.
_MOST_OPERANDS = 8


def is_stated(claim: Quantity, sentences: Sequence[Sequence[Quantity]]) -> bool:
    """`sentences` holds the quantities of each sentence of the source."""
    given = [quantity for sentence in sentences for quantity in sentence]
    if any(_is_same_rate(claim, each) for each in given):
        return True
    # The very same figure first, so that the units library is seldom loaded.
    same = [each for each in given if each.value == claim.value and each.unit == claim.unit]
    matches = [each for each in same if agrees(claim, each)]
    matches = matches or [each for each in given if agrees(claim, each)]
    if not matches and claim.role == "one in" and claim.value and not claim.unit:
        share = replace(claim, value=100 / claim.value, unit=PERCENT, bound="~", role="fraction")
        return is_stated(replace(share, step=0), sentences)
    if not matches:
        return any(is_derived(claim, sentence) for sentence in sentences)
    return not (
        _is_another_drugs(claim, matches, given)
        or _is_another_range(claim, matches)
        or _is_another_rate(claim, matches)
        or _lacks_schedule(claim, matches, given)
    )


def agrees(claim: Quantity, given: Quantity) -> bool:
    if claim.is_frequency:
        return given.is_frequency and _same_frequency(claim.schedule, given.schedule)
    if (claim.role == "confidence") != (given.role == "confidence"):
        return False
    if given.is_frequency and not (given.unit and claim.unit):
        return False
    return any(_fits(claim, given, value) for value in _in_the_claims_unit(claim, given))


def _in_the_claims_unit(claim: Quantity, given: Quantity) -> Iterator[float]:
    if claim.unit is None and not (claim.role == "count" and given.unit):
        yield given.value
    wanted, unit = _unit_of(claim), _unit_of(given)
    if wanted and unit and (value := converted(given.value, unit, wanted)) is not None:
        yield value
    if claim.unit == PERCENT and not given.unit and given.value < 1 and not given.role:
        yield 100 * given.value
    if given.unit == PERCENT and not claim.unit and claim.value < 1 and not claim.role:
        yield given.value / 100


def _unit_of(quantity: Quantity) -> Unit | None:
    return quantity.unit or (None if quantity.role == "count" else quantity.implied)


def _fits(claim: Quantity, given: Quantity, value: float) -> bool:
    ours, theirs = claim.schedule, given.schedule
    if ours and theirs and not _near(ours.hours, theirs.hours, 0.015):
        # 250 mg twice daily is 500 mg a day, but 70 mg weekly is not 10 mg daily.
        total, part = (ours, theirs) if ours.hours > theirs.hours else (theirs, ours)
        adds_up = total.is_total and total.hours == 24 and part.hours > 0
        return adds_up and _near(claim.value * theirs.hours, value * ours.hours)
    return _near(claim.value, value, _slack(claim, given)) or _is_rounded(claim, given, value)


def _slack(claim: Quantity, given: Quantity) -> float:
    if not (claim.unit and given.unit) or claim.unit == given.unit:
        return 0
    first, second = sorted((claim.unit.name, given.unit.name))
    by_hand = first in _CONVERTED_BY_HAND or second in _CONVERTED_BY_HAND
    return 0.005 if by_hand else _CALENDAR.get((first, second), 0)


def _is_rounded(claim: Quantity, given: Quantity, value: float) -> bool:
    if claim.role == given.role == "p" and claim.bound == "<" and given.bound != ">":
        return value < claim.value and (claim.value == 0.05 or not given.bound)
    if claim.bound and given.bound in ("", "~"):
        return _is_within_bound(claim, value)
    # A dose is never rounded unless the sentence says so.
    return not claim.is_dose and claim.value >= 10 * claim.step and _rounds_to(claim, value)


def _is_within_bound(claim: Quantity, value: float) -> bool:
    is_fraction = claim.role == "fraction"
    if claim.bound == "~":
        is_round = is_fraction or _roundness(claim.value) > _roundness(value)
        return _rounds_to(claim, value) or (is_round and _near(claim.value, value, _ABOUT))
    if claim.is_dose or not (is_fraction or _roundness(claim.value) > _roundness(value)):
        return False
    low, high = (claim.value, value) if claim.bound == ">" else (value, claim.value)
    return low < high <= low * (2 if is_fraction else _JUST_PAST)


def _roundness(value: float) -> int:
    """The place of the last digit that is not zero: 3 for 12,000 and -1 for 2.5."""
    digits, exponent = f"{value:.9e}".split("e")
    return int(exponent) - len(digits.rstrip("0").partition(".")[2])


def _rounds_to(claim: Quantity, value: float) -> bool:
    return abs(claim.value - value) <= claim.step * 0.500001


def _near(first: float, second: float, slack: float = 0) -> bool:
    return math.isclose(first, second, rel_tol=slack or 1e-9)


def _same_frequency(ours: Schedule | None, theirs: Schedule | None) -> bool:
    if not (ours and theirs):
        return False
    every_day = ours.is_total and ours.hours == 24 and theirs.hours < 24
    return every_day or _near(ours.hours, theirs.hours, 0.085 if ours.hours > 600 else 0)


def _is_another_drugs(claim: Quantity, matches: list[Quantity], given: list[Quantity]) -> bool:
    """As in "aspirin 5 mg", where the source has "zelvatrin 5 mg and aspirin 100 mg"."""
    is_named = bool(claim.owner) and any(each.owner == claim.owner for each in given)
    return is_named and all(match.owner not in ("", claim.owner) for match in matches)


def _is_another_range(claim: Quantity, matches: list[Quantity]) -> bool:
    """As in "5-20 mg", where the source has "5-10 mg" and, elsewhere, 20 mg."""
    if claim.up_to is None or not claim.value:
        return False
    ends = [m.up_to * claim.value / m.value for m in matches if m.up_to is not None and m.value]
    slack = max(claim.step, 0.01 * claim.up_to) * 0.500001
    return len(ends) == len(matches) and all(abs(end - claim.up_to) > slack for end in ends)


def _is_same_rate(claim: Quantity, given: Quantity) -> bool:
    ours, theirs = claim.rate, given.rate
    return bool(ours and theirs and _near(ours[0] * theirs[1], theirs[0] * ours[1]))


def _is_another_rate(claim: Quantity, matches: list[Quantity]) -> bool:
    """As in "5 per 100", where the source has "5 per 1000" and, elsewhere, 100."""
    ours = claim.rate
    return ours is not None and all(m.rate and m.rate[1] != ours[1] for m in matches)


def _lacks_schedule(claim: Quantity, matches: list[Quantity], given: list[Quantity]) -> bool:
    """As in "5 mg daily", where nothing in the source is daily."""
    if claim.is_frequency or not claim.schedule or any(match.schedule for match in matches):
        return False
    return not any(_same_frequency(claim.schedule, each.schedule) for each in given)


def is_derived(claim: Quantity, sentence: Sequence[Quantity]) -> bool:
    """Whether one sentence's figures give it: 25% from "50 of 200", 30% from a ratio of 0.70."""
    if claim.unit != PERCENT or claim.role == "confidence":
        return False
    return any(
        _is_within_bound(claim, share) or _near(claim.value, share)
        if claim.bound
        else _rounds_to(claim, share)
        for share in _percentages(claim, sentence)
    )


def _percentages(claim: Quantity, sentence: Sequence[Quantity]) -> Iterator[float]:
    yield from (100 * abs(1 - each.value) for each in sentence if each.role == "ratio")
    counts = [q for q in sentence if not q.unit and not q.is_frequency and q.step == 1]
    for pair in combinations(counts, 2) if len(counts) <= _MOST_OPERANDS else ():
        part, whole = sorted(pair, key=lambda each: each.value)
        if whole.role in WHOLES and whole.value:
            yield 100 * part.value / whole.value
    shares = [q.value for q in sentence if q.unit == PERCENT and q.role != "confidence"]
    if claim.role == "points" and len(shares) <= _MOST_OPERANDS:
        yield from (abs(first - second) for first, second in combinations(shares, 2))
