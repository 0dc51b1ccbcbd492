"""OpenAI's chat completions, which Azure, Hugging Face and most other servers speak too.

Batch files hold the same JSON, so it is written and read here, with no SDK.
"""

import asyncio
import json
import os
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from medmagi.core.language import say
from medmagi.errors import ModelError
from medmagi.models import dialect, failures
from medmagi.models.clients import Client, State
from medmagi.models.dialect import Completion, ModelRequest
from medmagi.models.naming import Model, azure_route

if TYPE_CHECKING:
    import httpx2

_FINISHES = {"model_length": "length", "max_tokens": "length", "abort": "error"}
_SECONDS_TO_END = 0.25
_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class ChatCompletions(Client):
    async def stream(self, request: ModelRequest) -> AsyncGenerator[Completion]:
        import httpx2

        body = request_body(self.model, request)
        if dialect.STREAMING not in request.dropped:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        async with self.http.stream("POST", json=body, **self._to("chat/completions")) as response:
            # Some servers stream unasked, and some never do.
            if not (response.is_success and is_a_stream(response)):
                await response.aread()
                yield self._whole(response)
                return
            finish, events = None, aiter(httpx2.EventSource(response, max_event_size=None))
            async for event in events:
                if event.data.strip() == "[DONE]":
                    yield Completion("", finish=finish or "stop")
                    # Reading to the end keeps the connection for the next call.
                    with suppress(TimeoutError, httpx2.TransportError):
                        async with asyncio.timeout(_SECONDS_TO_END):
                            await anext(events, None)
                    return
                if isinstance(chunk := _parsed(event.data), dict):
                    if chunk.get("error") or "error" in (event.event, chunk.get("object")):
                        raise failures.inside_a_success(self.model, chunk.get("error") or chunk)
                    [choice, *_] = chunk.get("choices") or [{}]
                    finish = choice.get("finish_reason") or finish
                    piece = _read(choice.get("delta") or {}, finish, chunk.get("usage"))
                    finish = piece.finish
                    yield piece

    async def state(self) -> State | None:
        return "reading" if (await self.http.get(**self._to("models"))).is_success else None

    def _to(self, route: str) -> dict[str, Any]:
        model, url, version = self.model, self.model.url, None
        headers = {"Authorization": f"Bearer {model.key}"} if model.key else {}
        if model.provider == "azure":
            url, version = azure_route(url, model.name, model.api_version)
            headers["api-key"] = model.key or ""
        elif model.key_variable == "OPENAI_API_KEY":
            headers |= {name: os.environ[v] for name, v in _ACCOUNT.items() if os.environ.get(v)}
        query = {"api-version": version} if version else None
        return {"url": f"{url}/{route}", "headers": headers, "params": query}

    def _whole(self, response: "httpx2.Response") -> Completion:
        body = _parsed(response.text)
        if not response.is_success:
            raise failures.from_http(self.model, response.status_code, body, response.headers)
        if isinstance(body, dict) and body.get("error"):
            raise self._error_in_place_of_a_reply(body["error"])
        if completion := completion_in(body):
            return replace(completion, finish=completion.finish or "stop")
        raise failures.no_completion(self.model)

    def _error_in_place_of_a_reply(self, error: object) -> ModelError:
        """LM Studio answers a path that lacks /v1 with status 200 and a bare message."""
        failure = failures.inside_a_success(self.model, error)
        if failure.failure != "server" or isinstance(error, dict) or "/v1" in self.model.url:
            return failure
        advice = say("the server has no such route. Check the address, which often ends in /v1.")
        return failures.failed(
            self.model, "rejected", str(error)[:300], advice=advice, is_free=True
        )


def request_body(model: Model, request: ModelRequest) -> dict[str, Any]:
    body: dict[str, Any] = {"model": model.name, "messages": request.messages}
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.limit:
        body[dialect.limit_name(model, request.dropped)] = request.limit
    if request.schema:
        schema = {"name": "reply", "schema": request.schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body


def completion_in(body: object) -> Completion | None:
    match body:
        case {"choices": [{"message": dict(message)} as choice, *_], **rest}:
            return _read(message, choice.get("finish_reason"), rest.get("usage"))
    return None


def is_a_stream(response: "httpx2.Response") -> bool:
    return response.headers.get("content-type", "").lower().startswith("text/event-stream")


def _read(message: dict[str, Any], finish: object, usage: Any) -> Completion:
    finish = "content_filter" if message.get("refusal") else finish
    details = usage.get("prompt_tokens_details") if isinstance(usage, dict) else None
    return Completion(
        _text(message.get("content")),
        _count(usage, "prompt_tokens"),
        _count(usage, "completion_tokens"),
        _FINISHES.get(str(finish), str(finish)) if finish else None,
        _text(message.get("reasoning") or message.get("reasoning_content")),
        _count(details, "cached_tokens"),
        _count(details, "cache_write_tokens"),
    )


def _text(content: object) -> str:
    match content:
        case list(parts):
            return "".join(map(_text, parts))
        case str(text) | {"type": "text", "text": str(text)}:
            return text.encode(errors="replace").decode()
    return ""


def _count(usage: object, name: str) -> int:
    count = usage.get(name) if isinstance(usage, dict) else 0
    return max(count, 0) if isinstance(count, int) else 0


def _parsed(text: str) -> object:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text


CLIENT = ChatCompletions
