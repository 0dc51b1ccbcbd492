"""One file to its documents, streamed. A file that cannot be read whole raises InputError."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from medmagi.errors import InputError
from medmagi.evidence.identifiers import doi_in, identifiers_in, titled_retracted, web_link
from medmagi.sentences import plain
from medmagi.textfiles import open_lines, read_text

# The fields of a Document. A plain dict, since a library can hold millions.
Record = dict[str, Any]
Reader = Callable[[Path, str, str | None], Iterator[Record]]

_LONGEST_TITLE = 300


def read_note(path: Path, name: str, encoding: str | None) -> Iterator[Record]:
    """Text or Markdown. Its title is its front matter's, its opening heading, or its file name."""
    text = read_text(path, encoding).strip()
    if "\0" in text:
        raise InputError(f"{path} is not text. If it is UTF-16, pass --encoding utf-16-le.")
    fields: dict[str, Any] = {}
    if front := re.match(r"---\n((?:[\w-]+:.*\n|[ \t-].*\n)+?)---\n", text):
        pairs = re.findall(r"^([\w-]+):(.*)", front[1], re.M)
        fields = {key.lower(): value.strip(" \"'") for key, value in pairs}
        text = text[front.end() :].strip()
    if heading := re.match(r"#{1,6}[ \t]+(.+)", text):
        fields.setdefault("title", heading[1].strip())
    if not text:
        raise InputError(f"{path} is empty. Add text to it, or remove it.")
    yield _record({"title": path.stem, **fields, "id": name, "text": text})


def read_json_lines(path: Path, name: str, encoding: str | None) -> Iterator[Record]:
    with open_lines(path, encoding) as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                fields = _fields(line, f"{path}, line {number}")
                if fields.get("id") in (None, ""):
                    fields["id"] = f"{name}:{number}"
                yield _record(fields)


def _fields(line: str, place: str) -> dict[str, Any]:
    form = 'Each line needs the form {"id": ..., "title": ..., "text": ...}.'
    try:
        value = json.loads(line, strict=False)
        if "\\ud" in line.lower():
            json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise InputError(f"{place} is not valid JSON. {form}") from None
    if not isinstance(value, dict):
        raise InputError(f"{place} is not a JSON object. {form}")
    fields = {plain(key).strip().lower(): item for key, item in value.items()}
    key = next((key for key in ("text", "abstract", "content", "body") if key in fields), None)
    text = fields[key] if key else None
    if isinstance(text, list) and all(isinstance(part, str) for part in text):
        text = "\n\n".join(text)
    if key is None or not isinstance(text, str | None):
        raise InputError(f'{place} has no "text" string. {form}')
    return {**fields, "text": text or ""}


def _record(fields: dict[str, Any]) -> Record:
    title, text = str(fields.get("title") or "").strip(), fields["text"].strip()
    url = web_link(fields.get("url"))
    year = re.search(
        r"(?<!\d)(?:1[89]|2\d)\d\d", plain(str(fields.get("year") or fields.get("date")))
    )
    pmid = re.fullmatch(r"\d+", str(fields.get("pmid")))
    flagged = str(fields.get("retracted")).lower() in ("true", "yes", "1")
    notices = fields.get("notices")
    optional = {
        "url": url,
        "year": year and int(year[0]),
        "doi": doi_in(str(fields.get("doi"))),
        "pmid": pmid and pmid[0],
        "retracted": flagged or titled_retracted(title),
        "notices": [
            *(map(str, notices) if isinstance(notices, list) else ()),
            *(() if text else ("title only",)),
        ],
    }
    given = {name: value for name, value in optional.items() if value}
    own = {"id": str(fields["id"]).strip(), "title": title[:_LONGEST_TITLE], "text": text}
    return {**own, **identifiers_in(url), **given}


READERS: dict[str, Reader] = {
    ".txt": read_note,
    ".text": read_note,
    ".md": read_note,
    ".markdown": read_note,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
}


def read_file(path: Path, encoding: str | None = None, name: str | None = None) -> Iterator[Record]:
    """The documents in a file, each as the fields of a Document but for `found_in`.

    `name` is the id of a document that has none of its own; by default it is the file's name.
    """
    if not path.is_file():
        raise InputError(f"{path} is not a file that can be read. Check the path.")
    if not (read := READERS.get(path.suffix.lower())):
        raise InputError(f"{path} is of a type that is not read. Use {', '.join(READERS)}.")
    return read(path, (name or path.name).encode(errors="replace").decode(), encoding)
