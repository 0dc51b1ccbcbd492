"""`medmagi.pool`: a meta-analysis of a file or of rows, and its forest plot."""

import asyncio
from contextlib import closing
from pathlib import Path
from typing import Any

from medmagi.api.calling import blocking, explaining, settings_for, wrong_type
from medmagi.core.language import say, speaking
from medmagi.core.paths import from_home
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.files.output import Writer
from medmagi.files.tables.frames import is_frame, table_of
from medmagi.report.forest import forest_plot
from medmagi.review.pooling.analysis import pool_table
from medmagi.review.pooling.reading import open_studies
from medmagi.review.pooling.results import Pooling


@explaining
async def pool_async(
    file: Any,
    measure: str,
    method: str = "REML",
    *,
    plot: str | Path | None = None,
    review: str | None = None,
    **options: Any,
) -> Pooling:
    """Pool the studies in `file`, which is a path, a DataFrame or a list of dicts.

    `measure` is RR, OR, RD, MD or SMD. `method` is IV or MH for a common effect, and DL or REML
    for random effects. `plot` names an SVG file for the forest plot. No model is used.
    With the id of a `review`, `file` is the table of its extraction, and `methods` is the review's.
    """
    if not (isinstance(file, str | Path) or (is_frame(file) and not review)):
        kinds = "str | Path" if review else "str | Path | DataFrame | list[dict]"
        raise wrong_type("file", file, kinds)
    out, settings = from_home(plot) if plot else None, settings_for(options)
    return await asyncio.to_thread(pool_and_plot, file, measure, method, out, settings, review)


pool = blocking(pool_async)


def pool_and_plot(
    file: Any, measure: str, method: str, plot: Path | None, settings: Settings, review: str | None
) -> Pooling:
    with speaking(settings.language or "en"):
        if plot and plot.suffix.lower() != ".svg":
            raise InputError(say("The plot is an SVG file. Give it a name that ends in .svg."))
        if review:
            result = _in_review(review, from_home(file), measure, method, settings)
        elif is_frame(file):
            result = pool_table(table_of(file), measure, method)
        else:
            with open_studies(from_home(file), settings.encoding) as table:
                result = pool_table(table, measure, method)
        if not plot:
            return result
        notes = list(result.notes)
        if result.failed:
            notes.append(say("Nothing was pooled, so {path} was not written.", path=plot))
        else:
            Writer(settings.home, "pool", notes.append).write(plot, forest_plot(result).encode())
    return result.model_copy(update={"notes": notes, "plot": None if result.failed else str(plot)})


def _in_review(given: str, file: Path, measure: str, method: str, settings: Settings) -> Pooling:
    """The file's edits join what was confirmed on the web, and the review's rows are pooled."""
    from medmagi.job import Job
    from medmagi.review.screening.counting import save_summary
    from medmagi.review.screening.finding import opened
    from medmagi.review.synthesis import Synthesis

    job = Job(settings)
    with closing(job.store):
        review = opened(job, given)
        with closing(review.stored), speaking(review.request.language(settings)):
            stage = Synthesis(review)
            stage.take_file(file, settings.encoding)
            result = stage.choose(measure, method)
            return result.model_copy(update={"methods": save_summary(review, settings).methods})
