"""Finds the examples on a page of the manual, and compares the outputs shown with real ones."""

import re
from dataclasses import dataclass

_BLOCK = re.compile(
    r'(?ms)^```(?P<language>\w+)(?: title="(?P<title>.+?)")?\n(?P<code>.*?)^```\n'
    r"(?:\n```text\n(?P<shown>.*?)^```\n)?"
)
# What differs from one run or release to the next: ids, times, token counts, dates and the version.
_VARYING = re.compile(
    r"\b[0-9a-f]{10}\b|[\d,.]+ (?:s|min|秒|tokens|トークン)(?!\w)|\d{4}-\d\d-\d\d(?: \d\d:\d\d)?"
    r"|(?<=medmagi )\d+\.\d+\.\d+"
)


@dataclass
class Block:
    language: str
    title: str | None
    """The name of the file that the block shows."""
    code: str
    shown: str | None
    """Its output: a `text` block that comes straight after it."""
    shown_at: tuple[int, int]


def blocks_in(page):
    text = page.read_text("utf-8")
    return [Block(**m.groupdict(), shown_at=m.span("shown")) for m in _BLOCK.finditer(text)]


def shows(shown, output):
    """Whether `shown` is the output, with a line of "…" wherever lines are left out."""
    runs = (re.escape(_steady(run)) for run in re.split(r"(?m)^ *…\n", shown))
    return bool(shown and re.fullmatch(".*".join(runs), _steady(output)))


def _steady(text):
    # Without white space, since a longer id or time can move a line break.
    return "".join(_VARYING.sub("#", " ".join(text.split())).split())


def write_outputs(page, outputs):
    """`outputs` pairs each block with the output that it is to show."""
    text = page.read_text("utf-8")
    for block, output in reversed(outputs):
        start, end = block.shown_at
        text = text[:start] + output + text[end:]
    page.write_text(text, "utf-8")
