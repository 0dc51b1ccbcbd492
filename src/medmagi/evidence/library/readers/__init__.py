"""One file to its documents, streamed. A file that cannot be read whole raises InputError."""

import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from medmagi.errors import InputError
from medmagi.evidence.library.readers.entries import Entry, Record

__all__ = ["Record", "format_of", "read_entries"]


@dataclass(frozen=True)
class Format:
    reader: str
    """Imported when a file needs it."""
    endings: tuple[str, ...]
    takes_encoding: bool = False


_FORMATS = (
    Format("notes:read_note", (".txt", ".text", ".md", ".markdown"), takes_encoding=True),
    Format("jsonlines:read_json", (".jsonl", ".ndjson", ".json"), takes_encoding=True),
    Format("webpage:read_html", (".html", ".htm", ".xhtml"), takes_encoding=True),
    Format("webpage:read_mhtml", (".mhtml", ".mht")),
    Format("exports:read_export", (".ris", ".nbib"), takes_encoding=True),
    Format("pdf:read_pdf", (".pdf",)),
    Format("word:read_docx", (".docx", ".docm")),
    Format("articles:read_xml", (".xml", ".xml.gz", ".nxml")),
)


def format_of(file_name: str) -> Format | None:
    name = file_name.lower()
    return next((each for each in _FORMATS if name.endswith(each.endings)), None)


def read_entries(path: Path, name: str, encoding: str | None) -> Iterator[Entry]:
    """`name` is the id of a document that has none of its own."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path} is not a file that can be read. Check the path.")
        if not (kind := format_of(path.name)):
            raise InputError(
                f"{path} is of a type that is not read. "
                "Save it as .txt, .md, .pdf, .docx, .html, .jsonl, .ris or PubMed XML."
            )
        read = resolve_name(f"{__name__}.{kind.reader}")
        yield from read(path, name.encode(errors="replace").decode(), encoding)
    except RecursionError:
        raise InputError(f"{path} nests its markup too deeply to read. Save it as text.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
