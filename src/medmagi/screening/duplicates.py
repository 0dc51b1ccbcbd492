"""Finds the records that report one paper, by look-ups: the time grows with their number."""

import html
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from medmagi.core.language import has_japanese, say
from medmagi.formats.citation import Citation

_MARKUP = re.compile(r"</?(?:i|b|em|sub|sup|inf|scp)>")
_INITIALS = re.compile(r"(?:[A-Z]\.?-?){1,3}|Jr\.?|\d\w\w|et|al\.?")
_NOBODY = re.compile(r"\W*(?:no author|anon(?:ymous)?\b|unknown|n/?a\W*$)", re.IGNORECASE)
# PubMed calls thousands of papers "[Not Available]".
_NO_TITLE = {"notavailable", "notitle", "notitleavailable", "untitled", "inprocesscitation", "na"}


class Marks(NamedTuple):
    """What a record can share with its duplicates. An empty mark matches nothing."""

    doi: str
    pmid: str
    title: str
    year_and_author: str

    @classmethod
    def of(cls, citation: Citation, within: str = "") -> "Marks":
        """Only records with the same `within` can match."""
        author = _surname(citation.authors)
        byline = f"{citation.year} {author}" if citation.year and author else ""
        title = _folded(citation.title)
        marks = citation.doi, citation.pmid, "" if title in _NO_TITLE else title, byline
        return cls(*(mark and within + mark for mark in marks))


class Link(NamedTuple):
    other: int
    """The index of a record that is kept."""

    @property
    def reason(self) -> str:
        return say("Duplicate of record {number}", number=self.other + 1)


class Duplicates(NamedTuple):
    merged: dict[int, Link]
    """Each record that is set aside, and the copy that is kept in its place."""
    possible: dict[int, Link]
    """Each record that is kept, but that a person should compare with another."""

    def original(self, index: int) -> int:
        return self.merged[index].other if index in self.merged else index


def find_duplicates(
    marks: Sequence[Marks],
    *,
    preferred: Collection[int] = (),
    rulings: Mapping[int, int | None] = {},
) -> Duplicates:
    """Of each group the first `preferred` record is kept, or else the first.

    A ruling on a record names the record that it duplicates, or None for "not a duplicate".
    """
    groups = find_groups(marks)
    for index, other in rulings.items():
        groups[index] = -1 - index if other is None else groups[other]
    kept: dict[int, int] = {}
    for index in [*sorted(preferred), *range(len(marks))]:
        kept.setdefault(groups[index], index)
    merged = {i: Link(kept[g]) for i, g in enumerate(groups) if kept[g] != i}
    return Duplicates(merged, {})


def find_groups(marks: Sequence[Marks]) -> list[int]:
    """For each record, the index of the first record of its group."""
    groups = _Groups(marks)
    for keys in ([m.doi for m in marks], [m.pmid for m in marks]):
        first: dict[str, int] = {}
        for index, key in enumerate(keys):
            if key:
                groups.join(first.setdefault(key, index), index)
    titled: dict[tuple[str, str], int] = {}
    for index, mark in enumerate(marks):
        if mark.title and mark.year_and_author:
            earlier = titled.setdefault((mark.title, mark.year_and_author), index)
            # One author's two letters called "Reply" differ only in their identifiers.
            if not groups.conflict(earlier, index):
                groups.join(earlier, index)
    return [groups.first(index) for index in range(len(marks))]


class _Groups:
    """A union-find that knows each group's DOI and PMID."""

    def __init__(self, marks: Sequence[Marks]) -> None:
        self._parent = list(range(len(marks)))
        self._identifiers = [mark.doi for mark in marks], [mark.pmid for mark in marks]

    def first(self, index: int) -> int:
        while (parent := self._parent[index]) != index:
            self._parent[index] = index = self._parent[parent]
        return index

    def join(self, one: int, other: int) -> None:
        first, second = sorted((self.first(one), self.first(other)))
        self._parent[second] = first
        for known in self._identifiers:
            known[first] = known[first] or known[second]

    def conflict(self, one: int, other: int) -> bool:
        a, b = self.first(one), self.first(other)
        return any(known[a] and known[b] and known[a] != known[b] for known in self._identifiers)


def _folded(text: str) -> str:
    """Without case, width, accents, markup or punctuation. HER2+ is still not HER2-."""
    letters = unicodedata.normalize("NFKD", _MARKUP.sub("", html.unescape(text).casefold()))
    return re.sub(r"[^\w+\u3099\u309a]|_", "", letters).lower()


def _surname(authors: str) -> str:
    """The same for "Curry Rogers, K.", "Curry Rogers K, Xu J" and "Kristina Curry Rogers"."""
    authors = unicodedata.normalize("NFKC", authors[:200])
    if _NOBODY.match(authors):
        return ""
    if has_japanese(authors[:1]):
        return _folded(authors)[:2]  # nothing marks where the surname ends
    words = re.split(r"[;,\n(]| and | & ", authors)[0].split()
    names = [word for word in words if not _INITIALS.fullmatch(word)]
    return _folded(names[-1] if names else max(words, key=len, default=""))
