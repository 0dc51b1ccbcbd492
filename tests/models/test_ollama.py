"""What Ollama is asked and told, on a scripted server. tests/journeys has the real one."""

import pytest

import medmagi
from medmagi.files.settings.config import load_settings
from medmagi.models import Prompt, model_named
from medmagi.models.replies import object_schema
from tests.support.servers import Response, ollama_stream

EVIDENCE = Prompt("", "The question?", ("word " * 800,) * 12, reply_tokens=100)


@pytest.fixture
def ollama(serve_model, monkeypatch):
    def start(script=lambda _: "Hello", most=131072, family="llama", loaded=None, thinks=False):
        server = serve_model(script)
        facts = {"general.architecture": family, f"{family}.context_length": most}
        server.others["show"] = {"model_info": facts, "capabilities": ["thinking"] * thinks}
        running = [{"name": "m:latest", "context_length": loaded}] if loaded else []
        server.others["ps"] = {"models": running}
        monkeypatch.setenv("OLLAMA_BASE_URL", server.url)
        return server

    return start


@pytest.mark.parametrize(
    ("server", "options", "context", "passages"),
    [
        ({}, {}, 16384, 12),
        ({"loaded": 4096}, {}, 16384, 12),
        ({"loaded": 32768}, {}, 32768, 12),
        ({"most": 8192}, {}, 8192, 7),
        ({}, {"context_tokens": 4096}, 4096, 3),
        ({"most": 8192}, {"context_tokens": 99999}, 8192, 7),
    ],
)
def test_the_context_holds_the_job_within_what_the_model_takes(
    ollama, call, server, options, context, passages
):
    server = ollama(**server)
    assert call("ollama:m", EVIDENCE, **options)[0] == "Hello"
    [request] = server.requests
    assert request.json["options"] == {"num_ctx": context, "num_predict": 600}
    assert request.prompt.count("word") == 800 * passages
    assert (request.json["truncate"], request.json["shift"]) == (False, False)


@pytest.mark.parametrize(
    ("server", "prompt", "think"),
    [
        ({"thinks": True}, EVIDENCE, False),
        ({"thinks": True}, Prompt("", "Vote.", schema=object_schema()), False),
        ({"thinks": True, "family": "gptoss"}, EVIDENCE, "low"),
        ({"thinks": True}, Prompt("", "An exam question."), None),
        ({}, EVIDENCE, None),
    ],
)
def test_thinking_is_off_beside_evidence(ollama, call, server, prompt, think):
    server = ollama(**server)
    call("ollama:m", prompt)
    assert server.requests[0].json.get("think") == think


def test_thoughts_that_overflow_the_context_refit_the_evidence(ollama, call):
    def script(request):
        overflow = {"error": "the input length exceeds the context length"}
        return (
            ollama_stream([{"thinking": "Hm. " * 2000}], **overflow)
            if len(request.prompt) > 40_000
            else "Hello"
        )

    server = ollama(script, thinks=True)
    assert call("ollama:m", EVIDENCE)[0] == "Hello"
    assert [request.prompt.count("word") // 800 for request in server.requests] == [12, 8]


def test_a_model_that_is_not_pulled_is_named_before_any_prompt_is_sent(ollama):
    server = ollama()
    server.others["show"] = Response({"error": "model 'qwen3' not found"}, 404)
    ballots = medmagi.vote("Ship?", models="ollama:qwen3").rounds[0]
    assert all("ollama pull qwen3" in ballot.error for ballot in ballots) and not server.requests


def test_the_key_for_ollamas_cloud_goes_nowhere_unasked(ollama, call, monkeypatch):
    server = ollama()
    monkeypatch.setenv("OLLAMA_API_KEY", "TESTKEY-123")
    call("ollama:m")
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("ward.example", "http://ward.example:11434"),
        ("[::1]:9000", "http://[::1]:9000"),
        ("[::1]", "http://[::1]:11434"),
        ("https://ward.example/llm/", "https://ward.example/llm"),
    ],
)
def test_ollama_host_in_each_form_that_ollama_takes(monkeypatch, host, url):
    monkeypatch.delenv("OLLAMA_BASE_URL")
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert model_named("ollama:m", load_settings()).url == f"{url}/v1"


def test_a_server_that_tells_nothing_of_the_model_is_still_asked(ollama, call):
    server = ollama()
    server.others |= {"show": {"capabilities": []}, "ps": Response("Not found", 404)}
    assert call("ollama:m")[0] == "Hello"
