"""The connection to one model: queues calls, fits prompts, retries and adapts."""

import asyncio
import sys
from dataclasses import replace
from functools import partial

from medmagi.core.connections import Connections
from medmagi.core.language import say
from medmagi.core.network import with_retries
from medmagi.core.redaction import log, redact
from medmagi.core.settings import Settings
from medmagi.errors import FATAL, ModelError
from medmagi.events import Listener
from medmagi.models import dialect, failures
from medmagi.models.caps import Caps, Hold, stopped_at
from medmagi.models.clients import Client, client_for
from medmagi.models.dialect import Completion, ModelRequest
from medmagi.models.naming import Model
from medmagi.models.pace import Call, Pace
from medmagi.models.prompt import Prompt, estimate_tokens
from medmagi.models.spend import EXPECTED_OUTPUT_TOKENS, USUAL_OUTPUT_LIMIT, Meter
from medmagi.models.timeouts import Silence

_turns: dict[tuple[asyncio.AbstractEventLoop, str, int], asyncio.Semaphore] = {}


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
        """What the server refused in some call, and then did without."""
        self.fatal: ModelError | None = None
        self.context = model.options.context_tokens
        self.pace = Pace(model.options.concurrency or sys.maxsize)
        self.silence = Silence(model, settings.timeout, self.pace, emit)
        self._settings, self._caps, self._connections = settings, caps, connections
        self._client: Client | None = None
        self._usual_limit = USUAL_OUTPUT_LIMIT
        self._takes_schemas = False

    async def complete(
        self, whole: Prompt, meter: Meter, in_batch: bool
    ) -> tuple[Completion, Prompt]:
        """Return the reply, and the prompt as it was sent after fitting it to the context."""
        # A server that takes some schemas has refused only one that was too large for it.
        dropped = self.dropped - ({dialect.SCHEMA} if self._takes_schemas else set())
        with self.pace.counting(Call(whole, meter, in_batch)) as call:
            while True:
                sent: list[ModelRequest] = []
                attempt = partial(self._attempt, whole, dropped, call, sent)
                try:
                    completion = await with_retries(attempt, self._settings.retries)
                except ModelError as error:
                    if error.failure in FATAL:
                        self.fatal = error
                    if not sent:
                        raise
                    if not self._made_smaller(error, whole, sent[-1]):
                        if not (feature := dialect.feature_refused(error, sent[-1])):
                            raise
                        dropped |= {feature}
                else:
                    self.dropped |= dropped
                    self._takes_schemas |= sent[-1].schema is not None
                    return completion, sent[-1].prompt

    def fitted(self, prompt: Prompt) -> Prompt:
        if self.context is None:
            return prompt
        longest = self.model.options.max_output_tokens or prompt.longest_reply
        room = min(longest or EXPECTED_OUTPUT_TOKENS, self.context // 4)
        fitted = prompt.fitted(self.context - max(room, prompt.reply_tokens or 0))
        lost_some = prompt.needs_all and fitted is not prompt
        if lost_some or fitted.tokens > (self.model.options.context_tokens or sys.maxsize):
            raise failures.failed(self.model, "too_long", is_free=True)
        return fitted

    def _request(self, whole: Prompt, dropped: frozenset[str]) -> ModelRequest:
        prompt, limit = self.fitted(whole), self.model.options.max_output_tokens
        if not limit and self._caps.limits_replies:
            room = (self.context or sys.maxsize) - prompt.tokens
            limit = max(1, min(self._usual_limit, room))
        return ModelRequest.of(self.model, prompt, dropped, limit)

    def _made_smaller(self, error: ModelError, whole: Prompt, sent: ModelRequest) -> bool:
        """Learn from a refusal of the size. False if the next request would be no smaller."""
        is_too_long = error.failure == "too_long"
        if stated := is_too_long and dialect.context_named(error):
            self.context = min(stated, self.context or stated)
        if is_too_long and self._request(whole, sent.dropped) != sent:
            return True
        ours = 0 if self.model.options.max_output_tokens else sent.limit or 0
        if ours > EXPECTED_OUTPUT_TOKENS and (
            stated or dialect.wants_less(error.failure, error.body)
        ):
            self._usual_limit = min(self._usual_limit, ours // 2)
        elif is_too_long and len(sent.prompt.passages) > 1:
            self.context = min(self.context or sys.maxsize, sent.prompt.tokens * 3 // 4)
        else:
            return False
        return True

    async def _connected(self) -> Client:
        if not self._client:
            client = await client_for(self.model, self._connections)
            if self.model.provider == "ollama":
                async with self.silence.deadline():
                    self.context = await client.context()
            self._client = client
        return self._client

    async def _attempt(
        self, whole: Prompt, dropped: frozenset[str], call: Call, sent: list[ModelRequest]
    ) -> Completion:
        """Adds its request to `sent`. That is made late, since the calls ahead of it teach."""
        model = self.model
        async with _turn_at(model), self.silence.turn(in_batch=call.in_batch):
            if self.fatal:
                raise ModelError(self.fatal.failure, str(self.fatal))
            client = await self._connected()
            sent.append(request := self._request(whole, dropped))
            call.prompt = prompt = request.prompt
            async with self._caps.admit(model, prompt, request.limit) as hold:
                call.meter.add(calls=1)
                call.meter.add_host(model.host)
                log.info(
                    "Calling %s at %s (about %d tokens)", model.name, model.host, prompt.tokens
                )
                log.debug("Prompt to %s:\n%s\n\n%s", model.name, prompt.system, prompt.user)
                request = replace(request, limit=hold.output_limit)
                try:
                    completion = await self._reply(client, request, call)
                except ModelError:
                    if call.first_word:  # half a reply is billed too
                        self._count(Completion.joined(call.pieces), call, hold)
                    raise
                log.debug("Reply from %s:\n%s", model.name, completion.text)
                self._count(completion, call, hold)
        if hold.squeezed_by and completion.finish == "length":
            # It is no result, so a resumed run asks again.
            raise stopped_at(hold.squeezed_by)
        if prompt.was_cut(completion.input_tokens):
            detail = say(
                "the server read {read} of about {sent} tokens",
                read=completion.input_tokens,
                sent=prompt.tokens,
            )
            self.context = min(self.context or sys.maxsize, completion.input_tokens)
            raise failures.failed(model, "too_long", detail)
        return completion

    async def _reply(self, client: Client, request: ModelRequest, call: Call) -> Completion:
        completion = await self.silence.reply(client, request, call)
        if completion.finish in (None, "error"):
            raise failures.failed(self.model, "server", say("the reply broke off"))
        self.pace.learn_from(call)
        return replace(
            completion, text=_storable(completion.text), reasoning=_storable(completion.reasoning)
        )

    def _count(self, completion: Completion, call: Call, hold: Hold) -> None:
        # A server that reports no usage must not slip under the caps.
        guess = estimate_tokens(completion.text + completion.reasoning)
        read = completion.input_tokens or call.prompt.tokens
        written = completion.output_tokens or min(guess, hold.output_limit or guess)
        call.meter.add_reply(
            self.model, replace(completion, input_tokens=read, output_tokens=written)
        )
        self._caps.settle(hold, completion, read, written)


def _storable(text: str) -> str:
    return redact(dialect.unescaped(text).encode(errors="replace").decode())
