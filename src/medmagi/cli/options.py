"""The options that commands share, declared once. Most are named after the setting they set."""

import functools
import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from medmagi.redaction import log
from medmagi.report.lines import printable
from medmagi.settings import Settings, load_settings

Group = dict[str, Any]


def _option(kind: Any, *names: str, **details: Any) -> Any:
    return Annotated[kind | None, typer.Option(*names, show_default=False, **details)]


BASIC: Group = {
    "json": _option(bool, "--json", help="Print the result as JSON."),
    "config": _option(Path, "--config", help="Use this file in place of medmagi.toml."),
    "verbose": _option(
        int, "-v", "--verbose", count=True, help="Log each step; -vv adds prompts and payloads."
    ),
}
RUN: Group = {
    "markdown": _option(bool, "--markdown", help="Print the result as Markdown."),
    "language": _option(str, "--language", metavar="en|ja", help="The language of the result."),
    "encoding": _option(str, "--encoding", help="Of files with no byte-order mark. [utf-8]"),
    "save": _option(bool, "--save/--no-save", help="Keep the run and its cached calls. [on]"),
    **BASIC,
}
MODELS: Group = {
    "models": _option(
        list[str], "-m", "--model", metavar="PROVIDER:NAME[@URL]", help="A model. Repeatable."
    ),
    "temperature": _option(float, "--temperature", help="Sent to models only when given."),
    "timeout": _option(float, "--timeout", help="Seconds to wait for one reply. [120]"),
    "retries": _option(int, "--retries", help="Further tries after a passing failure. [2]"),
    "concurrency": _option(int, "--concurrency", help="Calls at once to one endpoint. [8]"),
    "max_calls": _option(int, "--max-calls", help="Stop after this many model calls."),
    "max_tokens": _option(int, "--max-tokens", help="Stop before using this many tokens in all."),
    "max_cost": _option(float, "--max-cost", help="Stop before spending this many US dollars."),
    "cache": _option(bool, "--cache/--no-cache", help="Reuse earlier replies. [on]"),
}
PANEL: Group = {
    "personas": _option(list[str], "--persona", help="A seat, as 'Name: outlook'. Repeatable."),
    "rounds": _option(int, "--rounds", help="The most rounds, counting the blind one."),
    "fallback": _option(str, "--fallback", metavar="SEAT", help="Who decides a lasting split."),
    "cascade": _option(
        bool, "--cascade/--no-cascade", help="Ask two seats, and the rest only if they differ."
    ),
    "seed": _option(int, "--seed", help="Sets the order in which arguments are shown. [0]"),
}
EVIDENCE: Group = {
    "sources": _option(
        list[str],
        "--source",
        help="web, pubmed, europepmc, trials or a tool server's URL. Repeatable. [web, pubmed]",
    ),
    "library": _option(
        list[Path], "--library", help="A file or folder of your documents. Repeatable."
    ),
    "limit": _option(int, "--limit", help="Documents per source. [6]"),
    "since": _option(str, "--since", metavar="YEAR", help="Only from this year on."),
    "types": _option(
        list[str],
        "--type",
        metavar="DESIGN",
        help="Only this design, such as guideline, meta-analysis or rct. Repeatable.",
    ),
    "trusted_domains": _option(
        list[str], "--trust-domain", metavar="DOMAIN", help="Put this site first. Repeatable."
    ),
    "blocked_domains": _option(
        list[str],
        "--block-domain",
        metavar="DOMAIN",
        help="Leave this site out; '*' is every site not trusted. Repeatable.",
    ),
    "refine": _option(bool, "--refine/--no-refine", help="Have the model write the query. [on]"),
    "refiner": _option(str, "--refiner", metavar="MODEL", help="The model that writes the query."),
}
WRITING: Group = {
    "combined": _option(
        bool,
        "--combined/--per-source",
        help="Only the one answer, or a section a source too. [per source]",
    ),
    "quick": _option(bool, "--quick", help="Skip the reading and the panel: one fast answer."),
    "summarize": _option(
        bool, "--summarize/--no-summarize", help="Shorten long items first. [off]"
    ),
    "summarizer": _option(str, "--summarizer", metavar="MODEL", help="The model that shortens."),
    "writer": _option(str, "--writer", metavar="MODEL", help="The model that writes the answer."),
}


@dataclass(frozen=True)
class Invocation:
    """The shared options of one command, as the user gave them."""

    flags: dict[str, Any]
    config: Path | None = None
    json: bool = False
    markdown: bool = False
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
            own = {n: flags.pop(n) for n in ("config", "json", "markdown", "verbose") if n in flags}
            invocation = Invocation(flags, **own)
            _start_logging(invocation.verbose)
            command(invocation, **given)

        parameters = list(inspect.signature(command).parameters.values())[1:]
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in shared.items()
        ]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _start_logging(verbosity: int) -> None:
    if verbosity:
        handler = logging.StreamHandler()
        handler.setFormatter(_PrintableFormatter("%(asctime)s %(message)s", "%H:%M:%S"))
        log.addHandler(handler)
        log.setLevel(logging.INFO if verbosity == 1 else logging.DEBUG)
