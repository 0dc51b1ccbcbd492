"""Gets a readable reply from a model, or from the cache."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from medmagi.core.language import say
from medmagi.core.network import Connections
from medmagi.core.settings import Settings
from medmagi.errors import InputError, ModelError
from medmagi.events import Listener
from medmagi.models import dialect, failures
from medmagi.models.caps import Caps
from medmagi.models.connection import Connection, Watcher
from medmagi.models.dialect import Completion
from medmagi.models.naming import Model, misspelt_options, model_named
from medmagi.models.prompt import Prompt
from medmagi.models.replies import Unreadable
from medmagi.models.spend import Meter
from medmagi.models.thinking import ends_mid_thought, final_answer_in, without_thinking

T = TypeVar("T")


class ReplyCache(Protocol):
    def get(self, key: str) -> str | None: ...
    def put(self, key: str, reply: str) -> None: ...


class Asker(Watcher, Protocol):
    """Whose call it is. One gateway, with its caps, can serve several runs."""

    @property
    def cache(self) -> ReplyCache: ...
    def prompt(self, name: str, /) -> str: ...


class Relay(Protocol):
    """Takes the requests in place of the network, as batch files do."""

    def complete(self, model: Model, prompt: Prompt, slot: str, meter: Meter) -> Completion: ...


@dataclass(frozen=True)
class Reply(Generic[T]):
    value: T
    text: str
    passages_read: int
    """How many of the prompt's passages fitted the model's context."""


class Gateway:
    def __init__(
        self, settings: Settings, spent: Meter, connections: Connections, emit: Listener
    ) -> None:
        """`emit` hears of long waits, also those of steps and items that have no listener."""
        self._settings, self._caps = settings, Caps(settings, spent)
        self._connections, self._emit = connections, emit
        self._by_spec: dict[str, Connection] = {}
        self.relay: Relay | None = None

    def model(self, spec: str, *, must_chat: bool = True) -> Model:
        """Resolve a model, so that a bad one is refused before any call is paid for."""
        if spec not in self._by_spec:
            model = model_named(spec, self._settings)
            self._caps.require_price(model)
            self._by_spec[spec] = Connection(
                model, self._settings, self._caps, self._connections, self._emit
            )
        model = self._by_spec[spec].model
        if must_chat and model.only_summarises:
            raise InputError(
                say("{name} can only summarise. Give it to --summarizer instead.", name=model.name)
            )
        return model

    @property
    def shut_out(self) -> bool:
        """Whether a model has refused in a way that every later call would meet too."""
        return any(connection.fatal for connection in self._by_spec.values())

    def line_to(self, spec: str) -> Connection:
        """For what has been learnt of it: its context, its pace and what it refuses."""
        return self._by_spec[spec]

    def holds(self, spec: str, prompt: Prompt) -> bool:
        """Whether all of the prompt fits, as far as the model's context is known."""
        try:
            return self._by_spec[spec].fitted(prompt) is prompt
        except ModelError:
            return False

    def notes_on(self, spec: str) -> list[str]:
        connection = self._by_spec[spec]
        name = connection.model.name
        notes = [
            say("{model} refused {feature}, so it was left out.", model=name, feature=feature)
            for feature in sorted(connection.dropped - {dialect.NEW_OUTPUT_CAP})
        ]
        if connection.silence.is_given_up:
            notes.append(say("{model} fell silent, so the job went on without it.", model=name))
        return notes

    def notes(self) -> list[str]:
        own = [note for spec in self._by_spec for note in self.notes_on(spec)]
        misspelt = [
            say('The options under "{table}" were not used for {model}.', table=table, model=model)
            for model, table in misspelt_options(self._by_spec, self._settings).items()
        ]
        return [*own, *misspelt, *self._caps.notes()]

    async def complete(
        self, spec: str, prompt: Prompt, read: Callable[[str], T], slot: str, asker: Asker
    ) -> Reply[T]:
        key = _cache_key(self.model(spec, must_chat=False), prompt, slot)
        if (reply := self._from_cache(asker.cache.get(key), read)) is not None:
            asker.meter.add(cached_calls=1)
        else:
            reply = await self._from_model(self._by_spec[spec], prompt, read, slot, asker)
        asker.cache.put(key, json.dumps([reply.text, reply.passages_read], ensure_ascii=False))
        return reply

    def _from_cache(self, saved: str | None, read: Callable[[str], T]) -> Reply[T] | None:
        if saved is None:
            return None
        text, passages_read = json.loads(saved)
        try:
            return Reply(read(without_thinking(text)), text, passages_read)
        except Unreadable:
            return None

    async def _from_model(
        self,
        connection: Connection,
        prompt: Prompt,
        read: Callable[[str], T],
        slot: str,
        asker: Asker,
    ) -> Reply[T]:
        """A cut-off or unreadable reply gets one more request, and is then an error."""
        for last_try in (False, True):
            if self.relay:
                sent = connection.fitted(prompt)
                completion = self.relay.complete(connection.model, sent, slot, asker.meter)
            else:
                completion, sent = await connection.complete(prompt, asker)
            if completion.finish == "content_filter":
                raise failures.failed(connection.model, "filtered")
            if completion.finish in ("stop", None) and not completion.text.strip():
                completion = replace(completion, text=final_answer_in(completion.reasoning))
            try:
                return Reply(_read_whole(completion, read), completion.text, len(sent.passages))
            except Unreadable:
                if not last_try and not connection.model.only_summarises:
                    reminder = asker.prompt("again")
                    prompt = replace(prompt, task=f"{prompt.task}\n\n{reminder}")
        raise _unusable(connection.model, completion)


def _unusable(model: Model, completion: Completion) -> ModelError:
    if _is_cut(completion):
        error = failures.failed(model, "truncated")
    elif completion.reasoning and not completion.text:
        advice = say(
            "it sent thoughts and no answer. Check the server's reasoning parser, or turn the "
            "model's thinking off."
        )
        error = failures.failed(model, "unreadable", advice=advice)
    else:
        error = failures.failed(model, "unreadable")
    error.reply = completion.text
    return error


def _is_cut(completion: Completion) -> bool:
    return completion.finish == "length" or ends_mid_thought(completion.text)


def _read_whole(completion: Completion, read: Callable[[str], T]) -> T:
    text = without_thinking(completion.text)
    if not text or _is_cut(completion):
        raise Unreadable
    return read(text)


def _cache_key(model: Model, prompt: Prompt, slot: str) -> str:
    options = model.options
    parts = [slot, model.provider, model.name, model.url, model.api_version]
    parameters = [options.temperature, options.max_output_tokens, options.context_tokens]
    request = [prompt.system, prompt.user, prompt.schema]
    return hashlib.sha256(json.dumps([parts, parameters, request]).encode()).hexdigest()
