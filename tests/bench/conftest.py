import json
from contextvars import copy_context
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from medmagi.cli import build
from medmagi.errors import InputError


@pytest.fixture
def bench():
    """The bench command in this process, which spares each test the imports."""

    def run(*arguments):
        # In a context of its own, since a command sets the language for the rest of its process.
        words = ["bench", *map(str, arguments)]
        result = copy_context().run(CliRunner().invoke, build("bench"), words)
        if isinstance(result.exception, InputError):
            return SimpleNamespace(code=2, out=result.stdout, err=str(result.exception))
        if not isinstance(result.exception, SystemExit | None):
            raise result.exception
        parsed = json.loads(result.stdout) if "--json" in arguments else None
        return SimpleNamespace(
            code=result.exit_code, out=result.stdout, err=result.stderr, json=parsed
        )

    return run


@pytest.fixture(scope="session")
def igakuqa(shared):
    return shared / "data" / "igakuqa"


@pytest.fixture(scope="session")
def recorded(shared):
    return shared / "data" / "recorded-answers"
