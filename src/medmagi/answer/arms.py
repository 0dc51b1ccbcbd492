"""A study's arms and effect for one outcome, with only the figures that its quotation prints."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import Literal, Self

from pydantic import Field

from medmagi.answer.effects import is_yearly, risks_of
from medmagi.answer.whole import UNNUMBERED, quoted_in, signed_figures, with_points
from medmagi.checking.figures import missing_from
from medmagi.checking.quotes import SourceText
from medmagi.models.replies import Choice, Listed, ReplyForm, Text
from medmagi.results import Arm, Effect, EffectKind, Passage, StudyResult

_LONGEST_NOTE = 400
_NOBODY = re.compile(r"\b(?:no|none|zero)\b|なし|なかった", re.I)
_PERCENT = re.compile(r"(?:100 ?)?(?:[%％]|per ?cent\w*)", re.I)
_A_YEAR = re.compile(r"(?:(?:person|patient)s?.?|per |/)y(?:ea)?r|annual|人[・/]?年|年率|/年", re.I)
_RATIOS = ("rr", "or", "hr")
# An adjusted ratio may cross 1 from the crude one, but not from this far away.
_PLAINLY_NOT_ONE = 0.1


class _ArmNotes(ReplyForm):
    name: str = ""
    people: str = ""
    events: str = ""
    rate: str = ""
    mean: str = ""


class ResultNotes(ReplyForm):
    quote: Text = ""
    outcome: str = ""
    time: str = ""
    arms: Listed[_ArmNotes] = Field([])
    per: str = ""
    measure: str = ""
    kind: Choice[Literal["rr", "or", "hr", "ratio", "difference", "other"]] = "other"
    estimate: str = ""
    low: str = ""
    high: str = ""
    significant: Choice[Literal["yes", "no", "unsaid"]] = "unsaid"


@dataclass(frozen=True)
class Printed:
    """Some passages, with the columns' names over a row, and their figures."""

    text: str
    figures: set[float]
    bare: set[float]
    """Those that are no percentages."""
    is_a_row: bool

    @classmethod
    def at(cls, source: SourceText, quoted: Sequence[Passage]) -> Self:
        columns = [source.spans[source.place_at(each.start)].columns for each in quoted]
        texts = [*(each.text for each in quoted), *columns]
        figures = {n for text in texts for n in signed_figures(text)}
        bare = {n for text in texts for n in signed_figures(text, percentages=False)}
        return cls("\n".join(texts), figures, bare, any(columns))

    def figure(self, said: str) -> float | None:
        figure = next(signed_figures(with_points(said)), None)
        return figure if figure in self.figures else None

    def count(self, said: str, *, in_words: bool = False) -> int | None:
        """`in_words` takes "none" for 0."""
        figure = next(signed_figures(with_points(said), percentages=False), -1.0)
        is_printed = figure in self.bare or (in_words and not figure and _NOBODY.search(self.text))
        return int(figure) if is_printed and figure >= 0 and figure.is_integer() else None


def verified(said: str, whole: Sequence[str]) -> str | None:
    """A model's few words, without any clause whose figure the source lacks."""
    clauses = " ".join(said.split())[:_LONGEST_NOTE].split("; ")
    return "; ".join(each for each in clauses if not missing_from(whole, each)) or None


def result_of(
    said: ResultNotes, source: SourceText, sizes: Printed, whole: Sequence[str]
) -> StudyResult | None:
    """`sizes` is all that was quoted: a paper gives the size of its groups apart from a result."""
    passages, outcome = quoted_in(source, said.quote), verified(said.outcome, whole)
    if not (passages and outcome):
        return None
    printed = Printed.at(source, passages)
    arms = [_arm(each, printed, sizes, whole) for each in said.arms[:2]]
    per = _per(said.per, [arm.rate for arm in arms if arm.rate is not None], printed, whole)
    if per == "100" and any(map(_is_of_others, arms)):
        arms = [arm.model_copy(update={"events": None}) for arm in arms]
    result = StudyResult(
        reference=UNNUMBERED,
        outcome=outcome,
        passages=passages,
        time=verified(said.time, whole),
        arms=arms if any(each != Arm(name="") for each in arms) else [],
        per=per,
        effect=_effect(said, outcome, printed, whole),
        is_significant={"yes": True, "no": False}.get(said.significant),
    )
    return result.model_copy(update={"arms": []}) if _are_at_odds(result) else result


def _arm(said: _ArmNotes, printed: Printed, sizes: Printed, whole: Sequence[str]) -> Arm:
    people, events = sizes.count(said.people) or None, printed.count(said.events, in_words=True)
    return Arm(
        name=verified(said.name, whole) or "",
        people=people,
        events=None if people and events and events > people else events,
        rate=printed.figure(said.rate),
        mean=printed.figure(said.mean),
    )


def _per(said: str, rates: list[float], printed: Printed, whole: Sequence[str]) -> str | None:
    """What the rates are out of, if the passage bears that out: 0.09 is not 0.09%."""
    are_percentages = not printed.bare.issuperset(rates)
    per = " ".join(_PERCENT.sub("100", said).split())[:_LONGEST_NOTE] or "100" * are_percentages
    out_of = next(signed_figures(per), None)
    if not (rates and out_of) or (_A_YEAR.search(printed.text) and not is_yearly(per)):
        return None
    if are_percentages or (out_of == 100 and printed.is_a_row):
        # A table may name its unit anywhere, but no proportion is above 1.
        is_printed = out_of == 100 and (max(rates) > 1 or bool(_PERCENT.search(printed.text)))
        return per if is_printed or (out_of in printed.bare and not are_percentages) else None
    return per if not missing_from(whole if printed.is_a_row else [printed.text], per) else None


def _is_of_others(arm: Arm) -> bool:
    """Whether its percentage shows that its events were counted among other people than these."""
    if arm.rate is None or arm.events is None or not arm.people:
        return False
    return abs(100 * arm.events / arm.people - arm.rate) > 1


def _effect(
    said: ResultNotes, outcome: str, printed: Printed, whole: Sequence[str]
) -> Effect | None:
    estimate, low, high = map(printed.figure, (said.estimate, said.low, said.high))
    measure = said.kind.upper() if said.kind in _RATIOS else verified(said.measure, whole)
    kind: EffectKind = said.kind if said.kind in ("difference", "other") else "ratio"
    # "A 30% reduction" is no ratio of 30.
    if estimate is None or not measure or (kind == "ratio" and estimate not in printed.bare):
        return None
    if low is None or high is None or not low <= estimate <= high or (kind == "ratio" and low < 0):
        low = high = None
    return Effect(
        outcome=outcome, measure=measure, kind=kind, estimate=estimate, low=low, high=high
    )


def _are_at_odds(result: StudyResult) -> bool:
    """Whether the arms point one way and the ratio the other, as when the arms were swapped."""
    effect, risks = result.effect, risks_of(result)
    if not (effect and effect.kind == "ratio" and effect.estimate > 0 and risks):
        return False
    if (risks[0] - risks[1]) * (effect.estimate - 1) >= 0:
        return False
    return not all(risks) or abs(log(risks[0] / risks[1] / effect.estimate)) > _PLAINLY_NOT_ONE
