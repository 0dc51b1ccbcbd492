"""Finds what may identify a person in a question, and keeps it out of other text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from medmagi.core.language import has_japanese
from medmagi.text import lexicon
from medmagi.text.personal import details, japanese, names
from medmagi.text.personal.mention import Mention
from medmagi.text.sentences import plain

__all__ = ["Mention", "PrivateWords", "hidden", "mentions", "without_identifiers"]

_PART = re.compile(r"[\u3005\u3400-\u9fff]+|[\u30a1-\u30fa\u30fc]+|[\dA-Za-zÀ-ɏḀ-ỹ]+")
_SHORTEST_TELLING = 3


def mentions(text: str) -> list[Mention]:
    """Their places are in `plain(text)`."""
    text = plain(text)
    found = [*details.mentions(text), *japanese.mentions(text)]
    found += names.mentions(text, found)
    return sorted(found, key=lambda each: each.start)


def hidden(text: str, found: Iterable[Mention]) -> str:
    """With a mark in the place of each."""
    letters = list(plain(text))
    for each in found:
        letters[each.start : each.end] = "\0" * (each.end - each.start)
    return re.sub(r"\0(?:[\s,]*\0)*", "[…]", "".join(letters)) if "\0" in letters else text


@dataclass(frozen=True)
class PrivateWords:
    found: tuple[Mention, ...]
    telling: frozenset[str]
    """Private wherever they stand."""
    only_alone: frozenset[str]
    """The "bed" of "bed 12", or a lone surname: with other words they make a clinical term."""

    @classmethod
    def of(cls, question: str) -> Self:
        return cls.among(mentions(question))

    @classmethod
    def among(cls, found: list[Mention]) -> Self:
        parts = [(part, each) for each in found for part in _parts(each.text)]
        telling = frozenset(part for part, each in parts if _is_telling(part, each))
        return cls(tuple(found), telling, frozenset(part for part, _ in parts) - telling)

    def left_out_of(self, term: str) -> str:
        """Empty if nothing else is in it."""
        kept = " ".join(word for word in term.split() if not any(map(self._tells, _parts(word))))
        return "" if self.only_alone.issuperset(_parts(kept)) else kept

    def hidden_in(self, text: str) -> str:
        """For a model to read, so a word that may be a drug's or a scale's name stays."""
        sure = [each for each in self.found if each.certainty == "sure"]
        names = {part for each in sure for part in _parts(each.text)} & self.telling
        copies = [m for m in _PART.finditer(plain(text)) if _is_among(lexicon.key(m[0]), names)]
        own = [each for each in mentions(text) if each.certainty == "sure"] if sure else []
        return hidden(text, [*own, *map(Mention.of, copies)])

    def _tells(self, part: str) -> bool:
        return _is_among(part, self.telling)


def without_identifiers(text: str) -> str:
    return PrivateWords.of(text).hidden_in(text)


def _parts(text: str) -> list[str]:
    return [lexicon.key(part) for part in _PART.findall(plain(text))]


def _is_telling(part: str, mention: Mention) -> bool:
    if has_japanese(part):
        return len(part) > 1
    entry = lexicon.look_up(part)
    if len(part) < _SHORTEST_TELLING or (part.isdigit() and len(part) == _SHORTEST_TELLING):
        return False
    if mention.certainty != "sure":
        return entry.is_given_name and not entry.is_everyday
    is_capitalised = part.capitalize() in mention.text
    return not entry.is_everyday or entry.is_a_common_name or is_capitalised


def _is_among(part: str, words: frozenset[str] | set[str]) -> bool:
    """Japanese has no spaces, so a name may be cut up, or be part of a longer word."""
    if has_japanese(part):
        return any(word in part or (part[1:] and part in word) for word in words)
    return part in words
