"""The commands init and accept, which set up a folder's settings."""

import asyncio
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import tomli_w
import typer

from medmagi.cli.options import BASIC, Invocation, with_options
from medmagi.cli.running import print_json
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.output import Writer
from medmagi.files.settings.config import CONFIG_NAME, examined, variables_alone
from medmagi.files.settings.trust import DOTENV, SettingsFile
from medmagi.models.discovery import available_models
from medmagi.panel.seating import NO_MODEL
from medmagi.report.lines import printable

_PANEL_SIZE = 3


@with_options({"json": BASIC["json"]})
def init(
    invocation: Invocation,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Find your keys and a local Ollama, and write medmagi.toml here. No model is called."""
    path = Path(CONFIG_NAME)
    if path.exists() and not force:
        raise InputError(
            say("{path} already exists. Edit it, or replace it with --force.", path=path)
        )
    settings = variables_alone()
    local, hosted = asyncio.run(available_models(settings))
    # With a local model at hand, sending questions to a provider stays the user's decision.
    chosen = (local or hosted)[:_PANEL_SIZE]
    others = [model for model in local + hosted if model not in chosen]
    file = SettingsFile(path, _config(settings.version, chosen, others))
    Writer(settings.home, "init", partial(print, file=sys.stderr)).write(path, file.text.encode())
    file.accept()
    if invocation.json:
        print_json({"path": str(path), "models": chosen, "also_found": others})
    elif chosen:
        print(
            printable(
                say(
                    "Wrote {path}. Your questions will go to: {names}",
                    path=path,
                    names=", ".join(chosen),
                )
            )
        )
        print(say("Edit the file to choose other models, and try them with: medmagi doctor"))
    else:
        print(
            say(
                "Wrote {path}, but found no key and no Ollama. `medmagi ask` works without one.",
                path=path,
            )
        )
        print(say(NO_MODEL).splitlines()[1])


def _config(version: int, models: list[str], others: list[str]) -> str:
    lines = [
        "# medmagi's settings. Keys belong in the environment or in .env, never here.",
        f"version = {version}\n",
        "# The first model writes the answers; two or more also sit as a panel.",
        tomli_w.dumps({"models": models}).strip(),
        *(f"# also found: {printable(' '.join(model.split()))}" for model in others),
        '\n# sources = ["web", "pubmed"]',
        '# library = ["papers/"]',
    ]
    return "\n".join(lines) + "\n"


@with_options({"json": BASIC["json"]})
def accept(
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
