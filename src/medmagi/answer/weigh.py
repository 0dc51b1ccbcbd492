"""Weigh: the panel's vote on a closed question, and for an exam the certainty by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from pydantic import AliasChoices, Field, StrictStr

from medmagi.answer.evidence import Evidence
from medmagi.answer.plan import Planned
from medmagi.answer.roles import Seats
from medmagi.checking.checker import with_doses_marked
from medmagi.checking.quotes import passages_quoted, source_text
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.evidence import prompting
from medmagi.models import Caller, Failover, Prompt, json_object
from medmagi.models.replies import Choice, Citations, Listed, ReplyForm, Text, asked_for
from medmagi.panel import Member, Question, Reading, deliberate, tally
from medmagi.panel.answer_parser import ANSWER_KEYS
from medmagi.panel.briefs import opinions, read_ballot, system_prompt
from medmagi.results import Ballot, Decision, Level, Reference

_REPLY_TOKENS = 150

# What a seat votes, where no plan has said whether yes or no would answer the question.
_OPEN = "open"


class _CertaintyReply(ReplyForm):
    """The reasons come first, so that the level follows from them."""

    reasons: Annotated[Listed[StrictStr], asked_for(most=4)] = Field([])
    level: Choice[Level]


async def weigh(models: Failover, question: str, references: Sequence[Reference]) -> Level | None:
    """In a call of its own, for an exam. In an answer the writer weighs each outcome."""
    caller = models.caller
    task = caller.prompt(
        "weigh", question=quoted("question", question), grade=caller.prompt("grade")
    )
    shown, schema = prompting.for_panel(references), _CertaintyReply.json_schema()
    prompt = Prompt(caller.prompt("reader"), task, tuple(shown.values()), schema, _REPLY_TOKENS)
    try:
        read = partial(_CertaintyReply.found_in, key="level")
        return (await models.complete(prompt, read, slot="weigh"))[1].value.level
    except CallError as error:
        caller.note(say("The certainty was not judged. {error}", error=error))
        return None


async def verdict(
    caller: Caller, seats: Seats, planned: Planned, evidence: Evidence
) -> Decision | None:
    """The panel's vote on the bottom line. None with no panel, or if the question is open."""
    if not seats.voting:
        return None
    if planned.closed is not False:
        brief = _VerdictBrief(
            Question(planned.question, "yes_no_maybe"), evidence, planned.closed is None
        )
        rules = replace(
            seats.rules, is_split=lambda cast: tally.is_split(cast) and not _is_open(cast)
        )
        decision = await deliberate(caller, brief, seats.voting, rules)
        if not _is_open(decision.rounds[-1]):
            return with_doses_marked(decision, evidence.references, planned.question)
    caller.note(say("This is not a yes/no question, so the panel gave no verdict."))
    return None


def _is_open(ballots: Sequence[Ballot]) -> bool:
    said = ((_OPEN if _OPEN in each.details else each.answer, 1) for each in ballots if each.answer)
    return tally.Count(said).majority == _OPEN


class _VoteReply(ReplyForm):
    quote: Text = ""
    citation: Citations = Field([], validation_alias=AliasChoices("citation", "citations"))
    reason: Text = ""
    vote: Choice[str] = ""


@dataclass(frozen=True)
class _VerdictBrief:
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
        schema = _VoteReply.json_schema(vote=votes)
        evidence = self.evidence
        shown = (evidence.shown(r, r.number, self.question.text) for r in evidence.best_first())
        return Prompt(system_prompt(caller, member), task, tuple(shown), schema)

    def read(self, reply: str) -> Reading:
        said = _VoteReply.model_validate(json_object(reply, *ANSWER_KEYS) or {})
        if said.vote == _OPEN:
            return Reading("maybe", said.reason, details={_OPEN: True})
        reading, named = read_ballot(reply, self.question)[0], said.citation
        # A registration says what a trial will do, so it can settle nothing.
        reports = [r for r in self.evidence.usable() if r.design != "trial registration"]
        # A true quotation under the wrong number is credited to the reference that holds it.
        reports.sort(key=lambda reference: reference.number not in named)
        texts = {reference.number: source_text(reference.text) for reference in reports}
        if found := passages_quoted(said.quote, texts):
            return replace(reading, citations=[found[0].reference], quote=found[0].text)
        if reading.answer == "maybe":
            known = {reference.number for reference in self.evidence.usable()}
            return replace(reading, citations=[number for number in named if number in known])
        note = say(
            "Voted {vote}, with no quotation found in the sources, so counted as not settled.",
            vote=reading.answer,
        )
        return replace(reading, answer="maybe", note=note)
