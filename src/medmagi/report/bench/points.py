"""Set-ups by years, in points."""

from collections.abc import Iterator

from medmagi.bench.results import Points, PointsTable
from medmagi.core.language import say
from medmagi.report.lines import Line


def table(result: PointsTable) -> Iterator[Line]:
    yield Line("title", result.suite)
    if result.stopped:
        yield Line("warning", result.stopped)
    yield from (Line("item", file) for file in result.batch_files)
    if not result.points:
        return
    yield Line("finding", say("Points on {n:,} questions, with 95% intervals", n=result.total))
    many = len(result.years) > 1
    names = [say("Points") if year == "all" else year for year in result.years]
    rows = [("", *names, *[say("Mean")] * many)]
    for row in result.points:
        cells = [*map(_cell, row.years.values()), *[_cell(row.mean)] * many]
        rows.append((row.name, *cells))
    first = result.points[0]
    most = [each.max_points for each in [*first.years.values(), *[first.mean] * many]]
    rows.append((say("Out of"), *map(_figure, most)))
    yield Line("table", "", rows=tuple(rows))
    if result.gains:
        heading = say("Points gained a year") if many else say("Points gained")
        yield Line("heading", heading)
    for gain in result.gains:
        text = say(
            "{setup} over {over}: {points:+.1f} (95% CI {low:+.1f} to {high:+.1f})",
            **gain.model_dump(),
            low=gain.interval[0],
            high=gain.interval[1],
        )
        yield Line("item", text)


def runs(result: PointsTable) -> list[str]:
    return [f"{name}: {say('saved as {id}', id=run)}" for name, run in result.runs.items() if run]


def _cell(points: Points) -> str:
    low, high = points.interval
    return f"{_figure(points.points)} ({low:.0f}–{high:.0f})"


def _figure(points: float) -> str:
    return f"{points:.1f}".removesuffix(".0")
