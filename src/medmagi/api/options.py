"""The keyword arguments that every job takes, made from the settings' own declarations."""

from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, cast

from medmagi.api.arguments import wrong_type
from medmagi.core.settings import Seat, Settings
from medmagi.core.settings.options import options_of
from medmagi.events import Listener
from medmagi.files.settings.config import load_settings
from medmagi.job import Job

_OWN = {"config": str | Path | None, "on_event": Listener | None, "seats": list[Seat] | None}
_DECLARED = {option.name: option.field.annotation for option in options_of(Settings)}
Options = cast(Any, TypedDict)("Options", _OWN | _DECLARED, total=False)
"""docs/reference.md describes each; None leaves one unset."""


def job_for(options: dict[str, Any]) -> Job:
    return Job(settings_for(options), options.get("on_event"))


def settings_for(options: dict[str, Any]) -> Settings:
    config, listener = options.get("config"), options.get("on_event")
    if not isinstance(config, str | PathLike | None):
        raise wrong_type("config", config, "str | Path")
    if listener is not None and not callable(listener):
        raise wrong_type("on_event", listener, "Callable[[Event], None]")
    flags = {name: value for name, value in options.items() if name not in ("config", "on_event")}
    return load_settings(Path(config) if config else None, **flags)
