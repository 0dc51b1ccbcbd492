"""The words of a question that are worth searching for, and the tokens that match them."""

import re
from functools import cache
from pathlib import Path

import tantivy

from medmagi.core.language import JAPANESE_LETTERS, has_japanese
from medmagi.text.sentences import plain

_LISTS = Path(__file__).parent / "words"
_QUESTION_WORDS = frozenset((_LISTS / "question.txt").read_text("utf-8").split())
# Words that any clinical question might hold. They never name its intervention or condition.
_GENERAL_WORDS = (_LISTS / "general.txt").read_text("utf-8").split()
# Hiragana is grammar, except in the few medical words that are written in it.
_HIRAGANA_TERMS = (
    "がん|うつ|めまい|てんかん|かぜ|けいれん|むくみ|しびれ|ぜんそく|じんましん|かゆみ|たばこ|"
    "おたふく|はしか|びまん|びらん|つわり|せん(?=妄)|くも(?=膜)|うっ(?=血)"
)
_WORD = re.compile(
    rf"(?:[\u3005\u3400-\u9fff]|{_HIRAGANA_TERMS})+|[\u30a1-\u30fa\u30fc]+"
    rf"|[^\W_{JAPANESE_LETTERS}]+(?:[-.+/][^\W_{JAPANESE_LETTERS}]+)*"
)
_JAPANESE_RUN = re.compile(f"[{JAPANESE_LETTERS}]+")
# A Japanese line may be wrapped in the middle of a word.
_WRAP = re.compile(f"(?<=[{JAPANESE_LETTERS}])\n(?=[{JAPANESE_LETTERS}])")
# "Vitamin A", "type I": after these, a question word is part of the name.
_TAKES_A_LETTER = re.compile(
    r"vitamins?|hepatitis|type|group|factor|influenza|h[ae]+mophilia|troponin|stage|class|protein",
    re.I,
)
_CONTRACTION = re.compile(r"(?i:\b[a-z]+n't|'(?:s|m|re|ve|ll|d))\b")


def search_words(text: str) -> list[str]:
    """The question without its question words, in order and without repeats."""
    untagged = re.sub(r"\[[A-Za-z][^\]\[]{1,30}\]|\b(?:AND|OR|NOT)\b", " ", plain(text))
    eponyms = re.findall(r"\b(\w+)'s (?:disease|syndrome)", untagged)
    words: list[str] = []
    before = ""
    for word in _WORD.findall(_CONTRACTION.sub("", untagged)):
        is_letter = re.fullmatch(r"[A-Z]|[b-hk]|I{2,3}|\d", word)
        takes_it = is_letter and _TAKES_A_LETTER.fullmatch(before)
        if words and (takes_it or (words[-1] in ("B", "T") and word.startswith("cell"))):
            words[-1] += f" {word}"
        elif word.lower() not in _QUESTION_WORDS or word in eponyms or _is_acronym(word, text):
            words.append(word)
        before = word
    return list({word.lower(): word for word in words}.values()) or untagged.split()


def _is_acronym(word: str, text: str) -> bool:
    """ALL is a leukaemia, and NO a gas."""
    return len(word) > 1 and word.isupper() and not text.isupper()


def is_question_word(word: str) -> bool:
    return word.lower() in _QUESTION_WORDS


def is_general(word: str) -> bool:
    return tuple(tokens(word, in_query=True)) in _general_tokens()


@cache
def _general_tokens() -> frozenset[tuple[str, ...]]:
    return frozenset(tuple(tokens(word, in_query=True)) for word in _GENERAL_WORDS)


@cache
def analyzer() -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for step in (
        tantivy.Filter.remove_long(60),
        tantivy.Filter.lowercase(),
        tantivy.Filter.ascii_fold(),
        tantivy.Filter.stemmer("english"),
    ):
        builder = builder.filter(step)
    return builder.build()


def tokens(text: str, *, in_query: bool = False) -> list[str]:
    return analyzer().analyze(searchable(text, in_query=in_query))


def searchable(text: str, *, in_query: bool = False) -> str:
    """Japanese has no spaces, so it is matched by pairs of characters, and 癌 by itself."""

    def spaced(run: re.Match[str]) -> str:
        pairs = [run[0][i : i + 2] for i in range(len(run[0]) - 1)]
        singles = [] if in_query and pairs else [c for c in run[0] if c >= "\u3400" or not pairs]
        return f" {' '.join(pairs + singles)} "

    text = plain(text)
    return _JAPANESE_RUN.sub(spaced, _WRAP.sub("", text)) if has_japanese(text) else text
