"""Estimates the calls and cost of a batch before it starts."""

from collections.abc import Collection, Sequence

from medmagi.models import Caller
from medmagi.models.spend import price_of
from medmagi.panel import Member, Rules
from medmagi.results import Frozen

# A reasoned answer of a few paragraphs. Models that think at length write several times this.
TYPICAL_REPLY_TOKENS = 400


class Estimate(Frozen):
    """The least is when the seats always agree at once, and the most when they never do."""

    items: int
    already_done: int = 0
    least_calls: int
    most_calls: int
    least_cost: float | None
    most_cost: float | None
    """US dollars; null when a model's price is unknown."""
    unpriced: tuple[str, ...] = ()
    """Those models."""


def sum_of(parts: Sequence[Estimate], *, items: int, already_done: int = 0) -> Estimate:
    """For seats that each have their own share of the items left."""
    return Estimate(
        items=items,
        already_done=already_done,
        least_calls=sum(part.least_calls for part in parts),
        most_calls=sum(part.most_calls for part in parts),
        least_cost=_cost([([part.least_cost], 1) for part in parts]),
        most_cost=_cost([([part.most_cost], 1) for part in parts]),
        unpriced=tuple(dict.fromkeys(name for part in parts for name in part.unpriced)),
    )


def estimate(
    caller: Caller,
    members: Sequence[Member],
    rules: Rules,
    *,
    items: int,
    prompt_tokens: int,
    already_done: int = 0,
    reply_tokens: int = TYPICAL_REPLY_TOKENS,
    recorded: Collection[str] = (),
    may_split: int | None = None,
) -> Estimate:
    """For `items` still to do, whose first prompts average `prompt_tokens`.

    The `recorded` seats cost nothing in round 1. When that is all of them, `may_split` says on
    how many items they are known to differ.
    """

    unpriced: dict[str, None] = {}

    def price(model: str, tokens: int) -> float | None:
        resolved = caller.models.model(model)
        longest = resolved.options.max_output_tokens or reply_tokens
        if (dollars := price_of(resolved, tokens, min(reply_tokens, longest))) is None:
            unpriced[resolved.name] = None
        return dollars

    def blind(seats: Sequence[Member]) -> list[float | None]:
        return [price(m.model, prompt_tokens) for m in seats if m.name not in recorded]

    with_opinions = prompt_tokens + reply_tokens * len(members)
    later_rounds = rules.rounds - 1 if len(members) > 1 else 0
    debate = [price(m.model_in(2), with_opinions) for m in members] if later_rounds else []
    first = blind(members[: rules.asked_first(members)])
    split = items if may_split is None else may_split
    least = [(first, items), (debate, may_split or 0)]
    most = [(blind(members), items), (debate, split * later_rounds)]
    return Estimate(
        items=items,
        already_done=already_done,
        least_calls=sum(len(prices) * times for prices, times in least),
        most_calls=sum(len(prices) * times for prices, times in most),
        least_cost=_cost(least),
        most_cost=_cost(most),
        unpriced=tuple(unpriced) if _cost(most) is None else (),
    )


def _cost(rounds: Sequence[tuple[Sequence[float | None], int]]) -> float | None:
    paid = [(price, times) for prices, times in rounds if times for price in prices]
    if any(price is None for price, _ in paid):
        return None
    return round(sum((price or 0.0) * times for price, times in paid), 6)
