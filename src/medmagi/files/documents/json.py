"""Documents in JSON Lines, or in the JSON list that many programs write in its place."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents.entries import LONGEST_ABSTRACT, document_from
from medmagi.files.tables.json import COMMENT_MARKS, data_lines, decode, is_cut_off
from medmagi.files.tables.rows import whole_characters
from medmagi.files.textfile import check_size, open_lines, read_bytes
from medmagi.results import Document
from medmagi.text.sentences import plain

_LARGEST_LIST_BYTES = 200_000_000
_TEXT_KEYS = ("text", "abstract", "content", "body")
_FORM = '{"id": ..., "title": ..., "text": ...}'


def read_documents(path: Path, name: str, encoding: str | None) -> Iterator[Document]:
    number = 0
    # A list may be one line, which must not be read in order to find that out.
    if re.match(rb"[\xef\xbb\xbf\xff\xfe\0\s]*\[", read_bytes(path, 100)):
        check_size(path, _LARGEST_LIST_BYTES)
    with open_lines(path, encoding) as lines:
        for number, unit, value in _values(path, lines):
            try:
                fields = _fields(value)
            except ValueError as error:
                raise InputError(
                    say(
                        "{path}, {unit} {number} {error}. Each line needs the form {form}.",
                        path=path,
                        unit=unit,
                        number=number,
                        error=error,
                        form=_FORM,
                    )
                ) from None
            if fields.get("id") in (None, ""):
                fields["id"] = fields.get("_id") or fields.get("pmid") or f"{name}:{number}"
            # A short record with a title may be all there is, but it is not known to be.
            is_short = fields.get("title") and len(fields["text"]) <= LONGEST_ABSTRACT
            is_an_abstract = is_short or fields["text"] == fields.get("abstract")
            yield document_from(fields, **({"read": "abstract"} if is_an_abstract else {}))
    if not number:
        raise InputError(
            say(
                "{path} holds no documents. Each line needs the form {form}.", path=path, form=_FORM
            )
        )


def _values(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, str, Any]]:
    line = say("line")
    # A chatbot puts a fence around its reply.
    for place, (number, text) in enumerate(data_lines(lines, *COMMENT_MARKS, "```")):
        if place == 0 and (text.startswith("[") or text == "{"):
            check_size(path, _LARGEST_LIST_BYTES)
            whole = _parsed("".join(chain([text, "\n"], lines)), path, number)
            items = whole if isinstance(whole, list) else [whole]
            yield from ((count, say("item"), item) for count, item in enumerate(items, 1))
        else:
            yield number, line, _parsed(text, path, number)


def _parsed(text: str, path: Path, line: int) -> Any:
    try:
        value = decode(text)
        if "\\ud" in text or "\\uD" in text:
            value = decode(whole_characters(json.dumps(value, ensure_ascii=False)))
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        if is_cut_off(error):
            message = say(
                "{path}, line {line} is not valid JSON: it is cut off. Export the file again.",
                path=path,
                line=line,
            )
            raise InputError(message) from None
        raise InputError(
            say(
                "{path}, line {line} is not valid JSON. Each line needs the form {form}.",
                path=path,
                line=line,
                form=_FORM,
            )
        ) from None
    return value


def _fields(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(say("is not a JSON object"))
    fields = {plain(key).strip().lower(): item for key, item in value.items()}
    texts = [fields[key] for key in _TEXT_KEYS if key in fields]
    text = next(filter(None, texts), "")
    if isinstance(text, list) and all(isinstance(part, str) for part in text):
        text = "\n\n".join(text)
    if not texts or not isinstance(text, str):
        raise ValueError(say('has no "text" string'))
    return fields | {"text": text}
