"""Reading a document whole: its parts, as many as a context needs, and what a quotation proves."""

import re
from collections.abc import Callable, Iterator

from medmagi.checking.figures import figures_in
from medmagi.checking.quotes import SourceText, passages_quoted
from medmagi.models import estimate_tokens
from medmagi.results import Passage
from medmagi.text.headings import under_their_headings
from medmagi.text.passages import passages, under_their_columns
from medmagi.text.quantities.units import PERCENT
from medmagi.text.sentences import plain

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
