from typing import Annotated

import typer

from medmagi.bench import commands
from medmagi.bench.commands import Paper
from medmagi.bench.question_set import Selection
from medmagi.bench.running.exam import Running
from medmagi.bench.suites import Naming
from medmagi.cli import running
from medmagi.cli.batch import BatchFolder, EstimateOnly, Restart, announce
from medmagi.cli.bench import shared
from medmagi.cli.options import EVIDENCE, MODELS, PANEL, RUN, Invocation, with_options
from medmagi.job import Job
from medmagi.report.bench.files import Outputs

# Here --limit counts questions, so the documents have an option of their own.
_SEARCHING = {name: option for name, option in EVIDENCE.items() if name != "limit"}


@with_options(MODELS, PANEL, _SEARCHING, RUN)
def command(
    invocation: Invocation,
    suite: shared.SuiteName,
    years: shared.Years = None,
    limit: shared.Limit = None,
    text_only: shared.TextOnly = False,
    case_text: shared.CaseText = False,
    column: shared.Columns = None,
    key_base: shared.KeyBase = None,
    first_round: shared.FirstRound = None,
    first_prompt: shared.FirstPrompt = None,
    examples: shared.Examples = None,
    evidence: Annotated[
        bool | None,
        typer.Option(
            "--evidence/--no-evidence",
            help="Search for each question. [on only with --source or --library]",
        ),
    ] = None,
    documents: Annotated[int | None, typer.Option(help="Documents per source. [6]")] = None,
    html: shared.Html = None,
    export: shared.Export = None,
    estimate: EstimateOnly = False,
    restart: Restart = False,
    batch: BatchFolder = None,
) -> None:
    """Have one model, a vote or (with --rounds) a debate sit an exam. Run it again to resume."""
    settings = invocation.settings(limit=documents, first_prompt=first_prompt, examples=examples)
    outputs = Outputs(html, export)
    if evidence is None:
        evidence = bool(invocation.flags.keys() & {"sources", "library"})
    selection = Selection(tuple(years or ()), limit, settings.seed, text_only, case_text)
    job, paper = Job(settings), Paper(suite, selection, Naming.typed(column or (), key_base))
    exam = commands.exam(job, paper, Running(restart, batch), first_round or [], evidence)
    announce(invocation, exam.estimate(), only=estimate)
    score = running.run(invocation, job, lambda _: exam.sit())
    shared.show(invocation, score, outputs)
    shared.show_spending(score, through_files=bool(batch))
    running.leave(job, failed=score.failed)
