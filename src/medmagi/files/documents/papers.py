"""Opens a paper as one document, however many pages it has."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from pathlib import Path

from medmagi.core.language import has_japanese, say
from medmagi.errors import InputError
from medmagi.files.documents.entries import Revision
from medmagi.files.documents.opening import read_entries
from medmagi.results import Document
from medmagi.text.headings import Outline, Trail

_BREAK = "\n\n"
# The most paragraphs that a running head or a footer has.
_EDGE = 3


def joined(pages: Sequence[Document]) -> Document:
    """The pages of one file as one text, without the headings that each page repeats."""
    if not pages[0].page:
        return pages[0]
    texts = [pages[0].text.split(_BREAK)]
    texts += [
        _without_repeats(page.text.split(_BREAK), last.text) for last, page in pairwise(pages)
    ]
    edges = Counter(form for t in texts for form in {*map(_form, t[:_EDGE] + t[-_EDGE:])})
    running = {form for form, count in edges.items() if count > 1}
    joints = [
        _rejoin(*pair, running) if last.page == (page.page or 0) - 1 else _BREAK
        for pair, (last, page) in zip(pairwise(texts), pairwise(pages), strict=True)
    ]
    mended = [
        p.model_copy(update={"text": _BREAK.join(t)}) for p, t in zip(pages, texts, strict=True)
    ]
    read = "parts" if "some pages unread" in pages[0].notices else "whole"
    return of_pages(mended, joints).model_copy(update={"read": read})


def of_pages(pages: Sequence[Document], joints: Sequence[str]) -> Document:
    """With the place where each page begins. `joints` go between them."""
    text, starts = "", {}
    for page, joint in zip(pages, ["", *joints], strict=False):
        starts[page.page] = len(text) + len(joint)
        text += joint + page.text
    doubts = {page.page: page.doubt for page in pages if page.doubt}
    paged = {"text": text, "page": None, "page_starts": starts, "page_doubts": doubts}
    return pages[0].model_copy(update=paged | {"doubt": next(iter(doubts.values()), None)})


def _without_repeats(paragraphs: list[str], last_page: str) -> list[str]:
    """Headings go only if the text below them then stands under the same ones."""

    def trail(*lines: str) -> Trail:
        return Outline(text := _BREAK.join(lines)).over(len(text))

    still_open = list(map(str, trail(last_page)))
    top = next((n for n, p in enumerate(paragraphs[: _EDGE + 1]) if p in still_open[:1]), 0)
    run = list(takewhile(lambda paragraph: paragraph.startswith("#"), paragraphs[top:]))
    for n in range(len(run), 0, -1):
        if run[:n] == still_open[:n] and trail(*still_open, "text", *run[n:]) == trail(*run):
            return paragraphs[:top] + paragraphs[top + n :]
    return paragraphs


def _form(paragraph: str) -> str:
    return re.sub(r"[\d\s]", "", paragraph)


def _rejoin(before: list[str], after: list[str], running: set[str]) -> str:
    """Mends a sentence that only running heads divide, by moving them below it. Returns the joint.

    With anything else between them, the halves may not belong together, and keep their ellipses.
    """
    end = max((n for n, each in enumerate(before) if _form(each) not in running), default=0)
    start = next((n for n, each in enumerate(after) if _form(each) not in running), 0)
    if not (before[end].endswith("…") and after[start].startswith("…")):
        return _BREAK
    after[: start + 1] = [after[start][1:], *before[end + 1 :], *after[:start]]
    before[end:] = [before[end][:-1]]
    return "" if before[end].endswith("-") or has_japanese(before[end][-1:]) else " "


def open_paper(path: Path, encoding: str | None) -> Document:
    """Its `read` is "whole" unless a page went unread, or the file holds an abstract alone."""
    documents: list[Document] = []
    for entry in read_entries(path, path.name, encoding):
        if isinstance(entry, Document):
            documents.append(entry)
        elif isinstance(entry, Revision) and entry.document:
            documents.append(entry.document)
        if len(documents) > 1 and not documents[-1].page:
            raise InputError(
                say("{path} holds several records. Give each paper a file of its own.", path=path)
            )
    if not (documents and documents[0].text):
        raise InputError(say("{path} holds no text of a paper. Get another copy.", path=path))
    return joined(documents)


def paper_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the files under it, but for hidden ones and Word's lock files."""

    def under(folder: Path) -> Iterable[Path]:
        for path in sorted(folder.rglob("*")):
            parts = path.relative_to(folder).parts
            if path.is_file() and not any(part.startswith((".", "~$")) for part in parts):
                yield path

    files = (file for path in paths for file in (under(path) if path.is_dir() else [path]))
    return list(dict.fromkeys(files))
