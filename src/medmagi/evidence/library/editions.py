"""Telling which of some documents is an earlier edition of another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from medmagi.evidence.prompting import SUPERSEDED
from medmagi.files.documents.entries import Record
from medmagi.files.documents.prose.dates import DATE
from medmagi.text.sentences import plain
from medmagi.text.terms import tokens

_EDITION = re.compile(
    r"(?i)\b(?:\d+(?:st|nd|rd|th) )?(?:edition|update|revision|revised|updated)\b"
    r"|\bv(?:er(?:sion)?)?\.? ?\d[\d.]*|第 ?\d+ ?版|改訂版?|年?版"
)
# Minutes and diaries share a title too, but not their words.
_SHARED_WORDS = 0.5


def superseded(records: Sequence[Record]) -> Iterator[tuple[int, list[int]]]:
    """The place of each earlier edition, with the places of the latest one's pages."""
    by_name = defaultdict(list)
    for place, record in enumerate(records):
        if _date(record) and (name := _name(record)):
            by_name[name].append(place)
    for places in (each for each in by_name.values() if len(each) > 1):
        last = max(_date(records[place]) for place in places)
        latest = [place for place in places if _date(records[place]) == last]
        earlier = [place for place in places if not last.startswith(_date(records[place]))]
        words = {word for place in latest if earlier for word in _words(records[place])}
        for place in earlier:
            if _replaces(records[latest[0]], words, records[place]):
                yield place, latest


def as_superseded(record: Record) -> Record:
    return record | {"notices": [*record.get("notices", ()), SUPERSEDED]}


def _replaces(later: Record, new: set[str], earlier: Record) -> bool:
    if "guideline" in (later.get("design"), earlier.get("design")):
        return True
    # Catalogued papers with one title are most often different studies.
    if "pmid" in later or "doi" in later:
        return False
    old = _words(earlier)
    return len(new & old) >= _SHARED_WORDS * min(len(new), len(old))


def _words(record: Record) -> set[str]:
    return set(filter(str.isalpha, tokens(record["text"])))


def _date(record: Record) -> str:
    return str(record.get("date") or record.get("year") or "")


def _name(record: Record) -> tuple[str, ...]:
    title = plain(record["title"]).replace("_", " ")
    return tuple(re.findall(r"\w+", _EDITION.sub(" ", DATE.sub(" ", title)).lower()))
