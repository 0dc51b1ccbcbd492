"""`medmagi.pool`: a meta-analysis of a file or of rows, and its forest plot."""

import asyncio
from contextlib import nullcontext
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
    **options: Any,
) -> Pooling:
    """Pool the studies in `file`, which is a path, a DataFrame or a list of dicts.

    `measure` is RR, OR, RD, MD or SMD. `method` is IV or MH for a common effect, and DL or REML
    for random effects. `plot` names an SVG file for the forest plot. No model is used.
    """
    if not (isinstance(file, str | Path) or is_frame(file)):
        raise wrong_type("file", file, "str | Path | DataFrame | list[dict]")
    out = from_home(plot) if plot else None
    return await asyncio.to_thread(pool_and_plot, file, measure, method, out, settings_for(options))


pool = blocking(pool_async)


def pool_and_plot(
    file: Any, measure: str, method: str, plot: Path | None, settings: Settings
) -> Pooling:
    with speaking(settings.language or "en"):
        if plot and plot.suffix.lower() != ".svg":
            raise InputError(say("The plot is an SVG file. Give it a name that ends in .svg."))
        if is_frame(file):
            opened: Any = nullcontext(table_of(file))
        else:
            opened = open_studies(from_home(file), settings.encoding)
        with opened as table:
            result = pool_table(table, measure, method)
        if not plot:
            return result
        notes = list(result.notes)
        if result.failed:
            notes.append(say("Nothing was pooled, so {path} was not written.", path=plot))
        else:
            Writer(settings.home, "pool", notes.append).write(plot, forest_plot(result).encode())
    return result.model_copy(update={"notes": notes, "plot": None if result.failed else str(plot)})
