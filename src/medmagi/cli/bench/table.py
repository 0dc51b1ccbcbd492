import sys
from pathlib import Path
from typing import Annotated

import typer

from medmagi.bench.commands import Paper
from medmagi.bench.question_set import Selection
from medmagi.bench.running.exam import Running
from medmagi.bench.suites import Naming
from medmagi.cli import running
from medmagi.cli.batch import BatchFolder, EstimateOnly, Restart, describe
from medmagi.cli.bench import shared
from medmagi.cli.options import MODELS, PANEL, RUN, Invocation, with_options
from medmagi.core.language import speaking
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from medmagi.report.bench.files import Outputs
from medmagi.report.lines import one_line

# Who sits is each set-up's own business.
_FOR_ALL = {name: PANEL[name] for name in ("rounds", "seed")} | {
    name: option for name, option in (MODELS | RUN).items() if name not in ("models", "config")
}


@with_options(_FOR_ALL)
def command(
    invocation: Invocation,
    suite: shared.SuiteName,
    setups: Annotated[
        list[Path], typer.Argument(metavar="CONFIG...", help="A medmagi.toml for each set-up.")
    ],
    years: shared.Years = None,
    limit: shared.Limit = None,
    text_only: shared.TextOnly = False,
    case_text: shared.CaseText = False,
    column: shared.Columns = None,
    key_base: shared.KeyBase = None,
    first_round: shared.FirstRound = None,
    first_prompt: shared.FirstPrompt = None,
    examples: shared.Examples = None,
    html: shared.Html = None,
    estimate: EstimateOnly = False,
    restart: Restart = False,
    batch: BatchFolder = None,
) -> None:
    """Have several set-ups sit one exam, and print their points by year. Run it again to resume."""
    from medmagi.bench.running.experiment import Experiment, named_by_file

    outputs = Outputs(html)
    flags = invocation.flags | {"first_prompt": first_prompt, "examples": examples}
    each = {name: load_settings(path, **flags) for name, path in named_by_file(setups).items()}
    lead = Job(next(iter(each.values())))
    selection = Selection(tuple(years or ()), limit, lead.settings.seed, text_only, case_text)
    paper = Paper(suite, selection, Naming.typed(column or (), key_base))
    with speaking(lead.settings.language or "en"):
        questions = paper.questions(lead.settings)
        experiment = Experiment(each, questions, Running(restart, batch), first_round or [])
        estimates = experiment.estimates
        lines = [f"{one_line(name)}: {describe(own)}" for name, own in estimates.items()]
    if estimate and invocation.json:
        running.print_json({name: own.model_dump(mode="json") for name, own in estimates.items()})
    else:
        print(*lines, sep="\n", file=sys.stdout if estimate else sys.stderr, flush=True)
    if estimate:
        raise typer.Exit
    table = running.run(invocation, lead, experiment.run)
    shared.show(invocation, table, outputs)
    shared.show_spending(table, through_files=bool(batch))
    running.leave(lead, failed=table.failed)
