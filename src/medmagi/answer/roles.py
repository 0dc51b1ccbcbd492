"""Which models do which step, and about how many calls they will make."""

import math
from dataclasses import dataclass
from typing import Self

from medmagi.answer.read import DOCUMENTS_A_CALL, candidates_per_source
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
    reading = math.ceil(sources * candidates_per_source(settings.limit, sources) / DOCUMENTS_A_CALL)
    texts = 1 if settings.combined or sources == 1 else 1 + sources
    # The summary, and all the sections together.
    checking = min(texts, 2) * len(seats.checking)
    return planning + reading + summaries + 1 + len(seats.voting) + texts + checking


def in_words(calls: int) -> str:
    return say("This will take about {n} model calls.", n=calls)
