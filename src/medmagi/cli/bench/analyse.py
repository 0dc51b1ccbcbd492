"""The bench commands that make no call."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from medmagi.bench import comparing, recorded_answers
from medmagi.bench.question_set import QuestionSet, Selection
from medmagi.bench.rescoring import Recording, Rescoring
from medmagi.bench.results import Report
from medmagi.bench.suites import open_suite, suite_path
from medmagi.cli.bench import shared
from medmagi.cli.options import Invocation, with_options
from medmagi.cli.running import NO_RESULT
from medmagi.core.language import speaking
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.formats.records.writing import replacing

R = TypeVar("R", bound=Report)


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
    html: shared.Html = None,
) -> None:
    """Score recorded answers, or a saved run, with no calls."""
    settings = invocation.settings()
    shared.check_page(html)
    selection = Selection(tuple(years or ()), limit, seed, text_only)
    with speaking(settings.language or "en"):
        source = _source(settings, target, recorded or [], selection)
    rescoring = Rescoring(source, strict, reparse)
    result = _in_language(settings, rescoring.score)
    shared.show(invocation, result, html, rescoring.sittings())
    raise typer.Exit(NO_RESULT if result.failed else 0)


def _source(
    settings: Settings, target: str, recorded: Sequence[str], selection: Selection
) -> Recording | recorded_answers.SavedRun:
    if not recorded and not suite_path(settings, target) and recorded_answers.run_and_seat(target):
        if selection != Selection():
            raise InputError(
                "A run is scored whole. Drop --years, --limit, --seed and --text-only."
            )
        return recorded_answers.saved_run(settings, target)
    suite = open_suite(settings, target)
    if not recorded:
        known = f"one of {', '.join(suite.recordings)}, or " if suite.recordings else ""
        raise InputError(f"Say whose answers to score with --recorded: {known}a file of answers.")
    if len(recorded) == 1 and recorded_answers.names_a_whole_run(suite, recorded[0]):
        return _source(settings, recorded[0], [], selection)
    found = [
        answer_set
        for name in recorded
        for answer_set in recorded_answers.open_answer_sets(settings, suite, name)
    ]
    return Recording(QuestionSet(suite, selection, forgiving=True), found)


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
    html: shared.Html = None,
) -> None:
    """Set runs or recorded models side by side, question by question."""
    settings = invocation.settings()
    shared.check_page(html)
    if suite is None and suite_path(settings, sides[0]):
        suite, *sides = sides
    if suite is None and (years or text_only):
        raise InputError("--years and --text-only choose from a suite. Name it with --suite.")
    selection = Selection(tuple(years or ()), text_only=text_only)
    questions = (
        QuestionSet(open_suite(settings, suite), selection, forgiving=True) if suite else None
    )
    result = _in_language(settings, lambda: comparing.compare(settings, sides, questions))
    shared.show(invocation, result, html)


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
    html: shared.Html = None,
) -> None:
    """From recorded answers, choose the seats, weights, fallback and cascade worth paying for."""
    from medmagi.bench import advising

    settings = invocation.settings()
    shared.check_page(html)
    shared.check_new_file(out)
    opened = open_suite(settings, suite)
    selection = Selection(tuple(years or ()), text_only=text_only)
    questions = QuestionSet(opened, selection, forgiving=True)
    models = advising.candidates(settings, opened, seat or ())
    advice = _in_language(settings, lambda: advising.advise(questions, models, seed))
    if out:
        with replacing(out) as file:
            file.write(advice.config.encode())
    shared.show(invocation, advice, html)
    hint = "Add --out medmagi.toml to write this as settings for vote, debate and ask."
    print(f"Wrote {out}. Check its models' addresses." if out else hint, file=sys.stderr)


def _in_language(settings: Settings, make: Callable[[], R]) -> R:
    language = settings.language or "en"
    with speaking(language):
        return make().model_copy(update={"language": language})
