"""The arithmetic of an answer: people per 1,000, the number to treat, and how wide an interval is.

Every figure that goes in is one that a source prints. Nothing is pooled.
"""

import re
from collections.abc import Sequence
from math import log, sqrt
from typing import cast, get_args

from medmagi.answer.whole import signed_figures
from medmagi.checking.figures import figures_in, is_given, missing_from
from medmagi.checking.quotes import source_text
from medmagi.core.language import say
from medmagi.results import Absolute, StudyResult
from medmagi.statistics.absolute import (
    Ratio,
    difference_from_ratio,
    interval_of_difference,
    number_to_treat,
)
from medmagi.statistics.intervals import Z

_PEOPLE = 1000
_YEARS = re.compile(r"years?|年", re.I)
# Above this, a yearly rate counts episodes, of which one person may have several.
_COMMONEST_YEARLY = 0.2
_OTHER_TIME = re.compile(r"months?|weeks?|days?|hours?|[月週日]", re.I)
# An interval is wide if it cannot tell a third fewer from half as many again, unless the outcome
# is so rare that even its ends are within 10 in 1,000.
_WIDE, _TRIVIAL = log(1.5), 10

_NNT = re.compile(r"\bNN[TH][BH]?\b|numbers? needed to|必要数", re.I)
_PER_THOUSAND = re.compile(r"\b(?:per|in|of|every) 1[, ]?000\b|1,?000 ?[人名例]", re.I)


def risks_of(result: StudyResult) -> list[float]:
    """Of the treated, and of those compared with them. Empty unless both are known."""
    risks = [_risk(result, place) for place in range(len(result.arms))]
    return [risk for risk in risks if risk is not None] if risks[1:] and None not in risks else []


def _risk(result: StudyResult, place: int) -> float | None:
    arm, per = result.arms[place], next(signed_figures(result.per or ""), None)
    if _is_counted(result):
        return arm.events / arm.people if arm.events is not None and arm.people else None
    if arm.rate is None or not per or _OTHER_TIME.search(result.per or ""):
        return None
    most = _COMMONEST_YEARLY if _is_yearly(result) else 1
    return arm.rate / per if 0 <= arm.rate / per <= most else None


def _is_counted(result: StudyResult) -> bool:
    """Counts are exact, but only a yearly rate is sure of its time span."""
    has_counts = all(arm.events is not None and arm.people for arm in result.arms)
    return has_counts and not _is_yearly(result)


def _is_yearly(result: StudyResult) -> bool:
    return _YEARS.search(result.per or "") is not None


def absolute(result: StudyResult, others: Sequence[StudyResult] = ()) -> Absolute | None:
    """From its printed ratio or else its arms. A ratio with no arms borrows another's baseline."""
    effect = result.effect
    if effect and effect.measure in get_args(Ratio) and effect.estimate > 0:
        for own in (each for each in (result, *others) if each.arms[1:]):
            if (baseline := _risk(own, 1)) and baseline < 1:
                ratios = (each for each in (effect.estimate, effect.low, effect.high) if each)
                measure = cast(Ratio, effect.measure)
                shares = [difference_from_ratio(baseline, each, measure) for each in ratios]
                return _absolute(result, own, baseline, shares)
    if not (risks := risks_of(result)):
        return None
    shares, (treated, control) = [risks[0] - risks[1]], (arm.people for arm in result.arms)
    if treated and control and not _is_yearly(result):
        low, high = interval_of_difference(risks[0], treated, risks[1], control)
        # Raw counts know nothing of clusters or adjustment, so the source's own test comes first.
        shares += [] if result.is_significant is False and low * high > 0 else [low, high]
    return _absolute(result, result, risks[1], shares)


