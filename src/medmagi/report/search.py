"""The outline of a search: what it found, and the status of each source."""

import re
from collections.abc import Iterator

from medmagi.core.language import say
from medmagi.report import parts, words
from medmagi.report.lines import Line, headed
from medmagi.results import Search

RESULT = Search
_PREVIEW_CHARS = 220
_HEADING = re.compile(r"^#{1,6} (.+)$", re.MULTILINE)


def outline(search: Search) -> Iterator[Line]:
    yield Line("title", search.query)
    if search.out:
        yield from _saved(search)
        return
    if search.failed:
        yield Line("finding", say("No source could be searched."))
    else:
        yield Line("finding", say("Documents found: {n}", n=len(search.documents)))
    if search.documents:
        yield Line("heading", say("References"), name="references")
    for number, found in enumerate(search.documents, 1):
        yield from parts.document(found, number, parts.pages(found))
        text = _HEADING.sub(r"\1:", found.text[: 2 * _PREVIEW_CHARS])
        yield Line("detail", text[:_PREVIEW_CHARS] + "…" * (len(text) > _PREVIEW_CHARS))
    yield from headed(Line("heading", say("Also found, but not used")), parts.hits(search.related))
    yield from parts.source_statuses(search)
    yield from parts.footer(search)


def _saved(search: Search) -> Iterator[Line]:
    saved = sum(report.saved or 0 for report in search.sources)
    if search.failed and not saved:
        yield Line("finding", say("The search failed, and nothing was written."))
    else:
        yield Line("finding", say("Records saved to {out}: {n}", out=search.out, n=f"{saved:,}"))
    if search.failed and saved:
        yield Line("warning", say("The file is incomplete. Run the same command again."))
    for report in search.sources:
        yield Line("heading", words.source_name(report.source))
        if report.count is not None:
            numbers = {"count": f"{report.count:,}", "saved": f"{report.saved:,}"}
            if (report.saved or 0) < report.count:
                yield Line(
                    "warning", say("Only {saved} of its {count} hits were saved.", **numbers)
                )
            else:
                yield Line("text", say("Hits: {count}. Saved: {saved}.", **numbers))
        yield from parts.searched(report)
        yield Line("quiet", say("Searched at {time}.", time=report.searched_at))
    yield from parts.footer(search)
