"""The pairs worth comparing, found by look-ups, so that time grows with the number of records."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from medmagi.review.duplicates.marks import Marks

_NEIGHBOURS = 8
_END_OF_TITLE = 16


def _letters(marks: Marks) -> str:
    return marks.title.replace(" ", "")


def _first_name(marks: Marks) -> str:
    return marks.authors.partition(" ")[0]


# Two copies may differ in any field, so each key does without some.
_KEYS: tuple[Callable[[Marks], tuple[Hashable, ...]], ...] = (
    lambda m: (m.pmid,),
    lambda m: (m.doi,),
    lambda m: (_letters(m),),
    lambda m: (_first_name(m), _letters(m)[:_END_OF_TITLE]),
    lambda m: (_first_name(m), _letters(m)[-_END_OF_TITLE:]),
    lambda m: (_first_name(m), m.year, m.pages and m.pages.first),
    lambda m: (m.journal[:1] or "?", m.volume, m.pages and m.pages.first),
    lambda m: (m.year, m.volume, m.pages and m.pages.first < m.pages.last and m.pages),
    lambda m: (m.abstract[:32],),
)


def candidate_pairs(marks: Sequence[Marks]) -> list[tuple[int, int]]:
    """Each pair once, the earlier record first."""
    return sorted({pair for key in _KEYS for pair in _sharing(marks, key)})


def _sharing(
    marks: Sequence[Marks], key_of: Callable[[Marks], tuple[Hashable, ...]]
) -> Iterator[tuple[int, int]]:
    blocks: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, each in enumerate(marks):
        if all(key := key_of(each)):
            blocks[each.within, key].append(index)
    for block in blocks.values():
        if len(block) > _NEIGHBOURS:
            # Thousands may be called "Editorial". Sorting puts the copies among them side by side.
            block.sort(key=lambda index: _order(marks[index]))
        for place, one in enumerate(block[:-1], 1):
            for other in block[place : place + _NEIGHBOURS]:
                yield min(one, other), max(one, other)


def _order(marks: Marks) -> tuple[object, ...]:
    return _letters(marks), _first_name(marks), marks.year, marks.volume, marks.pages or ()
