"""Getting the answer out of a reply: past the model's thinking, and out of its code fences."""

import json
import re
from typing import Any

from medmagi.models.thinking import without_thinking

__all__ = ["Unreadable", "json_object", "object_schema", "without_thinking"]

_OBJECT_START = re.compile(r'\{\s*"')
_decoder = json.JSONDecoder(strict=False)
# Each failed try can read to the end of the reply, so the tries are bounded.
_MOST_TRIES = 200


class Unreadable(ValueError):
    """A reply holds no answer of the kind that was asked for."""


def json_object(text: str, *keys: str) -> dict[str, Any] | None:
    """The last JSON object in the text that has one of `keys`, with its keys in lower case."""
    found, position = None, 0
    for _ in range(_MOST_TRIES):
        if not (start := _OBJECT_START.search(text, position)):
            break
        try:
            value, position = _decoder.raw_decode(text, start.start())
            # An escaped lone surrogate is valid JSON, but could be neither printed nor stored.
            json.dumps(value, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            position = start.end()
            continue
        value = {key.strip().lower(): item for key, item in value.items()}
        if value.keys() & set(keys):
            found = value
    return found


def object_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """A JSON schema in the strict form that OpenAI demands and the other servers accept."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
