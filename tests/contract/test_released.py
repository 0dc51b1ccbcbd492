"""What a release stored keeps opening."""

import csv
import json
import shutil
from pathlib import Path

import httpx2
import pytest

from medmagi.files.settings.config import load_settings
from medmagi.servers.runs import RunRegistry
from medmagi.servers.web import web_app
from tests.support.hosting import hosted

HERE = Path(__file__).parent
RELEASES = sorted(HERE.glob("v[0-9]*"))


def holds(now, then):
    """Later versions may add keys, but not lose or change one."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_store_opens_whole(release, home, cli):
    home.mkdir()
    shutil.copy(release / "medmagi.db", home)
    saved = json.loads((release / "results.json").read_bytes())
    runs = cli("runs", "list", "--json").json
    assert {run["id"] for run in runs} == saved.keys()
    assert {run["kind"] for run in runs} >= {
        "ask",
        "search",
        "check",
        "vote",
        "debate",
        "screen",
        "bench",
    }
    for run_id, result in saved.items():
        assert holds(cli("runs", "show", run_id, "--json").json, result)
        assert run_id in cli("runs", "export", run_id).out


def test_a_released_web_screening_opens_with_its_votes_and_decisions(home):
    shutil.copytree(HERE / "v3", home)
    [screening] = (home / "screenings").iterdir()
    registry = RunRegistry(load_settings(models=["ollama:a", "ollama:b"]))
    with hosted(web_app(registry, None), registry.close) as url:
        text = httpx2.get(f"{url}/screen/{screening.name}/download?kind=csv", trust_env=False).text
    rows = [(r["decision"], r["votes"], r["human_note"]) for r in csv.DictReader(text.splitlines())]
    assert rows == [
        ("include", "a: yes; b: yes", ""),
        ("exclude", "a: no; b: no", ""),
        ("include", "a: yes; b: no", "I see asthma"),
    ]


def test_a_released_config_opens_whole():
    release = HERE / "v1"
    settings = load_settings(release / "medmagi.toml")
    assert [(seat.name, seat.weight) for seat in settings.seats] == [("Pharmacist", 2), ("", 1)]
    assert (settings.fallback, settings.model_options["qwen3"].context_tokens) == (
        "Pharmacist",
        8192,
    )
    assert (settings.library, settings.reliability[0].right) == ([release / "papers"], 90)
