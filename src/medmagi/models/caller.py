"""How a step gets a readable reply: from the cache, a model, or the next if that is down."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar

from medmagi.core import prompts
from medmagi.core.language import current_language, say
from medmagi.core.settings import Settings
from medmagi.core.stopping import StopSwitch
from medmagi.errors import SETTLED, ModelError
from medmagi.events import Listener, ignore
from medmagi.files.textfile import read_text
from medmagi.models import failures
from medmagi.models.dialect import Completion
from medmagi.models.gateway import Gateway
from medmagi.models.naming import Model, split_spec
from medmagi.models.prompt import Prompt
from medmagi.models.replies import Unreadable
from medmagi.models.spend import Meter
from medmagi.models.thinking import ends_mid_thought, final_answer_in, without_thinking

T = TypeVar("T")


class ReplyCache(Protocol):
    def get(self, key: str) -> str | None: ...
    def put(self, key: str, reply: str) -> None: ...


@dataclass(frozen=True)
class Reply(Generic[T]):
    value: T
    text: str
    passages_read: int
    """How many of the prompt's passages fitted the model's context."""


class Completer(Protocol):
    async def complete(
        self, model: str, prompt: Prompt, read: Callable[[str], T], *, slot: str
    ) -> Reply[T]: ...


@dataclass(frozen=True)
class Caller:
    settings: Settings
    models: Gateway
    cache: ReplyCache
    meter: Meter
    stop: StopSwitch
    emit: Listener
    note: Callable[[str], None]
    """Adds a remark to the result."""
    through: Completer | None = None
    """Takes the calls in its place, such as to account for each one."""
    in_batch: bool = False
    """Whether it works on one item of many."""

    async def complete(
        self, model: str, prompt: Prompt, read: Callable[[str], T], *, slot: str
    ) -> Reply[T]:
        """Ask a model and `read` its reply, or raise a CallError.

        `read` raises Unreadable for a reply without an answer. `slot` names the caller, such as
        a seat in a round, so that two callers with one prompt never share a cached reply.
        """
        if self.through:
            return await self.through.complete(model, prompt, read, slot=slot)
        async with self.stop.guard():
            key = _cache_key(self.models.model(model, must_chat=False), prompt, slot)
            if reply := _from_cache(self.cache.get(key), read):
                self.meter.add(cached_calls=1)
            else:
                reply = await self._from_model(model, prompt, read, slot)
            self.cache.put(key, json.dumps([reply.text, reply.passages_read], ensure_ascii=False))
            return reply

    async def _from_model(
        self, spec: str, prompt: Prompt, read: Callable[[str], T], slot: str
    ) -> Reply[T]:
        """A cut-off or unreadable reply gets one more request, and is then an error."""
        connection = self.models.line_to(spec)
        for last_try in (False, True):
            if self.models.relay:
                sent = connection.fitted(prompt)
                completion = self.models.relay.complete(connection.model, sent, slot, self.meter)
            else:
                completion, sent = await connection.complete(prompt, self.meter, self.in_batch)
            if completion.finish == "content_filter":
                raise failures.failed(connection.model, "filtered")
            if completion.finish in ("stop", None) and not completion.text.strip():
                completion = replace(completion, text=final_answer_in(completion.reasoning))
            try:
                return Reply(_read_whole(completion, read), completion.text, len(sent.passages))
            except Unreadable:
                if not last_try and not connection.model.only_summarises:
                    reminder = self.prompt("again")
                    prompt = replace(prompt, task=f"{prompt.task}\n\n{reminder}")
        raise _unusable(connection.model, completion)

    def prompt(self, name: str, /, **values: object) -> str:
        """Filled in, in the current language. A file of that name in the user's folder wins."""
        own = self.own_prompt(name)
        template = read_text(own) if own else prompts.packaged(f"{current_language()}/{name}.txt")
        language = "English" if self.settings.language else "the language of the question"
        return prompts.filled(template, language=language, **values)

    def own_prompt(self, name: str) -> Path | None:
        folder = self.settings.prompts
        path = folder / current_language() / f"{name}.txt" if folder else None
        return path if path and path.is_file() else None

    def part(self) -> Self:
        """With no listener, and a count of its own."""
        return replace(self, emit=ignore, meter=Meter(parent=self.meter))


@dataclass(frozen=True)
class Failover:
    """Models in order of preference. One that is found down is not waited for again."""

    caller: Caller
    models: Sequence[str]
    down: set[str] = field(default_factory=set)

    @property
    def standing(self) -> Sequence[str]:
        return [model for model in self.models if model not in self.down] or self.models[-1:]

    async def complete(
        self, prompt: Prompt, read: Callable[[str], T], *, slot: str, insist: bool = False
    ) -> tuple[str, Reply[T]]:
        """The model that replied, and its reply. `insist` also passes over a useless reply."""
        *earlier, last = self.standing
        for model in earlier:
            try:
                return model, await self.caller.complete(model, prompt, read, slot=slot)
            except ModelError as error:
                if error.failure not in SETTLED:
                    self.down.add(model)
                elif not insist:
                    raise
                name = split_spec(model)[1]
                self.caller.note(
                    say("The next model stood in for {name}. {error}", name=name, error=error)
                )
        return last, await self.caller.complete(last, prompt, read, slot=slot)


def _from_cache(saved: str | None, read: Callable[[str], T]) -> Reply[T] | None:
    if saved is None:
        return None
    text, passages_read = json.loads(saved)
    try:
        return Reply(read(without_thinking(text)), text, passages_read)
    except Unreadable:
        return None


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
