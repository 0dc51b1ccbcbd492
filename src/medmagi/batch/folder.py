"""The folder of --batch: calls/ holds what is still to be asked, and results/ what came back."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from medmagi.core.language import say
from medmagi.core.redaction import redact
from medmagi.errors import InputError
from medmagi.files import openai_batch
from medmagi.files.openai_batch import Returned
from medmagi.files.output import checksum_of, keep_a_copy
from medmagi.models import Model
from medmagi.store.items import Items, ScratchStore


@dataclass
class _Draft:
    label: str
    path: Path
    file: BinaryIO
    calls: int = 0
    size: int = 0
    content: "hashlib._Hash" = field(default_factory=hashlib.sha256)


class Folder:
    """A file is named MODEL-MARK-CONTENT.jsonl: the same calls keep their name, and no others
    take it. Only files with this command's `mark` are ever replaced or removed.
    """

    def __init__(self, path: Path, mark: str) -> None:
        self.calls_folder, self.results_folder = path / "calls", path / "results"
        self.written = 0
        self._mark = mark
        self._drafts: list[_Draft] = []
        self._latest: dict[str, _Draft] = {}
        self._ids = Items(ScratchStore(), "")
        try:
            for each in (self.calls_folder, self.results_folder):
                each.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                say(
                    "Cannot make the folders of {path}: {error}. Give --batch another folder.",
                    path=path,
                    error=error.strerror,
                )
            ) from None

    def results(self, note: Callable[[str], None]) -> Iterator[Returned]:
        for path in sorted(filter(Path.is_file, self.results_folder.rglob("[!.]*"))):
            odd = 0
            for result in openai_batch.read_results(path):
                odd += result is None
                if result:
                    yield result
            if odd:
                text = say(
                    "Lines of {path} that are no results, and were left out: {n:,}. A results "
                    "file is plain JSON Lines, each with a custom_id and a response or an error.",
                    path=path,
                    n=odd,
                )
                note(text)

    def write(self, model: Model, custom_id: str, body: dict[str, Any]) -> None:
        """Two items with the same text make the same call, and an id may be given only once."""
        if not self._ids.add(custom_id.rpartition("-")[2]):
            return
        line = redact(openai_batch.request_line(custom_id, body)).encode(errors="replace")
        draft = self._draft_for(model, len(line))
        draft.file.write(line)
        draft.content.update(line)
        draft.calls, draft.size = draft.calls + 1, draft.size + len(line)
        self.written += 1

    def publish(self, note: Callable[[str], None]) -> list[Path]:
        """Put this pass's calls in place of the last's. A kill leaves only whole files in sight."""
        files = {}
        for draft in self._drafts:
            draft.file.close()
            name = f"{draft.label}-{self._mark}-{draft.content.hexdigest()[:8]}.jsonl"
            files[self.calls_folder / name] = draft.path
        for earlier in self.calls_folder.glob(f"*-{self._mark}-{'?' * 8}.jsonl"):
            if not checksum_of(earlier).startswith(earlier.stem[-8:]):
                # Not in calls/, where it would be sent and paid for again.
                note(keep_a_copy(earlier, self.calls_folder.parent))
            earlier.unlink()
        for path, draft_path in files.items():
            draft_path.replace(path)
        return sorted(files)

    def close(self) -> None:
        """Clears away the drafts, those of a command that was killed too."""
        for draft in self._drafts:
            draft.file.close()
        for path in self.calls_folder.glob(f".{self._mark}-*.part"):
            path.unlink()

    def _draft_for(self, model: Model, size: int) -> _Draft:
        """A service takes one model a file."""
        draft = self._latest.get(model.spec)
        if (
            draft is None
            or draft.calls >= openai_batch.CALLS_A_FILE
            or draft.size + size > openai_batch.BYTES_A_FILE
        ):
            path = self.calls_folder / f".{self._mark}-{len(self._drafts)}.part"
            label = re.sub(r"[^\w.-]+", "_", model.name, flags=re.ASCII)[-80:].lstrip(".-")
            draft = self._latest[model.spec] = _Draft(label, path, path.open("wb"))
            self._drafts.append(draft)
        return draft
