"""MedEvidence: a verdict and a certainty, each beside Cochrane's."""

import json

from tests.support.roles import role_of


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
