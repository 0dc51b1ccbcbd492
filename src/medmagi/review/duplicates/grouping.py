"""Groups matching records, with a reason for each link, and applies manual decisions."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from medmagi.core.language import say
from medmagi.review.duplicates.compare import Likeness, Match
from medmagi.review.duplicates.normalize import Normalized
from medmagi.review.duplicates.rules import Sameness, contradicts, sameness

_MEMBERS_COMPARED = 6
_NEIGHBOURS = 8
_END_OF_TITLE = 16


class Link(NamedTuple):
    other: int
    """The index of a record that is kept."""
    likeness: Likeness | None
    """None where a person made the link."""
    possible: bool = False

    @property
    def reason(self) -> str:
        why = _in_words(self.likeness) if self.likeness else say("a person said so")
        if self.possible:
            return say(
                "Possible duplicate of record {number}: {why}", number=self.other + 1, why=why
            )
        return say("Duplicate of record {number}: {why}", number=self.other + 1, why=why)


class Duplicates(NamedTuple):
    merged: dict[int, Link]
    """Each record that is set aside, and the copy that is kept in its place."""
    possible: dict[int, Link]
    """Each record that is kept, but that a person should compare with another."""

    def original(self, index: int) -> int:
        return self.merged[index].other if index in self.merged else index


class _MatchedPair(NamedTuple):
    sameness: Sameness
    agreeing: int
    one: int
    other: int


def find_duplicates(
    records: Sequence[Normalized],
    *,
    preferred: Collection[int] = (),
    overrides: Mapping[int, int | None] = {},
) -> Duplicates:
    """Of each group the first `preferred` record is kept, or else the first.

    An override of a record names the record that it duplicates, or None for "not a duplicate".
    """
    pairs, preferred = _matching(records), set(preferred)
    groups = _Groups(records, preferred)
    groups.join_all(pairs)
    if overrides:
        by_rules, groups = groups, _Groups(records, preferred)
        groups.obey(overrides, by_rules)
        groups.join_all(pairs)
    merged = {}
    for index, own in enumerate(records):
        if (kept := groups.kept(index)) != index:
            is_manual = overrides.get(index) is not None
            merged[index] = Link(kept, None if is_manual else Likeness.of(own, records[kept]))
    possible: dict[int, Link] = {}
    for pair in pairs:
        earlier, later = sorted((groups.kept(pair.one), groups.kept(pair.other)))
        if earlier != later and later not in possible and not groups.is_settled(earlier, later):
            possible[later] = Link(earlier, Likeness.of(records[later], records[earlier]), True)
    return Duplicates(merged, dict(sorted(possible.items())))


def _matching(records: Sequence[Normalized]) -> list[_MatchedPair]:
    """The surest first, so that a bare record joins the paper that it is most like."""
    pairs = []
    for one, other in _candidate_pairs(records):
        like = Likeness.of(records[one], records[other])
        if found := sameness(records[one], records[other], like):
            pairs.append(_MatchedPair(found, sum(like), one, other))
    return sorted(pairs, key=lambda pair: (-pair.sameness, -pair.agreeing))


def _letters(record: Normalized) -> str:
    return record.title.replace(" ", "")


def _first_name(record: Normalized) -> str:
    return record.authors.partition(" ")[0]


# Two copies may differ in any field, so each key does without some.
_KEYS: tuple[Callable[[Normalized], tuple[Hashable, ...]], ...] = (
    lambda m: (m.pmid,),
    lambda m: (m.doi,),
    lambda m: (m.registration,),
    lambda m: (_letters(m),),
    lambda m: (_first_name(m), _letters(m)[:_END_OF_TITLE]),
    lambda m: (_first_name(m), _letters(m)[-_END_OF_TITLE:]),
    lambda m: (_first_name(m), m.year, m.pages and m.pages.first),
    lambda m: (m.journal[:1] or "?", m.volume, m.pages and m.pages.first),
    lambda m: (m.year, m.volume, m.pages and m.pages.first < m.pages.last and m.pages),
    lambda m: (m.abstract[:32],),
)


def _candidate_pairs(records: Sequence[Normalized]) -> list[tuple[int, int]]:
    """Found by look-ups, so that time grows with the number of records. The earlier is first."""
    return sorted({pair for key in _KEYS for pair in _sharing(records, key)})


def _sharing(
    records: Sequence[Normalized], key_of: Callable[[Normalized], tuple[Hashable, ...]]
) -> Iterator[tuple[int, int]]:
    blocks: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, each in enumerate(records):
        if all(key := key_of(each)):
            blocks[each.within, key].append(index)
    for block in blocks.values():
        if len(block) > _NEIGHBOURS:
            # Thousands may be called "Editorial". Sorting puts the copies among them side by side.
            block.sort(key=lambda index: _order(records[index]))
        for place, one in enumerate(block[:-1], 1):
            for other in block[place : place + _NEIGHBOURS]:
                yield min(one, other), max(one, other)


def _order(record: Normalized) -> tuple[object, ...]:
    return _letters(record), _first_name(record), record.year, record.volume, record.pages or ()


class _Groups:
    """A union-find whose root is the copy to keep."""

    def __init__(self, records: Sequence[Normalized], preferred: Collection[int]) -> None:
        self._records = records
        self._preferred = preferred
        self._parent = list(range(len(records)))
        self._members: dict[int, list[Normalized]] = {}
        self._pinned: set[int] = set()
        """Kept whatever the rules say."""
        self._cleared: set[int] = set()
        """Those of them that a person called no duplicate."""
        self._chosen: set[int] = set()
        """Those that a person named as the original of another."""

    def kept(self, index: int) -> int:
        while (parent := self._parent[index]) != index:
            self._parent[index] = index = self._parent[parent]
        return index

    def is_settled(self, earlier: int, later: int) -> bool:
        return later in self._cleared or {earlier, later} <= self._pinned

    def obey(self, overrides: Mapping[int, int | None], by_rules: "_Groups") -> None:
        self._cleared = {index for index, other in overrides.items() if other is None}
        # The copy that stood in for a cleared record must not become its duplicate in turn.
        standing = {by_rules.kept(index) for index in self._cleared}
        self._pinned = self._cleared | {index for index in standing if index not in overrides}
        self._chosen = {i for i in overrides.values() if i is not None} - overrides.keys()
        for index, other in overrides.items():
            if other is not None:
                self._join(self.kept(index), self.kept(other))
                self._members[self.kept(index)] = []  # how they differ is no longer an objection

    def join_all(self, pairs: Sequence[_MatchedPair]) -> None:
        for pair in pairs:
            one, other = self.kept(pair.one), self.kept(pair.other)
            if pair.sameness > Sameness.POSSIBLE and one != other and self._fit(one, other, pair):
                self._join(one, other)

    def _fit(self, one: int, other: int, pair: _MatchedPair) -> bool:
        """A record that matches two papers must not make them one."""
        if one in self._pinned and other in self._pinned:
            return False
        linked = {self._records[pair.one], self._records[pair.other]}
        others = [
            (a, b) for a in self._sample(one) for b in self._sample(other) if {a, b} != linked
        ]
        for a, b in others:
            like = Likeness.of(a, b)
            if sameness(a, b, like) <= Sameness.POSSIBLE and _bars(like, pair.sameness):
                return False
        return True

    def _sample(self, root: int) -> list[Normalized]:
        return self._members.get(root, [self._records[root]])

    def _join(self, one: int, other: int) -> None:
        kept, gone = sorted((one, other), key=self._rank)
        members = dict.fromkeys(self._sample(kept) + self._sample(gone))
        self._members.pop(gone, None)
        self._members[kept] = sorted(members, key=_blanks)[:_MEMBERS_COMPARED]
        self._parent[gone] = kept

    def _rank(self, index: int) -> tuple[bool, bool, bool, int]:
        return (
            index not in self._pinned,
            index not in self._chosen,
            index not in self._preferred,
            index,
        )


def _blanks(record: Normalized) -> tuple[bool, int]:
    return not (record.pmid or record.registration), sum(not value for value in record)


def _bars(like: Likeness, link: Sameness) -> bool:
    if like.registration == Match.DIFFERENT:
        return True
    if link == Sameness.UNCONTRADICTED:
        return contradicts(like)
    retitled = (
        like.title in (Match.DIFFERENT, Match.SIMILAR, Match.NEAR) and like.abstract != Match.SAME
    )
    return retitled or Match.DIFFERENT in (like.pmid, like.doi)


def _in_words(likeness: Likeness) -> str:
    names = ["PMID", "DOI", say("registration number"), say("title"), say("authors"), say("year")]
    names += [say("journal"), say("volume"), say("issue"), say("pages"), say("abstract")]
    clauses = []
    for wording, matches in (
        (say("same {fields}", fields="{}"), (Match.SAME,)),
        (say("similar {fields}", fields="{}"), (Match.PART, Match.NEAR, Match.SIMILAR)),
        (say("different {fields}", fields="{}"), (Match.DIFFERENT,)),
    ):
        if fields := [
            name for name, match in zip(names, likeness, strict=True) if match in matches
        ]:
            clauses.append(wording.format(", ".join(fields)))
    return "; ".join(clauses) or say("both match a third copy")
