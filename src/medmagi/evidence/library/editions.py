"""Two editions of one document among a library's hits: the later goes first, and both say so."""

import re
from collections.abc import Sequence
from dataclasses import replace

from medmagi.evidence.library.searching import Hit
from medmagi.evidence.prompting import SUPERSEDED
from medmagi.formats.dates import DATE
from medmagi.text.sentences import plain
from medmagi.text.terms import tokens

_EDITION = re.compile(
    r"(?i)\b(?:\d+(?:st|nd|rd|th) )?(?:edition|update|revision|revised|updated)\b"
    r"|\bv(?:er(?:sion)?)?\.? ?\d[\d.]*|第 ?\d+ ?版|改訂版?|年?版"
)
# Minutes and diaries share a title too, but not their words.
_SHARED_WORDS = 0.5


def with_later_editions_first(hits: Sequence[Hit]) -> list[Hit]:
    marked = list(hits)
    for place, hit in enumerate(hits):
        if later := [other.score for other in hits if _replaces(other, hit)]:
            record = hit.record | {"notices": [*hit.record.get("notices", ()), SUPERSEDED]}
            marked[place] = replace(hit, record=record, score=0.7 * min(hit.score, *later))
    return sorted(marked, key=lambda hit: -hit.score)


def _replaces(later: Hit, earlier: Hit) -> bool:
    ours, theirs = _date(later), _date(earlier)
    length = min(len(ours), len(theirs))
    if ours[:length] <= theirs[:length] or not _name(later) or _name(later) != _name(earlier):
        return False
    if "guideline" in (later.record.get("design"), earlier.record.get("design")):
        return True
    # Catalogued papers with one title are most often different studies.
    if any(name in later.record for name in ("pmid", "doi")):
        return False
    new, old = ({*filter(str.isalpha, tokens(hit.text))} for hit in (later, earlier))
    return len(new & old) >= _SHARED_WORDS * min(len(new), len(old))


def _date(hit: Hit) -> str:
    return str(hit.record.get("date") or hit.record.get("year") or "")


def _name(hit: Hit) -> list[str]:
    title = plain(hit.record["title"]).replace("_", " ")
    return re.findall(r"\w+", _EDITION.sub(" ", DATE.sub(" ", title)).lower())
