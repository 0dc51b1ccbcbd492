"""Sentences and sections that run over a PDF's page breaks, past its running heads."""

import re
from collections import Counter
from itertools import islice, pairwise, takewhile

from medmagi.files.documents.prose.bibliography import without_reference_lists
from medmagi.files.documents.prose.guessed_headings import (
    PAGE_BREAK,
    ends_with_a_heading,
    with_headings_marked,
)
from medmagi.files.documents.prose.tickboxes import as_ticked
from medmagi.text.gaps import GAP, LAID_OUT
from medmagi.text.headings import LOOSE, under_their_headings

# The most lines that a running head or a footer has.
_EDGE = 3
# Heads alternate between left and right pages, and a first page may have none.
_SHARE_OF_PAGES = 0.3
_MARK = f"{'#' * LOOSE} "


def with_breaks_marked(texts: list[str]) -> list[str]:
    """Half of a sentence can say the opposite of the whole, so each half gets an ellipsis."""
    lined = [text.splitlines(keepends=True) for text in texts]
    heads, feet = _running(lined), _running([lines[::-1] for lines in lined])
    tops, pages, bottoms = zip(*map(_parts, lined, heads, feet), strict=True)
    for before, after in pairwise(pages):
        _mark(before, after)
    joint = f"\n\n{PAGE_BREAK}\n\n"
    whole = joint.join("\n\n".join(page).replace(PAGE_BREAK, "") for page in pages)
    kept = with_headings_marked(without_reference_lists(as_ticked(whole)))
    bodies = map(
        _without_last_headings, under_their_headings(map(str.strip, kept.split(PAGE_BREAK)))
    )
    return [
        "\n\n".join(filter(None, [top, body, bottom])) if body or not any(page) else ""
        for top, page, body, bottom in zip(tops, pages, bodies, bottoms, strict=False)
    ]


def _without_last_headings(body: str) -> str:
    """A heading at the foot of a page is the next page's, and is repeated there."""
    lines = body.split("\n")
    while lines and re.match(r"#{1,6} |$", lines[-1]):
        lines.pop()
    return "\n".join(lines)


def _running(pages: list[list[str]]) -> list[int]:
    """How many of each page's first lines stand in the same place on other pages, numbers aside."""
    edges = [_edge(lines) for lines in pages]
    counts = Counter(line for edge in edges for line in edge)
    often = max(2, _SHARE_OF_PAGES * len(pages))
    return [
        max((edge[line] for line in takewhile(lambda line: counts[line] >= often, edge)), default=0)
        for edge in edges
    ]


def _edge(lines: list[str]) -> dict[tuple[int, str], int]:
    """The first few lines that are no sentences: each one's rank and form, and where it ends."""
    filled = ((end, line.strip()) for end, line in enumerate(lines, 1) if line.strip())
    opening = takewhile(lambda each: _may_run(each[1]), islice(filled, _EDGE))
    return {(rank, re.sub(r"[\d\s#]", "", line)): end for rank, (end, line) in enumerate(opening)}


def _may_run(line: str) -> bool:
    return _is_prose(line.lstrip("# ")) and not line.endswith((".", "。"))


def _parts(lines: list[str], head: int, foot: int) -> tuple[str, list[str], str]:
    end = max(head, len(lines) - foot)
    top, body, bottom = ("".join(p).strip() for p in (lines[:head], lines[head:end], lines[end:]))
    return top.replace(_MARK, ""), body.split("\n\n"), bottom.replace(_MARK, "")


def _mark(before: list[str], after: list[str]) -> None:
    # A footnote may follow the one half, and a caption precede the other.
    ends = [n for n, text in enumerate(before) if _is_prose(text)]
    starts = [n for n, text in enumerate(after) if _is_prose(text)]
    end = next((n for n in reversed(ends[-3:]) if _breaks_off(before[n])), None)
    start = next((n for n in starts[: 3 if end is None else 8] if after[n][:1].islower()), None)
    is_last = end == len(before) - 1 and not ends_with_a_heading(before[-1])
    if start is None and is_last and starts[:1] == [0]:
        start = 0
    if start is not None:
        after[start] = f"…{after[start]}"
        if end is not None:
            before[end] += "…"


def _is_prose(paragraph: str) -> bool:
    return paragraph[:1] not in ("", "|", "#", LAID_OUT) and not GAP.fullmatch(paragraph)


def _breaks_off(paragraph: str) -> bool:
    return len(paragraph) > 20 and bool(re.match(r"[\w,、%-]", paragraph[-1]))
