"""Parses choices and keys as people type them into cells. An ambiguous one is never guessed."""

import ast
import re
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from string import ascii_lowercase
from typing import Literal

from medmagi.core.language import say
from medmagi.files.tables.opening import cell_text, name_key
from medmagi.text.sentences import plain

Style = Literal["letter", "text", "from 1", "from 0"]
"""How a key names its choice."""

_LABEL = r"[(（\[]?{}(?:[)）\]:：、．]|\.(?!\d)|(?=\u3000))\s*"
_JOINERS = re.compile(r"\s*(?:[,;、・+&|]|\band\b|と|\s)\s*")
_ALTERNATIVES = re.compile(r"\s+or\s+|\s*(?:または|又は)\s*")
_DRESSING = re.compile(r"^(?:option|choice|選択肢)?[\s(\[]*|[\s)\].。]*$")
_WORDS = {
    "yes": ("yes", "true", "y", "はい", "正", "○", "〇", "◯"),
    "no": ("no", "false", "n", "いいえ", "誤", "×", "✕"),
    "maybe": ("maybe",),
}
_NUMBER = re.compile(r"([-+]?[\d.,]{1,30}(?:e[-+]?\d{1,2})?) ?[^\d\s,.]{0,8}", re.ASCII)
_KANA = str.maketrans("アイウエオカ", "abcdef")
_KEY_LINE = re.compile(r"\n[ \t]*(?:(?:correct )?answer|ans|key|正解|正答|解答|答え?) ?[:：]", re.I)
_TICK = re.compile(r"^[*✓✔](?!\d)|(?:[*✓✔]|[(（\[](?:correct(?: answer)?|正解)[)）\]])$", re.I)


class Fault(ValueError):
    """What is wrong with a row, worded to follow its line number."""


