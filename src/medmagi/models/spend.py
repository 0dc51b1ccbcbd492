"""Prices, and the count of what was used."""

import math
from dataclasses import dataclass, field
from functools import cache
from operator import mul

from medmagi.models.dialect import Completion
from medmagi.models.naming import Model
from medmagi.results import Usage

# The room that a prompt leaves for the reply in a small context.
EXPECTED_OUTPUT_TOKENS = 1000
# The limit on a reply where one is needed, and the user has set none.
USUAL_OUTPUT_LIMIT = 8192
# Long prompts have higher rates, from sizes that are multiples of this.
_TIER_TOKENS = 8000


def price_of(
    model: Model, input_tokens: int, output_tokens: int, cached: int = 0, stored: int = 0
) -> float | None:
    """US dollars, or None when the price is unknown.

    `cached` and `stored` are the input tokens that were read from a cache, and written to it.
    """
    options = model.options
    size = _TIER_TOKENS * max(1, math.ceil(input_tokens / _TIER_TOKENS))
    if options.input_price is not None and options.output_price is not None:
        return (options.input_price * input_tokens + options.output_price * output_tokens) / 1e6
    rates = (
        _listed_rates(model.provider, model.name, size) if model.on_providers_own_service else ()
    )
    counts = max(0, input_tokens - cached - stored), cached, stored, output_tokens
    return sum(map(mul, rates, counts)) if rates else None


@cache
def _listed_rates(provider: str, name: str, size: int) -> tuple[float, ...]:
    """Dollars a token: read, read from the cache, written to it, and written."""
    from genai_prices import Usage, calc_price

    kinds = [{}, {"cache_read_tokens": size}, {"cache_write_tokens": size}]
    samples = [Usage(input_tokens=size, output_tokens=1000, **kind) for kind in kinds]
    try:
        prices = [calc_price(sample, name, provider_id=provider) for sample in samples]
    except LookupError:
        return ()
    return *(float(p.input_price / size) for p in prices), float(prices[0].output_price / 1000)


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

    def add_reply(self, model: Model, reply: Completion) -> None:
        read, written = reply.input_tokens, reply.output_tokens
        self.add(input_tokens=read, output_tokens=written)
        self.add_cost(price_of(model, read, written, reply.cached_tokens, reply.stored_tokens))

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
