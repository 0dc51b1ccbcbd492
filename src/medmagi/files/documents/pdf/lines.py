"""Joins words into pieces of lines, without watermarks, ruby text and line numbers.

Plain extraction turns a typeset 10⁹ into 109, and 1½ into 112.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import TypeVar

from medmagi.core.language import JAPANESE_LETTERS
from medmagi.files.documents.pdf.words import Box, Word

JAPANESE = re.compile(f"[{JAPANESE_LETTERS}、。（）]")
CAPTION = re.compile(r"(?i)(?:table|fig(?:ure|\.)?|box) ?[A-Z]?\d|[表図][ \d]")
FIGURE = re.compile(r"[-−–+<>≤≥~≈]? ?\.?\d(?!\d*% ?C)")
_CAN_BE_RAISED = re.compile(r"[\d\-−–+,.]+|[a-z](?:,[a-z])*")
# A bullet, a box or an item's number belongs with what follows it.
_MARKER = re.compile(
    r"[\Wo]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]|\[\d+\]|（.{1,2}）|\d(?:\.\d+){2,}"
)
# Gaps, in ems: the least that is a space, that may part two cells, and that always does.
_SPACE, _NARROW, _WIDE = 0.12, 0.6, 1.5
_FARTHEST_ITEM = 3.5
_KANA = re.compile("[ぁ-ヿ]+")

Item = TypeVar("Item")


@dataclass(eq=False)
class Piece:
    words: list[Word]

    def __post_init__(self) -> None:
        main = self.words[0]
        if main.run is not self.words[-1].run:
            main = max(self.words, key=lambda word: word.run.size * len(word.text) ** 0.1)
        self.size, self.baseline, self.font = main.run.size or 1, main.baseline, main.run.font
        self.left, self.right = self.words[0].left, self.words[-1].right
        self.first, self.last = self.words[0].rank, self.words[-1].rank
        self.middle, self.level = (self.left + self.right) / 2, self.baseline + 0.3 * self.size
        low = self.level - self.size / 2
        self.box = Box(self.left, low, self.right, low + self.size)

    @cached_property
    def text(self) -> str:
        base, *rest = self.words
        if all(word.run is base.run and word.space == " " for word in rest):
            return " ".join([word.text for word in self.words])
        parts, last, was_raised = [base.text], base, False
        for word in rest:
            is_raised = word.run is not base.run and _is_raised(word, base, last)
            if not is_raised:
                parts += [_space(last, word), word.text]
                is_level = abs(word.baseline - self.baseline) < 0.1 * self.size
                base = word if is_level or (parts[-2] and word.text[:1].isalnum()) else base
            elif not base.text.endswith(tuple(".,;:。、")):
                # After a full stop or a comma, raised digits point to the reference list.
                parts += ["^" * (not was_raised), re.sub("[−–]", "-", word.text)]
            last, was_raised = word, is_raised
        return "".join(parts)

    @property
    def runs_on(self) -> bool:
        """Whether it reads as the rest of the line above. "eGFR" does not."""
        word = self.text.split(" ")[0]
        return (word.islower() and word[0].isalpha()) or word.startswith(("(", "[", "（"))

    @cached_property
    def is_a_figure(self) -> bool:
        """As "12.3 (4.5)" and "5 mg daily" are, but not a phrase that begins with a number."""
        text = self.text
        is_cut = text.count("(") != text.count(")") or text.endswith(("±", " to", ",", "–"))
        if is_cut or not FIGURE.match(text):
            return False
        return len(re.findall(r"[^\W\dぁ-鿿]{3,}|[ぁ-鿿]{3}", text)) < 2

    def follows(self, other: "Piece") -> bool:
        """Further along the same line."""
        drop = abs(self.baseline - other.baseline) / 0.7
        return self.left > other.left and (drop < self.size or drop < other.size)

    def is_full(self, below: "Piece", margin: float) -> bool:
        """A line wraps only when its next word would not fit."""
        word = below.box.width * (len(below.text.split(" ")[0]) + 2) / len(below.text)
        return self.right + word > margin

    def is_flush_with(self, other: "Piece") -> bool:
        edges = self.left - other.left, self.middle - other.middle, self.right - other.right
        return min(map(abs, edges)) < 1


Lines = list[list[Piece]]


def split_where(items: list[Item], is_apart: Callable[[Item, Item], bool]) -> list[list[Item]]:
    starts = [n for n, (a, b) in enumerate(pairwise(items), 1) if is_apart(a, b)]
    return [items[start:end] for start, end in pairwise([0, *starts, len(items)]) if items]


def pieces_of(words: list[Word], walls: list[Box]) -> list[Piece]:
    """In stored order. `walls` are the upright rules."""
    lines = list(_lines(words))
    # A raised note or power may be stored apart from the word that it follows.
    for stray in (each for each in lines if len(each) == 1 and len(each[0].text) < 4):
        near = (line for line in lines if line and abs(line[0].baseline - stray[0].baseline) < 30)
        ends = ((line, n, word) for line in near for n, word in enumerate(line, 1))
        for line, at, word in ends:
            if abs(stray[0].left - word.right) < 1 and _is_raised(stray[0], word, word):
                line.insert(at, stray.pop())
                break
    for rank, word in enumerate(word for line in lines for word in line):
        word.rank = rank
    return [piece for line in lines if line for piece in _cut(line, walls)]


def lines_of(pieces: list[Piece]) -> list[list[Piece]]:
    """Top to bottom, and left to right."""
    lines: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: -piece.level):
        # By their middles, so that a raised note's letter stays on its line.
        if lines and lines[-1][0].level - piece.level < 0.5 * max(lines[-1][0].size, piece.size):
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return [sorted(line, key=lambda piece: piece.left) for line in lines]


def around(items: Iterable[Piece | Box]) -> Box:
    boxes = (each.box if isinstance(each, Piece) else each for each in items)
    lefts, lows, rights, highs = zip(*boxes, strict=True)
    return Box(min(lefts), min(lows), max(rights), max(highs))


def _lines(words: list[Word]) -> Iterator[list[Word]]:
    line, base = [words[0]], words[0]
    for word in words[1:]:
        last = line[-1]
        if word.run is last.run is base.run and word.left > last.right:
            line.append(word)
            continue
        size = max(base.run.size, word.run.size)
        if abs(word.baseline - base.baseline) > 0.62 * size or word.left < last.left - 0.3 * size:
            yield line
            line, base = [word], word
        elif last.text == "+" and word.text in "−-–" and word.left < (last.left + last.right) / 2:
            line[-1] = replace(last, text="±")  # drawn as one sign over the other
        elif word.baseline < last.baseline and last is not base and _is_a_fraction(last, word):
            line[-1] = replace(word, text=f"{last.text}/{word.text}", baseline=base.baseline)
            line[-1].space = " "
        else:
            line.append(word)
            base = word if word.run.size > 0.85 * base.run.size else base
    yield line


def _is_a_fraction(top: Word, bottom: Word) -> bool:
    is_under = top.baseline - bottom.baseline > 0.7 * top.run.size
    is_centred = abs(top.box.middle - bottom.box.middle) < top.run.size / 4
    return is_under and is_centred and (top.text + bottom.text).isdecimal()


def _cut(line: list[Word], walls: list[Box]) -> Iterator[Piece]:
    size, level = max([word.run.size for word in line]) or 1, line[0].baseline
    gaps = [(b.left - a.right) / size for a, b in pairwise(line)]
    across = [wall.left for wall in walls if wall.bottom <= level + size / 3 <= wall.top]
    # The spaces of a justified line are wide, but all alike.
    least = min(_WIDE, max(_NARROW, 2.2 * min([g for g in gaps if g > _SPACE] or [0])))
    start = 0
    narrowest = _SPACE if across else least
    for end, gap in [(end, gap) for end, gap in enumerate(gaps, 1) if gap > narrowest]:
        before = line[end - 1]
        is_walled = any(before.right - 1 <= x <= line[end].left for x in across)
        is_a_label = not start and (
            before.text.endswith((":", "："))
            or (end < 4 and CAPTION.match(" ".join(word.text for word in line[:end])))
        )
        is_a_marker = end == 1 and gap < _FARTHEST_ITEM and _MARKER.fullmatch(before.text)
        if is_a_label or not (is_walled or (gap > least and not is_a_marker)):
            continue
        yield Piece(line[start:end])
        start = end
    yield Piece(line[start:])


def _is_raised(word: Word, base: Word, last: Word) -> bool:
    size = base.run.size
    return (
        0.15 * size < word.baseline - base.baseline < 0.7 * size
        and word.run.size < 1.05 * size
        # A number in the next cell of a table may stand higher too, but it stands apart.
        and word.left - last.right < 0.17 * size
        and _CAN_BE_RAISED.fullmatch(word.text) is not None
    )


def _space(last: Word, word: Word) -> str:
    # PDFium takes the step to or from a raised character for a new line.
    if word.space and "\n" not in word.space:
        return " "
    gap = (word.left - last.right) / (max(last.run.size, word.run.size) or 1)
    return " " if gap > (_SPACE if word.space else 0.25) else ""


def without_asides(words: list[Word]) -> list[Word]:
    """Of words that run one way: watermarks, the readings of kanji, and line numbers."""
    sizes = [word.run.size for word in words]
    size, largest = median(sizes), max(sizes)
    gone = {*_line_numbers(words, size)}
    for word in words:
        if word.run.size > 3 * size:
            under = (w for w in words if w.run.size < 2 * size and word.box.holds_middle_of(w.box))
            gone.update([word] * (next(under, None) is not None))
        elif word.run.size < 0.7 * largest and _KANA.fullmatch(word.text):
            gone.update([word] * any(_glosses(word, other) for other in words))
    return [word for word in words if word not in gone]


def _glosses(small: Word, base: Word) -> bool:
    is_over = 0.7 * base.run.size < small.baseline - base.baseline < 1.3 * base.run.size
    return is_over and small.run.size <= 0.65 * base.run.size and small.box.overlaps(base.box)


def _line_numbers(words: list[Word], size: float) -> list[Word]:
    """Numbers that rise evenly down a margin, where nothing else is, beside running text."""
    figures = [word for word in words if word.text.isdecimal() and len(word.text) < 6]
    figures.sort(key=lambda word: word.left)
    for margin in split_where(figures, lambda a, b: b.left - a.left > size):
        margin.sort(key=lambda word: -word.baseline)
        steps = Counter(int(b.text) - int(a.text) for a, b in pairwise(margin))
        if max(steps[1], steps[5], steps[10]) >= max(3, 0.8 * len(margin) - 1):
            # A running head or a footer may stand further out than the text does.
            levels = sorted({round(word.baseline) for word in words})
            edge = 2 if len(levels) > 10 else 0
            low, high = levels[edge] - 1, levels[-1 - edge] + 1
            text = [word for word in words if low < word.baseline < high and word not in margin]
            strip = around([word.box for word in margin]).grown(0.6 * size)
            is_left = all(word.left > strip.right for word in text)
            is_apart = is_left or all(word.right < strip.left for word in text)
            if is_apart and not _is_in_columns(text, size):
                return margin
    return []


def _is_in_columns(words: list[Word], size: float) -> bool:
    """Then the numbers are a table's days or steps."""
    gaps = (b.left - a.right for a, b in pairwise(words) if abs(a.baseline - b.baseline) < 1)
    lines = len({round(word.baseline) for word in words})
    return sum(gap > 1.5 * size for gap in gaps) > lines / 2 or len(words) < 3 * lines
