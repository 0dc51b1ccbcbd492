"""The Markdown headings that stand over a place in a text. They can say whom a dose is for."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

LOOSE = 6
"""The level of a heading whose rank is unknown. Two of these in a row both stay open."""
NAMES_A_GROUP = re.compile(
    r"\b(?:adults?|child(?:ren)?|infants?|neonates?|elderly|pregnan\w*)\b|成人|小児|高齢者|妊婦",
    re.I,
)
# After "[…]" comes another part of the document, which the headings before it do not govern.
_HEADING_OR_GAP = re.compile(r"^(?:(#{1,6})[ \t]+(\S.{0,200})|\[…\])$", re.M)


class Heading(NamedTuple):
    level: int
    text: str

    def __str__(self) -> str:
        return f"{'#' * self.level} {self.text}"


Trail = tuple[Heading, ...]


class Outline:
    def __init__(self, text: str) -> None:
        self._starts = [0]
        self._trails: list[Trail] = [()]
        last_end = 0
        for found in _HEADING_OR_GAP.finditer(text):
            trail: Trail = ()
            if found[1]:
                own, before = Heading(len(found[1]), found[2].strip()), self._trails[-1]
                trail = tuple(each for each in before if each.level < own.level)
                if own.level == LOOSE and not text[last_end : found.start()].strip():
                    trail += tuple(each for each in before[-1:] if each.level == LOOSE)
                trail += (own,)
            self._starts.append(found.start())
            self._trails.append(trail)
            last_end = found.end()

    def over(self, position: int) -> Trail:
        """Outermost first."""
        return self._trails[bisect_right(self._starts, position) - 1]

    @cached_property
    def title(self) -> Heading | None:
        """A heading over all the others. It tells no part of the text from another."""
        outermost = {trail[0] for trail in self._trails if trail}
        if len(outermost) != 1 or not self.over(0):
            return None
        first = outermost.pop()
        return None if len(self._trails) > 2 and NAMES_A_GROUP.fullmatch(first.text) else first


def under_their_headings(parts: Iterable[str]) -> Iterator[str]:
    """Each part of a text, such as a page, begins with the headings that it stood under."""
    open_headings: Trail = ()
    for part in parts:
        if part and (open_headings or "#" in part):
            # The part's own first heading closes some of them.
            own = Outline(part).over(0)
            kept = (each for each in open_headings if not own or each.level < own[0].level)
            headed = "\n\n".join([*map(str, kept), part])
            open_headings = Outline(headed).over(len(headed))
            yield headed
        else:
            yield part
