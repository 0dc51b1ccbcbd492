"""Replies come in pieces, and only silence is timed."""

import re
import time
from itertools import count

import pytest

import medmagi
from medmagi.models import Prompt
from medmagi.report.events import describe
from tests.support.roles import playing
from tests.support.servers import (
    HANG,
    Response,
    chunk,
    completion,
    event_stream,
    in_turn,
    ollama_stream,
    refusal,
)
from tests.support.sources import write_library

TIMEOUT = 2
LOADED = {"models": [{"name": "m:latest", "context_length": 4096}]}


def slowly(pieces):
    """Twice the timeout in all, and never silent for long."""
    for piece in pieces:
        time.sleep(2 * TIMEOUT / len(pieces))
        yield piece


@pytest.mark.slow
def test_a_model_that_keeps_thinking_or_writing_is_waited_for(serve_model, call):
    pieces = [*[chunk("", reasoning="Hm. ")] * 10, *[chunk("la ")] * 10, chunk("end", "stop")]
    server = serve_model(lambda _: event_stream(slowly(pieces)))
    assert call(server.model(), timeout=TIMEOUT)[0] == "la " * 10 + "end"


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_a_silent_model_is_waited_for_while_its_server_answers(serve_model, call, provider):
    server = serve_model(lambda _: time.sleep(2 * TIMEOUT) or "Hello")
    server.others["models"] = {"data": []}
    assert call(f"{provider}:m@{server.url}/v1", timeout=TIMEOUT)[0] == "Hello"


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["openai", "ollama", "anthropic", "google"])
def test_a_server_that_answers_nothing_is_given_up_on(serve, call, provider):
    error, usage = call(f"{provider}:m@{serve(lambda _: HANG).url}", timeout=1)
    assert error.failure == "timeout" and usage.calls <= 1


@pytest.mark.slow
def test_a_server_that_is_up_but_has_lost_the_call_is_given_up_on(serve_model, call):
    assert call(f"ollama:m@{serve_model(lambda _: HANG).url}", timeout=0.5)[0].failure == "timeout"


@pytest.mark.slow
def test_a_reply_that_stalls_or_says_nothing_is_a_timeout(serve_model, call):
    server = serve_model(lambda _: event_stream(slowly([chunk("Hel"), *[chunk("")] * 20])))
    server.others["models"] = {"data": []}
    assert call(server.model(), timeout=TIMEOUT / 2)[0].failure == "timeout"


@pytest.mark.slow
def test_what_the_model_is_doing_and_the_time_left_are_shown(serve_model, tmp_path):
    def slow(reply, seconds):
        def pieces():
            time.sleep(seconds)
            server.others["ps"] = LOADED
            time.sleep(seconds)
            yield from slowly([*[{"thinking": "Hm. "}] * 5, *reply.partition(" ")])

        return lambda _: ollama_stream(pieces())

    events = []
    plan = '{"standalone": "Does it help?", "closed": true, "concepts": [["zelvatrin"]]}'
    server = serve_model(playing(plan=slow(plan, 1.5), write=slow("It helps [1].", 0)))
    library = write_library(tmp_path / "l.jsonl", "Zelvatrin helps.")
    options = {"library": library, "timeout": TIMEOUT, "quick": True, "on_event": events.append}
    medmagi.ask("Does zelvatrin help?", models=f"ollama:m@{server.url}", **options)
    shown = "\n".join(map(describe, events))
    assert re.search(r"(?s)m: loading.*m: reading [\d,]+ tokens.*m: thinking.*m: writing", shown)
    assert re.search(r"about \d+ (s|min) left in this step", shown)


@pytest.mark.parametrize(
    "end",
    [[], [{"error": {"message": "Upstream died", "code": 502}}], [{"object": "error"}, "[DONE]"]],
)
def test_a_stream_that_breaks_off_is_no_vote(serve_model, end):
    server = serve_model(lambda _: event_stream([chunk('{"vote": "yes"}'), *end]))
    decision = medmagi.vote("Start velotrex?", models=server.model(), retries=0)
    assert (decision.answer, {b.failure for b in decision.rounds[0]}) == (None, {"server"})
    assert decision.usage.output_tokens > 0


