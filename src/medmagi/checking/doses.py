"""The dose veto: an amount, unit, per-weight or frequency that the cited text does not give."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise, product

from medmagi.core.language import joined, say
from medmagi.text.quantities import Quantity
from medmagi.text.quantities.units import Unit, converted

Sentences = Sequence[Sequence[Quantity]]
"""The quantities of each sentence of a source."""

MOST_OPERANDS = 12


def is_wrong_dose(claim: Quantity, source: Sentences, asked: Sequence[Quantity]) -> bool:
    """`asked` holds the question's figures, which a sentence may repeat or work from."""
    given = [quantity for sentence in source for quantity in sentence]
    if claim.is_frequency:
        # With no frequency that code can read, the source may have it in other words.
        rivals = [each for each in given if each.is_frequency]
        return bool(rivals) and not claim.is_incidental and not is_given(claim, [*given, *asked])
    if not claim.is_dose or is_given(claim, asked) or is_understood(claim, given):
        return False
    # A dose may take its frequency from another sentence, but not from another dose's.
    loose = [q for each in source if not any(q.is_dose for q in each) for q in each]
    if is_given(claim, given) and any(is_given(claim, [*each, *loose]) for each in source):
        return False
    return worked_from(claim, source, asked) is None


def is_given(claim: Quantity, given: Sequence[Quantity]) -> bool:
    if claim.is_frequency:
        return _has_schedule(claim, given)
    # The very same figure first, so that the units library is seldom loaded.
    same = [each for each in given if each.value == claim.value and each.unit == claim.unit]
    matches = [each for each in same if is_same_dose(claim, each)]
    matches = matches or [each for each in given if is_same_dose(claim, each)]
    lacks_schedule = claim.schedule and not any(match.schedule for match in matches)
    return bool(matches) and not (
        _is_another_drugs(claim, matches, given)
        or _is_another_range(claim, matches)
        or (lacks_schedule and not _has_schedule(claim, given))
    )


def is_understood(claim: Quantity, given: Sequence[Quantity]) -> bool:
    """A source seldom prints the 1 of "a tablet" or of "per unit increase"."""
    is_one = claim.value == 1 and claim.unit in (Unit("tablet"), Unit("enzyme_unit"))
    return is_one and all(each.unit != claim.unit for each in given)


def is_same_dose(claim: Quantity, given: Quantity) -> bool:
    if given.is_frequency or (value := given.in_unit_of(claim)) is None:
        return False
    ours, theirs = claim.schedule, given.schedule
    if ours and theirs and not ours.overlaps(theirs, 0.015):
        # 250 mg twice daily is 500 mg a day, but 70 mg weekly is not 10 mg daily.
        total, part = (ours, theirs) if ours.hours > theirs.hours else (theirs, ours)
        adds_up = total.is_total and total.hours == 24 and part.hours > 0
        pairs = product(ours.ends, theirs.ends)
        return adds_up and any(math.isclose(claim.value * b, value * a) for a, b in pairs)
    return _is_value(claim, value)


def worked_from(
    claim: Quantity, source: Sentences, asked: Sequence[Quantity]
) -> tuple[Quantity, Quantity] | None:
    """The two figures that give this amount by a sum that code can vouch for."""
    nearby = ([*a[:MOST_OPERANDS], *b[:MOST_OPERANDS]] for a, b in pairwise([*source, ()]))
    sums = (each for figures in nearby for each in _sums(claim, figures, asked))
    return next(((a, b) for value, a, b in sums if _is_value(claim, value)), None)


def described(claim: Quantity, given: Sequence[Quantity]) -> str:
    """What differs, beside what the source has in its place."""
    if claim.is_dose and claim.schedule and is_given(replace(claim, schedule=None), given):
        return say("The source gives {dose} on another schedule.", dose=claim.text)
    if (same := [q for q in given if is_same_dose(claim, q)]) and all(q.row for q in same):
        return say("The source gives {dose} in another row of its table.", dose=claim.text)
    ours = f"{claim.owner} {claim.text}" if same else claim.text
    ours += "" if claim.up_to is None else f"–{claim.up_to:g}"
    lacking = say("The cited text does not say {what}.", what=ours.strip())
    alike = (q.text for q in given if (q.is_frequency if claim.is_frequency else q.is_dose))
    theirs = ", ".join(list(dict.fromkeys(alike))[:4])
    return joined(lacking, " ", say("It has {what}.", what=theirs)) if theirs else lacking


