"""The Markdown headings that stand over a place in a text. They can say whom a dose is for."""

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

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
        for found in _HEADING_OR_GAP.finditer(text):
            own = (Heading(len(found[1]), found[2].strip()),) if found[1] else ()
            above = tuple(each for each in self._trails[-1] if own and each.level < own[0].level)
            self._starts.append(found.start())
            self._trails.append(above + own)

    def over(self, position: int) -> Trail:
        """Outermost first."""
        return self._trails[bisect_right(self._starts, position) - 1]

    @cached_property
    def title(self) -> Heading | None:
        """A heading over all the others. It tells no part of the text from another."""
        outermost = {trail[0] for trail in self._trails if trail}
        return outermost.pop() if len(outermost) == 1 and self.over(0) else None
