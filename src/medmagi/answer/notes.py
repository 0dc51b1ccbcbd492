"""The reader's reply as a Study. Code keeps only the quotations and figures that are printed."""

import re
from collections.abc import Mapping, Sequence
from math import log
from typing import Literal, get_args

from pydantic import AliasChoices, Field

from medmagi.answer.effects import risks_of
from medmagi.answer.whole import UNNUMBERED, printed_in, quoted_in, signed_figures, with_points
from medmagi.checking.claims import judged
from medmagi.checking.figures import missing_from
from medmagi.checking.quotes import SourceText, source_text
from medmagi.core.language import say
from medmagi.models.replies import Choice, Citations, Listed, ReplyForm, Schema, Text
from medmagi.results import (
    Arm,
    Bearing,
    Document,
    Effect,
    EffectKind,
    Passage,
    Sentence,
    Study,
    StudyResult,
)
from medmagi.text.citations import renumbered, without_markers

_LONGEST_NOTE = 400
_NOBODY = re.compile(r"\b(?:no|none|zero)\b|なし|なかった", re.I)
_RATIOS = ("rr", "or", "hr")
# An adjusted ratio may cross 1 from the crude one, but not from this far away.
_PLAINLY_NOT_ONE = 0.1


class _ArmNotes(ReplyForm):
    name: str = ""
    people: str = ""
    events: str = ""
    rate: str = ""
    mean: str = ""


class _ResultNotes(ReplyForm):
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


class _Relevance(ReplyForm):
    quotes: Listed[Text] = Field([], validation_alias=AliasChoices("quotes", "quote"))
    bears: Choice[Bearing]


class Notes(_Relevance):
    design: str = ""
    participants: str = ""
    finding: Text = ""
    results: Listed[_ResultNotes] = Field([])
    missing: Citations = Field([])
    limits: str = ""

    @classmethod
    def forms(cls, quotes: int, results: int, points: int) -> list[Schema]:
        """With at most so many of each. A hit that does not bear needs no notes."""
        full = cls.json_schema(bears=["direct", "indirect"])
        bare = _Relevance.json_schema(bears=["no"])
        fields = full["properties"]
        fields["quotes"]["maxItems"], fields["results"]["maxItems"] = quotes, results
        fields["results"]["items"]["properties"]["arms"]["maxItems"] = 2
        fields["missing"] = {"type": "array", "items": fields["missing"], "maxItems": points}
        bare["properties"]["quotes"]["maxItems"] = 1
        return [full, bare]

    def passages_in(self, source: SourceText) -> list[Passage]:
        quotes = [*self.quotes, *(each.quote for each in self.results)]
        return list(dict.fromkeys(each for quote in quotes for each in quoted_in(source, quote)))


def study_of(document: Document, parts: Sequence[Notes], points: Sequence[str]) -> Study:
    """From the notes on each of its parts. A point is unreported only if every part lacks it."""
    parts = sorted(parts, key=lambda each: get_args(Bearing).index(each.bears))
    if not (bearing := [each for each in parts if each.bears != "no"]):
        return Study(reference=UNNUMBERED, bears="no")
    source, whole = source_text(document.text), [f"{document.title} {document.year or ''}"]
    whole.append(document.text)
    passages = list(dict.fromkeys(p for each in bearing for p in each.passages_in(source)))
    noted = (_result(r, source, passages, whole) for each in bearing for r in each.results)
    results = [each for each in noted if each]
    findings = (_finding(each.finding, each.passages_in(source)) for each in bearing)

    def first(name: str) -> str | None:
        return next(filter(None, (_note(getattr(each, name), whole) for each in bearing)), None)

    return Study(
        reference=UNNUMBERED,
        bears=bearing[0].bears,
        design=first("design") or (document.design and say(document.design)),
        participants=first("participants"),
        finding=next(filter(None, findings), None),
        effect=next(filter(None, (each.effect for each in results)), None),
        limits=first("limits"),
        results=results,
        passages=passages,
        unreported=[
            point
            for number, point in enumerate(points, 1)
            if all(number in each.missing for each in bearing)
        ],
    )


