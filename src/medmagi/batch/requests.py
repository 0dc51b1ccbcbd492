"""A chat completion's request and reply as plain JSON, which needs no client to be loaded."""

from typing import Any

from medmagi.formats.openai_batch import Returned
from medmagi.formats.rows import whole_characters
from medmagi.models import Model, Prompt, dialect
from medmagi.models.dialect import Completion


def request_body(model: Model, prompt: Prompt, dropped: frozenset[str]) -> dict[str, Any]:
    """What the client would send, as a test holds it to."""
    messages = [{"role": role, "content": text} for role, text in dialect.turns(prompt, dropped)]
    body: dict[str, Any] = {"model": model.name, "messages": messages}
    if model.options.temperature is not None and dialect.TEMPERATURE not in dropped:
        body["temperature"] = model.options.temperature
    if longest := model.options.max_output_tokens:
        body[dialect.limit_name(model, dropped)] = longest
    if prompt.schema and dialect.SCHEMA not in dropped:
        schema = {"name": "reply", "schema": prompt.schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body


def completion_in(result: Returned) -> Completion | None:
    """None where the call failed."""
    match result.status, result.body:
        case 200, {"choices": [{"message": dict(message)} as choice, *_]}:
            finish = "content_filter" if message.get("refusal") else choice.get("finish_reason")
            thoughts = message.get("reasoning") or message.get("reasoning_content")
            return Completion(
                _text(message.get("content")),
                *_tokens(result.body.get("usage")),
                finish=str(finish) if finish else None,
                reasoning=_text(thoughts),
            )
    return None


def _text(content: object) -> str:
    match content:
        case list(parts):
            return "".join(map(_text, parts))
        case str(text) | {"type": "text", "text": str(text)}:
            return whole_characters(text)
    return ""


def _tokens(usage: object) -> tuple[int, int]:
    match usage:
        case {"prompt_tokens": int(read), "completion_tokens": int(written)}:
            return max(read, 0), max(written, 0)
    return 0, 0
