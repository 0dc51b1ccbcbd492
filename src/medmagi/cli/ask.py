import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from medmagi.answer import jobs
from medmagi.answer.following import following
from medmagi.batch.runner import work_through
from medmagi.cli import running
from medmagi.cli.options import EVIDENCE, MODELS, PANEL, RUN, WRITING, Invocation, with_options
from medmagi.core import limits
from medmagi.core.language import say
from medmagi.core.paths import names_a_file
from medmagi.core.settings import Settings
from medmagi.errors import InputError, Stopped
from medmagi.files.textfile import read_text
from medmagi.job import Job
from medmagi.results import Answer

_LIST_MARK = re.compile(r"^(?:[-*•]\s+|・|[①-⑳]\s*|[(（]?[QqＱ]?\d{1,5}[.):．）：](?!\d)\s*)")


@with_options(EVIDENCE, WRITING, MODELS, PANEL, RUN)
def command(
    invocation: Invocation,
    question: Annotated[str | None, typer.Argument(help="In English or Japanese.")] = None,
    file: Annotated[
        Path | None, typer.Option(help="Ask every line of this file. With --json, prints a list.")
    ] = None,
    follow: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Follow up this run, with its sources and models."),
    ] = None,
) -> None:
    """Answer a medical question from cited, checked evidence."""
    if question and names_a_file(question):
        raise InputError(
            say(
                "That is the name of a file. To ask its lines, use --file {question}.",
                question=question,
            )
        )
    if file is not None and question is not None:
        raise InputError(say("A question and --file were both given. Give one or the other."))
    settings, earlier = following(invocation.settings(), invocation.flags, follow)
    if file is None:
        running.run_and_show(
            invocation, "ask", lambda job: jobs.ask(job, question or "", earlier), settings
        )
    else:
        _ask_each(invocation, settings, _questions_in(file, settings.encoding), earlier)


def _questions_in(path: Path, encoding: str | None) -> list[str]:
    """One a line. Blank lines, rules and # comments are skipped, and list marks dropped."""
    questions = [
        limits.checked_text(
            _LIST_MARK.sub("", line.strip()),
            say("question on line {number} of {path}", number=number, path=path),
        )
        for number, line in enumerate(read_text(path, encoding).split("\n"), 1)
        if any(map(str.isalnum, line)) and not line.lstrip().startswith("#")
    ]
    if not 0 < len(questions) <= limits.QUESTIONS_PER_FILE:
        raise InputError(
            say(
                "{path} holds {n:,} questions. Give it from 1 to {most:,}, one a line.",
                path=path,
                n=len(questions),
                most=limits.QUESTIONS_PER_FILE,
            )
        )
    return questions


def _ask_each(
    invocation: Invocation, settings: Settings, questions: list[str], earlier: Answer | None
) -> None:
    """One after another, each saved as a run of its own. The caps hold for them all."""
    job, answers = Job(settings), []

    async def answer(question: str) -> None:
        if job.models.shut_out:
            raise Stopped(say("A model refuses every call."))
        answers.append(await jobs.ask(job.child(), question, earlier))
        if not invocation.json:
            running.show(invocation, "ask", answers[-1])
            print()

    async def work(_: Job) -> None:
        try:
            await work_through(job, questions, answer, width=1)
        finally:
            await job.close()

    running.run(invocation, job, work)
    if left := len(questions) - len(answers):
        note = say("Stopped early, with {n} of the questions not asked.", n=left)
        print(note, file=sys.stderr)
    if invocation.json:
        running.print_json([answer.model_dump(mode="json") for answer in answers])
    running.leave(job, failed=bool(left) or any(answer.failed for answer in answers))