def structured(value: object) -> object:
    """A list that was written into a cell by JSON or by Python is still a list."""
    if isinstance(value, str) and re.fullmatch(r"(?s)\s*(\[.*\]|\{.*\})\s*", value):
        try:
            found = ast.literal_eval(value.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return value
        return found if isinstance(found, list | dict) else value
    return value


def question_text(cell: object) -> str:
    """Inspect's input may be a list of chat messages, of which the user's one is the question."""
    messages = structured(cell)
    if not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        return cell_text(cell).strip()
    match [each for each in messages if each.get("role") != "system"]:
        case [{"content": str(text)}] | [{"content": [{"type": "text", "text": str(text)}]}]:
            return text.strip()
    raise Fault(say("the question is a conversation, or more than text. Give it as one text"))


def split_choices(cell: object) -> tuple[list[str], bool]:
    """The choices that one cell holds, and whether they are numbered from 1."""
    value = structured(cell)
    if isinstance(value, dict):
        return _by_label(value)
    if isinstance(value, list):
        if any(isinstance(item, dict | list) for item in value):
            raise Fault(say("the choices are nested. List them as plain text"))
        return without_labels([cell_text(item).strip() for item in value])
    if not (text := cell_text(value).strip()):
        return [], False
    for labels in (ascii_lowercase, "123456789"):
        if (parts := split_at_labels(text, labels)) and not parts[0]:
            return parts[1:], labels != ascii_lowercase
    separator = next((mark for mark in ("\n", "|", ";", "；") if mark in text), None)
    if separator is None:
        raise Fault(
            say("the choices cannot be told apart. Put | between them, or give each a column")
        )
    return without_labels([part.strip() for part in text.strip(separator).split(separator)])


def _by_label(choices: dict[object, object]) -> tuple[list[str], bool]:
    texts = {name_key(str(label)): cell_text(text).strip() for label, text in choices.items()}
    count = len(choices)
    numbers = [str(number) for number in range(count + 1)]
    for labels in (list(ascii_lowercase[:count]), numbers[1:], numbers[:-1]):
        if texts.keys() == set(labels):
            return [texts[label] for label in labels], labels == numbers[1:]
    raise Fault(say("the choices are not labelled a, b, c in turn. Label them so"))


@cache
def _label(label: str) -> str:
    wide = chr(ord(label) + 0xFEE0)
    return _LABEL.format(f"[{label}{wide}]")


def split_at_labels(text: str, labels: str = ascii_lowercase) -> list[str]:
    """ "Which? A) x B) y" gives the text before the first label, then each choice. Or nothing."""
    # Labels that open lines are tried first, or "hepatitis B." in a choice would pass for one.
    for before in (r"(?:^|\n)[ \t]*", r"(?:^|\s*[|;,]\s*|\s+)"):
        parts, rest = [], text
        for label in labels:
            if not (match := re.search(before + _label(label), rest, re.IGNORECASE)):
                break
            parts.append(rest[: match.start()].strip())
            rest = rest[match.end() :]
        if len(parts) > 1:
            return [*parts, rest.strip()]
    return []


def without_labels(texts: list[str]) -> tuple[list[str], bool]:
    """Drop "A." and "B." when every choice has its own. "C. difficile" alone keeps its C."""
    for labels in (ascii_lowercase, "123456789"):
        pairs = zip(labels, texts, strict=False)
        found = list(takewhile(bool, (re.match(_label(x), text, re.I) for x, text in pairs)))
        if len(texts) > 1 and len(found) == len(texts):
            return [m.string[m.end() :] for m in found if m], labels != ascii_lowercase
    return texts, False


def without_key_line(last_choice: str) -> str:
    """A question pasted whole may go on to "Answer: B" and its explanation."""
    return _KEY_LINE.split(last_choice, maxsplit=1)[0].strip()


def without_ticks(choices: dict[str, str], gold: Sequence[str]) -> dict[str, str]:
    """A star or "(correct)" on the right choices alone would show the seats the key."""
    ticked = {letter for letter, text in choices.items() if _TICK.search(text)}
    if ticked != set(",".join(gold).split(",")):
        return choices
    return {letter: _TICK.sub("", text).strip() or text for letter, text in choices.items()}


def alternatives(key: str, choices: Sequence[str]) -> list[str]:
    """ "a or d" accepts either."""
    parts = _ALTERNATIVES.split(key)
    return [key] if len(parts) > 1 and _same(key) in map(_same, choices) else parts


def key_readings(key: str, choices: Sequence[str], *, numbered: bool) -> dict[Style, str]:
    """The letters that a key could mean, by each style that fits it."""
    texts = [_same(choice) for choice in choices]
    words = [_DRESSING.sub("", word) for word in _JOINERS.split(_DRESSING.sub("", _same(key)))]
    words = [word for word in words if word]
    words = [word.translate(_KANA) if len(word) == 1 else word for word in words]
    numbers = [int(w) for w in words] if all(re.fullmatch(r"\d\d?", w) for w in words) else []
    places: dict[Style, list[int]] = {
        "letter": _lettered(_same(key), words, texts),
        "text": _spelt_out(key, texts),
        "from 1": [number - 1 for number in numbers],
        "from 0": [] if numbered else numbers,
    }
    return {
        style: ",".join(ascii_lowercase[place] for place in sorted(set(found)))
        for style, found in places.items()
        if found and all(0 <= place < len(choices) for place in found)
    }


def _lettered(key: str, words: list[str], texts: list[str]) -> list[int]:
    for place, text in enumerate(texts if len(key) > 1 else ()):
        label = re.match(f"{_label(ascii_lowercase[place])}|{ascii_lowercase[place]} (?:- )?", key)
        if label and key[label.end() :].strip("()") == text.strip("()"):
            return [place]
    run = "".join(words)
    # "ace" is three letters, but "bad" is a word.
    listed = len(run) == len(words) or (len(words) == 1 and list(run) == sorted(set(run)))
    return [ord(letter) - ord("a") for letter in run] if listed else []


def _spelt_out(key: str, texts: list[str]) -> list[int]:
    splits = ([key], re.split(r"[;|\n]", key), re.split("[,、]", key))
    for parts in dict.fromkeys(map(tuple, splits)):
        wanted = [_same(part) for part in parts]
        if all(texts.count(part) == 1 for part in wanted):
            return [texts.index(part) for part in wanted]
    word = key_word(key)
    return [place for place, text in enumerate(texts) if word and key_word(text) == word][:1]


def _same(text: str) -> str:
    return " ".join(plain(text).casefold().split()).rstrip(".。")


def key_word(key: str) -> str | None:
    spelt = _same(key)
    return next((word for word, forms in _WORDS.items() if spelt in forms), None)


def key_number(key: str) -> str | None:
    """The digits of a key that is a number, perhaps with a unit."""
    if not (match := _NUMBER.fullmatch(_same(key))):
        return None
    number = match[1]
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", number):
        raise Fault(
            say("the comma in the key {key!r} could mark thousands or decimals. Drop it", key=key)
        )
    if re.fullmatch(r"[-+]?\d+,\d+", number):
        return number.replace(",", ".")
    valid = re.fullmatch(r"[-+]?(\d+|\d{1,3}(,\d{3})+|(?=\.\d))(\.\d+)?(e.*)?", number)
    return number.replace(",", "") if valid else None
