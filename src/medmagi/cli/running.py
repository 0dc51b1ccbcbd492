"""Runs a job for a command: progress on stderr, Ctrl-C, the result on stdout, the exit code."""

import asyncio
import json
import re
import signal
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

import typer

from medmagi import report
from medmagi.cli.options import Invocation
from medmagi.cli.progress import showing_progress
from medmagi.core.language import say, speaking
from medmagi.core.redaction import redact
from medmagi.job import Job
from medmagi.report.lines import without_folds
from medmagi.report.markdown import to_markdown
from medmagi.results import Result

T = TypeVar("T")

NO_RESULT = 1
INTERRUPTED = 130


def run(invocation: Invocation, job: Job, work: Callable[[Job], Awaitable[T]]) -> T:
    """The first Ctrl-C stops the calls and lets the job return what it has; a second ends it."""

    async def stoppable() -> T:
        loop = asyncio.get_running_loop()

        def on_interrupt(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            loop.call_soon_threadsafe(job.stop.press)

        earlier = signal.signal(signal.SIGINT, on_interrupt)
        try:
            return await work(job)
        finally:
            signal.signal(signal.SIGINT, earlier)

    with showing_progress(live=sys.stderr.isatty() and not invocation.verbose) as job.listener:
        return asyncio.run(stoppable())


def show(invocation: Invocation, kind: str, result: Result) -> None:
    if invocation.json:
        print_json(result.model_dump(mode="json"))
        return
    lines = report.outline(kind, result)
    if not invocation.details and any(line.kind == "fold" for line in lines):
        lines = without_folds(lines)
        # Markdown is for pasting, where a command would be in the way.
        lines += [] if invocation.markdown else [_way_to_details(result)]
    if invocation.markdown:
        print(to_markdown(lines), end="")
    else:
        from medmagi.cli.terminal import draw

        draw(lines)


def _way_to_details(result: Result) -> report.Line:
    command = f"medmagi runs show {result.run_id} --details" if result.run_id else "--details"
    with speaking(result.language):
        return report.Line("quiet", say("For more detail: {command}", command=command))


def print_json(value: object, *, indent: int | None = 2) -> None:
    text = redact(json.dumps(value, ensure_ascii=False, indent=indent))
    # JSON allows these control characters as they are, but a terminal would obey them.
    print(re.sub("[\x7f-\x9f\u2028\u2029]", lambda m: f"\\u{ord(m[0]):04x}", text), flush=True)


def leave(job: Job, *, failed: bool) -> None:
    sys.stdout.flush()
    raise typer.Exit(INTERRUPTED if job.stop.pressed else NO_RESULT if failed else 0)
