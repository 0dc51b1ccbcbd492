"""What each provider is sent, and that its own form of reply is read. The replies are synthetic."""

import asyncio
import threading

import pytest

import medmagi
from medmagi import InputError
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from medmagi.models import Prompt
from tests.support.servers import Response, in_turn, refusal
from tests.support.sources import write_library

KEY = "TESTKEY-123"
YES = {"vote": "yes", "reason": "Sound."}


def test_a_compatible_server_needs_no_key_and_never_gets_openais(serve_model, call, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, KEY)
    server = serve_model(lambda _: "Hello")
    assert call(server.model("org/name:8b"), max_output_tokens=50)[0] == "Hello"
    [request] = server.requests
    assert (request.path, request.model) == ("/v1/chat/completions", "org/name:8b")
    assert KEY not in str(request.headers)
    assert request.json["max_tokens"] == 50 and "temperature" not in request.json


def test_a_compatible_server_gets_the_key_that_the_config_names(
    serve_model, call, monkeypatch, tmp_path
):
    monkeypatch.setenv("WARD_KEY", KEY)
    monkeypatch.setenv("MEDMAGI_CONFIG", "medmagi.toml")
    (tmp_path / "medmagi.toml").write_text('[model_options.m]\nkey_env = "WARD_KEY"')
    server = serve_model(lambda _: "Hello")
    call(server.model())
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_redirect_is_not_followed(serve_model, call):
    elsewhere = serve_model(lambda _: "Hello")
    server = serve_model(
        lambda _: Response("", 307, {"Location": f"{elsewhere.url}/v1/chat/completions"})
    )
    assert call(server.model())[0].failure == "rejected"
    assert not elsewhere.requests


def test_a_proxy_carries_calls_to_other_hosts_and_never_those_to_this_one(
    serve_model, call, monkeypatch
):
    proxy, local = serve_model(lambda _: "by proxy"), serve_model(lambda _: "direct")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url)
    assert call("openai:m@http://127.0.0.2:9/v1")[0] == "by proxy"
    assert call(local.model())[0] == "direct"


def test_more_than_a_hundred_calls_can_be_in_flight(serve_model):
    everyone = threading.Barrier(120, timeout=60)
    server = serve_model(lambda _: str(everyone.wait()))

    async def one_job():
        job = Job(load_settings(save=False, concurrency=120))
        calls = (
            job.caller.complete(server.model(), Prompt("", "Hi"), int, slot="") for _ in range(120)
        )
        try:
            return await asyncio.gather(*calls)
        finally:
            await job.close()

    assert sorted(reply.value for reply in asyncio.run(one_job())) == list(range(120))


def test_openai(serve_model, call, monkeypatch):
    server = serve_model(lambda _: "Hello")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    assert call("openai:gpt-4o")[0] == "Hello"
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("version", "path", "params"),
    [
        ("", "/openai/v1/chat/completions", {}),
        (
            "2024-10-21",
            "/openai/deployments/gpt-4o/chat/completions",
            {"api-version": "2024-10-21"},
        ),
    ],
)
def test_a_vote_on_azure(serve_model, monkeypatch, version, path, params):
    server = serve_model(lambda _: YES)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.url}/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    decision = medmagi.vote("Ship?", models=["azure:gpt-4o"])
    assert decision.counts == {"yes": 3}
    assert decision.usage.cost > 0
    request = server.requests[0]
    assert (request.path, request.params, request.headers["api-key"]) == (path, params, KEY)
    assert request.json["response_format"]["json_schema"]["strict"] is True


def test_anthropic(serve, monkeypatch):
    message = {
        "id": "m1",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-6",
        "content": [{"type": "text", "text": '{"vote": "no", "reason": "Risky."}'}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 30, "output_tokens": 9},
    }
    server = serve(lambda _: message)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    decision = medmagi.vote("Ship?", models=[f"anthropic:claude-sonnet-4-6@{server.url}"])
    assert (decision.counts, decision.usage.input_tokens) == ({"no": 3}, 90)
    assert server.requests[0].path == "/v1/messages"
    assert KEY in str(server.requests[0].headers)


