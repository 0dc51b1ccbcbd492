"""Finds what may identify a person in a question: names, numbers, dates and addresses."""

import re
from collections.abc import Iterable

from medmagi.text.personal import details, japanese, names
from medmagi.text.personal.mention import Mention
from medmagi.text.sentences import plain

__all__ = ["Mention", "hidden", "mentions"]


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
