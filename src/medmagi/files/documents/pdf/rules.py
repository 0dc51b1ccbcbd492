"""The ruled lines of a page: horizontal floors and vertical walls."""

from bisect import bisect_left, bisect_right
from functools import cache
from math import inf

from medmagi.files.documents.pdf.lines import Piece, around
from medmagi.files.documents.pdf.words import Box

# In points. A rule is often drawn a cell at a time, with hairline breaks.
_HAIRLINE = 1.6


class Rulings:
    def __init__(self, rules: list[Box]) -> None:
        self.walls = [rule for rule in rules if rule.height > max(rule.width, 6)]
        floors: list[Box] = []
        level = (rule for rule in rules if rule.width > rule.height)
        for rule in sorted(level, key=lambda rule: (round(rule.level), rule.left)):
            last = floors[-1] if floors else Box(inf, inf, inf, inf)
            if abs(last.level - rule.level) < 1 and last.left <= rule.left < last.right + _HAIRLINE:
                floors[-1] = last._replace(right=max(last.right, rule.right))
            else:
                floors.append(rule)
        self._floors = sorted(floors, key=lambda floor: floor.level)
        self._levels = [floor.level for floor in self._floors]
        self.cell_around = cache(self._cell_around)

    def floors(self, low: float, high: float, left: float, right: float) -> list[Box]:
        """Those between two heights that reach into this width, lowest first."""
        level = self._floors[bisect_left(self._levels, low) : bisect_right(self._levels, high)]
        return [floor for floor in level if floor.left < right and left < floor.right]

    def between(self, above: list[Piece], below: list[Piece]) -> list[Box]:
        """The floors that part two lines. An underline is none."""
        area = around(above + below)
        return [
            floor
            for floor in self.floors(below[0].level, above[0].level, area.left, area.right)
            if not any(p.left - 2 < floor.left and floor.right < p.right + 2 for p in above)
        ]

    def band_around(self, cell: list[Piece], column: tuple[float, float]) -> Box:
        """From the nearest floor under a cell to the nearest over it, in this column."""
        x = sum(column) / 2
        above = self.floors(cell[0].level, inf, x, x)
        below = self.floors(-inf, cell[-1].level, x, x)
        return Box(x, below[-1].level if below else -1e9, x, above[0].level if above else 1e9)

    def _cell_around(self, piece: Piece) -> tuple[float, float] | None:
        """The walls on either side of it, if it is in a ruled grid. A double line counts once."""
        xs = sorted(x for x, low, _, high in self.walls if low <= piece.level <= high)
        xs = [x for n, x in enumerate(xs) if not n or x - xs[n - 1] > 5]
        if not 0 < (at := bisect_right(xs, piece.left + 1)) < len(xs):
            return None
        above = self.floors(piece.level, inf, piece.left, piece.right)
        below = self.floors(-inf, piece.level, piece.left, piece.right)
        # A frame is no grid: some wall must meet one of its floors in the middle.
        floors = above[:2] + below[-2:]
        meets = (
            f.left + 5 < x < f.right - 5 and low - 2 < f.level < high + 2
            for f in floors
            for x, low, _, high in self.walls
        )
        return (xs[at - 1], xs[at]) if any(meets) else None
