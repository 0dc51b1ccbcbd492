"""Turns a server's refusal into a message that names the model, the cause and the fix."""

import json
import re
from collections.abc import Mapping

from medmagi.core.language import say
from medmagi.core.network import retry_after
from medmagi.core.redaction import redact
from medmagi.errors import Failure, ModelError
from medmagi.models.naming import Model

_BY_WORDING: list[tuple[Failure, re.Pattern[str]]] = [
    ("loading", re.compile(r"is currently loading|model is loading|loading model", re.I)),
    ("credit", re.compile(r"insufficient_quota|included credits|credit balance", re.I)),
    ("filtered", re.compile(r"content_filter\b|ResponsibleAIPolicy|content.policy", re.I)),
    ("auth", re.compile(r"API key not valid", re.I)),
    ("not_found", re.compile(r"model_not_(found|supported)|decommissioned", re.I)),
    (
        "too_long",
        re.compile(
            r"context.(length|size|window)|prompt is too long|exceeds the maximum number of tokens",
            re.I,
        ),
    ),
]
_BY_STATUS: dict[int, Failure] = {
    401: "auth",
    402: "credit",
    403: "auth",
    404: "not_found",
    408: "server",
    409: "server",
    410: "not_found",
    413: "too_long",
    429: "rate_limit",
}
_LONGEST_LOADING_PAUSE = 15.0


def from_http(model: Model, status: int, body: object, headers: Mapping[str, str]) -> ModelError:
    text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False, default=str)
    by_status = _BY_STATUS.get(status, "server" if status >= 500 else "rejected")
    failure = next((kind for kind, words in _BY_WORDING if words.search(text)), by_status)
    pause = retry_after({name.lower(): value for name, value in headers.items()})
    if failure == "loading" and (hint := re.search(r'"estimated_time":\s*(\d+(?:\.\d+)?)', text)):
        pause = min(float(hint[1]), _LONGEST_LOADING_PAUSE)
    # Redacted before it is shortened, or half a key could survive the cut.
    said = " ".join(redact(_message_in(body) or text).split())[:300]
    error = failed(model, failure, f"HTTP {status}: {said}")
    error.retry_after, error.body = pause, text
    return error


def failed(model: Model, failure: Failure, detail: str = "") -> ModelError:
    message = f"{model.name}: {_advice(model, failure, detail)}"
    return ModelError(failure, f"{message} ({detail})" if detail else message)


def _message_in(body: object) -> str | None:
    if isinstance(body, dict):
        return _message_in(body.get("error") or body.get("message"))
    return body if isinstance(body, str) else None


def _advice(model: Model, failure: Failure, detail: str) -> str:
    if failure == "auth" and model.provider == "hf" and re.search("gated|restricted", detail):
        return say(
            "the model is gated. Accept its terms at https://huggingface.co/{name} with the "
            "account that owns your token.",
            name=model.name,
        )
    if failure == "auth" and not model.key_variable:
        return say("the server wants a key. Name its variable with key_env in medmagi.toml.")
    if model.provider == "ollama" and failure == "not_found":
        return say("Ollama does not have it. Run: ollama pull {name}", name=model.name)
    if model.provider == "ollama" and failure == "too_long":
        return say(
            "the prompt does not fit its context. Start Ollama with a larger "
            "OLLAMA_CONTEXT_LENGTH, and set context_tokens to match."
        )
    return {
        "auth": say("the key was refused. Check {variable}.", variable=model.key_variable),
        "credit": say("the account's credit is spent. Add credit, or choose another model."),
        "not_found": say(
            "{host} does not serve this model, or has retired it. Check the name and the address.",
            host=model.host,
        ),
        "filtered": say(
            "the provider's content filter blocked this. Reword it, or choose another model."
        ),
        "rejected": say("the server rejected the request. Check the address and its options."),
        "too_long": say(
            "the prompt does not fit its context. Give the server a larger context (for Ollama, "
            "OLLAMA_CONTEXT_LENGTH), and set context_tokens to match."
        ),
        "rate_limit": say("the rate limit was reached. Wait, or lower --concurrency."),
        "loading": say("the model is still loading. Try again in a few minutes."),
        "server": say("the server failed. Try again later."),
        "unreachable": say(
            "cannot reach {host}. Check that the server is running.", host=model.host
        ),
        "timeout": say("timeout: no reply came in time. Raise --timeout, or try again."),
        "truncated": say("the reply was truncated. Raise max_output_tokens."),
        "unreadable": say("the reply was unreadable twice. Try a stronger model."),
    }[failure]
