"""Guesses the headings that have no mark of their own: a short line above prose or a list."""

import re
from collections.abc import Iterator
from itertools import groupby

from medmagi.core.language import JAPANESE_LETTERS
from medmagi.text.headings import CLOSING, LOOSE, NAMES_A_GROUP
from medmagi.text.relevance import gives_an_amount

PAGE_BREAK = "\ufdd0"
"""Alone on a line, it counts as a blank one."""
_NUMBER = r"(?:\d{1,2}(?:\.\d{1,2}){1,3}\.? )?"
_SHORT_LINE = re.compile(
    rf"{_NUMBER}(?:[A-Z][\w'’-]*(?<!-)(?:,? [\w'’&/()<>≥≤-]+){{0,7}}"
    rf"|[【〈<]?[{JAPANESE_LETTERS}・]{{2,18}}(?<![ぁ-ゖ])[】〉>]?)"
)
# A wrapped line can be short too, and what follows it would then pass for a whole sentence.
_RUNS_ON = re.compile(r"\b(?:a|an|the|and|or|of|in|on|to|for|with|by|than|is|are|if|unless)$", re.I)
_MAY_RUN_ON = re.compile(r"\b(?:not|no|never|avoid|without)\b|n['’]t|(?:\S+ ){3}", re.I)
_BULLET = re.compile(r"[-*•+|]\s|・|\d{1,2}[.)]\s")
_STOP = re.compile(r"[.!?。][\"”)）\]]?$")
_OPENS_PROSE = re.compile(
    rf"[A-Z\d].{{59}}|[{JAPANESE_LETTERS}].{{24}}|[A-Z\d{JAPANESE_LETTERS}].*[.:。]"
)
_PART = re.compile(
    rf"(?im)^#{{{LOOSE}}} (?:[\dIVX]{{1,3}}\.? )?((?:introduction|background|(?:\w+ and )?methods?"
    r"|results(?: and discussion)?|discussion|conclusions?))$"
)
# More short lines in a row than this are a list.
_MOST_IN_A_ROW = 2
_LONGEST_HEADING = 60


def with_headings_marked(text: str) -> str:
    """Their rank is unknown, so all but the title are given the lowest."""
    lines = text.split("\n")
    if (first := lines[0].removeprefix(f"{'#' * LOOSE} ")) != lines[0]:
        is_over_a_heading = text[len(lines[0]) :].lstrip().startswith("#")
        lines[0] = f"# {first}" if _is_a_title(first, is_over_a_heading) else lines[0]
    filled = [place for place, line in enumerate(lines) if line.strip(f" \t\u3000{PAGE_BREAK}")]
    shown = [lines[place].strip() for place in filled]
    touches_next = [b == a + 1 for a, b in zip(filled, [*filled[1:], -1], strict=False)]
    looks = list(map(_looks_like_a_heading, shown, touches_next))
    for is_short, group in groupby(range(len(shown)), looks.__getitem__):
        run = list(group)
        if not is_short or not _opens_a_section(shown[run[-1] + 1 : run[-1] + 2]):
            continue
        if run[0] and touches_next[run[0] - 1] and not _ends_a_block(shown[run[0] - 1]):
            run = run[1:]
        if len(run) > _MOST_IN_A_ROW + (0 in run):
            run = [] if touches_next[run[-2]] else run[-1:]
        for n in run:
            level = 1 if n == 0 and _is_a_title(shown[0], len(run) > 1) else LOOSE
            lines[filled[n]] = f"{'#' * level} {shown[n]}"
    return _with_a_papers_parts("\n".join(_with_guesses_closed(lines)))


def _with_guesses_closed(lines: list[str]) -> Iterator[str]:
    """A guessed heading holds only up to a line that may be the next one, though it was missed."""
    heading, last, is_first = "", "", True
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith("#"):
            heading, is_first = line * line.startswith(f"{'#' * LOOSE} "), True
        elif heading and (text := line.strip(f" \t\u3000{PAGE_BREAK}")):
            opens_a_block = not is_first and (not last.strip() or _ends_a_block(last))
            if opens_a_block and _may_be_a_heading(text, following, heading):
                heading = ""
                yield f"\n{CLOSING}\n"
            is_first = False
        last = line
        yield line


def _may_be_a_heading(line: str, following: str, heading: str) -> bool:
    """It is short and has no stop, or it turns to another group of patients."""
    ours, theirs = (NAMES_A_GROUP.search(text) for text in (heading, line[:_LONGEST_HEADING]))
    if ours and theirs and ours[0][:5].lower() != theirs[0][:5].lower() and line[0] not in "|│":
        return True
    is_short = len(line) < _LONGEST_HEADING and not _BULLET.match(line) and line[0] not in "│[…"
    is_open = not _STOP.search(line) and not line.endswith("…") and not following[:1].islower()
    # A line with a colon stays with what it leads into.
    return is_short and is_open and not gives_an_amount(line) and not line.endswith((":", "："))


def _with_a_papers_parts(text: str) -> str:
    """In a paper, Methods, Results and the like stand over the other headings."""
    names = {name.lower()[:6] for name in _PART.findall(text)}
    return _PART.sub(r"## \1", text) if "result" in names and len(names) > 2 else text


def ends_with_a_heading(paragraph: str) -> bool:
    *above, last = paragraph.split("\n")
    return _looks_like_a_heading(last, touches_next=True) and all(map(_ends_a_block, above[-1:]))


def _looks_like_a_heading(line: str, touches_next: bool) -> bool:
    if not _SHORT_LINE.fullmatch(line) or _RUNS_ON.search(line) or gives_an_amount(line):
        return False
    return not (touches_next and _MAY_RUN_ON.search(line))


def _opens_a_section(following: list[str]) -> bool:
    return any(_BULLET.match(line) or _OPENS_PROSE.match(line) for line in following)


def _ends_a_block(line: str) -> bool:
    return bool(_STOP.search(line) or _BULLET.match(line) or line.startswith("#"))


def _is_a_title(first: str, is_over_a_heading: bool) -> bool:
    is_long = first.count(" ") >= 2 or (not first.isascii() and len(first) >= 7)
    return (is_long or is_over_a_heading) and not NAMES_A_GROUP.search(first)
