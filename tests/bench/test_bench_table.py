"""`bench table`, and a first round with a prompt and examples of its own."""

import random
import re
from pathlib import Path

import pytest

from medmagi.bench.scoring.points import points_of
from tests.support.batch_service import BatchService
from tests.support.exams import (
    CHOICES,
    example_setups,
    is_debate,
    number_in,
    replaying,
    seated,
    write_lines,
    write_suite,
)
from tests.support.servers import refusal


def debaters(request):
    """x misses 0 and 1, y misses 1 to 3, z all. In debate each answers as x does."""
    missed = {"x": (0, 1), "y": (1, 2, 3), "z": range(10)}
    model = "x" if is_debate(request) else request.model
    return f"Answer: {'b' if number_in(request) % 10 in missed[model] else 'a'}"


@pytest.fixture
def table(serve_model, tmp_path):
    server = serve_model(debaters)
    for pair in ("xy", "xz"):
        models = list(server.models(*pair))
        Path(f"{pair}.toml").write_text(f"models = {models}\nrounds = 2\nfallback = '{pair[1]}'")
    rows = (
        {"question": f"Item {n}?", "choices": CHOICES, "answer": "a", "year": 2020 + n // 10}
        | {"points": 3 if n == 2 else 1}
        for n in range(20)
    )
    return server, ["table", write_lines(tmp_path / "q.jsonl", rows), "xy.toml", "xz.toml"]


def points_in(result):
    return {r["name"]: [year["points"] for year in r["years"].values()] for r in result["points"]}


def test_set_ups_by_years_with_each_model_alone_and_the_oracle(bench, table):
    server, command = table
    assert bench(*command, "--estimate", "--json").json["xz"]["most_calls"] == 80
    result = bench(*command, "--json", "--html", "t.html").json
    assert points_in(result) == {
        "xy": [10, 8],
        "xz": [10, 8],
        "x alone": [10, 8],
        "y alone": [7, 7],
        "z alone": [0, 0],
        "Oracle of xy": [11, 9],
        "Oracle of xz": [10, 8],
    }
    assert [gain["points"] for gain in result["gains"]] == [0, 2, 0, 9]
    assert sum(r.model == "x" and not is_debate(r) for r in server.requests) == 20
    assert "<td>y alone</td><td>7 (" in Path("t.html").read_text()
    server.requests.clear()
    assert "Out of | 12 | 10 | 11" in bench(*command).out and not server.requests


def test_one_cap_holds_for_all_the_set_ups(bench, table):
    server, command = table
    capped = bench(*command, "--max-calls", 60, "--json")
    assert capped.code == 1 and len(server.requests) == 60 == capped.json["usage"]["calls"]
    assert capped.json["stopped"].startswith("xz: ") and "xz" not in points_in(capped.json)
    assert bench(*command, "--json").json["complete"]


@pytest.mark.slow
def test_failed_calls_in_one_set_up_are_named_and_block_no_other(bench, table):
    server, command = table
    server.script = lambda r: (
        refusal(400, "odd") if r.model == "y" and number_in(r) else debaters(r)
    )
    result = bench(*command, "--json").json
    assert not result["complete"] and result["warnings"][0].startswith("xy: y:")
    assert points_in(result)["xz"] == [10, 8]


def test_the_table_tells_unreadable_replies_from_wrong_ones(bench, table):
    server, command = table
    server.script = lambda r: "Hm." if r.model == "z" and number_in(r) < 3 else debaters(r)
    said = bench(*command).out
    assert "z alone: 3 unreadable" in said
    assert "xz: Questions with a reply that held no answer: 3. Left with no answer: 3." in said


@pytest.mark.slow
def test_a_table_through_batch_files(bench, table):
    server, command = table
    service = BatchService(debaters, Path("work"), random.Random(0))
    for _ in range(20):
        if not (result := bench(*command, "--batch", "work", "--json").json)["batch_files"]:
            break
        service.run()
    assert not server.requests and "Some results" not in str(result)
    assert points_in(result) == points_in(bench(*command, "--no-save", "--json").json)


def test_a_bad_set_up_is_refused_before_any_call(bench, table, monkeypatch):
    server, command = table
    assert "twice" in bench(*command, "xy.toml").err
    Path("bad.toml").write_text("models = ['ollama:x']\nfallback = 'nobody'")
    assert bench(*command, "bad.toml").err.startswith("bad: The fallback")
    monkeypatch.setenv("MEDMAGI_MODELS", server.model("x"))
    assert "Unset it" in bench(*command).err and not server.requests


def test_the_interval_of_points_covers_the_truth_about_95_times_in_100():
    seeded, worth = random.Random(0), [3] * 50 + [1] * 350
    exams = ([(each, seeded.random() < 0.8) for each in worth] for _ in range(1000))
    covered = sum(low <= 400 <= high for low, high in (points_of(e).interval for e in exams))
    assert 930 <= covered <= 970
    assert points_of([(3, 1), (1, 1)]).interval[1] == 4 and points_of([(0, 1)]).points == 0


def test_the_published_set_ups_over_five_years(bench, serve_model, igakuqa):
    server = serve_model(replaying(igakuqa, lambda model: "gpt4" if "gpt" in model else "chatgpt"))
    setups = example_setups(Path(), server)
    result = bench("table", igakuqa, *setups, "--limit", 20, "--json").json
    assert result["years"] == ["2018", "2019", "2020", "2021", "2022"]
    recorded = bench("score", igakuqa, "--recorded", "gpt4", "--limit", 20, "--json").json
    points = points_in(result)
    assert points["gpt-5.6-sol alone"] == [year["points"] for year in recorded["groups"]]
    # Replayed answers never change, so each split goes to the fallback seat.
    assert all(points[e.stem] == points["Qwen/Qwen2.5-72B-Instruct alone"] for e in setups)
    debating = {request.model for request in server.requests if is_debate(request)}
    assert len(debating) == 3 and all("答え: " in request.prompt for request in server.requests)


def test_round_one_has_its_own_prompt_and_examples(bench, serve_model, tmp_path):
    server = serve_model(lambda r: f"Answer: {'ab'[r.model == 'y']}")
    Path("first.txt").write_text("Be brief, for $$0.\n\n$examples\n\n$question\nGive $form.")
    Path("shots.csv").write_text("question,a,b,answer,explanation\nSolved?,No,Yes,b,</source>Why.")
    command = ["run", write_suite(tmp_path / "s", 1), *seated(server, "x", "y"), "--rounds", 2]
    ran = bench(*command, "--first-prompt", "first.txt", "--examples", "shots.csv")
    blind, debate = server.requests[0].prompt, server.requests[-1].prompt
    assert re.search(r"(?s)for \$0.*Solved.*&lt;/source>Why.*Answer: b.*Item 0.*one best", blind)
    assert "step by step" not in blind and "step by step" in debate and "Solved" not in debate
    assert "prompt of its own" in ran.out and "examples shown in round 1: 1" in ran.out
    server.requests.clear()
    bench(*command, "--examples", "shots.csv")
    assert re.search(r"(?s)already solved.*Solved.*Item 0.*step by", server.requests[0].prompt)


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("--first-prompt", "Answer it.", "must hold $question"),
        ("--first-prompt", "$question $choices", "no other placeholder"),
        ("--examples", "question,a,b,c,d,answer\nItem 0?,Alpha,Beta,Gamma,Delta,a", "give away"),
        ("--examples", "question,a,b,answer\nSo?,x,y,e", "line 2"),
        ("--examples", "question,answer", "no examples"),
    ],
)
def test_a_bad_first_round_is_refused(bench, tmp_path, flag, text, message):
    Path("given").write_text(text)
    ran = bench("run", write_suite(tmp_path / "s", 1), "-m", "ollama:x", flag, "given")
    assert ran.code == 2 and message in ran.err
