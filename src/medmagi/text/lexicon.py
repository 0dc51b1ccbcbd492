"""What published word lists say of a word: how common it is, and whether it is a name.

scripts/lexicon.py builds the file, and words/lexicon-licences.txt names its sources.
"""

import gzip
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

FILE = Path(__file__).parent / "words/lexicon.txt.gz"
COMMONEST, RARE = 1, 6
# The endings that the WHO gives to generic names.
_DRUG_STEM = re.compile(
    r"(?:[a-z]{4}(?:ine?|ol|ole|ide|one|ate|ium)|mab|nib|vir|pril|sartan|xaban|gepant|stat|cept)s?$"
)


@dataclass(frozen=True)
class WordEntry:
    rarity: int
    """From COMMONEST to RARE, which is for a word in no everyday dictionary."""
    is_clinical: bool
    is_a_drug: bool
    is_given_name: bool
    is_surname: bool
    is_common_given_name: bool
    is_common_surname: bool
    is_usual_somewhere: bool
    """As a name, in some country. The rest are so rare that a new brand may be spelt alike."""
    is_proper_noun: bool
    is_eponym: bool
    """Of a disease, as are "Parkinson" and the pair "Bell palsy"."""

    @property
    def is_everyday(self) -> bool:
        return self.rarity < RARE

    @property
    def is_a_word(self) -> bool:
        return self.is_everyday or self.is_clinical

    @property
    def is_a_name(self) -> bool:
        return self.is_given_name or self.is_surname

    @property
    def is_a_common_name(self) -> bool:
        return self.is_common_given_name or self.is_common_surname


@lru_cache(maxsize=4096)
def look_up(word: str) -> WordEntry:
    lines, start = _lines(), f"{key(word)}\t".encode()
    line = lines[min(bisect_left(lines, start), len(lines) - 1)]
    marks = line[len(start) :].decode() if line.startswith(start) else ""
    rarity = int(marks[0]) if marks[:1].isdigit() else RARE
    return WordEntry(rarity, *(mark in marks for mark in "mdgsGSupe"))


def ends_like_a_drug(word: str) -> bool:
    return bool(_DRUG_STEM.search(word))


def rarity(term: str) -> int:
    """That of its rarest word. An acronym is rare, and a bare number says least of all."""
    words = (word for word in term.replace("-", " ").split() if not word[0].isdigit())
    return max((RARE if word.isupper() else look_up(word).rarity for word in words), default=0)


def rarest_first(terms: Iterable[str]) -> list[str]:
    """Of equals, the longer goes first."""
    return sorted(terms, key=lambda term: (-rarity(term), -len(term)))


def key(word: str) -> str:
    """The lists spell O'Brien and García as obrien and garcia."""
    letters = unicodedata.normalize("NFKD", word.lower().replace("'", ""))
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")


@cache
def _lines() -> list[bytes]:
    return gzip.decompress(FILE.read_bytes()).split(b"\n")
