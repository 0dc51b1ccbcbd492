"""`bench run --batch`: another service makes the calls."""

import json
import multiprocessing
import os
import random
import time
from collections import Counter
from pathlib import Path

import pytest
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

from medmagi.files import openai_batch
from medmagi.store import Store
from tests.support.batch_service import ERRORS, BatchService, calls_in
from tests.support.exams import (
    SLOW_IMPORTS,
    number_in,
    priced,
    run_command,
    seated,
    write_lines,
    write_suite,
)
from tests.support.servers import completion, refusal

FOLDER = Path("work")
ELSEWHERE = ["-m", "openai:org/x@http://127.0.0.1:9/v1"]


def wavering(request):
    number = number_in(request)
    if (
        number % 7 == 0
        and request.model == "y"
        and (number % 2 or "last reply" not in request.prompt)
    ):
        return completion("Hard to say.")
    if number % 31 == 0 and request.model == "x":
        return refusal(400, "Blocked.", code="content_filter")
    choice = random.Random(f"{request.model} {request.prompt}").choice("aab")
    reply = f"<think>Answer: d</think>{request.model} {len(request.prompt)}.\nAnswer: {choice}"
    return completion(reply, completion_tokens=1 + number % 10)


def report(score):
    return {**score, "usage": 0, "run_id": 0}


def to_the_end(bench, command, service):
    scores = [bench(*command, "--batch", FOLDER, "--json").json]
    while scores[-1]["batch_files"]:
        assert len(scores) < 40
        service.run()
        scores.append(bench(*command, "--batch", FOLDER, "--json").json)
    return scores


@pytest.mark.slow
@pytest.mark.parametrize("cache", ["--cache", "--no-cache"])
def test_a_debate_through_files_gives_the_live_report(bench, serve_model, tmp_path, cache):
    server, suite = serve_model(wavering), write_suite(tmp_path / "s", 120)
    priced(tmp_path, "x", "y")
    command = ["run", suite, *seated(server, "x", "y"), "--rounds", 5, "--fallback", "y", cache]
    live = bench(*command, "--no-save", "--json").json
    asked_live = len(server.requests)
    service = BatchService(wavering, FOLDER, random.Random(1))
    scores = to_the_end(bench, command, service)
    assert report(scores[-1]) == report(live) and live["rows"][-3]["name"] == "After round 5"
    assert len(server.requests) == asked_live and not calls_in(FOLDER) and service.errors > 20
    # A later round can repeat an earlier one's prompt, so these are counted, not just listed.
    replied = (r for r in server.requests if wavering(r).status == 200)
    assert +service.answered == Counter((r.model, r.prompt) for r in replied)
    for spent in ("input_tokens", "output_tokens", "cost"):
        assert sum(s["usage"][spent] for s in scores) == pytest.approx(live["usage"][spent])


@pytest.mark.slow
def test_kills_lose_no_result_and_ask_nothing_twice(bench, serve_model, tmp_path):
    server, suite, seeded = (
        serve_model(wavering),
        write_suite(tmp_path / "s", 150),
        random.Random(2),
    )
    priced(tmp_path, "x", "y")
    command = ["run", suite, *seated(server, "x", "y"), "--rounds", 3, "--json"]
    live = bench(*command, "--no-save").json
    service, store = BatchService(wavering, FOLDER, seeded), Store(tmp_path / "home")
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(SLOW_IMPORTS)
    arguments = ["bench", *command, "--batch", FOLDER], dict(os.environ), tmp_path / "out"
    kills = 0

    def rows():
        query = "SELECT (SELECT count(*) FROM calls) + (SELECT count(*) FROM items)"
        return store.execute(query)[0][0]

    for _ in range(40):
        for _ in range(3):
            process = forks.Process(target=run_command, args=arguments)
            moment = rows() + seeded.choice([1, 10, 60])
            process.start()
            while rows() < moment and process.is_alive():
                time.sleep(0.001)
            process.kill()
            process.join()
            kills += process.exitcode == -9
            calls_in(FOLDER)  # no half of a file is in sight
        score = bench(*command, "--batch", FOLDER).json
        if not score["batch_files"]:
            break
        service.run()
    assert report(score) == report(live) and kills >= 10
    replied = (r for r in server.requests if wavering(r).status == 200)
    assert +service.answered == Counter((r.model, r.prompt) for r in replied)
    assert not list((FOLDER / "calls").iterdir())


