"""An earlier run's choices, as far as this server offers what they name."""

from contextlib import suppress
from typing import Any

from medmagi.core.network import host_of
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.models.naming import split_spec

_ROLES = ("refiner", "summarizer", "writer", "embedder")


def models_in(settings: Settings) -> list[str]:
    """Those of the panel. Roles and debate models come with them, and are not chosen by name."""
    seated = (seat.model for seat in settings.seats if seat.model)
    return list(dict.fromkeys([*settings.models, *seated]))


def with_offered_models(asked: Settings, server: Settings) -> tuple[dict[str, Any], list[str]]:
    """The changes that leave out every model which the server lacks, and those models' names."""
    lacking = [spec for spec in _every_model(asked) if spec not in _every_model(server)]
    # A model that the server has only in a role cannot be ticked, and so cannot sit.
    unseated = [spec for spec in models_in(asked) if spec not in models_in(server)]
    models = [spec for spec in asked.models if spec not in unseated]
    seats = [
        seat.model_copy(update={"debate_model": None} if seat.debate_model in lacking else {})
        for seat in asked.seats
        if (seat.model or next(iter(asked.models), None)) not in unseated
    ]
    changes: dict[str, Any] = {"models": models, "seats": seats}
    changes |= {role: None for role in _ROLES if getattr(asked, role) in lacking}
    changes |= {"fallback": None} if unseated else {}
    return changes, [model_name(spec) for spec in dict.fromkeys([*unseated, *lacking])]


def model_name(spec: str) -> str:
    """With its host, since two servers may give their models one name."""
    with suppress(InputError):
        _, name, url = split_spec(spec)
        return f"{name} ({host_of(url)})" if url else name
    return spec


def _every_model(settings: Settings) -> list[str]:
    debating = (seat.debate_model for seat in settings.seats)
    roles = (getattr(settings, role) for role in _ROLES)
    return list(filter(None, [*models_in(settings), *debating, *roles]))
