"""Shows the estimate of calls and cost with which `screen` and `bench` begin."""

import sys
from typing import Annotated

import typer
from pydantic_core import to_jsonable_python

from medmagi.batch import Estimate
from medmagi.cli.options import Invocation
from medmagi.cli.running import print_json
from medmagi.core.language import say
from medmagi.report.lines import one_line

EstimateOnly = Annotated[
    bool, typer.Option("--estimate", help="Show the calls and cost to expect, and stop.")
]


def announce(
    invocation: Invocation, estimate: Estimate | dict[str, Estimate], *, only: bool
) -> None:
    """Show the estimate on stderr. With `only` it is the command's result, and the command ends.

    A table has one for each set-up.
    """
    if isinstance(estimate, dict):
        text = "\n".join(f"{one_line(name)}: {_describe(own)}" for name, own in estimate.items())
    else:
        text = _describe(estimate)
    if only and invocation.json:
        print_json(to_jsonable_python(estimate))
    else:
        print(text, file=sys.stdout if only else sys.stderr, flush=True)
    if only:
        raise typer.Exit


def _describe(estimate: Estimate) -> str:
    calls = _span(f"{estimate.least_calls:,}", f"{estimate.most_calls:,}")
    if estimate.least_cost is None or estimate.most_cost is None:
        cost = say("cost unknown")
        if estimate.unpriced:
            named = say("price unknown for {models}", models=", ".join(estimate.unpriced))
            cost = f"{cost} ({one_line(named)})"
    else:
        dollars = _span(f"${estimate.least_cost:,.2f}", f"${estimate.most_cost:,.2f}")
        cost = say("about {dollars}", dollars=dollars)
    text = say(
        "Estimate: {items:,} to do, {calls} calls, {cost}.",
        items=estimate.items,
        calls=calls,
        cost=cost,
    )
    resumed = say("Resuming, with {n:,} done.", n=estimate.already_done)
    return f"{resumed} {text}" if estimate.already_done else text


def _span(least: str, most: str) -> str:
    return least if least == most else say("{least} to {most}", least=least, most=most)
