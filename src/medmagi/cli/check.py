from pathlib import Path
from typing import Annotated

import typer

from medmagi.checking.job import check
from medmagi.cli import running
from medmagi.cli.options import MODELS, PANEL, RUN, Invocation, with_options
from medmagi.core.language import say
from medmagi.core.paths import names_a_file
from medmagi.errors import InputError
from medmagi.files.textfile import read_text

_SEATS = {name: PANEL[name] for name in ("personas", "rounds", "cascade", "seed")}


@with_options(MODELS, _SEATS, RUN)
def command(
    invocation: Invocation,
    claim: Annotated[str | None, typer.Argument(help="One sentence or several.")] = None,
    against: Annotated[
        list[Path] | None, typer.Option(help="A file or folder to check against. Repeatable.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="Read the text to check from a file.")] = None,
    written_by: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="The model that wrote the text: it cannot certify it."),
    ] = None,
    question: Annotated[
        str | None,
        typer.Option(help="The question that the text answers. Its figures may be used."),
    ] = None,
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
    running.run_and_show(
        invocation,
        "check",
        lambda job: check(job, text, against or [], written_by, question),
        settings,
    )
