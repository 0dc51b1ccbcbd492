"""How a step calls a model, and the next one if that is down."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, Self, TypeVar

from medmagi.core import prompts
from medmagi.core.language import current_language, say
from medmagi.core.settings import Settings
from medmagi.core.stopping import StopSwitch
from medmagi.errors import SETTLED, ModelError
from medmagi.events import Listener, ignore
from medmagi.files.textfile import read_text
from medmagi.models.gateway import Gateway, Reply, ReplyCache
from medmagi.models.naming import split_spec
from medmagi.models.prompt import Prompt
from medmagi.models.spend import Meter

T = TypeVar("T")


class Completer(Protocol):
    async def complete(
        self, model: str, prompt: Prompt, read: Callable[[str], T], *, slot: str
    ) -> Reply[T]: ...


@dataclass(frozen=True)
class Caller:
    settings: Settings
    models: Gateway
    cache: ReplyCache
    meter: Meter
    stop: StopSwitch
    emit: Listener
    note: Callable[[str], None]
    """Adds a remark to the result."""
    through: Completer | None = None
    """Takes the calls in its place, such as to account for each one."""
    in_batch: bool = False
    """Whether it works on one item of many."""

    async def complete(
        self, model: str, prompt: Prompt, read: Callable[[str], T], *, slot: str
    ) -> Reply[T]:
        """Ask a model and `read` its reply, or raise a CallError.

        `read` raises Unreadable for a reply without an answer. `slot` names the caller, such as
        a seat in a round, so that two callers with one prompt never share a cached reply.
        """
        if self.through:
            return await self.through.complete(model, prompt, read, slot=slot)
        async with self.stop.guard():
            return await self.models.complete(model, prompt, read, slot, self)

    def prompt(self, name: str, /, **values: object) -> str:
        """Filled in, in the current language. A file of that name in the user's folder wins."""
        own = self.own_prompt(name)
        template = read_text(own) if own else prompts.packaged(f"{current_language()}/{name}.txt")
        language = "English" if self.settings.language else "the language of the question"
        return prompts.filled(template, language=language, **values)

    def own_prompt(self, name: str) -> Path | None:
        folder = self.settings.prompts
        path = folder / current_language() / f"{name}.txt" if folder else None
        return path if path and path.is_file() else None

    def part(self) -> Self:
        """With no listener, and a count of its own."""
        return replace(self, emit=ignore, meter=Meter(parent=self.meter))


@dataclass(frozen=True)
class Failover:
    """Models in order of preference. One that is found down is not waited for again."""

    caller: Caller
    models: Sequence[str]
    down: set[str] = field(default_factory=set)

    @property
    def standing(self) -> Sequence[str]:
        return [model for model in self.models if model not in self.down] or self.models[-1:]

    async def complete(
        self, prompt: Prompt, read: Callable[[str], T], *, slot: str, insist: bool = False
    ) -> tuple[str, Reply[T]]:
        """The model that replied, and its reply. `insist` also passes over a useless reply."""
        *earlier, last = self.standing
        for model in earlier:
            try:
                return model, await self.caller.complete(model, prompt, read, slot=slot)
            except ModelError as error:
                if error.failure not in SETTLED:
                    self.down.add(model)
                elif not insist:
                    raise
                name = split_spec(model)[1]
                self.caller.note(
                    say("The next model stood in for {name}. {error}", name=name, error=error)
                )
        return last, await self.caller.complete(last, prompt, read, slot=slot)
