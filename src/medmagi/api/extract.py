"""`medmagi.extract`, which fills a table with the outcomes and fields of papers."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from medmagi.api.calling import blocking, explaining, job_for
from medmagi.review.extraction.job import ExtractJob
from medmagi.review.extraction.request import ExtractRequest
from medmagi.review.extraction.summary import Extraction


@explaining
async def extract_async(
    papers: str | Path | Sequence[str | Path] = (),
    *,
    out: str | Path,
    outcome: str | Sequence[str] = (),
    field: str | Sequence[str] = (),
    intervention: str | None = None,
    comparator: str | None = None,
    batch: str | Path | None = None,
    review: str | None = None,
    restart: bool = False,
    **options: Any,
) -> Extraction:
    """Have each model read `papers`, which are files or folders, and write the table to `out`.

    The same call again resumes, and takes what a person has confirmed or corrected in `out`.
    The id of a `review` stands for the papers that it includes, and the table is then part of it.
    """
    job = job_for(options)
    request = ExtractRequest.checked(
        papers=papers,
        out=out,
        outcome=outcome,
        field=field,
        intervention=intervention,
        comparator=comparator,
        batch=batch,
        review=review,
        restart=restart,
    )
    request.require_out()
    with closing(job.store), closing(await asyncio.to_thread(ExtractJob, job, request)) as work:
        return await work.run()


extract = blocking(extract_async)
