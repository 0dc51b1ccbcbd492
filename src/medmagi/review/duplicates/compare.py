"""Compares two records field by field."""

import re
from difflib import SequenceMatcher
from enum import IntEnum
from typing import NamedTuple

from medmagi.review.duplicates.normalize import GREEK, Normalized

_TYPO_LETTERS = 2
_SHORTEST_MISSPELT = 5
_ISSUES_IN_A_VOLUME = 60
_ONE_DIGIT = set("123456789")
_TURNS_THE_SENSE = {"+", "non"}


class Match(IntEnum):
    DIFFERENT = 0
    UNKNOWN = 1
    """One of the two does not say."""
    SIMILAR = 2
    NEAR = 3
    """Two titles differ in a word or two, and not in a number."""
    PART = 4
    """One title is the other with words added, such as a subtitle."""
    SAME = 5


class Likeness(NamedTuple):
    pmid: Match
    doi: Match
    registration: Match
    title: Match
    authors: Match
    year: Match
    journal: Match
    volume: Match
    issue: Match
    pages: Match
    abstract: Match

    @classmethod
    def of(cls, a: Normalized, b: Normalized) -> "Likeness":
        return cls(
            _equal(a.pmid, b.pmid),
            _dois(a.doi, b.doi),
            _equal(a.registration, b.registration),
            _titles(a.title, b.title),
            _authors(a, b),
            # A paper is often online the year before it is printed.
            Match.SIMILAR if abs(a.year - b.year) == 1 else _equal(a.year, b.year),
            _journals(a.journal, b.journal),
            _equal(a.volume, b.volume),
            _issues(a.issue, b.issue),
            _pages(a, b),
            _abstracts(a.abstract, b.abstract),
        )


def _equal(a: object, b: object) -> Match:
    if not a or not b:
        return Match.UNKNOWN
    return Match.SAME if a == b else Match.DIFFERENT


def _issues(a: int, b: int) -> Match:
    """A high one may be an article's number in the wrong field."""
    return Match.UNKNOWN if a != b and max(a, b) > _ISSUES_IN_A_VOLUME else _equal(a, b)


def _dois(a: str, b: str) -> Match:
    """Exports mangle the brackets and dashes in a DOI."""
    if a and b and a != b:
        a, b = (re.sub(r"[^a-z\d]+", ".", doi).strip(".") for doi in (a, b))
    return _equal(a, b)


def _titles(a: str, b: str) -> Match:
    if (plain := _equal(a.replace(" ", ""), b.replace(" ", ""))) != Match.DIFFERENT:
        return plain
    one, other = sorted((a.split(), b.split()), key=lambda words: (len(words), words))
    if len(set(one) & set(other)) < len(set(one)) / 2:
        return Match.DIFFERENT
    lacking, added = _differences(one, other)
    if _TURNS_THE_SENSE & (set(one) ^ set(other)) & {*lacking, *added}:
        return Match.SIMILAR
    if set(lacking) <= set(added):  # or only moved
        if _ONE_DIGIT & set(other[-2:]) & set(added):
            return Match.SIMILAR  # a sequel: "part 2", 第2報
        return Match.PART if added else Match.SAME
    renumbered = any(map(str.isdecimal, lacking)) and any(map(str.isdecimal, added))
    return Match.SIMILAR if renumbered or len(lacking) > len(one) / 5 else Match.NEAR


def _differences(short: list[str], long: list[str]) -> tuple[list[str], list[str]]:
    """The words that only the shorter title has, and those that only the longer has."""
    lacking, added = [], []
    for kind, i, j, k, m in SequenceMatcher(None, short, long, autojunk=False).get_opcodes():
        left, right = "".join(short[i:j]), "".join(long[k:m])
        if kind != "equal" and not _is_misspelling(left, right):
            is_cut_off = j == len(short) > 8 and left.isalpha() and right.startswith(left)
            lacking += [] if is_cut_off else short[i:j]
            added += long[k:m]
    return lacking, added


def _is_misspelling(a: str, b: str) -> bool:
    """Never of a number or a short word: "type 1" is not "type 2", nor "male" "female"."""
    short, long = sorted((a, b), key=len)
    if a == b or (long in GREEK.values() and short in (long[0], "ss")):  # ß is typed for β
        return True
    if len(short) < _SHORTEST_MISSPELT or a[0] != b[0]:
        return False
    if re.sub(r"\D", "", a) != re.sub(r"\D", "", b):
        return False
    shared = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return len(a) + len(b) - 2 * shared <= _TYPO_LETTERS


def _authors(a: Normalized, b: Normalized) -> Match:
    """By the list that is better found in the other, since one may lack forenames or be cut."""
    if (plain := _equal(a.authors, b.authors)) != Match.DIFFERENT:
        return plain
    share, same_first = _overlap(a.authors, b.authors), _overlap(a.first_author, b.first_author) > 0
    if share >= 0.6 and same_first:
        return Match.SAME
    return Match.SIMILAR if share >= 0.6 or (share >= 0.3 and same_first) else Match.DIFFERENT


def _overlap(a: str, b: str) -> float:
    one, other = a.split(), b.split()
    return max(_share_found(one, other), _share_found(other, one)) if one and other else 0


def _share_found(names: list[str], among: list[str]) -> float:
    joined = "".join(among)
    return sum(name in (joined if len(name) > 3 else among) for name in names) / len(names)


def _journals(a: str, b: str) -> Match:
    if (plain := _equal(a.replace(" ", ""), b.replace(" ", ""))) != Match.DIFFERENT:
        return plain
    short, long = sorted((a.split(), b.split()), key=len)
    if all(map(_abbreviates, short, long)):
        return Match.SAME if len(short) == len(long) else Match.SIMILAR
    initials = "".join(word[0] for word in long)
    if len(short[0]) > 2 and initials.startswith(short[0]):
        return Match.SIMILAR
    rest = iter(long)
    within = len(short) > 1 and all(any(_abbreviates(w, each) for each in rest) for w in short)
    return Match.SIMILAR if within else Match.DIFFERENT


def _abbreviates(a: str, b: str) -> bool:
    """As "natl" does "national"."""
    short, long = sorted((a, b), key=len)
    letters = iter(long)
    return short[0] == long[0] and all(letter in letters for letter in short)


def _pages(a: Normalized, b: Normalized) -> Match:
    one, other = a.pages, b.pages
    if not one or not other:
        return Match.UNKNOWN
    if one.first == other.first:
        return Match.SAME
    if one.last == other.last and one.first < one.last and other.first < other.last:
        return Match.SIMILAR
    # An online article has a number, which some databases give in place of its pages "1-12".
    early, late = sorted((one, other))
    # And one that is still in press is paged from 1 too.
    is_unpaged = late.first == late.last or not (a if early is one else b).volume
    return Match.UNKNOWN if early.first == 1 and is_unpaged else Match.DIFFERENT


def _abstracts(a: bytes, b: bytes) -> Match:
    if (plain := _equal(a, b)) != Match.DIFFERENT:
        return plain
    one, other = memoryview(a).cast("I"), memoryview(b).cast("I")
    # Both samples hold every word that hashes below the smaller of their ends.
    end = min(one[-1], other[-1])
    fewer = min(sum(word <= end for word in sample) for sample in (one, other))
    share = len(set(one) & set(other)) / max(fewer, 1)
    return Match.SAME if share >= 0.9 else Match.SIMILAR if share >= 0.5 else Match.DIFFERENT
