"""Whether a text is about a question, by how much of the question's wording it covers.

This chooses what is worth reading. It never says that a text supports a claim. The constants were
chosen on half of PubMedQA's questions; benchmarks/retrieval.py measures the result.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from medmagi.text.sentences import plain
from medmagi.text.terms import is_general, tokens

RELEVANT = 1.0
_GENERAL_WEIGHT = 0.25
_PHRASE_BONUS = 0.3
_ABSTRACT_TOKENS = 200
_DOSE = re.compile(r"dos(?:e|es|age|ing)|用量|用法|投与量", re.I)
_AN_AMOUNT = re.compile(r"\d ?(?:[mμ]?g|mcg|IU|units?|単位)(?![a-z]|/[dm]?[lL])")


def gives_an_amount(text: str) -> bool:
    """As in "Give 5 mg", which tells of a dose without the word."""
    return _AN_AMOUNT.search(plain(text)) is not None


@dataclass(frozen=True)
class _Word:
    text: str
    parts: list[str]
    weight: float
    is_key: bool


class Coverage:
    """`rarity` is a token's inverse document frequency; by default all are equally rare."""

    def __init__(self, words: Sequence[str], rarity: Callable[[str], float] = lambda _: 1) -> None:
        self._words = []
        for word in words:
            if parts := tokens(word, in_query=True):
                is_key = not is_general(word)
                weight = math.sqrt(max(map(rarity, parts))) * (1 if is_key else _GENERAL_WEIGHT)
                self._words.append(_Word(word, parts, weight, is_key))
        self._key_words = [word for word in self._words if word.is_key]
        self._dose = [part for w in self._words if _DOSE.fullmatch(w.text) for part in w.parts]

    def of(self, text: str) -> float:
        """The weighted share of the question's words that the text holds, from 0 to 1."""
        return self._share(self._tokens(text))

    def relevance(self, text: str) -> float:
        """RELEVANT or more means that the text is on the question's subject."""
        found = self._tokens(text)
        # A long question can spare a word or two; a short one cannot.
        needed = 0.41 + 0.61 / max(2, len(self._key_words))
        score = (self._share(found) + _PHRASE_BONUS * self._phrases(found)) / needed
        return max(score, RELEVANT) if self._key_words and not self._absent(found) else score

    def missing_from(self, text: str) -> list[str]:
        """The question's key words that the text never mentions."""
        return self._absent(self._tokens(text))

    def _tokens(self, text: str) -> list[str]:
        return tokens(text) + (self._dose if self._dose and gives_an_amount(text) else [])

    def _absent(self, found: list[str]) -> list[str]:
        present = set(found)
        return [word.text for word in self._key_words if not present.issuperset(word.parts)]

    def _share(self, found: list[str]) -> float:
        mentions = Counter(found)
        # As in BM25, one mention counts for more in a short text.
        damping = 0.1 + 0.3 * min(1, len(found) / _ABSTRACT_TOKENS)
        covered = 0.0
        for word in self._words:
            each = [mentions[part] / (mentions[part] + damping) for part in word.parts]
            covered += word.weight * sum(each) * sum(map(bool, each)) / len(each) ** 2
        return covered / (sum(word.weight for word in self._words) or 1)

    def _phrases(self, found: list[str]) -> float:
        """The share of neighbouring words in the question that stand together in the text."""
        near = {*pairwise(found), *zip(found, found[2:], strict=False)}
        pairs = [(first.parts[-1], second.parts[0]) for first, second in pairwise(self._words)]
        return sum(pair in near for pair in pairs) / (len(pairs) or 1)
