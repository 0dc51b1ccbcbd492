"""Replies recorded from real providers, served over loopback."""

import json

import pytest

from tests.support.servers import Response, in_turn


@pytest.fixture
def recorded(shared):
    return lambda name, status=200: Response((shared / "recorded/llm" / name).read_bytes(), status)


@pytest.mark.parametrize(
    ("name", "text", "output_tokens"),
    [
        ("hf_think_tags.json", "Hello! 👋 How can I help you today?", 197),
        ("azure_ok.json", "The capital of France is **Paris**.", 9),
        ("ollama_json_schema.json", '{ "city": "Paris", "country": "France" }', 15),
        ("ollama_tool_ignored.json", "Paris.", 122),
        ("openai_ok.json", "Hello! How can I assist you today?", 9),
        ("openai_reasoning_usage.json", "Hello there! How can I help you today?", 87),
        ("openai_json_schema.json", '{"city":"Mexico City","country":"Mexico"}', 15),
    ],
)
def test_answers(serve_model, call, recorded, name, text, output_tokens):
    reply, usage = call(serve_model(lambda _: recorded(name)).model())
    assert (reply, usage.output_tokens) == (text, output_tokens)


@pytest.mark.parametrize(
    ("name", "status", "failure"),
    [
        ("hf_length_inside_think.json", 200, "truncated"),
        ("hf_tool_call.json", 200, "unreadable"),
        ("openai_not_a_completion.json", 200, "rejected"),
        ("openai_404_model.json", 404, "not_found"),
        ("groq_400_tool_use_failed.json", 400, "rejected"),
        ("openrouter_429.json", 429, "rate_limit"),
    ],
)
def test_failures(serve_model, call, recorded, name, status, failure):
    error, _ = call(serve_model(lambda _: recorded(name, status)).model(), retries=0)
    assert error.failure == failure


def test_a_stream(serve_model, call, recorded):
    stream = Response(recorded("hf_stream.sse").body, headers={"Content-Type": "text/event-stream"})
    reply, usage = call(serve_model(lambda _: stream).model())
    assert (reply, usage.input_tokens, usage.output_tokens) == ("Paris", 40, 2)


def test_a_model_that_refuses_the_system_role_gets_it_as_user_text(serve_model, call, recorded):
    server = serve_model(in_turn(recorded("openai_400_system_role.json", 400), "Hello"))
    assert call(server.model())[0] == "Hello"
    assert server.requests[1].json["messages"] == [{"role": "user", "content": "Be brief.\n\nHi"}]


def test_the_summarization_route(serve, call, recorded):
    reply = recorded("hf_summarization.json")
    text, _ = call(f"hf:facebook/bart-large-cnn@{serve(lambda _: reply).url}")
    assert text == json.loads(reply.body)[0]["summary_text"].strip()
