"""The summary of findings: a model weighs each outcome, and code adds and bounds the figures."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field, StrictStr

from medmagi.answer.effects import absolute, are_too_wide
from medmagi.answer.references import Evidence
from medmagi.answer.weigh import certainty_from
from medmagi.core.language import say
from medmagi.models.replies import Choice, Citations, Listed, ReplyForm, Schema, Text
from medmagi.results import Certainty, Level, Outcome, Reference, Sentence, Shows, StudyResult
from medmagi.text.citations import cited_sentences, with_numbers

_LONGEST_NAME = 120
_REVIEWS = ("meta-analysis", "systematic review", "review", "guideline")


class Row(ReplyForm):
    """The reasons come first, so that the certainty follows from them, and the finding from it."""

    name: str = ""
    comparison: str = ""
    results: Citations = Field([])
    reasons: Listed[StrictStr] = Field([])
    certainty: Choice[Level | Literal["none"]] = "none"
    shows: Choice[Shows | Literal["fact"]] = "fact"
    finding: Text = ""

    @classmethod
    def form(cls) -> Schema:
        levels = ["high", "moderate", "low", "very low", "none"]
        shows = ["difference", "no difference", "uncertain", "not reported", "not studied", "fact"]
        form = cls.json_schema(certainty=levels, shows=shows)
        fields = form["properties"]
        fields["results"] = {"type": "array", "items": fields["results"], "maxItems": 20}
        fields["reasons"]["maxItems"] = 2
        return form

    def certainty_in(self, read: Sequence[Reference], question: str) -> Certainty | None:
        """`read` is what the writer was shown, in the order of its own numbers."""
        if self.certainty == "none" or self.shows in ("not reported", "not studied"):
            return None
        numbers = {n: reference.number for n, reference in enumerate(read, 1)}
        reasons = [with_numbers(each, numbers) for each in self.reasons]
        return certainty_from(self.certainty, reasons, question, read)


def outcome_of(
    row: Row,
    finding: Sentence,
    certainty: Certainty | None,
    results: Mapping[int, StudyResult],
    evidence: Evidence,
) -> Outcome | None:
    """`results` are those that the writer was shown, by the numbers that it saw."""
    shows = None if row.shows == "fact" else row.shows
    is_a_gap = shows in ("not reported", "not studied")
    if not row.name or (is_a_gap and not evidence.can_lack_something):
        return None
    effects = [results[number] for number in row.results if number in results and not is_a_gap]
    is_very_low = shows and certainty and certainty.level == "very low"
    if is_very_low or (shows == "no difference" and are_too_wide(effects)):
        shows = "uncertain"
    lacking = [study.reference for study in evidence.studies if study.unreported]
    cited = finding.citations or lacking * (shows == "not reported")
    return Outcome(
        name=" ".join(row.name.split())[:_LONGEST_NAME],
        comparison=" ".join(row.comparison.split())[:_LONGEST_NAME] or None,
        finding=finding.model_copy(update={"kind": "limit"}) if is_a_gap else finding,
        shows=shows,
        references=list(dict.fromkeys([*(each.reference for each in effects), *cited])),
        people=_people(effects, evidence),
        certainty=certainty,
        effects=effects,
        absolute=absolute(effects[0], effects) if effects else None,
    )


def as_one_sentence(text: str) -> Sentence | None:
    if not (sentences := cited_sentences(text)):
        return None
    citations = dict.fromkeys(number for each in sentences for number in each.citations)
    update = {"text": " ".join(each.text for each in sentences), "citations": list(citations)}
    return sentences[0].model_copy(update=update)


def bound_on(certainty: Certainty | None, outcome: Outcome | None) -> str | None:
    """What the seats must hold a sentence to, besides its sources."""
    if certainty and certainty.level == "very low" and (not outcome or outcome.shows):
        return say("The certainty is very low, so it must say that this is uncertain.")
    if outcome and are_too_wide(outcome.effects):
        return say("The interval is wide, so it may not say that there is no difference.")
    return None


def _people(effects: Sequence[StudyResult], evidence: Evidence) -> int | None:
    """A review may hold the people of the trials beside it."""
    sizes = {each.reference: [arm.people for arm in each.arms] for each in reversed(effects)}
    has_a_review = any(r.design in _REVIEWS for r in evidence.references if r.number in sizes)
    is_known = sizes and all(arms[1:] and all(arms) for arms in sizes.values())
    if not is_known or (has_a_review and len(sizes) > 1):
        return None
    return sum(people or 0 for arms in sizes.values() for people in arms)
