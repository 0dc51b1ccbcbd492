"""The ruled lines of a page, as they part its text."""

from bisect import bisect_left, bisect_right

from medmagi.files.documents.pdf.lines import Piece
from medmagi.files.documents.pdf.words import Box

_TALLEST_CELL = 300


class Rules:
    def __init__(self, rules: list[Box]) -> None:
        self.walls = [rule for rule in rules if rule.height > max(rule.width, 6)]
        self._floors = sorted((r for r in rules if r.width > r.height), key=lambda r: r.bottom)
        self._levels = [floor.bottom for floor in self._floors]

    def floors(self, low: float, high: float, left: float, right: float) -> list[Box]:
        """The level rules between two heights that reach into this width."""
        level = self._floors[bisect_left(self._levels, low) : bisect_right(self._levels, high)]
        return [floor for floor in level if floor.left < right and left < floor.right]

    def walls_beside(self, piece: Piece) -> list[float]:
        """Left to right. A double line counts once."""
        level = piece.baseline + piece.size / 3
        xs = sorted(wall.left for wall in self.walls if wall.bottom <= level <= wall.top)
        return [x for n, x in enumerate(xs) if not n or x - xs[n - 1] > 5]

    def is_in_a_grid(self, piece: Piece) -> bool:
        xs = self.walls_beside(piece) if self.walls else []
        if len(xs) < 3 or not xs[0] <= piece.left + 1 < xs[-1]:
            return False
        level, across = piece.baseline, (piece.left, piece.right)
        at = bisect_right(xs, piece.left + 1)
        # A frame around a table, with a chart's axis beside it, is no grid.
        neighbours = (xs[n : n + 2] for n in (at - 2, at) if 0 <= n < len(xs) - 1)
        if not any(self._are_joined(left, right, level) for left, right in neighbours):
            return False
        above = self.floors(level, level + _TALLEST_CELL, *across)
        below = self.floors(level - _TALLEST_CELL, level, *across)
        return bool(above and below) and above[0].bottom - below[-1].bottom < _TALLEST_CELL

    def _are_joined(self, left: float, right: float, level: float) -> bool:
        low, high = level - _TALLEST_CELL, level + _TALLEST_CELL
        return all(self.floors(low, high, x, x + 1) for x in (left + 4, right - 4))
