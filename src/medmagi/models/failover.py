"""Asking the next model when one is down."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from medmagi.core.language import say
from medmagi.errors import SETTLED, ModelError
from medmagi.models.caller import Caller
from medmagi.models.gateway import Reply
from medmagi.models.naming import split_spec
from medmagi.models.prompt import Prompt

T = TypeVar("T")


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
