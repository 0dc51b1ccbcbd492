"""The line to one model: it waits its turn, keeps the deadline, retries and adapts."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from medmagi.core.language import say
from medmagi.core.network import Connections, with_retries
from medmagi.core.redaction import log, redact
from medmagi.core.settings import Settings
from medmagi.errors import FATAL, ModelError
from medmagi.events import Listener
from medmagi.models import dialect, failures, ollama, transport
from medmagi.models.caps import Caps, Hold, stopped_at
from medmagi.models.dialect import Completion
from medmagi.models.naming import Model
from medmagi.models.prompt import Prompt, estimate_tokens
from medmagi.models.silence import Silence
from medmagi.models.spend import EXPECTED_OUTPUT_TOKENS, USUAL_OUTPUT_LIMIT, Meter, price_of

if TYPE_CHECKING:
    from pydantic_ai.models import Model as Backend

Sender = Callable[[Prompt, frozenset[str], int | None], Awaitable[Completion]]

_turns: dict[tuple[asyncio.AbstractEventLoop, str, int], asyncio.Semaphore] = {}


class Watcher(Protocol):
    """Who counts a call."""

    @property
    def meter(self) -> Meter: ...
    @property
    def in_batch(self) -> bool: ...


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
        self, model: Model, settings: Settings, caps: Caps, connections: Connections, emit: Listener
    ) -> None:
        self.model = model
        self.dropped: frozenset[str] = frozenset()
        self.fatal: ModelError | None = None
        self.silence = Silence(model, settings.timeout, emit)
        self._settings, self._caps, self._connections = settings, caps, connections
        self._backends: dict[frozenset[str], Backend] = {}
        assumed = ollama.ASSUMED_CONTEXT if model.provider == "ollama" else None
        self._context = model.options.context_tokens or assumed
        self._usual_limit = USUAL_OUTPUT_LIMIT

    async def complete(self, whole: Prompt, watcher: Watcher) -> tuple[Completion, Prompt]:
        """Return the reply, and the prompt as it was sent after fitting it to the context."""
        while True:
            send = await self._sender()
            prompt, dropped = self.fitted(whole), self.dropped
            limit = self._output_limit(prompt)
            attempt = partial(self._attempt, partial(send, prompt, dropped), prompt, limit, watcher)
            try:
                return await with_retries(attempt, self._settings.retries), prompt
            except ModelError as error:
                if not self._adapted(error, prompt, dropped, limit):
                    raise

    def fitted(self, prompt: Prompt) -> Prompt:
        if self._context is None:
            return prompt
        room = self.model.options.max_output_tokens or EXPECTED_OUTPUT_TOKENS
        fitted = prompt.fitted(self._context - min(room, self._context // 4))
        if fitted.tokens > (self.model.options.context_tokens or sys.maxsize):
            raise failures.failed(self.model, "too_long")
        return fitted

    def _output_limit(self, prompt: Prompt) -> int | None:
        options = self.model.options
        if options.max_output_tokens or not self._caps.limits_replies:
            return options.max_output_tokens
        room = (options.context_tokens or sys.maxsize) - prompt.tokens
        return max(1, min(self._usual_limit, room))

    def _adapted(
        self, error: ModelError, prompt: Prompt, dropped: frozenset[str], limit: int | None
    ) -> bool:
        """Learn from a refusal. False if the next request would be no different."""
        is_ours = not self.model.options.max_output_tokens
        is_too_high = dialect.wants_less(error.failure, error.body)
        if is_ours and is_too_high and limit and limit > EXPECTED_OUTPUT_TOKENS:
            self._usual_limit = min(self._usual_limit, limit // 2)
        elif feature := dialect.feature_refused(error, self.model, prompt, dropped, limit):
            self.dropped |= {feature}
        elif error.failure == "too_long" and len(prompt.passages) > 1:
            stated = dialect.context_named(error) or sys.maxsize
            self._context = min(stated, self._context or stated, prompt.tokens * 3 // 4)
        else:
            return False
        return True

    async def _sender(self) -> Sender:
        """For what is `dropped` by the time that it returns."""
        model = self.model
        if model.only_summarises:
            from medmagi.models import summarization

            http = self._connections.client(transport.REPLY_BYTES)
            return lambda prompt, *_: summarization.send(http, model, prompt.task)
        await client_imported()
        from medmagi.models import client

        if self.dropped not in self._backends:
            http = transport.client_for(model, self._connections)
            backend = client.connect(model, http, self.dropped)
            self.dropped |= client.refused(backend, model)
            self._backends[self.dropped] = backend
        return partial(client.send, self._backends[self.dropped], model)

    async def _attempt(
        self,
        send: Callable[[int | None], Awaitable[Completion]],
        prompt: Prompt,
        limit: int | None,
        watcher: Watcher,
    ) -> Completion:
        model, tokens = self.model, prompt.tokens
        async with _turn_at(model), self.silence.turn(in_batch=watcher.in_batch):
            if self.fatal:
                raise ModelError(self.fatal.failure, str(self.fatal))
            async with self._caps.admit(model, prompt, limit) as hold:
                watcher.meter.add(calls=1)
                watcher.meter.add_host(model.host)
                log.info("Calling %s at %s (about %d tokens)", model.name, model.host, tokens)
                log.debug("Prompt to %s:\n%s\n\n%s", model.name, prompt.system, prompt.user)
                completion = await self._within_deadline(send(hold.output_limit))
                log.debug("Reply from %s:\n%s", model.name, completion.text)
                self._count(completion, tokens, hold, watcher.meter)
        if hold.squeezed_by and completion.finish == "length":
            # It is no result, so a resumed run asks again.
            raise stopped_at(hold.squeezed_by)
        if prompt.was_cut(completion.input_tokens):
            detail = say(
                "the server read {read} of about {sent} tokens",
                read=completion.input_tokens,
                sent=tokens,
            )
            self._context = min(self._context or sys.maxsize, completion.input_tokens)
            raise failures.failed(model, "too_long", detail)
        return completion

    async def _within_deadline(self, reply: Awaitable[Completion]) -> Completion:
        try:
            async with self.silence.deadline():
                completion = await reply
        except ModelError as error:
            if error.failure in FATAL:
                self.fatal = error
            raise
        return replace(
            completion, text=_storable(completion.text), reasoning=_storable(completion.reasoning)
        )

    def _count(self, completion: Completion, prompt_tokens: int, hold: Hold, meter: Meter) -> None:
        # A server that reports no usage must not slip under the caps.
        guess = estimate_tokens(completion.text + completion.reasoning)
        read = completion.input_tokens or prompt_tokens
        written = completion.output_tokens or min(guess, hold.output_limit or guess)
        meter.add(input_tokens=read, output_tokens=written)
        meter.add_cost(price_of(self.model, read, written))
        self._caps.settle(hold, completion, read, written)


def _storable(text: str) -> str:
    return redact(text.encode(errors="replace").decode())
