"""What a run was asked to do, kept with it so that it can be asked again just so."""

import json
import re
import weakref
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from medmagi.core.settings import Settings
from medmagi.core.settings.options import options_of
from medmagi.results import Result

CHOICES = {
    "models",
    "seats",
    "language",
    "save",
    *(option.name for option in options_of(Settings, "panel", "evidence", "writing")),
}
"""The settings that say who is asked and where to look. Keys, caps and timeouts are not kept."""
# An address with a password or a query is refused when it is called, but a role may never be.
_SECRET_IN_AN_ADDRESS = re.compile(r"(?<=://)(?:[^/]*@)?([^?]*).*")


@dataclass(frozen=True)
class Request:
    settings: dict[str, Any]
    inputs: dict[str, Any] = field(default_factory=dict)
    """What the job took besides its title, such as a vote's criteria."""
    version: int = 1

    @classmethod
    def of(cls, settings: Settings, **inputs: Any) -> Self:
        chosen = settings.model_dump(include=CHOICES)
        chosen["library"] = [str(path.absolute()) for path in settings.library]
        for role in ("refiner", "summarizer", "writer", "embedder"):
            chosen[role] = chosen[role] and _SECRET_IN_AN_ADDRESS.sub(r"\1", chosen[role])
        return cls(chosen, inputs)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def as_settings(self) -> Settings:
        return Settings.checked({k: v for k, v in self.settings.items() if k in CHOICES}, {})

    def to_json(self) -> str:
        return json.dumps(asdict(self))


# By the identity of a result, since one that was not saved has no id.
_behind: dict[int, Request] = {}


def keep_with(result: Result, request: Request) -> None:
    """In memory, for as long as the result lives."""
    _behind[id(result)] = request
    weakref.finalize(result, _behind.pop, id(result), None)


def request_behind(result: Result) -> Request | None:
    return _behind.get(id(result))
