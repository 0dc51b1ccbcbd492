"""A review as it lasts: one run in the store, and a folder with its setup and its exports."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from medmagi.core.language import say
from medmagi.core.redaction import redact
from medmagi.core.settings import Settings
from medmagi.errors import InputError, StoreError
from medmagi.files.output import replacing
from medmagi.results import Frozen
from medmagi.review.record_store import Export
from medmagi.review.screening.request import ScreenRequest
from medmagi.store import Store
from medmagi.store.items import ScratchStore
from medmagi.store.reviews import ReviewRows
from medmagi.store.runs import REVIEWS, new_run_id

SETUP_FILE = "setup.json"
_RECORDS_FILE = "records.json"
ASKED = {"include", "exclude", "text_column", "titles_alone", "majority", "one_model_excludes"}
"""The parts of a request that a review keeps."""

Seats = dict[str, tuple[str, str]]
"""By the key that a seat's votes are stored under: its name, and its model's."""


class SavedPilot(Frozen):
    """Its records, by their keys."""

    at_random: list[str]
    likely: list[str]
    known: list[str]
    not_found: list[str]
    labels: dict[str, bool]


class Setup(Frozen):
    format_version: Literal[3] = 3
    run: str = ""
    created: str = ""
    exports: tuple[Export, ...] = ()
    """Their paths start from the review's folder."""
    include: list[str] = Field(default_factory=list)
    exclude: list[str] = Field(default_factory=list)
    text_column: list[str] = Field(default_factory=list)
    titles_alone: bool = False
    majority: bool = False
    one_model_excludes: bool = False
    earlier_criteria: tuple[tuple[str, str], ...] = ()
    """Those that have votes to come back to."""
    models: tuple[str, ...] = ()
    seats: Seats = Field(default_factory=dict)
    pilots: dict[str, SavedPilot] = Field(default_factory=dict)
    """The latest under each of the criteria."""
    has_begun: bool = False
    """Whether more than a pilot was run. Records that come later are an update."""
    blind: bool = False
    outs: tuple[str, ...] = ()
    """The files that commands wrote it to, by which they find it again."""

    @property
    def request(self) -> ScreenRequest:
        return ScreenRequest(**self.model_dump(include=ASKED))


class SavedReview(ReviewRows):
    """Under --no-save it has no folder, and its store ends with the process."""

    def __init__(self, store: Store, folder: Path | None, setup: Setup) -> None:
        super().__init__(store, setup.run)
        self.folder, self.setup, self._path = folder, setup, folder and folder / SETUP_FILE
        self._stamp = last_saved(self._path)

    @classmethod
    def new(cls, settings: Settings, store: Store, run_id: str | None = None) -> Self:
        """Nothing is written until it is saved."""
        created = datetime.now(UTC).isoformat(timespec="seconds")
        setup = Setup(run=run_id or new_run_id(), created=created)
        if not settings.save:
            return cls(ScratchStore(), None, setup)
        return cls(store, settings.home / REVIEWS / setup.run, setup)

    @classmethod
    def read(cls, store: Store, folder: Path) -> Self:
        stamp = last_saved(folder / SETUP_FILE)  # first, so that a change during the reading shows
        try:
            setup = Setup.model_validate(json.loads((folder / SETUP_FILE).read_bytes()))
        except (OSError, ValueError):
            raise damaged() from None
        saved = cls(store, folder, setup)
        saved._stamp = stamp
        return saved

    @classmethod
    def all(cls, store: Store) -> Iterator[Self]:
        """Those that can be read, newest first."""
        query = "SELECT folder FROM runs WHERE folder NOT NULL ORDER BY created DESC, rowid DESC"
        for (name,) in store.execute(query):
            with suppress(StoreError):
                yield cls.read(store, store.path.parent / REVIEWS / name)

    @property
    def exports(self) -> list[Export]:
        """The review's own copies."""
        folder = self.folder or Path()
        return [each.model_copy(update={"path": folder / each.path}) for each in self.setup.exports]

    @property
    def is_running(self) -> bool:
        """In this process or another."""
        return self.store.has_run(self.run_id) and self.store.find(self.run_id).state == "running"

    @property
    def is_stale(self) -> bool:
        """Whether it was saved or deleted elsewhere since it was read."""
        return last_saved(self._path) != self._stamp

    def save(self, **changes: Any) -> None:
        self._check_current()
        setup = self.setup.model_copy(update=changes)
        # Not pydantic's own writer: a file's name may hold bytes that are not text.
        self._write(SETUP_FILE, setup.model_dump())
        self.setup, self._stamp = setup, last_saved(self._path)

    def save_exports(self, exports: Sequence[Export], **changes: Any) -> None:
        """Copy in those that are new, and drop the copies of those that they replace."""
        assert self.folder
        self._check_current()
        folder, earlier, kept = self.folder, self.setup.exports, []
        have = {(each.checksum, each.path.name): each.path for each in earlier}
        with _needing_room(folder):
            for each in (folder.parent.parent, folder.parent, folder):
                each.mkdir(mode=0o700, parents=True, exist_ok=True)
            for export in exports:
                name = export.path.name
                path = have.get((export.checksum, name)) or Path(export.checksum[:12], name)
                if not (folder / path).exists():
                    (folder / path).parent.mkdir(exist_ok=True)
                    with export.path.open("rb") as given, replacing(folder / path) as copy:
                        shutil.copyfileobj(given, copy)
                kept.append(export.model_copy(update={"path": path, "name": name}))
            self.save(exports=tuple(kept), **changes)
            for path in {each.path for each in earlier} - {each.path for each in kept}:
                (folder / path).unlink(missing_ok=True)

    def arrivals(self) -> dict[str, str]:
        """The key of each record, with the date of the update that brought it, if one did."""
        path = self.folder and self.folder / _RECORDS_FILE
        try:
            return dict(json.loads(path.read_bytes())["added"]) if path and path.exists() else {}
        except (OSError, ValueError, LookupError, TypeError):
            raise damaged() from None

    def save_arrivals(self, added: Mapping[str, str]) -> None:
        self._write(_RECORDS_FILE, {"format_version": 1, "added": added})

    def _check_current(self) -> None:
        """To save over that change would undo it, and could drop an export."""
        if self.is_stale:
            raise InputError(
                say("This review was changed elsewhere just now, so nothing was done. Try again.")
            )

    def _write(self, name: str, content: Mapping[str, Any]) -> None:
        if self.folder:
            with replacing(self.folder / name) as file:
                file.write(redact(json.dumps(content, default=str)).encode())


def last_saved(path: Path | None) -> tuple[int, ...] | None:
    """Differs once the file is saved again."""
    with suppress(OSError):
        if path and (status := path.stat()):
            return status.st_mtime_ns, status.st_size, status.st_ino
    return None


def damaged() -> StoreError:
    return StoreError(
        say("This screening is damaged, or was made by a newer medmagi. Upgrade medmagi.")
    )


@contextmanager
def _needing_room(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            say(
                "Cannot use {path}: {error}. Check the free space and permissions there, or "
                "set MEDMAGI_HOME to another folder.",
                path=folder,
                error=error.strerror,
            )
        ) from None
