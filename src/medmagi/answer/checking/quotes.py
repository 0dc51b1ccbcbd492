"""Finding a quotation in a source. Only whole sentences count: a part can reverse the meaning."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise

from medmagi.headings import Outline
from medmagi.language import has_japanese
from medmagi.results import Passage, Reference
from medmagi.sentences import Span, comparable, is_part_of_a_paper, plain, split_sentences

_FULL_STOP = re.compile(r"[.!。！．][\"”'’」)\]\d, –\[-]{0,20}$")
_DISOWNS = re.compile(
    r"\b(?:myths?|misconceptions?|false (?:claims?|beliefs?)|not true)\b|誤解|迷信|俗説", re.I
)
_LISTS_ERRORS = re.compile(
    r"\b(?:common|frequent) (?:errors?|mistakes?)|^(?:incorrect|wrong)$|\b(?:superseded|outdated"
    r"|obsolete)\b|よくある(?:誤り|間違い)|^誤り$|旧版",
    re.I,
)
_IS_DISOWNED = re.compile(
    r"(?:(?:but|however),? )?(?:this|that|it)(?: claim| belief)? is (?:a myth|false|wrong|untrue"
    r"|not true|incorrect)|これは(?:誤り|誤解|間違い)",
    re.I,
)
# What stands above a list can forbid its items, or say whom they are for.
_NARROWS = re.compile(
    r"\b(?:not|never|no|avoid\w*|contraindicat\w*|unless|if|only|adults?|child(?:ren)?|infants?"
    r"|neonates?|elderly|pregnan\w*)\b|n['’]ts?\b|禁忌|禁止|ない|避け|場合|成人|小児|高齢者|妊婦",
    re.I,
)
_FORBIDS = re.compile(
    r"(?:do not|don['’]ts?|never|avoid|what not to do|してはいけないこと)\W*", re.I
)
_RULES_OUT = re.compile(
    r"\b(?:do not|don['’]t|never|avoid|contraindicat\w*|not recommended|(?:should|must) not)\b"
    r"|禁忌|禁止|してはいけない",
    re.I,
)
_INSTRUCTS = re.compile(
    r"^(?:give|use|take|start|offer|prescribe|combine|(?:co-?)?administer)\b(?! of\b)"
    r"|(?:投与|併用|使用)する。?$",
    re.I,
)
_BULLET = re.compile(r"(?:^|\n)[ \t]*(?:(?:[-*•+]|\d{1,2}[.)])[ \t]+|・)\Z")
_DECIMAL = re.compile(r"[0-9０-９](?:[.．][0-9０-９]){1,9}")
_MORE_THAN = re.compile(r">(?=[ \t]{1,9}\d)")
_LONGEST_HEADING = 120
_LONGEST_CACHED = 20_000


@dataclass(frozen=True)
class Sentences:
    spans: list[Span]
    forms: list[str]
    places: dict[str, list[int]]
    narrowed: dict[int, int]
    """The place of each list item that means something else without the line above the list,
    and of that line."""
    outline: Outline

    def place_at(self, offset: int) -> int:
        return max(0, bisect_right(self.spans, offset, key=lambda span: span.start) - 1)


def split(text: str) -> list[Span]:
    """Sentences with figures whole: ０．５ holds no full stop, and "> 5 mg" is no quotation."""
    masked = _MORE_THAN.sub("＞", _DECIMAL.sub(lambda match: plain(match[0]), text))
    spans = split_sentences(masked)
    return spans if masked == text else [replace(s, text=text[s.start : s.end]) for s in spans]


def sentences_of(text: str) -> Sentences:
    """Abstracts come round again and are kept. A book would stay in a server's memory."""
    return _kept(text) if len(text) <= _LONGEST_CACHED else _read(text)


def _read(text: str) -> Sentences:
    spans = [span for span in split(text) if not span.is_heading]
    forms = [comparable(span.text) for span in spans]
    places: dict[str, list[int]] = {}
    for place, form in enumerate(forms):
        places.setdefault(form, []).append(place)
    return Sentences(spans, forms, places, dict(_narrowed(text, spans)), Outline(text))


_kept = lru_cache(maxsize=256)(_read)


