"""Reads a cell of a table of studies, the same way for `extract` and `pool`."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.review.pooling import columns

_LARGEST = 1e12
_YES = re.compile(r"y(es)?|true|ok|confirmed|[1x✓✔○〇済]|はい|確認済み")
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '’])\d{3}(\1\d{3})*(\.\d+)?")
_DECIMAL = re.compile(r"[-+−–]?\d*([.,])\d+")
_EITHER = re.compile(r"[-+−–]?[1-9]\d{0,2}([.,])\d{3}")


def is_yes(mark: str) -> bool:
    return bool(_YES.fullmatch(folded(mark)))


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def decimal_marks_in(cells: Iterable[str]) -> set[str]:
    plain = (_DECIMAL.fullmatch(text) for text in map(folded, cells) if not _EITHER.fullmatch(text))
    return {match[1] for match in plain if match}


def number_in(name: str, cell: str, decimal_marks: set[str]) -> float:
    """1,250 is read only where it counts people, or the table's other cells show what it means."""
    # NFKC alone would read a footnote, as in 12², as one more digit.
    is_plain = not any(unicodedata.category(letter) == "No" for letter in cell)
    text, is_count = re.sub("^[−–]", "-", folded(cell)), name in columns.FOR_EVENTS
    shown = {"name": name, "cell": cell[:40]}
    has_commas = decimal_marks == {","}
    unclear = {
        ",": has_commas if is_count else len(decimal_marks) != 1,
        ".": is_count or has_commas,
    }
    if (either := _EITHER.fullmatch(text)) and unclear[either[1]]:
        raise InputError(
            say(
                "{name} is {cell!r}, which could mean thousands or decimals. Write it with no "
                "mark between thousands, and with a point only before decimals.",
                **shown,
            )
        )
    grouped = None if either and has_commas else _GROUPED.fullmatch(text)
    text = text.replace(grouped[1], "") if grouped else text.replace(",", ".")
    if not (is_plain and _PLAIN.fullmatch(text)):
        raise InputError(say("{name} is {cell!r}. Put one number there, and no more.", **shown))
    if abs(number := float(text)) > _LARGEST or 0 < abs(number) < 1 / _LARGEST:
        raise InputError(say("{name} is {cell!r}, which is out of range. Correct it.", **shown))
    if is_count and not number.is_integer():
        raise InputError(say("{name} is {cell!r}. It counts people, so it must be whole.", **shown))
    return number


def check_arms(numbers: Mapping[str, float]) -> None:
    for name, value in numbers.items():
        arm, _, quantity = name.partition("_")
        # One person has no standard deviation.
        smallest_group = 2 if f"{arm}_standard_deviation" in numbers else 1
        least = {"group_size": smallest_group, "mean": value}.get(quantity, 0)
        if value < least:
            raise InputError(
                say(
                    "{name} is {value:g}, and cannot be below {least}. Correct it.",
                    name=name,
                    value=value,
                    least=least,
                )
            )
        if quantity == "events" and value > (size := numbers.get(f"{arm}_group_size", value)):
            raise InputError(
                say(
                    "{name} is {value:,.0f}, in a group of {size:,.0f}. Give the number of people "
                    "with the event, and the number analysed.",
                    name=name,
                    value=value,
                    size=size,
                )
            )
