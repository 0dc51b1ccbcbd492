"""What a step needs in order to ask a model, and asking the next model when one is down."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from medmagi.errors import Failure, ModelError
from medmagi.events import Listener
from medmagi.language import say
from medmagi.models.gateway import Reply
from medmagi.models.naming import split_spec
from medmagi.models.prompt import Prompt

T = TypeVar("T")

# These are what a model made of one request. After any other failure it counts as down.
SETTLED: frozenset[Failure] = frozenset({"unreadable", "truncated", "filtered", "too_long"})


class Caller(Protocol):
    emit: Listener

    async def complete(
        self, model: str, prompt: Prompt, read: Callable[[str], T], *, slot: str
    ) -> Reply[T]: ...

    def prompt(self, name: str, /, **values: object) -> str: ...

    def has_own_prompt(self, name: str) -> bool: ...

    def note(self, message: str) -> None: ...

    def part(self) -> "Caller": ...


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
