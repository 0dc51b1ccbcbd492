"""Writing RIS and PubMed's nbib."""

import re
from collections.abc import Iterable

from medmagi.files.citations.tagged import bounds_a_record

_NBIB_INDENT = " " * 6


def ris_text(tags: Iterable[tuple[str, str]]) -> str:
    """One RIS record. TY goes first and ER last, and no value can pass for a tag."""
    tags = list(tags)
    kind = next((value for tag, value in tags if tag == "TY"), "JOUR")
    rest = [(tag, value) for tag, value in tags if tag not in ("TY", "ER")]
    lines = [f"{tag}  - {_ris_value(value)}" for tag, value in [("TY", kind), *rest]]
    return "\n".join([*lines, "ER  - ", "", ""]).replace("\n", "\r\n")


def _ris_value(value: str) -> str:
    """RIS has no escapes, so a value with a line that looks like a tag is written as one line."""
    lines = re.split(r"\r\n?|\n", value)
    return (" " if any(map(_passes_for_tag, lines[1:])) else "\n").join(lines)


def _passes_for_tag(line: str) -> bool:
    line = line.removeprefix("\ufeff")
    tag_like = re.match(r"\s*+(?:[A-Z][A-Z0-9]{1,4}\s*[-–—](?:\s|$)|.{1,2}  -)", line)
    return bool(tag_like or bounds_a_record(line))


def nbib_text(tags: Iterable[tuple[str, str]]) -> str:
    lines = [f"{tag:<4}- " + re.sub(r"\r\n?|\n", f"\n{_NBIB_INDENT}", value) for tag, value in tags]
    return "\n".join([*lines, "", ""])
