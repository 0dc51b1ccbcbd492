"""What one server turned out not to accept, learnt from its refusals."""

import re
from dataclasses import dataclass

from medmagi.errors import Failure, ModelError
from medmagi.models import azure
from medmagi.models.naming import Model
from medmagi.models.prompt import Prompt

TEMPERATURE = "temperature"
SYSTEM_ROLE = "system role"
SCHEMA = "JSON schema"
NEW_OUTPUT_CAP = "max_completion_tokens"
"""Among what was dropped, it means that the limit on a reply goes by its other name."""
_LIMIT_NAMED = re.compile(r"max_(?:completion_|new_)?tokens|maxOutputTokens")
_TOO_HIGH = re.compile(r"too (?:large|high)|at most|less than|<=|exceed|maximum|range", re.I)


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    finish: str | None = None
    reasoning: str = ""
    """What the server sent in a field for the model's thoughts."""


def turns(prompt: Prompt, dropped: frozenset[str]) -> list[tuple[str, str]]:
    """Each message's role and text."""
    if SYSTEM_ROLE in dropped or not prompt.system:
        return [("user", f"{prompt.system}\n\n{prompt.user}".strip())]
    return [("system", prompt.system), ("user", prompt.user)]


def limit_name(model: Model, dropped: frozenset[str]) -> str:
    """OpenAI's reasoning models refuse the old name, and Ollama ignores the new one."""
    at_openai = model.provider in ("openai", "azure") and model.on_providers_own_service
    prefers_new = at_openai and not azure.is_foundry(model.url)
    return "max_tokens" if prefers_new == (NEW_OUTPUT_CAP in dropped) else NEW_OUTPUT_CAP


def wants_less(failure: Failure, body: str) -> bool:
    """Whether the limit on the reply may be more than the model can write, or has room for."""
    if failure == "too_long":
        return bool(re.search("completion|output|max_tokens", body))
    return failure == "rejected" and bool(_LIMIT_NAMED.search(body) and _TOO_HIGH.search(body))


def feature_refused(
    error: ModelError,
    model: Model,
    prompt: Prompt,
    dropped: frozenset[str],
    limit: int | None = None,
) -> str | None:
    """The part of the request to leave out next time, if leaving one out could help."""
    names_schema = re.search("response_format|json_schema|grammar", error.body)
    if error.failure != "rejected" and not (error.failure == "server" and names_schema):
        return None
    has_limit = limit or model.options.max_output_tokens
    is_too_high = wants_less(error.failure, error.body)
    suspects = {
        TEMPERATURE: model.options.temperature is not None and "temperature" in error.body,
        NEW_OUTPUT_CAP: has_limit and NEW_OUTPUT_CAP in error.body and not is_too_high,
        SYSTEM_ROLE: re.search(r"(?i)\bsystem\b|roles must alternate", error.body),
        # Servers without schemas refuse in too many ways to list.
        SCHEMA: prompt.schema and error.body,
    }
    return next((name for name, likely in suspects.items() if likely and name not in dropped), None)


def context_named(error: ModelError) -> int | None:
    """The context size that a "too long" refusal states."""
    stated = re.search(r'(?:"n_ctx":|context length is|context size \()\s*(\d{3,8})', error.body)
    return int(stated[1]) if stated else None
