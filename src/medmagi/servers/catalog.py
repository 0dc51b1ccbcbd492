"""The models, sources and libraries that a server offers, and the settings for a request."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, TypeVar

from medmagi import samples
from medmagi.core.language import joined, say
from medmagi.core.network import host_of
from medmagi.core.settings import Seat, Settings
from medmagi.core.settings.options import options_of
from medmagi.errors import InputError
from medmagi.evidence.registry import BUILT_IN, source_names
from medmagi.job import Job
from medmagi.models.naming import split_spec
from medmagi.panel.seating import MAGI, Member, described_panel, free_name
from medmagi.servers.requests import (
    RemoteRequest,
    SeatChoice,
    WithEvidence,
    WithPanel,
)
from medmagi.store import Request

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
        self.left_out_note = ""
        """Names what an earlier run used that is not on offer, and what follows from that."""

    @property
    def usual_models(self) -> list[str]:
        return [name for name, spec in self.models.items() if spec in models_in(self.settings)]

    def starting_from(self, kind: str, request: Request) -> Self:
        """The same offer, with an earlier run's choices in place of the server's usual ones."""
        server = self.settings
        asked = request.as_settings().model_copy(update={"prompts": server.prompts})
        searches = request.inputs.get("with_evidence", kind == "ask")
        members = _panel_of(kind, asked)
        changes = _with_offered_models(asked, server, members, is_council=kind == "vote")
        changes["save"] = server.save
        changes["blocked_domains"] = sorted({*server.blocked_domains, *asked.blocked_domains})
        changes["trusted_domains"] = server.trusted_domains or asked.trusted_domains
        basis = self.changed(**request.choices() | changes)
        searched = source_names(asked) if searches else []
        paths = [path.resolve() for path in asked.library] if searched else []
        shelved = {name: path.resolve() for name, path in self.libraries.items()}
        basis.usual_sources = [name for name, each in self.sources.items() if each in searched]
        basis.usual_libraries = [name for name, path in shelved.items() if path in paths]
        roles = _ROLES if kind == "ask" else _SEARCH_ROLES if searches else ()
        lacking = [
            *map(model_name, _models_lacking(asked, server, members, roles)),
            *(name for name in searched if name not in ("library", *self.sources.values())),
            *(path.name for path in paths if path not in shelved.values()),
        ]
        unseated = [member for member in members if member.model not in models_in(server)]
        lost_fallback = asked.fallback and not basis.settings.fallback
        basis.left_out_note = _left_out_note(lacking, unseated, bool(lost_fallback))
        # A request that names no source gets these, so they hold nothing that is not on offer.
        return basis.changed(
            sources=[self.sources[name] for name in basis.usual_sources],
            library=[self.libraries[name] for name in basis.usual_libraries],
        )

    def changed(self, **changes: Any) -> Self:
        """The same offer over other settings. None takes a value away."""
        other = copy.copy(self)
        other.settings = self.settings.replaced(**changes)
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
    named: dict[str, T] = {}
    for name, value in pairs:
        named[free_name(name, named)] = value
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
_SEARCH_ROLES = ("refiner", "embedder")


def models_in(settings: Settings) -> list[str]:
    """Those of the panel. Roles and debate models come with them, and are not chosen by name."""
    seated = (seat.model for seat in settings.seats if seat.model)
    return list(dict.fromkeys([*settings.models, *seated]))


def _panel_of(kind: str, asked: Settings) -> list[Member]:
    with suppress(InputError):  # it had no model
        return described_panel(Job(asked).caller, MAGI if kind == "vote" else ())
    return []


def _with_offered_models(
    asked: Settings, server: Settings, members: list[Member], *, is_council: bool
) -> dict[str, Any]:
    """The changes that leave out every model which the server lacks, and nothing else."""
    # A model that the server has only in a role cannot be ticked, and so cannot sit.
    seatable, callable_ = models_in(server), _every_model(server)
    changes: dict[str, Any] = {
        role: None for role in _ROLES if getattr(asked, role) not in callable_
    }
    changes["models"] = [spec for spec in asked.models if spec in seatable]
    kept = [member for member in members if member.model in seatable]
    seats = asked.seats
    if kept != members:
        # Seat by seat, or the personas would be dealt out afresh to the models that are left.
        is_seated = is_council or asked.seats or asked.personas
        seats = [Seat(**vars(member)) for member in kept if is_seated]
        deciding = (each for each in kept if asked.fallback in (each.name, each.model))
        fallback = next((each.name if is_seated else each.model for each in deciding), None)
        changes |= {"personas": [], "fallback": fallback}
    changes["seats"] = [
        seat if seat.debate_model in callable_ else seat.model_copy(update={"debate_model": None})
        for seat in seats
    ]
    return changes


def _models_lacking(
    asked: Settings, server: Settings, members: list[Member], roles: Sequence[str]
) -> list[str]:
    """Of those that the earlier run had a use for."""
    seated = [*(asked.models if roles else []), *(member.model for member in members)]
    others = [*(each.debate_model for each in members), *(getattr(asked, role) for role in roles)]
    lacking = [spec for spec in seated if spec not in models_in(server)]
    lacking += [spec for spec in others if spec and spec not in _every_model(server)]
    return list(dict.fromkeys(lacking))


def _left_out_note(lacking: list[str], unseated: list[Member], lost_fallback: bool) -> str:
    if not lacking:
        return ""
    offer = say(
        "This server does not offer these, which the earlier run used: {names}. "
        "Nothing takes their place.",
        names=", ".join(lacking),
    )
    seats = ", ".join(member.name for member in unseated)
    return joined(
        offer,
        seats and say("Seats left out: {seats}.", seats=seats),
        say("No seat decides a lasting split any more.") if lost_fallback else "",
        between=" ",
    )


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
