"""JSON Lines, and the JSON list that many programs write in its place."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from medmagi.errors import InputError
from medmagi.formats.entries import Record, check_size, record_from
from medmagi.formats.textfile import open_lines
from medmagi.text.sentences import plain

_LARGEST_LIST_BYTES = 200_000_000
_TEXT_KEYS = ("text", "abstract", "content", "body")
# Comments, and the fence around a chatbot's reply.
_NOT_DATA = ("#", "//", "```")
_FORM = 'Each line needs the form {"id": ..., "title": ..., "text": ...}.'
_decode = json.JSONDecoder(strict=False).decode


def read_documents(path: Path, name: str, encoding: str | None) -> Iterator[Record]:
    number = 0
    with path.open("rb") as file:
        # A list may be one line, which must not be read in order to find that out.
        if re.match(rb"[\xef\xbb\xbf\xff\xfe\0\s]*\[", file.read(100)):
            check_size(path, path.stat().st_size, _LARGEST_LIST_BYTES)
    with open_lines(path, encoding) as lines:
        for number, unit, value in _values(path, lines):
            try:
                fields = _fields(value)
            except ValueError as error:
                raise InputError(f"{path}, {unit} {number} {error}. {_FORM}") from None
            if fields.get("id") in (None, ""):
                fields["id"] = fields.get("_id") or fields.get("pmid") or f"{name}:{number}"
            yield record_from(fields)
    if not number:
        raise InputError(f"{path} holds no documents. {_FORM}")


def _values(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, str, Any]]:
    is_first = True
    for number, line in enumerate(lines, 1):
        # Files that were joined end to end keep their byte-order marks.
        text = line.lstrip("\ufeff").strip()
        if not text or text.startswith(_NOT_DATA):
            continue
        if is_first and (text.startswith("[") or text == "{"):
            check_size(path, path.stat().st_size, _LARGEST_LIST_BYTES)
            whole = _parsed("".join(chain([text, "\n"], lines)), path, number)
            items = whole if isinstance(whole, list) else [whole]
            yield from ((place, "item", item) for place, item in enumerate(items, 1))
            return
        is_first = False
        yield number, "line", _parsed(text, path, number)


def _parsed(text: str, path: Path, line: int) -> Any:
    try:
        value = _decode(text)
        if "\\ud" in text or "\\uD" in text:
            # Half of a surrogate pair, left by a program that cut text short, is not text.
            value = _decode(json.dumps(value, ensure_ascii=False).encode(errors="replace").decode())
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(f"{path}, line {line} is not valid JSON. {_FORM}") from None
    return value


def _fields(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("is not a JSON object")
    fields = {plain(key).strip().lower(): item for key, item in value.items()}
    texts = [fields[key] for key in _TEXT_KEYS if key in fields]
    text = next(filter(None, texts), "")
    if isinstance(text, list) and all(isinstance(part, str) for part in text):
        text = "\n\n".join(text)
    if not texts or not isinstance(text, str):
        raise ValueError('has no "text" string')
    return fields | {"text": text}