def _narrowed(text: str, spans: list[Span]) -> Iterator[tuple[int, int]]:
    lead = None
    for place, (last, span) in enumerate(pairwise(spans), 1):
        gap = text[last.end : span.start]
        if last.text.endswith((":", "：")) and _NARROWS.search(last.text):
            lead = None if "#" in gap else place - 1
        elif "#" in gap or (gap.count("\n") > 1 and not _BULLET.search(gap)):
            lead = None
        if lead is not None:
            yield place, lead


def locate(quotation: str, source: Sentences) -> tuple[int, int] | None:
    """Where the quotation lies in the source, as one or more whole sentences in a row."""
    run = next(iter(_runs(split(quotation), source)), None)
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
    for run in (run for run in _runs(wanted, source) if not _lead(run[0], source)):
        pairs = zip(wanted, run, strict=True)
        if all(_asserts(ours, place, reference, source.spans) for ours, place in pairs):
            return passage_of(reference, source.spans[run[0]].start, source.spans[run[-1]].end)
    return None


def lead_of(wanted: list[Span], source: Sentences) -> str | None:
    """The line, such as "Do not:", under which the source lists these sentences."""
    return next(filter(None, (_lead(run[0], source) for run in _runs(wanted, source))), None)


def _lead(place: int, source: Sentences) -> str | None:
    if place in source.narrowed:
        return source.spans[source.narrowed[place]].text
    span = source.spans[place]
    headings = headings_over(span, source.outline)
    forbidding = filter(_RULES_OUT.search, headings) if _INSTRUCTS.search(span.text) else ()
    return next(chain(filter(disowns, headings), forbidding), None)


def readings(span: Span, source: Sentences) -> list[str]:
    """Under "Do not:", the item "Crush them" also says "Do not crush them". A row's cells say
    something each."""
    if span.text.startswith("|"):
        return [span.text, *(each.text for cell in span.text.split("|") for each in split(cell))]
    lead = _lead(source.place_at(span.start), source)
    if not (lead and _RULES_OUT.search(lead)):
        return [span.text]
    return [span.text, f"{span.text}ない" if has_japanese(span.text) else f"Do not {span.text}"]


def disowns(heading: str) -> bool:
    """Whether what stands under it is what the source does not hold."""
    return any(
        (_DISOWNS.search(heading), _LISTS_ERRORS.search(heading), _FORBIDS.fullmatch(heading))
    )


def headings_over(span: Span, outline: Outline) -> list[str]:
    """Those that bear on its meaning, outermost first, and then a label such as "ADULTS:"."""
    trail = outline.over(span.start)
    is_a_label = span.section_narrows and span.section not in (h.text.lower() for h in trail)
    telling = (h.text for h in trail if h != outline.title or disowns(h.text))
    texts = [text for text in telling if not is_part_of_a_paper(text)]
    return [*texts, *[span.section.upper()] * is_a_label, *filter(None, [span.columns])]


def passage_of(reference: Reference, start: int, end: int) -> Passage:
    return Passage(text=reference.text[start:end], reference=reference.number, start=start, end=end)


def _asserts(ours: Span, place: int, reference: Reference, spans: list[Span]) -> bool:
    span, following = spans[place], spans[place + 1] if place + 1 < len(spans) else None
    under_another_label = ours.with_label != ours.text and ours.label.lower() != span.section
    is_disowned = following and _IS_DISOWNED.match(following.text)
    introduced = (
        place and spans[place - 1].text.endswith(":") and _DISOWNS.search(spans[place - 1].text)
    )
    if under_another_label or is_disowned or introduced:
        return False
    if reference.design == "web page" and span.start == 0 and span.text.split()[0].islower():
        return False
    is_a_row = span.text.startswith("|") and span.text.endswith("|")
    return bool(is_a_row or _FULL_STOP.search(span.text[-24:])) or _stands_unstopped(
        span, following, reference
    )


def _stands_unstopped(span: Span, following: Span | None, reference: Reference) -> bool:
    """With no full stop it may be a note or a list item, but also a title or a cut snippet."""
    if following is None:
        return reference.design != "web page"
    line = reference.text[max(0, span.start - 8) : span.start].rpartition("\n")[2]
    heads_prose = len(span.text) <= _LONGEST_HEADING and _FULL_STOP.search(following.text[-24:])
    return bool(line.strip()) or not heads_prose
