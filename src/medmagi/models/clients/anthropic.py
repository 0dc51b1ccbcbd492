"""Anthropic's messages, through its SDK."""

from collections.abc import AsyncGenerator
from functools import cached_property
from typing import Any

import anthropic
from anthropic.types import Message, MessageDeltaUsage, Usage

from medmagi.models import failures
from medmagi.models.clients import Client, State
from medmagi.models.clients.chat_completions import is_a_stream
from medmagi.models.dialect import Completion, ModelRequest
from medmagi.models.spend import USUAL_OUTPUT_LIMIT

_FINISHES: dict[str | None, str] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}


class Anthropic(Client):
    @cached_property
    def _sdk(self) -> anthropic.AsyncAnthropic:
        # With no key, the SDK would take one from the environment.
        key, url = self.model.key or "no-key", self.model.url
        return anthropic.AsyncAnthropic(
            api_key=key, base_url=url, http_client=self.http, max_retries=0
        )

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Completion]:
        *system, user = request.messages
        options: dict[str, Any] = {"system": system[0]["content"]} if system else {}
        if request.schema:
            schema = anthropic.transform_schema(request.schema)
            options["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        if request.temperature is not None:
            options["extra_body"] = {"temperature": request.temperature}
        try:
            async with await self._sdk.messages.create(
                model=self.model.name,
                messages=[{"role": "user", "content": user["content"]}],
                max_tokens=request.limit or USUAL_OUTPUT_LIMIT,
                stream=True,
                **options,
            ) as events:
                if not is_a_stream(events.response):  # a gateway may hold the reply back
                    yield _whole(Message.model_validate_json(await events.response.aread()))
                    return
                async for event in events:
                    if event.type == "message_start":
                        yield _piece("", event.message.usage, None)
                    elif event.type == "message_delta":
                        yield _piece("", event.usage, event.delta.stop_reason)
                    elif event.type == "content_block_delta":
                        thought = getattr(event.delta, "thinking", "")
                        yield Completion(getattr(event.delta, "text", ""), reasoning=thought)
        except anthropic.APIStatusError as error:
            status = error.status_code if error.status_code >= 300 else 500
            raise failures.from_http(
                self.model, status, error.body, error.response.headers
            ) from None

    async def state(self) -> State | None:
        await self._sdk.models.retrieve(self.model.name)
        return "reading"


def _whole(message: Message) -> Completion:
    text = "".join(block.text for block in message.content if block.type == "text")
    return _piece(text, message.usage, message.stop_reason or "end_turn")


def _piece(text: str, usage: Usage | MessageDeltaUsage, stop: str | None) -> Completion:
    cached, stored = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    read = (usage.input_tokens or 0) + cached + stored
    finish = stop and _FINISHES.get(stop, "stop")
    return Completion(text, read, usage.output_tokens, finish, "", cached, stored)


CLIENT = Anthropic
