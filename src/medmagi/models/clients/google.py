"""Gemini, through Google's SDK."""

import os
from collections.abc import AsyncGenerator
from functools import cached_property

from google import genai
from google.genai import errors, types

from medmagi.core.network import tls_context
from medmagi.models import failures
from medmagi.models.clients import Client, State
from medmagi.models.dialect import Completion, ModelRequest

_BLOCKED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")
_FINISHES = {"STOP": "stop", "MAX_TOKENS": "length", **dict.fromkeys(_BLOCKED, "content_filter")}


class Google(Client):
    @cached_property
    def _sdk(self) -> genai.Client:
        options = types.HttpOptions(
            base_url=self.model.url,
            api_version=os.environ.get("GOOGLE_GENAI_API_VERSION") or "v1beta",
            httpx_async_client=self.http,
            # For a client that the SDK makes and never uses, and that fails on some proxies.
            client_args={"trust_env": False, "verify": tls_context()},
        )
        # With no key, the SDK would take one from the environment.
        return genai.Client(
            vertexai=False, api_key=self.model.key or "no-key", http_options=options
        )

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Completion]:
        *system, user = (message["content"] for message in request.messages)
        config = types.GenerateContentConfig(
            system_instruction=system[0] if system else None,
            temperature=request.temperature,
            max_output_tokens=request.limit,
            response_mime_type="application/json" if request.schema else None,
            response_json_schema=request.schema,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        try:
            async for chunk in await self._sdk.aio.models.generate_content_stream(
                model=self.model.name, contents=user, config=config
            ):
                yield _piece(chunk)
        except errors.APIError as error:
            headers = getattr(error.response, "headers", {})
            raise failures.from_http(self.model, error.code, error.details, headers) from None

    async def state(self) -> State | None:
        await self._sdk.aio.models.get(model=self.model.name)
        return "reading"


def _piece(chunk: types.GenerateContentResponse) -> Completion:
    usage = chunk.usage_metadata or types.GenerateContentResponseUsageMetadata()
    reason = chunk.candidates[0].finish_reason if chunk.candidates else None
    is_blocked = chunk.prompt_feedback and chunk.prompt_feedback.block_reason
    return Completion(
        "".join(part.text or "" for part in chunk.parts or () if not part.thought),
        usage.prompt_token_count or 0,
        (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
        "content_filter" if is_blocked else reason and _FINISHES.get(reason.name, "error"),
        cached_tokens=usage.cached_content_token_count or 0,
    )


CLIENT = Google
