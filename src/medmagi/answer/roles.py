"""Which models do which step, and about how many calls and how long they will take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from medmagi.answer.read import DOCUMENTS_A_CALL, NOTES
from medmagi.answer.skim import FIRST_FEW
from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.evidence.registry import source_names
from medmagi.models import Caller, Failover
from medmagi.models.naming import split_spec
from medmagi.panel import Member, Rules, seat_panel
from medmagi.panel.seating import CLINICAL

# The blind vote, and one round of debate if it splits.
_ROUNDS = 2
# In tokens: an abstract, a step's instructions, and what the writer and a checker say.
ABSTRACT, _INSTRUCTIONS, _LATER_REPLIES = 450, 600, 1000
# Writing and checking each read about this many abstracts, or as much of longer texts.
_LATER_STEPS, _BEARING = 2, 4


@dataclass(frozen=True)
class Roles:
    """A role with no models means that its step runs without one, or not at all."""

    planner: Failover
    reader: Failover
    writer: Failover
    summarizer: str | None

    @classmethod
    def of(cls, caller: Caller) -> Self:
        """Refuses a bad model before any call is made."""
        settings = caller.settings
        seated = [seat.model for seat in settings.seats]
        models = list(dict.fromkeys(filter(None, [*settings.models, *seated, settings.writer])))
        writers = list(dict.fromkeys(filter(None, [settings.writer, *models])))
        planners = ([settings.refiner] if settings.refiner else models) * settings.refine
        summarizer = (
            (settings.summarizer or next(iter(models), None)) if settings.summarize else None
        )
        if settings.summarize and not summarizer:
            raise InputError(say("Summarising needs a model. Add --summarizer MODEL, or -m MODEL."))
        for model in [*planners, *writers]:
            caller.models.model(model)
        if summarizer:
            caller.models.model(summarizer, must_chat=False)
        down: set[str] = set()
        planner, reader, writer = (
            Failover(caller, each, down) for each in (planners, models, writers)
        )
        return cls(planner, reader, writer, summarizer)


@dataclass(frozen=True)
class Seats:
    voting: list[Member]
    checking: list[Member]
    rules: Rules

    @classmethod
    def of(cls, caller: Caller) -> Self:
        """One model alone is no panel, unless the user gave it seats. It still checks its text."""
        settings = caller.settings
        is_a_panel = len(settings.models) > 1 or len(settings.seats or settings.personas) > 1
        if settings.models or settings.seats:
            members = seat_panel(caller, CLINICAL if is_a_panel else ())
        else:
            members = [
                Member(split_spec(each)[1], each) for each in filter(None, [settings.writer])
            ]
        rules = Rules.of(settings, members, default_rounds=_ROUNDS) if is_a_panel else Rules()
        return cls([], [], rules) if settings.quick else cls(members * is_a_panel, members, rules)


def expected_calls(settings: Settings, roles: Roles, seats: Seats) -> int:
    """When every source has hits that bear, the seats agree and nothing is rewritten."""
    planning = bool(roles.planner.models)
    if not roles.writer.models:
        return int(planning)
    sources = len(source_names(settings))
    summaries = sources * settings.limit * bool(roles.summarizer)
    if settings.quick:
        return planning + summaries + 1
    skimming, reading = 1, math.ceil(FIRST_FEW / DOCUMENTS_A_CALL)
    texts = 1 + sources if has_sections(settings, sources) else 1
    # The summary, and all the sections together.
    checking = min(texts, 2) * len(seats.checking)
    return planning + skimming + reading + summaries + len(seats.voting) + texts + checking


def has_sections(settings: Settings, sources: int) -> bool:
    """Whether each source gets an answer of its own, beside the one over all."""
    return settings.per_source and sources > 1 and not (settings.combined or settings.quick)


def seconds_to_answer(caller: Caller, model: str, sizes: Sequence[int]) -> float | None:
    """From reading texts of these sizes to the checked answer. None until a call has been timed."""
    pace, calls = caller.models.line_to(model).pace, math.ceil(len(sizes) / DOCUMENTS_A_CALL)
    notes = NOTES * len(sizes)
    reading = pace.seconds_for(sum(sizes) + calls * _INSTRUCTIONS, notes, calls)
    shown = sum(min(size, 2 * ABSTRACT) for size in sizes[:_BEARING])
    later = pace.seconds_for(_LATER_STEPS * (shown + _INSTRUCTIONS), _LATER_REPLIES)
    return reading and later and reading + later


def in_words(calls: int) -> str:
    return say("This will take about {n} model calls.", n=calls)
