"""Finds the lines of a settings file that choose where questions, documents or keys go."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from medmagi.core import network
from medmagi.core.settings import Settings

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
MODEL_KEYS = {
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


def in_settings(settings: Settings, *, with_paths: bool) -> Iterator[tuple[str, str]]:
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
                yield name, shown(key, str(text))


def in_dotenv(values: Mapping[str, str], borrowed: set[str], key_envs: set[str]) -> set[str]:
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


def is_read_by_medmagi(name: str) -> bool:
    """A .env is often another program's too, with addresses that only a plug-in might read."""
    known = {
        *SENT_TO,
        *(each for sent in SENT_TO.values() for each in sent),
        *network.PROXY_VARIABLES,
    }
    return name.startswith("MEDMAGI_") or name.upper() in known


def shown(name: str, value: str) -> str:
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