def with_number(study: Study, number: int) -> Study:
    def moved(passages: Sequence[Passage]) -> list[Passage]:
        return [each.model_copy(update={"reference": number}) for each in passages]

    numbers: Mapping[int, int] = {study.reference: number}
    update = {
        "reference": number,
        "finding": study.finding and renumbered(study.finding, numbers),
        "passages": moved(study.passages),
        "results": [
            each.model_copy(update={"reference": number, "passages": moved(each.passages)})
            for each in study.results
        ],
    }
    return study.model_copy(update=update)


def _note(said: str, source: list[str]) -> str | None:
    """Without any clause whose figure the source lacks."""
    clauses = " ".join(said.split())[:_LONGEST_NOTE].split("; ")
    return "; ".join(each for each in clauses if not missing_from(source, each)) or None


def _finding(said: str, passages: list[Passage]) -> Sentence | None:
    """In the model's words, or in the source's own if those hold a figure that it lacks."""
    if not passages:
        return None
    text = without_markers(" ".join(said.split()))
    if not text or missing_from([each.text for each in passages], text):
        text = " ".join(passages[0].text.split())
    return judged(Sentence(text=text, citations=[UNNUMBERED]), "unchecked", None, passages)


def _result(
    said: _ResultNotes, source: SourceText, quoted: Sequence[Passage], whole: list[str]
) -> StudyResult | None:
    passages, outcome = quoted_in(source, said.quote), _note(said.outcome, whole)
    if not (passages and outcome):
        return None
    # A paper gives the size of its groups once, and apart from each result.
    printed, sizes = printed_in(source, passages), printed_in(source, quoted)
    printed |= {0.0} if any(_NOBODY.search(each.text) for each in passages) else set()
    arms = [_arm(each, printed, sizes, whole) for each in said.arms[:2]]
    per = "100" if said.per in ("%", "100", "100%") else _note(said.per, whole)
    result = StudyResult(
        reference=UNNUMBERED,
        outcome=outcome,
        passages=passages,
        time=_note(said.time, whole),
        arms=arms if any(each != Arm(name=each.name) for each in arms) else [],
        per=per if any(each.rate is not None for each in arms) else None,
        effect=_effect(said, outcome, printed, whole),
        is_significant={"yes": True, "no": False}.get(said.significant),
    )
    return result.model_copy(update={"arms": []}) if _are_at_odds(result) else result


def _arm(said: _ArmNotes, printed: set[float], sizes: set[float], whole: list[str]) -> Arm:
    people, events = _count(said.people, sizes) or None, _count(said.events, printed)
    return Arm(
        name=_note(said.name, whole) or "",
        people=people,
        events=None if people and events and events > people else events,
        rate=_figure(said.rate, printed),
        mean=_figure(said.mean, printed),
    )


def _effect(
    said: _ResultNotes, outcome: str, printed: set[float], whole: list[str]
) -> Effect | None:
    estimate, low, high = (_figure(each, printed) for each in (said.estimate, said.low, said.high))
    measure = said.kind.upper() if said.kind in _RATIOS else _note(said.measure, whole)
    if estimate is None or not measure:
        return None
    if low is None or high is None or not low <= estimate <= high:
        low = high = None
    kind: EffectKind = said.kind if said.kind in ("difference", "other") else "ratio"
    return Effect(
        outcome=outcome, measure=measure, kind=kind, estimate=estimate, low=low, high=high
    )


def _are_at_odds(result: StudyResult) -> bool:
    """Whether the arms point one way and the ratio the other, as when the arms were swapped."""
    effect, risks = result.effect, risks_of(result)
    if not (effect and effect.kind == "ratio" and effect.estimate > 0 and all(risks or [0])):
        return False
    crude, printed = log(risks[0] / risks[1]), log(effect.estimate)
    return crude * printed < 0 and abs(crude - printed) > _PLAINLY_NOT_ONE


def _figure(said: str, printed: set[float]) -> float | None:
    figure = next(signed_figures(with_points(said)), None)
    return figure if figure in printed else None


def _count(said: str, printed: set[float]) -> int | None:
    figure = _figure(said, printed)
    return int(figure) if figure is not None and figure >= 0 and figure.is_integer() else None
