"""The arithmetic of an answer: people per 1,000, the number to treat, and how wide an interval is.

Every figure that goes in is one that a source prints. Nothing is pooled.
"""

import re
from collections.abc import Sequence
from math import log, sqrt
from typing import cast, get_args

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
from medmagi.text.sentences import comparable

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
    arm, per = result.arms[place], _out_of(result.per)
    if _is_counted(result):
        return arm.events / arm.people if arm.events is not None and arm.people else None
    if arm.rate is None or not per or _OTHER_TIME.search(result.per or ""):
        return None
    most = _COMMONEST_YEARLY if is_yearly(result.per) else 1
    return arm.rate / per if 0 <= arm.rate / per <= most else None


def _out_of(per: str | None) -> float | None:
    """None for "1,000 over 5 years" too, which is no yearly rate."""
    figures = [each.value for each in figures_in(per or "") if not each.is_frequency]
    return figures[0] if len(figures) == 1 else None


def _is_counted(result: StudyResult) -> bool:
    """Counts are exact, but only a yearly rate is sure of its time span."""
    has_counts = all(arm.events is not None and arm.people for arm in result.arms)
    return has_counts and not is_yearly(result.per)


def is_yearly(per: str | None) -> bool:
    return bool(_YEARS.search(per or "") and _out_of(per))


def absolute(result: StudyResult, others: Sequence[StudyResult] = ()) -> Absolute | None:
    """From its printed ratio or else its arms. A ratio with no arms borrows another's baseline."""
    effect = result.effect
    if effect and effect.measure in get_args(Ratio) and effect.estimate > 0:
        # An adjusted ratio may point against the printed risks, and "fewer" would belie those.
        if (risks := risks_of(result)) and (risks[0] - risks[1]) * (effect.estimate - 1) < 0:
            return None
        lenders = (each for each in others if _may_lend(each, result))
        for own in (each for each in (result, *lenders) if each.arms[1:]):
            if (baseline := _risk(own, 1)) and baseline < 1:
                ratios = (n for n in (effect.estimate, effect.low, effect.high) if n is not None)
                measure = cast(Ratio, effect.measure)
                shares = [difference_from_ratio(baseline, each, measure) for each in ratios]
                return _absolute(result, own, baseline, shares)
    if not (risks := risks_of(result)):
        return None
    shares, (treated, control) = [risks[0] - risks[1]], (arm.people for arm in result.arms)
    if treated and control and not is_yearly(result.per):
        low, high = interval_of_difference(risks[0], treated, risks[1], control)
        # Beside its baseline, an end past nobody or everybody would be impossible.
        low, high = max(low, -risks[1]), min(high, 1 - risks[1])
        # Raw counts know nothing of clusters or adjustment, so the source's own test comes first.
        shares += [] if result.is_significant is False and low * high > 0 else [low, high]
    return _absolute(result, result, risks[1], shares)


def _may_lend(other: StudyResult, result: StudyResult) -> bool:
    """Only the same comparator, and no other time span, gives a ratio its baseline."""
    if not (other.arms[1:] and result.arms[1:] and result.arms[1].name):
        return False
    is_same_time = not result.time or comparable(result.time) == comparable(_time(other) or "")
    return is_same_time and comparable(other.arms[1].name) == comparable(result.arms[1].name)


def _time(result: StudyResult) -> str | None:
    return say("a year") if is_yearly(result.per) else result.time


def _per_thousand(share: float) -> float:
    """A rare outcome must not round to nobody."""
    people = _PEOPLE * share
    return round(people, 1) if abs(people) >= 1 else float(f"{round(people, 9):.2g}")


def _absolute(
    result: StudyResult, control: StudyResult, baseline: float, shares: list[float]
) -> Absolute:
    """`shares` is the difference, and then the ends of its interval if they are known."""
    difference, *ends = shares if shares[2:] else shares[:1]
    excludes_none = bool(ends) and ends[0] * ends[1] > 0
    fewest, most = sorted(number_to_treat(end) or 0 for end in ends) if excludes_none else (0, 0)
    low, high = map(_per_thousand, ends) if ends else (None, None)
    return Absolute(
        reference=result.reference,
        baseline=_per_thousand(baseline),
        baseline_from=control.reference,
        difference=_per_thousand(difference),
        low=low,
        high=high,
        nnt=number_to_treat(difference),
        nnt_low=fewest or None,
        nnt_high=most or None,
        time=_time(control),
    )


def are_too_wide(results: Sequence[StudyResult]) -> bool:
    """Whether the first shows no effect, and even these trials together could not rule one out."""
    errors = [_standard_error(each) for each in results]
    if not (errors and errors[0]) or _excludes_no_effect(results[0]):
        return False
    main = absolute(results[0], results)
    is_rare = main and main.low is not None and max(-main.low, main.high or 0) <= _TRIVIAL
    return not is_rare and Z / sqrt(sum(error**-2 for error in errors if error)) > _WIDE


def _excludes_no_effect(result: StudyResult) -> bool:
    if (effect := result.effect) and effect.kind == "ratio" and effect.high and effect.low:
        return not effect.low <= 1 <= effect.high
    return bool((worked := absolute(result)) and worked.nnt_low)


def _standard_error(result: StudyResult) -> float:
    """Of the logarithm of its ratio. 0 where that is not known."""
    if (effect := result.effect) and effect.kind == "ratio" and effect.high and effect.low:
        return log(effect.high / effect.low) / (2 * Z) if effect.low > 0 else 0
    risks, sizes = risks_of(result), [arm.people for arm in result.arms if arm.people]
    if not risks or len(sizes) < 2 or is_yearly(result.per):
        return 0
    return sqrt(
        sum(1 / (risk * n + 0.5) - 1 / (n + 0.5) for risk, n in zip(risks, sizes, strict=True))
    )


def worked_out(result: StudyResult) -> str:
    """For a prompt. Empty if its figures give no absolute effect."""
    if not (effect := absolute(result)):
        return ""

    def people(number: float) -> str:
        size = f"{abs(number):.0f}" if abs(number) >= 10 else f"{abs(number):g}"
        return f"{size} {'fewer' if number < 0 else 'more'}"

    text = f"{people(effect.difference)} per 1,000"
    # A reader may give the arms in either order, so "fewer" alone could be turned round.
    if all(names := [arm.name for arm in result.arms]):
        text += f" with {names[0]} than with {names[1]}"
    if effect.low is not None and effect.high is not None:
        text += f" ({people(effect.low)} to {people(effect.high)})"
    text += f" from a baseline of {effect.baseline:g}"
    text += f", time span {effect.time}" * bool(effect.time)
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
