"""The caps on calls, tokens and money. Each call's worst case is set aside before it starts."""

import asyncio
import json
from bisect import bisect_left
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from medmagi.core.language import joined, say
from medmagi.core.settings import Settings
from medmagi.core.steps import note_cap
from medmagi.errors import InputError, ModelError, Stopped
from medmagi.models.dialect import Completion
from medmagi.models.naming import Model
from medmagi.models.prompt import Prompt
from medmagi.models.spend import Meter, price_of

# What a server's chat template adds to a prompt.
_TEMPLATE_TOKENS = 128
# With less room than this, a call would most likely pay for a reply that is cut off.
_LEAST_OUTPUT_LIMIT = 200


@dataclass(eq=False)
class Hold:
    """The most that one call can use. Its request must carry the output limit."""

    model: Model
    input_tokens: int
    output_limit: int | None
    """None only where neither a cap nor the user sets one."""
    tokens: int = 0
    cost: float = 0.0
    squeezed_by: str | None = None
    """The cap, if the limit is merely what was left under it."""


class Caps:
    def __init__(self, settings: Settings, spent: Meter) -> None:
        self._settings, self._spent = settings, spent
        self._in_flight: set[Hold] = set()
        self._landed = asyncio.Event()
        self._unseen_tokens, self._unseen_cost = 0, 0.0
        """What may have been billed without being reported, as for a call that timed out."""
        self._overruns: dict[str, tuple[int, int]] = {}
        """By model: the tokens that it read beyond its prompt, and wrote despite its limit."""

    @property
    def limits_replies(self) -> bool:
        return self._settings.max_tokens is not None or self._settings.max_cost is not None

    def require_price(self, model: Model) -> None:
        if self._settings.max_cost is not None and price_of(model, 0, 0) is None:
            raise InputError(
                say(
                    "The price of {name} is unknown, so a cost cap cannot hold. Set its "
                    "input_price and output_price in medmagi.toml, or use --max-calls or "
                    "--max-tokens.",
                    name=model.name,
                )
            )

    def notes(self) -> list[str]:
        if not (flag := self._passed(0, 0.0)):
            return []
        return [say("A server used more tokens than it was allowed, and passed {flag}.", flag=flag)]

    @asynccontextmanager
    async def admit(self, model: Model, prompt: Prompt, limit: int | None) -> AsyncIterator[Hold]:
        """Hold room for one call, or raise Stopped when there will never be any."""
        most_read = _most_tokens(prompt) if self.limits_replies else 0
        while True:
            if (most := self._settings.max_calls) is not None and self._spent.calls >= most:
                raise stopped_at("--max-calls")
            hold = self._worst_case(model, most_read, limit)
            if not self._blocking(hold):
                break
            if not self._in_flight:
                hold = self._squeezed(model, most_read, limit or 0)
                break
            # Calls in flight mostly turn out cheaper than was held for them.
            self._landed.clear()
            await self._landed.wait()
        self._in_flight.add(hold)
        try:
            yield hold
        except BaseException as error:
            if not (isinstance(error, ModelError) and error.is_free):
                self._unseen_tokens += hold.tokens
                self._unseen_cost += hold.cost
            raise
        finally:
            self._in_flight.remove(hold)
            self._landed.set()

    def settle(self, hold: Hold, completion: Completion, read: int, written: int) -> None:
        """`read` and `written` are what the meter counted: estimates, if the server gave none."""
        if not self.limits_replies or hold.output_limit is None:
            return
        size = len(f"{completion.text}{completion.reasoning}".encode(errors="replace"))
        most_read = completion.input_tokens or hold.input_tokens
        most_written = completion.output_tokens or max(written, min(size, hold.output_limit))
        self._unseen_tokens += most_read + most_written - read - written
        self._unseen_cost += self._cost(hold.model, most_read, most_written)
        self._unseen_cost -= self._cost(hold.model, read, written)
        more_read, longest = self._overruns.get(hold.model.spec, (0, 0))
        self._overruns[hold.model.spec] = (
            more_read + max(0, read - hold.input_tokens),
            max(longest, written) if written > hold.output_limit else longest,
        )

    def _worst_case(self, model: Model, most_read: int, limit: int | None) -> Hold:
        more_read, longest = self._overruns.get(model.spec, (0, 0))
        read, written = most_read + more_read, max(limit or 0, longest)
        if not self.limits_replies:
            return Hold(model, read, limit)
        return Hold(model, read, limit, read + written, self._cost(model, read, written))

    def _squeezed(self, model: Model, most_read: int, limit: int) -> Hold:
        """The call with the longest reply that still fits. The user's own limit is not lowered."""
        least = model.options.max_output_tokens or min(limit, _LEAST_OUTPUT_LIMIT)
        if flag := self._blocking(self._worst_case(model, most_read, least)):
            raise Stopped(self._no_room(flag, self._worst_case(model, most_read, least)))
        too_long = bisect_left(
            range(limit + 1),
            True,
            lo=least,
            key=lambda tokens: bool(self._blocking(self._worst_case(model, most_read, tokens))),
        )
        flag = self._blocking(self._worst_case(model, most_read, too_long))
        return replace(self._worst_case(model, most_read, too_long - 1), squeezed_by=flag)

    def _no_room(self, flag: str, hold: Hold) -> str:
        tokens = say("{n:,} tokens", n=hold.tokens)
        need = f"${hold.cost:.4g}" if flag == "--max-cost" else tokens
        parts = [str(stopped_at(flag)), say("The next call could take {need}.", need=need)]
        if hold.model.options.max_output_tokens:
            parts.append(say("A lower max_output_tokens would need less."))
        if self._unseen_tokens:
            parts.append(say("Calls that reported no usage were counted at their worst."))
        return joined(*parts, between=" ")

    def _cost(self, model: Model, read: int, written: int) -> float:
        """At worst, since a provider may write any prompt to its cache, for a surcharge."""
        if self._settings.max_cost is None:
            return 0.0
        return max(price_of(model, read, written, stored=each) or 0.0 for each in (0, read))

    def _blocking(self, hold: Hold) -> str | None:
        if not self.limits_replies:
            return None
        held = [*self._in_flight, hold]
        return self._passed(
            self._unseen_tokens + sum(each.tokens for each in held),
            self._unseen_cost + sum(each.cost for each in held),
        )

    def _passed(self, more_tokens: int, more_cost: float) -> str | None:
        settings, spent = self._settings, self._spent
        tokens = spent.input_tokens + spent.output_tokens + more_tokens
        if settings.max_tokens is not None and tokens > settings.max_tokens:
            return "--max-tokens"
        cost = round((spent.cost or 0.0) + more_cost, 9)
        return "--max-cost" if settings.max_cost is not None and cost > settings.max_cost else None


def _most_tokens(prompt: Prompt) -> int:
    """No tokenizer makes more than one token of a byte."""
    text = f"{prompt.system}{prompt.user}{json.dumps(prompt.schema or '')}"
    return len(text.encode(errors="replace")) + _TEMPLATE_TOKENS


def stopped_at(flag: str) -> Stopped:
    note_cap()
    return Stopped(say("Stopped at a spending cap. To go further, raise {flag}.", flag=flag))
