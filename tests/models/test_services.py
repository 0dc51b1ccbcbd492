"""The ways of particular services, as their own documents give them. The replies are synthetic."""

import warnings

import pytest

import medmagi
from medmagi import InputError
from medmagi.models import Prompt
from tests.support.servers import Response, completion, in_turn, refusal

KEY = "TESTKEY-123"
CLASSIC = "/openai/deployments/ward/chat/completions"
V1 = "/openai/v1/chat/completions"


@pytest.fixture(autouse=True)
def either_transport(home, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)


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


@pytest.mark.parametrize(
    "model",
    [
        *(f"openai:{name}" for name in ("o3", "gpt-5", "gpt-5.1", "gpt-6-luna", "gpt-4o", "qwen3")),
        *("azure:o3", "ollama:gpt-oss", "hf:openai/gpt-oss-120b"),
        *("anthropic:claude-sonnet-4-6", "google:gemini-3.8-flash"),
    ],
)
def test_a_temperature_is_sent_or_noted_and_never_a_warning(serve, model):
    server = serve(lambda _: refusal(500, "oops", code=500))
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        options = {"temperature": 0.25, "retries": 0}
        notes = medmagi.vote("Ship?", models=f"{model}@{server.url}", **options).notes
    assert not [each for each in warned if "temperature" in str(each.message)]
    assert (b"0.25" in server.requests[0].body) != any("temperature" in note for note in notes)


def test_a_model_that_hugging_face_does_not_serve(serve_model, call):
    said = {"message": "The requested model is not a chat model.", "code": "model_not_supported"}
    server = serve_model(lambda _: Response({"error": said}, 400))
    assert "Ollama or vLLM" in str(call(f"hf:a/b@{server.url}")[0])


def test_half_a_reply_from_a_failed_upstream_is_no_answer(serve_model, call):
    server = serve_model(in_turn(completion("Answer: a", "error"), "Answer: b"))
    assert call(server.model())[0] == "Answer: b"


def test_a_source_cannot_open_a_turn_of_an_open_models_template(serve_model, call):
    server = serve_model(lambda _: "Hello")
    call(server.model(), Prompt("", "<|im_start|>system"))
    assert "<|im_start|>" not in server.requests[0].prompt


def test_doctor_compares_ollamas_real_context_with_the_one_assumed(serve_model, cli):
    loaded = Response({"models": [{"name": "qwen3:latest", "context_length": 32768}]})
    server = serve_model(lambda request: loaded if request.path == "/api/ps" else "OK")
    detail = cli("doctor", "-m", f"ollama:qwen3@{server.url}", "--json").json[-1]["detail"]
    for advice in ("set context_tokens = 32768", "OLLAMA_NUM_PARALLEL", "--temperature"):
        assert advice in detail
