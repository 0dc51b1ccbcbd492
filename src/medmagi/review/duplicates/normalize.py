"""Normalises a citation's fields for comparison."""

import html
import re
import sys
import unicodedata
from array import array
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from medmagi.core.language import JAPANESE_LETTERS, has_japanese
from medmagi.files.citations.record import Record, people

_LONGEST_TITLE = 500
_LONGEST_BYLINE = 200
_WORDS_IN_A_NAME = 3
_SAMPLED_WORDS = 48
_FEWEST_WORDS = 15

_MARKUP = re.compile(r"</?(?:i|b|em|sub|sup|inf|scp|it|bold|italic)>", re.IGNORECASE)
_WORD = re.compile(rf"[a-z]+|\d+|\+|[{JAPANESE_LETTERS}]|[^\W\d_a-z{JAPANESE_LETTERS}]+")
# What an indexer adds once the title has ended: ". [Review] [16 refs]", ".[Erratum appears in".
_ANNOTATION = re.compile(r"(?:(?<=[.?!\]]) *\[| \[(?=[^\[\]]*[a-z]{4}))[^\[\]]*(?:\][ .]*)?$")
_SPELLINGS = re.compile(r"(?<=[a-z])[ao](?=e)|\bo(?=e)|(?<=[a-z]{2}o)u(?=r)")
# Japanese has no spaces, but its nouns stand between runs of hiragana.
_TELLING_WORD = re.compile(r"[a-z]{5,}|[0-9]+|[^\x00-\x7f\Wぁ-ん]{2,}")
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
GREEK = {code: unicodedata.name(chr(code)).split()[-1].lower() for code in range(0x3B1, 0x3CA)}
_LETTERS = {
    **dict.fromkeys(range(0x300, 0x370)),
    **str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}),
    **GREEK,
}
# PubMed calls thousands of papers "[Not Available]".
_NO_TITLE = {
    "not available", "no title", "no title available", "untitled", "in process citation",
    "na", "n a",
}  # fmt: skip
# A title that begins "-" or "+" is taken for a formula, and comes back as "#NAME?".
_SPREADSHEET_ERROR = re.compile(r"#[a-z]+[?!]")
_NOBODY = re.compile(r"\W*(?:no author|anon(?:ymous)?\b|unknown|n/?a\W*$)", re.IGNORECASE)
_INITIALS = re.compile(r"(?<=[a-z] )[A-Z]{2,3}\b|(?<=, )[A-Z]{2,3}\b|\bet al\b|\b(?:and|Jr|null)\b")
_SMALL_WORDS = {"the", "of", "and", "for", "in", "on", "de", "la", "et", "und", "fur", "der"}
_AFTER_THE_NAME = re.compile(r"(?<=\w)\W*?(?:[(\[=]| : |\.\s*conference\b)")
_VOLUME_IN_SOURCE = re.compile(r"(?:^|\. ?)(\d{1,4}) ?\(")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = re.compile(rf"\b(?:{'|'.join(_MONTHS)})\b")


class Pages(NamedTuple):
    first: int
    last: int


class Normalized(NamedTuple):
    """What a record can share with its duplicates. An empty field says nothing either way."""

    within: str
    title: str
    authors: str
    first_author: str
    year: int
    journal: str
    volume: int
    issue: int
    pages: Pages | None
    doi: str
    pmid: str
    registration: str
    abstract: bytes
    """A sample of its words, hashed. Two copies of one text draw the same sample."""

    @classmethod
    def of(cls, record: Record, within: str = "") -> "Normalized":
        """Only records with the same `within` can match."""
        byline = unicodedata.normalize("NFKC", record.authors[:_LONGEST_BYLINE])
        journal, volume = _journal_and_volume(record.journal)
        return cls(
            within,
            _title(record.title),
            _names(byline),
            " ".join(_names("".join(people(byline)[:1])).split()[:_WORDS_IN_A_NAME]),
            int(record.year) if record.year.isdecimal() else 0,
            journal,
            _number(record.volume) or volume,
            _number(record.issue),
            None if _is_a_date(record.pages, record.year) else _pages(record.pages),
            record.doi,
            record.pmid,
            record.registration.upper(),
            _sample(record.abstract),
        )


