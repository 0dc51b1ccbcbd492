"""JSON replies as pydantic models, which give the schema to send and read what comes back."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    OnErrorOmit,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticUseDefault

T = TypeVar("T")
Schema = dict[str, Any]

_OBJECT_START = re.compile(r'\{\s*"')
_decoder = json.JSONDecoder(strict=False)
# Each failed try can read to the end of the reply, so the tries are bounded.
_MOST_TRIES = 200

Listed = Annotated[
    list[OnErrorOmit[T]], BeforeValidator(lambda said: said if isinstance(said, list) else [said])
]
"""A list without its bad items. A lone item is a list of one."""
Choice = Annotated[
    T, BeforeValidator(lambda said: " ".join(re.findall(r"[^\W\d_]+", str(said).lower())))
]
"""One of some words, whatever its case and punctuation."""
Text = Annotated[
    str,
    BeforeValidator(
        lambda said: "\n\n".join(map(str, said)) if isinstance(said, list) else str(said or "")
    ),
]
"""Whatever was sent, as a string. A model may send a quotation as a list of pieces."""
Citations = Annotated[
    list[int],
    BeforeValidator(
        lambda said: [*dict.fromkeys(map(int, re.findall(r"(?<!\d)\d{1,5}(?!\d)", str(said))))]
    ),
    WithJsonSchema({"type": "integer"}),
]
"""One reference's number is asked for. Models write 2, "[2]" or [1, 2]."""


class Unreadable(ValueError):
    """A reply holds no answer of the kind that was asked for."""


class ReplyForm(BaseModel):
    """A model is asked for every field, in this order. One that is bad or missing takes its
    default, and if it has none the reply is unreadable."""

    model_config = ConfigDict(
        coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True
    )

    @classmethod
    def json_schema(cls, **choices: Sequence[object]) -> Schema:
        """`choices` limits the fields of those names to these values."""
        schema = _pydantic_schema(cls)
        return _strict(schema, schema.get("$defs", {}), choices)

    @classmethod
    def found_in(cls, reply: str, key: str) -> Self:
        """From the last JSON object in the reply that has `key`."""
        try:
            return cls.model_validate(json_object(reply, key))
        except ValidationError:
            raise Unreadable from None

    @classmethod
    def numbered_in(cls, reply: str, item: str, numbers: Sequence[int]) -> dict[int, Self]:
        """The readable entries of a reply to `numbered_schema`, by number."""
        entries = {}
        for number, fields in _entries(reply, item, numbers).items():
            with suppress(ValidationError):
                entries[number] = cls.model_validate(fields)
        return entries

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, fields: object) -> object:
        return _lowered(fields) if isinstance(fields, dict) else fields

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(
        cls, said: object, validate: ValidatorFunctionWrapHandler, field: ValidationInfo
    ) -> object:
        try:
            return validate(said)
        except ValidationError:
            if cls.model_fields[str(field.field_name)].is_required():
                raise
            raise PydanticUseDefault from None


def asked_for(*, most: int, fewest: int | None = None) -> Any:
    """Bounds a list in the schema only, since a small model goes on for as long as it may."""
    return Field(json_schema_extra={"minItems": fewest, "maxItems": most})


def numbered_schema(item: str, numbers: Sequence[int], *forms: Schema) -> Schema:
    """An entry for each numbered item, with the fields of one of the forms.

    It is a list, since a key for each item makes a grammar that some providers find too large.
    """
    number = {item: {"type": "integer", "enum": list(numbers)}}
    entries = [object_schema(**number, **form["properties"]) for form in forms]
    entry = {"anyOf": entries} if entries[1:] else entries[0]
    size = {"minItems": len(numbers), "maxItems": len(numbers)}
    return object_schema(**{f"{item}s": {"type": "array", "items": entry, **size}})


def object_schema(**properties: Schema) -> Schema:
    """A JSON schema in the strict form that OpenAI demands and the other servers accept."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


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


@cache
def _pydantic_schema(form: type[ReplyForm]) -> Schema:
    return form.model_json_schema()


def _strict(node: Schema, defined: Schema, choices: dict[str, Sequence[object]]) -> Schema:
    """Without titles, defaults, references or nulls, which cost tokens or are refused."""
    node = next(each for each in node.get("anyOf", [node]) if each.get("type") != "null")
    if "$ref" in node:
        node = defined[node["$ref"].rpartition("/")[2]]
    if "properties" in node:
        fields = {
            name: _strict(each, defined, choices) for name, each in node["properties"].items()
        }
        for name in fields.keys() & choices.keys():
            fields[name]["enum"] = list(choices[name])
        return object_schema(**fields)
    if "items" in node:
        node = node | {"items": _strict(node["items"], defined, choices)}
    return {k: node[k] for k in ("type", "enum", "items", "minItems", "maxItems") if node.get(k)}


def _entries(reply: str, item: str, numbers: Sequence[int]) -> dict[int, object]:
    """With no schema, models also key them by "claim_1", or send the list alone."""
    names = {f"{before}{n}": n for n in numbers for before in (f"{item}_", f"{item} ", item, "")}
    as_object = f'{{"{item}s": {reply[reply.find("[") : reply.rfind("]") + 1]}}}'
    fields = json_object(reply, f"{item}s", *names) or json_object(as_object, f"{item}s") or {}
    if isinstance(listed := fields.get(f"{item}s"), list):
        entries = [_lowered(each) for each in listed if isinstance(each, dict)]
        said = [names.get(str(each.get(item)).strip("[] ").lower()) for each in entries]
        # Two entries with one number mean that the model lost count.
        return {n: each for n, each in zip(said, entries, strict=True) if n and said.count(n) == 1}
    return {names[key]: value for key, value in fields.items() if key in names}


def _lowered(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in fields.items()}
