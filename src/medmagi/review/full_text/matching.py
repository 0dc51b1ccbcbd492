"""Tells which record a paper is, by what the paper prints about itself.

A paper also prints the titles and DOIs of others, so only its front is looked at, and there only
what stands as its own. The name of its file counts for nothing.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

from medmagi.files.citations.record import Record, doi_in
from medmagi.files.tables.rows import letters_of
from medmagi.results import Document

# In characters. A library's cover sheet is short, and the paper's own first page follows it.
_FRONT, _MASTHEAD = 2500, 1000
_MOST_TITLE_LINES = 8
# In bytes. "Hypertension" or "Reply" may be any paper's keyword or heading.
_SHORTEST_TELLING_TITLE = 25
_DOI = re.compile(r"\b10\.\d{4,9}/\S+")
_ID_ALONE = re.compile(
    r"(?im)^[# ]*(?:(?:doi[: ]*)?(?:https?://(?:dx\.)?doi\.org/)?(10\.\d{4,9}/\S+)"
    r"|pmid[: ]*(\d+)) *$"
)
_FOOTNOTE_MARK = re.compile(r"\^\S+$")


@dataclass(frozen=True)
class PaperMatch:
    fits: list[int]
    """The records that the paper says it is. More than one is no match."""
    likely: list[int]
    """Those that it names without proving that it is one of them."""


class Matcher:
    def __init__(self, records: Mapping[int, Record]) -> None:
        self._records = records
        self._named: dict[str, set[int]] = defaultdict(set)
        for index, record in records.items():
            for name in filter(None, (record.doi, record.pmid, letters_of(record.title))):
                self._named[name].add(index)

    def match(self, paper: Document) -> PaperMatch:
        front, own = _front(paper), _own_ids(paper)
        dois, lines = _dois_in(front) | _dois(own), _runs_of_lines(front)
        stated = _stated_title(paper, lines)
        titled = self._all(lines | {stated})
        # A long title may hold a shorter one, line for line.
        titled = {i for i in titled if not any(self._extends(j, i) for j in titled)}
        by_id = {i for i in self._all(own) if not _has_another_pmid(self._records[i], own)}
        by_title = {i for i in titled if _is_borne_out(self._records[i], stated, own, dois)}
        # A supplement's abstracts share one DOI, so a title narrows it.
        fits = by_id & titled or by_id | by_title
        return PaperMatch(sorted(fits), sorted((titled | self._all(dois)) - fits))

    def _all(self, names: set[str]) -> set[int]:
        return {index for name in names for index in self._named.get(name, ())}

    def _extends(self, one: int, other: int) -> bool:
        longer, title = (letters_of(self._records[index].title) for index in (one, other))
        return title != longer and title in longer


def declared_ids(paper: Document) -> set[str]:
    """Those in the fields of a file such as JATS. A PDF has none that can be relied on."""
    names = () if paper.page_starts else (doi_in(paper.doi or ""), paper.pmid)
    return set(filter(None, names))


def _is_borne_out(record: Record, stated: str, own: set[str], dois: set[str]) -> bool:
    """A preprint, a protocol or a comment prints the title too, but has its own title or DOI."""
    title = letters_of(record.title)
    if _has_another_pmid(record, own) or (stated and stated not in title):
        return False
    if record.doi and dois:
        return record.doi in (_dois(own) or dois)
    return _is_telling(title)


def _has_another_pmid(record: Record, own: set[str]) -> bool:
    return bool(record.pmid and own - _dois(own)) and record.pmid not in own


def _is_telling(title: str) -> bool:
    return len(title.encode()) >= _SHORTEST_TELLING_TITLE


def _front(paper: Document) -> str:
    ends = (start for start in paper.page_starts.values() if start >= _FRONT)
    return paper.text[: min(ends, default=len(paper.text) if paper.page_starts else _FRONT)]


def _stated_title(paper: Document, lines: set[str]) -> str:
    """A PDF's title may be a typesetter's code, and a file with none is given its own name."""
    title = letters_of(paper.title)
    is_a_field = not (paper.page_starts or paper.id.startswith(f"{paper.title}."))
    return title if _is_telling(title) and (is_a_field or title in lines) else ""


def _runs_of_lines(front: str) -> set[str]:
    """A paper's own title fills its lines. A cited one shares them with authors and a journal."""
    lines = [letters_of(_FOOTNOTE_MARK.sub("", line)) for line in front.splitlines()]
    lines = [line for line in lines if line.isalnum()]
    runs = (accumulate(lines[n : n + _MOST_TITLE_LINES]) for n in range(len(lines)))
    return {letters for run in runs for letters in run if not letters.isdigit()}


def _own_ids(paper: Document) -> set[str]:
    """Those in the file's fields, or else in its running heads or its masthead."""
    starts = [*paper.page_starts.values(), len(paper.text)]
    pages = [_dois_in(paper.text[start:end]) for start, end in pairwise(starts)]
    running = {doi for doi in _dois_in(_front(paper)) if sum(doi in page for page in pages) > 2}
    # It ends at the first sentence or citation.
    top = re.split(r"[.。]\n", paper.text[:_MASTHEAD].rpartition("\n")[0])[0]
    masthead = {pmid or _bare(doi) for doi, pmid in _ID_ALONE.findall(top)}
    return declared_ids(paper) or running or masthead


def _dois(names: set[str]) -> set[str]:
    return {name for name in names if not name.isdigit()}


def _dois_in(text: str) -> set[str]:
    return set(map(_bare, _DOI.findall(text)))


def _bare(doi: str) -> str:
    return doi_in(doi.rstrip(".,;…)]>。）"))
