"""The lines of OpenAI's batch files, which `vllm run-batch` reads and writes too."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medmagi.files.textfile import decoded, refusing_unreadable

# The most that OpenAI takes in one file.
CALLS_A_FILE = 50_000
BYTES_A_FILE = 200_000_000
_LINE_CHARS = 20_000_000
_decode = json.JSONDecoder(strict=False).decode


@dataclass(frozen=True, slots=True)
class BatchResult:
    """What came back for one call."""

    custom_id: str
    status: int
    body: Any
    """A chat completion where the status is 200, and otherwise the error."""


def request_line(custom_id: str, body: dict[str, Any]) -> str:
    line = {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body}
    text = json.dumps(line, ensure_ascii=False)
    # Some readers end a line at these too.
    for mark in "\x85\u2028\u2029":
        text = text.replace(mark, f"\\u{ord(mark):04x}")
    return f"{text}\n"


def read_results(path: Path) -> Iterator[BatchResult | None]:
    """None for a line that is no result, as the last of a broken download is."""
    with refusing_unreadable(path), path.open("rb") as file, decoded(file, path, "utf-8") as text:
        text.reconfigure(errors="replace")  # a download may break off inside a character
        while line := text.readline(_LINE_CHARS):
            if line := line.lstrip("\ufeff").strip():
                yield _parsed(line)


def _parsed(line: str) -> BatchResult | None:
    try:
        fields = _decode(line)
    except (ValueError, RecursionError):
        return None
    match fields:
        # vLLM gives the status in the response and the cause beside it.
        case {"custom_id": str(name), "response": {"status_code": int(status)} as response}:
            error = fields.get("error")
            is_contradicted = error and status == 200
            return BatchResult(
                name, 500 if is_contradicted else status, error or response.get("body")
            )
        # A call that was never made, as in a batch that expired.
        case {"custom_id": str(name), "error": error} if error:
            return BatchResult(name, 500, error)
    return None
