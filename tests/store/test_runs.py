"""Saved runs: private, erasable, and safe from other versions and other processes."""

import asyncio
import re
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import medmagi
from medmagi.samples import LIBRARY
from medmagi.store import Store
from medmagi.store.migrations import MIGRATIONS
from tests.support.hosting import eventually
from tests.support.servers import HANG

PRIVATE = "Zyxwv"
TOPIC = f"Should patient {PRIVATE} stop warfarin?"


def files_holding(home, text):
    return [
        path for path in home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()
    ]


@pytest.fixture
def model(serve_model):
    return serve_model(lambda _: {"vote": "yes", "reason": f"{PRIVATE} is bleeding."}).model()


def test_a_run_can_be_listed_shown_and_exported(cli, model, tmp_path):
    decision = medmagi.vote(TOPIC, models=model)
    assert TOPIC in cli("runs", "list").out
    assert cli("runs", "list", "no such words", "--json").json == []
    assert cli("runs", "show", decision.run_id[:5], "--json").json == decision.model_dump(
        mode="json"
    )
    assert cli("runs", "export", decision.run_id).out.startswith(f"# {TOPIC}")
    assert cli("runs", "export", decision.run_id, "--out", "run.json").code == 0
    assert medmagi.Decision.model_validate_json((tmp_path / "run.json").read_bytes()) == decision
    assert "already exists" in cli("runs", "export", decision.run_id, "--out", "run.json").err
    assert cli("runs", "show", "nope").code == 2


def test_only_the_owner_can_read_the_store(home, model):
    home.mkdir(mode=0o755)
    medmagi.vote(TOPIC, models=model)
    assert {stat.S_IMODE(path.stat().st_mode) for path in files_holding(home, PRIVATE)} == {0o600}


def test_deleting_a_run_erases_it_and_its_cached_calls(cli, home, model):
    doomed, kept = medmagi.vote(TOPIC, models=model), medmagi.ask("statins", library=LIBRARY)
    assert files_holding(home, PRIVATE)
    assert cli("runs", "delete", doomed.run_id).code == 0
    assert not files_holding(home, PRIVATE)
    assert [run["id"] for run in cli("runs", "list", "--json").json] == [kept.run_id]
    assert medmagi.vote(TOPIC, models=model).usage.calls == 3


def test_no_save_leaves_no_run_and_no_cached_call(cli, home, model):
    run = cli(
        "vote", TOPIC, "-m", model, "--library", LIBRARY, "--no-refine", "--no-save", "--json"
    )
    assert (run.json["answer"], run.json["run_id"]) == ("yes", None)
    assert not files_holding(home, PRIVATE)


def test_a_store_from_a_newer_version_is_refused_untouched(cli, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "medmagi.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (home / "medmagi.db").read_bytes()
    for command in (["runs", "list"], ["demo"]):
        run = cli(*command)
        assert (run.code, "newer medmagi" in run.err) == (2, True)
    assert (home / "medmagi.db").read_bytes() == before


def test_a_damaged_store_gets_a_plain_error(cli, home):
    home.mkdir()
    (home / "medmagi.db").write_text("not a database" * 100)
    assert "MEDMAGI_HOME" in cli("runs", "list").err


def test_several_processes_can_start_one_store_together(cli):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: cli("demo", "--json"), range(4)))
    saved = {run["id"] for run in cli("runs", "list", "--json").json}
    assert saved == {run.json["run_id"] for run in runs} and len(saved) == 4


def test_a_run_keeps_its_request_but_no_password(home, model):
    unused = "openai:s@http://me:hunter2@127.0.0.1:9/v1?key=hunter2"
    chosen = {"personas": ["Nurse: works nights"], "rounds": 2}
    decision = medmagi.vote(TOPIC, yes="he bleeds", models=model, summarizer=unused, **chosen)
    request = Store(home).request(decision.run_id)
    assert request.settings.items() >= (chosen | {"models": [model]}).items()
    assert (request.version, request.inputs["yes"]) == (1, "he bleeds")
    assert not files_holding(home, "hunter2")


def test_a_run_is_running_only_while_it_is_held_and_cannot_be_deleted_then(cli, home):
    store = Store(home)
    store.begin("dead", "ask", "Killed?")
    with store.running("live"):
        store.begin("live", "ask", "Going?")
        assert re.findall(r"\((\w+)\)", cli("runs", "list").out) == ["running", "crashed"]
        refused = cli("runs", "delete", "--all")
        assert (refused.code, "under way in another process" in refused.err) == (2, True)
    assert [(run.id, run.state) for run in store.runs()] == [("live", "crashed")]


def test_a_resumed_run_is_running_and_keeps_its_last_end_if_it_is_killed(home):
    store = Store(home)
    store.begin("exam", "bench", "Exam")
    store.finish("exam", "{}", cancelled=True)
    with store.running("exam"):
        store.begin("exam", "bench", "Exam")
        assert Store(home).find("exam").state == "running"
    assert store.find("exam").state == "cancelled"


def test_a_cancelled_task_is_a_cancelled_run(home, serve_model):
    silent = serve_model(lambda _: HANG)

    async def give_up():
        task = asyncio.create_task(medmagi.vote_async(TOPIC, models=silent.model()))
        await asyncio.to_thread(eventually, lambda: silent.requests)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(give_up())
    assert [run.state for run in Store(home).runs()] == ["cancelled"]


def test_the_first_format_is_migrated_with_its_cancelled_runs_told_apart(home):
    home.mkdir()
    results = {"done": "{}", "cut": '{"error":"Stopped on request."}', "killed": None}
    with closing(sqlite3.connect(home / "medmagi.db")) as db:
        db.executescript(";".join([*MIGRATIONS[0], "PRAGMA user_version = 1"]))
        db.executemany(
            "INSERT INTO runs VALUES (?, 'vote', '', '', NULL, NULL, ?)", results.items()
        )
        db.commit()
    store = Store(home)
    assert [store.find(each).state for each in results] == ["finished", "cancelled", "crashed"]
    assert {each: store.result_json(each) for each in results} == results
    assert [store.request(each).settings["models"] for each in results] == [[], [], []]


def test_a_request_is_inferred_for_each_released_run_that_kept_none(home):
    home.mkdir()
    shutil.copy(Path(__file__).parents[1] / "contract" / "v1" / "medmagi.db", home)
    with closing(sqlite3.connect(home / "medmagi.db")) as db, db:
        db.execute("UPDATE runs SET result = '{\"rounds\": [[3' WHERE kind = 'vote'")
    with closing(Store(home)) as store:
        requests = {run.kind: store.request(run.id).with_libraries([]) for run in store.runs()}
    assert all(request.is_inferred for request in requests.values())
    asked = requests["ask"].as_settings()
    assert [model[:8] for model in asked.models] == ["openai:a", "openai:b", "openai:c"]
    assert (asked.sources, asked.library) == ([], [LIBRARY])
    assert requests["debate"].inputs["choices"] == ["Protamine", "Naloxone"]
    assert requests["vote"].settings["models"] == []