def test_google(serve, monkeypatch):
    content = {"role": "model", "parts": [{"text": '{"vote": "no", "reason": "Risky."}'}]}
    usage = {"promptTokenCount": 30, "candidatesTokenCount": 9}
    server = serve(
        lambda _: {
            "candidates": [{"content": content, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    )
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    decision = medmagi.vote("Ship?", models=[f"google:gemini-3.8-flash@{server.url}"])
    assert (decision.counts, decision.usage.input_tokens) == ({"no": 3}, 90)
    assert server.requests[0].path.endswith("/models/gemini-3.8-flash:streamGenerateContent")
    assert server.requests[0].headers["x-goog-api-key"] == KEY


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "google", "hf", "ollama"])
def test_no_sdk_adds_retries_of_its_own(serve_model, call, monkeypatch, provider):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    server = serve_model(lambda _: refusal(503, "busy", code=503))
    error, usage = call(f"{provider}:m@{server.url}", retries=1)
    assert (error.failure, len(server.requests), usage.calls) == ("server", 2, 2)


class TestHuggingFace:
    MODEL = "hf:mistralai/Mistral-7B-Instruct-v0.3"

    @pytest.fixture
    def router(self, serve_model, monkeypatch):
        def start(script):
            server = serve_model(script)
            monkeypatch.setenv("HF_API_TOKEN", KEY)
            monkeypatch.setenv("MEDMAGI_HF_URL", f"{server.url}/v1")
            return server

        return start

    def test_a_loading_model_is_waited_for_beyond_the_retries(self, router, call):
        loading = Response({"error": "Model m is currently loading", "estimated_time": 0.1}, 503)
        server = router(in_turn(loading, loading, "Hello"))
        assert call(self.MODEL, retries=0)[0] == "Hello"
        request = server.requests[-1]
        assert (request.model, request.headers["authorization"]) == (
            self.MODEL[3:],
            f"Bearer {KEY}",
        )

    @pytest.mark.parametrize(
        ("status", "said", "advice"),
        [
            (
                403,
                "Cannot access gated repo",
                "Accept its terms at https://huggingface.co/mistralai",
            ),
            (402, "You have exceeded your monthly included credits", "credit is spent"),
        ],
    )
    def test_refusals_are_explained(self, router, call, status, said, advice):
        server = router(lambda _: Response({"error": said}, status))
        assert advice in str(call(self.MODEL)[0])
        assert len(server.requests) == 1

    def test_a_summarization_model_takes_the_task_route(self, router, tmp_path):
        summary = Response([{"summary_text": "SHORT"}])
        server = router(lambda request: summary if "inputs" in request.json else "It helps [1].")
        library = write_library(
            tmp_path / "l.jsonl", "Zelvatrin eased migraine. " * 60, "Zelvatrin, migraine."
        )
        bart = "hf:sshleifer/distilbart-cnn-6-6"
        options = {"library": library, "refine": False, "summarize": True, "quick": True}
        medmagi.ask("zelvatrin migraine", models=self.MODEL, summarizer=bart, **options)
        task, chat = server.requests[:2]
        assert task.path == "/hf-inference/models/sshleifer/distilbart-cnn-6-6"
        assert task.json["inputs"].startswith("Zelvatrin eased")
        assert "SHORT" in chat.prompt and "Zelvatrin, migraine." in chat.prompt
        with pytest.raises(InputError, match="can only summarise"):
            medmagi.ask("zelvatrin migraine", models=bart, **options)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("gpt-4o", "Write PROVIDER:NAME"),
        ("openai:", "Write PROVIDER:NAME"),
        ("acme:x", "Unknown provider 'acme'"),
        ("openai:gpt-4o", "Set OPENAI_API_KEY"),
        ("hf:a/b", "Set HF_API_TOKEN"),
        ("azure:gpt-4o", "Set AZURE_OPENAI_ENDPOINT"),
        ("openai:m@127.0.0.1:8080", "not a web address"),
        ("openai:m@http://me:secret@127.0.0.1:9", "holds a password"),
    ],
)
def test_a_bad_model_is_refused_before_any_call(model, message):
    with pytest.raises(InputError, match=message):
        medmagi.vote("Ship?", models=[model])
