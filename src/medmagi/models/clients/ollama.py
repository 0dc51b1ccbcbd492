"""Ollama's own API, through its client. Unlike its /v1, this can set the context."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal

import httpx
import ollama
from pydantic import ValidationError

from medmagi.core.limits import CONNECT_SECONDS
from medmagi.core.network import proxy_for, tls_context
from medmagi.models import failures
from medmagi.models.clients import Client, State
from medmagi.models.dialect import Completion, ModelRequest

# It holds the twenty references of an answer, and takes 2.4 GB beside an 8B model.
_USUAL_CONTEXT = 16_384
# For a model that cannot be kept from thinking.
_THOUGHT_TOKENS = 4096


class _Sdk(ollama.AsyncClient):
    def __init__(self, host: str, key: str | None) -> None:
        super().__init__(
            host,
            follow_redirects=False,
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            trust_env=False,
            proxy=proxy_for(host),
            verify=tls_context(),
        )
        # It would send OLLAMA_API_KEY to any host.
        self._client.headers.pop("authorization", None)
        self._client.headers.update({"authorization": f"Bearer {key}"} if key else {})

    async def _request(self, *route: Any, **options: Any) -> Any:
        """Ollama cuts what does not fit without a word, and `chat` has no argument against it."""
        if route[-1] == "/api/chat":
            options["json"] |= {"truncate": False, "shift": False}
        return await super()._request(*route, **options)


class Ollama(Client):
    _context: int | None = None
    _least_thinking: Literal[False, "low"] | None = None
    """None for a model that does not think."""

    async def context(self) -> int | None:
        shown = ollama.ShowResponse(model_info={})
        async with self._connected() as sdk:
            with suppress(ValidationError):  # a model on another machine has no facts here
                shown = await sdk.show(self.model.name)
            loaded = await self._loaded(sdk)
        facts = shown.modelinfo or {}
        family = facts.get("general.architecture")
        if "thinking" in (shown.capabilities or ()):
            self._least_thinking = "low" if family == "gptoss" else False
        # A change of context reloads the model, so a larger one that is in use stays.
        usual = max(_USUAL_CONTEXT, (loaded and loaded.context_length) or 0)
        wanted = self.model.options.context_tokens or usual
        self._context = min(wanted, int(facts.get(f"{family}.context_length") or wanted))
        return self._context

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Completion]:
        prompt = request.prompt
        # Thoughts share the context with the evidence, and take minutes on a CPU.
        think = self._least_thinking if prompt.passages or prompt.schema else None
        # Small models loop, and Ollama would let them fill the context.
        longest = prompt.longest_reply
        if longest and self._least_thinking is not None:
            longest += _THOUGHT_TOKENS
        limit = self.model.options.max_output_tokens or min(
            filter(None, [request.limit, longest]), default=None
        )
        options = {"num_ctx": self._context, "num_predict": limit}
        options_given = {**options, "temperature": request.temperature}
        async with self._connected() as sdk:
            async for chunk in await sdk.chat(
                self.model.name,
                request.messages,
                stream=True,
                think=think,
                format=request.schema,
                options={name: value for name, value in options_given.items() if value is not None},
            ):
                yield Completion(
                    chunk.message.content or "",
                    chunk.prompt_eval_count or 0,
                    chunk.eval_count or 0,
                    (chunk.done_reason or "stop") if chunk.done else None,
                    chunk.message.thinking or "",
                )

    async def state(self) -> State | None:
        async with self._connected() as sdk:
            return "reading" if await self._loaded(sdk) else "loading"

    async def _loaded(self, sdk: _Sdk) -> ollama.ProcessResponse.Model | None:
        names = (self.model.name.lower(), f"{self.model.name.lower()}:latest")
        try:
            running = (await sdk.ps()).models
        except ollama.ResponseError as error:
            if error.status_code >= 500:
                raise
            return None  # a proxy may keep that route to itself
        return next((each for each in running if (each.name or "").lower() in names), None)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[_Sdk]:
        try:
            async with _Sdk(self.model.url.removesuffix("/v1"), self.model.key) as sdk:
                yield sdk
        except ollama.ResponseError as error:
            status = error.status_code if error.status_code > 0 else 500
            raise failures.from_http(self.model, status, error.error, {}) from None
        except httpx.TransportError as error:
            never_sent = isinstance(error, httpx.ConnectError)
            raise (ConnectionRefusedError if never_sent else ConnectionError) from error


CLIENT = Ollama
