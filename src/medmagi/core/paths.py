"""Expands typed paths, and finds the user's config and data folders."""

import os
from pathlib import Path
from typing import Literal

import platformdirs


def from_home(path: str | Path) -> Path:
    """Expand a leading ~. A name such as ~draft that is nobody's home is left as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path.expanduser raises at those)


def users_folder(kind: Literal["config", "data"]) -> Path:
    """By the process's own environment, so that no settings file can move it."""
    usual = platformdirs.user_config_path if kind == "config" else platformdirs.user_data_path
    return from_home(os.environ.get("MEDMAGI_HOME") or usual("medmagi"))


def names_a_file(text: str) -> bool:
    """Whether what was given as a text is rather the name of one."""
    # Path.is_file raises on a sentence too long to be a name.
    return bool(Path(text).suffix) and os.path.isfile(from_home(text))  # noqa: PTH113
