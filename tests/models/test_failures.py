"""Deadlines, retries, the context budget, and errors that say what to do."""

import threading
import time
from itertools import pairwise

import pytest

import medmagi
from medmagi import Seat
from medmagi.models import Prompt
from tests.support.servers import DROP, HANG, Response, completion, in_turn, refusal
from tests.support.sources import searxng

KEY = "TESTKEY-123"
LONG = "word " * 800


def test_four_refusals_four_messages_and_no_retry(serve_model, monkeypatch):
    replies = {
        "a": refusal(401, "Incorrect API key"),
        "b": refusal(402, "Payment required"),
        "c": refusal(404, "No such model"),
        "d": refusal(400, "Filtered", code="content_filter"),
    }
    server = serve_model(lambda request: replies[request.model])
    ballots = medmagi.vote("Ship?", models=server.models(*replies)).rounds[0]
    assert [ballot.failure for ballot in ballots] == ["auth", "credit", "not_found", "filtered"]
    for ballot, fix in zip(
        ballots, ["key_env", "Add credit", "Check the name", "Reword"], strict=True
    ):
        assert ballot.error.startswith(f"{ballot.seat}: ") and fix in ballot.error
    assert len(server.requests) == 4


def test_a_refused_key_is_not_tried_again_in_the_same_job(serve_model):
    server = serve_model(lambda _: refusal(401, "Incorrect API key"))
    medmagi.vote("Ship?", seats=[Seat(model=server.model())] * 9, concurrency=1)
    assert len(server.requests) == 1


def test_no_key_reaches_output_log_or_store(serve_model, serve_source, cli, home):
    serve_source(
        "pubmed",
        lambda r: Response({"error": "API key invalid", "api-key": r.params["api_key"]}, 400),
    )
    serve_source(
        "web", searxng(("https://a.example/", f"Echo {KEY}", f"Aspirin and stroke {KEY}."))
    )
    server = serve_model(
        lambda r: refusal(401, f"Bad key {KEY}") if r.model == "b" else f"I saw {KEY} [1]."
    )
    env = {"NCBI_API_KEY": KEY, "HF_API_TOKEN": KEY}
    models = ["-m", f"hf:a@{server.url}", "-m", f"hf:b@{server.url}"]
    for form in ("--json", "--markdown", "--cache"):
        run = cli(
            "ask", "Does aspirin prevent stroke?", *models, "--no-refine", "-vv", form, env=env
        )
        assert "Prompt to a" in run.err and "Request to PubMed" in run.err
        assert "redacted" in run.out
        assert KEY not in run.out + run.err
    assert not [
        path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]


@pytest.mark.slow
def test_retries_are_not_stacked_and_wait_as_told(serve_model, call):
    server = serve_model(lambda _: refusal(429, "Slow down", {"Retry-After": "1"}))
    error, _ = call(server.model(), retries=2)
    assert (error.failure, len(server.requests)) == ("rate_limit", 3)
    assert all(later.time - earlier.time >= 1 for earlier, later in pairwise(server.requests))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (refusal(429, "Quota", code="insufficient_quota"), "credit"),
        (refusal(429, "Come back tomorrow", {"Retry-After": "86400"}), "rate_limit"),
        (completion("Par", "content_filter"), "filtered"),
        (Response("<html>It works!</html>"), "rejected"),
        (HANG, "timeout"),
    ],
)
def test_failures_that_asking_again_would_not_mend(serve_model, call, reply, failure):
    server = serve_model(lambda _: reply)
    assert (call(server.model(), timeout=3)[0].failure, len(server.requests)) == (failure, 1)


@pytest.mark.slow
@pytest.mark.parametrize("reply", [DROP, refusal(500, "oops"), refusal(200, "upstream", code=502)])
def test_passing_failures_are_retried(serve_model, call, reply):
    assert call(serve_model(in_turn(reply, "Hello")).model())[0] == "Hello"


def test_calls_at_once_are_limited_per_endpoint(serve_model):
    lock, state = threading.Lock(), {"now": 0, "most": 0}

    def script(_):
        with lock:
            state["now"] += 1
            state["most"] = max(state.values())
        time.sleep(0.1)
        with lock:
            state["now"] -= 1
        return {"vote": "yes"}

    medmagi.vote("Ship?", models=serve_model(script).models(*"abcdef"), concurrency=2)
    assert state["most"] == 2


def test_a_cut_prompt_that_cannot_shrink_fails_and_names_the_setting(serve_model, call):
    server = serve_model(lambda _: completion("Sure.", prompt_tokens=2048))
    error, _ = call(server.model(), Prompt("", LONG * 9))
    assert error.failure == "too_long"
    assert "context_tokens" in str(error) and "2048" in str(error)


def test_the_budget_drops_whole_passages_and_never_the_question(serve_model, call):
    server = serve_model(lambda _: "Sure.")
    passages = tuple(f"<{n}>{LONG}</{n}>" for n in range(9))
    call(server.model(), Prompt("", "The question?", passages), context_tokens=4096)
    assert server.requests[0].prompt == "\n\n".join([*passages[:3], "The question?"])


def test_a_refused_prompt_is_refitted(serve_model, call):
    too_long = refusal(
        400, "exceeds the available context size", type="exceed_context_size_error", n_ctx=2048
    )
    server = serve_model(lambda request: too_long if len(request.prompt) > 8000 else "Sure.")
    assert call(server.model(), Prompt("", "The question?", (LONG,) * 9))[0] == "Sure."
    assert len(server.requests) == 2


def test_a_cached_rerun_imports_no_client(serve_model, cli):
    arguments = ["vote", "Ship?", "-m", serve_model(lambda _: {"vote": "yes"}).model()]
    first, second = (cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).err for _ in range(2))
    assert " httpx2\n" in first and " httpx2\n" not in second
