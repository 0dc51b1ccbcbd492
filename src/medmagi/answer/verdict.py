"""The panel's vote on the bottom line of a closed question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from medmagi.answer.evidence import Evidence
from medmagi.answer.plan import Planned
from medmagi.checking.checker import with_doses_marked
from medmagi.checking.quotes import passages_quoted, source_text
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.evidence import prompting
from medmagi.models import Caller, Prompt, json_object, object_schema
from medmagi.panel import Member, Question, Reading, Rules, deliberate, tally
from medmagi.panel.briefs import TEXT, cited_numbers, opinions, read_ballot, system_prompt
from medmagi.results import Ballot, Decision

# What a seat votes, where no plan has said whether yes or no would answer the question.
_OPEN = "open"


async def verdict(
    caller: Caller, members: Sequence[Member], rules: Rules, planned: Planned, evidence: Evidence
) -> Decision | None:
    if planned.closed is not False:
        brief = _Brief(Question(planned.question, "yes_no_maybe"), evidence, planned.closed is None)
        rules = replace(rules, is_split=lambda cast: tally.is_split(cast) and not _is_open(cast))
        decision = await deliberate(caller, brief, members, rules)
        if not _is_open(decision.rounds[-1]):
            return with_doses_marked(decision, evidence.references, planned.question)
    caller.note(say("This is not a yes/no question, so the panel gave no verdict."))
    return None


def _is_open(ballots: Sequence[Ballot]) -> bool:
    said = ((_OPEN if _OPEN in each.details else each.answer, 1) for each in ballots if each.answer)
    return tally.Count(said).majority == _OPEN


@dataclass(frozen=True)
class _Brief:
    """A yes or no counts only with a quotation that is really in a usable reference."""

    question: Question
    evidence: Evidence
    may_be_open: bool

    def prompt(self, caller: Caller, member: Member, previous: Sequence[Ballot]) -> Prompt:
        task = caller.prompt(
            "verdict",
            question=quoted("question", self.question.text),
            opinions=opinions(caller, previous),
        )
        votes = ["yes", "no", "maybe"]
        if self.may_be_open:
            task, votes = f"{task}\n{caller.prompt('verdict_open')}", [*votes, _OPEN]
        schema = object_schema(
            quote=TEXT, citation={"type": "integer"}, reason=TEXT, vote={**TEXT, "enum": votes}
        )
        shown = prompting.for_panel(self.evidence.usable(), self.evidence.studies)
        return Prompt(system_prompt(caller, member), task, tuple(shown.values()), schema)

    def read(self, reply: str) -> Reading:
        fields = json_object(reply, "vote") or {}
        if str(fields.get("vote")).strip().lower() == _OPEN:
            return Reading("maybe", str(fields.get("reason") or ""), details={_OPEN: True})
        reading, fields = read_ballot(reply, self.question)
        named = cited_numbers(fields.get("citation", fields.get("citations")))
        # A registration says what a trial will do, so it can settle nothing.
        reports = [r for r in self.evidence.usable() if r.design != "trial registration"]
        # A true quotation under the wrong number is credited to the reference that holds it.
        reports.sort(key=lambda reference: reference.number not in named)
        texts = {reference.number: source_text(reference.text) for reference in reports}
        if found := passages_quoted(str(fields.get("quote") or ""), texts):
            return replace(reading, citations=[found[0].reference], quote=found[0].text)
        if reading.answer == "maybe":
            known = {reference.number for reference in self.evidence.usable()}
            return replace(reading, citations=[number for number in named if number in known])
        note = say(
            "Voted {vote}, with no quotation found in the sources, so counted as not settled.",
            vote=reading.answer,
        )
        return replace(reading, answer="maybe", note=note)
