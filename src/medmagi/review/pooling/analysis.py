"""Pools a table's studies, outcome by outcome, and says what was done with each doubtful one."""

from collections.abc import Iterator, Sequence
from math import exp, sqrt
from typing import TypeVar, cast, get_args

from medmagi.core.language import current_language, say
from medmagi.errors import InputError
from medmagi.files.tables.rows import Table, listing
from medmagi.review.pooling.methods import methods_paragraph
from medmagi.review.pooling.reading import StudyRow, read_studies, sum_of_others
from medmagi.review.pooling.results import (
    PerThousand,
    PooledEffect,
    PooledOutcome,
    PooledStudy,
    Pooling,
)
from medmagi.statistics.absolute import difference_from_ratio
from medmagi.statistics.effects import (
    OF_MEANS,
    RATIOS,
    EffectSize,
    EventCounts,
    Measure,
    effect_size,
)
from medmagi.statistics.intervals import Z
from medmagi.statistics.pooling import Fit, Method, inverse_variance, mantel_haenszel
from medmagi.statistics.significance import chi_squared_p, normal_p

T = TypeVar("T", bound=str)

_FEW_STUDIES = 5


def pool_table(table: Table, measure: str, method: str = "REML") -> Pooling:
    """For rows in memory, `files.tables.frames.table_of` makes the table."""
    by: Measure = _one_of(get_args(Measure), measure)
    how: Method = _one_of(get_args(Method), method)
    if how == "MH" and by in OF_MEANS:
        raise InputError(say("MH pools counts of events. For means, choose IV, DL or REML."))
    rows_by_outcome, left_out = read_studies(table, by)
    try:
        outcomes = [_outcome(name, rows, by, how) for name, rows in rows_by_outcome.items()]
    except ArithmeticError:
        raise InputError(
            say(
                "The studies in {path} differ too much in scale to be pooled. Check their units.",
                path=table.path,
            )
        ) from None
    notes = []
    if table.has_other_sheets:
        notes.append(say("Only the sheet {sheet!r} was pooled.", sheet=table.sheet))
    return Pooling(
        language=current_language(),
        notes=notes,
        measure=by,
        method=how,
        outcomes=outcomes,
        left_out=left_out,
        methods=methods_paragraph(by, how, outcomes),
    )


def _one_of(choices: Sequence[T], given: str) -> T:
    if given.upper() not in choices:
        raise InputError(
            say("{given!r} is none of {all}. Choose one.", given=given, all=", ".join(choices))
        )
    return cast(T, given.upper())


def _outcome(name: str, rows: list[StudyRow], measure: Measure, method: Method) -> PooledOutcome:
    effects = {row.line: effect_size(row.arms, measure) for row in rows}
    tables = [arms for row in rows if isinstance(arms := row.arms, EventCounts)]
    used = [row for row in rows if effects[row.line] or method == "MH"]
    if method == "MH":
        fit = mantel_haenszel(tables, measure)
    else:
        fit = inverse_variance(list(filter(None, effects.values())), method) if used else None
    weights = dict(zip((row.line for row in used), fit.weights if fit else (), strict=False))
    studies = [_study(row, effects[row.line], weights.get(row.line, 0), measure) for row in rows]
    pooled = _pooled(fit, measure) if fit else None
    notes = [*_zeros(rows, effects, method), *_doubts(rows, measure), *_limits(fit, method)]
    notes += (note for row in rows for note in row.notes)
    return PooledOutcome(
        name=name,
        studies=[study for study in studies if study.estimate is not None or method == "MH"],
        not_estimable=[study for study in studies if study.estimate is None and method != "MH"],
        pooled=pooled,
        absolute=_per_thousand(tables, pooled, measure) if pooled and tables else None,
        notes=notes,
    )


def _interval(value: float, se: float, measure: Measure) -> dict[str, float]:
    ends = {"estimate": value, "low": value - Z * se, "high": value + Z * se}
    return {name: exp(end) if measure in RATIOS else end for name, end in ends.items()}


