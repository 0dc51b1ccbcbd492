import asyncio
import gzip
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from medmagi.api.calling import blocking, explaining, job_for
from medmagi.core.language import say, speaking
from medmagi.core.paths import from_home
from medmagi.errors import InputError
from medmagi.files.citations.fields import COLUMN_NAMES
from medmagi.files.tables.frames import is_frame, rows_of
from medmagi.files.tables.rows import name_key
from medmagi.review.screening.request import Request
from medmagi.review.screening.screener import Screener
from medmagi.review.screening.summary import Screening
from medmagi.review.screening.table import Table, write_rows
from medmagi.review.screening.verdicts import Policy

Rows = Iterable[Mapping[str, Any]]
"""Dicts, or a pandas DataFrame."""


@explaining
async def screen_async(
    files: str | Path | Sequence[str | Path] | Rows,
    *,
    include: str | Sequence[str],
    exclude: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    title_column: str | None = None,
    abstract_column: str | None = None,
    text_column: str | Sequence[str] | None = None,
    majority: bool = False,
    one_model_excludes: bool = False,
    sample: int | None = None,
    labels: str | None = None,
    restart: bool = False,
    known: str | int | Path | Iterable[str | int | Path] | None = None,
    likely: int | None = None,
    decisions: str | Path | Rows | None = None,
    only: str | Sequence[str] | None = None,
    ranked: bool = False,
    prisma: str | Path | None = None,
    batch: str | Path | None = None,
    **options: Any,
) -> Screening:
    """Have the panel decide every record in `files`, and write them with their decisions to `out`.

    The same call again resumes. In place of files, `files` and `decisions` take dicts or a
    DataFrame. Those need no `out`, and nor does a pilot: `to_pandas()` gives the records back.
    """
    job = job_for(options)
    with tempfile.TemporaryDirectory() as folder:
        paths, rows = _given(files, Path(folder, "records"))
        if rows and not (text_column or abstract_column or _column(rows, "abstract")):
            text_column = title_column or _column(rows, "title")
            job.note(say("No column is named abstract, so titles alone were screened."))
        marked = [] if decisions is None else _given(decisions, Path(folder, "decisions"))[0]
        if len(marked) > 1:
            raise InputError(say("Give one file of decisions at a time. Each is kept."))
        request = Request(
            files=paths,
            include=_texts(include),
            exclude=_texts(exclude),
            out=None if out is None else from_home(out),
            policy=Policy(majority, one_model_excludes),
            title_column=title_column,
            abstract_column=abstract_column,
            text_columns=_texts(text_column),
            sample=sample,
            labels=labels,
            restart=restart,
            known=[str(each) for each in _listed(known)],
            likely=likely,
            decisions=next(iter(marked), None),
            only=_texts(only),
            ranked=ranked,
            prisma=None if prisma is None else from_home(prisma),
            batch=None if batch is None else from_home(batch),
            folder=Path(folder),
        )
        if not rows:
            request.require_out()
        try:
            screener = await asyncio.to_thread(Screener, job, request)
        except InputError as error:
            raise type(error)(str(error).replace(folder + os.sep, "")) from None
        with closing(screener), closing(job.store):
            result = await screener.run()
            labelled = getattr(files, "index", None) if hasattr(files, "columns") else None
            result._table = await asyncio.to_thread(_table, screener, Path(folder), labelled)
    return result


def _given(given: Any, scratch: Path) -> tuple[list[Path], list[dict[str, Any]]]:
    """The files to read, and the rows that were written to one if rows were given."""
    items: list[Any] = rows_of(given) if is_frame(given) else _listed(given)
    if all(isinstance(item, str | os.PathLike) for item in items):
        return [from_home(item) for item in items], []
    if all(isinstance(item, Mapping) for item in items):
        return [write_rows(scratch, rows := rows_of(items))], rows
    raise InputError(say("Pass the names of files, a list of dicts, or a pandas DataFrame."))


def _column(rows: Iterable[Mapping[Any, Any]], part: str) -> str | None:
    usual = set(map(name_key, COLUMN_NAMES[part]))
    return next((str(name) for row in rows for name in row if name_key(str(name)) in usual), None)


def _table(screener: Screener, folder: Path, index: Any) -> Table:
    with speaking(screener.language):
        written, _ = screener.write(path := folder / "screened.jsonl")
    packed = gzip.compress(path.read_bytes(), compresslevel=1, mtime=0)
    if index is None:
        return Table(packed)
    lines = (screener.review.stored.record(each).line for each in written)
    return Table(packed, index[[line - 1 for line in lines]])


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    is_one = isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def _texts(given: str | Sequence[str] | None) -> Sequence[str]:
    if given is None:
        return []
    return given if isinstance(given, Sequence) and not isinstance(given, str) else [given]


screen = blocking(screen_async)
