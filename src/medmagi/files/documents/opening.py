"""One file to its documents, streamed. A file that cannot be read whole raises InputError."""

import gc
import os
import signal
import stat
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from medmagi.core.language import say, speak
from medmagi.errors import InputError
from medmagi.files.documents.entries import Entry, Gap
from medmagi.files.tables.rows import whole_characters
from medmagi.files.textfile import refusing_unreadable
from medmagi.results import Document, Language
from medmagi.text.gaps import GAP, PICTURE

Reader = Callable[[Path, str, str | None], Iterator[Entry]]

# A file is read by `read_documents` in the module named after its ending. These go by another's.
_SAME_AS = {
    **dict.fromkeys(("text", "md", "markdown"), "txt"),
    **dict.fromkeys(("jsonl", "ndjson"), "json"),
    **dict.fromkeys(("htm", "xhtml", "mhtml", "mht"), "html"),
    **dict.fromkeys(("nxml", "xml.gz"), "xml"),
    **dict.fromkeys(("ris", "nbib", "ciw", "enw", "bib", "bibtex"), "exports"),
    **dict.fromkeys(("csv", "tsv", "xls", "xlsx"), "exports"),
    "docm": "docx",
}
# These say their own encoding, so --encoding changes nothing in them.
_SELF_DESCRIBING = ("pdf", "docx", "xml")
_MODULES = {module.name for module in iter_modules([str(Path(__file__).parent)])}


def takes_encoding(file_name: str) -> bool:
    name = _format_of(file_name)
    return name in _MODULES and name not in _SELF_DESCRIBING


def _format_of(file_name: str) -> str:
    stem, _, ending = file_name.lower().rpartition(".")
    ending = f"{stem.rpartition('.')[2]}.gz" if ending == "gz" else ending * bool(stem)
    return _SAME_AS.get(ending, ending)


@cache
def _reader(name: str) -> Reader | None:
    """Imported when a file needs it."""
    module = import_module(f"{__package__}.{name}") if name in _MODULES else None
    return getattr(module, "read_documents", None)


def read_entries(path: Path, name: str, encoding: str | None) -> Iterator[Entry]:
    """`name` is the id of a document that has none of its own."""
    with refusing_unreadable(path):
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(
                say("{path} is not a file that can be read. Check the path.", path=path)
            )
        if not (read := _reader(_format_of(path.name))):
            raise InputError(
                say(
                    "{path} is of a type that is not read. Save it as .txt, .md, .pdf, .docx, "
                    ".html, .jsonl, .csv, .ris or PubMed XML.",
                    path=path,
                )
            )
        try:
            yield from _with_gaps_named(path, read(path, whole_characters(name), encoding))
        except RecursionError:
            message = say("{path} nests its markup too deeply to read. Save it as text.", path=path)
            raise InputError(message) from None


def _with_gaps_named(path: Path, entries: Iterator[Entry]) -> Iterator[Entry]:
    """Most files have a figure or a logo, so a picture's mark in the text is enough."""
    marks: set[str] = set()
    for entry in entries:
        marks.update(GAP.findall(entry.text) if isinstance(entry, Document) else ())
        yield entry
    if listed := " ".join(sorted(marks - {PICTURE})):
        yield Gap(
            say(
                "{path} has parts that are marked {listed}. Read them there.",
                path=path,
                listed=listed,
            )
        )


def prepare_worker(language: Language) -> None:
    """For a process that reads ahead. It imports this module, and nothing of the library."""
    speak(language)
    # A page makes many small objects and few cycles, and no array that is worth a thread.
    gc.set_threshold(100_000)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Ctrl-C is left to the parent.
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def read_all(path: str, name: str) -> list[Entry]:
    return list(read_entries(Path(path), name, None))
