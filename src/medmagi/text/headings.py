"""The Markdown headings over a place in a text, and how much each section of a paper counts."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from medmagi.text.sentences import plain

LOOSE = 6
"""The level of a heading whose rank is unknown. Two of these in a row both stay open."""
CLOSING = "---"
"""On a line of its own, it ends the headings of unknown rank."""
NAMES_A_GROUP = re.compile(
    r"\b(?:adults?|child(?:ren)?|infants?|neonates?|elderly|pregnan\w*)\b|成人|小児|高齢者|妊婦",
    re.I,
)
# After "[…]" comes another part of the document, which the headings before it do not govern.
_HEADING_OR_GAP = re.compile(rf"^(?:(#{{1,6}})[ \t]+(\S.{{0,200}})|\[…\]|{CLOSING})$", re.M)

# Whole headings only: "Method of administration" is no paper's methods. An introduction reports
# other papers' claims, which would be cited as this paper's.
_WEIGHTS = {
    r"(?:\w+ and )?(?:results|findings|conclusions?|recommendations)(?: and \w+)?": 2,
    r"結果|結論|推奨": 2,
    r"introduction|background|緒言|背景|はじめに": 0.5,
    r"(?:[\w ]+ and )?method(?:s|ology)(?: and \w+)?|(?:対象(?:と|および))?方法": 0.5,
    r"(?:acknowl|funding|competing int|conflicts? of|author\S* contrib|supplementary"
    r"|supporting info|abbreviations|謝辞|利益相反).*": 0.05,
}
_STEP = 100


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
                if own.level == LOOSE and NAMES_A_GROUP.search(own.text):
                    # "Children" is not under "Adults", whatever their ranks seem to be.
                    trail = tuple(each for each in trail if not NAMES_A_GROUP.fullmatch(each.text))
                trail += (own,)
            elif found[0] == CLOSING:
                trail = tuple(each for each in self._trails[-1] if each.level < LOOSE)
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


def section_weight(heading: str) -> float:
    """1 for a heading that is none of a paper's usual ones."""
    name = plain(heading).lower().strip("0123456789.: ")
    return next((weight for usual, weight in _WEIGHTS.items() if re.fullmatch(usual, name)), 1)


def passage_weight(text: str) -> float:
    """The mean over its length. The outermost heading that is a usual one counts."""
    outline = Outline(text)
    trails = Counter(outline.over(place) for place in range(len(text), 0, -_STEP)) or {(): 1}
    weights = ((section_weight(each.text) for each in trail) for trail in trails)
    return fmean([next((w for w in each if w != 1), 1) for each in weights], [*trails.values()])
