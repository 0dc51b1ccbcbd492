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
from medmagi.errors import ModelError
from medmagi.models import dialect, failures
from medmagi.models.dialect import Completion
from medmagi.models.naming import Model
from medmagi.models.prompt import Prompt

# The SDKs take a key from the environment when they are given none.
_NO_KEY = "no-key"
# Anthropic demands a cap on the reply.
_ANTHROPIC_OUTPUT_TOKENS = 8192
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
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        google = GoogleProvider(api_key=key, base_url=model.url, http_client=http)
        return GoogleModel(model.name, provider=google)
    return _chat_completions(model, key, http, dropped)


def _chat_completions(
    model: Model, key: str, http: httpx2.AsyncClient, dropped: frozenset[str]
) -> Backend:
    shared: dict[str, Any] = {"api_key": key, "http_client": http, "max_retries": 0}
    if model.provider != "openai" or not model.key:
        shared["default_headers"] = _without_openais_headers(key)
    # pydantic-ai would drop an unclosed <think> and pass the cut-off thought on as the reply, so
    # it is given tags that never occur, and the gateway sees the real ones.
    profile = OpenAIModelProfile(supports_json_schema_output=True, thinking_tags=("\0<", "\0>"))
    if dialect.NEW_OUTPUT_CAP in dropped or not (
        model.provider in ("openai", "azure") and model.on_providers_own_service
    ):
        profile["openai_chat_supports_max_completion_tokens"] = False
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
    resource = model.url.removesuffix("/v1").removesuffix("/openai")
    if model.api_version and not model.url.endswith("/v1"):
        classic = openai.AsyncAzureOpenAI(
            azure_endpoint=resource, api_version=model.api_version, **shared
        )
        return AzureProvider(openai_client=classic)
    shared["default_headers"]["api-key"] = shared["api_key"]
    client = openai.AsyncOpenAI(base_url=f"{resource}/openai/v1", **shared)
    return OpenAIProvider(openai_client=client)


def unsupported(backend: Backend) -> set[str]:
    """What pydantic-ai already knows that this model refuses."""
    return set() if backend.profile.get("supports_json_schema_output") else {dialect.SCHEMA}


async def send(
    backend: Backend, model: Model, prompt: Prompt, dropped: frozenset[str]
) -> Completion:
    try:
        response = await model_request(
            backend,
            [_request(prompt, dropped)],
            model_settings=_settings(model, dropped),
            model_request_parameters=_parameters(prompt, dropped),
            instrument=False,
        )
    except exceptions.ModelEmptyResponseError:
        return Completion("")
    except Exception as error:  # an SDK can raise anything at a reply that it did not expect
        raise _explained(model, error) from None
    usage = response.usage
    return Completion(
        response.text or "", usage.input_tokens, usage.output_tokens, response.finish_reason
    )


def _request(prompt: Prompt, dropped: frozenset[str]) -> ModelRequest:
    if dialect.SYSTEM_ROLE in dropped or not prompt.system:
        return ModelRequest([UserPromptPart(f"{prompt.system}\n\n{prompt.user}".strip())])
    return ModelRequest([SystemPromptPart(prompt.system), UserPromptPart(prompt.user)])


def _settings(model: Model, dropped: frozenset[str]) -> ModelSettings:
    settings = ModelSettings()
    if model.options.temperature is not None and dialect.TEMPERATURE not in dropped:
        settings["temperature"] = model.options.temperature
    if model.options.max_output_tokens:
        settings["max_tokens"] = model.options.max_output_tokens
    elif model.provider == "anthropic":
        settings["max_tokens"] = _ANTHROPIC_OUTPUT_TOKENS
    return settings


def _parameters(prompt: Prompt, dropped: frozenset[str]) -> ModelRequestParameters:
    if prompt.schema is None or dialect.SCHEMA in dropped:
        return ModelRequestParameters()
    output = OutputObjectDefinition(prompt.schema, name="reply", strict=True)
    return ModelRequestParameters(output_mode="native", output_object=output)


def _explained(model: Model, error: Exception) -> ModelError:
    if isinstance(error, exceptions.ModelHTTPError):
        return failures.from_http(model, error.status_code, error.body, error.headers or {})
    if isinstance(error, exceptions.ContentFilterError):
        return failures.failed(model, "filtered")
    if isinstance(error, exceptions.ModelConnectionError | httpx2.TransportError):
        return failures.failed(model, "unreachable")
    body = getattr(error, "body", None)
    if isinstance(body, dict) and (inner := body.get("error")):
        # Routers send an upstream failure inside a 200.
        code = inner.get("code") if isinstance(inner, dict) else None
        return failures.from_http(model, code if isinstance(code, int) else 500, inner, {})
    return failures.failed(model, "rejected", say("the reply was not a chat completion"))
