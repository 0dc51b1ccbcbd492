"""A message that keeps its template and values, so that a stored one can be worded again."""

from collections.abc import Callable
from typing import Annotated, Any, SupportsIndex

from pydantic import PlainSerializer, SerializationInfo, WithJsonSchema, WrapValidator

WITH_VALUES = {"messages": "with values"}
"""The `context` of a dump that is read back, as the store's is. Others hold only the text."""


class Message(str):
    """Text that keeps its English template and its values, so that a page can word it again."""

    template: str
    values: dict[str, Any]

    @classmethod
    def of(cls, text: str, template: str, values: dict[str, Any]) -> "Message":
        message = cls(text)
        message.template, message.values = template, values
        return message

    def replace(self, old: str, new: str, count: SupportsIndex = -1, /) -> str:
        """In the values too, so that a masked key or a shortened path stays so on a page."""
        text = super().replace(old, new, count)
        values = {
            name: value.replace(old, new, count) if isinstance(value, str) else value
            for name, value in self.values.items()
        }
        return Message.of(text, self.template, values)

    def __str__(self) -> str:
        """So str(error) is still the message that the error was given."""
        return self


def _loaded(value: Any, as_text: Callable[[Any], Any] = lambda value: value) -> Any:
    match value:
        case {"text": str(text), "template": str(template), "values": dict(values)}:
            return Message.of(text, template, {name: _loaded(v) for name, v in values.items()})
    return value if isinstance(value, Message) else as_text(value)


def _with_values(value: Any) -> Any:
    if not isinstance(value, Message):
        return value
    values = {name: _with_values(each) for name, each in value.values.items()}
    return {"text": value, "template": value.template, "values": values}


def _dumped(value: str, info: SerializationInfo) -> Any:
    return _with_values(value) if info.context is WITH_VALUES else value


Remark = Annotated[
    str,
    WrapValidator(lambda value, as_text: _loaded(value, as_text)),
    PlainSerializer(_dumped),
    WithJsonSchema({"type": "string"}),
]
"""A field that may hold a Message. pydantic would turn it into plain text."""
