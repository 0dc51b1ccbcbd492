"""The commands ask, search, check, vote, debate and demo."""

import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from medmagi import report
from medmagi.answer.follow_up import following
from medmagi.api.requests import (
    AskRequest,
    CheckRequest,
    DebateRequest,
    JobRequest,
    SearchRequest,
    VoteRequest,
)
from medmagi.batch.runner import work_through
from medmagi.cli import running
from medmagi.cli.options import (
    DETAILS,
    EVIDENCE,
    MODELS,
    PANEL,
    RUN,
    WRITING,
    Invocation,
    with_options,
)
from medmagi.core import limits
from medmagi.core.language import say
from medmagi.core.paths import names_a_file
from medmagi.core.settings import Settings
from medmagi.errors import InputError, Stopped
from medmagi.files.textfile import read_text
from medmagi.job import Job
from medmagi.panel.seating import NO_MODEL
from medmagi.results import Answer, Decision
from medmagi.samples import LIBRARY, QUESTIONS
from medmagi.store import Store

_LIST_MARK = re.compile(r"^(?:[-*•]\s+|・|[①-⑳]\s*|[(（]?[QqＱ]?\d{1,5}[.):．）：](?!\d)\s*)")
_SEATS = {name: PANEL[name] for name in ("personas", "rounds", "cascade", "seed")}


def _run(invocation: Invocation, settings: Settings, request: JobRequest, *more: Any) -> None:
    job = Job(settings)
    result = running.run(invocation, job, lambda job: request.run(job, *more))
    running.show(invocation, request.kind, result)
    running.leave(job, failed=result.failed)


@with_options(DETAILS, EVIDENCE, WRITING, MODELS, PANEL, RUN)
def ask(
    invocation: Invocation,
    question: Annotated[str | None, typer.Argument(help=AskRequest.help("question"))] = None,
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
        _run(invocation, settings, AskRequest(question=question or ""), earlier)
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
        answers.append(await AskRequest(question=question).run(job.child(), earlier))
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


@with_options(EVIDENCE, MODELS, RUN)
def search(
    invocation: Invocation,
    query: Annotated[str, typer.Argument(help=SearchRequest.help("query"))],
    every_hit: Annotated[
        bool, typer.Option("--all", help="Save every hit, as for a systematic review. Needs --out.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="FILE",
            show_default=False,
            help="Run the query exactly as typed, and save the hits with it, its date and its "
            "count. Ends in .ris, .nbib, .csv, .tsv, .xlsx or .jsonl.",
        ),
    ] = None,
) -> None:
    """Search PubMed, the web or your own documents."""
    _run(invocation, invocation.settings(), SearchRequest(query=query), out, every_hit)


@with_options(MODELS, _SEATS, RUN)
def check(
    invocation: Invocation,
    claim: Annotated[str | None, typer.Argument(help=CheckRequest.help("claim"))] = None,
    against: Annotated[
        list[Path] | None, typer.Option(help="A file or folder to check against. Repeatable.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="Read the text to check from a file.")] = None,
    written_by: Annotated[
        str | None, typer.Option(metavar="MODEL", help=CheckRequest.help("written_by"))
    ] = None,
    question: Annotated[str | None, typer.Option(help=CheckRequest.help("question"))] = None,
) -> None:
    """Check any text, sentence by sentence, against your files."""
    if claim is not None and file is not None:
        raise InputError(say("A claim and --file were both given. Give one or the other."))
    if claim and names_a_file(claim):
        raise InputError(
            say(
                "The claim is the name of a file. To check its text, use --file {claim}.",
                claim=claim,
            )
        )
    settings = invocation.settings()
    text = read_text(file, settings.encoding) if file else claim or ""
    request = CheckRequest(
        claim=text, against=against or [], written_by=written_by, question=question
    )
    _run(invocation, settings, request)


@with_options(MODELS, PANEL, EVIDENCE, RUN)
def vote(
    invocation: Invocation,
    topic: Annotated[str | None, typer.Argument(help="The motion. Asked for if left out.")] = None,
    yes: Annotated[str, typer.Option(metavar="CRITERIA", help=VoteRequest.help("yes"))] = "",
    no: Annotated[str, typer.Option(metavar="CRITERIA", help=VoteRequest.help("no"))] = "",
) -> None:
    """Put a Yes/No motion to the panel. With --source or --library, the seats get evidence."""
    settings = invocation.settings()
    if topic is None and sys.stdin.isatty():
        if not settings.models and not settings.seats:
            raise InputError(say(NO_MODEL))
        topic = typer.prompt("Topic", err=True)
        yes = yes or typer.prompt("Vote Yes if (optional)", "", show_default=False, err=True)
        no = no or typer.prompt("Vote No if (optional)", "", show_default=False, err=True)
    evidence = bool(invocation.flags.keys() & {"sources", "library"})
    _run(invocation, settings, VoteRequest(topic=topic or "", yes=yes, no=no), evidence)


@with_options(MODELS, PANEL, RUN)
def debate(
    invocation: Invocation,
    question: Annotated[str, typer.Argument(help=DebateRequest.help("question"))],
    choice: Annotated[list[str] | None, typer.Option(help="One choice. Repeatable.")] = None,
    select: Annotated[int | None, typer.Option(help=DebateRequest.help("select"))] = None,
    first_round: Annotated[
        str | None, typer.Option(metavar="RUN", help="Take round 1 from this saved debate.")
    ] = None,
) -> None:
    """Have models answer alone, then debate until they agree or five rounds have passed."""
    settings = invocation.settings()
    choices = choice or []
    recorded = _first_round(settings, first_round, question, choices) if first_round else None
    request = DebateRequest(question=question, choices=choices, select=select)
    _run(invocation, settings, request, recorded)


def _first_round(
    settings: Settings, run_id: str, question: str, choices: list[str]
) -> dict[str, str]:
    store = Store(settings.home)
    earlier = report.load_result(store, store.find(run_id))
    asked = [text.strip() for text in (question, *choices)]
    if not isinstance(earlier, Decision) or [earlier.question, *earlier.choices.values()] != asked:
        raise InputError(
            say(
                "Run {run_id} did not debate this question with these choices. See what it asked "
                "with: medmagi runs show {run_id}",
                run_id=run_id,
            )
        )
    return {ballot.seat: ballot.reply for ballot in earlier.rounds[0] if ballot.answer}


@with_options(RUN)
def demo(invocation: Invocation) -> None:
    """Search the sample library for a question. It contacts no service and needs no model."""
    question = QUESTIONS[0]
    shown = shlex.join([_program(), "ask", question, "--library", str(LIBRARY)])
    aside = sys.stderr if invocation.json else sys.stdout
    print(f"$ {shown}\n", file=aside, flush=True)
    # Only these settings are taken over, so that no configured model or source is called.
    own = invocation.settings()
    settings = Settings(
        home=own.home, save=own.save, language=own.language, library=[LIBRARY], embedder="none"
    )
    job = Job(settings)
    answer = running.run(invocation, job, AskRequest(question=question).run)
    running.show(invocation, "ask", answer)
    advice = say("For a written, checked answer, run Ollama with qwen3 pulled, and then:")
    print(f"\n{advice}\n{shown} -m ollama:qwen3", file=aside)
    running.leave(job, failed=answer.failed)


def _program() -> str:
    """After `make demo` the command is in .venv, which is not on the path."""
    installed = shutil.which("medmagi", path=Path(sys.executable).parent)
    return installed if installed and not shutil.which("medmagi") else "medmagi"
