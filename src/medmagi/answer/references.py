"""Chooses which hits become the answer's references, and which are only related."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from medmagi.answer import excerpts
from medmagi.answer.read import UNNUMBERED, Readings
from medmagi.answer.search import Hit, SearchResults, identity, numbered
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.evidence.prompting import by_rank
from medmagi.evidence.source import Query
from medmagi.results import Document, Reference, Related, SourceReport, Study
from medmagi.text.citations import renumbered
from medmagi.text.relevance import Coverage


@dataclass(frozen=True)
class Evidence:
    references: list[Reference]
    studies: list[Study]
    related: list[Related]
    reports: list[SourceReport]
    unread: list[Document] = field(default_factory=list)

    @property
    def sources(self) -> list[str]:
        """Those that gave something to answer from."""
        return [report.source for report in self.reports if report.status == "ok"]

    def usable(self, source: str | None = None) -> list[Reference]:
        """What a claim may rest on: from one source, or from all."""
        return [r for r in self.references if r.usable and source in (None, *r.found_in)]


def chosen(
    hits: SearchResults,
    readings: Readings,
    query: Query,
    settings: Settings,
    *,
    is_quick: bool = False,
) -> Evidence:
    """What bears: the direct first, and up to the limit from a source.

    Only a limit that the user set leaves out a direct study, as that can turn the answer.
    """
    limit = settings.limit
    # With no reader, the writer judges the related hits if there are no others.
    is_last_resort = is_quick and all(hit.is_related for hit in hits.hits)

    def bearing(hit: Hit) -> str | None:
        if readings:
            study = readings.get(identity(hit.document))
            return study.bears if study else "no"
        return "no" if hit.is_related and not is_last_resort else None

    wanted = [hit for hit in hits.hits if bearing(hit) != "no" and hit.document.usable]
    wanted.sort(key=lambda hit: bearing(hit) == "indirect")
    first, is_firm = _within(limit, wanted), "limit" in settings.model_fields_set
    kept = [hit for hit in wanted if hit in first or (bearing(hit) == "direct" and not is_firm)]
    evidence = _evidence(hits, kept, query, limit, readings)
    over = Counter(hit.document.found_in[0] for hit in wanted if bearing(hit) and hit not in kept)
    reports = [
        _noted(report, say("{n} more bear on the question. Raise the limit to use them.", n=n))
        if (n := over[report.source])
        else report
        for report in evidence.reports
    ]
    return replace(evidence, reports=reports)


def only_verified(evidence: Evidence) -> Evidence:
    """Of each reading, what code has found in the source: its quotation."""

    def bare(study: Study) -> Study:
        said = study.finding
        quoted = said.model_copy(update={"text": said.passage}) if said and said.passage else None
        return Study(reference=study.reference, bears=study.bears, finding=quoted)

    return replace(evidence, studies=list(map(bare, evidence.studies)))


def _evidence(
    hits: SearchResults, kept: list[Hit], query: Query, limit: int, readings: Readings
) -> Evidence:
    # A retracted paper is read by no model. It is listed, for those who would have relied on it.
    first = _within(limit, (hit for hit in hits.hits if not hit.is_related))
    withdrawn = [h for h in first if h.document.retracted]
    names = [report.source for report in hits.reports]
    places = {name: place for place, name in enumerate(names)}
    listed = sorted(kept + withdrawn, key=lambda hit: places.get(hit.document.found_in[0], 0))
    references = numbered([hit.document for hit in listed])
    studies = [_numbered(s, r.number) for r in references if (s := readings.get(identity(r)))]
    unread = [hit.document for hit in hits.hits if _is_unread(hit.document, readings)]
    rest = [hit for hit in hits.hits if hit not in listed and hit.document not in unread]
    rest.sort(
        key=lambda hit: (s := readings.get(identity(hit.document))) is None or s.bears == "no"
    )
    related = by_rank([hit.document for hit in _within(limit, rest)])
    reports = [_settled(report, references, hits, readings) for report in hits.reports]
    shown = [as_related(each, None if readings.get(identity(each)) else query) for each in related]
    return Evidence(references, studies, shown, reports, unread)


def _settled(
    report: SourceReport, references: Sequence[Reference], hits: SearchResults, readings: Readings
) -> SourceReport:
    """A source is "ok" if it gave something to answer from, and otherwise says why not."""
    if any(each.usable and report.source in each.found_in for each in references):
        return report.model_copy(update={"status": "ok", "error": None})
    own = [hit.document for hit in hits.hits if report.source in hit.document.found_in]
    if report.error or not own:
        return report
    if not any(each.usable for each in own):
        why = say("Every hit was retracted, a notice, or a title with no text.")
    elif read := sum(readings.get(identity(each)) is not None for each in own):
        why = say("Hits that were read: {n}. None bears on the question.", n=read)
    elif unread := sum(_is_unread(each, readings) for each in own):
        error = say("Hits that were found, but could not be read: {n}.", n=unread)
        return report.model_copy(update={"status": "error", "error": error})
    else:
        why = say("No hit matches the question's wording closely.")
    return _noted(report, why).model_copy(update={"status": "empty"})


def _is_unread(document: Document, readings: Readings) -> bool:
    return identity(document) in readings and readings[identity(document)] is None


def _within(limit: int, hits: Iterable[Hit]) -> list[Hit]:
    taken: Counter[str] = Counter()
    kept = []
    for hit in hits:
        if any(taken[source] < limit for source in hit.document.found_in):
            taken.update(hit.document.found_in)
            kept.append(hit)
    return kept


def _numbered(study: Study, number: int) -> Study:
    finding = study.finding and renumbered(study.finding, {UNNUMBERED: number})
    return study.model_copy(update={"reference": number, "finding": finding})


def as_related(document: Document, query: Query | None) -> Related:
    """With its closest passage, unless a model has read it and so knows better."""
    asked = query and Coverage.asked_by(query.terms)
    best = excerpts.by_words(document, asked) if asked and document.usable else []
    quoted = {"passage": best[0][0].text, "heading": best[0][0].heading} if best else {}
    return Related.model_validate({**dict(document), **quoted})


def _noted(report: SourceReport, note: str) -> SourceReport:
    return report.model_copy(update={"notes": [*report.notes, note]})
