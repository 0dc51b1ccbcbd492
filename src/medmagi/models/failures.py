"""Turns a server's refusal into a message that names the model, the cause and the fix."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from medmagi.core.language import joined, say
from medmagi.core.limits import CONNECT_SECONDS, TooLarge
from medmagi.core.network import causes, obstacle, retry_after
from medmagi.core.redaction import redact
from medmagi.errors import Failure, InputError, MedmagiError, ModelError
from medmagi.models import dialect
from medmagi.models.clients import REPLY_BYTES
from medmagi.models.naming import Model

_BY_WORDING: list[tuple[Failure, re.Pattern[str]]] = [
    # OpenRouter's moderation. It is first, since that refusal quotes the prompt.
    ("filtered", re.compile(r'"flagged_input":|"reasons":\s*\[|(?i:input was flagged)')),
    ("loading", re.compile(r"is currently loading|model is loading|loading model", re.I)),
    ("credit", re.compile(r"insufficient_quota|included credits|credit balance|key limit", re.I)),
    ("filtered", re.compile(r"content_filter\b|ResponsibleAIPolicy|content.policy", re.I)),
    ("auth", re.compile(r"API key not valid", re.I)),
    ("not_found", re.compile(r"model_not_(found|supported)|decommissioned", re.I)),
    (
        "too_long",
        re.compile(
            r"context.(length|size|window)|prompt is too long|exceeds the maximum number of tokens"
            r"|maximum model length|n_ctx|request too large",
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
_WEB_PAGE = re.compile(r"\s*<(?:!doctype html|html)", re.I)
_LONGEST_LOADING_PAUSE = 15.0
# A gateway gave up waiting, while the model may have gone on writing.
_GATEWAY_TIMEOUTS = (408, 504, 524)


def from_http(model: Model, status: int, body: object, headers: Mapping[str, str]) -> ModelError:
    text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False, default=str)
    by_status = _BY_STATUS.get(status, "server" if status >= 500 else "rejected")
    failure = next((kind for kind, words in _BY_WORDING if words.search(text)), by_status)
    pause = retry_after({name.lower(): value for name, value in headers.items()})
    if failure == "loading" and (hint := re.search(r'"estimated_time":\s*(\d+(?:\.\d+)?)', text)):
        pause = min(float(hint[1]), _LONGEST_LOADING_PAUSE)
    # Gemini asks in the body, with google.rpc.RetryInfo.
    if hint := re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', text):
        pause = max(float(hint[1]), pause or 0)
    # Redacted before it is shortened, or half a key could survive the cut.
    said = " ".join(redact(_message_in(body) or text).split())[:300]
    advice = _advice_on_refusal(model, failure, status, text, pause)
    is_free = status not in _GATEWAY_TIMEOUTS
    error = failed(model, failure, f"HTTP {status}: {said}", advice=advice, is_free=is_free)
    error.retry_after, error.body = pause, text
    return error


def _advice_on_refusal(
    model: Model, failure: Failure, status: int, body: str, pause: float | None
) -> str:
    """Where the reply tells more than the kind of failure does."""
    if status == 407:
        return say("the proxy wants a password. Put it in HTTPS_PROXY.")
    if _WEB_PAGE.match(body) and failure in ("auth", "not_found", "rejected"):
        return not_a_model(model)
    if failure == "rate_limit" and pause:
        return say(
            "the rate limit was reached. Wait {seconds:.0f} s. If it recurs, lower --concurrency.",
            seconds=pause,
        )
    if model.provider == "hf" and failure == "auth" and re.search("gated|restricted", body):
        return say(
            "the model is gated. Accept its terms at https://huggingface.co/{name} with the "
            "account that owns your token.",
            name=model.name,
        )
    if failure == "auth" and status == 403 and model.key:
        return say(
            "access was refused. Check {variable}, what that key may use, and whether the service "
            "admits your network and region.",
            variable=model.key_variable,
        )
    if model.options.max_output_tokens and dialect.wants_less(failure, body):
        return say("it has no room for so long a reply. Lower max_output_tokens.")
    if model.provider == "ollama" and status == 503:
        return say("Ollama's queue is full. Lower --concurrency.")
    if model.provider == "ollama" and "memory" in body:
        return say(
            "there is too little memory for it. Pull a smaller model, or lower context_tokens."
        )
    if model.provider == "azure" and failure == "rejected" and re.search("(?i)api.version", body):
        return say("Azure refused the API version. Unset OPENAI_API_VERSION, or give a later one.")
    return ""


def not_a_model(model: Model) -> str:
    return say(
        "what answered at {host} is no model's server, but may be a proxy or a sign-in page. "
        "Check HTTPS_PROXY and the address, which often ends in /v1.",
        host=model.host,
    )


def no_completion(model: Model) -> ModelError:
    detail = say("the reply was not a chat completion")
    return failed(model, "rejected", detail, advice=not_a_model(model))


@contextmanager
def explained(model: Model) -> Iterator[None]:
    try:
        yield
    except MedmagiError:
        raise
    except Exception as error:  # an SDK can raise anything at a reply that it did not expect
        raise _without_a_reply(model, error) from None


def _without_a_reply(model: Model, error: Exception) -> MedmagiError:
    import httpx2

    def beneath(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes(error))

    if bad_setting := next((each for each in causes(error) if isinstance(each, InputError)), None):
        return bad_setting
    if beneath(TooLarge):
        advice = say(
            "the reply passed the limit of {megabytes} MB. Set max_output_tokens.",
            megabytes=REPLY_BYTES // 1_000_000,
        )
        return failed(model, "truncated", advice=advice)
    if not beneath(httpx2.TransportError, OSError):
        return no_completion(model)
    advice = joined(cause, ".") if (cause := obstacle(error, model.url)) else ""
    # The client's only timeout is that on connecting.
    if beneath(TimeoutError):
        advice = advice or say(
            "{host} took no connection in {seconds} s. Check the address, and set HTTPS_PROXY if "
            "your network needs a proxy.",
            host=model.host,
            seconds=CONNECT_SECONDS,
        )
        return failed(model, "timeout", advice=advice, is_free=True)
    never_sent = beneath(httpx2.ConnectError, httpx2.ProxyError, ConnectionRefusedError)
    return failed(model, "unreachable", advice=advice, is_free=never_sent)


def inside_a_success(model: Model, body: object) -> ModelError:
    """Routers send an upstream failure inside a 200, after some of the reply was written."""
    code = body.get("code") if isinstance(body, dict) else None
    error = from_http(model, code if isinstance(code, int) else 500, body, {})
    error.is_free = error.failure != "server"
    return error


def failed(
    model: Model, failure: Failure, detail: str = "", *, advice: str = "", is_free: bool = False
) -> ModelError:
    message = joined(f"{model.name}: ", advice or _advice(model, failure))
    error = ModelError(failure, joined(message, " (", detail, ")") if detail else message)
    error.is_free = is_free
    return error


def _message_in(body: object) -> str | None:
    if isinstance(body, list) and body:
        return _message_in(body[0])
    if isinstance(body, dict):
        return _message_in(body.get("error") or body.get("message"))
    if not isinstance(body, str):
        return None
    title = _WEB_PAGE.match(body) and re.search(r"(?i)<title>([^<]+)", body)
    return title[1] if title else body


def _advice(model: Model, failure: Failure) -> str:
    if failure == "auth" and not model.key_variable:
        return say("the server wants a key. Name its variable with key_env in medmagi.toml.")
    if model.provider == "ollama" and failure == "not_found":
        return say("Ollama does not have it. Run: ollama pull {name}", name=model.name)
    if model.provider == "hf" and failure == "not_found":
        return say(
            "no provider at Hugging Face serves it. Choose from "
            "https://huggingface.co/inference/models, or run it yourself with Ollama or vLLM."
        )
    if model.provider == "azure" and failure == "not_found":
        return say(
            "Azure has no such deployment. Write azure:NAME with the deployment's name, and check "
            "AZURE_OPENAI_ENDPOINT and OPENAI_API_VERSION."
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
            "the prompt does not fit its context. Shorten it, or give the model a larger context "
            "and set context_tokens to match."
        ),
        "rate_limit": say("the rate limit was reached. Wait. If it recurs, lower --concurrency."),
        "loading": say("the model is still loading. Try again in a few minutes."),
        "server": say("the server failed. Try again later."),
        "unreachable": say(
            "cannot reach {host}. Check that the server is running.", host=model.host
        ),
        "timeout": say("timeout: no reply came in time. Try again. If it recurs, raise --timeout."),
        "truncated": say("the reply was truncated. Raise max_output_tokens."),
        "unreadable": say("the reply was unreadable twice. Try a stronger model."),
    }[failure]