def _study(row: StudyRow, size: EffectSize | None, weight: float, measure: Measure) -> PooledStudy:
    ends = _interval(size.value, sqrt(size.variance), measure) if size else {}
    return PooledStudy(row=row.line, study=row.study, numbers=row.numbers, weight=weight, **ends)


def _pooled(fit: Fit, measure: Measure) -> PooledEffect:
    return PooledEffect(
        k=len(fit.weights),
        **_interval(fit.estimate, fit.se, measure),
        se=fit.se,
        p=normal_p(fit.estimate / fit.se),
        tau2=fit.tau2,
        i2=fit.i2,
        q=fit.q,
        df=fit.df,
        q_p=chi_squared_p(fit.q, fit.df),
    )


def _per_thousand(
    tables: Sequence[EventCounts], pooled: PooledEffect, measure: Measure
) -> PerThousand | None:
    events, people = sum(t.events2 for t in tables), sum(t.size2 for t in tables)
    ends = [pooled.estimate, pooled.low, pooled.high]
    if measure == "RR" or measure == "OR":
        # No ratio moves a risk of 0, and no odds ratio a risk of 1.
        if not events or (measure == "OR" and events == people):
            return None
        ends = [difference_from_ratio(events / people, end, measure) for end in ends]
    # An interval can reach past what is possible: no one, or everyone, having the event.
    baseline = 1000 * events / people
    difference, low, high = (max(-baseline, min(1000 - baseline, 1000 * end)) for end in ends)
    return PerThousand(
        baseline=baseline,
        baseline_events=int(events),
        baseline_people=int(people),
        difference=difference,
        low=low,
        high=high,
    )


def _zeros(
    rows: Sequence[StudyRow], effects: dict[int, EffectSize | None], method: Method
) -> Iterator[str]:
    said: dict[str, list[str]] = {}
    for row in rows:
        if what := _done_with_zero(row, effects[row.line], method):
            said.setdefault(what, []).append(row.study)
    for what, studies in said.items():
        yield say("{what}: {studies}.", what=what, studies=listing(studies))


def _done_with_zero(row: StudyRow, effect: EffectSize | None, method: Method) -> str | None:
    if not isinstance(arms := row.arms, EventCounts):
        return None if effect else say("No weight, as both standard deviations are 0")
    if not effect and arms.has_no_events:
        return say("No weight, as neither arm had an event")
    if not effect:
        return say("No weight, as everyone in both arms had the event")
    if 0 not in arms.cells:
        return None
    if method == "MH":
        return say("Has a zero cell, so 0.5 was added to each cell, but not for the pooled effect")
    return say("Has a zero cell, so 0.5 was added to each cell")


def _doubts(rows: list[StudyRow], measure: Measure) -> Iterator[str]:
    """Each may be right, as small trials do match by chance. A person must judge."""
    alike: dict[tuple[float, ...], list[str]] = {}
    for row in rows:
        alike.setdefault(row.arms, []).append(row.study)
    for studies in (studies for studies in alike.values() if len(studies) > 1):
        yield say(
            "These have the same numbers, and each was counted. Check that they are not reports "
            "of one trial: {studies}.",
            studies=listing(studies),
        )
    times = {row.time_point.casefold(): row.time_point for row in rows if row.time_point}
    if len(times) > 1:
        yield say("The time points differ: {times}.", times=listing(times.values()))
    units = {row.unit.casefold(): row.unit for row in rows if row.unit}
    if len(units) > 1 and measure == "MD":
        yield say(
            "An MD needs one unit, and these are named: {units}. If they differ, use SMD.",
            units=listing(units.values()),
        )
    if (total := sum_of_others(rows)) and isinstance(total.arms, EventCounts):
        yield say(
            "The counts of {study} are those of the other rows together. If it is a total, "
            "remove it.",
            study=total.study,
        )


def _limits(fit: Fit | None, method: Method) -> Iterator[str]:
    if not fit and method == "MH":
        yield say("MH has no estimate when the same cell is zero in every study. Try IV.")
    if fit and fit.tau2 is not None and 0 < fit.df < _FEW_STUDIES - 1:
        yield say(
            "With under {n} studies τ² is poorly estimated, and the interval may be too narrow.",
            n=_FEW_STUDIES,
        )
