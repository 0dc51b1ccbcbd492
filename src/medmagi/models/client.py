"""One request to one model, through pydantic-ai. Slow to import, so loaded on first need."""

import os
import warnings
from typing import Any

import httpx2
import openai
import openai.resources.chat.chat  # the SDK would load this at the first call, blocking the loop
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, SystemPromptPart, UserPromptPart
from pydantic_ai.models import Model as Backend
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.azure import AzureProvider
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.settings import ModelSettings

from medmagi.core.language import say
from medmagi.core.routes import tls_context
from medmagi.errors import InputError, ModelError
from medmagi.models import azure, dialect, failures, transport
from medmagi.models.dialect import Completion
from medmagi.models.naming import Model
from medmagi.models.prompt import Prompt
from medmagi.models.spend import USUAL_OUTPUT_LIMIT

# The SDKs take a key from the environment when they are given none.
_NO_KEY = "no-key"
# Reasons that compatible servers give for half a reply, and pydantic-ai does not know.
_BROKEN_OFF, _CUT_OFF = ("error", "abort"), ("model_length", "max_tokens")
warnings.filterwarnings("ignore", category=exceptions.DeprecatedModelWarning)


def connect(model: Model, http: httpx2.AsyncClient, dropped: frozenset[str]) -> Backend:
    """Build the backend, with the SDK's own retries off: the gateway is the one layer."""
    key = model.key or _NO_KEY
    if model.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        client = AsyncAnthropic(api_key=key, base_url=model.url, http_client=http, max_retries=0)
        return AnthropicModel(model.name, provider=AnthropicProvider(anthropic_client=client))
    if model.provider == "google":
        return _google(model, key, http)
    return _chat_completions(model, key, http, dropped)


def _google(model: Model, key: str, http: httpx2.AsyncClient) -> Backend:
    from google.genai import Client
    from google.genai.types import HttpOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    options = HttpOptions(
        base_url=model.url,
        api_version=os.environ.get("GOOGLE_GENAI_API_VERSION") or "v1beta",
        httpx_async_client=http,
        # For a client that the SDK makes and never uses, and that fails on some proxies' addresses.
        client_args={"trust_env": False, "verify": tls_context()},
    )
    client = Client(vertexai=False, api_key=key, http_options=options)
    return GoogleModel(model.name, provider=GoogleProvider(client=client))


def _chat_completions(
    model: Model, key: str, http: httpx2.AsyncClient, dropped: frozenset[str]
) -> Backend:
    shared: dict[str, Any] = {"api_key": key, "http_client": http, "max_retries": 0}
    if model.provider != "openai" or not model.key:
        shared["default_headers"] = _without_openais_headers(key)
    profile = OpenAIModelProfile(
        supports_json_schema_output=True,
        # pydantic-ai would drop an unclosed <think> and pass the cut-off thought on as the reply,
        # so it is given tags that never occur, and the gateway sees the real ones.
        thinking_tags=("\0<", "\0>"),
        openai_chat_supports_max_completion_tokens=(
            dialect.limit_name(model, dropped) == dialect.NEW_OUTPUT_CAP
        ),
    )
    if model.provider == "hf" or not model.on_providers_own_service:
        # Servers of open models obey a chat template's tokens even inside a source's text.
        profile["may_tokenize_special_tokens_in_content"] = True
    provider: AzureProvider | OllamaProvider | OpenAIProvider
    if model.provider == "azure":
        provider = _azure(model, shared)
    else:
        client = openai.AsyncOpenAI(base_url=model.url, **shared)
        kind = OllamaProvider if model.provider == "ollama" else OpenAIProvider
        provider = kind(openai_client=client)
    return OpenAIChatModel(model.name, provider=provider, profile=profile)


