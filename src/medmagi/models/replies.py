"""Replies in JSON: the schemas that ask for them, and finding them in a model's text."""

import json
import re
from collections.abc import Sequence
from typing import Any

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
        value = _lowered(value)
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


def entries_schema(item: str, numbers: Sequence[int], *forms: dict[str, Any]) -> dict[str, Any]:
    """An entry for each numbered item, with the fields of one of the forms.

    It is a list, since a key for each item makes a grammar that some providers find too large.
    """
    number = {item: {"type": "integer", "enum": list(numbers)}}
    entries = [object_schema(**number, **fields) for fields in forms]
    entry = {"anyOf": entries} if entries[1:] else entries[0]
    size = {"minItems": len(numbers), "maxItems": len(numbers)}
    return object_schema(**{f"{item}s": {"type": "array", "items": entry, **size}})


def entries_in(reply: str, item: str, numbers: Sequence[int]) -> dict[int, dict[str, Any]]:
    """By number, with keys in lower case. With no schema, models also key them by "claim_1"."""
    names = {f"{before}{n}": n for n in numbers for before in (f"{item}_", f"{item} ", item, "")}
    fields = json_object(reply, f"{item}s", *names) or {}
    if isinstance(listed := fields.get(f"{item}s"), list):
        entries = [_lowered(each) for each in listed if isinstance(each, dict)]
        said = [names.get(str(each.get(item)).strip("[] ").lower()) for each in entries]
        # Two entries with one number mean that the model lost count.
        return {n: each for n, each in zip(said, entries, strict=True) if n and said.count(n) == 1}
    return {names[k]: _lowered(v) for k, v in fields.items() if k in names and isinstance(v, dict)}


def _lowered(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in fields.items()}
