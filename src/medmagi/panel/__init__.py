"""Seats a panel of models, runs its vote and debate, and counts the ballots."""

from medmagi.panel.briefs import Brief, DebateBrief, MotionBrief, Reading
from medmagi.panel.engine import Rules, deliberate
from medmagi.panel.question import Question
from medmagi.panel.seating import Member, seat_panel

__all__ = [
    "Brief",
    "DebateBrief",
    "Member",
    "MotionBrief",
    "Question",
    "Reading",
    "Rules",
    "deliberate",
    "seat_panel",
]
