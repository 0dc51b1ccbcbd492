"""How much of a question's wording a text covers.

This puts texts in order. It never says that a text answers a question or supports a claim.
"""

import re
from collections import Counter
from collections.abc import Sequence

from medmagi.text.sentences import plain
from medmagi.text.terms import is_general, search_words, tokens

_GENERAL_WEIGHT = 0.25
_ABSTRACT_TOKENS = 200
_DOSE = re.compile(r"dos(?:e|es|age|ing)|用量|用法|投与量", re.I)
_AN_AMOUNT = re.compile(r"\d ?(?:[mμ]?g|mcg|IU|units?|単位)(?![a-z]|/[dm]?[lL])")


def gives_an_amount(text: str) -> bool:
    """As in "Give 5 mg", which tells of a dose without the word."""
    return _AN_AMOUNT.search(plain(text)) is not None


class Coverage:
    def __init__(self, words: Sequence[str]) -> None:
        parted = {word: parts for word in words if (parts := tokens(word, in_query=True))}
        self._words = [(p, _GENERAL_WEIGHT if is_general(w) else 1) for w, p in parted.items()]
        self._dose = [part for w, parts in parted.items() if _DOSE.fullmatch(w) for part in parts]

    @classmethod
    def asked_by(cls, terms: Sequence[str]) -> "Coverage":
        return cls(search_words(" ".join(terms)))

    def of(self, text: str) -> float:
        """The weighted share of the question's words that the text holds, from 0 to 1."""
        found = tokens(text) + (self._dose if self._dose and gives_an_amount(text) else [])
        mentions = Counter(found)
        # As in BM25, one mention counts for more in a short text.
        damping = 0.1 + 0.3 * min(1, len(found) / _ABSTRACT_TOKENS)
        covered = 0.0
        for parts, weight in self._words:
            each = [mentions[part] / (mentions[part] + damping) for part in parts]
            covered += weight * sum(each) * sum(map(bool, each)) / len(each) ** 2
        return covered / (sum(weight for _, weight in self._words) or 1)
