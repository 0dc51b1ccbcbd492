"""A result as a tool's reply, small enough for a client to show to its model."""

import json
from typing import Any

from mcp import types

from medmagi import report
from medmagi.core.language import say
from medmagi.report.markdown import to_markdown
from medmagi.results import Result

RUNS = "medmagi://runs/"
# Some clients move a reply of over 50,000 characters to a file.
_MOST_CHARS = 45_000


def reply(kind: str, run_id: str, result: Result) -> types.CallToolResult:
    """The report for a reader, then the JSON for clients that ignore structured content."""
    markdown, fields = to_markdown(report.outline(kind, result)), result.model_dump(mode="json")
    texts = [markdown, _dumped(fields)]
    if sum(map(len, texts)) > _MOST_CHARS:
        where = say(
            "Long texts are cut short here. The whole result is the resource {address}.",
            address=f"{RUNS}{run_id}",
        )
        fields["notes"].append(where)
        markdown = f"{_cut(markdown, _MOST_CHARS // 2)}\n\n{where}"
        room = _MOST_CHARS - len(markdown)
        for most in (1000, 300, 0):
            if len(_dumped(fields)) > room:
                fields = _shortened(fields, most)
        texts = [markdown, _dumped(fields)] if len(_dumped(fields)) <= room else [markdown]
    return types.CallToolResult(
        content=[types.TextContent(text=text) for text in texts],
        structured_content=fields,
        is_error=result.failed,
    )


def _shortened(value: Any, most: int) -> Any:
    """Documents' texts and models' raw replies. Sentences and their passages stay whole."""
    if isinstance(value, list):
        return [_shortened(each, most) for each in value]
    if not isinstance(value, dict):
        return value
    long = "text" if "found_in" in value else "reply"
    return {k: _cut(v, most) if k == long else _shortened(v, most) for k, v in value.items()}


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _dumped(fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