def _folded(text: str) -> str:
    """Without case, width, accents or markup, and with Greek letters spelt out."""
    text = _MARKUP.sub("", html.unescape(text))
    if text.isascii():
        return text.lower()
    bare = unicodedata.normalize("NFKD", text.replace("™", "")).casefold().translate(_LETTERS)
    return unicodedata.normalize("NFC", bare)


def _title(title: str) -> str:
    """Its words, in one spelling. HER2+ is still not HER2-."""
    text = " ".join(_folded(title[:_LONGEST_TITLE]).split()).strip(' "')
    while (note := _ANNOTATION.search(text)) and _WORD.search(text[: note.start()]):
        text = text[: note.start()]
    if " ".join(_WORD.findall(text)) in _NO_TITLE or _SPREADSHEET_ERROR.fullmatch(text):
        return ""
    words = _WORD.findall(_SPELLINGS.sub("", text).replace("z", "s").replace("&", " and "))
    return " ".join([_ROMAN.get(word, word) for word in words])


def _names(authors: str) -> str:
    """The names in order, without initials. Exports agree on no separator, and some use none."""
    if _NOBODY.match(authors):
        return ""
    if has_japanese(authors[:1]):
        # Often nothing marks where a surname ends.
        names = people(re.sub(r"\([^)]*\)?", "", authors).replace("・", "、"))
        return " ".join(filter(None, (re.sub(r"\W", "", name)[:2] for name in names)))
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", _INITIALS.sub(" ", authors))
    # Müller is Muller in one database and Mueller in another.
    folded = re.sub("['’]|(?<=[aou])e(?=[a-z])", "", _folded(spaced))
    return " ".join(re.findall(r"[^\W\d_]{2,}", folded))


@lru_cache(maxsize=4096)
def _journal_and_volume(journal: str) -> tuple[str, int]:
    """Its name has no subtitle, town or meeting. A reference manager's import filter may leave the
    whole source in this field: "Obesity.18 (6) (pp 1260-1265)"."""
    text = _folded(journal[:300])
    volume = _VOLUME_IN_SOURCE.search(text)
    name = _AFTER_THE_NAME.split(text[: volume.start()] if volume else text)[0]
    words = (word for word in _WORD.findall(name) if word not in _SMALL_WORDS)
    return sys.intern(" ".join(words)), int(volume[1]) if volume else 0


def _number(text: str) -> int:
    match = re.search(r"\d{1,12}", text[:60])
    return int(match[0]) if match else 0


def _is_a_date(pages: str, year: str) -> bool:
    """The same filters put the month or the year of publication where the pages belong."""
    return pages == year or pages.isalpha()


def _pages(text: str) -> Pages | None:
    """ "289-99" ends on page 299, and a spreadsheet's "08-Dec" on page 12."""
    text = _MONTH.sub(lambda month: str(_MONTHS.index(month[0]) + 1), _folded(text[:60]))
    match = re.search(r"(\d+)[a-z]?(?:\s*[-‐–—−~〜]+\s*[a-z]*(\d+))?", text)
    if not match or not int(match[1]):
        return None
    first, last = match[1], match[2] or match[1]
    last = first[: max(len(first) - len(last), 0)] + last
    return Pages(int(first), max(int(first), int(last)))


def _sample(abstract: str) -> bytes:
    words = set(_TELLING_WORD.findall(unicodedata.normalize("NFKC", abstract).lower()))
    if len(words) < _FEWEST_WORDS:
        return b""
    return array("I", sorted(map(crc32, map(str.encode, words)))[:_SAMPLED_WORDS]).tobytes()
