"""`bench run` against scripted models, and against a real one."""

import json
import multiprocessing
import os
import random
import time
from collections import Counter

import pytest

from medmagi import report
from medmagi.report.bench import html_report
from medmagi.store import Store
from tests.support.exams import (
    SLOW_IMPORTS,
    is_debate,
    number_in,
    priced,
    run_command,
    seated,
    write_lines,
    write_suite,
)
from tests.support.servers import DROP, completion, refusal


def debaters(request):
    """Of ten questions: x alone is right on 0-2, y alone on 3, neither on 4. Debate follows x."""
    number = number_in(request) % 10
    wrong = {"x": (3, 4), "y": (0, 1, 2, 4)}["x" if is_debate(request) else request.model]
    return completion(f"Because.\nAnswer: {'b' if number in wrong else 'a'}")


def rows_of(score):
    return {row["name"]: (row["correct"], row["calls"], row["cost"]) for row in score["rows"]}


def test_one_run_reports_every_stage_with_its_cost(bench, serve_model, tmp_path):
    server, suite = serve_model(debaters), write_suite(tmp_path / "s", 10)
    priced(tmp_path, "x", "y")
    alone = bench("run", suite, *seated(server, "x"), "--json").json
    ran = bench("run", suite, *seated(server, "x", "y"), "--rounds", 5, "--json")
    assert "20 to 100 calls, about $0.20 to $1.00" in ran.err
    assert ran.json["usage"]["cached_calls"] == 10
    assert rows_of(ran.json) == {
        "x": (8, 10, 0.1),
        "y": (6, 10, 0.1),
        "Blind majority": (5, 20, 0.2),
        "After round 2": (8, 28, 0.28),
        "The panel": (8, 28, 0.28),
        "Oracle (any seat right)": (9, 20, 0.2),
    }
    run_id = ran.json["run_id"]
    assert bench("score", run_id, "--json").json["rows"] == ran.json["rows"]
    assert bench("score", suite, "--recorded", run_id, "--json").json["correct"] == 8
    compared = bench("compare", run_id, alone["run_id"], f"{run_id}:y")
    assert "turned 0 from wrong to right" in compared.out and "tie to right: 3" in compared.out
    assert "$0.2800" in compared.out and compared.out.count("no difference shown") == 3


def test_cut_replies_are_counted_apart(bench, serve_model, tmp_path):
    replies = {
        0: completion(None, "length"),
        1: completion("<think>so perhaps answer: a, unless", "length"),
        2: "Answer: b",
    }
    server = serve_model(lambda request: replies.get(number_in(request), "Answer: a"))
    ran = bench("run", write_suite(tmp_path / "s", 10), *seated(server, "x"))
    assert "7/10 = 70.0%" in ran.out and "1 wrong, 2 truncated" in ran.out


def test_a_cap_holds_and_the_run_resumes(bench, serve_model, tmp_path):
    server, suite = serve_model(debaters), write_suite(tmp_path / "s", 50)
    priced(tmp_path, "x", "y")
    command = ["run", suite, *seated(server, "x", "y")]
    assert bench(*command, "--estimate", "--json").json["most_cost"] == 1 and not server.requests
    capped = bench(*command, "--max-cost", 0.5)
    assert len(server.requests) == 50 and "Unfinished: 25 of 50" in capped.out
    assert capped.code == 1
    changed = bench("run", suite, *seated(server, "x"))
    assert changed.code == 2 and "seats, and the two cannot be mixed" in changed.err
    second, third = bench(*command), bench(*command)
    assert len(server.requests) == 100 and second.out == third.out and second.code == 0
    assert "No model was called" in third.err


def test_an_edited_file_is_not_mixed_in(bench, serve_model, tmp_path):
    command = ["run", write_suite(tmp_path / "s", 10), *seated(serve_model(debaters), "x")]
    bench(*command, "--max-calls", 4)
    write_suite(tmp_path / "s", 10, padding="Reworded. ")
    assert "change of questions" in bench(*command).err
    assert bench(*command, "--restart", "--json").json["usage"]["calls"] == 10


def test_a_refused_key_gives_no_score(bench, serve_model, tmp_path):
    server = serve_model(lambda _: refusal(401, "bad key"))
    ran = bench("run", write_suite(tmp_path / "s", 300), *seated(server, "x"))
    assert ran.code == 1 and "Stopped early" in ran.out and len(server.requests) <= 8


def test_a_key_refused_midway_exits_1_with_the_score_so_far(bench, serve_model, tmp_path):
    server = serve_model(lambda r: "Answer: a" if number_in(r) < 20 else refusal(401, "bad key"))
    ran = bench("run", write_suite(tmp_path / "s", 60), *seated(server, "x"), "--json")
    assert ran.code == 1 and ran.json["correct"] and "Stopped early" in ran.json["stopped"]


