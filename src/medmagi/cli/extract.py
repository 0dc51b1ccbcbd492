"""The `extract` command. Its options are the fields of `ExtractRequest`."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from medmagi.cli.batch import EstimateOnly, announce
from medmagi.cli.options import MODELS, RUN, Invocation, flags_of, with_options
from medmagi.cli.running import leave, run, show
from medmagi.core.language import speaking
from medmagi.job import Job
from medmagi.review.extraction.job import ExtractJob
from medmagi.review.extraction.request import ExtractRequest

_FORMATS = "PDF, JATS, Word, HTML or text files, a paper each, or folders of them."
_OWN = flags_of(ExtractRequest)


@with_options(_OWN, MODELS, RUN)
def command(
    invocation: Invocation,
    papers: Annotated[list[Path] | None, typer.Argument(metavar="PAPERS", help=_FORMATS)] = None,
    estimate_only: EstimateOnly = False,
) -> None:
    """Fill a table with outcomes and fields from papers. Run it again to take your edits."""
    flags = dict(invocation.flags)
    own = {name: flags.pop(name, None) for name in _OWN}
    job = Job(replace(invocation, flags=flags).settings())
    request = ExtractRequest.checked(papers=papers, **own)
    if not estimate_only:
        request.require_out()
    with closing(ExtractJob(job, request)) as extraction:
        with speaking(extraction.language):
            announce(invocation, extraction.estimate(), only=estimate_only)
        result = run(invocation, job, lambda _: extraction.run())
    show(invocation, "extract", result)
    leave(job, failed=result.failed)
