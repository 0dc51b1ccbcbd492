"""Japanese names: known by an honorific or a label, or by a dictionary of names."""

import re
from collections.abc import Iterator

from medmagi.text.lexicon import look_up
from medmagi.text.personal.mention import Mention

_LETTER = r"(?:(?!歳)[\u3005\u3400-\u9fff\u30a1-\u30fa\u30fc])"
_RUN = re.compile(rf"{_LETTER}+")
# Not 患者さん, お母さん, 赤ちゃん or インフルエンザ様症状.
_ADDRESSED = re.compile(
    rf"(?:{_LETTER}{{1,6}}[ ・])?{_LETTER}{{1,8}}(?<![者婦師母父娘赤皆奥族])(?<!息子|お子)"
    r"(?:さま|先生|(?<![同多仕模])[様氏君殿](?=[はがのにへを、( ]|$)"
    r"|(?:[ぁ-ん]{2,3}?)?? ?(?<!たく|みな)(?:さん|ちゃん|くん))"
)
_LABELLED = re.compile(
    rf"(?:氏名|名前|患者名)(?:[ :]+[^\s、。,(]{{1,12}}|は{_LETTER}+)(?: {_LETTER}+)?"
)
# 川崎病, 高安動脈炎, ギラン・バレー症候群
_EPONYM = re.compile(rf"(?:[・=]?{_LETTER}){{0,8}}?(?:病(?!院)|症|炎|法|式|分類|基準|腫|手術|反射)")
_LONGEST_PART, _LONGEST_IN_KANA = 4, 12


def mentions(text: str) -> Iterator[Mention]:
    addressed = (each for each in _ADDRESSED.finditer(text) if not _means_like(each))
    yield from map(Mention.of, [*addressed, *_LABELLED.finditer(text)])
    for run in _RUN.finditer(text):
        following = (
            _RUN.match(text, run.end() + 1) if text[run.end() :][:1] in (" ", "・") else None
        )
        if _has_a_full_name(run[0]):
            yield Mention.of(run)
        elif following and _is_a_full_name(run[0], following[0]):
            yield Mention(run.start(), text[run.start() : following.end()])
        elif _is_only_a_name(run[0]) and not _EPONYM.match(text, run.end()):
            yield Mention(run.start(), run[0], "likely", is_by_spelling=True)
        elif _is_partly_a_name(run[0]) and not _EPONYM.match(text, run.start()):
            yield Mention(run.start(), run[0], "unknown", is_by_spelling=True)


def _means_like(found: re.Match[str]) -> bool:
    """In 喘息様の咳, 様 is no honorific. Before の it is one only after a name."""
    stem = found[0].removesuffix("様")
    is_a_name = look_up(stem).is_a_name or _has_a_full_name(stem) or _is_partly_a_name(stem)
    is_one_word = bool(_RUN.fullmatch(stem))
    return found.string.startswith("様の", found.end() - 1) and is_one_word and not is_a_name


def _has_a_full_name(run: str) -> bool:
    """Katakana spells too many drugs for a name to be looked for inside a word."""
    if run < "\u3400" and run[-1] < "\u3400":
        return _LONGEST_PART + 1 < len(run) <= _LONGEST_IN_KANA and any(
            _is_a_full_name(run[:n], run[n:]) for n in range(3, len(run) - 1)
        )
    return any(
        _is_a_full_name(run[start:middle], run[middle:end])
        for start in range(len(run))
        for middle in range(start + 1, min(start + _LONGEST_PART, len(run)))
        for end in range(middle + 1, min(middle + _LONGEST_PART, len(run) + 1))
        if min(run[start], run[end - 1]) >= "\u3400" or end - start == len(run)
        if end - start >= (3 if end - start == len(run) else _LONGEST_PART)
    )


def _is_a_full_name(first: str, second: str) -> bool:
    is_in_order = look_up(first).is_surname and look_up(second).is_given_name
    return is_in_order and (_is_only_a_name(first) or _is_only_a_name(second))


def _is_only_a_name(word: str) -> bool:
    entry = look_up(word)
    return len(word) > 1 + (word < "\u3400") and entry.is_a_name and not entry.is_everyday


def _is_partly_a_name(run: str) -> bool:
    """As long as a full name, with a rare half that the dictionary lacks."""
    if run < "\u3400" or not 3 <= len(run) <= _LONGEST_PART + 1:
        return False
    opens = look_up(run[:2]).is_surname and _is_only_a_name(run[:2])
    return opens or (look_up(run[-2:]).is_given_name and _is_only_a_name(run[-2:]) and run[3:] > "")
