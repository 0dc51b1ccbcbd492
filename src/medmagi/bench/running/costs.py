"""Records what each model call cost, so that caching and resuming change no reported cost."""

from collections.abc import Callable
from typing import TypeVar

from medmagi.batch import digest
from medmagi.errors import SETTLED, CallError, Failure, ModelError
from medmagi.models import Caller, Prompt, Reply, estimate_tokens
from medmagi.models.spend import price_of
from medmagi.results import Frozen
from medmagi.store.items import Items

T = TypeVar("T")


class _Call(Frozen):
    cost: float | None
    failure: Failure | None = None
    error: str = ""
    reply: str = ""


class CostTracker:
    """Takes one question's calls, and notes each as it lands.

    The reply cache keeps no failure. So an unreadable reply is kept here, for this run only, or a
    question that was killed halfway would pay for it again.
    """

    def __init__(self, caller: Caller, items: Items) -> None:
        self._plain, self._items = caller, items
        self.costs: dict[str, float | None] = {}
        """By slot."""
        self.errors: list[CallError] = []

    async def complete(
        self, model: str, prompt: Prompt, read: Callable[[str], T], *, slot: str
    ) -> Reply[T]:
        try:
            return await self._priced(model, prompt, read, slot)
        except CallError as error:
            self.errors.append(error)
            raise

    async def _priced(
        self, model: str, prompt: Prompt, read: Callable[[str], T], slot: str
    ) -> Reply[T]:
        key = digest([[model, slot, prompt.system, prompt.user]])
        known = [(own, _Call.model_validate_json(saved)) for own, saved in self._items.calls(key)]
        for own, call in known:
            if own and call.failure:
                self.costs[slot] = call.cost
                error = ModelError(call.failure, call.error)
                error.reply = call.reply
                raise error
        reply = await self._noted(key, model, prompt, read, slot)
        if slot not in self.costs:
            paid = [call.cost for _, call in known if not call.failure]
            tokens = prompt.tokens, estimate_tokens(reply.text)
            self.costs[slot] = (
                paid[0] if paid else price_of(self._plain.models.model(model), *tokens)
            )
        return reply

    async def _noted(
        self, key: str, model: str, prompt: Prompt, read: Callable[[str], T], slot: str
    ) -> Reply[T]:
        asking = self._plain.part()

        def note(call: _Call) -> None:
            self.costs[slot] = call.cost
            if call.failure or call.cost is not None:
                self._items.put_call(key, call.model_dump_json(exclude_defaults=True))

        def read_and_note(text: str) -> T:
            # Before the reply is cached, so that no kill can leave a reply without its cost.
            value = read(text)
            if asking.meter.calls:
                note(_Call(cost=asking.meter.cost))
            return value

        try:
            return await asking.complete(model, prompt, read_and_note, slot=slot)
        except ModelError as error:
            cost = self.costs[slot] = asking.meter.cost
            if error.failure in SETTLED:
                note(_Call(cost=cost, failure=error.failure, error=str(error), reply=error.reply))
            raise
