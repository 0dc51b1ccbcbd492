"""One run of a job: holds its settings, connections and listener, and saves its result."""

import copy
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Self, TypeVar

from medmagi.core import prompts
from medmagi.core.connections import Connections
from medmagi.core.language import language_of, say, speaking
from medmagi.core.redaction import redact
from medmagi.core.settings import Settings
from medmagi.core.steps import StepLog
from medmagi.core.stopping import StopSwitch
from medmagi.errors import InputError, StoreError
from medmagi.events import Event, Listener, ignore
from medmagi.message import WITH_VALUES
from medmagi.models import Caller, Gateway
from medmagi.models.caller import Completer
from medmagi.models.spend import Meter
from medmagi.results import Result
from medmagi.store import Request, Store
from medmagi.store.request import keep_with
from medmagi.store.runs import new_run_id

if TYPE_CHECKING:
    import httpx2

R = TypeVar("R", bound=Result)


class Job:
    """Make one, then `await job.run(kind, title, work)` once.

    Only the function that runs a job takes it whole. Steps take its `caller`.
    """

    def __init__(
        self, settings: Settings, emit: Listener | None = None, run_id: str | None = None
    ) -> None:
        if settings.prompts and not settings.prompts.is_dir():
            raise InputError(
                say(
                    "There is no prompts folder {prompts}. Check the path.",
                    prompts=settings.prompts,
                )
            )
        self.settings = settings
        self.listener = emit or ignore
        self.run_id = run_id or new_run_id()
        self.stop = StopSwitch()
        self.steps = StepLog(self.stop)
        self.meter = Meter()
        self.store = Store(settings.home)
        self._notes: list[str] = []
        self._connections = Connections()
        self._through: Completer | None = None
        self._is_a_part = self._is_a_child = False
        self.models = Gateway(settings, self.meter, self._connections, self.emit)

    async def run(
        self,
        kind: str,
        title: str,
        work: Callable[[], Awaitable[R]],
        *,
        follows: str | None = None,
        step: str | None = None,
        **inputs: Any,
    ) -> R:
        """Do the work in the language of `title`, add usage and notes to its result, save it.

        `inputs` are what the job took besides its title. They are kept with its settings.
        `step` names the work of a job that reports no steps, such as a pilot.
        """
        started = time.monotonic()
        language = self.settings.language or language_of(title)
        try:
            running = self.store.running(self.run_id) if self.settings.save else nullcontext()
            with speaking(language), running, self.steps.recording():
                self._note_unused_prompts()
                request = Request.of(self.settings, **inputs)
                result = await self._recorded(kind, title, work, request, follows)
                usage = self.meter.usage(time.monotonic() - started)
                notes = list(dict.fromkeys([*result.notes, *self._notes, *self.models.notes()]))
                update = self.steps.record_of(result, step or kind)
                update |= {"language": language, "usage": usage, "notes": notes}
                result = self._saved(_without_keys(result.model_copy(update=update)))
                keep_with(result, request)
                return result
        finally:
            if not self._is_a_child:
                await self.close()

    @property
    def caller(self) -> Caller:
        return Caller(
            self.settings,
            self.models,
            _RunCache(self),
            self.meter,
            self.stop,
            self.emit,
            self.note,
            self._through,
            self._is_a_part,
        )

    def part(self, emit: Listener = ignore, through: Completer | None = None) -> Self:
        """The same job with its own listener and count, for one item of many."""
        part = copy.copy(self)
        part.listener, part.meter, part._through = emit, Meter(parent=self.meter), through
        part.steps, part._is_a_part = StepLog(self.stop, self.steps), True
        return part

    def child(self) -> Self:
        """A run of its own, under this one's caps and stop switch."""
        child = self.part(self.listener)
        child.run_id, child._notes, child._is_a_child = new_run_id(), [], True
        return child

    def emit(self, event: Event) -> None:
        self.listener(self.steps.heard(event))

    def note(self, message: str) -> None:
        """Add a remark to the result."""
        if message not in self._notes:
            self._notes.append(message)

    def http(self) -> "httpx2.AsyncClient":
        return self._connections.client()

    async def close(self) -> None:
        self.store.close()
        await self._connections.close()

    def _note_unused_prompts(self) -> None:
        folder = self.settings.prompts
        for path in sorted(folder.glob("??/*.txt")) if folder else ():
            if not prompts.is_packaged(path.name) and path != self.settings.first_prompt:
                self.note(
                    say(
                        "{path} was not used, as no prompt has that name. The search is planned "
                        "by plan.txt, and the answer written by write_combined.txt.",
                        path=path,
                    )
                )

    async def _recorded(
        self,
        kind: str,
        title: str,
        work: Callable[[], Awaitable[R]],
        request: Request,
        follows: str | None,
    ) -> R:
        if not self.settings.save:
            return await work()
        is_new = self.store.begin(self.run_id, kind, title, request, follows)
        try:
            return await work()
        except InputError:
            if is_new and not self.meter.calls:
                self.store.delete(self.run_id)
            raise

    def _saved(self, result: R) -> R:
        if not self.settings.save:
            return result
        saved = result.model_copy(update={"run_id": self.run_id})
        try:
            dumped = saved.model_dump_json(context=WITH_VALUES)
            self.store.finish(self.run_id, dumped, cancelled=self.stop.pressed)
        except StoreError as error:
            note = say("This run was not saved. {error}", error=error)
            return result.model_copy(update={"notes": [*result.notes, note]})
        return saved


def _without_keys(result: R) -> R:
    """A server may echo a key in its reply, and a user may paste one into a question."""
    try:
        dumped = result.model_dump_json(context=WITH_VALUES)
    except ValueError:  # a file's name may hold bytes that are not text
        dumped = json.dumps(result.model_dump(context=WITH_VALUES), default=str, ensure_ascii=False)
        return result.model_validate_json(redact(dumped).encode(errors="replace"))
    return result if (clean := redact(dumped)) == dumped else result.model_validate_json(clean)


class _RunCache:
    """The reply cache as one run sees it. With --no-save it is neither read nor written."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._on = job.settings.cache and job.settings.save

    def get(self, key: str) -> str | None:
        return self._job.store.cached_reply(key) if self._on else None

    def put(self, key: str, reply: str) -> None:
        try:
            if self._on:
                self._job.store.cache_reply(self._job.run_id, key, reply)
        except StoreError as error:
            # The reply is paid for, so a full disk must not lose it.
            self._job.note(say("Replies were not cached. {error}", error=error))
