"""What an index holds: an entry for each passage or PubMed deletion, and a list of its files."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import tantivy

from medmagi.core.language import has_japanese
from medmagi.files.documents.entries import Revision
from medmagi.results import Document
from medmagi.text import terms
from medmagi.text.headings import under_their_headings
from medmagi.text.passages import passages, under_their_columns
from medmagi.text.relevance import gives_an_amount

# Part of the folder's name. An index is only a copy of the files, so a new layout, or a
# reader that gives other text, just rebuilds.
VERSION = 9
UNDATED = 0
# An abstract stays whole; a longer text is indexed, and cited, in passages.
_WHOLE_CHARS, _PASSAGE_CHARS = 5000, 1200

_encode = json.JSONEncoder(ensure_ascii=False).encode


def open_index(folder: Path | None) -> tantivy.Index:
    """With no folder, it is held in memory."""
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("words", tokenizer_name="words", index_option="freq")
    builder.add_text_field("file", stored=True, tokenizer_name="raw", index_option="basic")
    for name in ("design", "revises", "retracts"):
        builder.add_text_field(
            name, stored=name != "design", tokenizer_name="raw", index_option="basic"
        )
    builder.add_integer_field("year", fast=True)
    # The record's number in its file, and the passage's in its record.
    builder.add_integer_field("place", stored=True)
    builder.add_integer_field("part", stored=True)
    # The same on all the passages of a long text, or the pages of a PDF.
    builder.add_integer_field("whole", stored=True, indexed=True)
    # Of its words, which its vector is kept by.
    builder.add_integer_field("digest", stored=True, indexed=True)
    # Only on PubMed's records and deletions: the date of the revision.
    builder.add_bytes_field("revised", stored=True)
    builder.add_bytes_field("record", stored=True)
    # What puts a long text together again: see `_seams`.
    builder.add_bytes_field("seam", stored=True)
    index = tantivy.Index(builder.build(), str(folder) if folder else None)
    index.register_tokenizer("words", terms.analyzer())
    index.config_reader("manual")
    return index


def entries_for(item: Document | Revision, file: str, place: int) -> Iterator[tantivy.Document]:
    if not isinstance(item, Revision):
        is_long = len(item.text) > _WHOLE_CHARS
        parts = list(passages(item.text, _PASSAGE_CHARS)) if is_long else [item.text]
        headed = list(under_their_headings(under_their_columns(parts))) if is_long else parts
        seams = _seams(item.text, parts, headed)
        for part, passage in enumerate(headed):
            entry = _entry(item.model_copy(update={"text": passage}), file, place, part)
            if is_long:
                entry.add_bytes("seam", next(seams))
            if is_long or item.page:
                entry.add_integer("whole", _digest(file if item.page else f"{file} {place}"))
            yield entry
        return
    entry = _entry(item.document, file, place, 0)
    entry.add_text("revises", item.pmid)
    entry.add_bytes("revised", item.date.encode())
    for pmid in item.retracts:
        entry.add_text("retracts", pmid)
    yield entry


def _seams(text: str, parts: list[str], headed: list[str]) -> Iterator[bytes]:
    """For each passage: the characters between it and the last, and where its own words begin and
    end, past the headings, columns and ellipses that it was given."""
    done = 0
    for number, (part, passage) in enumerate(zip(parts, headed, strict=True), 1):
        marked = part.lstrip("…")
        own = marked if number == len(parts) else marked.rstrip("…")
        start, at = len(passage) - len(marked), text.index(own, done)
        yield _valid(_encode([text[done:at], start, start + len(own)]))
        done = at + len(own)


def text_from(entries: Iterable[tantivy.Document]) -> str:
    """The text that these passages, in their order, were cut from."""
    pieces = []
    for entry in entries:
        between, start, end = json.loads(entry.get_first("seam") or '["", 0, null]')
        pieces += [between, json.loads(entry["record"][0])["text"][start:end]]
    return "".join(pieces)


def stored_document(entry: tantivy.Document) -> Document:
    return Document(**json.loads(entry["record"][0]), found_in=["library"])


def copy_of(stored: tantivy.Document) -> tantivy.Document:
    """The whole entry again, from the part of it that the index gives back."""
    document = stored_document(stored) if stored["record"] else None
    entry = _entry(document, stored["file"][0], stored["place"][0], stored["part"][0])
    for whole in stored["whole"]:
        entry.add_integer("whole", whole)
    for name in ("revised", "seam"):
        for value in stored[name]:
            entry.add_bytes(name, bytes(value))
    for name in ("revises", "retracts"):
        for pmid in stored[name]:
            entry.add_text(name, pmid)
    return entry


def _entry(document: Document | None, file: str, place: int, part: int) -> tantivy.Document:
    entry = tantivy.Document()
    entry.add_text("file", file)
    entry.add_integer("place", place)
    entry.add_integer("part", part)
    if document:
        text = f"{document.title}\n{document.text}"
        entry.add_integer("digest", _digest(text))
        if gives_an_amount(text):
            text += " 用量" if has_japanese(text) else " dose"
        words = terms.searchable(text)
        entry.add_text("words", words if words.isascii() else _valid(words).decode())
        entry.add_integer("year", document.year or UNDATED)
        fields = document.model_dump(exclude={"found_in"}, exclude_defaults=True)
        entry.add_bytes("record", _valid(_encode(fields)))
        if document.design:
            entry.add_text("design", document.design)
    return entry


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(_valid(text), digest_size=8).digest(), signed=True)


def _valid(text: str) -> bytes:
    """A title taken from a file's name may hold bytes that are not text."""
    return text.encode(errors="replace")


@dataclass(slots=True)
class Indexed:
    """With no stamp, the index may hold any part of the file: it was being changed."""

    stamp: str | None = None
    name: str = ""
    documents: int = 0
    revised: str | None = None
    """For PubMed XML, the date of its newest revision, or "" if it gives none."""
    gaps: list[str] = field(default_factory=list)


Manifest = dict[str, Indexed]


def parse_manifest(saved: bytes) -> Manifest:
    return {key: Indexed(*fields) for key, fields in json.loads(saved).items()}


def save_manifest(path: Path, manifest: Manifest) -> None:
    rows = {k: (v.stamp, v.name, v.documents, v.revised, v.gaps) for k, v in manifest.items()}
    draft = path.with_suffix(".new")
    with draft.open("w", encoding="ascii") as file:
        file.write(json.dumps(rows))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
