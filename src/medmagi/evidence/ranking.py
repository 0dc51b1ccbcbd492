"""Which hits to keep, by filters, relevance, design and date, and which passages of a full text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import chain
from urllib.parse import urlsplit

from medmagi.core.language import joined, say
from medmagi.core.settings import Settings
from medmagi.evidence.boolean import in_turn
from medmagi.evidence.source import Found, Query
from medmagi.files.documents.jats import Paragraph
from medmagi.results import Design, Document
from medmagi.text.headings import section_weight
from medmagi.text.passages import passages
from medmagi.text.relevance import Coverage

TRUSTED = "trusted site"
# The usual hierarchy of evidence. A design that is not listed, or not known, weighs 1.
_DESIGN_WEIGHTS: dict[Design | None, float] = {
    "guideline": 3.0,
    "meta-analysis": 2.7,
    "systematic review": 2.5,
    "randomised trial": 2.3,
    "clinical trial": 1.4,
    "observational": 1.15,
    "preprint": 0.6,
    "case report": 0.55,
    "animal study": 0.45,
}
_TITLE_ONLY_WEIGHT = 0.5
_OLDEST_WEIGHT, _UNDATED_WEIGHT, _HALF_LIFE_YEARS = 0.6, 0.8, 8
# The hit in place n counts 1 / (n + this): a trial from far down can join the first few.
_RANK_OFFSET = 4
# Scores lie closer together than those shares do. This power puts them on one scale.
_SCORE_POWER = 4

_MOST_PASSAGES = 3
_PASSAGE_CHARS = 1200
_NEARLY_AS_GOOD = 0.5


def how_many_to_fetch(limit: int) -> int:
    return min(3 * limit, limit + 30)


def choose(found: Found, settings: Settings, most: int) -> Found:
    """At most `most` hits. Those of one design and year keep the source's order."""
    reasons = [_why_left_out(document, settings) for document in found.documents]
    merits = _merits(found)
    allowed = [place for place, reason in enumerate(reasons) if not reason]
    documents = [_marked(document, settings) for document in found.documents]
    allowed.sort(key=lambda place: (TRUSTED not in documents[place].notices, -merits[place]))
    chosen = [documents[place] for place in allowed[:most]]
    related = [each for each in found.related if not _why_left_out(each, settings)]
    notes = [*found.notes, *_notes(chosen, Counter(filter(None, reasons)), settings)]
    return replace(found, documents=chosen, related=related[:most], notes=notes, scores=None)


def match_scores(found: Found) -> list[float]:
    """The source's own, or else what each place is worth on that scale."""
    places = range(len(found.documents))
    return found.scores or [(place + _RANK_OFFSET) ** (-1 / _SCORE_POWER) for place in places]


def _merits(found: Found) -> list[float]:
    if found.scores is None:
        return [
            _strength(document) * _freshness(document.year) / (place + _RANK_OFFSET)
            for place, document in enumerate(found.documents)
        ]
    # The year of a note or a manual says little, so there a date counts only beside a design.
    return [
        score**_SCORE_POWER * _strength(each) * _freshness(each.year if each.design else None)
        for score, each in zip(found.scores, found.documents, strict=True)
    ]


def _strength(document: Document) -> float:
    """A retracted paper earns nothing by its design, but keeps its place so as to be seen."""
    if document.retracted:
        return 1
    return _DESIGN_WEIGHTS.get(document.design, 1) * (1 if document.text else _TITLE_ONLY_WEIGHT)


def _freshness(year: int | None) -> float:
    if year is None:
        return _UNDATED_WEIGHT
    age = max(0, date.today().year - year)
    return float(_OLDEST_WEIGHT + (1 - _OLDEST_WEIGHT) * 0.5 ** (age / _HALF_LIFE_YEARS))


def _why_left_out(document: Document, settings: Settings) -> str | None:
    if _standing(document, settings) < 0:
        return say("from a blocked site")
    if settings.since and document.year and document.year < settings.since:
        return say("older than {year}", year=settings.since)
    if settings.types and document.design not in settings.types:
        return say("of another design") if document.design else say("of unknown design")
    return None


