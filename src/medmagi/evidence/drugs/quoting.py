"""With no model: the sentences of a drug label to quote. Its headings say whom each dose is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from medmagi.evidence.drugs.asking import Asked, groups_in
from medmagi.evidence.source import Query
from medmagi.formats.openfda import TABLE_LOST
from medmagi.formats.spl import CONTRAINDICATIONS, DOSAGE
from medmagi.results import Document
from medmagi.text.headings import Outline
from medmagi.text.sentences import Span, plain, split_sentences
from medmagi.text.terms import is_general

_MOST_DOSES, _MOST_ALTERNATIVES, _MOST_OTHERS, _MOST_ROWS = 4, 4, 2, 12
_AN_AMOUNT = re.compile(r"\d ?(?:[mμ]?g|mcg|mL|IU|mEq|[Uu]nits?|tablets?)\b(?!/(?:min|[dm]?L))")
_NUMBER = r"(\d+(?:\.\d+)?)(?![\d.]| ?(?:[mμ]?g|mcg)\b)"
_BETWEEN = re.compile(rf"{_NUMBER}(?: kg)? ?(?:to|-) ?(<|less than)? ?{_NUMBER}")
_BELOW = re.compile(rf"(?:(<|under|below|less than)|≤) ?{_NUMBER}", re.I)
_ABOVE = re.compile(
    r"(?:(>|over|above|(?:greater|more) than)|≥|(?=\d[^|,]{0,20} (?:and|or) (?:older|over|more)))"
    rf" ?(?<![\d.]){_NUMBER}",
    re.I,
)


@dataclass(frozen=True)
class _Part:
    headings: list[str]
    spans: list[Span]

    @property
    def heading(self) -> str:
        return " ".join(self.headings)


def closest_in_label(label: Document, query: Query) -> list[Span]:
    """From the subsection that fits best. Wording cannot choose among doses that fit alike, such
    as those that prevent and that treat a thrombosis, so one of each follows."""
    asked = Asked.of(query, label.title)
    parts = _subsections(label.text)
    wants_a_dose = asked.is_of_a_dose or not (asked.words or asked.groups)
    parts = [part for part in parts if wants_a_dose and DOSAGE in part.headings] or parts
    has_no_key_word = not wants_a_dose and all(map(is_general, asked.words))

    def fit(part: _Part) -> tuple[float, bool]:
        named = asked.found_in(part.heading, general=0.5 * has_no_key_word)
        for_others = len(groups_in(part.heading) - asked.groups)
        text = " ".join([part.heading, *(span.text for span in part.spans)])
        gives_a_dose = wants_a_dose and any(map(_gives_a_dose, part.spans))
        return named + asked.found_in(text) - 1.5 * for_others, gives_a_dose

    def ranked(part: _Part) -> list[list[Span]]:
        units = _with_their_lists(part.spans, label.text)
        return _best_units(units, asked.besides(part.heading), wants_a_dose=wants_a_dose)

    fits = list(map(fit, parts))
    if not parts or not (wants_a_dose or max(fits)[0] > 0):
        return []
    alike = [part for part, each in zip(parts, fits, strict=True) if each == max(fits)]
    if wants_a_dose and asked.found_in(alike[0].heading):
        alike.sort(key=lambda part: len(part.heading.split()))
    best, *others = alike
    if CONTRAINDICATIONS in best.headings and asked.found_in(CONTRAINDICATIONS):
        # Two contraindications out of three would mislead.
        listed = (part for part in parts if CONTRAINDICATIONS in part.headings)
        return [span for part in listed for span in part.spans[: 1 if part.headings[1:] else None]]
    others = others[:_MOST_ALTERNATIVES] if max(fits)[1] else []
    units = [*ranked(best), *(ranked(part)[0] for part in others)]
    return [span for unit in units for span in unit]


def never_mentioned(labels: Sequence[Document], query: Query) -> list[str]:
    """Not "children" of a label that says "pediatric", nor a number that lies in its ranges."""
    asked = Asked.of(query, " ".join(each.title for each in labels))
    left = asked.besides(" ".join(each.text for each in labels))
    return [*sorted(left.groups), *(word for word in left.words if not is_general(word))]


def _subsections(text: str) -> list[_Part]:
    outline = Outline(text)
    spans = [s for s in split_sentences(text) if not s.is_heading and s.is_whole]
    spans = [s for s in spans if s.text not in TABLE_LOST and not s.text.endswith("?")]
    return [
        _Part([heading.text for heading in trail[1:]], list(own))
        for trail, own in groupby(spans, lambda span: outline.over(span.start))
        if trail
    ]


def _best_units(units: list[list[Span]], asked: Asked, *, wants_a_dose: bool) -> list[list[Span]]:
    def fit(unit: list[Span]) -> float:
        inside = [{_holds(plain(span.text), number) for number in asked.numbers} for span in unit]
        in_range = max(1.5 if True in each else -0.5 * (False in each) for each in inside)
        return asked.found_in(" ".join(span.text for span in unit), general=0.1) + in_range

    # "Not for children under 3" answers a question of dose as well as any amount does.
    doses = [u for u in units if any(map(_gives_a_dose, u)) or _is_a_row(u[0]) or fit(u) >= 1]
    ranked = sorted((wants_a_dose and doses) or units, key=fit, reverse=True)
    if _is_a_row(ranked[0][0]):
        return [unit for unit in ranked if _is_a_row(unit[0])][:_MOST_ROWS]
    return ranked[: _MOST_DOSES if wants_a_dose else _MOST_OTHERS]


def _with_their_lists(spans: list[Span], text: str) -> list[list[Span]]:
    """A dose for "patients with any two of these:" says nothing without its list."""
    units: list[list[Span]] = []
    for span in [span for span in spans if not span.names_columns] or spans:
        if units and units[-1][0].text.endswith(":") and text.endswith("- ", 0, span.start):
            units[-1].append(span)
        else:
            units.append([span])
    return units


def _is_a_row(span: Span) -> bool:
    return span.text.startswith("|")


def _gives_a_dose(span: Span) -> bool:
    return bool(_AN_AMOUNT.search(plain(span.text)) or (_is_a_row(span) and span.columns))


def _holds(text: str, number: float) -> bool | None:
    """Whether an age, a weight or a clearance lies in its range. None if it gives no range."""
    text = text.replace("greater than or equal to", "≥").replace("less than or equal to", "≤")
    if between := _BETWEEN.search(text):
        low, high = float(between[1]), float(between[3])
        return low <= number < high or (number == high and not between[2])
    if below := _BELOW.search(text):
        return number < float(below[2]) or (number == float(below[2]) and not below[1])
    if above := _ABOVE.search(text):
        return number > float(above[2]) or (number == float(above[2]) and not above[1])
    return None
