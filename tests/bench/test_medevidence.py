"""MedEvidence: a verdict and a certainty, each beside Cochrane's."""

import json

import pytest

from tests.support.roles import asked, playing, reading, role_of, sources_in
from tests.support.sources import write_library


def row(number, answer, certainty):
    sources = {"11": {"title": "A trial", "content": f"ABSTRACT{number} found less pain."}}
    fields = {"question": f"Is pain {number} higher, lower, or the same?", "sources": sources}
    return {"question_id": number, "answer": answer, "evidence_certainty": certainty, **fields}


def model(request):
    return {"reasons": [], "level": "low"} if role_of(request) == "weigh" else "Answer: b"


def test_verdict_and_certainty_are_both_scored(cli, serve_model, tmp_path):
    rows = [row(0, "lower", "low"), row(1, "No difference", "very low"), row(2, "lower", "")]
    (tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    server = serve_model(model)
    run = cli("bench", "run", "m.jsonl", "-m", server.model(), "--json")
    assert (run.json["correct"], run.json["certainty"]) == (
        2,
        {"low": {"low": 1}, "very low": {"low": 1}},
    )
    assert "5 calls" in run.err and len(server.requests) == 5
    assert all("ABSTRACT" in request.prompt for request in server.requests)
    assert "same level on 1 of 2; surer on 1" in cli("runs", "show", run.json["run_id"]).out


def test_ask_itself_is_scored_on_its_bottom_line_certainty_and_tokens(cli, serve_model, tmp_path):
    rows = [row(0, "lower", "low"), row(1, "higher", "high"), row(2, "lower", "low")]
    (tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    finding = "Pain was lower with zelvatrin."

    def write(request):
        if not sources_in(request):
            return "Answer: b" if finding in request.prompt else "Answer: e"
        return "It took 80 mg [1]." if "pain 2" in request.prompt else f"{finding} [1]"

    server = serve_model(playing(write=write, read=reading(lambda _: {"bears": "direct"})))
    command = ["bench", "run", "m.jsonl", "-m", server.model(), "--ask", "--no-refine"]
    assert "needs --library" in cli(*command).err
    command += ["--library", write_library(tmp_path / "l.jsonl", finding)]
    score = cli(*command, "--json").json
    assert [score["counts"][mark] for mark in ("right", "wrong", "tie")] == [1, 1, 1]
    assert score["certainty"] == {"high": {"low": 1}, "low": {"low": 1, "not judged": 1}}
    sent = sum(len(each.prompt) for each in server.requests if sources_in(each)) / 4 / 3
    assert score["tokens"] == pytest.approx(sent, rel=0.15)
    assert not any("ABSTRACT" in each.prompt for each in server.requests)
    assert not any("insufficient data" in each.prompt for each in asked(server, "read"))


def test_a_faulty_row_is_named(cli, tmp_path):
    (tmp_path / "m.jsonl").write_text(json.dumps(row(0, "bigger", "low")))
    run = cli("bench", "run", "m.jsonl", "-m", "ollama:x")
    assert (run.code, "line 1: the answer is not one of" in run.err) == (2, True)


def test_the_published_file_is_read_whole(cli, shared):
    run = cli(
        "bench",
        "run",
        shared / "data/evidence/medevidence.jsonl",
        "-m",
        "ollama:x",
        "--estimate",
        "--json",
    )
    assert (run.json["items"], run.json["least_calls"]) == (121, 121 + 98)
