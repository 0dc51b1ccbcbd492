"""JSON Lines as a table or as documents, and the JSON that many programs write in its place."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.formats.entries import Record, record_from
from medmagi.formats.rows import COLUMNS, Column, Row, Table, whole_characters
from medmagi.formats.textfile import check_size, open_lines, read_bytes, read_text
from medmagi.text.sentences import plain

COMMENT_MARKS = ("#", "//")
_NESTING = 100
_LARGEST_LIST_BYTES = 200_000_000
_TEXT_KEYS = ("text", "abstract", "content", "body")
_FORM = '{"id": ..., "title": ..., "text": ...}'
_decode = json.JSONDecoder(strict=False).decode


def read_json(path: Path, encoding: str | None, fix: str) -> Any:
    try:
        return json.loads(read_text(path, encoding))
    except (ValueError, RecursionError) as error:
        raise InputError(
            say("{path} is not valid JSON: {error}. {fix}", path=path, error=error, fix=fix)
        ) from None


def read_json_lines(path: Path, lines: Callable[[], Iterator[str]]) -> Table:
    """The columns are the keys of all the objects."""
    columns: dict[str, Column] = {}
    for _, fields in _objects(path, lines()):
        columns.update((key, Column(key)) for key in fields if key not in columns)
        if len(columns) > COLUMNS:
            raise InputError(
                say(
                    "{path} has over {most:,} different keys. Remove some.", path=path, most=COLUMNS
                )
            )
    rows = (
        Row(line, {columns.get(key) or Column(key): value for key, value in fields.items()})
        for line, fields in _objects(path, lines())
    )
    return Table(path, list(columns.values()), rows, has_header=False)


def read_documents(path: Path, name: str, encoding: str | None) -> Iterator[Record]:
    number = 0
    # A list may be one line, which must not be read in order to find that out.
    if re.match(rb"[\xef\xbb\xbf\xff\xfe\0\s]*\[", read_bytes(path, 100)):
        check_size(path, _LARGEST_LIST_BYTES)
    with open_lines(path, encoding) as lines:
        for number, unit, value in _values(path, lines):
            try:
                fields = _fields(value)
            except ValueError as error:
                raise InputError(
                    say(
                        "{path}, {unit} {number} {error}. Each line needs the form {form}.",
                        path=path,
                        unit=unit,
                        number=number,
                        error=error,
                        form=_FORM,
                    )
                ) from None
            if fields.get("id") in (None, ""):
                fields["id"] = fields.get("_id") or fields.get("pmid") or f"{name}:{number}"
            yield record_from(fields)
    if not number:
        raise InputError(
            say(
                "{path} holds no documents. Each line needs the form {form}.", path=path, form=_FORM
            )
        )


def _data(lines: Iterator[str], *not_data: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        # Files that were joined end to end keep their byte-order marks.
        if (text := line.lstrip("\ufeff").strip()) and not text.startswith(not_data):
            yield number, text


def _objects(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, text in _data(lines, *COMMENT_MARKS):
        try:
            if not isinstance(fields := _decode(text), dict):
                raise ValueError(say("it does not start with {{"))
            _check_depth(fields)
        except (ValueError, RecursionError) as error:
            is_deep = isinstance(error, RecursionError)
            cause = _too_deep() if is_deep else getattr(error, "msg", error)
            raise InputError(
                say(
                    "{path}, line {number}: not a JSON object that can be read ({cause}). JSON "
                    "Lines needs one whole {{...}} on each line.",
                    path=path,
                    number=number,
                    cause=cause,
                )
            ) from None
        yield number, fields


def _too_deep() -> str:
    return say("nested over {n} deep", n=_NESTING)


def _check_depth(fields: dict[str, Any]) -> None:
    level: list[Any] = [fields]
    for _ in range(_NESTING):
        inner = (v for item in level for v in (item.values() if isinstance(item, dict) else item))
        if not (level := [value for value in inner if isinstance(value, dict | list)]):
            return
    raise ValueError(_too_deep())


def _values(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, str, Any]]:
    line = say("line")
    # A chatbot puts a fence around its reply.
    for place, (number, text) in enumerate(_data(lines, *COMMENT_MARKS, "```")):
        if place == 0 and (text.startswith("[") or text == "{"):
            check_size(path, _LARGEST_LIST_BYTES)
            whole = _parsed("".join(chain([text, "\n"], lines)), path, number)
            items = whole if isinstance(whole, list) else [whole]
            yield from ((count, say("item"), item) for count, item in enumerate(items, 1))
        else:
            yield number, line, _parsed(text, path, number)


def _parsed(text: str, path: Path, line: int) -> Any:
    try:
        value = _decode(text)
        if "\\ud" in text or "\\uD" in text:
            value = _decode(whole_characters(json.dumps(value, ensure_ascii=False)))
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(
            say(
                "{path}, line {line} is not valid JSON. Each line needs the form {form}.",
                path=path,
                line=line,
                form=_FORM,
            )
        ) from None
    return value


def _fields(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(say("is not a JSON object"))
    fields = {plain(key).strip().lower(): item for key, item in value.items()}
    texts = [fields[key] for key in _TEXT_KEYS if key in fields]
    text = next(filter(None, texts), "")
    if isinstance(text, list) and all(isinstance(part, str) for part in text):
        text = "\n\n".join(text)
    if not texts or not isinstance(text, str):
        raise ValueError(say('has no "text" string'))
    return fields | {"text": text}
