"""Finds the record that a person means, by its number, PMID, DOI or title."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from medmagi.files.citations.record import Record
from medmagi.files.tables.rows import letters_of
from medmagi.review.marked_files import is_spoilt_copy
from medmagi.review.screening.review import Review

_Name = tuple[str, str]


class Finder:
    def __init__(self, review: Review) -> None:
        self._review = review

    def numbered(self, number: int, cited: Record) -> int | None:
        """None if that record is plainly another paper: numbers shift when the files change."""
        if number - 1 not in self._review.everything:
            return None
        numbered = self._citation(number - 1)
        if is_spoilt_copy(cited.title, numbered.title):
            cited = replace(cited, title=numbered.title)
        given, own = dict(_names(cited)), dict(_names(numbered))
        shared = [kind for kind in given if kind in own]
        if not shared or all(given[kind] == own[kind] for kind in shared):
            return number - 1
        # A spreadsheet may have spoilt one of them, as long as the rest fit no record better.
        return number - 1 if number - 1 in self._candidates(cited) else None

    def papers(self, cited: Record) -> list[int]:
        """The kept copy of each paper that fits."""
        return sorted(set(map(self._review.duplicates.original, self._candidates(cited))))

    def _candidates(self, cited: Record) -> set[int]:
        """Each name narrows the last, since a supplement's abstracts share one DOI."""
        found: set[int] = set()
        for name in _names(cited):
            named = set(self._by_name.get(name, ()))
            found = found & named or found or named
        found = {index for index in found if not _is_another(cited, self._citation(index))}
        return {i for i in found if self._citation(i).year == cited.year} or found

    def _citation(self, index: int) -> Record:
        return self._review.stored.record(index)

    @cached_property
    def _by_name(self) -> dict[_Name, list[int]]:
        named = defaultdict(list)
        for index in self._review.everything:
            for name in _names(self._citation(index)):
                named[name].append(index)
        return named


def _names(cited: Record) -> Iterator[_Name]:
    names = {"pmid": cited.pmid, "doi": cited.doi, "title": letters_of(cited.title)}
    return ((kind, name) for kind, name in names.items() if name)


def _is_another(one: Record, other: Record) -> bool:
    """Two letters called "Reply" differ only in their identifiers."""
    pairs = [pair for pair in ((one.pmid, other.pmid), (one.doi, other.doi)) if all(pair)]
    return bool(pairs) and pairs[0][0] != pairs[0][1]
