"""Which record of a PMID counts, and which document is an earlier edition of another.

The index keeps every revision of PubMed's files, and this is settled for each hit. So files may be
added, changed or removed in any order, and no other file is read again.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from medmagi.evidence.library.index_format import Manifest
from medmagi.evidence.prompting import SUPERSEDED
from medmagi.files.documents.entries import Revision, as_retracted, document_of
from medmagi.files.documents.prose.dates import DATE
from medmagi.results import Document
from medmagi.text.sentences import plain
from medmagi.text.terms import tokens

_NLM_NAME = re.compile(r"(?:^|/)(pubmed(\d\d)n(\d+))\.xml(?:\.gz)?$", re.I)

_EDITION = re.compile(
    r"(?i)\b(?:\d+(?:st|nd|rd|th) )?(?:edition|update|revision|revised|updated)\b"
    r"|\bv(?:er(?:sion)?)?\.? ?\d[\d.]*|第 ?\d+ ?版|改訂版?|年?版"
)
# Minutes and diaries share a title too, but not their words.
_SHARED_WORDS = 0.5


@dataclass(frozen=True, order=True)
class Version:
    file_rank: int
    place: int
    date: str
    is_deletion: bool


def file_order(name: str) -> list[str | int]:
    """By name, with 9 before 10. NLM's own names count, whatever their folder."""
    name = match[1] if (match := _NLM_NAME.search(name)) else name
    parts = re.split(r"(\d+)", name.lower())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def file_ranks(manifest: Manifest) -> dict[str, int]:
    keys = sorted(key for key, file in manifest.items() if file.revised is not None)
    keys.sort(key=lambda key: file_order(manifest[key].name))
    return {key: rank for rank, key in enumerate(keys)}


def standing(entries: Sequence[Document | Revision]) -> Iterator[Document]:
    """What an index would give, for entries that are few enough to hold and in their order."""
    versions: dict[str, list[Version]] = {}
    retracted: set[str] = set()
    for place, entry in enumerate(entries):
        if isinstance(entry, Revision):
            versions.setdefault(entry.pmid, []).append(
                Version(0, place, entry.date, not entry.document)
            )
            retracted.update(entry.retracts)
    stands = {last.place for each in versions.values() if (last := current(each))}
    for place, entry in enumerate(entries):
        if (paper := document_of(entry)) and (place in stands or not isinstance(entry, Revision)):
            yield as_retracted(paper) if paper.pmid in retracted else paper


def current(versions: Sequence[Version]) -> Version | None:
    """The last one, unless it is an older copy of one before it. None if it was deleted."""
    standing = None
    for version in sorted(versions):
        if version.is_deletion:
            standing = None
        elif not (standing and version.date and version.date < standing.date):
            standing = version
    return standing


def first_missing(manifest: Manifest) -> str | None:
    """The first file that NLM's numbering shows to be absent from the middle of the series."""
    names = (file.name for file in manifest.values() if file.revised is not None)
    numbers = sorted({(m[2], int(m[3])) for name in names if (m := _NLM_NAME.search(name))})
    for (year, number), (next_year, next_number) in pairwise(numbers):
        if year == next_year and next_number > number + 1:
            return f"pubmed{year}n{number + 1:04}.xml.gz"
    return None


def superseded(documents: Sequence[Document]) -> Iterator[tuple[int, list[int]]]:
    """The place of each earlier edition, with the places of the latest one's pages."""
    by_name = defaultdict(list)
    for place, document in enumerate(documents):
        if _date(document) and (name := _name(document)):
            by_name[name].append(place)
    for places in (each for each in by_name.values() if len(each) > 1):
        last = max(_date(documents[place]) for place in places)
        latest = [place for place in places if _date(documents[place]) == last]
        earlier = [place for place in places if not last.startswith(_date(documents[place]))]
        words = {word for place in latest if earlier for word in _words(documents[place])}
        for place in earlier:
            if _replaces(documents[latest[0]], words, documents[place]):
                yield place, latest


def as_superseded(document: Document) -> Document:
    return document.model_copy(update={"notices": [*document.notices, SUPERSEDED]})


def _replaces(later: Document, new: set[str], earlier: Document) -> bool:
    if "guideline" in (later.design, earlier.design):
        return True
    # Catalogued papers with one title are most often different studies.
    if later.pmid or later.doi:
        return False
    old = _words(earlier)
    return len(new & old) >= _SHARED_WORDS * min(len(new), len(old))


def _words(document: Document) -> set[str]:
    return set(filter(str.isalpha, tokens(document.text)))


def _date(document: Document) -> str:
    return str(document.date or document.year or "")


def _name(document: Document) -> tuple[str, ...]:
    title = plain(document.title).replace("_", " ")
    return tuple(re.findall(r"\w+", _EDITION.sub(" ", DATE.sub(" ", title)).lower()))