def test_failed_calls_say_why(bench, serve_model, tmp_path):
    server = serve_model(lambda r: refusal(400, "odd option") if number_in(r) else "Answer: a")
    ran = bench("run", write_suite(tmp_path / "s", 3), *seated(server, "x"))
    assert "2 failed" in ran.out and "odd option" in ran.out


def test_a_recorded_first_round_pays_only_for_splits(bench, serve_model, tmp_path):
    server = serve_model(debaters)
    suite = write_suite(tmp_path / "s", 10, x=lambda _: "a", old=lambda n: "a" if n else "c")
    command = ["run", suite, *seated(server, "x", "y"), "--rounds", 3]
    assert "matches no seat" in bench(*command, "--first-round", "old").err
    ran = bench(*command, "--first-round", "x", "--first-round", "y=old", "--json")
    assert "2 to 4 calls" in ran.err and ran.json["correct"] == 10
    assert [number_in(r) for r in server.requests] == [0, 0]
    assert all("Answer: c" in request.prompt for request in server.requests)


def test_a_first_round_from_an_earlier_run(bench, serve_model, tmp_path):
    server, suite = serve_model(debaters), write_suite(tmp_path / "s", 10)
    panel = [*seated(server, "x", "y"), "--no-cache"]
    earlier = bench("run", suite, *panel, "--json").json["run_id"]
    server.requests.clear()
    bench("run", suite, *panel, "--rounds", 2, "--first-round", earlier)
    assert len(server.requests) == 8 and all("Because." in r.prompt for r in server.requests)
    other = write_suite(tmp_path / "t", 10, padding="Another. ")
    assert "another question" in bench("run", other, *panel, "--first-round", earlier).err


def test_the_source_paper_and_its_key_reach_no_prompt(bench, serve_model, tmp_path):
    question = "Does zelvatrin prevent migraine in adults?"
    record = {"QUESTION": question, "CONTEXTS": ["We gave it."], "LONG_ANSWER": "SPOILER"}
    (tmp_path / "ori_pqal.json").write_text(
        json.dumps({"1234567": {**record, "final_decision": "maybe"}})
    )
    text = "Zelvatrin may prevent migraine in adults."
    papers = [
        {"id": "1234567", "title": "Its own paper", "text": f"{text} SPOILER"},
        {"id": "mirror", "title": question, "text": f"{text} SPOILER again"},
        {"id": "other", "title": "Zelvatrin and migraine", "text": f"{text} FAIR"},
    ]
    library = write_lines(tmp_path / "library.jsonl", papers)
    server = serve_model(lambda _: "Answer: maybe")
    ran = bench("run", "ori_pqal.json", *seated(server, "x"), "--library", library, "--no-refine")
    (request,) = server.requests
    assert "FAIR" in request.prompt and "SPOILER" not in request.prompt
    assert "1/1" in ran.out and "open-book" in ran.out


def test_a_search_outage_is_not_scored_as_an_open_book(bench, serve_model, tmp_path):
    server, suite = serve_model(debaters), write_suite(tmp_path / "s", 1)
    options = ["--source", "pubmed", "--no-refine", "--retries", 0, "--json"]
    ran = bench("run", suite, *seated(server, "x"), *options)
    assert (ran.code, ran.json["counts"]["failed"], server.requests) == (1, 1, [])


@pytest.mark.slow
def test_the_page_holds_text_and_loads_nothing(bench, serve_model, tmp_path, home):
    markup = "<img src=x onerror=alert(1)>"
    server = serve_model(lambda r: f"{markup}\nAnswer: {'a' if r.model == 'x' else 'b'}")
    suite = write_suite(tmp_path / "s", 3, padding=markup)
    for options in (["--no-save"], ["--language", "ja"]):
        ran = bench("run", suite, *seated(server, "x", "y"), *options, "--html", "r.html", "--json")
        page = (tmp_path / "r.html").read_text("utf-8")
        assert page.count("<details") == 3 and page.count("<svg") == 2
        assert "&lt;img src=x" in page and "<img" not in page and "<script" not in page
    store = Store(home)
    assert html_report(report.load_result(store, store.find(ran.json["run_id"])), store) == page
    assert "解答の記録" in page


