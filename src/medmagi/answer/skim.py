"""Skim: from a line on each, a model chooses the hits to read, or the sections of a long one."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from textwrap import shorten

from medmagi.answer import excerpts
from medmagi.answer.control import control_for
from medmagi.answer.plan import Planned
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.models import Failover, Prompt
from medmagi.models.replies import Citations, ReplyForm, object_schema
from medmagi.results import Document
from medmagi.text.headings import Outline
from medmagi.text.relevance import Coverage

HITS_SKIMMED, MOST_READ = 60, 20
FIRST_FEW = 6
"""Read by rank, when no model chooses."""
LONGEST_WHOLE = 100_000

_TITLE_CHARS, _FRAGMENT_CHARS = 150, 110
# The best hits, and any whose title is only a file's name, also show their closest words.
_WITH_A_FRAGMENT, _TELLING_TITLE = 8, 40
_SECTION_CHARS, _SECTIONS_SKIMMED = 6000, 200
_LINES_A_BLOCK = 10
_HEADING = re.compile(r"^#{1,6} ", re.M)


class _Choice(ReplyForm):
    read: Citations


async def hits_to_read(
    models: Failover, planned: Planned, hits: Sequence[Document], matched: int, most: int
) -> list[int]:
    """Their places. `hits` come best first, and the first few stand in for a failed choice.

    Past the first `matched`, a hit lacks a key term. Only a model that passes over the control
    may choose one of those.
    """
    if not hits[1:] or not (hits[FIRST_FEW:] or any(each.read == "parts" for each in hits)):
        return list(range(len(hits)))
    asked = Coverage.asked_by(planned.query.terms)
    control = control_for(planned.question) if matched and hits[max(matched, FIRST_FEW) :] else []
    listed = [*hits[:matched], *control, *hits[matched:]]
    lines = [_line(each, asked, place < _WITH_A_FRAGMENT) for place, each in enumerate(listed)]
    emit = models.caller.emit
    emit(StageEvent("skim", "running"))
    picked = await _picked(models, planned, lines, most)
    if picked and control:
        rest = [place - 1 for place in picked if place > matched and matched not in picked]
        picked = [place for place in picked if place < matched] + rest
    # A title may hide what a paper reports, so "nothing bears" is never said from titles alone.
    chosen = picked or list(range(min(FIRST_FEW, len(hits))))
    detail = say("{n} of {all} chosen", n=len(chosen), all=len(hits))
    emit(StageEvent("skim", "error" if picked is None else "ok", detail=detail))
    return sorted(chosen)


async def short_enough(models: Failover, planned: Planned, document: Document) -> Document:
    """Itself or, if it is too long to read whole, its opening and the sections that are chosen."""
    if len(text := document.text) <= LONGEST_WHOLE:
        return document
    outline, sections = Outline(text), list(_sections(text))
    asked = Coverage.asked_by([*planned.query.terms, *planned.points])
    headings = [" › ".join(each.text for each in outline.over(start)) for start, _ in sections]
    bodies = [text[start:end] for start, end in sections]
    by_words = sorted(range(len(sections)), key=lambda n: -asked.of(f"{headings[n]} {bodies[n]}"))
    listed = by_words[:_SECTIONS_SKIMMED]
    lines = [f"{headings[n][-_TITLE_CHARS:]}: {_closest(bodies[n], asked)}" for n in listed]
    picked = await _picked(models, planned, lines, _SECTIONS_SKIMMED)
    chosen, room = set(), LONGEST_WHOLE
    for place in [0, *([listed[n] for n in picked] if picked else by_words)]:
        if place not in chosen and (room := room - len(bodies[place])) >= 0:
            chosen.add(place)
    return _excerpt(document, outline, [sections[place] for place in sorted(chosen)])


async def _picked(
    models: Failover, planned: Planned, lines: Sequence[str], most: int
) -> list[int] | None:
    """Their places, in the model's order. None if it gave no list."""
    caller = models.caller
    numbered = [f"[{number}] {line}" for number, line in enumerate(lines, 1)]
    # In blocks, so that a small context loses the last lines and not the call.
    starts = range(0, len(lines), _LINES_A_BLOCK)
    blocks = (quoted("record", "\n".join(numbered[n : n + _LINES_A_BLOCK])) for n in starts)
    task = caller.prompt("skim", question=planned.in_full(), most=most)
    schema = object_schema(read={"type": "array", "items": {"type": "integer"}, "maxItems": most})
    prompt = Prompt("", task, tuple(blocks), schema, 3 * most)
    try:
        _, reply = await models.complete(
            prompt, lambda text: _Choice.found_in(text, "read").read, slot="skim"
        )
    except CallError as error:
        caller.note(say("What to read was chosen by rank alone. {error}", error=error))
        return None
    return [number - 1 for number in reply.value if 1 <= number <= len(lines)][:most]


def _line(hit: Document, asked: Coverage, is_among_the_best: bool) -> str:
    line = _clipped(hit.title, _TITLE_CHARS)
    if known := ", ".join(map(str, filter(None, [hit.year, hit.design]))):
        line += f" ({known})"
    if is_among_the_best or len(hit.title) < _TELLING_TITLE:
        line += f": {_closest(hit.text, asked)}"
    return line


def _closest(text: str, asked: Coverage) -> str:
    return _clipped(excerpts.closest_sentence(text, asked), _FRAGMENT_CHARS)


def _clipped(text: str, most: int) -> str:
    """Japanese has no spaces to break at."""
    text = " ".join(text.split())
    return max(shorten(text, most, placeholder="…"), text[: most // 2], key=len)


def _sections(text: str) -> Iterator[tuple[int, int]]:
    """From one heading to the next. A long stretch is cut between paragraphs."""
    for start, end in pairwise(
        sorted({0, *(m.start() for m in _HEADING.finditer(text)), len(text)})
    ):
        while end - start > _SECTION_CHARS:
            breaks = (
                text.rfind(gap, start + 1000, start + _SECTION_CHARS) for gap in ("\n\n", "\n")
            )
            middle = next((each for each in breaks if each > 0), start + _SECTION_CHARS)
            yield start, middle
            start = middle
        if _HEADING.sub("", text[start:end]).strip().count("\n") or not _HEADING.match(text, start):
            yield start, end


def _columns_over(text: str, place: int) -> str:
    """Where a table is cut there, its first two lines. Its next row would pass for them."""
    if not text.startswith("|\n|", place - 1):
        return ""
    rows = text[text.rfind("\n\n", 0, place) + 1 : place].split("\n")
    return "\n".join([row for row in rows if row.startswith("|")][:2])


def _excerpt(document: Document, outline: Outline, kept: list[tuple[int, int]]) -> Document:
    """After each gap the headings are given again, and every place keeps its page."""
    text, page_starts, last = "", {}, 0
    for start, end in kept:
        if start != last:
            trail = outline.over(start)[: -1 if _HEADING.match(document.text, start) else None]
            text += "\n\n".join(["", "[…]", *map(str, trail), ""])
            text += _columns_over(document.text, start)
        within = (at for at in document.page_starts.values() if start < at < end)
        for place in (start, *within):
            if (page := document.page_at(place)) and page not in page_starts:
                page_starts[page] = len(text) + place - start
        text, last = text + document.text[start:end], end
    return document.model_copy(update={"text": text, "page_starts": page_starts, "read": "parts"})
