"""The records under review, with their duplicates and the decisions that a person has made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.record import Record
from medmagi.files.tables.rows import letters_of
from medmagi.review.decisions.choice import Choice, Said
from medmagi.review.decisions.rows import DISTINCT, DUPLICATE, is_spoilt_copy, marked_rows
from medmagi.review.duplicates import Duplicates, find_duplicates
from medmagi.review.record_store import RecordStore
from medmagi.store.reviews import StoredDecision

_NOTHING_SAID = Choice(made=0)
_OF_DUPLICATES = ("record_number", "human_decision", "duplicate_of", "not_duplicate_of")
_Name = tuple[str, str]


class Decisions:
    def __init__(self, stored: RecordStore) -> None:
        self.stored = stored
        self.everything = range(len(stored.cards))
        self.readable = {index for index, card in enumerate(stored.cards) if card.tokens}
        self._index_of = {card.key: index for index, card in enumerate(stored.cards)}
        self._overrides: dict[int, int | None] = {}
        self.found = self._find_duplicates()
        """The duplicates by the rules alone; `duplicates` follows a person's decisions too."""
        self.duplicates = self.found
        self.choices: dict[int, Choice] = {}
        self._of_copies: dict[int, Choice] = {}
        self.take(dict(self._decided_in_exports()))

    def choice(self, index: int) -> Choice:
        """A paper that was decided on stays decided when a later file brings a fuller copy."""
        own = self.choices.get(index, _NOTHING_SAID)
        of_a_copy = self._of_copies.get(index)
        return of_a_copy if of_a_copy and of_a_copy.made > own.made else own

    def was_written(self, index: int, cell: str) -> bool:
        """Whether an output has held this decision or note, so that it is no news in a file."""
        return False

    def keys_of(self, index: int) -> list[str]:
        """Of every copy of this paper, its own first."""
        copies = [i for i, link in self.duplicates.merged.items() if link.other == index]
        return [self.stored.cards[each].key for each in (index, *copies)]

    def indexes_of(self, keys: Iterable[str]) -> list[int]:
        """Leaves out the records that are gone."""
        return [self._index_of[key] for key in keys if key in self._index_of]

    def choice_for(
        self,
        index: int,
        said: Said,
        *,
        of: int | None = None,
        note: str = "",
        blind: bool = False,
        apart: bool = False,
    ) -> Choice:
        """The decision that a person means by `said`. Nothing changes until it is taken.

        `blind` is whether its votes were never shown. `apart` is whether they also say that it is
        no duplicate.
        """
        earlier = self.choices.get(index, _NOTHING_SAID)
        link = self.duplicates.merged.get(index) or self.duplicates.possible.get(index)
        link = link or self.found.merged.get(index) or self.found.possible.get(index)
        if said == "undo":
            return Choice(blind=earlier.blind, note=note)
        if said == "distinct":
            return Choice(decision=earlier.decision, distinct=True, blind=earlier.blind, note=note)
        if said == "duplicate":
            other = link.other if of is None and link else of
            if other is None or other == index or other not in self.everything:
                raise InputError(
                    say("Say which record number {number} is a duplicate of.", number=index + 1)
                )
            return Choice(duplicate_of=self.stored.cards[other].key, blind=earlier.blind, note=note)
        return Choice(
            decision=said,
            distinct=earlier.distinct or apart or index in self.duplicates.merged,
            blind=earlier.blind or (said if blind and not earlier.decision else None),
            note=note,
        )

    def take(self, choices: Mapping[int, Choice]) -> None:
        self.choices = {**self.choices, **choices}
        overrides: dict[int, int | None] = {}
        for index, choice in self.choices.items():
            if choice.distinct:
                overrides[index] = None
            elif choice.duplicate_of in self._index_of:
                overrides[index] = self._index_of[choice.duplicate_of]
        if overrides != self._overrides:
            self._overrides = overrides
            self.duplicates = self._find_duplicates()
        copies = self.duplicates.merged
        decided = (i for i in self.choices.keys() & copies.keys() if self.choices[i].decision)
        in_order = sorted(decided, key=lambda index: self.choices[index].made)
        self._of_copies = {copies[index].other: self.choices[index] for index in in_order}

    def restore(self, kept: Iterable[StoredDecision]) -> int:
        """Take stored decisions, the later over the earlier. Returns how many fit no record."""
        latest = {key: Choice.model_validate_json(saved) for key, _, saved in kept}
        if latest.keys() - self._index_of.keys():
            for index, key in enumerate(self.stored.keys_without_pmids()):
                self._index_of.setdefault(key, index)
        known = sorted(latest.keys() & self._index_of.keys(), key=lambda key: latest[key].made)
        self.take({self._index_of[key]: latest[key] for key in known})
        return sum(c.says_something for key, c in latest.items() if key not in self._index_of)

    def to_store(self, choices: Mapping[int, Choice]) -> list[StoredDecision]:
        cards = self.stored.cards
        return [(cards[i].key, c.made, c.model_dump_json()) for i, c in choices.items()]

    def _find_duplicates(self) -> Duplicates:
        records = [card.normalized for card in self.stored.cards]
        return find_duplicates(records, preferred=self.readable, overrides=self._overrides)

    def _decided_in_exports(self) -> Iterator[tuple[int, Choice]]:
        """An input may be an earlier output, whose papers a person has merged or kept apart."""
        start = 0
        for export, file in zip(self.stored.exports, self.stored.files, strict=True):
            path = export.path
            try:
                rows = [
                    [row.word(name) for name in _OF_DUPLICATES]
                    for row in takewhile(lambda r: r.has("record_number"), marked_rows(path, None))
                ]
            except InputError:
                rows = []  # it is no output of ours
            rows = rows if len(rows) == file.records else []
            index_of = {number: index for index, (number, *_) in enumerate(rows, start)}
            for index, (_, said, original, apart) in enumerate(rows, start):
                if said == DISTINCT or apart:
                    yield index, Choice(distinct=True)
                elif said == DUPLICATE and original in index_of:
                    yield index, Choice(duplicate_of=self.stored.cards[index_of[original]].key)
            start += file.records


