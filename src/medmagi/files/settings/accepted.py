"""Remembers which found settings files the user has accepted, by path and content."""

import hashlib
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medmagi.core.language import say
from medmagi.core.paths import users_folder
from medmagi.errors import InputError
from medmagi.files.output import replacing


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
