"""Matches a reliability measured on an exam to the panel that it was measured on."""

import hashlib
import json
from collections.abc import Sequence

from medmagi.panel.engine import Rules, decide
from medmagi.panel.seating import Member, model_itself
from medmagi.results import Decision, Reliability


def of_this_panel(
    records: Sequence[Reliability], members: Sequence[Member], rules: Rules
) -> list[Reliability]:
    """A record that names no panel was written by the user, who vouches for it."""
    return [record for record in records if record.panel in (None, fingerprint(members, rules))]


def at_this_agreement(
    records: Sequence[Reliability], decision: Decision, members: Sequence[Member], rules: Rules
) -> Reliability | None:
    """Only the blind round was measured, so an answer that debate changed gets no figure."""
    blind = decide(decision.rounds[:1], members, rules)
    if blind.answer != decision.answer:
        return None
    level = blind.counts.get(blind.answer or ""), len(decision.rounds[0])
    return next((record for record in records if (record.agreeing, record.asked) == level), None)


def fingerprint(members: Sequence[Member], rules: Rules) -> str:
    """It changes with the models, weights, personas and rules, but not with an address."""
    seats = [(model_itself(m.model), float(m.weight), m.persona) for m in members]
    fallback = [member.name == rules.fallback for member in members]
    panel = json.dumps([seats, fallback, rules.cascade])
    return hashlib.sha256(panel.encode()).hexdigest()[:8]
