"""The line to one model: it waits its turn, keeps the deadline, retries and adapts."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING

from medmagi.core.language import say
from medmagi.core.network import Connections, with_retries
from medmagi.core.redaction import log, redact
from medmagi.core.settings import Settings
from medmagi.errors import FATAL, ModelError
from medmagi.models import dialect, failures
from medmagi.models.dialect import Completion
from medmagi.models.naming import Model
from medmagi.models.prompt import Prompt, estimate_tokens
from medmagi.models.spend import EXPECTED_OUTPUT_TOKENS, Caps, Meter, price_of

if TYPE_CHECKING:
    from pydantic_ai.models import Model as Backend

# What Ollama gives a model unless told otherwise. It cuts a longer prompt without a word.
_OLLAMA_CONTEXT = 4096
# Whoever allows this many calls at once means to make thousands.
_BULK_CONCURRENCY = 32
_turns: dict[tuple[asyncio.AbstractEventLoop, str, int], asyncio.Semaphore] = {}


@cache
def import_client() -> None:
    import_module("medmagi.models.client")


async def client_imported() -> None:
    """Import the client in a thread, so that searches and Ctrl-C are not kept waiting."""
    if not import_client.cache_info().currsize:
        await asyncio.to_thread(import_client)


def _turn_at(model: Model) -> asyncio.Semaphore:
    """One limit per endpoint for all the jobs on this event loop."""
    key = asyncio.get_running_loop(), model.url, model.options.concurrency or sys.maxsize
    if key not in _turns:
        for stale in [known for known in list(_turns) if known[0].is_closed()]:
            _turns.pop(stale, None)
        _turns[key] = asyncio.Semaphore(key[2])
    return _turns[key]


class Connection:
    def __init__(
        self, model: Model, settings: Settings, caps: Caps, connections: Connections
    ) -> None:
        self.model = model
        self.dropped: frozenset[str] = frozenset()
        self._settings, self._caps, self._connections = settings, caps, connections
        self._backends: dict[frozenset[str], Backend] = {}
        self.fatal: ModelError | None = None
        assumed = _OLLAMA_CONTEXT if model.provider == "ollama" else None
        self._context = model.options.context_tokens or assumed

    async def complete(self, whole: Prompt, meter: Meter) -> tuple[Completion, Prompt]:
        """Return the reply, and the prompt as it was sent after fitting it to the context."""
        while True:
            prompt, dropped = self.fitted(whole), self.dropped
            try:
                attempt = partial(self._attempt, await self._sender(prompt, dropped), prompt, meter)
                return await with_retries(attempt, self._settings.retries), prompt
            except ModelError as error:
                if feature := dialect.feature_refused(error, self.model, prompt, dropped):
                    self.dropped |= {feature}
                elif error.failure == "too_long" and len(prompt.passages) > 1:
                    stated = dialect.context_named(error) or sys.maxsize
                    self._context = min(stated, self._context or stated, prompt.tokens * 3 // 4)
                else:
                    raise

    def fitted(self, prompt: Prompt) -> Prompt:
        if self._context is None:
            return prompt
        room = self.model.options.max_output_tokens or EXPECTED_OUTPUT_TOKENS
        fitted = prompt.fitted(self._context - min(room, self._context // 4))
        if fitted.tokens > (self.model.options.context_tokens or sys.maxsize):
            raise failures.failed(self.model, "too_long")
        return fitted

    async def _sender(
        self, prompt: Prompt, dropped: frozenset[str]
    ) -> Callable[[], Awaitable[Completion]]:
        if self.model.only_summarises:
            from medmagi.models import summarization

            return lambda: summarization.send(self._connections.client(), self.model, prompt.task)
        await client_imported()
        from medmagi.models import client

        if dropped not in self._backends:
            bulk = (self.model.options.concurrency or 0) >= _BULK_CONCURRENCY
            http = self._connections.client(bulk=bulk)
            self._backends[dropped] = client.connect(self.model, http, dropped)
        backend = self._backends[dropped]
        return lambda: client.send(
            backend, self.model, prompt, dropped | client.unsupported(backend)
        )

    async def _attempt(
        self, send: Callable[[], Awaitable[Completion]], prompt: Prompt, meter: Meter
    ) -> Completion:
        model, tokens = self.model, prompt.tokens
        async with _turn_at(model), self._caps.admit(model, tokens):
            if self.fatal:
                raise ModelError(self.fatal.failure, str(self.fatal))
            meter.add(calls=1)
            meter.add_host(model.host)
            log.info("Calling %s at %s (about %d tokens)", model.name, model.host, tokens)
            log.debug("Prompt to %s:\n%s\n\n%s", model.name, prompt.system, prompt.user)
            completion = await self._within_deadline(send)
            log.debug("Reply from %s:\n%s", model.name, completion.text)
            self._count(completion, tokens, meter)
        if prompt.was_cut(completion.input_tokens):
            detail = say(
                "the server read {read} of about {sent} tokens",
                read=completion.input_tokens,
                sent=tokens,
            )
            self._context = min(self._context or sys.maxsize, completion.input_tokens)
            raise failures.failed(model, "too_long", detail)
        return completion

    async def _within_deadline(self, send: Callable[[], Awaitable[Completion]]) -> Completion:
        try:
            async with asyncio.timeout(self._settings.timeout):
                completion = await send()
        except TimeoutError:
            raise failures.failed(self.model, "timeout", f"{self._settings.timeout:g} s") from None
        except ModelError as error:
            if error.failure in FATAL:
                self.fatal = error
            raise
        return replace(completion, text=redact(completion.text.encode(errors="replace").decode()))

    def _count(self, completion: Completion, prompt_tokens: int, meter: Meter) -> None:
        # A server that reports no usage must not slip under the caps.
        read = completion.input_tokens or prompt_tokens
        written = completion.output_tokens or estimate_tokens(completion.text)
        meter.add(input_tokens=read, output_tokens=written)
        meter.add_cost(price_of(self.model, read, written))
        self._caps.observe(self.model, read, written)
