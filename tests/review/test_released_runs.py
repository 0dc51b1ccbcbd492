"""Screenings that earlier versions stored go on, with no vote asked for twice."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import httpx2
import pytest

import medmagi
from medmagi.batch.plan import digest
from medmagi.errors import InputError
from medmagi.files.settings.config import load_settings
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web import web_app
from medmagi.store import Store
from tests.support.hosting import hosted
from tests.support.screening import as_told, save, written

STORED = Path(__file__).parent / "format_4"
RELEASED = Path(__file__).parents[1] / "contract/v3"
COMMAND, WEB, WEB_RUN = "5a56d507d0", "6315b6a4a2", "615cec23fb"


@pytest.fixture
def store(home):
    shutil.copytree(STORED, home)
    shutil.copy(STORED / "screenings" / WEB / "1/in.csv", "in.csv")
    with closing(Store(home)) as store:
        name = digest([["screen", Path("out.csv").resolve()]])
        store.execute("UPDATE runs SET name = ? WHERE id = ?", name, COMMAND)
        yield store


@pytest.fixture
def again(screen, panel):
    return lambda *files, **options: screen(
        *files, include="Adults", exclude=None, models=panel.models("a", "b"), **options
    )


@pytest.mark.parametrize("is_first_release", [False, True])
def test_a_commands_run_goes_on_with_its_votes_and_decisions(store, again, panel, is_first_release):
    if is_first_release:  # which named the records left after duplicates in the plan's input
        texts = [
            f"Title: {row['Title']}\nAbstract: {row['Abstract']}" for row in written(name="in.csv")
        ]
        part = digest([[digest(texts), digest(range(4))]])
        query = "UPDATE runs SET plan = json_set(plan, '$.parts.input', ?) WHERE id = ?"
        store.execute(query, part, COMMAND)
    for _ in range(2):
        assert (again().run_id, len(panel.requests)) == (COMMAND, 4)
    assert written("decision") == ["include", "include", "review", "include", "exclude", "review"]


def test_an_export_can_be_added_to_a_commands_run_at_once(store, again, panel):
    result = again(["in.csv", save([("New", "votes yes")], name="new.csv")])
    assert (result.run_id, len(panel.requests)) == (COMMAND, 6)
    assert [update.identified for update in result.flow.updates] == [1]


def test_the_votes_of_a_run_on_other_records_are_not_taken(store, again):
    save([(f"Other {n}", "votes no") for n in range(6)])
    assert again().run_id != COMMAND and written("decision") == ["exclude"] * 6


def test_a_web_screening_becomes_one_run_with_the_votes_of_all_its_runs(store, panel):
    same = {"review": WEB, "models": panel.models("a", "b"), "out": "out.csv"}
    result = medmagi.screen(include="Children", **same)
    assert (result.run_id, panel.requests) == (WEB_RUN, [])
    assert (written("decision")[2], written("human_note")[2]) == ("exclude", "Not children")
    assert {run.id for run in store.runs()} == {COMMAND, WEB_RUN}
    result = medmagi.screen(include="Infants", **same)
    assert len(panel.requests) == 2 * (6 - result.pilot.records) < 12
    assert "kept 1 of 1 records known to be eligible" in result.methods


def test_a_released_web_screening_takes_an_export_and_asks_only_about_that(home, panel):
    shutil.copytree(RELEASED, home)
    new = save([("New", "votes yes")], name="new.csv")
    result = medmagi.screen(new, review="528b95c7ef", models=panel.models("a", "b"))
    assert [(row["decision"], row["human_note"]) for row in result.to_dicts()] == [
        ("include", ""),
        ("exclude", ""),
        ("include", "I see asthma"),
        ("include", ""),
    ]
    assert len(panel.requests) == 2
    assert result.run_id in json.loads((RELEASED / "results.json").read_bytes())


@pytest.mark.slow
@pytest.mark.parametrize("stored", [STORED, RELEASED], ids=["format 4", "released"])
def test_every_page_of_a_stored_web_screening_opens(home, stored):
    shutil.copytree(stored, home)
    [folder] = (home / "screenings").iterdir()
    pages = ["", "/records", "/records/3", "/papers", "/extraction", "/pooling", "/prisma.svg"]
    registry = RunRegistry(load_settings(models=["ollama:a", "ollama:b"]))
    with (
        hosted(web_app(registry, None), registry.close) as url,
        httpx2.Client(base_url=url, trust_env=False, follow_redirects=True, timeout=60) as client,
        closing(Store(home)) as store,
    ):
        client.get("/screen")  # answered once the server has upgraded its screenings
        screenings = [f"/runs/{run.id}" for run in store.runs() if run.kind == "screen"]
        paths = [*(f"/screen/{folder.name}{page}" for page in pages), *screenings]
        assert {path: client.get(path).status_code for path in paths} == dict.fromkeys(paths, 200)
        note = "Not children" if stored == STORED else "I see asthma"
        assert note in client.get(paths[2]).text


def test_a_review_that_kept_no_addresses_goes_on_and_then_keeps_them(screen, home, serve_model):
    first = screen(save([("One", "votes yes")]))
    with closing(Store(home)) as store:
        store.execute("DELETE FROM votes WHERE brief = 'addresses'")
    moved = serve_model(as_told)
    assert (screen(models=moved.models(*"abc")).counts, moved.requests) == (first.counts, [])
    with pytest.raises(InputError, match="--moved"):
        screen()
