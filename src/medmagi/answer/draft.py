"""A draft answer, and how it is read from the writer's reply."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile
from typing import Annotated, Literal

from pydantic import Field, StrictStr

from medmagi.core.language import say
from medmagi.models import json_object
from medmagi.models.replies import (
    Choice,
    Citations,
    Listed,
    ReplyForm,
    Schema,
    Text,
    Unreadable,
    asked_for,
)
from medmagi.panel import Question
from medmagi.panel.answer_parser import read_value
from medmagi.results import (
    COMBINED,
    Certainty,
    Decision,
    Level,
    Outcome,
    Reference,
    Sentence,
    Shows,
)
from medmagi.text.citations import cited_sentences

_YES_OR_NO = Question("", "yes_no_maybe")
_CONCLUSION = re.compile(
    r"[*_]{0,2}(?:(?:final |short )?answer|答え|回答|結論)"
    r"[*_]{0,2}[:：][*_ ]{0,4}(?P<said>.{1,400})",
    re.I,
)
_LONGEST_BARE_VERDICT = 14
_OPENS_WITH_VERDICT = re.compile(r"\W{0,3}(?:yes|no|はい|いいえ)\W{0,2}[,.、。!:;—]", re.I)

_PREAMBLE = re.compile(
    r"(?:yes|no|はい|いいえ)[.。!]|(?:based on [a-z ]{1,40}, )?here(?: is|'s) [a-z ]{0,30}"
    r"(?:answer|summary):|(?:資料に基づき、?)?以下(?:のとおり|の通り|に)回答します[。:：]",
    re.I,
)


@dataclass(frozen=True)
class Draft:
    sentences: list[Sentence]
    """Empty when the writer found nothing that bears on the question."""
    conclusion: str | None = None
    source: str = COMBINED
    references: Sequence[Reference] = ()
    """Those that its writer was given."""
    notes: tuple[str, ...] = ()
    writer: str | None = None
    error: str | None = None
    certainty: Certainty | None = None
    outcomes: Sequence[Outcome] = ()
    bounds: Mapping[str, str] = field(default_factory=dict)
    """By a sentence's text, how sure it may be."""

    @property
    def claims(self) -> list[Sentence]:
        return [*self.sentences, *(each.finding for each in self.outcomes)]

    @property
    def has_a_bottom_line(self) -> bool:
        return bool(self.writer and self.sentences) and not self.sentences[0].failed

    def passed(self) -> "Draft":
        """Without what failed. A conclusion falls with the bottom line that it sums up."""
        conclusion = self.conclusion if self.has_a_bottom_line else None
        sentences = [each for each in self.sentences if not each.failed]
        outcomes = [each for each in self.outcomes if not each.finding.failed]
        return replace(self, sentences=sentences, conclusion=conclusion, outcomes=outcomes)

    def disagrees_with(self, decision: Decision | None) -> bool:
        verdict = decision and decision.answer
        return bool(verdict) and self.conclusion not in (None, "maybe", verdict)


class _CitedSentence(ReplyForm):
    source: Citations = Field([])
    text: Text


class CitedReply(ReplyForm):
    sentences: Annotated[Listed[_CitedSentence], asked_for(fewest=1, most=3)]


class Row(ReplyForm):
    """The reasons come first, so that the certainty follows from them, and the finding from it."""

    name: str = ""
    comparison: str = ""
    main: bool = False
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


class _Weighed(ReplyForm):
    """The outcomes come first, so that the answer follows from their certainty."""

    outcomes: Listed[Row] = Field([])
    answer: Text


def is_mostly_uncited(draft: Draft) -> bool:
    """A rewrite can mend a sentence or two, but not a writer that does not cite."""
    findings = [each for each in draft.sentences if each.kind != "limit"]
    return 2 * sum(not each.citations for each in findings) > len(findings)


def read_cited(reply: str) -> Draft:
    sentences = {
        sentence.text: sentence.model_copy(update={"citations": each.source})
        for each in CitedReply.found_in(reply, "sentences").sentences
        for sentence in cited_sentences(each.text)
    }
    if not sentences:
        raise Unreadable
    return Draft(list(sentences.values()))


def read_draft(reply: str) -> tuple[Draft, list[Row]]:
    """A reply in plain prose is an answer too, with no outcomes."""
    if json_object(reply, "outcomes", "answer") is None:
        return _read_prose(reply), []
    said = _Weighed.found_in(reply, "answer")
    return _read_prose(said.answer), said.outcomes


def _read_prose(reply: str) -> Draft:
    # "No evidence shows that it works [1]" is a finding, not the signal.
    if re.search(r"NO_EVIDENCE|^\W*NO EVIDENCE\W*$", reply) and not re.search(r"\[\d", reply):
        return Draft([])
    prose, conclusion = _without_conclusion(reply)
    if opening := _OPENS_WITH_VERDICT.match(prose):
        # What the reader sees first counts for more than a last line that they never see.
        conclusion = read_value(opening[0], _YES_OR_NO)
    if not (sentences := cited_sentences(prose)):
        raise Unreadable
    return Draft(_without_preamble(sentences), conclusion)


def _without_preamble(sentences: list[Sentence]) -> list[Sentence]:
    """ "Here is the answer:" claims nothing, and a bare "Yes." is kept as the conclusion."""
    kept = dropwhile(lambda each: not each.citations and _PREAMBLE.fullmatch(each.text), sentences)
    return list(kept) or sentences


def _without_conclusion(reply: str) -> tuple[str, str | None]:
    """Take out "Answer: yes". If it runs on into a sentence, that stays and is checked."""
    for line in reversed(list(_CONCLUSION.finditer(reply))):
        if conclusion := read_value(line["said"], _YES_OR_NO):
            runs_on = len(line["said"].split()) > 2 or len(line["said"]) > _LONGEST_BARE_VERDICT
            kept = line["said"] if runs_on else ""
            return f"{reply[: line.start()]}{kept}{reply[line.end() :]}".strip(), conclusion
    return reply, None


def with_real_numbers(sentence: Sentence, read: Sequence[Reference]) -> Sentence:
    """A number that the writer was not given is never shown as a citation."""
    real = [read[number - 1].number for number in sentence.citations if 1 <= number <= len(read)]
    if len(real) == len(sentence.citations):
        return sentence.model_copy(update={"citations": real})
    reason = say("It cites a source that does not exist.")
    return Sentence(text=sentence.text, citations=real, support="unsupported", reason=reason)
