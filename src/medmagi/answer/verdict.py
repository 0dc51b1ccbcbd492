"""The panel's vote on the bottom line of a closed question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from medmagi.answer import passages
from medmagi.answer.checking.quotes import locate, sentences_of
from medmagi.answer.citations import without_markers
from medmagi.job import Job
from medmagi.language import language_of, say
from medmagi.models import Prompt, object_schema
from medmagi.panel import Member, Question, Reading
from medmagi.panel.briefs import TEXT, cited_numbers, opinions, read_ballot, system_prompt
from medmagi.prompts import quoted
from medmagi.results import Ballot, Reference
from medmagi.sentences import plain

_SCHEMA = object_schema(
    quote=TEXT,
    citation={"type": "integer"},
    reason=TEXT,
    vote={**TEXT, "enum": ["yes", "no", "maybe"]},
)
_CLAUSE = r"(?:^|[:;,.?]\s+|\s-+\s|--)"
_ASKS_YES_OR_NO = re.compile(
    rf"{_CLAUSE}(?:is|are|was|were|do|does|did|can|could|should|shall|will|would|has|have|had|may"
    r"|might|must|need)(?:n't|not)?\b(?! you (?:tell|list|explain|describe|summari|give|name"
    r"|recommend (?:an?|some|the)\b|suggest|compare|find|show))",
    re.I,
)
_ASKS_OPENLY = re.compile(
    rf"{_CLAUSE}(?:(?:in|for|at|to|by) )?(?:what|which|who|whom|how|why|where"
    r"|when(?![^,]{1,200},))\b"
    r"[^.?]{0,400}(?:\?|$)",
    re.I,
)
_ASKS_OPENLY_IN_JAPANESE = re.compile(
    "何|なに|なん[でのだ]|どれ|どの|どんな|どう(?!か)|どちら|どこ|いつ|なぜ|誰|だれ|いくつ|いくら|とは[?。]?$|は[?]$"
)
# These start like a closed question, but ask for a choice: "Is A or B safer?"
_OFFERS_A_CHOICE = re.compile(
    r"\bor\b[^?]{1,80}\b(?:better|best|safer|preferred|preferable|superior|more \w+|first.line)\b"
    r"(?![^?]*\b(?:than|to placebo)\b)|\bshould\b[^?]{1,120}\bor\b(?! (?:not|more|less|older)\b)"
    r"|か、?[^?。]{1,40}べきか|それとも|教えて",
    re.I,
)


def is_closed(question: str) -> bool:
    """Whether yes or no would answer it. In doubt it is open, and gets no forced verdict."""
    text = plain(question).strip()
    if _OFFERS_A_CHOICE.search(text):
        return False
    if language_of(text) == "ja":
        asks = re.search(r"(?:か|[?])[?。]?$", text) is not None
        return asks and not _ASKS_OPENLY_IN_JAPANESE.search(text)
    return bool(_ASKS_YES_OR_NO.search(text) and not _ASKS_OPENLY.search(text))


@dataclass(frozen=True)
class VerdictBrief:
    """A yes or no counts only with a quotation that is really in a usable reference."""

    question: Question
    references: Sequence[Reference]

    def prompt(self, job: Job, member: Member, previous: Sequence[Ballot]) -> Prompt:
        task = job.prompt(
            "verdict",
            question=quoted("question", self.question.text),
            opinions=opinions(job, previous),
        )
        evidence = tuple(passages.for_panel(self.references).values())
        return Prompt(system_prompt(job, member), task, evidence, _SCHEMA)

    def read(self, reply: str) -> Reading:
        reading, fields = read_ballot(reply, self.question)
        named = cited_numbers(fields.get("citation", fields.get("citations")))
        # A true quotation under the wrong number is credited to the reference that holds it.
        said = str(fields.get("quote") or "")
        # A registration says what a trial will do, so it can settle nothing.
        reports = [each for each in self.references if each.design != "trial registration"]
        for reference in sorted(reports, key=lambda each: each.number not in named):
            source = sentences_of(reference.text)
            if found := locate(said, source) or locate(without_markers(said), source):
                quote = reference.text[found[0] : found[1]]
                return replace(reading, citations=[reference.number], quote=quote)
        if reading.answer == "maybe":
            known = {reference.number for reference in self.references}
            return replace(reading, citations=[number for number in named if number in known])
        note = say(
            "Voted {vote}, with no quotation found in the sources, so counted as not settled.",
            vote=reading.answer,
        )
        return replace(reading, answer="maybe", note=note)
