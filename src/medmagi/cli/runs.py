"""The command runs: lists, shows, exports and deletes saved runs."""

import shutil
import sys
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from medmagi import report
from medmagi.cli import running
from medmagi.cli.options import BASIC, DETAILS, Invocation, with_options
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.output import RECEIPTS, Writer
from medmagi.report.exports import Format, exported
from medmagi.report.lines import one_line
from medmagi.store import StillRunning, Store

command = typer.Typer()
RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or the start of it.")]
_FORMATS: dict[str, Format] = {".json": "json", ".ris": "ris", ".html": "html", ".htm": "html"}
_FORMATS |= dict.fromkeys(("", ".md", ".markdown", ".txt"), "md")
# Emptied, or holding only locks and times.
_BOOKKEEPING = ("medmagi.db", "pace-v1.db", "token-v1.lock", "running", "locks")


@command.command("list")
@with_options(BASIC)
def list_runs(
    invocation: Invocation,
    containing: Annotated[str, typer.Argument(help="Only questions that hold this text.")] = "",
) -> None:
    """List saved runs, newest first."""
    runs = Store(invocation.settings().home).runs(containing)
    if invocation.json:
        running.print_json([asdict(run) for run in runs])
        return
    for run in runs:
        when = datetime.fromisoformat(run.created).astimezone()
        state = "" if run.state == "finished" else f"({run.state}) "
        print(f"{run.id}  {when:%Y-%m-%d %H:%M}  {run.kind:6}  {state}{one_line(run.title)[:70]}")
    if not runs:
        print("No saved runs.")


@command.command()
@with_options(DETAILS, BASIC)
def show(invocation: Invocation, run_id: RunId) -> None:
    """Show a saved run again."""
    store = Store(invocation.settings().home)
    run = store.find(run_id)
    running.show(invocation, run.kind, report.load_result(store, run))


@command.command()
@with_options(BASIC)
def export(
    invocation: Invocation,
    run_id: RunId,
    out: Annotated[Path | None, typer.Option(help="A new .md, .html, .json or .ris file.")] = None,
) -> None:
    """Write a saved run as Markdown, HTML or JSON, or its references as RIS."""
    store = Store(invocation.settings().home)
    run = store.find(run_id)
    result = report.load_result(store, run)
    if out is None:
        running.show(replace(invocation, markdown=True, details=True), run.kind, result)
        return
    if out.exists():
        raise InputError(
            say("{out} already exists. Choose another name, or delete it first.", out=out)
        )
    if not (format := "json" if invocation.json else _FORMATS.get(out.suffix.lower())):
        raise InputError(
            say(
                "A run cannot be written as {suffix}. Use .md, .html, .json or .ris.",
                suffix=out.suffix,
            )
        )
    writer = Writer(store.path.parent, "export", partial(print, file=sys.stderr))
    writer.write(out, exported(run.kind, result, format).encode())


@command.command()
@with_options(BASIC)
def delete(
    invocation: Invocation,
    run_ids: Annotated[list[str] | None, typer.Argument(metavar="ID...")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Delete every run, index and uploaded screening.")
    ] = False,
) -> None:
    """Erase runs, with the cached model replies that they used."""
    if bool(run_ids) == everything:
        raise InputError(
            say("Name the runs to delete, or pass --all. See them with: medmagi runs list")
        )
    store = Store(invocation.settings().home)
    runs = store.runs() if everything else [store.find(run_id) for run_id in run_ids or []]
    going = [run for run in runs if run.state == "running"]
    runs = [run for run in runs if run not in going]
    for run in runs:
        store.delete(run.id)
    left = _clear(store) if everything else None
    if invocation.json:
        named = {} if left is None else {"left": left}
        running.print_json({"deleted": [run.id for run in runs], **named})
    else:
        print(f"Deleted: {', '.join(run.id for run in runs) or 'nothing'}")
        if left is not None:
            print(say("Indexes and uploaded screenings are deleted too, unless named below."))
        for path in left or ():
            print(one_line(say("Left: {path}", path=path)))
    if going:
        raise StillRunning(going[0].id)


def _clear(store: Store) -> list[str]:
    """Remove the indexes and uploads too. Returns the paths that are left in the data folder."""
    from medmagi.evidence.library import folders

    home = store.path.parent
    for folder in folders.index_folders(home):
        folders.remove(folder)
    shutil.rmtree(home / RECEIPTS, ignore_errors=True)
    # A run that is under way may be using an upload, a decision or a cached reply.
    if not store.runs():
        store.erase_the_rest()
        for folder in home.glob("screenings/" + "[0-9a-f]" * 10):
            shutil.rmtree(folder, ignore_errors=True)
    inner = (folders.LIBRARIES, "screenings")
    left = [path for name in inner for path in home.glob(f"{name}/*") if path.suffix != ".lock"]
    left += [path for path in home.iterdir() if not path.name.startswith(_BOOKKEEPING + inner)]
    return sorted(map(str, left))
