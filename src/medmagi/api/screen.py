import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from medmagi.api.blocking import blocking
from medmagi.api.options import job_for
from medmagi.core.paths import from_home
from medmagi.screening import Request, Screener, Screening
from medmagi.screening.verdicts import Policy


async def screen_async(
    files: str | Path | Sequence[str | Path],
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
    **options: Any,
) -> Screening:
    """Have the panel decide every record in `files`, and write them with their decisions to `out`.

    The same call again resumes. Only a pilot, with `sample` or `labels`, may leave out `out`.
    """
    request = Request(
        files=[from_home(file) for file in ([files] if isinstance(files, str | Path) else files)],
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
    )
    request.require_out()
    screener = await asyncio.to_thread(Screener, job_for(options), request)
    return await screener.run()


def _texts(given: str | Sequence[str] | None) -> Sequence[str]:
    if given is None:
        return []
    return given if isinstance(given, Sequence) and not isinstance(given, str) else [given]


screen = blocking(screen_async)
