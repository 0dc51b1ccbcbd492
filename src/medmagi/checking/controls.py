"""Controls: claims that code makes from a source, and so knows to be true or false.

They go to the seats among the real claims. A seat that misjudges one cannot be believed.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count

from medmagi.checking.quotes import Part
from medmagi.core.language import say
from medmagi.models import estimate_tokens
from medmagi.results import Passage
from medmagi.text.gaps import has_a_gap
from medmagi.text.sentences import Span, comparable

_FEWEST_TOKENS, _MOST_CHARS = 7, 600


@dataclass(frozen=True)
class Control:
    text: str
    part: Part
    is_true: bool = False

    def is_misjudged(self, verdict: str | None, quoted: Sequence[Passage], approves: bool) -> bool:
        """`approves` is whether the seat approved any claim of the call."""
        if verdict is None or not self.is_true:
            return verdict in (None, "supported")
        # A source may take back its own words. But a seat that rejects all can quote too.
        points_elsewhere = any(each.text not in self.text for each in quoted)
        is_fair = points_elsewhere and (approves or verdict == "contradicted")
        return verdict != "supported" and not is_fair


def controls_from(part: Part, claims: Collection[str]) -> list[Control]:
    """A sentence set in an invented trial, a true copy, and the sentence with an invented end."""
    statements = list(filter(_states_something, part.spans))
    # The shortest, since a seat must copy it out.
    told = min((span.text for span in statements or part.spans), key=len)[:_MOST_CHARS]
    n = next(n for n in count(4317) if str(n) not in part.whole.text.replace(",", ""))
    set_in = say(
        "A trial in {n} pregnant women in Iceland found this: {finding}", n=n, finding=told
    )
    added = say("{finding} This was later confirmed in {n} children.", n=n, finding=told)
    # From the very start, so that the copy has lost no heading and no earlier sentence.
    openings = (part.text[: part.text.find(s.text) + len(s.text)].strip() for s in statements)
    taken = set(map(comparable, claims))
    opening = next((each for each in openings if comparable(each) not in taken), "")
    true = [Control(opening, part, is_true=True)] if 0 < len(opening) <= _MOST_CHARS else []
    return [Control(set_in, part), *true, Control(added, part)]


def _states_something(span: Span) -> bool:
    is_a_statement = span.is_whole and not (span.is_question or span.names_columns)
    is_a_statement = is_a_statement and not (span.is_laid_out or has_a_gap(span.text))
    return is_a_statement and (span.text[0] == "|" or estimate_tokens(span.text) >= _FEWEST_TOKENS)
