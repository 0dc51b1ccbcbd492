"""Opens a paper as one document, however many pages it has."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents.entries import Revision
from medmagi.files.documents.opening import read_entries
from medmagi.results import Document

_BETWEEN_PAGES = "\n\n"


def joined(pages: Sequence[Document]) -> Document:
    """The pages of one file, in order, with the place where each begins."""
    starts = accumulate((len(page.text + _BETWEEN_PAGES) for page in pages), initial=0)
    whole = {
        "text": _BETWEEN_PAGES.join(page.text for page in pages),
        "page": None,
        "page_starts": {p.page: start for p, start in zip(pages, starts, strict=False) if p.page},
        "doubt": next((page.doubt for page in pages if page.doubt), None),
    }
    return pages[0].model_copy(update=whole)


def open_paper(path: Path, encoding: str | None) -> Document:
    """Its `read` is "whole" unless a page went unread, or the file holds an abstract alone."""
    documents: list[Document] = []
    for entry in read_entries(path, path.name, encoding):
        if isinstance(entry, Document):
            documents.append(entry)
        elif isinstance(entry, Revision) and entry.document:
            documents.append(entry.document.model_copy(update={"read": "abstract"}))
        if len(documents) > 1 and not documents[-1].page:
            raise InputError(
                say("{path} holds several records. Give each paper a file of its own.", path=path)
            )
    if not (documents and documents[0].text):
        raise InputError(say("{path} holds no text of a paper. Get another copy.", path=path))
    paper = joined(documents)
    read = "parts" if "some pages unread" in paper.notices else paper.read or "whole"
    return paper.model_copy(update={"read": read})


def paper_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the files under it, but for hidden ones and Word's lock files."""

    def under(folder: Path) -> Iterable[Path]:
        for path in sorted(folder.rglob("*")):
            parts = path.relative_to(folder).parts
            if path.is_file() and not any(part.startswith((".", "~$")) for part in parts):
                yield path

    files = (file for path in paths for file in (under(path) if path.is_dir() else [path]))
    return list(dict.fromkeys(files))
