"""The screenings that a server keeps, each in a folder of its own."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, Request
from starlette.datastructures import UploadFile

from medmagi.core.language import say
from medmagi.errors import InputError, StoreError
from medmagi.servers.catalog import Catalog
from medmagi.servers.runs import NoSuchRun
from medmagi.servers.web.screening.setup import SETUP_FILE, Setup
from medmagi.servers.web.screening.workspace import Workspace
from medmagi.store import Store
from medmagi.store.runs import new_run_id

_LONGEST_NAME = 60


class Workspaces:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.home = catalog.settings.home / "screenings"
        self._open: dict[str, Workspace] = {}
        self._opening = asyncio.Lock()

    def listed(self) -> list[tuple[str, Setup]]:
        """Newest first."""
        found = []
        for path in self.home.glob(f"*/{SETUP_FILE}") if self.catalog.settings.save else ():
            with suppress(StoreError):
                found.append((path.parent.name, Setup.read(path.parent)))
        return sorted(found, key=lambda pair: pair[1].created, reverse=True)

    async def get(self, screening_id: str) -> Workspace:
        self._folder(screening_id)  # it may have been deleted from a terminal
        if screening_id not in self._open:
            async with self._opening:
                folder = self._folder(screening_id)
                if screening_id not in self._open:
                    opening = asyncio.to_thread(Workspace, folder, Setup.read(folder), self.catalog)
                    self._open[screening_id] = await opening
        return self._open[screening_id]

    async def create(self, uploads: Sequence[UploadFile], setup: Setup) -> Workspace:
        """Nothing is kept unless every file can be read."""
        folder = self.home / new_run_id()
        try:
            workspace = await asyncio.to_thread(self._create, folder, uploads, setup)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._open[workspace.id] = workspace
        return workspace

    async def delete(self, screening_id: str) -> None:
        async with self._opening:
            folder = self._folder(screening_id)
            if workspace := self._open.pop(screening_id, None):
                await workspace.close()
            with closing(Store(self.catalog.settings.home)) as store:
                for run_id in Setup.read(folder).runs:
                    store.delete(run_id)
                store.delete_decisions(screening_id)
            shutil.rmtree(folder)

    async def close(self) -> None:
        await asyncio.gather(*(workspace.close() for workspace in self._open.values()))

    def _folder(self, screening_id: str) -> Path:
        is_an_id = self.catalog.settings.save and re.fullmatch("[0-9a-f]{10}", screening_id)
        if not (is_an_id and (self.home / screening_id / SETUP_FILE).exists()):
            raise NoSuchRun
        return self.home / screening_id

    def _create(self, folder: Path, uploads: Sequence[UploadFile], setup: Setup) -> Workspace:
        for each in (self.home.parent, self.home):
            with suppress(OSError):  # the upload says why
                each.mkdir(mode=0o700, parents=True, exist_ok=True)
        paths = [keep_upload(upload, folder / str(n)) for n, upload in enumerate(uploads, 1)]
        files = tuple(path.relative_to(folder).as_posix() for path in paths)
        created = datetime.now(UTC).isoformat(timespec="seconds")
        setup = setup.model_copy(update={"files": files, "created": created})
        workspace = Workspace(folder, setup, self.catalog)
        setup.write(folder)
        return workspace


def keep_upload(upload: UploadFile, folder: Path) -> Path:
    """Under the name that its owner knows it by, as far as that is safe in a path."""
    name = re.sub(r"[^\w .()+-]", "_", re.split(r"[/\\]", upload.filename or "")[-1])
    path = folder / (name[-_LONGEST_NAME:].strip(" .") or "upload")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
    except OSError as error:
        raise InputError(
            say("The file cannot be kept: {cause}. Make room on the server.", cause=error.strerror)
        ) from None
    return path


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.workspaces = workspaces = Workspaces(app.state.registry.catalog)
    yield
    await workspaces.close()


async def _workspaces(request: Request) -> Workspaces:
    workspaces: Workspaces = request.app.state.workspaces
    return workspaces


TheWorkspaces = Annotated[Workspaces, Depends(_workspaces)]


async def _workspace(screening_id: str, workspaces: TheWorkspaces) -> Workspace:
    workspace = await workspaces.get(screening_id)
    await workspace.notice_deletion()
    return workspace


TheWorkspace = Annotated[Workspace, Depends(_workspace)]
