"""`medmagi.screen`, which also takes and returns records as dicts or a DataFrame."""

import asyncio
import gzip
import inspect
import json
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from medmagi.api.calling import blocking, explaining, job_for
from medmagi.core.language import say, speaking
from medmagi.core.settings.options import options_of
from medmagi.errors import InputError
from medmagi.files.citations.fields import COLUMN_NAMES
from medmagi.files.tables.frames import is_frame, rows_of
from medmagi.files.tables.rows import cell_text, name_key
from medmagi.review.request import listed
from medmagi.review.screening.job import ScreenJob
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.results import ScreenedRows, Screening

Rows = Iterable[Mapping[str, Any]]
"""Dicts, or a pandas DataFrame."""


@explaining
async def screen_async(
    files: str | Path | Sequence[str | Path] | Rows = (),
    *,
    include: str | Sequence[str] = (),
    decisions: str | Path | Rows | None = None,
    **options: Any,
) -> Screening:
    """Have the panel decide every record in `files`, and write them with their decisions to `out`.

    Each flag of `medmagi screen` is a keyword: `exclude`, `out`, `sample`, `known` and so on.
    The same call again resumes, and further files are added to the review.
    In place of files, `files` and `decisions` take dicts or a
    DataFrame. Those need no `out`, and nor does a pilot: `to_pandas()` gives the records back.
    """
    own = {option.name: options.pop(option.name, None) for option in options_of(ScreenRequest)}
    job = job_for(options)
    with tempfile.TemporaryDirectory() as folder:
        paths, rows = _given(files, Path(folder, "records"))
        if rows and not (own["text_column"] or own["abstract_column"] or _column(rows, "abstract")):
            own["text_column"] = own["title_column"] or _column(rows, "title")
            job.note(say("No column is named abstract, so titles alone were screened."))
        marked = [] if decisions is None else _given(decisions, Path(folder, "decisions"))[0]
        if len(marked) > 1:
            raise InputError(say("Give one file of decisions at a time. Each is kept."))
        own["decisions"] = next(iter(marked), None)
        request = ScreenRequest.checked(files=paths, include=include, folder=folder, **own)
        if not (rows or request.review):
            request.require_out()
        try:
            screening = await asyncio.to_thread(ScreenJob, job, request)
        except InputError as error:
            raise type(error)(str(error).replace(folder + os.sep, "")) from None
        with closing(screening), closing(job.store):
            result = await screening.run()
            labelled = getattr(files, "index", None) if hasattr(files, "columns") else None
            result._table = await asyncio.to_thread(_table, screening, Path(folder), labelled)
    return result


def _given(given: Any, scratch: Path) -> tuple[list[Path], list[dict[str, Any]]]:
    """The files to read, and the rows that were written to one if rows were given."""
    items: list[Any] = rows_of(given) if is_frame(given) else listed(given)
    if all(isinstance(item, str | os.PathLike) for item in items):
        return items, []
    if all(isinstance(item, Mapping) for item in items):
        return [_write_rows(scratch, rows := rows_of(items))], rows
    raise InputError(say("Pass the names of files, a list of dicts, or a pandas DataFrame."))


def _write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> Path:
    """As JSON Lines, a row to a line, so that they are read by the same rules as any file."""
    with path.open("w", encoding="ascii") as file:
        for row in rows:
            is_empty = all(
                value is None or (isinstance(value, str) and not value.strip())
                for value in row.values()
            )
            file.write("\n" if is_empty else json.dumps(row, default=_plain) + "\n")
    return path


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else cell_text(value)


def _column(rows: Iterable[Mapping[Any, Any]], part: str) -> str | None:
    usual = set(map(name_key, COLUMN_NAMES[part]))
    return next((str(name) for row in rows for name in row if name_key(str(name)) in usual), None)


def _table(screening: ScreenJob, folder: Path, index: Any) -> ScreenedRows:
    with speaking(screening.language):
        written, _ = screening.write(path := folder / "screened.jsonl")
    packed = gzip.compress(path.read_bytes(), compresslevel=1, mtime=0)
    if index is None or len(screening.review.stored.files) > 1:
        return ScreenedRows(packed)
    lines = (screening.review.stored.record(each).line for each in written)
    return ScreenedRows(packed, index[[line - 1 for line in lines]])


def _signature() -> inspect.Signature:
    """With the request's options, for help() and for completion in a notebook."""
    signature = inspect.signature(screen_async)
    *named, settings = signature.parameters.values()
    options = (each.name for each in options_of(ScreenRequest) if each.name != "decisions")
    keywords = [inspect.Parameter(name, named[-1].kind, default=None) for name in options]
    return signature.replace(parameters=[*named, *keywords, settings])


screen_async.__dict__["__signature__"] = _signature()
screen = blocking(screen_async)
