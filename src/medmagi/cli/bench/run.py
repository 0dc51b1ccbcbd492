import sys
from typing import Annotated

import typer

from medmagi.bench.exam import Exam, Running
from medmagi.bench.question_set import QuestionSet, Selection
from medmagi.bench.suites import open_suite
from medmagi.cli import running
from medmagi.cli.batch import BatchFolder, EstimateOnly, Restart, announce
from medmagi.cli.bench import shared
from medmagi.cli.options import EVIDENCE, MODELS, PANEL, RUN, Invocation, with_options
from medmagi.core.language import speaking
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.report import words

# Here --limit counts questions, so the documents have an option of their own.
_SEARCHING = {name: option for name, option in EVIDENCE.items() if name != "limit"}


@with_options(MODELS, PANEL, _SEARCHING, RUN)
def command(
    invocation: Invocation,
    suite: shared.SuiteName,
    years: shared.Years = None,
    limit: shared.Limit = None,
    text_only: shared.TextOnly = False,
    case_text: Annotated[
        bool, typer.Option("--case-text", help="Give follow-up questions their series' case.")
    ] = False,
    first_round: Annotated[
        list[str] | None,
        typer.Option(
            "--first-round",
            "--recorded",
            metavar="[SEAT=]SOURCE",
            help="Take round 1 from a recorded model, a file of answers or a run. Repeatable.",
        ),
    ] = None,
    evidence: Annotated[
        bool | None,
        typer.Option(
            "--evidence/--no-evidence",
            help="Search for each question. [on only with --source or --library]",
        ),
    ] = None,
    documents: Annotated[int | None, typer.Option(help="Documents per source. [6]")] = None,
    html: shared.Html = None,
    estimate: EstimateOnly = False,
    restart: Restart = False,
    batch: BatchFolder = None,
) -> None:
    """Have one model, a vote or (with --rounds) a debate sit an exam. Run it again to resume."""
    settings = invocation.settings(limit=documents)
    shared.check_page(html)
    if evidence is None:
        evidence = bool(invocation.flags.keys() & {"sources", "library"})
    selection = Selection(tuple(years or ()), limit, settings.seed, text_only, case_text)
    job = Job(settings)
    with speaking(settings.language or "en"):
        questions = QuestionSet(open_suite(settings, suite), selection)
        exam = _exam(job, questions, first_round or [], evidence, Running(restart, batch))
    announce(invocation, exam.estimate(), only=estimate)
    score = running.run(invocation, job, lambda _: exam.sit())
    shared.show(invocation, score, html, exam.sittings())
    # This sitting's own spending is no part of the report, which resuming must not change.
    with speaking(score.language):
        print(
            words.spending(score.usage),
            words.audience(score.usage.hosts),
            sep=" · ",
            file=sys.stderr,
        )
    running.leave(job, failed=score.failed)


def _exam(
    job: Job, questions: QuestionSet, first_round: list[str], evidence: bool, how: Running
) -> Exam:
    # Here, so that the commands which make no call do not load the sources and the checker.
    from medmagi.bench.panel_exam import PanelExam

    if not questions.suite.of_claims:
        return PanelExam(job, questions, how, first_round=first_round, evidence=evidence)
    if first_round or evidence:
        raise InputError("Each claim comes with its evidence. Drop --first-round and the sources.")
    from medmagi.bench.checker_exam import CheckerExam

    return CheckerExam(job, questions, how)
