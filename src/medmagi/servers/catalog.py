"""The models, sources and libraries that a server offers, and the settings for a request."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, Self, TypeVar

from medmagi import samples
from medmagi.core.language import joined, say
from medmagi.core.network import host_of
from medmagi.core.settings import Seat, Settings
from medmagi.core.settings.options import options_of
from medmagi.errors import InputError
from medmagi.evidence.registry import BUILT_IN, source_names
from medmagi.models.naming import split_spec
from medmagi.servers.requests import (
    RemoteRequest,
    SeatChoice,
    WithEvidence,
    WithPanel,
)
from medmagi.store import Request
from medmagi.store.request import CHOICES

T = TypeVar("T")

SAMPLE = "sample"
_PASSED_ON = {"language", *(each.name for each in options_of(Settings) if each.is_remote)}
_NO_ROLES = {"refiner": None, "summarizer": None, "writer": None}
_OF_ANOTHER_PANEL: dict[str, Any] = {"fallback": None, "reliability": []}


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.models = _by_name((split_spec(spec)[1], spec) for spec in models_in(settings))
        usual = [name for name in source_names(settings) if name != "library"]
        offered = usual if settings.sources or settings.library else BUILT_IN
        self.sources = _by_name((host_of(name) or name, name) for name in offered)
        self.usual_sources = [name for name, source in self.sources.items() if source in usual]
        own = _by_name((path.resolve().stem or "library", path) for path in settings.library)
        self.libraries = _by_name([*own.items(), (SAMPLE, samples.LIBRARY)])
        self.usual_libraries = self._own_libraries = list(own)
        self.sample_library = list(self.libraries)[-1]
        self.left_out: list[str] = []
        """What an earlier run used that is not on offer."""

    @property
    def usual_models(self) -> list[str]:
        return [name for name, spec in self.models.items() if spec in models_in(self.settings)]

    @property
    def left_out_note(self) -> str | None:
        if not self.left_out:
            return None
        return say(
            "This server does not offer these, which the earlier run used: {names}. "
            "Nothing takes their place.",
            names=", ".join(self.left_out),
        )

    def starting_from(self, request: Request) -> Self:
        """The same offer, with an earlier run's choices in place of the server's usual ones."""
        server, asked = self.settings, request.as_settings()
        changes, models_left_out = with_offered_models(asked, server)
        changes["save"] = server.save
        changes["blocked_domains"] = sorted({*server.blocked_domains, *asked.blocked_domains})
        changes["trusted_domains"] = server.trusted_domains or asked.trusted_domains
        basis = self.changed(**{name: getattr(asked, name) for name in CHOICES} | changes)
        searched = source_names(asked) if request.inputs.get("with_evidence", True) else []
        paths = [path.resolve() for path in asked.library] if searched else []
        shelved = {name: path.resolve() for name, path in self.libraries.items()}
        basis.usual_sources = [name for name, each in self.sources.items() if each in searched]
        basis.usual_libraries = [name for name, path in shelved.items() if path in paths]
        basis.left_out = [
            *models_left_out,
            *(name for name in searched if name not in ("library", *self.sources.values())),
            *(path.name for path in paths if path not in shelved.values()),
        ]
        # A request that names no source gets these, so they hold nothing that is not on offer.
        return basis.changed(
            sources=[self.sources[name] for name in basis.usual_sources],
            library=[self.libraries[name] for name in basis.usual_libraries],
        )

    def changed(self, **changes: Any) -> Self:
        """The same offer over other settings. None takes a value away."""
        other = copy.copy(self)
        other.settings = Settings.checked({**self.settings.chosen(), **changes}, {})
        return other

    def names(self) -> dict[str, list[str]]:
        """What each of these fields of a request may hold."""
        return {
            "models": [*self.models],
            "sources": [*self.sources],
            "libraries": [*self.libraries],
        }

    def settings_for(self, request: RemoteRequest) -> Settings:
        changes = request.model_dump(include=_PASSED_ON, exclude_none=True)
        changes["save"] = self.settings.save and request.save
        changes |= self._models(request.models)
        if isinstance(request, WithPanel):
            changes |= self._panel(request)
        if isinstance(request, WithEvidence):
            changes |= self._evidence(request)
        return self.changed(**changes).settings

    def _models(self, names: Sequence[str] | None) -> dict[str, Any]:
        """As with -m: once models are chosen, only those are called."""
        if names is None:
            return {}
        chosen = _picked(names, self.models, say("model"))
        has_own_models = any(seat.model for seat in self.settings.seats)
        seats = [] if has_own_models else self.settings.seats
        changes = {"models": chosen, "seats": seats, **_NO_ROLES, **_OF_ANOTHER_PANEL}
        return changes if chosen else {**changes, "seats": [], "personas": [], "summarize": False}

    def _panel(self, request: WithPanel) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        if request.seats:
            names = request.models
            if names is None:
                names = self.usual_models or list(self.models)
            seats = [self._seat(choice, next(iter(names), None)) for choice in request.seats]
            changes = {"seats": seats, "personas": [], **_OF_ANOTHER_PANEL}
        return changes | ({"fallback": request.fallback} if request.fallback else {})

    def _seat(self, choice: SeatChoice, first_model: str | None) -> Seat:
        name = choice.model or first_model
        model = _picked([name], self.models, say("model"))[0] if name else None
        return Seat(model=model, name=choice.name, persona=choice.persona, weight=choice.weight)

    def _evidence(self, request: WithEvidence) -> dict[str, Any]:
        is_as_usual = request.sources is None and request.libraries is None
        if is_as_usual and (self.usual_sources or self.usual_libraries):
            return {}
        asked, usual = request.sources or [], self.usual_libraries or self._own_libraries
        sources = _picked(
            [name for name in asked if name != "library"], self.sources, say("source")
        )
        names = request.libraries or (usual if "library" in asked else [])
        libraries = _picked(names, self.libraries, say("library"))
        if "library" in asked and not libraries:
            raise InputError(
                say("This server has no library of yours. Start it with --library PATH.")
            )
        # Empty settings mean the web and PubMed, which is not what choosing nothing asks for.
        if not sources and not libraries and request.kind != "vote":
            raise InputError(say("No source is chosen. Choose at least one."))
        return {"sources": sources, "library": libraries}


def _by_name(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """The second of two things with one name becomes NAME-2."""
    named: dict[str, T] = {}
    for name, value in pairs:
        numbered = (name if number == 1 else f"{name}-{number}" for number in count(1))
        named[next(free for free in numbered if free not in named)] = value
    return named


def _picked(names: Sequence[str], offered: Mapping[str, T], what: str) -> list[T]:
    by_any_case = {name.lower(): value for name, value in offered.items()}
    picked = []
    for name in names:
        if (value := offered.get(name, by_any_case.get(name.strip().lower()))) is None:
            cause = say("This server has no {what} named {name!r}.", what=what, name=name)
            step = say("Choose from: {names}.", names=", ".join(offered))
            raise InputError(joined(cause, " ", step if offered else say("Restart it with one.")))
        picked.append(value)
    return list(dict.fromkeys(picked))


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
