"""Getting the answer out of a reply: past the model's thinking, and out of its code fences."""

import json
import re
from typing import Any

_OPEN = re.compile(r"<think(?:ing)?>|(?-i:\[THINK\])", re.I)
_CLOSE = re.compile(r"</think(?:ing)?>|(?-i:\[/THINK\])", re.I)
_OBJECT_START = re.compile(r'\{\s*"')
_decoder = json.JSONDecoder(strict=False)
# Each failed try can read to the end of the reply, so the tries are bounded.
_MOST_TRIES = 200


class Unreadable(ValueError):
    """A reply holds no answer of the kind that was asked for."""


def without_thinking(text: str) -> str:
    """Drop <think> blocks. Some servers omit the opening tag; a cut reply omits the closing one."""
    parts = [_OPEN.split(part, maxsplit=1) for part in _CLOSE.split(text)]
    kept = [part[0] for part in parts[:-1] if len(part) == 2]
    return "".join([*kept, parts[-1][0]]).strip()


def ends_mid_thought(text: str) -> bool:
    return _OPEN.search(_CLOSE.split(text)[-1]) is not None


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
