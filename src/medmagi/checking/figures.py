"""Whether a source gives a figure that is no dose: as it stands, rounded, or by one plain sum."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

from medmagi.checking import doses
from medmagi.checking.doses import MOST_OPERANDS, Sentences
from medmagi.checking.quotes import source_text
from medmagi.text.citations import without_markers
from medmagi.text.quantities import Quantity, quantities_in, tidy
from medmagi.text.quantities.units import HOURS, PERCENT

# These name a paper. Their digits are no figures of the claim.
_ATTRIBUTION = re.compile(
    r"\b(?:PMID|PMCID|doi|DOI):? ?(?:PMC)?\d[^\s)\]]{0,200}"
    r"|[(（;] ?[A-Z][\w'’-]{1,30}(?: et al\.?,?| (?:and|&) [A-Z][\w'’-]{1,30},?|,) "
    r"(?:19|20)\d\d[a-z]?(?=[)）;])|(?<=et al\.) \((?:19|20)\d\d\)"
)
# "About 30%" for 28%, and "over 200" for 207.
_ROUGHLY = 0.1
# A month is called 4 weeks, and 70 kg is called 154 lb.
_CALENDAR, _BY_HAND = 0.085, 0.005


def readable(text: str) -> str:
    """Without its citations, and with one spelling for each way of printing a number."""
    return tidy(_ATTRIBUTION.sub("", without_markers(text)))


@lru_cache(maxsize=4096)
def figures_in(sentence: str) -> tuple[Quantity, ...]:
    return tuple(quantities_in(readable(sentence)))


def missing_from(sources: Sequence[str], text: str) -> list[Quantity]:
    """The figures of `text` that none of `sources` gives."""
    ours = [each for each in figures_in(text) if not each.is_incidental]
    spans = (span for source in sources for span in source_text(source).spans) if ours else ()
    given = [figure for span in spans for figure in figures_in(span.text)]
    return [each for each in ours if not is_given(each, given)]


def is_given(claim: Quantity, given: Sequence[Quantity]) -> bool:
    if claim.is_dose or claim.is_frequency:
        return doses.is_given(claim, given)
    # The very same figure first, so that the units library is seldom loaded.
    nearest_first = sorted(
        given, key=lambda each: (each.value, each.unit) != (claim.value, claim.unit)
    )
    return any(is_same(claim, each) for each in nearest_first)


def is_same(claim: Quantity, given: Quantity) -> bool:
    if claim.is_frequency:
        return doses.is_given(claim, [given])
    if claim.is_dose:
        return doses.is_same_dose(claim, given)
    if claim.unit and given.unit and claim.unit != given.unit:
        value = given.in_unit_of(claim)
        slack = _CALENDAR if claim.unit.name in HOURS else _BY_HAND
        return value is not None and (
            math.isclose(claim.value, value, rel_tol=slack) or _is_value(claim, value)
        )
    if given.is_frequency and not given.unit:
        return False
    # A source often names a unit once, far from the figure; and 0.25 is 25%.
    scale = 100 if claim.unit == PERCENT else 0.01 if given.unit == PERCENT else 1
    is_a_share = claim.unit != given.unit and min(claim.value, given.value) < 1
    return _is_value(claim, given.value) or (is_a_share and _is_value(claim, scale * given.value))


def worked_from(
    claim: Quantity, source: Sentences, asked: Sequence[Quantity]
) -> tuple[Quantity, Quantity] | None:
    """Two figures of one sentence, or of the question, that give it in one step."""
    if claim.is_dose or claim.is_frequency:
        return doses.worked_from(claim, source, asked) if claim.is_dose else None
    for sentence in source:
        operands = [each for each in sentence if each.value and not each.is_frequency]
        for a, b in product([*operands[:MOST_OPERANDS], *asked[:MOST_OPERANDS]], repeat=2):
            if any(_is_value(claim, value, rounded=True) for value in _sums(claim, a, b)):
                return a, b
    return None


def _sums(claim: Quantity, a: Quantity, b: Quantity) -> Iterator[float]:
    x, y = a.value, b.value
    if claim.unit == PERCENT and (a.unit == PERCENT or not a.unit):
        yield 100 - x if a.unit else 100 * abs(1 - x)
    if a is b or a.unit != b.unit or not y:
        return
    if a.unit == claim.unit:
        yield from (x + y, x - y)
    if claim.unit == PERCENT:
        yield from (100 * x / y, 100 * abs(1 - x / y))
    elif not claim.unit:
        # A ratio, and a number needed to treat.
        yield from (x / y, math.ceil(100 / (x - y))) if a.unit == PERCENT and x > y else (x / y,)


def _is_value(claim: Quantity, value: float, *, rounded: bool = False) -> bool:
    gap = abs(claim.value - value)
    is_round = claim.roundness >= 10 * claim.step
    if (claim.is_approximate or is_round) and gap <= min(claim.roundness, _ROUGHLY * value):
        return claim.is_approximate or gap < claim.roundness / 2
    keeps_two_digits = claim.value >= 10 * claim.step
    return gap < 1e-9 or ((rounded or keeps_two_digits) and gap <= claim.step * 0.500001)
