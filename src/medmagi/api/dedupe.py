import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from medmagi.api.calling import blocking, explaining
from medmagi.core.language import say, speaking
from medmagi.core.paths import from_home
from medmagi.errors import InputError
from medmagi.files.settings.config import load_settings
from medmagi.review.duplicates import job
from medmagi.review.duplicates.job import Deduplication


@explaining
async def dedupe_async(
    files: str | Path | Sequence[str | Path],
    *,
    out: str | Path,
    decisions: str | Path | None = None,
    drop: bool = False,
    title_column: str | None = None,
    abstract_column: str | None = None,
    **options: Any,
) -> Deduplication:
    """Write the records of `files` to `out`, each marked unique, duplicate or possible duplicate.

    No model is used. `decisions` is an earlier output that a person has corrected, and `drop`
    leaves the duplicates out.
    """
    settings = load_settings(options.pop("config", None), **options)
    with speaking(settings.language or "en"):
        paths = [files] if isinstance(files, str | Path) else list(files)
        if not all(isinstance(path, str | Path) for path in [*paths, out, decisions or ""]):
            raise InputError(say("Pass the paths of files. Save any records as CSV or RIS first."))
        request = job.DedupeRequest(
            [from_home(path) for path in paths],
            from_home(out),
            from_home(decisions) if decisions else None,
            drop,
            title_column,
            abstract_column,
            settings.encoding,
        )
        return await asyncio.to_thread(job.dedupe, request, settings.home)


dedupe = blocking(dedupe_async)
