"""Loads settings from flags, the environment, .env and medmagi.toml."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_origin

from medmagi.core.language import current_language, language_of, say
from medmagi.core.paths import from_home, users_folder
from medmagi.core.settings.schema import CONFIG_VERSION, Settings
from medmagi.errors import InputError
from medmagi.files.settings.trust import (
    DOTENV,
    SettingsFile,
    Variables,
    once_accepted,
    redirecting_settings,
)
from medmagi.files.textfile import read_text
from medmagi.results import Language

CONFIG_NAME = "medmagi.toml"
_FILE_ONLY = {"version", "seats", "personas", "model_options", "reliability"}
_NOT_VARIABLES = {*_FILE_ONLY, "environment", "unaccepted"}
_WHAT_IS_ASKED = ("claim", "question", "topic", "query", "include")
_ROLES = ("refiner", "summarizer", "writer")
_OF_THE_FILES_PANEL = ("seats", "fallback", "cascade", "reliability")


def load_settings(config: str | Path | None = None, **flags: Any) -> Settings:
    """Flags win over the environment, that over .env, and that over the file. None is unset."""
    variables = Variables()
    path = _config_path(config, variables.all)
    file = SettingsFile(path, read_text(path)) if path else None
    from_file = _parsed(file) if file else {}
    from_environment = _settings_in(variables.all)
    given = {name: value for name, value in flags.items() if value is not None}
    give_way(from_file, {**from_environment, **given})
    if "library" in given and "sources" not in given:
        # A library named alone promises that no search leaves the machine.
        given["sources"] = []
    origins = {name: str(path) for name in from_file}
    origins |= {name: f"MEDMAGI_{name.upper()}" for name in from_environment}
    origins = {name: origin for name, origin in origins.items() if name not in given}
    values = {**from_file, **from_environment, **given, "environment": variables.all}
    settings = Settings.checked(values, origins)
    is_found = not (config or os.environ.get("MEDMAGI_CONFIG"))
    return once_accepted(settings, origins, variables, file if is_found else None)


def variables_alone() -> Settings:
    """The keys, addresses and data folder, whatever state medmagi.toml is in."""
    variables = Variables()
    home = variables.all.get("MEDMAGI_HOME") or users_folder("data")
    return once_accepted(Settings(environment=variables.all, home=Path(home)), {}, variables, None)


def examined(path: Path) -> tuple[SettingsFile, list[str]]:
    """A config or .env, and its lines that need to be accepted."""
    file = SettingsFile(path, read_text(path))
    if path.name == DOTENV.name:
        variables = Variables(path)
        return variables.file, list(variables.redirecting(set()).values())
    settings = Settings.checked(values := _parsed(file), dict.fromkeys(values, str(path)))
    return file, [line for _, line in redirecting_settings(settings, with_paths=False)]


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
            environment = Variables().all
            flag = environment.get("MEDMAGI_LANGUAGE")
            path = _config_path(config if isinstance(config, str | Path) else None, environment)
            # A pipe can be read only once.
            if not flag and path and path.is_file():
                flag = _parsed(SettingsFile(path, read_text(path))).get("language")
        return Settings.checked({"language": flag or None}, {}).language
    return None


def _config_path(given: str | Path | None, environment: dict[str, str]) -> Path | None:
    if named := given or environment.get("MEDMAGI_CONFIG"):
        return from_home(named)
    folder = environment.get("MEDMAGI_HOME") or users_folder("config")
    places = (Path(CONFIG_NAME), from_home(folder) / CONFIG_NAME)
    return next(filter(os.path.isfile, places), None)


def _parsed(file: SettingsFile) -> dict[str, Any]:
    path = file.path
    try:
        values = tomllib.loads(file.text)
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
        if name not in _NOT_VARIABLES and (text := environment.get(f"MEDMAGI_{name.upper()}")):
            items = [item.strip() for item in text.split(",") if item.strip()]
            values[name] = items if get_origin(field.annotation) is list else text
    return values


def give_way(from_file: dict[str, Any], above: Mapping[str, Any]) -> None:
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
