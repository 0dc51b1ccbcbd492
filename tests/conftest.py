import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from medmagi.core.language import speaking
from medmagi.evidence.registry import BUILT_IN
from tests.support.servers import ModelServer, Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"
OLLAMA_URL = os.environ.get("TEST_OLLAMA_URL")
CLOSED_PORT = "http://127.0.0.1:9"
_SLOW_FIXTURES = {"cli", "browser", "shared", "real_ollama", "local_model"}
_OWN_VARIABLES = ("MEDMAGI", "OPENAI", "AZURE", "ANTHROPIC", "GOOGLE", "GEMINI", "NCBI", "OLLAMA")
_OWN_VARIABLES += ("OPENFDA", "OPENALEX")


def pytest_collection_modifyitems(items):
    """`make test` leaves out what starts a process or a browser, or needs more than a clone."""
    for item in items:
        if _SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_sessionfinish(session):
    """CI has everything that a test can skip for, so there a skip is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FAIL_ON_SKIP") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has its own state and folder, no keys, and no source beyond loopback."""
    for name in list(os.environ):
        if name.startswith(_OWN_VARIABLES) or name in ("HF_TOKEN", "HF_API_TOKEN"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("MEDMAGI_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MEDMAGI_EMBEDDER", "none")  # so that no test fetches or loads the model
    for source in map(str.upper, [*BUILT_IN, "rxnorm", "dailymed"]):
        monkeypatch.setenv(f"MEDMAGI_{source}_URL", CLOSED_PORT)
    monkeypatch.setenv("OLLAMA_BASE_URL", CLOSED_PORT)
    monkeypatch.chdir(tmp_path)
    # A command sets the language of its whole process, which may be this one.
    with speaking("en"):
        yield tmp_path / "home"


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "recorded").is_dir():
        pytest.skip("needs the evaluation data in ../shared, which is not part of the project")
    return SHARED


@pytest.fixture(scope="session")
def real_ollama():
    """The address of a real Ollama, which serves "smol:test"."""
    if not OLLAMA_URL:
        pytest.skip("needs an Ollama at TEST_OLLAMA_URL; see CONTRIBUTING.md")
    return OLLAMA_URL


@pytest.fixture(scope="session")
def llama(real_ollama):
    """The same model through chat completions."""
    return f"openai:smol:test@{real_ollama}/v1"


@pytest.fixture
def serve():
    """Start a scripted server, which is closed after the test."""
    servers = []

    def start(script, kind=Server):
        servers.append(kind(script))
        return servers[-1]

    yield start
    for server in servers:
        server.close()
    assert not [error for server in servers for error in server.script_errors]


@pytest.fixture
def serve_model(serve):
    return lambda script: serve(script, ModelServer)


class Finished:
    def __init__(self, process):
        self.code, self.out, self.err = process.returncode, process.stdout, process.stderr

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli():
    """Run the real command in its own process. No command may ever end in a traceback."""

    def run(*arguments, env=None):
        process = subprocess.run(
            [sys.executable, "-m", "medmagi", *map(str, arguments)],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            timeout=600,
        )
        assert "Traceback" not in process.stderr, process.stderr
        return Finished(process)

    return run


@pytest.fixture
def serve_source(serve, monkeypatch):
    """Start a scripted server, and point the named source at it."""

    def start(name, script):
        server = serve(script)
        monkeypatch.setenv(f"MEDMAGI_{name.upper()}_URL", server.url)
        return server

    return start
