"""Reading a document whole: its parts, as many as a context needs, and what a quotation proves."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import TypeVar

from medmagi.checking.figures import figures_in
from medmagi.checking.quotes import SourceText, passages_quoted
from medmagi.errors import CallError
from medmagi.models import estimate_tokens
from medmagi.results import Passage
from medmagi.text.headings import under_their_headings
from medmagi.text.passages import passages, under_their_columns
from medmagi.text.quantities.units import PERCENT
from medmagi.text.sentences import plain

T = TypeVar("T")

UNNUMBERED = 1
"""The reference number in a reading, until the references are chosen and numbered."""

# Models read a longer prompt less carefully, whatever their context.
MOST_TOKENS = 16_000
SMALLEST_PART = 1000

_DECIMAL_COMMA = re.compile(r"(?<![\d,.])(0|\d+(?!,\d{3})),(\d+)(?![\d]|[,.]\d)")
# In a claim these set a citation or a margin apart, and what they hold is passed over.
_SETS_APART = re.compile(r"[\[\]]|±|\+/-|\s{2,}")
# After a number it would be a range, and after a word a hyphen would be a dash.
_SPACED_MINUS = re.compile(r"(?:(?<![\d)%])(?<![\d)%]\s)−|(?:(?<=[|(=])|(?<=[|=] ))[-–])\s(?=\d)")


def in_parts(text: str, fits: Callable[[str], bool]) -> list[str]:
    """All of the text, in few parts that fit. Each begins with its headings and table columns."""
    count, parts = 1, [text]
    while len(text) > count * SMALLEST_PART and not all(
        estimate_tokens(part) <= MOST_TOKENS and fits(part) for part in parts
    ):
        count = max(count + 1, count * 5 // 4, estimate_tokens(text) // MOST_TOKENS)
        parts = cut(text, count)
    return parts


def cut(text: str, count: int) -> list[str]:
    """In about so many parts."""
    size = len(text) // count + min(500, len(text) // (4 * count))
    return list(under_their_headings(under_their_columns(passages(text, size))))


async def on_parts(parts: Iterable[str], read: Callable[[str], Awaitable[list[T]]]) -> list[T]:
    """What `read` finds in them all. One that a server refuses as too long is read in halves."""

    async def on(text: str) -> list[T]:
        try:
            return await read(text)
        except CallError as error:
            if error.failure != "too_long" or len(text) < 2 * SMALLEST_PART:
                raise
            if max(map(len, halves := cut(text, 2))) >= len(text):
                raise
            return await on_parts(halves, read)

    return await together(map(on, parts))


async def together(work: Iterable[Awaitable[list[T]]]) -> list[T]:
    """Lets all of it end before raising, so that each call is cached, or reaches a batch file."""
    tasks = [asyncio.ensure_future(each) for each in work]
    await asyncio.gather(*tasks, return_exceptions=True)
    return [found for task in tasks for found in task.result()]


def quoted_in(source: SourceText, quotation: str) -> list[Passage]:
    """The whole sentences or rows that a model quoted. None of them if it invented a part."""
    return passages_quoted(quotation, {UNNUMBERED: source}) if quotation else []


def signed_figures(text: str, *, percentages: bool = True) -> Iterator[float]:
    """Where a comma may be a decimal point, both readings."""
    text = _SETS_APART.sub(" ; ", plain(_SPACED_MINUS.sub("-", text)))
    for wording in dict.fromkeys([text, with_points(text)]):
        for each in figures_in(wording):
            if not each.is_frequency and (percentages or each.unit != PERCENT):
                yield -each.value if each.is_negative else each.value


def with_points(text: str) -> str:
    return _DECIMAL_COMMA.sub(r"\1.\2", plain(text))
