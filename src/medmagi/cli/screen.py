"""The `screen` command. Its options are the fields of `ScreenRequest`."""

import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from medmagi.batch import Estimate
from medmagi.cli.batch import EstimateOnly, announce
from medmagi.cli.options import MODELS, RUN, Invocation, flags_of, with_options
from medmagi.cli.running import leave, run, show
from medmagi.core.language import say, speaking
from medmagi.job import Job
from medmagi.review.screening.job import ScreenJob
from medmagi.review.screening.request import ScreenRequest

_FORMATS = "RIS, nbib, BibTeX, EndNote, Web of Science, CSV, Excel, JSON Lines."
_OWN = flags_of(ScreenRequest)


@with_options(_OWN, MODELS, RUN)
def command(
    invocation: Invocation,
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE", help=_FORMATS)] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="CRITERIA", help="What a record must meet. Repeatable."),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Draws another sample. [0]")] = None,
    estimate_only: EstimateOnly = False,
) -> None:
    """Screen a search export against inclusion and exclusion criteria. Run it again to resume."""
    flags = dict(invocation.flags)
    own = {name: flags.pop(name, None) for name in _OWN}
    job = Job(replace(invocation, flags=flags).settings(seed=seed))
    request = ScreenRequest.checked(files=files, include=include, **own)
    if not (estimate_only or request.review):
        request.require_out()
    with closing(ScreenJob(job, request)) as screening:
        with speaking(screening.language):
            for caution in screening.cautions():
                print(caution, file=sys.stderr)
            estimate: Estimate | dict[str, Estimate] = (first := screening.screener.estimate())
            if request.full_text:
                names = say("Title and abstract"), say("Full text")
                names = ("title_and_abstract", "full_text") if invocation.json else names
                second = screening.full_text.estimate(opens=estimate_only)
                estimate = dict(zip(names, (first, second), strict=True))
            announce(invocation, estimate, only=estimate_only)
        result = run(invocation, job, lambda _: screening.run())
    show(invocation, "screen", result)
    leave(job, failed=result.failed)
