import re
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from medmagi import limits
from medmagi.answer import jobs
from medmagi.cli import running
from medmagi.cli.options import EVIDENCE, MODELS, PANEL, RUN, WRITING, Invocation, with_options
from medmagi.errors import InputError
from medmagi.job import Job
from medmagi.results import Answer, Usage
from medmagi.settings import Settings
from medmagi.textfiles import names_a_file, read_text

_LIST_MARK = re.compile(r"^(?:[-*•]\s+|・|[①-⑳]\s*|[(（]?[QqＱ]?\d{1,5}[.):．）：](?!\d)\s*)")


@with_options(EVIDENCE, WRITING, MODELS, PANEL, RUN)
def command(
    invocation: Invocation,
    question: Annotated[str | None, typer.Argument(help="In English or Japanese.")] = None,
    file: Annotated[
        Path | None, typer.Option(help="Ask every line of this file. With --json, prints a list.")
    ] = None,
    follow: Annotated[
        str | None, typer.Option(metavar="RUN", help="Ask in the light of this earlier answer.")
    ] = None,
) -> None:
    """Answer a medical question from cited, checked evidence."""
    if question and names_a_file(question):
        raise InputError(f"That is the name of a file. To ask its lines, use --file {question}.")
    if file is None:
        running.run_and_show(
            invocation, "ask", partial(_ask, question=question or "", follow=follow)
        )
        return
    if question is not None:
        raise InputError("A question and --file were both given. Give one or the other.")
    settings = invocation.settings()
    _ask_each(invocation, settings, _questions_in(file, settings.encoding), follow)


async def _ask(job: Job, question: str, follow: str | None) -> Answer:
    return await jobs.ask(job, question, jobs.earlier_answer(job, follow))


def _questions_in(path: Path, encoding: str | None) -> list[str]:
    """One a line. Blank lines, rules and # comments are skipped, and list marks dropped."""
    questions = [
        limits.checked_text(
            _LIST_MARK.sub("", line.strip()), f"question on line {number} of {path}"
        )
        for number, line in enumerate(read_text(path, encoding).split("\n"), 1)
        if any(map(str.isalnum, line)) and not line.lstrip().startswith("#")
    ]
    if not 0 < len(questions) <= limits.QUESTIONS_PER_FILE:
        raise InputError(
            f"{path} holds {len(questions):,} questions. "
            f"Give it from 1 to {limits.QUESTIONS_PER_FILE:,}, one a line."
        )
    return questions


def _ask_each(
    invocation: Invocation, settings: Settings, questions: list[str], follow: str | None
) -> None:
    answers: list[Answer] = []
    for question in questions:
        job = Job(settings)
        answer = running.run(invocation, job, partial(_ask, question=question, follow=follow))
        answers.append(answer)
        if not invocation.json:
            running.show(invocation, "ask", answer)
            print()
        if job.stop.pressed or job.models.shut_out:
            break
        settings = _less_spent(settings, answer.usage)
    if left := len(questions) - len(answers):
        print(f"Stopped early, with {left} of the questions not asked.", file=sys.stderr)
    if invocation.json:
        running.print_json([answer.model_dump(mode="json") for answer in answers])
    running.leave(job, failed=bool(left) or any(answer.failed for answer in answers))


def _less_spent(settings: Settings, usage: Usage) -> Settings:
    """The caps hold for the whole file, not for each question."""
    tokens = usage.input_tokens + usage.output_tokens
    spent = {"max_calls": usage.calls, "max_tokens": tokens, "max_cost": usage.cost or 0}
    caps = {name: cap for name in spent if (cap := getattr(settings, name)) is not None}
    return settings.changed(**{name: max(0, cap - spent[name]) for name, cap in caps.items()})
