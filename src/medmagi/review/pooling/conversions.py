"""Derives the numbers that pooling needs from those that a paper prints, and says how.

The formulas are those of the Cochrane Handbook, section 6.5.2.2.
"""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from statistics import NormalDist
from typing import Literal, NamedTuple

from medmagi.core.language import say
from medmagi.files.tables.rows import cell_text
from medmagi.results import Frozen
from medmagi.review.pooling.cells import number_in
from medmagi.statistics.intervals import t_quantile

_LARGEST_SMALL_GROUP = 100
# How far a mean may lie from the middle of its interval, as a share of the width, beyond rounding.
_LOPSIDED = 0.05
_NOTED = re.compile(r"(\w+)=([^\s=]+)=(\S+)")


class Printed(NamedTuple):
    value: float
    step: float
    """The place of its last digit: 0.1 for 2.5."""

    def __str__(self) -> str:
        return f"{self.value:.{max(0, round(-math.log10(self.step)))}f}"


class Derived(NamedTuple):
    value: float | None
    how: str
    """Or, with no value, why there is none."""
    is_exact: bool = True


def sd_from_error(error: Printed, size: int) -> Derived:
    sd = _rounded(error.value * math.sqrt(size))
    return Derived(sd, say("standard error {error} × √{n} = {sd:g}", error=error, n=size, sd=sd))


def sd_from_interval(
    mean: Printed, low: Printed, high: Printed, level: Printed, size: int
) -> Derived:
    width, off_centre = high.value - low.value, abs((low.value + high.value) / 2 - mean.value)
    slack = _LOPSIDED * width + max(mean.step, low.step, high.step)
    if width <= 0 or off_centre > slack or size < 2 or not 50 <= level.value < 100:
        why = say(
            "The interval {low} to {high} gives no standard deviation: it is not a confidence "
            "interval centred on the mean {mean}.",
            low=low,
            high=high,
            mean=mean,
        )
        return Derived(None, why)
    tail = 0.5 + level.value / 200
    is_small = size <= _LARGEST_SMALL_GROUP
    reach = t_quantile(tail, size - 1) if is_small else NormalDist().inv_cdf(tail)
    sd = _rounded(math.sqrt(size) * width / (2 * reach))
    how = say(
        "{level:g}% interval {low} to {high}: √{n} × {width:g} / (2 × {reach:.3f}) = {sd:g}, "
        "by {distribution}",
        level=level.value,
        low=low,
        high=high,
        n=size,
        width=width,
        reach=reach,
        sd=sd,
        distribution=f"t({size - 1})" if is_small else "z",
    )
    return Derived(sd, how)


def counts_printed_as(percent: Printed, size: int) -> range:
    """The counts out of `size` that round to this percentage."""
    reach = percent.step / 2 + 1e-9
    least, most = ((percent.value + each) * size / 100 for each in (-reach, reach))
    return range(max(0, math.ceil(least)), min(size, math.floor(most)) + 1)


def events_from_percent(percent: Printed, size: int) -> Derived:
    said = {"percent": percent, "n": size}
    if not (counts := counts_printed_as(percent, size)):
        return Derived(
            None, say("No count out of {n} is {percent}%. Check the group size.", **said)
        )
    if len(counts) == 1:
        how = say(
            "{percent}% of {n} = {events}, the only count that fits", events=counts[0], **said
        )
        return Derived(counts[0], how)
    nearest = round(percent.value * size / 100)
    how = say(
        "{percent}% of {n} is about {events}: any count from {least} to {most} fits",
        events=nearest,
        least=counts[0],
        most=counts[-1],
        **said,
    )
    return Derived(nearest, how, is_exact=False)


def events_from_the_rest(without: Printed, size: int) -> Derived:
    events = size - int(without.value)
    how = say("{n} analysed − {rest} without it = {events}", n=size, rest=without, events=events)
    return Derived(events if events >= 0 else None, how)


Formula = Literal["error", "interval", "percent", "rest"]
_FORMULAS: dict[Formula, Callable[..., Derived]] = {
    "error": sd_from_error,
    "interval": sd_from_interval,
    "percent": events_from_percent,
    "rest": events_from_the_rest,
}


class Conversion(Frozen):
    """It is kept with its value, to be worked again if a person corrects the group's size."""

    formula: Formula
    printed: list[Printed]

    def worked(self, size: int) -> Derived:
        return _FORMULAS[self.formula](*self.printed, size)

    def noted(self, name: str, value: object) -> str:
        """For `reworked`, so that a table is enough by itself."""
        return f"{name}={cell_text(value)}={self.model_dump_json()}"


def size_of(name: str) -> str:
    """The column of this number's group size."""
    return f"{name.partition('_')[0]}_group_size"


def reworked(noted: str, cells: Mapping[str, str]) -> dict[str, Derived]:
    """The derived numbers of a row that stand as written, although their group's size changed."""
    anew = {}
    for name, value, saved in _NOTED.findall(noted):
        typed = cells.get(size_of(name))
        if not typed or cells.get(name, "").replace(",", ".") != value:
            continue
        size = int(number_in(size_of(name), typed, set()))
        with suppress(ValueError, TypeError, ArithmeticError):  # the note itself was typed over
            derived = Conversion.model_validate_json(saved).worked(size)
            if size > 0 and cell_text(derived.value) != value:
                anew[name] = derived
    return anew


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
