"""Reply forms: the schema that is sent, and how much of a faulty reply is kept."""

import json
from typing import Annotated, Literal

import pytest
from pydantic import Field

from medmagi.models.replies import (
    Choice,
    Citations,
    Listed,
    ReplyForm,
    Text,
    Unreadable,
    asked_for,
    numbered_schema,
)


class Dose(ReplyForm):
    """Its docstring is not sent."""

    amount: str


class Note(ReplyForm):
    quote: Text = ""
    source: Citations = Field([])
    doses: Annotated[Listed[Dose], asked_for(most=2)] | None = None
    pages: int = 1
    level: Choice[Literal["low", "very low"]]


def strict(**properties):
    required = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}


def test_the_schema_has_every_field_in_order_and_nothing_that_a_strict_provider_refuses():
    wanted = strict(
        quote={"type": "string"},
        source={"type": "integer", "enum": [1, 2]},
        doses={"type": "array", "items": strict(amount={"type": "string"}), "maxItems": 2},
        pages={"type": "integer"},
        level={"type": "string", "enum": ["low", "very low"]},
    )
    assert json.dumps(Note.json_schema(source=[1, 2])) == json.dumps(wanted)
    assert Note.json_schema()["properties"]["source"] == {"type": "integer"}


def test_a_numbered_schema_asks_for_one_entry_an_item():
    entry = strict(dose={"type": "integer", "enum": [3, 4]}, amount={"type": "string"})
    entries = {"type": "array", "items": entry, "minItems": 2, "maxItems": 2}
    assert numbered_schema("dose", [3, 4], Dose.json_schema()) == strict(doses=entries)


def test_a_bad_field_or_item_loses_nothing_else():
    assert Note.found_in('{"level": "low", "pages": "many"}', "level") == Note(level="low")
    said = {
        "Quote": ["So.", "Yes."],
        "source": "[2]",
        "doses": [{"AMOUNT": 5}, "?"],
        "level": "Very_Low.",
    }
    note = Note.found_in(f"Here it is: {json.dumps(said)}", "level")
    assert note.model_dump() == {
        "quote": "So.\n\nYes.",
        "source": [2],
        "doses": [{"amount": "5"}],
        "pages": 1,
        "level": "very low",
    }


@pytest.mark.parametrize("reply", ["I cannot.", '{"quote": "So."}', '{"level": "huge"}'])
def test_a_reply_without_its_required_field_is_unreadable(reply):
    with pytest.raises(Unreadable):
        Note.found_in(reply, "level")


@pytest.mark.parametrize(
    "said",
    [
        {"notes": [{"note": 1, "level": "?"}, {"note": "[2]", "level": "low"}, "three"]},
        {"notes": [{"note": n, "level": "low"} for n in (1, 1, 2)]},
        {"note_1": "low", "Note 2": {"level": "low"}, "note_9": {"level": "low"}},
    ],
)
def test_a_bad_entry_loses_no_other(said):
    assert Note.numbered_in(json.dumps(said), "note", [1, 2, 3]) == {2: Note(level="low")}
