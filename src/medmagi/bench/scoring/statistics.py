"""Significance tests for comparing two sets of answers."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from math import comb
from operator import mul
from typing import NamedTuple

from medmagi.bench.results import Pair

ALPHA = 0.05


class Discord(NamedTuple):
    a: str
    b: str
    total: int
    only_a: int
    only_b: int

    @classmethod
    def of(cls, a: str, b: str, outcomes: Counter[tuple[bool, bool]]) -> "Discord":
        """`outcomes` counts the questions by whether a, and whether b, was right."""
        return cls(a, b, outcomes.total(), outcomes[True, False], outcomes[False, True])


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p: questions on which both did alike say nothing either way."""
    if abs(only_a - only_b) <= 1:
        return 1.0
    total, fewer = only_a + only_b, min(only_a, only_b)
    # Each term of the tail as a share of the largest: a comb() for each would take minutes.
    shares = accumulate((k / (total - k + 1) for k in range(fewer, 0, -1)), mul, initial=1.0)
    return comb(total, fewer) / (1 << (total - 1)) * sum(shares)


def paired_tests(discords: Sequence[Discord]) -> list[Pair]:
    """Many pairs give chance many tries, so each p is adjusted by Holm's method."""
    ps = [mcnemar(discord.only_a, discord.only_b) for discord in discords]
    adjusted, floor = {}, 0.0
    for rank, place in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[place] = floor = min(1.0, max(floor, ps[place] * (len(ps) - rank)))
    return [_pair(discord, ps[place], adjusted[place]) for place, discord in enumerate(discords)]


def _pair(discord: Discord, p: float, adjusted: float) -> Pair:
    ahead = discord.a if discord.only_a > discord.only_b else discord.b
    better = ahead if adjusted < ALPHA else None
    return Pair(**discord._asdict(), p=p, adjusted_p=adjusted, better=better)
