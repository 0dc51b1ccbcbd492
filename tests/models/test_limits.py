"""Replies that never end, and servers that never begin one."""

import asyncio
import gzip
import json
import threading
import time

import pytest

import medmagi
from medmagi.errors import ModelError
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from medmagi.models import Prompt
from medmagi.report.events import describe
from tests.support.roles import playing
from tests.support.servers import HANG, Response, completion, in_turn, refusal
from tests.support.sources import write_library


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google"])
def test_a_huge_reply_fails_that_call(serve, call, provider):
    server = serve(lambda _: completion("Answer: yes\n" * 700_000))
    error, usage = call(f"{provider}:m@{server.url}")
    assert (error.failure, error.reply, usage.calls) == ("truncated", "", 1)
    assert "limit of 5 MB" in str(error)


@pytest.mark.slow
def test_the_limit_is_on_what_a_reply_unpacks_to(serve_model, call):
    def packed(text):
        body = gzip.compress(json.dumps(completion(text).body).encode())
        return Response(
            body, headers={"Content-Encoding": "gzip", "Content-Type": "application/json"}
        )

    assert call(serve_model(lambda _: packed("Hello")).model())[0] == "Hello"
    assert "5 MB" in str(call(serve_model(lambda _: packed("a" * 80_000_000)).model())[0])


@pytest.mark.slow
def test_a_silent_seat_is_waited_for_twice_by_name_and_the_rest_finish(serve_model):
    votes = {"a": "Answer: yes", "b": "Answer: yes", "c": "Answer: no"}
    others, silent = serve_model(lambda r: votes[r.model]), serve_model(lambda _: HANG)
    events = []
    models = [*others.models(*votes), silent.model("mute")]
    decision = medmagi.debate("Safe?", models=models, rounds=5, timeout=3, on_event=events.append)
    assert (len(decision.rounds), decision.counts) == (5, {"yes": 2, "no": 1})
    assert len(silent.requests) == 2
    assert list(map(describe, events)).count("Waiting for mute: no reply") == 2
    assert "mute fell silent" in decision.notes[-1]
    assert "--timeout" in decision.rounds[-1][-1].error


@pytest.mark.slow
def test_ask_does_not_wait_again_at_each_step(serve_model, tmp_path):
    silent, others = serve_model(lambda _: HANG), serve_model(playing(write="It helps [1]."))
    library = write_library(tmp_path / "l.jsonl", "Zelvatrin eased migraine.")
    models = [silent.model("mute"), *others.models("a", "b")]
    answer = medmagi.ask("Does zelvatrin ease migraine?", models=models, library=library, timeout=3)
    assert answer.summary and len(silent.requests) == 2


@pytest.mark.slow
def test_the_wait_for_one_item_of_many_is_shown_too(serve_model):
    silent, events = serve_model(lambda _: HANG), []
    options = {"models": silent.model("mute"), "timeout": 1, "on_event": events.append}
    medmagi.screen([{"title": f"Paper {n}"} for n in range(4)], include="Trials", **options)
    assert "Waiting for mute: no reply yet" in map(describe, events)


@pytest.mark.slow
def test_a_proxy_that_gives_up_on_a_silent_server_counts_as_a_wait(serve_model, call, monkeypatch):
    monkeypatch.setattr("medmagi.models.timeouts._LONG_WAIT_SECONDS", 0)
    server = serve_model(lambda _: refusal(504, "Gateway Time-out"))
    assert "no reply twice" in str(call(server.model(), retries=5)[0])
    assert len(server.requests) == 2


@pytest.mark.slow
def test_a_batch_tries_a_silent_model_again_later_and_a_single_job_does_not(serve_model):
    server = serve_model(in_turn(HANG, HANG, "Hello"))

    async def outcomes():
        job = Job(load_settings(save=False, timeout=1.5))

        async def outcome(asking):
            try:
                return (await asking.complete(server.model(), Prompt("", "Hi"), str, slot="")).text
            except ModelError as error:
                return error.failure

        seen = [await outcome(job.part().caller) for _ in range(3)]
        await asyncio.sleep(1.5)
        seen += [await outcome(caller) for caller in (job.caller, job.part().caller, job.caller)]
        await job.close()
        return seen

    assert asyncio.run(outcomes()) == [*["timeout"] * 4, "Hello", "Hello"]
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("variables", "at_once"),
    [({}, 1), ({"OLLAMA_NUM_PARALLEL": "2"}, 2), ({"MEDMAGI_CONCURRENCY": "4"}, 4)],
)
def test_calls_wait_here_and_not_in_ollamas_queue(serve_model, monkeypatch, variables, at_once):
    together, inside, most = threading.Barrier(at_once, timeout=30), [], []

    def script(_):
        inside.append(1)
        together.wait()
        time.sleep(0.05)
        most.append(len(inside))
        inside.pop()
        return {"vote": "yes"}

    for name, value in {"OLLAMA_BASE_URL": serve_model(script).url, **variables}.items():
        monkeypatch.setenv(name, value)
    assert medmagi.vote("Ship?", models=[f"ollama:{n}" for n in "abcd"]).counts == {"yes": 4}
    assert max(most) == at_once