class RecordFinder:
    """Finds the record that a person means, by its number, PMID, DOI or title."""

    def __init__(self, decisions: Decisions) -> None:
        self._decisions, self._record = decisions, decisions.stored.record

    def numbered(self, number: int, cited: Record) -> int | None:
        """None if that record is plainly another paper: numbers shift when the files change."""
        if number - 1 not in self._decisions.everything:
            return None
        numbered = self._record(number - 1)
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
        return sorted(set(map(self._decisions.duplicates.original, self._candidates(cited))))

    def _candidates(self, cited: Record) -> set[int]:
        """Each name narrows the last, since a supplement's abstracts share one DOI."""
        found: set[int] = set()
        for name in _names(cited):
            named = set(self._by_name.get(name, ()))
            found = found & named or found or named
        found = {index for index in found if not _is_another(cited, self._record(index))}
        return {i for i in found if self._record(i).year == cited.year} or found

    @cached_property
    def _by_name(self) -> dict[_Name, list[int]]:
        named = defaultdict(list)
        for index in self._decisions.everything:
            for name in _names(self._record(index)):
                named[name].append(index)
        return named


def _names(cited: Record) -> Iterator[_Name]:
    names = {"pmid": cited.pmid, "doi": cited.doi, "title": letters_of(cited.title)}
    return ((kind, name) for kind, name in names.items() if name)


def _is_another(one: Record, other: Record) -> bool:
    """Two letters called "Reply" differ only in their identifiers."""
    pairs = [pair for pair in ((one.pmid, other.pmid), (one.doi, other.doi)) if all(pair)]
    return bool(pairs) and pairs[0][0] != pairs[0][1]
