"""Prices, and the count of what was used."""

import math
from dataclasses import dataclass, field
from functools import cache

from medmagi.models.naming import Model
from medmagi.results import Usage

# The room that a prompt leaves for the reply in a small context.
EXPECTED_OUTPUT_TOKENS = 1000
# The limit on a reply where one is needed, and the user has set none.
USUAL_OUTPUT_LIMIT = 8192
# Long prompts have higher rates, from sizes that are multiples of this.
_TIER_TOKENS = 8000


def price_of(model: Model, input_tokens: int, output_tokens: int) -> float | None:
    """US dollars, or None when the price is unknown."""
    options = model.options
    size = _TIER_TOKENS * max(1, math.ceil(input_tokens / _TIER_TOKENS))
    if options.input_price is not None and options.output_price is not None:
        rates = options.input_price, options.output_price
    elif model.on_providers_own_service and (
        listed := _listed_rates(model.provider, model.name, size)
    ):
        rates = listed
    else:
        return None
    return (rates[0] * input_tokens + rates[1] * output_tokens) / 1e6


@cache
def _listed_rates(provider: str, name: str, size: int) -> tuple[float, float] | None:
    """Dollars per million tokens, from the list inside the genai-prices package."""
    import genai_prices

    sample = genai_prices.Usage(input_tokens=size, output_tokens=1000)
    try:
        price = genai_prices.calc_price(sample, name, provider_id=provider)
    except LookupError:
        return None
    return float(price.input_price * 1_000_000 / size), float(price.output_price) * 1000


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
