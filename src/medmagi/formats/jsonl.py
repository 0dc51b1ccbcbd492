"""JSON Lines: one object a line. Its columns are the keys of all its objects."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from medmagi.errors import InputError
from medmagi.formats.rows import COLUMNS, Column, Row, Table

NESTING = 100
COMMENT_MARKS = ("#", "//")


def read_json_lines(path: Path, lines: Callable[[], Iterator[str]]) -> Table:
    columns: dict[str, Column] = {}
    for _, fields in _objects(path, lines()):
        columns.update((key, Column(key)) for key in fields if key not in columns)
        if len(columns) > COLUMNS:
            raise InputError(f"{path} has over {COLUMNS:,} different keys. Remove some.")
    rows = (
        Row(line, {columns.get(key) or Column(key): value for key, value in fields.items()})
        for line, fields in _objects(path, lines())
    )
    return Table(path, list(columns.values()), rows, has_header=False)


def _objects(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, 1):
        text = line.removeprefix("\ufeff").strip()
        if text and not text.startswith(COMMENT_MARKS):
            try:
                yield number, _object(text)
            except ValueError as error:
                cause = error.msg if isinstance(error, json.JSONDecodeError) else error
                raise InputError(
                    f"{path}, line {number}: not a JSON object that can be read ({cause}). "
                    "JSON Lines needs one whole {...} on each line."
                ) from None


def _object(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text, strict=False)
    except RecursionError:
        raise ValueError(f"nested over {NESTING} deep") from None
    if not isinstance(fields, dict):
        raise ValueError("it does not start with {")
    if _is_too_deep(fields):
        raise ValueError(f"nested over {NESTING} deep")
    return fields


def _is_too_deep(fields: dict[str, Any]) -> bool:
    level: list[Any] = [fields]
    for _ in range(NESTING):
        inner = (v for item in level for v in (item.values() if isinstance(item, dict) else item))
        if not (level := [value for value in inner if isinstance(value, dict | list)]):
            return False
    return True