def test_a_line_is_what_the_client_sends_and_fits_openais_types(bench, serve_model, tmp_path):
    server, suite = serve_model(lambda _: "Answer: a"), write_suite(tmp_path / "s", 1, "胃\u2028")
    (tmp_path / "medmagi.toml").write_text("temperature = 0.5\nmax_output_tokens = 99")
    bench("run", suite, *seated(server, "x"), "--no-save")
    (file,) = bench("run", suite, *seated(server, "x"), "--batch", FOLDER, "--json").json[
        "batch_files"
    ]
    (line,) = map(json.loads, Path(file).read_text("utf-8").splitlines())
    assert (line["method"], line["url"]) == ("POST", "/v1/chat/completions")
    assert line["body"] == {k: v for k, v in server.requests[0].json.items() if "stream" not in k}
    assert len(line["custom_id"]) <= 64
    typed = TypeAdapter(CompletionCreateParamsNonStreaming).validate_python(line["body"])
    assert typed.keys() == line["body"].keys() and len(list(typed["messages"])) == 2
    body = ChatCompletion.model_validate(completion("Answer: a").body).model_dump()
    result = {"custom_id": line["custom_id"], "response": {"status_code": 200, "body": body}}
    write_lines(FOLDER / "results" / "out", [result])
    assert bench("run", suite, *seated(server, "x"), "--batch", FOLDER, "--json").json["correct"]


def test_files_hold_one_model_no_id_twice_and_no_more_than_a_service_takes(
    bench, tmp_path, monkeypatch
):
    monkeypatch.setattr(openai_batch, "CALLS_A_FILE", 4)
    rows = [{"id": n, "question": f"Item {n % 10}?", "answer": "yes"} for n in range(20)]
    command = ["run", write_lines(tmp_path / "q.jsonl", rows), *ELSEWHERE, "-m", "ollama:y"]
    ran = bench(*command, "--batch", FOLDER)
    assert ran.code == 1 and "Waiting for 20 calls" in ran.out and "%" not in ran.out
    files = sorted((FOLDER / "calls").iterdir())
    models = [[json.loads(x)["body"]["model"] for x in f.read_text().splitlines()] for f in files]
    assert sorted(models) == [[name] * n for name in ("org/x", "y") for n in (2, 4, 4)]
    assert len({call["custom_id"] for call in calls_in(FOLDER)}) == 20
    bench(*command, "--batch", FOLDER)
    assert sorted((FOLDER / "calls").iterdir()) == files


def test_results_as_they_really_arrive(bench, tmp_path):
    command = ["run", write_suite(tmp_path / "s", 9), *ELSEWHERE, "--batch", FOLDER]
    bench(*command)
    BatchService(lambda _: "胃\nAnswer: a", FOLDER, random.Random(0), failing=0).run()
    wide, cut, marked = sorted((FOLDER / "results").iterdir())
    wide.write_bytes(wide.read_text().replace("\n", "\r\n").encode("utf-16"))
    cut.write_bytes(cut.read_bytes().rpartition("胃".encode())[0] + b"\xe8")
    stranger = {"custom_id": "request-1", "error": "x"}
    marked.write_text(f"\ufeff{marked.read_text()}\n\n[]\n{json.dumps(stranger)}")
    ran = bench(*command)
    assert "Waiting for 1 calls" in ran.out and "no saved run wrote" in ran.out
    assert ran.out.count("that are no results, and were left out: 1.") == 2


def test_results_that_another_run_is_waiting_for_are_named(bench, tmp_path):
    command = ["run", write_suite(tmp_path / "s", 2), *ELSEWHERE, "--batch", FOLDER, "--json"]
    first = bench(*command, "--restart").json
    assert "without --restart" in str(first["notes"])
    BatchService(lambda _: "Answer: a", FOLDER, random.Random(0), failing=0).run()
    hint = f"belong to run {first['run_id']}"
    assert hint in str(bench(*command, "--temperature", 0).json["notes"])
    assert bench(*command).json["correct"] == 2
    assert hint not in str(bench(*command, "--temperature", 0).json["notes"])


