"""The bench commands that make no call."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from medmagi.bench import commands
from medmagi.bench.commands import Paper
from medmagi.bench.question_set import Selection
from medmagi.bench.suites import Naming
from medmagi.cli.bench import shared
from medmagi.cli.options import Invocation, with_options
from medmagi.cli.running import NO_RESULT
from medmagi.files.settings.trust import SettingsFile
from medmagi.files.textfile import read_text
from medmagi.report.bench.files import Outputs


@with_options(shared.READING)
def score(
    invocation: Invocation,
    target: Annotated[str, typer.Argument(metavar="SUITE|RUN", help="A suite, or a run's id.")],
    recorded: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODEL", help="A recorded model or a file of answers. Several hold a vote."
        ),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Upstream's exact-match rule.")] = False,
    reparse: Annotated[bool, typer.Option("--reparse", help="Read the raw replies again.")] = False,
    years: shared.Years = None,
    limit: shared.Limit = None,
    seed: shared.Seed = 0,
    text_only: shared.TextOnly = False,
    changed: Annotated[
        bool, typer.Option("--changed", help="Only what debate changed, with the transcripts.")
    ] = False,
    column: shared.Columns = None,
    key_base: shared.KeyBase = None,
    html: shared.Html = None,
    export: shared.Export = None,
) -> None:
    """Score recorded answers, or a saved run, with no calls."""
    settings, outputs = invocation.settings(), Outputs(html, export)
    selection = Selection(tuple(years or ()), limit, seed, text_only)
    paper = Paper(target, selection, Naming.typed(column or (), key_base))
    result = commands.score(
        settings, paper, recorded or [], strict=strict, reparse=reparse, changed=changed
    )
    shared.show(invocation, result, outputs)
    raise typer.Exit(NO_RESULT if result.failed else 0)


@with_options(shared.READING)
def compare(
    invocation: Invocation,
    sides: Annotated[
        list[str],
        typer.Argument(metavar="A B...", help="Each a RUN, a RUN:SEAT, or a recorded model."),
    ],
    suite: Annotated[
        str | None, typer.Option(help="The suite of the recorded models. It may also go first.")
    ] = None,
    years: shared.Years = None,
    text_only: shared.TextOnly = False,
    column: shared.Columns = None,
    key_base: shared.KeyBase = None,
    html: shared.Html = None,
) -> None:
    """Set runs or recorded models side by side, question by question."""
    settings, outputs = invocation.settings(), Outputs(html)
    selection = Selection(tuple(years or ()), text_only=text_only)
    paper = Paper(suite, selection, Naming.typed(column or (), key_base))
    shared.show(invocation, commands.compare(settings, sides, paper), outputs)


@with_options(shared.READING)
def advise(
    invocation: Invocation,
    suite: shared.SuiteName,
    seat: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=MODEL]",
            help="A recorded model or a run to consider, and the model string that reaches it. "
            "Repeatable. [every recorded model]",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the advice as a medmagi.toml.")
    ] = None,
    years: shared.Years = None,
    text_only: shared.TextOnly = False,
    seed: Annotated[int, typer.Option(help="Sets the folds of the cross-validation.")] = 0,
    column: shared.Columns = None,
    key_base: shared.KeyBase = None,
    html: shared.Html = None,
) -> None:
    """From recorded answers, choose the seats, weights, fallback and cascade worth paying for."""
    settings, outputs = invocation.settings(), Outputs(html, config=out)
    selection = Selection(tuple(years or ()), text_only=text_only)
    paper = Paper(suite, selection, Naming.typed(column or (), key_base))
    shared.show(invocation, commands.advise(settings, paper, seat or (), seed), outputs)
    if out:
        SettingsFile(out, read_text(out)).accept()
    hint = "Add --out medmagi.toml to write this as settings for vote, debate and ask."
    print("Check its models' addresses." if out else hint, file=sys.stderr)
