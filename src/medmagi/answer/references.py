"""Chooses which hits become the answer's references, and which are only related."""

from collections import Counter
from collections.abc import Iterable, Sequence

from medmagi.answer import excerpts
from medmagi.answer.evidence import Evidence
from medmagi.answer.notes import with_number
from medmagi.answer.search import Hit, SearchResults, numbered
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.evidence.prompting import by_rank
from medmagi.evidence.source import Query
from medmagi.results import (
    Bearing,
    Document,
    Reference,
    Related,
    SourceReport,
)
from medmagi.text.relevance import Coverage


def chosen(
    found: SearchResults, query: Query, settings: Settings, *, is_quick: bool = False
) -> Evidence:
    """What bears, the direct first.

    Only a limit that the user set leaves out a study that was read, as that can turn the answer.
    """
    hits, limit = found.hits, settings.limit
    wanted = _wanted(hits, is_quick=is_quick)
    first, is_firm = _within(limit, wanted), "limit" in settings.model_fields_set
    kept = [hit for hit in wanted if hit in first or (hit.study and not is_firm)]
    over = Counter(hit.document.found_in[0] for hit in wanted if hit.study and hit not in kept)
    # A retracted paper is read by no model. It is listed, for those who would have relied on it.
    best = _within(limit, (hit for hit in hits if not hit.is_related))
    listed = kept + [hit for hit in best if hit.document.retracted]
    places = {report.source: place for place, report in enumerate(found.reports)}
    listed.sort(key=lambda hit: places.get(hit.document.found_in[0], 0))
    references = numbered([hit.document for hit in listed])
    rest = [hit for hit in hits if hit not in listed and not hit.is_unread]
    rest.sort(key=lambda hit: (_bears(hit) == "no", not hit.study))
    related = [as_related(h.document, None if h.study else query) for h in _within(limit, rest)]
    return Evidence(
        references,
        [with_number(hit.study, n) for n, hit in enumerate(listed, 1) if hit.study],
        by_rank(related),
        [_settled(report, references, hits, over[report.source]) for report in found.reports],
        [hit.document for hit in hits if hit.is_unread],
        over.total(),
    )


def _wanted(hits: list[Hit], *, is_quick: bool) -> list[Hit]:
    usable = [hit for hit in hits if hit.document.usable]
    if any(hit.was_read for hit in hits):
        return [hit for bears in ("direct", "indirect") for hit in usable if _bears(hit) == bears]
    # With no reader, the writer judges the related hits if there are no others.
    is_last_resort = is_quick and all(hit.is_related for hit in hits)
    return [hit for hit in usable if is_last_resort or not hit.is_related]


def _bears(hit: Hit) -> Bearing:
    return hit.study.bears if hit.study else "no"


def _settled(
    report: SourceReport, references: Sequence[Reference], hits: list[Hit], over: int
) -> SourceReport:
    """A source is "ok" if it gave something to answer from, and otherwise says why not."""
    if any(each.usable and report.source in each.found_in for each in references):
        more = say("{n} more bear on the question. Raise the limit to use them.", n=over)
        notes = report.notes + [more] * bool(over)
        return report.model_copy(update={"status": "ok", "error": None, "notes": notes})
    own = [hit for hit in hits if report.source in hit.document.found_in]
    if report.error or not own:
        return report
    if not any(hit.document.usable for hit in own):
        why = say("Every hit was retracted, a notice, or a title with no text.")
    elif read := sum(hit.study is not None for hit in own):
        why = say("Hits that were read: {n}. None bears on the question.", n=read)
    elif unread := sum(hit.is_unread for hit in own):
        error = say("Hits that were found, but could not be read: {n}.", n=unread)
        return report.model_copy(update={"status": "error", "error": error})
    else:
        why = say("No hit matches the question's wording closely.")
    return report.model_copy(update={"status": "empty", "notes": [*report.notes, why]})


def _within(limit: int, hits: Iterable[Hit]) -> list[Hit]:
    taken: Counter[str] = Counter()
    kept = []
    for hit in hits:
        if any(taken[source] < limit for source in hit.document.found_in):
            taken.update(hit.document.found_in)
            kept.append(hit)
    return kept


def as_related(document: Document, query: Query | None) -> Related:
    """With its closest passage, unless a model has read it and so knows better."""
    asked = query and Coverage.asked_by(query.terms)
    best = excerpts.by_words(document, asked) if asked and document.usable else []
    quoted = {"passage": best[0][0].text, "heading": best[0][0].heading} if best else {}
    return Related.model_validate({**dict(document), **quoted})