@pytest.mark.slow
@pytest.mark.parametrize(("piece", "failure"), [("again " * 200, "truncated"), ("\n", "timeout")])
def test_a_model_that_loops_is_stopped(serve_model, call, piece, failure):
    server = serve_model(lambda _: event_stream(time.sleep(0.002) or chunk(piece) for _ in count()))
    assert call(server.model(), timeout=TIMEOUT)[0].failure == failure


def test_a_whole_reply_counts_though_the_server_keeps_the_line_open(serve_model, call):
    def events():
        yield from (chunk("Hello", "stop"), "[DONE]")
        time.sleep(2 * TIMEOUT)

    assert (
        call(serve_model(lambda _: event_stream(events())).model(), timeout=TIMEOUT)[0] == "Hello"
    )


def test_a_server_that_refuses_to_stream_is_asked_plainly_and_may_stream_anyway(serve_model):
    def script(request):
        if "stream" in request.json:
            return refusal(400, "Unknown parameter: 'stream_options'.")
        return event_stream([chunk('{"vote": '), chunk('"yes"}'), "[DONE]"])

    decision = medmagi.vote("Start velotrex?", models=serve_model(script).model())
    assert decision.counts == {"yes": 3}
    assert decision.notes == ["m refused streaming, so it was left out."]


@pytest.mark.slow
def test_anthropics_stream_with_its_cached_tokens(serve, call):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 200, "output_tokens": 1}
    start = {"id": "1", "role": "assistant", "model": "m", "content": [], "usage": usage}
    events = {
        "message_start": {"message": start},
        "content_block_delta": {"index": 0, "delta": {"type": "text_delta", "text": "Hello"}},
        "message_delta": {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 9}},
    }
    whole = [(name, {"type": name, **data}) for name, data in events.items()]
    overloaded = ("error", {"type": "error", "error": {"message": "Overloaded"}})
    streams = [*whole[:2], overloaded], whole[:2], whole
    server = serve(in_turn(*map(event_stream, streams)))
    text, used = call(f"anthropic:m@{server.url}")
    assert (text, used.calls, used.input_tokens, used.output_tokens) == (
        "Hello",
        3,
        3 * 210,
        1 + 1 + 9,
    )


def test_geminis_stream_counts_its_thoughts_and_shows_none(serve, call):
    def piece(*parts, **fields):
        return {"candidates": [{"content": {"parts": list(parts)}, **fields}]}

    usage = {"promptTokenCount": 30, "candidatesTokenCount": 2, "thoughtsTokenCount": 40}
    pieces = [
        piece({"text": "Hm.", "thought": True}, {"text": "Hel"}),
        piece({"text": "lo"}, finishReason="STOP") | {"usageMetadata": usage},
    ]
    text, used = call(f"google:m@{serve(lambda _: event_stream(pieces)).url}")
    assert (text, used.output_tokens) == ("Hello", 42)


@pytest.mark.parametrize(("kind", "share"), [("cached_tokens", 0.1), ("cache_write_tokens", 1.25)])
def test_cached_and_cache_written_tokens_have_their_own_prices(
    serve_model, call, monkeypatch, kind, share
):
    plain, cached = (completion("Hello", prompt_tokens=8000, completion_tokens=1) for _ in "ab")
    cached.body["usage"]["prompt_tokens_details"] = {kind: 8000}
    server = serve_model(in_turn(plain, cached))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "TESTKEY-123")
    full, other = (call(f"azure:gpt-6-luna@{server.url}")[1].cost for _ in "ab")
    assert other == pytest.approx(share * full, rel=0.01)


def test_an_endless_stream_is_cut_off(serve_model, call):
    def endless():
        while True:
            yield f": {'keep alive ' * 10_000}\n\n"

    stream = Response(endless(), headers={"Content-Type": "text/event-stream"})
    assert call(serve_model(lambda _: stream).model(), Prompt("", "Hi"))[0].failure == "truncated"
