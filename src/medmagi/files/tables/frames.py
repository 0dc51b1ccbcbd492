"""Rows in memory: a pandas DataFrame or a list of dicts as a table, and rows as a DataFrame."""

import json
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.rows import Column, Row, Table, is_blank


def is_frame(value: object) -> bool:
    """Without importing pandas, which is optional."""
    if isinstance(value, list | tuple):
        return bool(value) and all(isinstance(row, Mapping) for row in value)
    return hasattr(value, "columns") and hasattr(value, "to_json")


def rows_of(frame: Any) -> list[dict[str, Any]]:
    """As JSON would hold them, with no NaN and no numpy. A named index is a column."""
    if isinstance(frame, list | tuple):
        return [{str(name): _plain(value) for name, value in row.items()} for row in frame]
    if not frame.columns.is_unique:
        raise InputError(say("Two columns of the DataFrame share a name. Rename one."))
    if all(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    text = frame.to_json(
        orient="records", date_format="iso", double_precision=12, default_handler=str
    )
    rows: list[dict[str, Any]] = json.loads(text)
    return rows


def _plain(value: Any) -> Any:
    """Rows that came out of a DataFrame may still hold numpy's arrays and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def table_of(frame: Any, name: str = "DataFrame") -> Table:
    """Its rows are numbered from 1, and `name` stands for it in messages."""
    fields = rows_of(frame)
    columns = {key: Column(key) for row in fields for key in row}
    rows = (
        Row(number, {columns[key]: value for key, value in row.items()})
        for number, row in enumerate(fields, 1)
        if not all(map(is_blank, row.values()))
    )
    return Table(Path(name), list(columns.values()), rows)


def frame_of(rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None) -> Any:
    try:
        pandas = import_module("pandas")
    except ImportError:
        raise InputError(say("A DataFrame needs pandas. Run: pip install pandas")) from None
    return pandas.DataFrame(list(rows), columns=columns)
