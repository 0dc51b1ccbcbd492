"""What the commands that run a batch share: the estimate that comes first, and their flags."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from medmagi.batch import Estimate
from medmagi.cli.options import Invocation
from medmagi.cli.running import print_json
from medmagi.core.language import say, speaking
from medmagi.report.lines import one_line

EstimateOnly = Annotated[
    bool, typer.Option("--estimate", help="Show the calls and cost to expect, and stop.")
]
Restart = Annotated[
    bool, typer.Option("--restart", help="Begin a new run in place of resuming the earlier one.")
]
BatchFolder = Annotated[
    Path | None,
    typer.Option(
        "--batch",
        metavar="FOLDER",
        help="Call no model: write batch files to FOLDER/calls, and read FOLDER/results.",
    ),
]


def announce(invocation: Invocation, estimate: Estimate, *, only: bool) -> None:
    """Show the estimate on stderr. With `only` it is the command's result, and the command ends."""
    with speaking(invocation.settings().language or "en"):
        text = describe(estimate)
    if only and invocation.json:
        print_json(estimate.model_dump(mode="json"))
    else:
        print(text, file=sys.stdout if only else sys.stderr, flush=True)
    if only:
        raise typer.Exit


def describe(estimate: Estimate) -> str:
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