def _absolute(
    result: StudyResult, control: StudyResult, baseline: float, shares: list[float]
) -> Absolute:
    """`shares` is the difference, and then the ends of its interval if they are known."""
    difference, *ends = shares if shares[2:] else shares[:1]
    excludes_none = bool(ends) and ends[0] * ends[1] > 0
    fewest, most = sorted(number_to_treat(end) or 0 for end in ends) if excludes_none else (0, 0)
    low, high = (round(_PEOPLE * end, 1) for end in ends) if ends else (None, None)
    return Absolute(
        reference=result.reference,
        baseline=round(_PEOPLE * baseline, 1),
        baseline_from=control.reference,
        difference=round(_PEOPLE * difference, 1),
        low=low,
        high=high,
        nnt=number_to_treat(difference),
        nnt_low=fewest or None,
        nnt_high=most or None,
        time=say("a year") if _is_yearly(control) else control.time,
    )


def are_too_wide(results: Sequence[StudyResult]) -> bool:
    """Whether the first shows no effect, and even all of them together could not rule one out."""
    errors = [_standard_error(each) for each in results]
    if not errors or not all(errors) or _excludes_no_effect(results[0]):
        return False
    main = absolute(results[0], results)
    is_rare = main and main.low is not None and max(-main.low, main.high or 0) <= _TRIVIAL
    return not is_rare and Z / sqrt(sum(error**-2 for error in errors)) > _WIDE


def _excludes_no_effect(result: StudyResult) -> bool:
    if (effect := result.effect) and effect.kind == "ratio" and effect.high and effect.low:
        return not effect.low <= 1 <= effect.high
    return bool((worked := absolute(result)) and worked.nnt_low)


def _standard_error(result: StudyResult) -> float:
    """Of the logarithm of its ratio. 0 where that is not known."""
    if (effect := result.effect) and effect.kind == "ratio" and effect.high and effect.low:
        return log(effect.high / effect.low) / (2 * Z) if effect.low > 0 else 0
    risks, sizes = risks_of(result), [arm.people for arm in result.arms if arm.people]
    if not risks or len(sizes) < 2 or _is_yearly(result):
        return 0
    return sqrt(
        sum(1 / (risk * n + 0.5) - 1 / (n + 0.5) for risk, n in zip(risks, sizes, strict=True))
    )


def worked_out(result: StudyResult) -> str:
    """For a prompt. Empty if its figures give no absolute effect."""
    if not (effect := absolute(result)):
        return ""

    def people(number: float) -> str:
        return f"{abs(number):.{int(abs(number) < 10)}f} {'fewer' if number < 0 else 'more'}"

    text = f"{people(effect.difference)} per 1,000"
    if effect.low is not None and effect.high is not None:
        text += f" ({people(effect.low)} to {people(effect.high)})"
    text += f" from a baseline of {effect.baseline:g}" + f", time span {effect.time}" * bool(
        effect.time
    )
    text += f"; NNT or NNH {effect.nnt}" * bool(effect.nnt)
    if effect.nnt_low:
        return f"{text} ({effect.nnt_low} to {effect.nnt_high})"
    return text + " (may be no effect)" * (effect.low is not None)


def miscalculated(
    text: str, results: Sequence[StudyResult], printed: Sequence[str], question: str
) -> str | None:
    """Why a sentence that speaks of an NNT or of 1,000 people cannot stand, if it cannot."""
    if not (_NNT.search(text) or _PER_THOUSAND.search(text)):
        return None
    worked = list(filter(None, map(worked_out, results)))
    wrong = missing_from([*printed, *worked, question, "1; 1,000"], text)
    # Almost any small number is somewhere in a paper, so an NNT must be given as one.
    if named := _NNT.search(text):
        spans = (span.text for source in printed for span in source_text(source).spans)
        known = [*filter(_NNT.search, spans), *(each.partition("NNT")[2] for each in worked)]
        given = [figure for each in known for figure in figures_in(each)]
        after = (each for each in figures_in(text[named.end() :]) if not each.unit)
        nnt = next((each for each in after if not each.is_incidental), None)
        wrong += [nnt] if nnt and not is_given(nnt, given) else []
    if not (bare := [each.text for each in wrong if not each.unit]):
        return None
    return say(
        "{figure} is neither printed nor what the source's figures come to. They give: {worked}",
        figure=bare[0],
        worked=" / ".join(worked) or "–",
    )
