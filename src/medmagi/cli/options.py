"""The flags that commands share, made from the settings' own declarations."""

import functools
import inspect
import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from medmagi.core.language import say, speak
from medmagi.core.redaction import log
from medmagi.core.settings import Settings, options
from medmagi.core.settings.options import Option
from medmagi.errors import InputError
from medmagi.files.settings.config import load_settings, users_language
from medmagi.files.settings.trust import NotAccepted
from medmagi.report.lines import printable

Group = dict[str, Any]
_NOT_SETTINGS = ("config", "json", "markdown", "details", "verbose")


def _option(kind: Any, *names: str, **details: Any) -> Any:
    return Annotated[kind | None, typer.Option(*names, show_default=False, **details)]


def _flag(option: Option) -> Any:
    default = option.field.default
    shown = {True: "on", False: "off"}[default] if option.kind is bool else default
    more = "Repeatable." if option.is_a_list else "" if shown is None else f"[{shown}]"
    # A year is read by its setting, which also takes ２０２０.
    kind = str if option.metavar and option.kind is int else option.kind
    return _option(
        GenericAlias(list, kind) if option.is_a_list else kind,
        *option.flags,
        metavar=option.metavar,
        help=f"{option.field.description} {more}".strip(),
    )


def flags_of(model: type[BaseModel], *groups: options.Group) -> Group:
    return {option.name: _flag(option) for option in options.options_of(model, *groups)}


BASIC: Group = {
    "json": _option(bool, "--json", help="Print the result as JSON."),
    "config": _option(Path, "--config", help="Use this file in place of medmagi.toml."),
    "verbose": _option(
        int, "-v", "--verbose", count=True, help="Log each step; -vv adds prompts and payloads."
    ),
}
_MARKDOWN = _option(bool, "--markdown", help="Print the result as Markdown.")
DETAILS: Group = {
    "details": _option(
        bool, "--details", help="Also print the passages, notes, queries and other hits."
    )
}
RUN: Group = {"markdown": _MARKDOWN, **flags_of(Settings, "run"), **BASIC}
MODELS, PANEL = flags_of(Settings, "models"), flags_of(Settings, "panel")
EVIDENCE, WRITING = flags_of(Settings, "evidence"), flags_of(Settings, "writing")


@dataclass(frozen=True)
class Invocation:
    """The shared options of one command, as the user gave them."""

    flags: dict[str, Any]
    config: Path | None = None
    json: bool = False
    markdown: bool = False
    details: bool = False
    verbose: int = 0

    def settings(self, **overrides: Any) -> Settings:
        return load_settings(self.config, **{**self.flags, **overrides})


def with_options(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the groups' options to a command, which receives them as its first argument."""
    shared = {name: kind for group in groups for name, kind in group.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            flags = {name: value for name in shared if (value := given.pop(name)) is not None}
            own = {n: flags.pop(n) for n in _NOT_SETTINGS if n in flags}
            invocation = Invocation(flags, **own)
            _start_logging(invocation.verbose)
            speak(users_language(given | flags | own))
            _asking_about_found_files(functools.partial(command, invocation, **given))

        parameters = list(inspect.signature(command).parameters.values())[1:]
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in shared.items()
        ]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _asking_about_found_files(command: Callable[[], None]) -> None:
    """A command reads its settings before it does anything, so it can be begun again."""
    while True:
        try:
            return command()
        except NotAccepted as error:
            if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            print(printable(error.file.listing(error.lines)), file=sys.stderr)
            print(say("Accept this file until it changes? [y/N]"), end=" ", file=sys.stderr)
            sys.stderr.flush()
            if sys.stdin.readline().strip().lower() not in ("y", "yes", "ｙ", "はい"):
                raise InputError(say("The file was not accepted, and nothing was sent.")) from None
            error.file.accept()


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _start_logging(verbosity: int) -> None:
    if verbosity:
        handler = logging.StreamHandler()
        handler.setFormatter(_PrintableFormatter("%(asctime)s %(message)s", "%H:%M:%S"))
        log.addHandler(handler)
        log.setLevel(logging.INFO if verbosity == 1 else logging.DEBUG)
