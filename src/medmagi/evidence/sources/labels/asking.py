"""What a question asks of a drug, in the words that a label would use."""

import re
from dataclasses import dataclass

from medmagi.evidence.source import Query
from medmagi.text.sentences import plain
from medmagi.text.terms import is_general, search_words, tokens

# The regulations fix a label's name for each section. People use others.
_SECTIONS = {
    "adverse": r"side.effects?|副作用",
    "indications": r"used (?:for|to treat)|適応|効能",
    "contraindications": "禁忌",
}
DOSE = re.compile(r"\bdos(?:e|es|ed|age|ing)\b|\bhow (?:much|many|often)\b|\bmg\b|[用与]量", re.I)


@dataclass(frozen=True)
class Asked:
    is_of_a_dose: bool
    words: tuple[str, ...]
    """Without the drug's name: that is in every part of its label."""

    @classmethod
    def of(cls, query: Query, product: str) -> "Asked":
        terms = (term for concept in query.concepts for term in concept if query.standalone)
        text = plain(" ".join([query.text, query.standalone, *terms]))
        for name, words in _SECTIONS.items():
            text = re.sub(words, f" {name} ", text, flags=re.I)
        own = set(tokens(product))
        rest = [
            word
            for word in search_words(DOSE.sub(" ", text))
            if not (own.issuperset(tokens(word)) or word[0].isdigit())
        ]
        return cls(bool(DOSE.search(text)), tuple(rest))

    def found_in(self, text: str, *, general: float = 0.0) -> float:
        """How many of the words it has. One such as "start" counts as `general`."""
        return sum(general if is_general(word) else 1 for word in self._held_by(text))

    def _held_by(self, text: str) -> set[str]:
        """A label may spell out what the question abbreviates, or the other way round."""
        own, short = set(tokens(text)), set(re.findall(r"\b[A-Z]{2,4}\b", text))
        held = {w for w in self.words if own >= {*tokens(w, in_query=True)} or _spelt_out(w, text)}
        runs = (self.words[n : n + size] for size in (2, 3, 4) for n in range(len(self.words)))
        return held.union(*(run for run in runs if "".join(w[0] for w in run).upper() in short))


def _spelt_out(word: str, text: str) -> bool:
    words = "[ -]".join(rf"\b{re.escape(letter)}[a-z]{{3,}}" for letter in word)
    return bool(word[1:] and word.isupper() and re.search(words, text, re.I))