def _is_value(claim: Quantity, value: float) -> bool:
    """A dose is not rounded, unless it says so, keeps three digits or is a change."""
    gap = abs(claim.value - value)
    if claim.is_approximate or claim.is_change:
        return gap <= min(claim.roundness / 2, value / 10)
    keeps_three_digits = claim.value >= 100 * claim.step
    return math.isclose(claim.value, value) or (keeps_three_digits and gap <= claim.step / 2)


def _sums(
    claim: Quantity, sentence: Sequence[Quantity], asked: Sequence[Quantity]
) -> Iterator[tuple[float, Quantity, Quantity]]:
    assert claim.unit
    alike = [(q, value) for q in [*sentence, *asked] if (value := q.in_unit_of(claim)) is not None]
    if claim.is_change:
        yield from ((abs(x - y), a, b) for (a, x), (b, y) in combinations(alike, 2))
    if claim.unit.name.endswith("gray"):
        fractions = [each for each in sentence if not each.unit and each.value]
        yield from ((value / n.value, dose, n) for dose, value in alike for n in fractions)
    for amount, volume in pairwise(sentence):  # 250 mg/5 mL
        if amount.unit and volume.unit and volume.value and 0 <= volume.start - amount.end <= 5:
            strength = Unit(amount.unit.name, (*amount.unit.per, volume.unit.name))
            if value := converted(amount.value / volume.value, strength, claim.unit):
                yield value, amount, volume
    for dose, body in product(sentence, asked):  # per kg or m2, for the asker's patient
        for per in dose.unit.per if dose.unit and body.unit else ():
            assert dose.unit and body.unit
            size = converted(body.value, body.unit, Unit(per)) or 0
            flat = Unit(dose.unit.name, tuple(each for each in dose.unit.per if each != per))
            whole = replace(
                dose, value=dose.value * (size if body.unit.name == per else round(size)), unit=flat
            )
            if size and (is_same_dose(claim, whole) or is_same_dose(claim, _rounded(whole, claim))):
                yield claim.value, dose, body


def _rounded(worked: Quantity, claim: Quantity) -> Quantity:
    """To the figures that the claim shows, unless that changes it by over a tenth."""
    value, step = worked.in_unit_of(claim), claim.step if claim.step < 1 else claim.roundness
    if value is None or abs(claim.value - value) > min(step / 2, value / 10):
        return worked
    return replace(worked, value=claim.value, unit=claim.unit)


def _has_schedule(claim: Quantity, given: Sequence[Quantity]) -> bool:
    ours = claim.schedule
    return any(ours and each.schedule and ours.fits(each.schedule) for each in given)


def _is_another_drugs(claim: Quantity, matches: list[Quantity], given: Sequence[Quantity]) -> bool:
    """As in "aspirin 5 mg", where the source has "zelvatrin 5 mg and aspirin 100 mg", or has
    5 mg only in another row of its table."""
    if all(match.row and match.row not in claim.sentence for match in matches):
        return any(len(each.row) > 2 and each.row in claim.sentence for each in given)
    is_named = bool(claim.owner) and any(each.owner == claim.owner for each in given)
    return is_named and all(match.owner not in ("", claim.owner) for match in matches)


def _is_another_range(claim: Quantity, matches: list[Quantity]) -> bool:
    """As in "5-20 mg", where the source has "5-10 mg" and, elsewhere, 20 mg."""
    if claim.up_to is None or not claim.value:
        return False
    ends = [m.up_to * claim.value / m.value for m in matches if m.up_to is not None and m.value]
    return len(ends) == len(matches) and not any(math.isclose(end, claim.up_to) for end in ends)
