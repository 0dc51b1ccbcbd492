"""The results that a sponsor posted on ClinicalTrials.gov, as sentences that can be quoted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from medmagi.text.relevance import Coverage

NOTICE = "sponsor's results, not peer reviewed"
_MOST_PRIMARY, _MOST_ASKED_FOR, _MOST_ROWS = 3, 3, 4

Fields = dict[str, Any]


@dataclass(frozen=True)
class _Result:
    subject: str
    sentences: list[str]
    is_primary: bool = False


def sentences_of(nct: str, results: Fields, asked: Coverage) -> list[str]:
    """What the question asks for, the first primary outcomes, and the harms. None is left out for
    its value, and the number left out is given."""
    outcomes = (results.get("outcomeMeasuresModule") or {}).get("outcomeMeasures") or []
    measured = [result for each in outcomes if (result := _outcome(nct, each)).sentences]
    harms = list(_harms(nct, results.get("adverseEventsModule") or {}))
    primary = [each for each in measured if each.is_primary][:_MOST_PRIMARY]
    scores = {id(each): asked.of(each.subject) for each in [*measured, *harms]}
    wanted = sorted((r for r in measured if scores[id(r)]), key=lambda r: -scores[id(r)])
    shown = [*primary, *(each for each in wanted[:_MOST_ASKED_FOR] if each not in primary)]
    ranked = sorted([*shown, *harms], key=lambda each: -scores[id(each)])
    left_out = len(measured) - len(shown)
    rest = f"{nct} has results for {left_out} more outcomes, which are not given here."
    return [s for each in ranked for s in each.sentences] + [rest] * bool(ranked and left_out)


def _outcome(nct: str, outcome: Fields) -> _Result:
    """A group's id holds for one outcome only: OG000 can be placebo here and the drug there."""
    groups = {group["id"]: _phrase(group.get("title")) for group in outcome.get("groups", ())}
    kind = f"{outcome.get('type', 'other')} outcome".lower().replace("_", " ")
    statistic = str(outcome.get("paramType", "")).lower().replace("_", " ")
    said = (
        outcome.get("timeFrame"),
        statistic * (statistic != "number"),
        outcome.get("unitOfMeasure"),
    )
    about = map(_phrase, filter(None, said))
    title = _phrase(outcome.get("title"))
    lead = f"{nct} posted for its {kind}, {title} ({'; '.join(about)})"
    rows = []
    for part in outcome.get("classes", ()):
        counted = _analysed(part) or _analysed(outcome)
        for category in part.get("categories", ()):
            values = [
                f"{groups[each['groupId']]}, {_value(each, outcome, counted)}"
                for each in category.get("measurements", ())
            ]
            names = filter(None, (_phrase(each.get("title")) for each in (part, category)))
            rows += [f"{', '.join([lead, *names])}: {'; '.join(values)}"] * bool(values)
    analyses = list(filter(None, (_analysis(a, groups) for a in outcome.get("analyses", ()))))
    # With several rows, the registry does not say which of them an analysis is of.
    if len(rows) == 1:
        rows = ["; ".join([*rows, *analyses[:_MOST_ROWS]])]
    elif rows[_MOST_ROWS:]:
        rows[_MOST_ROWS:] = [f"That outcome has {len(rows) - _MOST_ROWS} more rows, not given here"]
    return _Result(title, [f"{row}." for row in rows], outcome.get("type") == "PRIMARY")


def _analysed(part: Fields) -> dict[str, str]:
    return {
        count["groupId"]: f"{count['value']} {denominator.get('units', '').lower()} analysed"
        for denominator in part.get("denoms", ())[:1]
        for count in denominator.get("counts", ())
    }


def _value(measurement: Fields, outcome: Fields, counted: dict[str, str]) -> str:
    value = str(measurement.get("value", "NA"))
    is_a_share = re.match(r"percent(?:age)? of", outcome.get("unitOfMeasure", ""), re.I)
    value = "not available" if value == "NA" else value + "%" * bool(is_a_share)
    spread = measurement.get("spread") or _interval(measurement, "lowerLimit", "upperLimit")
    kind = str(outcome.get("dispersionType", "spread")).lower().replace("_", " ")
    details = [spread and f"{kind} {spread}", counted.get(measurement["groupId"])]
    return f"{value} ({', '.join(filter(None, details))})" if any(details) else value


def _analysis(analysis: Fields, groups: dict[str, str]) -> str:
    said = []
    if estimate := analysis.get("paramValue"):
        interval = _interval(analysis, "ciLowerLimit", "ciUpperLimit")
        level = f"{analysis['ciPctValue']}% " if analysis.get("ciPctValue") else ""
        name = _phrase(analysis.get("paramType") or "estimate")
        said.append(f"{name} {estimate}" + f" ({level}CI {interval})" * bool(interval))
    if p := str(analysis.get("pValue", "")).replace(" ", ""):
        said.append(f"p{'=' * (p[0] not in '<>=≤≥')}{p}")
    if said and "INFERIORITY" in str(analysis.get("nonInferiorityType")):
        said.append("in a test of non-inferiority or equivalence")
    if said and len(groups) > 2:
        said.append(f"between {' and '.join(groups[each] for each in analysis['groupIds'])}")
    return ", ".join(said)


def _interval(fields: Fields, low: str, high: str) -> str:
    return f"{fields[low]} to {fields[high]}" if low in fields and high in fields else ""


def _harms(nct: str, events: Fields) -> Iterator[_Result]:
    when = f" ({_phrase(events['timeFrame'])})" if events.get("timeFrame") else ""
    kinds = {
        "serious": ("participants with serious adverse events", "safety harms side"),
        "deaths": ("deaths from any cause", "mortality"),
    }
    for key, (name, other_names) in kinds.items():
        counts = [
            f"{_phrase(group.get('title'))}, {group[affected]} of {group[at_risk]}"
            for group in events.get("eventGroups", ())
            if (affected := f"{key}NumAffected") in group
            and (at_risk := f"{key}NumAtRisk") in group
        ]
        if counts:
            sentence = f"{nct} posted these numbers of {name}{when}: {'; '.join(counts)}."
            yield _Result(f"{name} {other_names}", [sentence])


def _phrase(text: object) -> str:
    """Without Markdown's escapes, or a full stop that would cut a result off from its outcome."""
    words = " ".join(unescaped(str(text or "")).split())
    return re.sub(r"\.(?= [A-Z])", ";", words).rstrip(".")


def unescaped(markdown: str) -> str:
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", markdown).strip()
