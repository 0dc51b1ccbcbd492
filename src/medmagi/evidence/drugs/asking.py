"""What a question asks of a drug, in the words that a label would use."""

import re
from dataclasses import dataclass, replace

from medmagi.evidence.source import Query
from medmagi.text.sentences import plain
from medmagi.text.terms import is_general, search_words, tokens

# The regulations fix a label's word for each group of patients. People use others.
_GROUPS = {
    "pediatric": r"pa?ediatric|child|infant|adolescen|neonat|newborn|bab(?:y|ies)|\bkids?\b",
    "geriatric": r"geriatric|elderly",
    "renal": r"\brenal|kidney|dialysis|creatinine|\b(?:e?gfr|crcl|ckd)\b",
    "hepatic": r"hepatic|\bliver|cirrho",
    "pregnancy": r"pregnan",
    "lactation": r"lactati|breast.?fe|nursing",
}
# And its name for each section.
_SECTIONS = {"adverse": r"side.effects?", "indications": r"used (?:for|to treat)"}
DOSE = re.compile(r"\bdos(?:e|es|ed|age|ing)\b|\bhow (?:much|many|often)\b|\bmg\b", re.I)
_FIGURE = re.compile(
    r"(?:(<|under|below|less than) ?|(>|over|above|more than) ?|(?<![\w.]))(\d+(?:\.\d+)?)", re.I
)


def groups_in(text: str) -> set[str]:
    text = re.sub(r"(?i)child-pugh|childbearing", "", text)
    return {group for group, words in _GROUPS.items() if re.search(words, text, re.I)}


@dataclass(frozen=True)
class Asked:
    is_of_a_dose: bool
    groups: frozenset[str]
    words: tuple[str, ...]
    """The rest, without the drug's name: that is in every part of its label."""
    numbers: tuple[float, ...]
    """Ages, weights and clearances. "Under 12" is a little less than 12."""

    @classmethod
    def of(cls, query: Query, product: str) -> "Asked":
        terms = (term for concept in query.concepts for term in concept if query.standalone)
        text = plain(" ".join([query.text, query.standalone, *terms]))
        for name, words in _SECTIONS.items():
            text = re.sub(words, name, text, flags=re.I)
        own = set(tokens(product))
        rest = [
            word
            for word in search_words(DOSE.sub(" ", text))
            if not (own.issuperset(tokens(word)) or groups_in(word) or word[0].isdigit())
        ]
        numbers = tuple(
            float(number) + 0.01 * (bool(above) - bool(below))
            for below, above, number in _FIGURE.findall(plain(query.standalone or query.text))
        )
        return cls(bool(DOSE.search(text)), frozenset(groups_in(text)), tuple(rest), numbers)

    def besides(self, headings: str) -> "Asked":
        """What is left to choose among the sentences under them."""
        words = tuple(word for word in self.words if not _holds(headings, word))
        return replace(self, groups=self.groups - groups_in(headings), words=words)

    def found_in(self, text: str, *, general: float = 0.0) -> float:
        """How many of the groups and words it has. One such as "start" counts as `general`."""
        held = (word for word in self.words if _holds(text, word))
        words = sum(general if is_general(word) else 1 for word in held)
        return len(self.groups & groups_in(text)) + words


def _holds(text: str, word: str) -> bool:
    """A label may spell out what the question abbreviates."""
    spelt_out = "[ -]".join(rf"\b{re.escape(letter)}[a-z]{{3,}}" for letter in word)
    if word[1:] and word.isupper() and re.search(spelt_out, text, re.I):
        return True
    return set(tokens(word, in_query=True)) <= set(tokens(text))
