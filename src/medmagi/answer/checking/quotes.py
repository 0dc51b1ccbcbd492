"""Finding a quotation in a source. Only whole sentences count: a part can reverse the meaning."""

import re
from dataclasses import dataclass
from functools import lru_cache

from medmagi.results import Passage, Reference
from medmagi.sentences import Span, comparable, split_sentences

_FULL_STOP = re.compile(r"[.!。！．][\"”'’」)\]\d, –\[-]{0,20}$")
_DISOWNS = re.compile(
    r"\b(?:myths?|misconceptions?|false (?:claims?|beliefs?)|not true)\b|誤解|迷信|俗説", re.I
)
_IS_DISOWNED = re.compile(
    r"(?:(?:but|however),? )?(?:this|that|it)(?: claim| belief)? is (?:a myth|false|wrong|untrue"
    r"|not true|incorrect)|これは(?:誤り|誤解|間違い)",
    re.I,
)
_LONGEST_HEADING = 120


@dataclass(frozen=True)
class Sentences:
    spans: list[Span]
    forms: list[str]
    places: dict[str, list[int]]


@lru_cache(maxsize=256)
def sentences_of(text: str) -> Sentences:
    spans = [span for span in split_sentences(text) if not span.is_heading]
    forms = [comparable(span.text) for span in spans]
    places: dict[str, list[int]] = {}
    for place, form in enumerate(forms):
        places.setdefault(form, []).append(place)
    return Sentences(spans, forms, places)


def locate(quotation: str, text: str) -> tuple[int, int] | None:
    """Where the quotation lies in `text`, as one or more whole sentences in a row."""
    source = sentences_of(text)
    run = next(iter(_runs(split_sentences(quotation), source)), None)
    return (source.spans[run[0]].start, source.spans[run[-1]].end) if run else None


def _runs(wanted: list[Span], source: Sentences) -> list[range]:
    """A question alone states nothing, and a clipped sentence may have lost its "not"."""
    if all(span.is_question for span in wanted):
        return []
    forms = [comparable(span.text) for span in wanted]
    runs = [range(first, first + len(forms)) for first in source.places.get(forms[0], ())]
    return [
        run
        for run in runs
        if source.forms[run.start : run.stop] == forms
        and all(source.spans[place].is_whole for place in run)
    ]


def verbatim(wanted: list[Span], reference: Reference, source: Sentences) -> Passage | None:
    """Where the reference itself asserts these very sentences. Stricter than `locate`, since
    nobody will read the context."""
    for run in _runs(wanted, source):
        pairs = zip(wanted, run, strict=True)
        if all(_asserts(ours, place, reference, source.spans) for ours, place in pairs):
            return passage_of(reference, source.spans[run[0]].start, source.spans[run[-1]].end)
    return None


def passage_of(reference: Reference, start: int, end: int) -> Passage:
    return Passage(text=reference.text[start:end], reference=reference.number, start=start, end=end)


def _asserts(ours: Span, place: int, reference: Reference, spans: list[Span]) -> bool:
    span, following = spans[place], spans[place + 1] if place + 1 < len(spans) else None
    under_another_label = ours.with_label != ours.text and ours.label.lower() != span.section
    is_disowned = _DISOWNS.search(span.section) or (
        following and _IS_DISOWNED.match(following.text)
    )
    introduced = (
        place and spans[place - 1].text.endswith(":") and _DISOWNS.search(spans[place - 1].text)
    )
    if under_another_label or is_disowned or introduced:
        return False
    if reference.design == "web page" and span.start == 0 and span.text.split()[0].islower():
        return False
    return bool(_FULL_STOP.search(span.text[-24:])) or _stands_unstopped(span, following, reference)


def _stands_unstopped(span: Span, following: Span | None, reference: Reference) -> bool:
    """With no full stop it may be a note or a list item, but also a title or a cut snippet."""
    if following is None:
        return reference.design != "web page"
    line = reference.text[max(0, span.start - 8) : span.start].rpartition("\n")[2]
    heads_prose = len(span.text) <= _LONGEST_HEADING and _FULL_STOP.search(following.text[-24:])
    return bool(line.strip()) or not heads_prose
