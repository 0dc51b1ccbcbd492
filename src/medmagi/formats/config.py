"""Gathers settings from their four places."""

import io
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_origin

import platformdirs
from dotenv import dotenv_values

from medmagi.core import routes
from medmagi.core.language import current_language, language_of, say
from medmagi.core.paths import from_home
from medmagi.core.settings.schema import CONFIG_VERSION, Settings
from medmagi.errors import InputError
from medmagi.formats.textfile import read_text
from medmagi.results import Language

CONFIG_NAME = "medmagi.toml"
_FILE_ONLY = {"version", "seats", "personas", "model_options", "reliability", "environment"}
_WHAT_IS_ASKED = ("claim", "question", "topic", "query", "include")
_ROLES = ("refiner", "summarizer", "writer")
_OF_THE_FILES_PANEL = ("seats", "fallback", "cascade", "reliability")


def load_settings(config: str | Path | None = None, **flags: Any) -> Settings:
    """Flags win over the environment, that over .env, and that over the file. None is unset."""
    environment = read_environment()
    path = _config_path(config, environment)
    from_file = _read_config(path) if path else {}
    from_environment = _settings_in(environment)
    given = {name: value for name, value in flags.items() if value is not None}
    _give_way(from_file, {**from_environment, **given})
    if "library" in given and "sources" not in given:
        # A library named alone promises that no search leaves the machine.
        given["sources"] = []
    origins = {name: str(path) for name in from_file}
    origins |= {name: f"MEDMAGI_{name.upper()}" for name in from_environment}
    values = {**from_file, **from_environment, **given, "environment": environment}
    return Settings.checked(values, {k: v for k, v in origins.items() if k not in given})


def users_language(arguments: Mapping[str, Any]) -> Language:
    """The language that is set, or else that in which a job's question or criteria are typed."""
    if chosen := _chosen_language(arguments.get("config"), arguments.get("language")):
        return chosen
    asked = map(arguments.get, _WHAT_IS_ASKED)
    typed = next((each for each in asked if isinstance(each, str | list | tuple)), "")
    return "ja" if language_of(str(typed)) == "ja" else current_language()


def _chosen_language(config: object, flag: object) -> Language | None:
    """The language that is set, even where other settings are at fault and must be refused."""
    with suppress(InputError, OSError):
        if not flag:
            environment = read_environment()
            flag = environment.get("MEDMAGI_LANGUAGE")
            path = _config_path(config if isinstance(config, str | Path) else None, environment)
            # A pipe can be read only once.
            flag = flag or (path and path.is_file() and _read_config(path).get("language"))
        return Settings.checked({"language": flag or None}, {}).language
    return None


def read_environment() -> dict[str, str]:
    dotenv = Path(".env")
    saved = dotenv_values(stream=io.StringIO(read_text(dotenv))) if dotenv.is_file() else {}
    for name, value in saved.items():
        # These are read by every HTTP library, from the process's own environment.
        if value and name.upper() in routes.VARIABLES and name.swapcase() not in os.environ:
            os.environ.setdefault(name, value)
    return {name: value for name, value in [*saved.items(), *os.environ.items()] if value}


def _config_path(given: str | Path | None, environment: dict[str, str]) -> Path | None:
    if named := given or environment.get("MEDMAGI_CONFIG"):
        return from_home(named)
    folder = environment.get("MEDMAGI_HOME") or platformdirs.user_config_path("medmagi")
    places = (Path(CONFIG_NAME), from_home(folder) / CONFIG_NAME)
    return next(filter(os.path.isfile, places), None)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            say("{path} is not valid TOML: {error}. Correct that line.", path=path, error=error)
        ) from None
    if values.get("version", CONFIG_VERSION) != CONFIG_VERSION:
        raise InputError(
            say(
                "{path} has version {version!r}, and this medmagi reads version {known}. Upgrade "
                "medmagi.",
                path=path,
                version=values["version"],
                known=CONFIG_VERSION,
            )
        )
    for name in values.keys() & {"library", "prompts", "home", "first_prompt", "examples"}:
        values[name] = _beside(path, values[name])
    return values


def _beside(config: Path, value: object) -> object:
    """A path in a config file starts from that file, wherever the command is run."""
    if isinstance(value, list):
        return [_beside(config, item) for item in value]
    return config.parent / from_home(value) if isinstance(value, str) else value


def _settings_in(environment: dict[str, str]) -> dict[str, Any]:
    for slip in ("MEDMAGI_MODEL", "MEDMAGI_SOURCE"):
        if slip in environment and f"{slip}S" not in environment:
            raise InputError(say("Unknown setting {slip}. Did you mean {slip}S?", slip=slip))
    values: dict[str, Any] = {}
    for name, field in Settings.model_fields.items():
        if name not in _FILE_ONLY and (text := environment.get(f"MEDMAGI_{name.upper()}")):
            items = [item.strip() for item in text.split(",") if item.strip()]
            values[name] = items if get_origin(field.annotation) is list else text
    return values


def _give_way(from_file: dict[str, Any], above: dict[str, Any]) -> None:
    """Drop the file's models when others were chosen above it, so that only those are called."""
    seats = from_file.get("seats")
    seats_have_models = isinstance(seats, list) and any(
        isinstance(seat, dict) and "model" in seat for seat in seats
    )
    replaced: list[str] = []
    if above.keys() & {"models", "seats"}:
        replaced += _ROLES
    if above.keys() & {"seats", "personas"} or (
        "models" in above and (seats_have_models or not seats)
    ):
        replaced += _OF_THE_FILES_PANEL
    for name in replaced:
        from_file.pop(name, None)
