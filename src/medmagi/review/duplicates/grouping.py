"""Groups matching records, with a reason for each link, and applies manual decisions."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from medmagi.core.language import say
from medmagi.review.duplicates.candidates import candidate_pairs
from medmagi.review.duplicates.likeness import Likeness, Match
from medmagi.review.duplicates.marks import Marks
from medmagi.review.duplicates.rules import Finding, contradicts, finding

_MEMBERS_COMPARED = 6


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


class _Pair(NamedTuple):
    finding: Finding
    agreeing: int
    one: int
    other: int


def find_duplicates(
    marks: Sequence[Marks],
    *,
    preferred: Collection[int] = (),
    rulings: Mapping[int, int | None] = {},
) -> Duplicates:
    """Of each group the first `preferred` record is kept, or else the first.

    A ruling on a record names the record that it duplicates, or None for "not a duplicate".
    """
    pairs, preferred = _matching(marks), set(preferred)
    groups = _Groups(marks, preferred)
    groups.join_all(pairs)
    if rulings:
        unruled, groups = groups, _Groups(marks, preferred)
        groups.obey(rulings, unruled)
        groups.join_all(pairs)
    merged = {}
    for index, own in enumerate(marks):
        if (kept := groups.kept(index)) != index:
            is_ruled = rulings.get(index) is not None
            merged[index] = Link(kept, None if is_ruled else Likeness.of(own, marks[kept]))
    possible: dict[int, Link] = {}
    for pair in pairs:
        earlier, later = sorted((groups.kept(pair.one), groups.kept(pair.other)))
        if earlier != later and later not in possible and not groups.is_settled(earlier, later):
            possible[later] = Link(earlier, Likeness.of(marks[later], marks[earlier]), True)
    return Duplicates(merged, dict(sorted(possible.items())))


def _matching(marks: Sequence[Marks]) -> list[_Pair]:
    """The surest first, so that a bare record joins the paper that it is most like."""
    pairs = []
    for one, other in candidate_pairs(marks):
        like = Likeness.of(marks[one], marks[other])
        if found := finding(marks[one], marks[other], like):
            pairs.append(_Pair(found, sum(like), one, other))
    return sorted(pairs, key=lambda pair: (-pair.finding, -pair.agreeing))


class _Groups:
    """A union-find whose root is the copy to keep."""

    def __init__(self, marks: Sequence[Marks], preferred: Collection[int]) -> None:
        self._marks = marks
        self._preferred = preferred
        self._parent = list(range(len(marks)))
        self._members: dict[int, list[Marks]] = {}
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

    def obey(self, rulings: Mapping[int, int | None], unruled: "_Groups") -> None:
        self._cleared = {index for index, other in rulings.items() if other is None}
        # The copy that stood in for a cleared record must not become its duplicate in turn.
        standing = {unruled.kept(index) for index in self._cleared}
        self._pinned = self._cleared | {index for index in standing if index not in rulings}
        self._chosen = {i for i in rulings.values() if i is not None} - rulings.keys()
        for index, other in rulings.items():
            if other is not None:
                self._join(self.kept(index), self.kept(other))
                self._members[self.kept(index)] = []  # how they differ is no longer an objection

    def join_all(self, pairs: Sequence[_Pair]) -> None:
        for pair in pairs:
            one, other = self.kept(pair.one), self.kept(pair.other)
            if pair.finding > Finding.POSSIBLE and one != other and self._fit(one, other, pair):
                self._join(one, other)

    def _fit(self, one: int, other: int, pair: _Pair) -> bool:
        """A record that matches two papers must not make them one."""
        if one in self._pinned and other in self._pinned:
            return False
        linked = {self._marks[pair.one], self._marks[pair.other]}
        others = [
            (a, b) for a in self._sample(one) for b in self._sample(other) if {a, b} != linked
        ]
        for a, b in others:
            like = Likeness.of(a, b)
            if finding(a, b, like) <= Finding.POSSIBLE and _bars(like, pair.finding):
                return False
        return True

    def _sample(self, root: int) -> list[Marks]:
        return self._members.get(root, [self._marks[root]])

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


def _blanks(marks: Marks) -> tuple[bool, int]:
    return not marks.pmid, sum(not mark for mark in marks)


def _bars(like: Likeness, link: Finding) -> bool:
    if link == Finding.UNCONTRADICTED:
        return contradicts(like)
    retitled = (
        like.title in (Match.DIFFERENT, Match.SIMILAR, Match.NEAR) and like.abstract != Match.SAME
    )
    return retitled or Match.DIFFERENT in (like.pmid, like.doi)


def _in_words(likeness: Likeness) -> str:
    names = ["PMID", "DOI", say("title"), say("authors"), say("year"), say("journal")]
    names += [say("volume"), say("issue"), say("pages"), say("abstract")]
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
