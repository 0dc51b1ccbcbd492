"""When a cascade may leave seats unasked. Pure."""

from collections.abc import Sequence

from medmagi.core.language import say
from medmagi.panel.seating import Member
from medmagi.panel.tally import Count

FIRST = 2
"""How many seats are asked before the rest."""


def may_stop(members: Sequence[Member], fallback: str | None) -> bool:
    """Whether the first seats end the vote by agreeing: never ahead of one that counts for more."""
    first, rest = members[:FIRST], members[FIRST:]
    if any(member.name == fallback for member in rest):
        return False
    lightest = min(member.weight for member in first)
    return _outweigh(first, rest) or all(member.weight <= lightest for member in rest)


def caveats(members: Sequence[Member], rounds: int) -> list[str]:
    """For a vote that stopped early. In a debate, even a light dissenter could win others over."""
    if rounds == 1 and _outweigh(members[:FIRST], members[FIRST:]):
        return []
    return [say("The cascade is approximate: the seats not asked could have changed the result.")]


def _outweigh(first: Sequence[Member], rest: Sequence[Member]) -> bool:
    votes = [("first", m.weight) for m in first] + [("rest", m.weight) for m in rest]
    return Count(votes).leaders == ["first"]
