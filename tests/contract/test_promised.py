"""Every name in promised.txt is still on offer. Other names are free to come and go."""

import inspect
from functools import cache
from pathlib import Path

import pytest
import typer.main
from starlette.testclient import TestClient

import medmagi
from medmagi import cli
from medmagi.core.settings import Settings
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web import web_app

LINES = Path(__file__).with_name("promised.txt").read_text("utf-8").replace("\n ", "").splitlines()
PROMISED = [line.split(": ") for line in LINES if line and not line.startswith("#")]


def flags(name, *subcommand):
    command = typer.main.get_command(cli.build(name))
    for word in (name, *subcommand):
        command = command.commands[word]
    return {flag for each in command.params for flag in each.opts + each.secondary_opts}


def python(function=None):
    return inspect.signature(getattr(medmagi, function)).parameters if function else dir(medmagi)


def keys(schema, definitions, path=""):
    """Of nested objects too, as in summary.text."""
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    inner = [*schema.get("anyOf", []), schema.get("items"), schema.get("additionalProperties")]
    for each in inner:
        if isinstance(each, dict):
            yield from keys(each, definitions, path)
    for name, each in schema.get("properties", {}).items():
        yield path + name
        yield from keys(each, definitions, f"{path}{name}.")


def keys_of(model):
    schema = model.model_json_schema()
    return keys(schema, schema.get("$defs"))


def result(function):
    return keys_of(inspect.signature(getattr(medmagi, function)).return_annotation)


@cache
def openapi():
    client = TestClient(web_app(RunRegistry(Settings(save=False))), base_url="http://127.0.0.1")
    return client.get("/openapi.json").json()


def routes(method):
    return [path for path, methods in openapi()["paths"].items() if method.lower() in methods]


def request(job):
    body = openapi()["paths"][f"/api/v1/{job}"]["post"]["requestBody"]["content"]
    return keys(body["application/json"]["schema"], openapi()["components"]["schemas"])


OFFERED = {
    "medmagi": flags,
    "python": python,
    "json": result,
    "routes": routes,
    "request": request,
    "settings": lambda: keys_of(Settings),
}


@pytest.mark.parametrize(("where", "names"), PROMISED, ids=[where for where, _ in PROMISED])
def test_a_promised_name_is_still_offered(where, names):
    kind, *which = where.split()
    assert set(names.split()) - set(OFFERED[kind](*which)) == set()