def test_a_refused_feature_is_left_out_of_the_next_file(bench, tmp_path):
    def script(request):
        has_system = request.json["messages"][0]["role"] == "system"
        return (
            refusal(400, "System role not supported")
            if has_system
            else f"Answer: {'ab'[request.model == 'y']}"
        )

    command = ["run", write_suite(tmp_path / "s", 3), *ELSEWHERE, "-m", "ollama:y", "--rounds", 3]
    scores = to_the_end(bench, command, BatchService(script, FOLDER, random.Random(0), failing=0))
    assert len(scores) == 5 and "System role not supported" in str(scores[1]["notes"])
    assert "y refused system role, so it was left out." in scores[-1]["notes"]


def test_what_a_service_keeps_failing_can_be_finished_live(bench, serve_model, tmp_path):
    server = serve_model(lambda _: "Answer: a")
    command = ["run", write_suite(tmp_path / "s", 5), *seated(server, "x", "y")]
    bench(*command, "--batch", FOLDER)
    script = lambda r: refusal(404, "No such model") if r.model == "y" else "Answer: a"  # noqa: E731
    BatchService(script, FOLDER, random.Random(0), failing=0).run()
    assert "asked again: 5. The first: y:" in bench(*command, "--batch", FOLDER).out
    assert bench(*command).code == 0 and [r.model for r in server.requests] == ["y"] * 5


def test_an_open_book_is_searched_once_however_many_rounds(bench, tmp_path):
    def write_library(word):
        write_lines(tmp_path / "l.jsonl", [{"id": 1, "title": "Z", "text": f"Zelvatrin {word}."}])

    suite = write_suite(tmp_path / "s", 1, "Zelvatrin. ")
    command = ["run", suite, *ELSEWHERE, "--library", "l.jsonl", "--no-refine", "--batch", FOLDER]
    write_library("helps")
    bench(*command)
    BatchService(lambda _: "Answer: a", FOLDER, random.Random(0), failing=0).run()
    assert "helps" in str(calls_in(FOLDER))
    write_library("does harm")
    assert bench(*command).code == 0


@pytest.mark.parametrize(
    ("more", "message"),
    [(["--no-save"], "saved run"), (["--max-calls", 5], "cap cannot hold"), ([], "Cannot make")],
)
def test_what_cannot_work_is_refused(bench, tmp_path, more, message):
    FOLDER.touch()
    ran = bench("run", write_suite(tmp_path / "s", 1), *ELSEWHERE, "--batch", FOLDER, *more)
    assert ran.code == 2 and message in ran.err


def test_a_thought_is_no_vote_and_an_old_outage_hides_no_refusal(bench, tmp_path):
    command = ["run", write_suite(tmp_path / "s", 3), *ELSEWHERE, "--batch", FOLDER, "--json"]
    bench(*command)
    ids = [call["custom_id"] for call in calls_in(FOLDER)]
    replies = [completion("Answer: a"), completion(None), refusal(400, "x", code="content_filter")]
    replies[0].body["choices"][0]["message"]["reasoning"] = "Answer: b"
    replies[1].body["choices"][0]["message"]["reasoning_content"] = "So be it.\nAnswer: a"
    lines = (
        {"custom_id": name, "response": {"status_code": reply.status, "body": reply.body}}
        for name, reply in zip(ids, replies, strict=True)
    )
    write_lines(FOLDER / "results" / "new", lines)
    write_lines(FOLDER / "results" / "old", ({"custom_id": name} | ERRORS[0] for name in ids))
    score = bench(*command).json
    assert score["complete"] and (score["correct"], score["counts"]["failed"]) == (2, 1)


def test_a_file_of_calls_that_the_user_changed_is_kept(bench, tmp_path):
    command = ["run", write_suite(tmp_path / "s", 2), *ELSEWHERE, "--batch", FOLDER, "--json"]
    [calls] = map(Path, bench(*command).json["batch_files"])
    calls.write_text("mine")
    notes = bench(*command).json["notes"]
    [copy] = FOLDER.glob("*-earlier-1.jsonl")
    assert copy.read_text() == "mine" and copy.name in " ".join(notes)
