"""The `debate` job, and the measured reliability that is shown with its decision."""

import hashlib
import json
from collections.abc import Mapping, Sequence

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.models.replies import Unreadable
from medmagi.models.thinking import without_thinking
from medmagi.panel.briefs import DebateBrief
from medmagi.panel.engine import Rules, decide, deliberate
from medmagi.panel.question import typed_question
from medmagi.panel.seating import Member, model_itself, seat_panel
from medmagi.results import Ballot, Decision, Reliability

DEBATE_ROUNDS = 5


async def debate(
    job: Job,
    question: str,
    choices: Sequence[str] = (),
    select: int | None = None,
    recorded: Mapping[str, str] | None = None,
) -> Decision:
    """`recorded` maps a seat's name to its first-round reply, which then costs no call."""
    brief = DebateBrief(typed_question(question, choices, select), insists_on_count=True)

    async def work() -> Decision:
        members = seat_panel(job.caller)
        if len(members) < 2 and job.settings.rounds != 1:
            raise InputError(say("A debate needs two or more seats. Add another model with -m."))
        rules = Rules.of(job.settings, members, default_rounds=DEBATE_ROUNDS)
        ballots = _recorded_ballots(recorded or {}, members, brief)
        decision = await deliberate(job.caller, brief, members, rules, ballots)
        reliability = _reliability(job, decision, members, rules)
        return decision.model_copy(update={"reliability": reliability})

    return await job.run("debate", brief.question.text, work, choices=list(choices), select=select)


def _recorded_ballots(
    replies: Mapping[str, str], members: Sequence[Member], brief: DebateBrief
) -> dict[str, Ballot]:
    models = {member.name: member.model for member in members}
    ballots = {}
    for seat, reply in replies.items():
        if seat not in models:
            raise InputError(
                say(
                    "The recorded reply of {seat!r} has no seat. The seats are: {names}.",
                    seat=seat,
                    names=", ".join(models),
                )
            )
        try:
            reading = brief.read(without_thinking(reply))
        except Unreadable:
            raise InputError(
                say(
                    "The recorded reply of {seat!r} holds no answer. End it with a line like "
                    "Answer: a",
                    seat=seat,
                )
            ) from None
        ballots[seat] = Ballot(seat=seat, model=models[seat], reply=reply, **vars(reading))
    return ballots


def _reliability(
    job: Job, decision: Decision, members: Sequence[Member], rules: Rules
) -> Reliability | None:
    """How often this panel was right on an exam, at this level of agreement."""
    # A record that names no panel was written by the user, who vouches for it.
    this_panel = (None, fingerprint(members, rules))
    records = [record for record in job.settings.reliability if record.panel in this_panel]
    if job.settings.reliability and not records:
        job.note(say("No reliability is shown: this is not the panel that was measured."))
    blind = decide(decision.rounds[:1], members, rules)
    # Only the blind round was measured, so an answer that debate changed gets no figure.
    if blind.answer != decision.answer:
        return None
    level = blind.counts.get(blind.answer or ""), len(decision.rounds[0])
    return next((record for record in records if (record.agreeing, record.asked) == level), None)


def fingerprint(members: Sequence[Member], rules: Rules) -> str:
    """Identifies a panel by its models, weights, personas and rules, but not its addresses."""
    seats = [(model_itself(m.model), float(m.weight), m.persona) for m in members]
    fallback = [member.name == rules.fallback for member in members]
    panel = json.dumps([seats, fallback, rules.cascade])
    return hashlib.sha256(panel.encode()).hexdigest()[:8]
