from contextlib import closing
from pathlib import Path

import httpx2
import pytest

import medmagi
from medmagi.files.settings.config import load_settings
from medmagi.results import Answer
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web import web_app
from medmagi.store import Store
from tests.support.hosting import hosted
from tests.support.panels import FINDING, panel_script
from tests.support.sources import pubmed, searxng, write_library

CASE, NEXT = "Does tavorin treat gout?", "And what dose of tavorin in gout?"


@pytest.fixture
def library(tmp_path):
    return write_library(tmp_path / "notes.jsonl", "Tavorin treats gout at 5 mg.", FINDING)


@pytest.fixture
def outside(serve_source):
    servers = [serve_source("web", searxng()), serve_source("pubmed", pubmed({}))]
    return lambda: [request for server in servers for request in server.requests]


def sources_of(answer):
    return [section.source for section in answer.sections]


def without_its_request(home):
    with closing(Store(home)) as store:
        store.execute("UPDATE runs SET request = NULL")
        for later in ("DROP TABLE votes", "ALTER TABLE runs DROP COLUMN folder"):
            store.execute(later)
        store.execute("PRAGMA user_version = 3")


def test_the_command_keeps_the_runs_library_and_model(library, outside, serve_model, cli):
    server, other = (serve_model(panel_script({"a": "yes"}, f"{FINDING} [1]")) for _ in "ab")
    first = medmagi.ask(CASE, library=library, models=server.model("a"), refine=False)
    server.requests.clear()
    Path("medmagi.toml").write_text('sources = ["web"]')
    configured = {"MEDMAGI_MODELS": other.model("a")}
    cli("ask", NEXT, "--follow", first.run_id, env=configured)
    assert server.requests and not other.requests and not outside()
    server.requests.clear()
    medmagi.ask(NEXT, follows=first.run_id, models=other.model("a"))
    assert other.requests and not server.requests and not outside()


@pytest.mark.slow
def test_a_named_source_or_library_wins(library, outside):
    first = medmagi.ask(CASE, library=library)
    wider = medmagi.ask(NEXT, follows=first, sources="pubmed")
    assert sources_of(wider) == ["pubmed", "library"]
    assert sources_of(medmagi.ask(NEXT, follows=wider, library=library)) == ["library"]


def test_an_unsaved_answer_keeps_its_library_and_stays_unsaved(library, outside):
    later = medmagi.ask(NEXT, follows=medmagi.ask(CASE, library=library, save=False))
    assert (sources_of(later), later.run_id, outside()) == (["library"], None, [])


@pytest.mark.slow
@pytest.mark.parametrize("save", [True, False])
def test_with_no_kept_request_the_library_is_asked_for(library, outside, home, save):
    first = medmagi.ask(CASE, library=library, save=save)
    without_its_request(home)
    follows = first.run_id or Answer.model_validate_json(first.model_dump_json())
    with pytest.raises(medmagi.InputError, match="Name a library"):
        medmagi.ask(NEXT, follows=follows)
    Path("medmagi.toml").write_text(f'sources = ["web"]\nlibrary = "{library.name}"')
    assert sources_of(medmagi.ask(NEXT, follows=follows)) == ["library"] and not outside()


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("has_the_library", [False, True])
def test_a_server_never_puts_its_own_sources_in_their_place(
    library, outside, home, is_old, has_the_library
):
    first = medmagi.ask(CASE, library=library)
    if is_old:
        without_its_request(home)
    registry = RunRegistry(load_settings(sources="web", library=[library] * has_the_library))
    with hosted(web_app(registry), registry.close) as url:
        asked = {"question": NEXT, "follows": first.run_id}
        reply = httpx2.post(f"{url}/api/v1/ask", json=asked, timeout=60, trust_env=False)
    assert (reply.status_code, outside()) == (200 if has_the_library else 422, [])
