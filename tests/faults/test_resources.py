"""A full disk, and input just past each limit with little memory to spare."""

import json
import resource

import pytest

import medmagi
from medmagi.samples import LIBRARY, QUESTIONS
from tests.support.limited import MEGABYTE, limited, with_room_for
from tests.support.sources import write_library


def test_a_disk_that_fills_during_a_run_loses_no_paid_reply(serve_model, cli):
    model = serve_model(lambda _: {"vote": "yes", "reason": "Long. " * 40_000}).model()
    earlier = medmagi.ask(QUESTIONS[0], library=LIBRARY)
    run = with_room_for(100_000, "vote", "Ship?", "-m", model, "--json")
    decision = json.loads(run.stdout)
    assert (run.returncode, decision["counts"], decision["run_id"]) == (0, {"yes": 3}, None)
    assert "was not saved" in decision["notes"][-1]
    assert cli("runs", "show", earlier.run_id).code == 0


def test_a_full_disk_before_a_run_is_refused_before_any_call(serve_model):
    server = serve_model(lambda _: {"vote": "yes"})
    run = with_room_for(0, "vote", "Ship?", "-m", server.model())
    assert (run.returncode, "free space" in run.stderr, server.requests) == (2, True, [])


def test_a_disk_that_fills_while_indexing_leaves_an_index_that_mends(tmp_path, cli):
    texts = [" ".join(f"word{n * 50 + k}" for k in range(50)) for n in range(3000)]
    library = write_library(tmp_path / "l.jsonl", *texts)
    run = with_room_for(150_000, "search", "word7", "--library", library)
    assert (run.returncode, "free space" in run.stderr) == (2, True)
    assert [
        d["id"] for d in cli("search", "word7", "--library", library, "--json").json["documents"]
    ] == ["d1"]


def test_a_disk_that_fills_during_a_batch_can_be_resumed(tmp_path, serve_model, cli):
    server = serve_model(lambda _: "Thinking. " * 500 + "\nAnswer: a")
    rows = (
        {"id": n, "question": f"Q{n}?", "choices": ["X", "Y"], "answer": "a"} for n in range(60)
    )
    (tmp_path / "exam.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arguments = ["bench", "run", "exam.jsonl", "-m", server.model(), "--json"]
    run = with_room_for(400_000, *arguments)
    assert (run.returncode, "free space" in run.stderr) == (2, True)
    assert len(server.requests) < 60
    assert cli(*arguments).json["correct"] == 60


def test_output_to_a_full_disk():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        run = limited(resource.RLIMIT_FSIZE, resource.RLIM_INFINITY, "demo", stdout=full)
    assert (run.returncode, "No space left" in run.stderr) == (2, True)


MODELS = ["-m", "openai:a@http://127.0.0.1:9", "-m", "openai:b@http://127.0.0.1:9"]
PAST_A_LIMIT = {
    "question": (["ask", "x" * 20_001], None, "20,000"),
    "criterion": (["vote", "Ship?", "--yes", "x" * 20_001, *MODELS], None, "20,000"),
    "seats": (["vote", "Ship?", *["--persona", "Wary"] * 33, *MODELS], None, "32"),
    "rounds": (["debate", "Why?", "--rounds", 11, *MODELS], None, "10"),
    "choices": (["debate", "Why?", *["--choice", "X"] * 27, *MODELS], None, "26"),
    "documents": (["search", "aspirin", "--limit", 101], None, "100"),
    "questions": (["ask", "--file", "in.txt"], lambda: "Why?\n" * 10_001, "10,000"),
    "question file": (["ask", "--file", "in.txt"], lambda: "x" * (20 * MEGABYTE + 1), "20 MB"),
    "config nesting": (["ask", "Why?", "--config", "in.txt"], lambda: "a = " + "[" * 9999, "TOML"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_just_past_a_limit_is_refused_under_a_memory_cap(tmp_path, name):
    arguments, content, stated = PAST_A_LIMIT[name]
    if content:
        [file] = [word for word in map(str, arguments) if word.startswith("in.")]
        (tmp_path / file).write_text(content())
    run = limited(resource.RLIMIT_DATA, 500 * MEGABYTE, *arguments)
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1), run.stderr
    assert stated in run.stderr


def test_a_source_reply_past_the_limit_fails_that_source(serve_source):
    serve_source("web", lambda _: b" " * (50 * MEGABYTE + 1))
    run = limited(resource.RLIMIT_DATA, 500 * MEGABYTE, "search", "aspirin", "--source", "web")
    assert (run.returncode, "too large" in run.stdout) == (1, True)
