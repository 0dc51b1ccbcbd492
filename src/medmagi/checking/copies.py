"""Detects a claim that copies a source sentence but changes a figure, a negation or a word.

Likeness is only ever grounds for a doubt. A claim in other words is left to the seats.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import NamedTuple

from medmagi.checking.figures import figures_in, is_same, readable
from medmagi.core.language import say
from medmagi.text.quantities import Quantity
from medmagi.text.terms import analyzer

# Each axis has its two ends. Words on different axes are never opposites: pain that
# "improved" also "decreased".
_AXES = {
    "size": (
        "increase raise rise rose elevate high higher highest more most greater large larger "
        "long longer longest prolong enhance maximum 増加 増大 増量 上昇 延長 増え 高い 高く 高か "
        "多い 多く 多か",
        "decrease reduce lower lowest low fall fell decline less least fewer small smaller short "
        "shorter shorten minimum 減少 減量 低下 短縮 減っ 低い 低く 低か 少な",
    ),
    "worth": (
        "improve better best good superior beneficial 改善 良好",
        "worsen worse worst poor inferior harmful 悪化 不良",
    ),
    "bound": ("> over above 以上", "< under below 以下 未満"),
    "sign": ("positive 陽性", "negative inverse 陰性"),
    "order": ("after later late 術後", "before earlier early 術前"),
    "age": ("older oldest", "younger youngest"),
}
_NEGATORS = frozenset(["not", "n't", "cannot", "no", "never", "neither", "without", "failed"])
_NEGATORS_AFTER = ("なかっ", "ない", "なく", "ません")
_UNSAID_WORDS = (
    "a an the any of in on at to for by with from as and or is are was were be been do does did "
    "has have had there it its this these we our s can could will would "
)
_UNSAID = frozenset(_UNSAID_WORDS.split())
_JAPANESE_POLES = [w for ends in _AXES.values() for w in " ".join(ends).split() if not w.isascii()]
_PIECE = re.compile(
    "|".join([*_JAPANESE_POLES, *_NEGATORS_AFTER, "[ァ-ヺー]+|[\u3400-\u9fff]"])
    + r"|n't|[a-zα-ωà-ÿ]+?(?=n't)|[a-zα-ωà-ÿ]+|[<>]"
)
_FEWEST_WORDS, _MOST_SWAPPED = 3, 2
# Aligning takes time with the square of the length, and no real sentence is longer.
_MOST_WORDS = 300
# How far the "no" of "no evidence that" may stand from its "that".
_REACH = 4


@dataclass(frozen=True)
class _Token:
    key: str
    """Its stem; for a word of direction, its axis; for a figure, "#"."""
    text: str
    sign: int = 0
    is_negated: bool = False
    figure: Quantity | None = None


class Alteration(NamedTuple):
    text: str
    reverses: bool
    """False where the two may still mean the same."""
    adds_negation: bool = False


def changed_copy(claim: str, sentences: Sequence[str]) -> tuple[int, Alteration] | None:
    """The place of the sentence that it copies, and what differs. One true copy clears it."""
    ours = _words(claim)
    if not 1 < len(ours) <= _MOST_WORDS:
        return None
    keys = {word.key for word in ours}
    changes = []
    for place, theirs in enumerate(map(_words, sentences)):
        if len(theirs) > _MOST_WORDS or len(keys - {w.key for w in theirs}) > _MOST_SWAPPED:
            continue
        if pairs := _aligned(ours, theirs):
            if not (change := _change(ours, theirs, pairs)):
                return None
            changes.append((len(theirs) - len(pairs), place, change))
    return min(changes)[1:] if changes else None


def _aligned(ours: Sequence[_Token], theirs: Sequence[_Token]) -> list[tuple[_Token, _Token]]:
    """Each of our words with its twin, if ours is a copy of theirs or of a part of it."""
    matcher = SequenceMatcher(None, [w.key for w in ours], [w.key for w in theirs], autojunk=False)
    blocks = matcher.get_matching_blocks()
    pairs = [(ours[b.a + n], theirs[b.b + n]) for b in blocks for n in range(b.size)]
    if len(pairs) == len(ours) and len(ours) >= min(_FEWEST_WORDS, len(theirs)):
        return pairs
    pairs = list(zip(ours, theirs, strict=True)) if len(ours) == len(theirs) else []
    swapped = sum(a.key != b.key for a, b in pairs)
    # With another subject and other figures too, it is a statement of its own.
    if any(a.figure and b.figure and not _agree(a.figure, b.figure) for a, b in pairs):
        return []
    return pairs if swapped <= min(_MOST_SWAPPED, len(pairs) // 2) else []


def _change(
    ours: Sequence[_Token], theirs: Sequence[_Token], pairs: list[tuple[_Token, _Token]]
) -> Alteration | None:
    if swapped := [(a, b) for a, b in pairs if a.key != b.key]:
        a, b = swapped[0]
        shorter, longer = sorted((a.text, b.text), key=len)
        is_opposite = longer.removesuffix(shorter) in ("un", "in", "im", "ir", "non", "ab", "dis")
        return Alteration(_in_place_of(a, b), is_opposite and a.is_negated == b.is_negated)
    for a, b in pairs if len(ours) == len(theirs) else ():
        if a.figure and b.figure and not _agree(a.figure, b.figure):
            return Alteration(_in_place_of(a, b), True)
    negated = sum(a.is_negated - b.is_negated for a, b in pairs)
    flipped = [(a, b) for a, b in pairs if a.sign != b.sign]
    if flipped:
        # "Did not raise" is true of what lowered, and two flips may undo each other.
        return Alteration(_in_place_of(*flipped[0]), len(flipped) == 1 and not negated)
    # A word that only the source has may be its own way of saying "not".
    if negated > 0 and len(ours) == len(theirs):
        return Alteration(say("It adds a negation that the source does not have."), True, True)
    return Alteration(say("It drops the source's negation."), True) if negated < 0 else None


def _agree(ours: Quantity, theirs: Quantity) -> bool:
    """In a copy, 2000 is no rounding of 2007."""
    is_near = ours.unit != theirs.unit or abs(ours.value - theirs.value) <= ours.step / 2
    is_near = is_near or ours.schedule != theirs.schedule or ours.is_frequency
    return is_near and is_same(ours, theirs) and ours.is_negative == theirs.is_negative


def _in_place_of(ours: _Token, theirs: _Token) -> str:
    if ours.text == theirs.text:
        return say("The source gives {dose} on another schedule.", dose=ours.text)
    return say("The source says {theirs}, not {ours}.", theirs=theirs.text, ours=ours.text)


@lru_cache(maxsize=4096)
def _words(sentence: str) -> tuple[_Token, ...]:
    words: list[_Token] = []
    negated = False
    for piece in _pieces(sentence):
        if isinstance(piece, Quantity):
            words.append(_Token("#", "-" * piece.is_negative + piece.text, 0, negated, piece))
            negated = False
        elif piece in _NEGATORS:
            negated = not negated
        elif piece in _NEGATORS_AFTER:
            words[-1:] = [replace(word, is_negated=not word.is_negated) for word in words[-1:]]
        elif piece == "that":
            negated = negated or any(word.is_negated for word in words[-_REACH:])
        elif piece not in _UNSAID:
            key, sign = _poles().get(_stem(piece), (_stem(piece), 0))
            words.append(_Token(key, f"“{piece}”" if sign else piece, sign, negated))
            # "Not significantly lower" negates "lower" too.
            negated = negated and piece.endswith("ly") and piece != "only"
    return tuple(words)


def _pieces(sentence: str) -> Iterator[str | Quantity]:
    text, position = readable(sentence), 0
    for figure in figures_in(sentence):
        yield from _PIECE.findall(text[position : figure.start].lower())
        yield figure
        position = max(position, figure.end)
    yield from _PIECE.findall(text[position:].lower())


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return next(iter(analyzer().analyze(word)), word) if word.isascii() else word


@cache
def _poles() -> dict[str, tuple[str, int]]:
    return {
        _stem(word): (axis, sign)
        for axis, ends in _AXES.items()
        for sign, words in zip((1, -1), ends, strict=True)
        for word in words.split()
    }
