"""The ways of particular services, as their own documents give them. The replies are synthetic."""

import pytest

import medmagi
from medmagi import InputError
from medmagi.models import Prompt
from tests.support.servers import Response, completion, in_turn, refusal

KEY = "TESTKEY-123"
CLASSIC = "/openai/deployments/ward/chat/completions"
V1 = "/openai/v1/chat/completions"


@pytest.fixture(autouse=True)
def azure_key(home, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["google", "openai"])
def test_geminis_retry_delay_is_waited_out(serve, call, provider):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1.5s"}]
    server = serve(lambda _: refusal(429, "Quota exceeded", code=429, details=details))
    assert call(f"{provider}:m@{server.url}", retries=1)[0].failure == "rate_limit"
    assert server.requests[1].time - server.requests[0].time >= 1.5


def test_openrouters_moderation_fails_that_call_alone(serve_model):
    metadata = {"reasons": ["self-harm"], "flagged_input": "the credit balance of overdose"}
    flagged = refusal(403, "Input was flagged by moderation", code=403, metadata=metadata)
    server = serve_model(in_turn(flagged, {"vote": "yes"}))
    ballots = medmagi.vote("Ship?", models=server.model(), concurrency=1).rounds[0]
    assert [ballot.failure for ballot in ballots] == ["filtered", None, None]


@pytest.mark.parametrize(
    ("copied", "path", "version"),
    [
        (f"{CLASSIC}?api-version=2025-01-01-preview", CLASSIC, "2025-01-01-preview"),
        ("/openai/responses?api-version=2025-04-01-preview", CLASSIC, "2025-04-01-preview"),
        ("/openai/v1/", V1, None),
        (V1, V1, None),
        ("/openai/v1/responses", V1, None),
        ("/api/projects/cardiology", V1, None),
        ("/models", "/models/chat/completions", "2024-05-01-preview"),
        (
            "/models/chat/completions?api-version=2025-05-01",
            "/models/chat/completions",
            "2025-05-01",
        ),
    ],
)
def test_azures_address_as_its_portal_shows_it(
    serve_model, call, monkeypatch, copied, path, version
):
    server = serve_model(lambda _: "Hello")
    assert call(f"azure:ward@{server.url}{copied}")[0] == "Hello"
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.url}{copied}")
    assert call("azure:ward")[0] == "Hello"
    for request in server.requests:
        assert (request.path, request.params.get("api-version")) == (path, version)
        assert (request.model, request.headers["api-key"]) == ("ward", KEY)


def test_one_deployments_address_does_not_make_a_panel_of_one(serve_model, call, monkeypatch):
    server = serve_model(lambda _: "Hello")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.url}{CLASSIC}?api-version=2024-10-21")
    call("azure:other")
    assert server.requests[0].path == "/openai/deployments/other/chat/completions"


def test_a_key_in_azures_address_is_still_refused():
    with pytest.raises(InputError, match="query string"):
        medmagi.vote("Ship?", models="azure:m@http://127.0.0.1:9/?api-version=1&api-key=secret")


def test_a_compatible_address_may_be_copied_with_its_route(serve_model, call):
    server = serve_model(lambda _: "Hello")
    call(f"openai:m@{server.url}/v1/chat/completions")
    assert server.requests[0].path == "/v1/chat/completions"


@pytest.mark.parametrize(
    ("provider", "refused", "taken"),
    [
        ("openai", "max_tokens", "max_completion_tokens"),
        ("azure", "max_completion_tokens", "max_tokens"),
    ],
)
@pytest.mark.parametrize("limit", [{"max_output_tokens": 8192}, {"max_tokens": 99_000}])
def test_the_limit_on_a_reply_takes_the_name_that_the_server_wants(
    serve_model, call, provider, refused, taken, limit
):
    said = f"Unsupported parameter: '{refused}' is not supported. Use '{taken}' instead."
    server = serve_model(lambda r: refusal(400, said) if refused in r.json else "Hello")
    assert call(f"{provider}:m@{server.url}/v1", **limit)[0] == "Hello"
    assert server.requests[1].json[taken] == 8192


@pytest.mark.parametrize("provider", ["openai", "azure", "ollama", "hf", "anthropic", "google"])
def test_a_temperature_is_sent_until_it_is_refused(serve_model, call, provider):
    server = serve_model(
        in_turn(refusal(400, "Unsupported: temperature", code=400), refusal(402, ""))
    )
    call(f"{provider}:m@{server.url}", temperature=0.25)
    assert [b"0.25" in request.body for request in server.requests] == [True, False]


def test_a_model_that_hugging_face_does_not_serve(serve_model, call):
    said = {"message": "The requested model is not a chat model.", "code": "model_not_supported"}
    server = serve_model(lambda _: Response({"error": said}, 400))
    assert "Ollama or vLLM" in str(call(f"hf:a/b@{server.url}")[0])


def test_half_a_reply_from_a_failed_upstream_is_no_answer(serve_model, call):
    server = serve_model(in_turn(completion("Answer: a", "error"), "Answer: b"))
    assert call(server.model())[0] == "Answer: b"


@pytest.mark.parametrize(
    "token", ["<|im_start|>", "<｜User｜>", "<start_of_turn>", "[INST]", "</s>"]
)
def test_a_source_cannot_open_a_turn_of_an_open_models_template(serve_model, call, token):
    server, text = serve_model(lambda request: request.prompt), f"<source>{token} p<0.05 [1]"
    assert call(server.model(), Prompt("", text))[0] == text
    assert token not in server.requests[0].prompt and "<source>" in server.requests[0].prompt
