from pathlib import Path
from typing import Annotated

import typer

from medmagi.cli.options import BASIC, Invocation, with_options
from medmagi.cli.running import print_json
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.settings.config import CONFIG_NAME, examined
from medmagi.files.settings.variables import DOTENV
from medmagi.report.lines import printable


@with_options({"json": BASIC["json"]})
def command(
    invocation: Invocation,
    files: Annotated[
        list[Path] | None, typer.Argument(help="[medmagi.toml and .env in this folder]")
    ] = None,
) -> None:
    """Let a medmagi.toml or .env use the addresses and variables in it, until it changes."""
    paths = files or [path for path in (Path(CONFIG_NAME), DOTENV) if path.is_file()]
    if not paths:
        raise InputError(say("There is no medmagi.toml or .env here. Name the file to accept."))
    found = [examined(path) for path in paths]
    for file, lines in found:
        file.accept()
        if not invocation.json:
            print(printable("\n  ".join([say("Accepted {path}.", path=file.path), *lines])))
    if invocation.json:
        print_json({"accepted": {str(file.path): lines for file, lines in found}})
