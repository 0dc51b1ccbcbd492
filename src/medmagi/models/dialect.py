"""A request and its reply, and what one server turned out not to accept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from medmagi.errors import Failure, ModelError
from medmagi.models.naming import Model, is_foundry
from medmagi.models.prompt import Prompt

TEMPERATURE = "temperature"
SYSTEM_ROLE = "system role"
SCHEMA = "JSON schema"
STREAMING = "streaming"
NEW_OUTPUT_CAP = "max_completion_tokens"
"""Among what was dropped, it means that the limit on a reply goes by its other name."""
_LIMIT_NAMED = re.compile(r"max_(?:completion_|new_)?tokens|maxOutputTokens")
_TOO_HIGH = re.compile(r"too (?:large|high)|at most|less than|<=|exceed|maximum|range", re.I)
_SIZE_NAMED = re.compile(r"(?:n_ctx|context (?:length is|size)|\bLimit)\W{1,3}(\d{3,8})")
# Servers of open models obey a chat template's tokens, such as <|im_start|> and [INST], even
# inside a source's text. An invisible joiner makes them words.
_TEMPLATE_TOKEN = re.compile(
    r"<(?=[^\s<>]{0,64}[|｜_:▁][^\s<>]{0,64}>|/?s>)|\[(?=/?[A-Z_]{4,}]|\|)"
)
_JOINER = "\u200d"


@dataclass(frozen=True)
class ModelRequest:
    prompt: Prompt
    dropped: frozenset[str]
    limit: int | None
    temperature: float | None

    @classmethod
    def of(cls, model: Model, prompt: Prompt, dropped: frozenset[str], limit: int | None) -> Self:
        temperature = None if TEMPERATURE in dropped else model.options.temperature
        return cls(prompt, dropped, limit, temperature)

    @property
    def messages(self) -> list[dict[str, str]]:
        system, user = (
            _TEMPLATE_TOKEN.sub(rf"\g<0>{_JOINER}", text)
            for text in (self.prompt.system, self.prompt.user)
        )
        if SYSTEM_ROLE in self.dropped or not system:
            return [{"role": "user", "content": f"{system}\n\n{user}".strip()}]
        return [{"role": "system", "content": system}, {"role": "user", "content": user}]

    @property
    def schema(self) -> dict[str, Any] | None:
        return None if SCHEMA in self.dropped else self.prompt.schema


@dataclass(frozen=True)
class Completion:
    """A whole reply, or one piece of a stream."""

    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    finish: str | None = None
    reasoning: str = ""
    """What the server sent in a field for the model's thoughts."""
    cached_tokens: int = 0
    """Of the input tokens, those that were read from the provider's cache."""
    stored_tokens: int = 0
    """And those that were written to it."""

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """A stream's counts are running totals."""
        counts = ("input_tokens", "output_tokens", "cached_tokens", "stored_tokens")
        return cls(
            "".join(piece.text for piece in pieces),
            finish=next((piece.finish for piece in reversed(pieces) if piece.finish), None),
            reasoning="".join(piece.reasoning for piece in pieces),
            **{name: max((getattr(p, name) for p in pieces), default=0) for name in counts},
        )


def unescaped(reply: str) -> str:
    """Without the joiners that a model copied from its prompt."""
    return reply.replace(f"<{_JOINER}", "<").replace(f"[{_JOINER}", "[")


def limit_name(model: Model, dropped: frozenset[str]) -> str:
    """OpenAI's reasoning models refuse the old name, and Ollama ignores the new one."""
    at_openai = model.provider in ("openai", "azure") and model.on_providers_own_service
    prefers_new = at_openai and not is_foundry(model.url)
    return "max_tokens" if prefers_new == (NEW_OUTPUT_CAP in dropped) else NEW_OUTPUT_CAP


def wants_less(failure: Failure, body: str) -> bool:
    """Whether the limit on the reply may be more than the model can write, or has room for."""
    if failure == "too_long":
        return bool(re.search("completion|output|max_tokens", body))
    return failure == "rejected" and bool(_LIMIT_NAMED.search(body) and _TOO_HIGH.search(body))


def feature_refused(error: ModelError, sent: ModelRequest) -> str | None:
    """The part of the request to leave out next time, if leaving one out could help."""
    names_schema = re.search("response_format|json_schema|grammar", error.body)
    if error.failure != "rejected" and not (error.failure == "server" and names_schema):
        return None
    is_too_high = wants_less(error.failure, error.body)
    suspects = {
        TEMPERATURE: sent.temperature is not None and "temperature" in error.body,
        NEW_OUTPUT_CAP: sent.limit and NEW_OUTPUT_CAP in error.body and not is_too_high,
        SYSTEM_ROLE: re.search(r"(?i)\bsystem\b|roles must alternate", error.body),
        STREAMING: re.search(r"(?i)\bstream", error.body),
        # Servers without schemas refuse in too many ways to list.
        SCHEMA: sent.schema and error.body,
    }
    return next(
        (name for name, is_so in suspects.items() if is_so and name not in sent.dropped), None
    )


def context_named(error: ModelError) -> int | None:
    """The most tokens that a "too long" refusal allows one call: a context, or a minute's quota."""
    stated = _SIZE_NAMED.search(error.body)
    return int(stated[1]) if stated else None
