"""Controls: claims that code makes from a source, and so knows to be true or false.

They go to the seats among the real claims. A seat that misjudges one cannot be believed.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from medmagi.checking.cited import Part
from medmagi.checking.figures import figures_in, readable
from medmagi.core.language import say
from medmagi.models import estimate_tokens
from medmagi.results import Passage
from medmagi.text.sentences import Span, comparable

_FEWEST_TOKENS, _MOST_TOKENS = 7, 80
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass(frozen=True)
class Control:
    text: str
    part: Part
    copied: Span | None = None
    """The source's sentence, if this is a true copy of it."""

    def is_misjudged(self, verdict: str | None, quoted: Sequence[Passage]) -> bool:
        if verdict is None or not self.copied:
            return verdict in (None, "supported")
        # A source may take back its own words, so an objection that points elsewhere is fair.
        points_elsewhere = any(each.text != self.copied.text for each in quoted)
        return verdict != "supported" and not points_elsewhere


def controls_from(part: Part, claims: Collection[str]) -> list[Control]:
    """A finding put in an invented trial, a true copy, and a copy with a wrong figure.

    A source that lacks the sentence for the second or third goes without it.
    """
    taken = set(map(comparable, claims))
    # The shortest first, since a seat must copy each out.
    spans = sorted(filter(_is_plain, part.spans), key=lambda span: len(span.text))
    told = readable((spans or part.spans)[0].text)[: 4 * _MOST_TOKENS]
    invented = say(
        "A trial in {n} pregnant women in Iceland found this: {finding}",
        n=_absent(4317, part),
        finding=told,
    )
    copies = (
        Control(span.text, part, span)
        for span in spans
        if comparable(span.text) not in taken
        and not (part.whole.headings_over(span) or part.whole.disowned_by(span))
    )
    others = next(copies, None), next(_with_a_wrong_figure(spans, part), None)
    return [Control(invented, part), *filter(None, others)]


def _is_plain(span: Span) -> bool:
    is_prose = span.is_whole and not span.is_question and not span.text.startswith("|")
    return is_prose and _FEWEST_TOKENS <= estimate_tokens(span.text) <= _MOST_TOKENS


def _with_a_wrong_figure(spans: Sequence[Span], part: Part) -> Iterator[Control]:
    for span in spans:
        text = readable(span.text)
        for figure in figures_in(span.text):
            digits = _DIGITS.search(text, figure.start, figure.end)
            if digits and not figure.is_incidental:
                wrong = _absent(3 * round(figure.value) + 7, part)
                yield Control(f"{text[: digits.start()]}{wrong}{text[digits.end() :]}", part)


def _absent(least: int, part: Part) -> int:
    printed = {each.replace(",", "") for each in _DIGITS.findall(readable(part.whole.text))}
    return next(number for number in count(least) if str(number) not in printed)
