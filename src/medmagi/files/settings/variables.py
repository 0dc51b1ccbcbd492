"""The variables of the process, over those of a .env in the current folder."""

import io
import os
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from medmagi.core import network
from medmagi.files.settings import redirects
from medmagi.files.settings.accepted import SettingsFile
from medmagi.files.textfile import read_text

DOTENV = Path(".env")


class Variables:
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
        names = redirects.in_dotenv(self.from_file, borrowed, key_envs)
        return {name: redirects.shown(name, written[name]) for name in sorted(names)}

    def export_routes(self) -> None:
        """Every HTTP library reads these from the process's own environment."""
        for name, value in self.from_file.items():
            if name.upper() in network.PROXY_VARIABLES and name.swapcase() not in os.environ:
                os.environ.setdefault(name, value)
