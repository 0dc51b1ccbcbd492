"""Reads manual duplicate decisions from an earlier output. They override the rules."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.rows import letters_of
from medmagi.review.marked_files import Marked, is_spoilt_copy, marked_rows

UNIQUE, POSSIBLE, DUPLICATE, DISTINCT = "unique", "possible duplicate", "duplicate", "distinct"
_IS_DUPLICATE = {
    **dict.fromkeys((DUPLICATE, "重複"), True),
    **dict.fromkeys((UNIQUE, DISTINCT, "not duplicate", "not a duplicate", "重複ではない"), False),
}


def read_rulings(path: Path, titles: Sequence[str], encoding: str | None) -> dict[int, int | None]:
    """All of the file is understood, or none of it is taken."""
    rulings: dict[int, int | None] = {}
    for row in marked_rows(path, encoding):
        if not (word := _persons_word(row)):
            continue
        where = say("{path}, line {line}", path=path, line=row.line)
        if word not in _IS_DUPLICATE:
            raise InputError(
                say(
                    "{where}: {word} is not understood. Write duplicate or distinct.",
                    where=where,
                    word=repr(word[:40]),
                )
            )
        index = _index(row.fields.get("record_number", ""), len(titles))
        if index is None or not _is_the_title(row.cited.title, titles[index]):
            raise InputError(
                say(
                    "{where}: its record_number and title are not those of a record in these "
                    "files. Name the same files in the same order, or choose another --out.",
                    where=where,
                )
            )
        rulings[index] = _original(row, index, len(titles), where) if _IS_DUPLICATE[word] else None
    return rulings


def _is_the_title(given: str, title: str) -> bool:
    return letters_of(given) in ("", letters_of(title)) or is_spoilt_copy(given, title)


def _persons_word(row: Marked) -> str:
    """An edited decision, or else the column that is the person's own."""
    fields = row.fields
    written = UNIQUE
    if fields.get("reasons", fields.get("duplicate_of") or fields.get("possible_duplicate_of")):
        written = POSSIBLE if fields.get("possible_duplicate_of") else DUPLICATE
    decision = _word(fields.get("decision", ""))
    if decision not in ("", written, POSSIBLE):
        return decision
    is_numbered = written != DUPLICATE and fields.get("duplicate_of")
    return DUPLICATE if is_numbered else _word(fields.get("human_decision", ""))


def _original(row: Marked, index: int, count: int, where: str) -> int:
    named = row.fields.get("duplicate_of") or row.fields.get("possible_duplicate_of", "")
    if (other := _index(named, count)) in (None, index):
        raise InputError(
            say(
                "{where}: a duplicate of which record? Put its number under duplicate_of.",
                where=where,
            )
        )
    return int(other or 0)


def _word(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().removesuffix(".").split())


def _index(number: str, count: int) -> int | None:
    digits = _word(number).removesuffix(".0").removesuffix(".00").replace(",", "").strip("#' ")
    return int(digits) - 1 if digits.isdecimal() and 0 < float(digits) <= count else None