def _marked(document: Document, settings: Settings) -> Document:
    if _standing(document, settings) <= 0:
        return document
    return document.model_copy(update={"notices": [*document.notices, TRUSTED]})


def _standing(document: Document, settings: Settings) -> int:
    """Above 0 for a web page that is trusted and below for one blocked; the longer rule wins."""
    if document.design != "web page" or "library" in document.found_in:
        return 0
    host = _host(document.url or "")

    def longest(domains: list[str]) -> int:
        matching = (d for d in domains if d == "*" or f".{host}".endswith(f".{d}"))
        return max(map(len, matching), default=0)

    trusted, blocked = longest(settings.trusted_domains), longest(settings.blocked_domains)
    return -1 if blocked and blocked >= trusted else trusted


def _host(url: str) -> str:
    # A browser reads a backslash as a slash, so the host ends there.
    host = (urlsplit(url.replace("\\", "/")).hostname or "").rstrip(".")
    try:
        return host.encode("idna").decode()
    except UnicodeError:
        return host


def _notes(chosen: list[Document], left_out: Counter[str], settings: Settings) -> list[str]:
    limits = [say(design) for design in settings.types]
    limits += [say("{year} or later", year=settings.since)] if settings.since else []
    notes = [say("Limited to: {limits}.", limits=joined(*limits, between=", "))] if limits else []
    notes += [say("Hits left out, {why}: {n}.", why=why, n=n) for why, n in left_out.items()]
    if settings.since and (undated := sum(each.year is None for each in chosen)):
        notes.append(say("Hits kept though they give no date: {n}.", n=undated))
    return notes


def with_full_texts(
    found: Found, query: Query, articles: Mapping[str, Sequence[Paragraph]], cause: str = ""
) -> Found:
    """`articles` holds, by id, each that was asked for. It is empty for one that did not come."""
    documents = [_with_best_passages(d, articles.get(d.id, ()), query) for d in found.documents]
    missed = ", ".join(d.pmcid or "" for d in documents if d.id in articles and not articles[d.id])
    note = say("Only the abstract was read of {ids}: the full text did not come.", ids=missed)
    notes = found.notes + [joined(note, cause, between=" ")] * bool(missed)
    return replace(found, documents=documents, notes=notes)


def _with_best_passages(document: Document, article: Sequence[Paragraph], query: Query) -> Document:
    """The abstract, and then the passages in the article's order, each under its section."""
    best = _best(article, Coverage.asked_by([*chain(*query.concepts)]))
    if not best:
        return document
    shown = [f"## {each.section or 'Full text'}\n\n{each.text}" for each in best]
    notices = [*(n for n in document.notices if n != "title only"), "full-text passages"]
    text = "\n\n".join(filter(None, [document.text, *shown]))
    return document.model_copy(update={"text": text, "notices": notices, "read": "parts"})


def _best(article: Sequence[Paragraph], coverage: Coverage) -> list[Paragraph]:
    pieces = [
        Paragraph(paragraph.section, text)
        for paragraph in article
        for text in passages(paragraph.text, _PASSAGE_CHARS)
    ]
    scores = {piece: coverage.of(piece.text) * section_weight(piece.section) for piece in pieces}
    top = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_PASSAGES]
    return [p for p in scores if p in top and scores[p] > _NEARLY_AS_GOOD * scores[top[0]]]


def identity(document: Document) -> tuple[str, str]:
    return document.id, document.title


def side_by_side(searches: Sequence[Found]) -> Found:
    """The hits of one source's searches in turn, so that none crowds out another."""
    if not searches[1:]:
        return searches[0]
    documents = in_turn((each.documents for each in searches), identity)
    related = in_turn((each.related for each in searches), identity)
    taken = set(map(identity, documents))
    return replace(
        searches[0],
        documents=documents,
        scores=None,
        related=[each for each in related if identity(each) not in taken],
        notes=list(dict.fromkeys(note for each in searches for note in each.notes)),
        queries=list(dict.fromkeys(q for each in searches for q in each.queries or [each.query])),
    )