@pytest.mark.slow
def test_twenty_kills_repeat_only_the_calls_in_flight(bench, serve_model, tmp_path):
    def script(request):
        if not request.body.endswith(b"}"):
            return DROP  # killed while it was being sent
        number = number_in(request)
        if number % 7 == 0 and request.model == "z":
            return "Hard to say."
        choice = random.Random(f"{number} {request.model} {is_debate(request)}").choice("aab")
        return completion(f"{request.model}: so.\nAnswer: {choice}", completion_tokens=1 + number)

    server, suite, seeded = serve_model(script), write_suite(tmp_path / "s", 100), random.Random(4)
    priced(tmp_path, *"xyz")
    command = ["run", suite, *seated(server, *"xyz"), "--rounds", 2, "--concurrency", 3, "--json"]
    whole = bench(*command, "--no-save").json
    needed = Counter((request.model, request.prompt) for request in server.requests)
    server.requests.clear()
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(SLOW_IMPORTS)
    for moment in sorted(seeded.sample(range(1, needed.total() - 40), 20)):
        arguments = ["bench", *command], dict(os.environ), tmp_path / "out"
        process = forks.Process(target=run_command, args=arguments)
        moment = max(moment, len(server.requests) + 1)
        process.start()
        while len(server.requests) < moment and process.is_alive():
            time.sleep(seeded.uniform(0, 0.004))
        process.kill()
        process.join()
        assert process.exitcode == -9
    resumed = bench(*command).json
    assert {**resumed, "usage": 0, "run_id": 0} == {**whole, "usage": 0, "run_id": 0}
    sent = Counter((r.model, r.prompt) for r in server.requests if r.body.endswith(b"}"))
    # A seat's first, unreadable reply is in flight until its second request has landed.
    repeated = [prompt for _, prompt in (sent - needed).elements()]
    plain = [prompt for prompt in repeated if int(prompt.split("Item ")[1].split("?")[0]) % 7]
    assert sent.keys() == needed.keys() and len(plain) <= 20 * 3


def test_a_suite_of_claims_measures_the_checker(bench, tmp_path):
    passage = "Patients took 5 mg daily."
    claims = {passage: "Supports", "Patients took 50 mg daily.": "Refutes", "It works.": "Neutral"}
    rows = (f"{passage},{claim},{label},What dose?" for claim, label in claims.items())
    (tmp_path / "c.csv").write_text("\n".join(["evidence,claim,label,question", *rows]))
    score = bench("run", "c.csv", "--json").json
    assert score["verdicts"]["Supports"]["supported"] == 1 and score["rows"][0]["calls"] == 0
    assert score["verdicts"]["Refutes"]["supported"] == 0 and score["complete"]
    assert "What the checker said" in bench("score", score["run_id"]).out


def test_a_checker_whose_seat_failed_is_asked_again(bench, serve_model, tmp_path):
    rows = (
        "evidence,claim,label\nPatients took zelvatrin daily.,Zelvatrin was taken daily.,Supports"
    )
    (tmp_path / "c.csv").write_text(rows)
    server = serve_model(lambda _: refusal(400, "odd option"))
    ran = bench("run", "c.csv", *seated(server, "x"), "--json")
    assert (ran.code, ran.json["counts"]["failed"], ran.json["complete"]) == (1, 1, False)


def test_a_real_server(cli, llama, real_ollama, tmp_path):
    (tmp_path / "q.csv").write_text("question,a,b,answer\nWhich reverses heparin?,Protamine,Salt,a")
    models = ["-m", llama, "-m", f"ollama:smol@{real_ollama}"]
    limits = {"MEDMAGI_MAX_OUTPUT_TOKENS": "8"}
    ran = cli("bench", "run", "q.csv", *models, "--rounds", 2, "--json", env=limits)
    assert ran.code == 0 and ran.json["complete"] and ran.json["usage"]["output_tokens"]


@pytest.mark.parametrize(("rounds", "right", "calls"), [(1, 2, 0), (5, 3, 2)])
def test_an_unreadable_recorded_reply_goes_to_debate(
    bench, serve_model, tmp_path, rounds, right, calls
):
    suite = write_suite(tmp_path / "s", 3, x=lambda _: "a", y=lambda n: "a" if n else "Hard to say")
    server = serve_model(lambda _: "Answer: a")
    recorded = ["--first-round", "x", "--first-round", "y", "--rounds", rounds]
    ran = bench("run", suite, *seated(server, "x", "y"), *recorded, "--json")
    assert (ran.json["correct"], len(server.requests)) == (right, calls)
    assert ran.json["rows"][1]["counts"]["unreadable"] == 1
    assert ("to 8 calls" in ran.err) == bool(calls)


def test_a_name_that_starts_with_a_tilde_is_an_ordinary_name(bench, tmp_path):
    suite = write_suite(tmp_path / "~draft", 2, x=lambda _: "a")
    scored = bench("score", suite.name, "--recorded", "~draft/answers/x.jsonl", "--json")
    assert scored.json["correct"] == 2


def test_no_cache_asks_a_finished_run_again_and_keeps_it(bench, serve_model, tmp_path):
    server = serve_model(lambda _: "Answer: a")
    command = ["run", write_suite(tmp_path / "s", 10), *seated(server, "x"), "--json"]
    first = bench(*command).json
    server.script = lambda _: "Answer: b"
    begun = bench(*command, "--no-cache", "--max-calls", 4).json
    ended = bench(*command, "--no-cache").json
    assert first["run_id"] != begun["run_id"] == ended["run_id"] and len(server.requests) == 20
    assert (bench("score", first["run_id"], "--json").json["correct"], ended["correct"]) == (10, 0)
