import json
import random
import re
import tomllib

import pytest

import medmagi
from medmagi.files.settings.config import examined
from tests.support.exams import number_in, write_lines, write_suite
from tests.support.panels import FINDING, NO, QUESTION, panel_script


def model(accuracy, seed):
    return lambda n: (
        "a" if (r := random.Random(f"{seed} {n}")).random() < accuracy else r.choice("bcd")
    )


PEERS = {name: model(0.8, name) for name in "xyz"}


def test_peers_are_seated_and_a_weak_model_is_not(bench, tmp_path):
    advice = bench(
        "advise", write_suite(tmp_path / "s", 300, **PEERS, w=model(0.25, 0)), "--json"
    ).json
    best = advice["recommended"]
    assert sorted(best["seats"]) == ["x", "y", "z"] and best["cascade"] and not best["fallback"]
    assert best["accuracy"] > advice["best_single"]["accuracy"] + 0.05
    assert best["accuracy"] == list(best["predictions"].values()).count("a") / 300
    assert 2 < best["calls_per_question"] < 2.5


def test_weak_seats_do_not_outvote_a_strong_one(bench, tmp_path):
    suite = write_suite(tmp_path / "s", 200, x=model(0.97, 1), y=model(0.5, 2), z=model(0.5, 2))
    advised = bench("advise", suite, "--out", "medmagi.toml")
    assert "No panel beats one model here. Use x." in advised.out
    assert "already exists" in bench("advise", suite, "--out", "medmagi.toml").err


def test_a_seat_that_often_gives_no_answer_gets_stand_ins(bench, tmp_path):
    models = {"x": lambda n: "a" if n % 5 else "", "y": model(0.6, 2), "z": model(0.6, 2)}
    best = bench("advise", write_suite(tmp_path / "s", 200, **models), "--json").json["recommended"]
    assert best["fallback"] == "x" and best["accuracy"] > 0.85


@pytest.mark.slow
def test_a_prediction_never_saw_its_own_key(bench, tmp_path):
    suite = write_suite(tmp_path / "s", 30, **{f"m{n}": model(0.4, n) for n in range(5)})
    rows = [json.loads(line) for line in (suite / "questions.jsonl").read_text().splitlines()]
    before = bench("advise", suite, "--json").json
    for place in range(0, 30, 5):
        changed = [{**row, "gold": ["b"]} if row is rows[place] else row for row in rows]
        write_lines(suite / "questions.jsonl", reversed(changed))
        after = bench("advise", suite, "--json").json
        for way in ("best_single", "best_panel"):
            assert after[way]["predictions"][f"q{place}"] == before[way]["predictions"][f"q{place}"]


@pytest.mark.slow
def test_the_config_loads_and_only_debate_shows_its_reliability(bench, serve_model, tmp_path):
    def script(request):
        if request.fields:
            return {"reason": "r", "vote": "yes"}
        return f"Answer: {PEERS.get(request.model, PEERS['x'])(number_in(request))}"

    server, suite = serve_model(script), write_suite(tmp_path / "quiz", 200, **PEERS)
    seats = [word for spec in server.models(*"xyz") for word in ("--seat", spec)]
    advice = bench("advise", suite, *seats, "--out", "medmagi.toml", "--json").json
    ran = bench("run", suite, "--json").json
    assert ran["accuracy"] == pytest.approx(advice["recommended"]["accuracy"], abs=0.03)
    assert medmagi.vote("Ship it?").reliability is None

    def debated():
        agreed = next(n for n in range(200) if {answer(n) for answer in PEERS.values()} == {"a"})
        return medmagi.debate(f"Item {agreed}?", choices=["Alpha", "Beta", "Gamma", "Delta"])

    assert debated().reliability.model_dump() == advice["reliability"][0]
    assert advice["reliability"][0]["suite"] == "quiz"
    config = tmp_path / "medmagi.toml"
    stored = tomllib.loads(config.read_text())["reliability"]
    assert stored == advice["reliability"] and stored[0]["panel"]
    config.write_text(re.sub("openai:y@", "openai:other@", config.read_text()))
    examined(config)[0].accept()
    swapped = debated()
    assert swapped.reliability is None and "not the panel" in swapped.notes[0]
    assert (
        f"{server.url}/v1"
        in bench("advise", suite, "--seat", ran["run_id"], "--json").json["config"]
    )


@pytest.mark.parametrize(("names", "verdict"), [("xyz", "no"), ("x", None)])
def test_ask_loads_the_config_and_shows_no_reliability(
    bench, cli, serve_model, tmp_path, names, verdict
):
    server = serve_model(panel_script(dict.fromkeys(names, NO), f"{FINDING[:-1]} [1]."))
    seats = [word for spec in server.models(*names) for word in ("--seat", spec)]
    suite = write_suite(tmp_path / "quiz", 200, **PEERS)
    bench("advise", suite, *seats, "--out", "medmagi.toml")
    write_lines(tmp_path / "papers.jsonl", [{"id": "1", "title": "Zelvatrin", "text": FINDING}])
    asked = cli("ask", QUESTION, "--library", "papers.jsonl", "--json")
    decision = asked.json["decision"] or {}
    assert (asked.code, decision.get("answer"), decision.get("reliability")) == (0, verdict, None)
    assert FINDING[:-1] in asked.json["sections"][0]["sentences"][0]["text"]
    assert server.requests and {request.model for request in server.requests} <= set(names)


OPEN_FIVE = [
    *("Qwen3.5-27B_nothink", "Qwen3-Swallow-32B-RL-v0.2", "gpt-oss-120b_medium"),
    *("Preferred-MedRECT-32B", "Qwen3-32B"),
]


@pytest.mark.parametrize(
    ("suite", "seats", "gain"), [("exam120", OPEN_FIVE, 1.5), ("medqa", [], 0.7)]
)
def test_the_gain_on_recorded_answers(bench, recorded, suite, seats, gain):
    options = [word for seat in seats for word in ("--seat", seat)]
    advice = bench("advise", recorded / suite, *options, "--json").json
    assert 100 * (advice["recommended"]["accuracy"] - advice["best_single"]["accuracy"]) >= gain
