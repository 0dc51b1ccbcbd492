"""What one server turned out not to accept, learnt from its refusals."""

import re
from dataclasses import dataclass

from medmagi.errors import ModelError
from medmagi.models.naming import Model
from medmagi.models.prompt import Prompt

TEMPERATURE = "temperature"
SYSTEM_ROLE = "system role"
SCHEMA = "JSON schema"
NEW_OUTPUT_CAP = "max_completion_tokens"


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    finish: str | None = None


def feature_refused(
    error: ModelError, model: Model, prompt: Prompt, dropped: frozenset[str]
) -> str | None:
    """The part of the request to leave out next time, if leaving one out could help."""
    names_schema = re.search("response_format|json_schema|grammar", error.body)
    if error.failure != "rejected" and not (error.failure == "server" and names_schema):
        return None
    suspects = {
        TEMPERATURE: model.options.temperature is not None and "temperature" in error.body,
        NEW_OUTPUT_CAP: model.options.max_output_tokens and NEW_OUTPUT_CAP in error.body,
        SYSTEM_ROLE: re.search(r"(?i)\bsystem\b|roles must alternate", error.body),
        # Servers without schemas refuse in too many ways to list.
        SCHEMA: prompt.schema and error.body,
    }
    return next((name for name, likely in suspects.items() if likely and name not in dropped), None)


def context_named(error: ModelError) -> int | None:
    """The context size that a "too long" refusal states."""
    stated = re.search(r'(?:"n_ctx":|context length is|context size \()\s*(\d{3,8})', error.body)
    return int(stated[1]) if stated else None
