"""Prices, the count of what was used, and the caps on it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache

from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError, Stopped
from medmagi.models.naming import Model
from medmagi.results import Usage

# What a reply is expected to take, before any has been seen.
EXPECTED_OUTPUT_TOKENS = 1000


def price_of(model: Model, input_tokens: int, output_tokens: int) -> float | None:
    """US dollars, or None when the price is unknown."""
    options = model.options
    if options.input_price is not None and options.output_price is not None:
        rates = options.input_price, options.output_price
    elif model.on_providers_own_service and (listed := _listed_rates(model.provider, model.name)):
        rates = listed
    else:
        return None
    return (rates[0] * input_tokens + rates[1] * output_tokens) / 1e6


@cache
def _listed_rates(provider: str, name: str) -> tuple[float, float] | None:
    """Dollars per million tokens, from the list inside the genai-prices package."""
    import genai_prices

    sample = genai_prices.Usage(input_tokens=1000, output_tokens=1000)
    try:
        price = genai_prices.calc_price(sample, name, provider_id=provider)
    except LookupError:
        return None
    return float(price.input_price) * 1000, float(price.output_price) * 1000


@dataclass
class Meter:
    """Counts usage. What a part of a job uses is counted in its `parent` as well."""

    parent: "Meter | None" = None
    calls: int = 0
    cached_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    hosts: set[str] = field(default_factory=set)

    def add(self, **counts: int) -> None:
        for name, count in counts.items():
            setattr(self, name, getattr(self, name) + count)
        if self.parent:
            self.parent.add(**counts)

    def add_cost(self, cost: float | None) -> None:
        self.cost = None if cost is None or self.cost is None else self.cost + cost
        if self.parent:
            self.parent.add_cost(cost)

    def add_host(self, host: str) -> None:
        self.hosts.add(host)
        if self.parent:
            self.parent.add_host(host)

    def usage(self, seconds: float = 0.0) -> Usage:
        return Usage(
            calls=self.calls,
            cached_calls=self.cached_calls,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            cost=None if self.cost is None else round(self.cost, 8),
            seconds=round(seconds, 3),
            hosts=sorted(self.hosts),
        )


class Caps:
    """Admits a call only if it and all those in flight would stay within the caps."""

    def __init__(self, settings: Settings, spent: Meter) -> None:
        self._settings = settings
        self._spent = spent
        self._in_flight: list[tuple[int, float]] = []
        self._landed = asyncio.Event()
        self._largest: dict[str, tuple[int, int]] = {}

    def require_price(self, model: Model) -> None:
        if self._settings.max_cost is not None and price_of(model, 0, 0) is None:
            raise InputError(
                f"The price of {model.name} is unknown, so a cost cap cannot hold. Set its "
                "input_price and output_price in medmagi.toml, or use --max-calls or --max-tokens."
            )

    def notes(self) -> list[str]:
        if not (flag := self._broken_by(0, 0.0)):
            return []
        passed = say(
            "Replies ran longer than expected and passed {flag}. Set max_output_tokens to hold it.",
            flag=flag,
        )
        return [passed]

    def observe(self, model: Model, input_tokens: int, output_tokens: int) -> None:
        most_in, most_out = self._largest.get(model.spec, (0, 0))
        self._largest[model.spec] = max(most_in, input_tokens), max(most_out, output_tokens)

    @asynccontextmanager
    async def admit(self, model: Model, prompt_tokens: int) -> AsyncIterator[None]:
        """Hold room for one call, or raise Stopped when there will never be any."""
        while cap := self._blocking(reserved := self._reservation(model, prompt_tokens)):
            if not self._in_flight or cap == "--max-calls":
                raise Stopped(
                    say("Stopped at the cap set by {flag}. Raise it to go further.", flag=cap)
                )
            # Calls in flight may turn out cheaper than was held for them.
            self._landed.clear()
            await self._landed.wait()
        self._in_flight.append(reserved)
        try:
            yield
        finally:
            self._in_flight.remove(reserved)
            self._landed.set()

    def _reservation(self, model: Model, prompt_tokens: int) -> tuple[int, float]:
        most_in, most_out = self._largest.get(model.spec, (0, EXPECTED_OUTPUT_TOKENS))
        tokens = max(most_in, prompt_tokens), model.options.max_output_tokens or most_out
        priced = self._settings.max_cost is not None
        return sum(tokens), (price_of(model, *tokens) or 0.0) if priced else 0.0

    def _blocking(self, reserved: tuple[int, float]) -> str | None:
        most_calls, held = self._settings.max_calls, [*self._in_flight, reserved]
        if most_calls is not None and self._spent.calls >= most_calls:
            return "--max-calls"
        return self._broken_by(sum(tokens for tokens, _ in held), sum(cost for _, cost in held))

    def _broken_by(self, more_tokens: int, more_cost: float) -> str | None:
        settings, spent = self._settings, self._spent
        tokens = spent.input_tokens + spent.output_tokens + more_tokens
        if settings.max_tokens is not None and tokens > settings.max_tokens:
            return "--max-tokens"
        cost = round((spent.cost or 0.0) + more_cost, 9)
        return "--max-cost" if settings.max_cost is not None and cost > settings.max_cost else None
