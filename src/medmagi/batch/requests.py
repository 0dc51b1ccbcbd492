"""A chat completion's request and reply as plain JSON, which needs no client to be loaded."""

from typing import Any

from medmagi.formats.openai_batch import Returned
from medmagi.formats.rows import whole_characters
from medmagi.models import Model, Prompt, dialect
from medmagi.models.dialect import Completion


def request_body(model: Model, prompt: Prompt, dropped: frozenset[str]) -> dict[str, Any]:
    """What the client would send, as a test holds it to."""
    said = {"system": prompt.system, "user": prompt.user}
    if dialect.SYSTEM_ROLE in dropped or not prompt.system:
        said = {"user": f"{prompt.system}\n\n{prompt.user}".strip()}
    messages = [{"role": role, "content": text} for role, text in said.items()]
    body: dict[str, Any] = {"model": model.name, "messages": messages}
    if model.options.temperature is not None and dialect.TEMPERATURE not in dropped:
        body["temperature"] = model.options.temperature
    if longest := model.options.max_output_tokens:
        is_openais = model.provider in ("openai", "azure") and model.on_providers_own_service
        takes_new_name = is_openais and dialect.NEW_OUTPUT_CAP not in dropped
        body[dialect.NEW_OUTPUT_CAP if takes_new_name else "max_tokens"] = longest
    if prompt.schema and dialect.SCHEMA not in dropped:
        schema = {"name": "reply", "schema": prompt.schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body


def completion_in(result: Returned) -> Completion | None:
    """None where the call failed. Reasoning that comes in a field of its own is no answer."""
    match result.status, result.body:
        case 200, {"choices": [{"message": dict(message)} as choice, *_]}:
            finish = "content_filter" if message.get("refusal") else choice.get("finish_reason")
            text = whole_characters(_text(message.get("content")))
            return Completion(text, *_tokens(result.body.get("usage")), finish and str(finish))
    return None


def _text(content: object) -> str:
    match content:
        case list(parts):
            return "".join(map(_text, parts))
        case str(text) | {"type": "text", "text": str(text)}:
            return text
    return ""


def _tokens(usage: object) -> tuple[int, int]:
    match usage:
        case {"prompt_tokens": int(read), "completion_tokens": int(written)}:
            return max(read, 0), max(written, 0)
    return 0, 0
