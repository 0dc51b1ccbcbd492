"""The command line. Only the module of the command being run is imported, for a quick start."""

import gc
import io
import os
import re
import sys
from importlib import import_module
from typing import Any

import typer

from medmagi.errors import MedmagiError

# Each is a function or a Typer: `command` in the module of its name, unless _SHARED has it.
COMMANDS = {
    "ask": "Answer a medical question from cited, checked evidence.",
    "search": "Search PubMed, the web or your own documents.",
    "check": "Check any text, sentence by sentence, against your files.",
    "vote": "Put a Yes/No motion to the panel.",
    "debate": "Have models debate a question until they agree.",
    "dedupe": "Find the duplicates in search exports.",
    "screen": "Screen every record in a file against your criteria.",
    "extract": "Fill a table with the outcomes and fields of papers.",
    "pool": "Pool studies in a meta-analysis, and draw its forest plot.",
    "bench": "Sit exams, and learn which panel is worth paying for.",
    "serve": "Start the web app and the HTTP API.",
    "mcp": "Offer these jobs as tools to an MCP client.",
    "toolserver": "Serve web or PubMed search over POST /execute.",
    "runs": "List, show, export or delete saved runs.",
    "init": "Find your keys and local models, and write medmagi.toml.",
    "accept": "Let a medmagi.toml or .env in this folder use the addresses it names.",
    "doctor": "Try each source and model, and say how to mend what fails.",
    "demo": "Answer a question from the sample library, with no key.",
}
_SHARED = {
    **dict.fromkeys(("ask", "search", "check", "vote", "debate", "demo"), "jobs"),
    **dict.fromkeys(("serve", "mcp", "toolserver"), "servers"),
    **dict.fromkeys(("init", "accept"), "setup"),
}
BAD_INPUT = 2


def build(selected: str | None) -> typer.Typer:
    app = typer.Typer(
        help="Cited, checked answers to medical questions from a panel of language models.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name, summary in COMMANDS.items():
        command = _command(name) if name == selected else _listed
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary, no_args_is_help=True)
        else:
            app.command(name, short_help=summary)(command)
    return app


def _command(name: str) -> Any:
    module = import_module(f"medmagi.cli.{_SHARED.get(name, name)}")
    return getattr(module, name if name in _SHARED else "command")


def main() -> None:
    # At the default threshold the collector spends a quarter of start-up walking fresh imports.
    gc.set_threshold(200_000)
    _write_any_text()
    arguments = sys.argv[1:]
    if len(arguments) > 1 and re.fullmatch("-v+|--verbose|--json", arguments[0]):
        # People put these before the command as often as after it.
        arguments = [*arguments[1:], arguments[0]]
    selected = next((word for word in arguments if not word.startswith("-")), None)
    try:
        build(selected)(arguments, prog_name="medmagi")
    except MedmagiError as error:
        _refuse(str(error))
    except OSError as error:
        from medmagi.core.language import say

        place = f" ({error.filename})" if error.filename else ""
        # Python would try the failed write again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _refuse(
            say(
                "{cause}{place}. Check the path, its permissions and the disk.",
                cause=error.strerror or error,
                place=place,
            )
        )
    finally:
        # Otherwise Python spends half a second collecting what it is about to abandon.
        gc.freeze()


def _refuse(message: str) -> None:
    from medmagi.report.lines import printable

    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(BAD_INPUT)


def _write_any_text() -> None:
    """Pipes get UTF-8 whatever the locale; a terminal gets escapes for what it cannot show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"medmagi {version('medmagi')}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def _listed() -> None:
    """Holds the place of a command that is listed in the help but not being run."""
