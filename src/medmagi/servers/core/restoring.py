"""An earlier run's choices, as far as this server offers what they name."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from medmagi import samples
from medmagi.core.network import host_of
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.models.naming import split_spec
from medmagi.report.words import only_samples
from medmagi.results import Answer, Decision, Result
from medmagi.store import Request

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


def inferred(result: Result | None, own_libraries: Collection[Path]) -> Request:
    """For a run saved before requests were kept: no model or source but those that it shows."""
    decision = result.decision if isinstance(result, Answer) else result
    models, sources, inputs = [], [], {}
    if isinstance(decision, Decision):
        models = [ballot.model for ballot in decision.rounds[0]]
        sources = [report.source for report in decision.sources]
        inputs = {"choices": list(decision.choices.values())}
    references = getattr(result, "references", [])
    if isinstance(result, Answer):
        models += [section.writer for section in result.sections if section.writer]
        sources = [section.source for section in result.sections if section.source != "combined"]
        sources += [name for reference in references for name in reference.found_in]
    libraries = [samples.LIBRARY] if only_samples(references) else own_libraries
    settings = {
        "models": list(dict.fromkeys(models)),
        "sources": [name for name in dict.fromkeys(sources) if name != "library"],
        "library": list(libraries) if "library" in sources else [],
    }
    has_evidence = bool(settings["sources"] or settings["library"])
    return Request(settings, inputs | {"with_evidence": has_evidence})


def _every_model(settings: Settings) -> list[str]:
    debating = (seat.debate_model for seat in settings.seats)
    roles = (getattr(settings, role) for role in _ROLES)
    return list(filter(None, [*models_in(settings), *debating, *roles]))
