"""What the rules have against a claim, given the sentences that it rests on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from medmagi.answer.checking.copies import Copy, likeness
from medmagi.answer.checking.quantities import Quantity, agrees, is_stated
from medmagi.answer.checking.quantities.units import HOURS
from medmagi.answer.checking.wording import Wording, wording_of
from medmagi.answer.citations import without_markers
from medmagi.language import say
from medmagi.results import Support

_MOST_TWINS = 10
_MOST_NAMED = 5
_MOST_FIGURES = 100
# These name a paper. Their digits are no figures of the claim.
_ATTRIBUTION = re.compile(
    r"\b(?:PMID|PMCID|doi|DOI):? ?(?:PMC)?\d[^\s)\]]{0,200}"
    r"|[(（;] ?[A-Z][\w'’-]{1,30}(?: et al\.?,?| (?:and|&) [A-Z][\w'’-]{1,30},?|,) "
    r"(?:19|20)\d\d[a-z]?(?=[)）;])|(?<=et al\.) \((?:19|20)\d\d\)"
)


@dataclass(frozen=True)
class Objection:
    support: Support
    reason: str
    place: int | None
    """Of the source sentence that shows the reader why."""


def objection(claim: str, sentences: Sequence[str], headings: Sequence[str]) -> Objection | None:
    """`headings` are titles and years. They may lend a claim a bare number, but never a dose."""
    ours = wording_of(_ATTRIBUTION.sub("", without_markers(claim)))
    theirs = [wording_of(without_markers(sentence)) for sentence in sentences]
    lent = [[q for q in wording_of(text).quantities if not q.is_dose] for text in headings]
    return (
        _altered_copy(ours, theirs)
        or _missing_quantities(ours, theirs, lent)
        or _crossed_threshold(ours, theirs)
    )


def _altered_copy(claim: Wording, sources: list[Wording]) -> Objection | None:
    """Judged by the likest sentence. Among equals, one that agrees is enough."""
    scores = [likeness(claim, source) for source in sources]
    if not (best := max(scores, default=0)):
        return None
    twins = [place for place, score in enumerate(scores) if score == best][:_MOST_TWINS]
    changes = [Copy(claim, sources[place]).change() for place in twins]
    return Objection("contradicted", changes[0], twins[0]) if changes[0] and all(changes) else None


def _missing_quantities(
    claim: Wording, sources: list[Wording], lent: list[list[Quantity]]
) -> Objection | None:
    given: list[Sequence[Quantity]] = [*(source.quantities for source in sources), *lent]
    figures = [quantity for quantity in claim.quantities if not quantity.is_incidental]
    if len(figures) > _MOST_FIGURES:
        return Objection("unsupported", say("It is too long to check as one sentence."), None)
    if not (missing := list(islice((q for q in figures if not is_stated(q, given)), _MOST_NAMED))):
        return None
    named = ", ".join(dict.fromkeys(_named(quantity, given) for quantity in missing))
    reason = say("The cited text does not say {what}.", what=named)
    return Objection("unsupported", reason, _nearest(claim, missing[0], sources))


def _crossed_threshold(claim: Wording, sources: list[Wording]) -> Objection | None:
    """As in "above 5 mg", where the source has only "below 5 mg". A "not" can make them agree."""
    for ours in claim.quantities[:_MOST_FIGURES]:
        if ours.bound not in ("<", ">"):
            continue
        exact = replace(ours, bound="")
        found = [(n, q) for n, s in enumerate(sources) for q in s.quantities if agrees(exact, q)]
        words = [word for each in (claim, *(sources[n] for n, _ in found)) for word in each.words]
        is_crossed = found and all({q.bound, ours.bound} == {"<", ">"} for _, q in found)
        # "Over 12 weeks" is as often a span as a threshold.
        is_span = all(map(_is_a_duration, (ours, *(q for _, q in found))))
        if is_crossed and not is_span and not any(word.is_negated for word in words):
            reason = say("The cited text does not say {what}.", what=f"{ours.bound} {ours.text}")
            return Objection("unsupported", reason, found[0][0])
    return None


def _is_a_duration(quantity: Quantity) -> bool:
    return bool(quantity.unit and quantity.unit.name in HOURS and quantity.text[-1] not in "歳才")


def _named(quantity: Quantity, given: list[Sequence[Quantity]]) -> str:
    owned = f"{quantity.owner} {quantity.text}".strip()
    if quantity.up_to is not None:
        return f"{owned}–{quantity.up_to:g}"
    if quantity.is_dose and is_stated(replace(quantity, schedule=None), given):
        return say("{dose} on that schedule", dose=owned)
    return owned


def _nearest(claim: Wording, missing: Quantity, sources: list[Wording]) -> int | None:
    """The sentence most like the claim among those with a figure of the missing kind."""
    kind = missing.is_dose, missing.is_frequency, missing.unit is None
    words = set(claim.keys)
    shared = {
        place: len(words.intersection(source.keys))
        for place, source in enumerate(sources)
        if any((q.is_dose, q.is_frequency, q.unit is None) == kind for q in source.quantities)
    }
    return max(shared, key=shared.__getitem__, default=None)
