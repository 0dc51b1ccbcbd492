"""Lists what users' programs can depend on: python -m tests.contract.surface > surface.txt"""

import inspect
import typing

import typer.main
from starlette.testclient import TestClient

import medmagi
from medmagi import cli
from medmagi.api.calling import Options
from medmagi.bench.results import Advice, Comparison, Score
from medmagi.core.settings import Settings
from medmagi.report import screen
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web.app import web_app

RESULTS = [medmagi.Answer, medmagi.Check, medmagi.Decision, medmagi.Search, screen.RESULT]
RESULTS += [Advice, Comparison, Score]


def python_names():
    for name in medmagi.__all__:
        value = getattr(medmagi, name)
        parameters = inspect.signature(value).parameters if inspect.isfunction(value) else ()
        yield f"python {name}({', '.join(parameters)})" if parameters else f"python {name}"
    yield from (f"python option {name}" for name in typing.get_type_hints(Options))


def flags(command, path):
    if subcommands := getattr(command, "commands", None):
        for name, subcommand in subcommands.items():
            yield from flags(subcommand, f"{path} {name}")
    else:
        names = sorted(name for each in command.params for name in each.opts + each.secondary_opts)
        yield f"{path}: {' '.join(names)}"


def keys(kind, model):
    schema = model.model_json_schema()
    for name, part in {model.__name__: schema, **schema.get("$defs", {})}.items():
        if "properties" in part:
            yield f"{kind} {name}: {' '.join(sorted(part['properties']))}"


def surface():
    lines = {*python_names(), *keys("setting", Settings), *routes()}
    for name in cli.COMMANDS:
        lines.update(
            flags(typer.main.get_command(cli.build(name)).commands[name], f"medmagi {name}")
        )
    for model in RESULTS:
        lines.update(keys("json", model))
    return sorted(lines)


def routes():
    client = TestClient(web_app(RunRegistry(Settings(save=False))), base_url="http://127.0.0.1")
    spec = client.get("/openapi.json").json()
    for path, methods in spec["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in methods)
    for name, part in spec["components"]["schemas"].items():
        if name.endswith("Request"):
            yield f"request {name}: {' '.join(sorted(part['properties']))}"


if __name__ == "__main__":
    print("\n".join(surface()))
