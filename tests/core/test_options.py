"""An option is declared once. Each interface, asked from outside, must offer the same one."""

import asyncio
from pathlib import Path

import pytest
import typer.main
from mcp import Client
from starlette.testclient import TestClient

from medmagi import cli
from medmagi.api.calling import settings_for
from medmagi.core.settings import Settings
from medmagi.core.settings.options import options_of
from medmagi.servers.catalog import Catalog
from medmagi.servers.mcp import mcp_server
from medmagi.servers.requests import REQUESTS
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web import web_app

OPTIONS = options_of(Settings)
# A request picks these by name from what the server has, or narrows them, so it has its own fields.
PICKED = {"models", "sources", "fallback", "language", "save"}


def sample_of(option):
    """A valid value that is not the default."""
    own = {"since": 2020, "types": "guideline", "language": "ja", "encoding": "cp932"}
    usual = {bool: not option.field.default, str: "x", Path: Path("x"), float: 1.5, int: 3}
    value = own.get(option.name, usual[option.kind])
    return [value] if option.is_a_list else value


@pytest.fixture(scope="module")
def schemas():
    registry = RunRegistry(Settings(save=False))

    async def tools():
        async with Client(mcp_server(registry)) as client:
            return {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}

    spec = TestClient(web_app(registry), base_url="http://127.0.0.1").get("/openapi.json").json()
    http = spec["components"]["schemas"]["AskRequest"]
    return http["properties"], asyncio.run(tools())["ask"]["properties"]


@pytest.mark.parametrize("option", OPTIONS, ids=lambda option: option.name)
def test_the_four_interfaces_agree(option, schemas):
    command = typer.main.get_command(cli.build("ask")).commands["ask"]
    [flag] = [each for each in command.params if each.name == option.name]
    assert flag.help.startswith(option.field.description)
    value = sample_of(option)
    assert getattr(settings_for({option.name: value}), option.name) == value
    for fields in schemas:
        assert (option.name in fields) == (option.is_remote or option.name in PICKED)
        assert (
            not option.is_remote or fields[option.name]["description"] == option.field.description
        )


@pytest.mark.parametrize("option", [o for o in OPTIONS if o.is_remote], ids=lambda o: o.name)
def test_what_a_request_sets_reaches_the_job(option):
    value = sample_of(option)
    request = REQUESTS["ask"].read({"question": "Why?", option.name: value})
    assert getattr(Catalog(Settings()).settings_for(request), option.name) == value
