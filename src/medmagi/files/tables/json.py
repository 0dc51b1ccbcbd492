"""JSON Lines as a table."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.rows import COLUMNS, Column, Row, Table
from medmagi.files.textfile import read_text

COMMENT_MARKS = ("#", "//")
_NESTING = 100
decode = json.JSONDecoder(strict=False).decode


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


def data_lines(lines: Iterator[str], *not_data: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        # Files that were joined end to end keep their byte-order marks.
        if (text := line.lstrip("\ufeff").strip()) and not text.startswith(not_data):
            yield number, text


def _objects(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, text in data_lines(lines, *COMMENT_MARKS):
        try:
            if not isinstance(fields := decode(text), dict):
                raise ValueError(say("it does not start with {{"))
            _check_depth(fields)
        except (ValueError, RecursionError) as error:
            is_deep = isinstance(error, RecursionError)
            cause = _too_deep() if is_deep else getattr(error, "msg", error)
            if is_cut_off(error):
                cause = say("it is cut off before its end, at line {line}", line=number)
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


def is_cut_off(error: Exception) -> bool:
    """Whether the text was sound until it ended."""
    return isinstance(error, json.JSONDecodeError) and (
        error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated string")
    )


def _too_deep() -> str:
    return say("nested over {n} deep", n=_NESTING)


def _check_depth(fields: dict[str, Any]) -> None:
    level: list[Any] = [fields]
    for _ in range(_NESTING):
        inner = (v for item in level for v in (item.values() if isinstance(item, dict) else item))
        if not (level := [value for value in inner if isinstance(value, dict | list)]):
            return
    raise ValueError(_too_deep())