def _without_openais_headers(key: str) -> dict[str, object]:
    """The SDK adds headers from the environment that are meant for OpenAI alone."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    names = ["OpenAI-Organization", "OpenAI-Project"]
    names += [line.partition(":")[0].strip() for line in lines if ":" in line]
    omitted = {name: openai.omit for name in names if name.lower() != "authorization"}
    return {**omitted, "Authorization": f"Bearer {key}"}


def _azure(model: Model, shared: dict[str, Any]) -> AzureProvider | OpenAIProvider:
    url, version = azure.route(model.url, model.name, model.api_version)
    shared["default_headers"]["api-key"] = shared["api_key"]
    if version and not azure.is_foundry(url):
        classic = openai.AsyncAzureOpenAI(base_url=url, api_version=version, **shared)
        return AzureProvider(openai_client=classic)
    shared["default_query"] = {"api-version": version} if version else None
    return OpenAIProvider(openai_client=openai.AsyncOpenAI(base_url=url, **shared))


def refused(backend: Backend, model: Model) -> set[str]:
    """The user's settings that pydantic-ai would drop, with no more than a Python warning."""
    if model.options.temperature is None:
        return set()
    asked = _settings(model, frozenset(), None)
    with warnings.catch_warnings(action="ignore"):
        kept, _ = backend.prepare_request(asked, ModelRequestParameters())
    profile: Any = backend.profile
    reasons = profile.get("openai_supports_reasoning") and (
        profile.get("thinking_enabled_by_default")
        or not profile.get("openai_supports_reasoning_effort_none")
    )
    return {dialect.TEMPERATURE} if reasons or "temperature" not in (kept or {}) else set()


async def send(
    backend: Backend, model: Model, prompt: Prompt, dropped: frozenset[str], limit: int | None
) -> Completion:
    parts = [
        SystemPromptPart(text) if role == "system" else UserPromptPart(text)
        for role, text in dialect.turns(prompt, dropped)
    ]
    try:
        response = await model_request(
            backend,
            [ModelRequest(parts)],
            model_settings=_settings(model, dropped, limit),
            model_request_parameters=_parameters(backend, prompt, dropped),
            instrument=False,
        )
    except exceptions.ModelEmptyResponseError:
        return Completion("")
    except Exception as error:  # an SDK can raise anything at a reply that it did not expect
        raise _explained(model, error) from None
    usage = response.usage
    said = (response.provider_details or {}).get("finish_reason")
    if said in _BROKEN_OFF:
        raise failures.inside_a_success(model, f"finish_reason: {said}")
    # Only compatible servers are known to leave a whole reply among the thoughts.
    reasoning = response.thinking if isinstance(backend, OpenAIChatModel) else None
    return Completion(
        response.text or "",
        usage.input_tokens,
        usage.output_tokens,
        "length" if said in _CUT_OFF else response.finish_reason,
        reasoning or "",
    )


def _settings(model: Model, dropped: frozenset[str], limit: int | None) -> ModelSettings:
    settings = ModelSettings()
    if model.options.temperature is not None and dialect.TEMPERATURE not in dropped:
        settings["temperature"] = model.options.temperature
    # Anthropic demands a limit.
    if limit or model.provider == "anthropic":
        settings["max_tokens"] = limit or USUAL_OUTPUT_LIMIT
    return settings


def _parameters(
    backend: Backend, prompt: Prompt, dropped: frozenset[str]
) -> ModelRequestParameters:
    takes_one = backend.profile.get("supports_json_schema_output") and dialect.SCHEMA not in dropped
    if prompt.schema is None or not takes_one:
        return ModelRequestParameters()
    output = OutputObjectDefinition(prompt.schema, name="reply", strict=True)
    return ModelRequestParameters(output_mode="native", output_object=output)


def _explained(model: Model, error: Exception) -> ModelError | InputError:
    if isinstance(error, exceptions.ModelHTTPError):
        return failures.from_http(model, error.status_code, error.body, error.headers or {})
    if isinstance(error, exceptions.ContentFilterError):
        return failures.failed(model, "filtered")
    if on_the_way := transport.explained(model, error):
        return on_the_way
    if isinstance(error, exceptions.ModelConnectionError):
        return failures.failed(model, "unreachable")
    body = getattr(error, "body", None)
    if isinstance(body, dict) and body.get("error"):
        return failures.inside_a_success(model, body["error"])
    detail = say("the reply was not a chat completion")
    return failures.failed(model, "rejected", detail, advice=failures.not_a_model(model))
