"""What a search found, and how each source fared."""

from collections.abc import Iterator

from medmagi.core.language import say
from medmagi.report import parts
from medmagi.report.lines import Line
from medmagi.results import Search

RESULT = Search
_PREVIEW_CHARS = 220


def outline(search: Search) -> Iterator[Line]:
    yield Line("title", search.query)
    if search.failed:
        yield Line("finding", say("No source could be searched."))
    else:
        yield Line("finding", say("Documents found: {n}", n=len(search.documents)))
    for number, found in enumerate(search.documents, 1):
        yield from parts.document(found, f"[{number}]")
        more = "…" if len(found.text) > _PREVIEW_CHARS else ""
        yield Line("detail", found.text[:_PREVIEW_CHARS] + more)
    yield from parts.references([], search.related)
    yield from parts.source_statuses(search.sources)
    yield from parts.footer(search)
