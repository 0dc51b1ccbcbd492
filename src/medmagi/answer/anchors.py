"""Holds a model's plan to the question as it was typed: its subject, ages and weights."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

from medmagi.core.language import has_japanese
from medmagi.evidence.queries import query_from
from medmagi.results import Plan
from medmagi.text import lexicon
from medmagi.text.personal import hidden, mentions
from medmagi.text.sentences import plain
from medmagi.text.terms import tokens

# Letters enough to match Cipro with ciprofloxacin.
_STEM = 4
_SUBJECT_TERMS, _MOST_OWN_TERMS, _LONGEST_SHORTHAND = 2, 4, 6
_SENTENCE = re.compile(r".+?(?:[?!。\n]|\.(?= )|$)", re.S)
_ASKS = re.compile(r"\?|か。?$")
_AGE_OR_WEIGHT = re.compile(
    r"(?<![\d.])(\d+(?:\.\d+)?)(?:[FM]\b|[ -]?(?:kg\b(?!/)|lbs?\b|y/?o\b|[a-z]+[ -]old\b|歳))"
)


def unnamed(text: str) -> str:
    """Out of its sentence, a name could not be told from a term."""
    return hidden(text, mentions(text))


@dataclass(frozen=True)
class Anchors:
    """The words of the question that a plan must keep some of, since a weak model wanders off."""

    question: str
    """Without anything that may identify someone."""
    words: list[str]
    """The rarest first."""
    asking: list[str]
    """Those of the sentence that asks, where others tell of a case."""

    @classmethod
    def of(cls, typed: str) -> Self:
        text = plain(unnamed(typed))
        sentences = _SENTENCE.findall(text)
        asking = " ".join([each for each in sentences if "?" in each] or sentences[-1:])
        return cls(text, _key_words(text), _key_words(asking))

    def are_in_wording(self, plan: Plan) -> bool:
        # A word may give way to its synonym, and a brand to its ingredient.
        synonyms = (c for c in plan.concepts if any(_is_in(term, plan.standalone) for term in c))
        brands = (name for name in plan.drugs if _is_a_brand(name))
        return self._are_in([plan.standalone, *chain(*synonyms), *brands], plan)

    def are_in_terms(self, plan: Plan) -> bool:
        return self._are_in(chain(*plan.concepts), plan)

    def with_the_facts(self, standalone: str) -> str | None:
        """With any age or weight that it dropped. None if it changed one, or no longer asks."""
        typed, said = (_ages_and_weights(text) for text in (self.question, plain(standalone)))
        figures = set(re.findall(r"\d+(?:\.\d+)?", plain(standalone)))
        dropped = [fact for figure, fact in typed.items() if figure not in figures]
        is_a_statement = "?" in self.question and not _ASKS.search(plain(standalone))
        if is_a_statement or (dropped and said.keys() - typed.keys()):
            return None
        return f"{standalone} ({', '.join(dropped)})" if dropped else standalone

    def own_terms(self, plan: Plan) -> list[str]:
        """Not a strange word that a sound plan left out: the model took it for a name."""
        is_sound = any(_is_in(word, plan.standalone) for word in self.words)
        words = dict.fromkeys([*self.asking, *self.words])
        safe = [w for w in words if not (is_sound and _may_be_a_name(w, plan.standalone))]
        return safe[:_MOST_OWN_TERMS]

    def names_lost(self, plan: Plan, suspected: Sequence[str]) -> list[str]:
        """What the model left out and may be a name, whether or not a rule suspected it."""
        said = " ; ".join([plan.standalone, *plan.drugs, *chain(*plan.concepts)])
        own = [word for word in self.words if _may_be_a_name(word, said)]
        return own + [each for each in suspected if each.isalpha() and not _is_in(each, said)]

    def _are_in(self, texts: Iterable[str], plan: Plan) -> bool:
        """The subject is there, which is the rarest terms, and so is some word that tells."""
        text = " ; ".join(texts)
        if has_japanese(self.question) and not has_japanese(text):
            return True
        terms = [w for w in self.asking if _is_a_term(w) and not _may_be_a_name(w, plan.standalone)]
        # Only a plan that lists drugs was asked to keep a brand beside its ingredient.
        terms = [w for w in terms if "drugs" in plan.model_fields_set or not _is_a_brand(w)]
        telling = [w for w in self.words if lexicon.rarity(w) > lexicon.COMMONEST] or self.words
        has_subject = all(_is_wholly_in(word, text) for word in terms[:_SUBJECT_TERMS])
        return has_subject and (not telling or any(_is_in(word, text) for word in telling))


def _key_words(text: str) -> list[str]:
    words = query_from(_AGE_OR_WEIGHT.sub(" ", text)).key_terms
    return lexicon.rarest_first(word for word in words if any(map(str.isalpha, word)))


def _ages_and_weights(text: str) -> dict[str, str]:
    return {match[1]: match[0] for match in _AGE_OR_WEIGHT.finditer(text)}


def _is_in(word: str, text: str) -> bool:
    return bool(_stems(word) & _stems(text))


def _is_wholly_in(word: str, text: str) -> bool:
    """Hydralazine is not hydroxyzine, but haemorrhage is hemorrhage."""
    own, others = (set(tokens(re.sub("[ao]e", "e", each.lower()))) for each in (word, text))
    # The stemmer gives "breastfe" for breastfeed, and "breastfeed" for breastfeeding.
    return all(any(other.startswith(token) for other in others) for token in own)


def _stems(text: str) -> set[str]:
    return {token[:_STEM] for token in tokens(text, in_query=True)}


def _is_a_term(word: str) -> bool:
    """A technical word, but not shorthand, which a plan rightly spells out."""
    is_spelt_out = word[1:].islower() and word.isalpha() and len(word) > _LONGEST_SHORTHAND
    return is_spelt_out and lexicon.rarity(word) == lexicon.RARE


def _is_a_brand(word: str) -> bool:
    return word.istitle() and _is_a_term(word)


def _may_be_a_name(word: str, kept: str) -> bool:
    entry = lexicon.look_up(word)
    is_strange = not (entry.is_a_word or lexicon.ends_like_a_drug(word))
    is_doubtful = is_strange or (entry.is_a_name and word.istitle())
    is_shorthand = len(word) <= _STEM and not word.istitle()
    is_latin = word.isalpha() and not has_japanese(word)
    return is_doubtful and is_latin and not is_shorthand and not _is_in(word, kept)
