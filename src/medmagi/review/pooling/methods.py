"""The measures and methods of a meta-analysis in words, and its methods paragraph."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

from medmagi.core.language import current_language, say
from medmagi.review.pooling.results import PooledOutcome, PooledStudy
from medmagi.statistics.effects import OF_MEANS, RATIOS, EventCounts, Measure
from medmagi.statistics.pooling import Method


def measure_in_words(measure: Measure) -> str:
    return {
        "RR": say("Risk ratio"),
        "OR": say("Odds ratio"),
        "RD": say("Risk difference"),
        "MD": say("Mean difference"),
        "SMD": say("Standardised mean difference (Hedges' g)"),
    }[measure]


def method_in_words(method: Method) -> str:
    return {
        "IV": say("common-effect model (inverse variance)"),
        "MH": say("common-effect model (Mantel-Haenszel)"),
        "DL": say("random-effects model (DerSimonian-Laird)"),
        "REML": say("random-effects model (restricted maximum likelihood)"),
    }[method]


def methods_paragraph(measure: Measure, method: Method, outcomes: Sequence[PooledOutcome]) -> str:
    """It tells only of the steps that these studies needed."""
    pooled = [outcome for outcome in outcomes if outcome.pooled]
    sentences = _sentences(measure, method, pooled) if pooled else ()
    return ("" if current_language() == "ja" else " ").join(sentences)


def _sentences(
    measure: Measure, method: Method, outcomes: Sequence[PooledOutcome]
) -> Iterator[str]:
    name = measure_in_words(measure)
    yield say(
        "The {measure} was estimated with a {method} in medmagi {version}, with a 95% Wald "
        "confidence interval.",
        measure=name[0].lower() + name[1:],
        method=method_in_words(method),
        version=version("medmagi"),
    )
    if any(outcome.pooled and outcome.pooled.df for outcome in outcomes):
        statistics = "I²" if method in ("IV", "MH") else "I², τ²"
        yield say("Heterogeneity was assessed by {others} and Cochran's Q.", others=statistics)
    studies = [study for each in outcomes for study in (*each.studies, *each.not_estimable)]
    yield from _for_zeros(studies, measure, method)
    if measure in RATIOS and any(outcome.absolute for outcome in outcomes):
        yield say("Absolute effects apply the pooled ratio to the risk in all comparator arms.")


def _for_zeros(studies: Sequence[PooledStudy], measure: Measure, method: Method) -> Iterator[str]:
    unweighted = [study for study in studies if study.estimate is None]
    if measure in OF_MEANS:
        if unweighted:
            yield say("Studies with a standard deviation of 0 in both arms had no weight.")
        return
    tables = [EventCounts(*s.numbers.values()) for s in studies if s.estimate is not None]
    if any(0 in table.cells for table in tables):
        yield (
            say(
                "In studies with a zero cell, 0.5 was added to each cell for their own estimates "
                "and for Q, but not for the pooled estimate."
            )
            if method == "MH"
            else say("In studies with a zero cell, 0.5 was added to each cell.")
        )
    if method == "MH" and any(table.has_no_events or table.has_only_events for table in tables):
        yield say("Q leaves out studies in which no one, or everyone, had the event.")
    if unweighted and measure == "RR":
        yield say("Studies with no events in either arm had no weight.")
    elif unweighted:
        yield say("Studies in which no one, or everyone, had the event had no weight.")
