"""A meta-analysis in words, and the table that its forest plot shares."""

from collections.abc import Iterator
from math import floor, log10

from medmagi.core.language import say
from medmagi.report.lines import Line
from medmagi.review.pooling.methods import measure_in_words, method_in_words
from medmagi.review.pooling.results import (
    PerThousand,
    PooledEffect,
    PooledOutcome,
    PooledStudy,
    Pooling,
)
from medmagi.statistics.effects import OF_MEANS, RATIOS, Measure

RESULT = Pooling


def outline(result: Pooling) -> Iterator[Line]:
    yield Line("title", title(result))
    if not result.outcomes:
        yield Line("finding", say("No row could be pooled."))
    if result.left_out:
        yield Line("warning", rows_left_out(len(result.left_out)))
    for outcome in result.outcomes:
        yield Line("heading", outcome.name)
        yield from _outcome(outcome, result.measure)
    if result.left_out:
        yield Line("heading", say("Left out"))
    for row in result.left_out:
        named = " · ".join(filter(None, (row.study, row.outcome)))
        yield Line("item", f"{named}: {row.reason}", label=say("Row {n}", n=row.row))
    if result.methods:
        yield Line("heading", say("For your methods section"))
        yield Line("text", result.methods)
    if result.plot:
        yield Line("quiet", say("The forest plot is in {path}.", path=result.plot))
    yield from (Line("quiet", note) for note in result.notes)


def title(result: Pooling) -> str:
    return say(
        "{measure}, by a {method}",
        measure=measure_in_words(result.measure),
        method=method_in_words(result.method),
    )


def rows_left_out(n: int) -> str:
    return say("Rows of the table that were left out: {n:,}", n=n)


def finding(outcome: PooledOutcome, measure: Measure) -> str:
    if not (pooled := outcome.pooled):
        return say("No pooled effect can be estimated.")
    effect = f"{measure} {_figures(pooled, outcome, measure)}, {_p(pooled.p)}"
    people = _total(outcome, "intervention_group_size") + _total(outcome, "comparator_group_size")
    if pooled.k == 1:
        return say("{effect}, from one study of {n:,.0f} people", effect=effect, n=people)
    return say("{effect}, from {k} studies of {n:,.0f} people", effect=effect, k=pooled.k, n=people)


def heterogeneity(pooled: PooledEffect) -> str:
    if not pooled.df:
        return say("Heterogeneity cannot be assessed from one estimate")
    tau2 = ""
    if pooled.tau2 is not None:
        tau2 = f"τ² = {pooled.tau2:.{_decimals(pooled.tau2) if pooled.i2 >= 0.5 else 0}f}; "
    figures = f"{tau2}I² = {pooled.i2:.0f}%; Q = {pooled.q:.2f}, df = {pooled.df}, {_p(pooled.q_p)}"
    return say("Heterogeneity: {figures}", figures=figures)


def in_order(outcome: PooledOutcome) -> list[PooledStudy]:
    return sorted([*outcome.studies, *outcome.not_estimable], key=lambda study: study.row)


def header(measure: Measure) -> tuple[str, ...]:
    names = say("Study"), say("Intervention"), say("Comparator")
    return *names, say("{measure} (95% CI)", measure=measure), say("Weight")


def arm_heading(measure: Measure) -> str:
    return say("mean (SD), total") if measure in OF_MEANS else say("events/total")


def cells(study: PooledStudy, outcome: PooledOutcome, measure: Measure) -> tuple[str, ...]:
    arms = (_arm(study.numbers, arm) for arm in ("intervention", "comparator"))
    weight = f"{study.weight:.1f}%" if outcome.pooled and study.estimate is not None else "–"
    return study.study, *arms, _figures(study, outcome, measure), weight


def total_cells(outcome: PooledOutcome, pooled: PooledEffect, measure: Measure) -> tuple[str, ...]:
    counted = ("group_size",) if measure in OF_MEANS else ("events", "group_size")
    arms = (
        "/".join(f"{_total(outcome, f'{arm}_{name}'):.0f}" for name in counted)
        for arm in ("intervention", "comparator")
    )
    return say("Pooled"), *arms, _figures(pooled, outcome, measure), "100.0%"


def _outcome(outcome: PooledOutcome, measure: Measure) -> Iterator[Line]:
    yield Line("finding", finding(outcome, measure))
    if outcome.absolute:
        yield from (Line("text", text) for text in _absolute(outcome.absolute))
    if outcome.pooled:
        yield Line("text", heterogeneity(outcome.pooled))
    yield from (Line("warning", note) for note in outcome.notes)
    rows = (cells(study, outcome, measure) for study in in_order(outcome))
    yield Line("table", "", rows=(header(measure), *rows))
    yield Line("quiet", say("Each arm: {form}", form=arm_heading(measure)))


def _absolute(absolute: PerThousand) -> Iterator[str]:
    def people(number: float) -> str:
        # A rare outcome's effect would round to 0.
        return f"{abs(number):,.{_decimals(number) if 0.005 < abs(number) < 1 else 0}f}"

    def change(number: float) -> str:
        return (
            say("{n} fewer", n=people(number)) if number < 0 else say("{n} more", n=people(number))
        )

    yield say(
        "Per 1,000 people: {change} with the intervention (from {low} to {high})",
        change=change(absolute.difference),
        low=change(absolute.low),
        high=change(absolute.high),
    )
    yield say(
        "Baseline: {n} per 1,000, from all comparator arms together ({events:,} of {people:,})",
        n=people(absolute.baseline),
        events=absolute.baseline_events,
        people=absolute.baseline_people,
    )


def _total(outcome: PooledOutcome, column: str) -> float:
    return sum(study.numbers[column] for study in outcome.studies)


def _arm(numbers: dict[str, float], arm: str) -> str:
    size = f"{numbers[f'{arm}_group_size']:.0f}"
    if f"{arm}_events" in numbers:
        return f"{numbers[f'{arm}_events']:.0f}/{size}"
    return f"{numbers[f'{arm}_mean']:g} ({numbers[f'{arm}_standard_deviation']:g}), {size}"


def _figures(effect: PooledStudy | PooledEffect, outcome: PooledOutcome, measure: Measure) -> str:
    if effect.estimate is None or effect.low is None or effect.high is None:
        return say("Not estimable")
    # Differences share the decimals that the pooled one needs.
    shared = _decimals(2 * outcome.pooled.se) if outcome.pooled else 2
    estimate, low, high = (
        f"{value:z.{_decimals(value, 1) if measure in RATIOS else shared}f}"
        for value in (effect.estimate, effect.low, effect.high)
    )
    return say("{estimate} ({low} to {high})", estimate=estimate, low=low, high=high)


def _decimals(value: float, digits: int = 2) -> int:
    """Two, or as many as show this many significant digits."""
    return max(2, digits - 1 - floor(log10(abs(value)))) if value else 2


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"
