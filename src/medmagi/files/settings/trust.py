"""Holds back a found medmagi.toml or .env that redirects data, until the user accepts it."""

import hashlib
import io
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from medmagi.core import network
from medmagi.core.language import say
from medmagi.core.paths import users_folder
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.files.output import replacing
from medmagi.files.textfile import read_text

DOTENV = Path(".env")
# Each address, and the variables that are sent to it.
SENT_TO = {
    "OPENAI_BASE_URL": ("OPENAI_API_KEY",),
    "AZURE_OPENAI_ENDPOINT": ("AZURE_OPENAI_API_KEY",),
    "ANTHROPIC_BASE_URL": ("ANTHROPIC_API_KEY",),
    "MEDMAGI_HF_URL": ("HF_API_TOKEN", "HF_TOKEN"),
    "MEDMAGI_PUBMED_URL": ("NCBI_API_KEY", "NCBI_EMAIL"),
    "MEDMAGI_LABELS_URL": ("OPENFDA_API_KEY",),
    "MEDMAGI_OPENALEX_URL": ("OPENALEX_API_KEY",),
    "OLLAMA_BASE_URL": (),
    "OLLAMA_HOST": (),
}
_MODEL_KEYS = {
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GOOGLE_API_KEY",
    "GEMINI_API_KEY",
    *SENT_TO["MEDMAGI_HF_URL"],
}
# With these, another account could read the runs.
_OPENS_THE_RUNS = ("MEDMAGI_HOME", "MEDMAGI_TOKEN")
_ADDRESS_NAME = re.compile(r".*_(?:URL|URI|HOST|ENDPOINT)")
_NAMES_AN_ADDRESS = re.compile(r"://|@.*[:/]", re.DOTALL)
_PASSWORD = re.compile(r"(?:^|(?<=://))[^/@$\s]*:[^/@$\s]*@(?!\w+://)")


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    text: str
    """As it was read, so that what is accepted is what was shown and used."""

    @property
    def is_accepted(self) -> bool:
        if self._place.parent == users_folder("config").resolve():
            return True
        try:
            return self._record.read_bytes() == self._checksum
        except OSError:
            return False

    def accept(self) -> None:
        for folder in (self._record.parent.parent, self._record.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(self._record) as file:
            file.write(self._checksum)

    def refusal(self, lines: Sequence[str]) -> str:
        command = shlex.join(["medmagi", "accept", str(self._place)])
        step = say("Nothing was sent. If you trust the file, run: {command}", command=command)
        return f"{self.listing(lines)}\n{step}"

    def listing(self, lines: Sequence[str]) -> str:
        heading = say(
            "{path} was found here, and chooses where your questions, documents or keys go:",
            path=self.path,
        )
        return "\n  ".join([heading, *(" ".join(line.split()) for line in lines)])

    @property
    def _place(self) -> Path:
        # A link keeps its own place, from which the paths in it start.
        return self.path.parent.resolve() / self.path.name

    @property
    def _record(self) -> Path:
        name = hashlib.sha256(os.fsencode(self._place)).hexdigest()
        return users_folder("data") / "accepted-v1" / name

    @property
    def _checksum(self) -> bytes:
        return hashlib.sha256(self.text.encode(errors="replace")).hexdigest().encode()


class NotAccepted(InputError):
    def __init__(self, file: SettingsFile, lines: Sequence[str]) -> None:
        super().__init__(file.refusal(lines))
        self.file, self.lines = file, lines


def redirecting_settings(settings: Settings, *, with_paths: bool) -> Iterator[tuple[str, str]]:
    """Each setting that names an address, one of the user's variables or the data folder.

    `with_paths` adds those that name a file outside the current folder.
    """
    values = settings.model_dump(include=settings.model_fields_set - {"personas"})
    for name, value in values.items():
        for key, text in _leaves(name, value):
            if isinstance(text, Path):
                is_outside = not Path(os.path.realpath(text)).is_relative_to(Path.cwd())
                matters = name == "home" or (with_paths and is_outside)
            elif key == "key_env":
                matters = bool(os.environ.get(text))
            else:
                matters = key not in ("persona", "name") and bool(_NAMES_AN_ADDRESS.search(text))
            if matters:
                yield name, _shown(key, str(text))


def _redirecting_variables(
    values: Mapping[str, str], borrowed: set[str], key_envs: set[str]
) -> set[str]:
    """The variables that hold an address, or take in one of the user's own, as `borrowed` do.

    An address that has its key beside it gets nothing from the user's environment, and is left out.
    """

    def is_the_users(name: str) -> bool:
        return name in borrowed or (name not in values and bool(os.environ.get(name)))

    def has_its_own_key(address: str) -> bool:
        sent = SENT_TO.get(address, ())
        has_a_key = any(name in values for name in sent if name != "NCBI_EMAIL")
        return has_a_key and not any(map(is_the_users, [*sent, *key_envs]))

    def redirects(name: str) -> bool:
        if name in _OPENS_THE_RUNS or name.upper() in network.PROXY_VARIABLES:
            return True
        is_an_address = _ADDRESS_NAME.fullmatch(name) or "://" in values[name]
        return bool(is_an_address) and not has_its_own_key(name)

    return {name for name in values if name in borrowed or redirects(name)}


def _is_read_by_medmagi(name: str) -> bool:
    """A .env is often another program's too, with addresses that only a plug-in might read."""
    known = {
        *SENT_TO,
        *(each for sent in SENT_TO.values() for each in sent),
        *network.PROXY_VARIABLES,
    }
    return name.startswith("MEDMAGI_") or name.upper() in known


def _shown(name: str, value: str) -> str:
    if name == "MEDMAGI_TOKEN" and "${" not in value:
        return name
    return f"{name} = {_PASSWORD.sub('…@', value)}"


def _leaves(key: str, value: Any) -> Iterator[tuple[str, str | Path]]:
    if isinstance(value, str | Path):
        yield key, value
    elif isinstance(value, dict):
        for inner, each in value.items():
            yield from _leaves(inner, each)
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(key, each)


class Variables:
    """The variables of the process, over those of a .env in the current folder."""

    def __init__(self, path: Path = DOTENV) -> None:
        self.file = SettingsFile(path, read_text(path) if path.is_file() else "")
        saved = dotenv_values(stream=io.StringIO(self.file.text))
        self.from_file = {k: v for k, v in saved.items() if v and not os.environ.get(k)}
        self.all = self.from_file | {name: value for name, value in os.environ.items() if value}

    def redirecting(self, key_envs: set[str]) -> dict[str, str]:
        """By name, the lines that must be accepted first, as they are written."""
        written: dict[str, str] = {}
        alone: dict[str, str] = {}
        for line in parse_stream(io.StringIO(self.file.text)):
            if line.key:
                written[line.key] = line.value or ""
                parts = parse_variables(written[line.key])
                alone[line.key] = "".join(part.resolve(alone) for part in parts)
        borrowed = {name for name, value in self.from_file.items() if value != alone[name]}
        names = _redirecting_variables(self.from_file, borrowed, key_envs)
        return {name: _shown(name, written[name]) for name in sorted(names)}

    def export_routes(self) -> None:
        """Every HTTP library reads these from the process's own environment."""
        for name, value in self.from_file.items():
            if name.upper() in network.PROXY_VARIABLES and name.swapcase() not in os.environ:
                os.environ.setdefault(name, value)


def once_accepted(
    settings: Settings, origins: dict[str, str], variables: Variables, found: SettingsFile | None
) -> Settings:
    """Refuse settings in which a file that merely lies here chooses where anything goes."""
    is_new = bool(variables.from_file) and not variables.file.is_accepted
    key_envs = {each.key_env for each in settings.model_options.values() if each.key_env}
    held = variables.redirecting(key_envs) if is_new else {}
    # A key, alone or with its address, is let through. It may be a stranger's, so no found file may
    # then pick which of the user's files go to it.
    accounts = {*SENT_TO, *_MODEL_KEYS}
    has_an_account = is_new and not variables.from_file.keys().isdisjoint(accounts)
    by_origin: dict[str, list[str]] = {}
    for name, line in redirecting_settings(settings, with_paths=has_an_account):
        by_origin.setdefault(origins.get(name, ""), []).append(line)
    overruled = {f"MEDMAGI_{name.upper()}" for name in Settings.model_fields} - {*origins.values()}
    lines = [
        line
        for name in variables.from_file
        if is_new and (_is_read_by_medmagi(name) or name in key_envs)
        if name not in overruled or name == "MEDMAGI_HOME"
        for line in ([held[name]] if name in held else by_origin.get(name, []))
    ]
    if lines:
        raise NotAccepted(variables.file, lines)
    if found and (lines := by_origin.get(str(found.path), [])) and not found.is_accepted:
        raise NotAccepted(found, lines)
    variables.export_routes()
    refusals = {name: variables.file.refusal([line]) for name, line in held.items()}
    return settings.model_copy(update={"unaccepted": refusals})
