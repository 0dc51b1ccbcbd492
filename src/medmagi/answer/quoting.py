"""With no model: quoting the sentences that are closest to the question by their wording."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from medmagi.answer.search import Hit
from medmagi.answer.write import Draft
from medmagi.checking.quotes import SourceText, disowns, source_text
from medmagi.core.language import say
from medmagi.evidence.prompting import SUPERSEDED
from medmagi.evidence.source import Query
from medmagi.results import Document, Reference, Sentence
from medmagi.text.passages import passages
from medmagi.text.relevance import RELEVANT, Coverage
from medmagi.text.sentences import Span, comparable, split_sentences
from medmagi.text.terms import search_words

_MOST_DOCUMENTS = 3
_FROM_THE_BEST, _FROM_THE_OTHERS = 2, 1
_LONGEST_LIST = 12
_AS_CLOSE = 0.8
_LONGEST_QUOTE, _CLIP_CHARS = 700, 300
_BARE_PHRASE = re.compile(r"(?:[A-Za-z-]+ ){0,3}[A-Za-z-]+")
_BULLETS = ("- ", "* ", "• ")
_CONCLUSION = re.compile(r"conclu|interpretation|summary|bottom line|結論|結語|まとめ")
_FINDING = re.compile(r"result|finding|結果")
_SETTING_THE_SCENE = re.compile(
    r"background|objective|aim|purpose|method|design|intro|目的|背景|方法"
)
_STATES_AN_AIM = re.compile(
    r"^To [a-z]+ |\b(?:aim(?:ed|s)?|objective|purpose|sought|hypothesi[sz]ed|whether)\b"
    r"|\b(?:further|future|more) (?:\w+ )?(?:stud|research|trial|investigat)",
    re.I,
)


def is_strong(query: Query, hit: Hit) -> bool:
    """A query with operators says what matches; its words are not all expected in every hit."""
    if hit.relevance is None:
        text = f"{hit.document.title}\n{hit.document.text}"
        return query.verbatim or _coverage(query).relevance(text) >= RELEVANT
    return hit.relevance >= RELEVANT


def closest(query: Query, document: Document) -> str | None:
    best = _ranked(document, query) if document.usable else []
    return " ".join(best[0].text.split()) if best else None


def quote(query: Query, on_subject: Sequence[Reference]) -> Draft:
    """The best sentences of the best references."""
    quoted: dict[str, Sentence] = {}
    current = [each for each in on_subject if SUPERSEDED not in each.notices]
    on_subject = current or on_subject
    for rank, reference in enumerate(on_subject[:_MOST_DOCUMENTS]):
        most = _FROM_THE_OTHERS if rank else _FROM_THE_BEST
        spans = _ranked(reference, query)
        if "labels" not in reference.found_in:
            spans = _with_their_lists(spans, most, reference.text)
        for span in spans:
            sentence = Sentence(text=" ".join(span.text.split()), citations=[reference.number])
            quoted.setdefault(comparable(span.text), sentence)
    read = on_subject[:_MOST_DOCUMENTS]
    missing = ", ".join(_never_mentioned(read, query)) if quoted and not query.verbatim else ""
    caution = say("Take care: the quoted sources never mention {words}.", words=missing)
    return Draft(list(quoted.values()), notes=(caution,) if missing else ())


def _never_mentioned(read: Sequence[Document], query: Query) -> list[str]:
    if any("labels" in each.found_in for each in read):
        from medmagi.evidence.drugs.quoting import never_mentioned

        return never_mentioned(read, query)
    return _coverage(query).missing_from("\n".join(f"{each.title}\n{each.text}" for each in read))


def _ranked(document: Document, query: Query) -> list[Span]:
    if "labels" in document.found_in:
        from medmagi.evidence.drugs.quoting import closest_in_label

        return closest_in_label(document, query)
    return _best(document, _coverage(query))


def _coverage(query: Query) -> Coverage:
    return Coverage(search_words(" ".join(query.terms)))


def _with_their_lists(ranked: list[Span], most: int, text: str) -> list[Span]:
    """Two contraindications out of three would mislead, so a short list or table comes whole."""
    chosen = ranked[:most]
    if not chosen or not _is_listed(chosen[0], text):
        return chosen
    for is_a_list, run in groupby(split_sentences(text), lambda span: _is_listed(span, text)):
        items = [span for span in run if not span.names_columns]
        is_picked = chosen[0].text.startswith("|") and not {*items} <= {*ranked}
        if is_a_list and chosen[0] in items and len(items) <= _LONGEST_LIST and not is_picked:
            return items + chosen
    return chosen


def _is_listed(span: Span, text: str) -> bool:
    return span.text.startswith("|") or text.endswith(_BULLETS, 0, span.start)


def _best(reference: Document, coverage: Coverage) -> list[Span]:
    if "trials" in reference.found_in and reference.design == "trial registration":
        # The rest of a registration is its sponsor's hopes, which would read as findings.
        return split_sentences(reference.text.partition("\n\n")[0])
    source = source_text(reference.text)
    spans = _statements(source, coverage)
    # A clipped snippet may have lost its "not", so it is quoted only for want of anything whole.
    spans = [span for span in spans if span.is_whole] or spans
    headings = {span: source.headings_over(span) for span in spans}
    spans = [span for span in spans if not any(map(disowns, headings[span]))] or spans
    has_sections = any(headings[span] and source.outline.over(span.start) for span in spans)
    scores = {}
    for place, span in enumerate(spans):
        covered = coverage.of(_in_context(span, source))
        is_placed = has_sections or span.text.startswith("|")
        if covered or _CONCLUSION.search(span.section):
            scores[span] = covered + _standing(span, 0 if is_placed else len(spans) - place)
    ranked = _without_other_rows(sorted(scores, key=scores.__getitem__, reverse=True), coverage)
    return [span for span in ranked if scores[span] > 0] or ranked[:1] or spans[-1:]


def _without_other_rows(ranked: list[Span], coverage: Coverage) -> list[Span]:
    """A question that names one row of a table is not answered by the next."""
    rows = {span: coverage.of(span.text) for span in ranked if span.text.startswith("|")}
    best = max(rows.values(), default=0)
    return [span for span in ranked if rows.get(span, best) >= _AS_CLOSE * best]


def _in_context(span: Span, source: SourceText) -> str:
    """Under "Children", a sentence is about children without saying so."""
    if not (telling := source.headings_over(span)):
        return span.text
    trail = [heading.text for heading in source.outline.over(span.start)]
    return "\n".join([*dict.fromkeys(trail + telling), span.text])


def _statements(source: SourceText, coverage: Coverage) -> list[Span]:
    text, spans = source.text, [span for span in source.spans if not span.names_columns]
    spans = [span for span in spans if not span.text.endswith(("?", "？"))]
    short = [span for span in spans if len(span.text) <= _LONGEST_QUOTE]
    # A few words with no number and no full stop are a heading, unless they are an item of a list.
    prose = [s for s in short if _is_listed(s, text) or not _BARE_PHRASE.fullmatch(s.text)]
    for choice in (prose, short):
        if any(coverage.of(_in_context(span, source)) for span in choice):
            return choice
    # Text with no sentence breaks can only be quoted in clipped pieces.
    long = [span for span in spans if len(span.text) > _LONGEST_QUOTE]
    clips = [replace(span, text=c) for span in long for c in passages(span.text, _CLIP_CHARS)]
    return [clip for clip in clips if coverage.of(clip.text)] or short


def _standing(span: Span, from_the_end: int) -> float:
    """Conclusions and findings come first; an aim repeats the question without answering it."""
    if _STATES_AN_AIM.search(span.text):
        return -1.0
    if _CONCLUSION.search(span.section):
        return 1.0
    if _FINDING.search(span.section):
        return 0.4
    if _SETTING_THE_SCENE.search(span.section):
        return -0.6
    # An abstract without labels ends with its conclusion.
    return {1: 0.6, 2: 0.5, 3: 0.25}.get(from_the_end, 0.0)
