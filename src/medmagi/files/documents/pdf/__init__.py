"""A PDF's text as its pages show it, a page at a time, so that a citation can name the page."""

import re
from collections.abc import Iterator
from pathlib import Path

import pypdfium2 as pdfium

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents.doubts import READ_FROM_PICTURE, UNKNOWN_SIGN, can_read_pictures
from medmagi.files.documents.entries import Entry, Gap, document_from
from medmagi.files.documents.pdf.glyphs import Glyphs
from medmagi.files.documents.pdf.page import PageText, read_page
from medmagi.files.documents.pdf.pagebreaks import with_breaks_marked
from medmagi.files.documents.pdf.rendering import opened
from medmagi.files.documents.prose.dates import date_of
from medmagi.text.gaps import UNKNOWN

_NOT_A_TITLE = re.compile(
    r"(?i)^(?:untitled|unknown|microsoft |powerpoint|\(|\w+:\S|\W*$)|\.\w{3,4}$"
)
_A_DOCUMENT = re.compile(r"(?i)\.(?:pdf|docx?|xlsx?|pptx?|txt|html?)$")
_UNKNOWN_IN_A_VALUE = re.compile(rf"{UNKNOWN}(?:(?<=\d.)|(?<=\d .)|(?:(?<=\S.)|(?<=\S .)) ?\d)")
_PAGES_NAMED = 10
# In bytes. A shorter one is a logo or a label, such as "Research".
_SHORTEST_TITLE, _LONGEST_TITLE = 12, 300
_NO_TEXT = "{path} has no text that can be read: its pages may be scans. {advice}"
_UNREAD = "{path} has no text that can be read on page {listed}. {advice}"
_DOUBTFUL = "{path} has signs that cannot be read on page {listed}. {advice}"
_ATTACHED = "{path} holds files that are unread: {attached}. Save them beside it."
_INSTALL = "To read them from their pictures, run pip install '.[ocr]' in medmagi's folder."


def read_documents(path: Path, name: str, _encoding: str | None) -> Iterator[Entry]:
    with opened(path) as document:
        glyphs = Glyphs(document)
        title, attached = _title(document), _attached(document)
        pages: list[PageText] = []
        for each in document:
            pages.append(read_page(each, glyphs, pages[-1].last_table if pages else None))
    printed = _printed_title(pages)
    texts = with_breaks_marked([page.text for page in pages])
    advice = say("Check those pages by eye.") if can_read_pictures() else say(_INSTALL)
    if not any(texts) and not attached:
        raise InputError(say(_NO_TEXT, path=path, advice=advice))
    unread = [n for n, page in enumerate(pages, 1) if page.source == "unread"]
    doubtful = [n for n, text in enumerate(texts, 1) if _UNKNOWN_IN_A_VALUE.search(text)]
    for numbers, message in ((unread, _UNREAD), (doubtful, _DOUBTFUL)):
        if numbers:
            listed = ", ".join(map(str, numbers[:_PAGES_NAMED])) + ", …" * bool(
                numbers[_PAGES_NAMED:]
            )
            yield Gap(say(message, path=path, listed=listed, advice=advice))
    if attached:
        yield Gap(say(_ATTACHED, path=path, attached=attached))
    if _NOT_A_TITLE.search(title):
        title = printed if _SHORTEST_TITLE <= len(printed.encode()) <= _LONGEST_TITLE else path.stem
    fields = {"id": name, "title": title, "notices": ["some pages unread"] * bool(unread)}
    date = date_of(title, name, texts[0] if texts else "") or None
    for number, (page, text) in enumerate(zip(pages, texts, strict=False), 1):
        if text:
            sign = UNKNOWN_SIGN if number in doubtful else None
            doubt = READ_FROM_PICTURE if page.source == "picture" else sign
            yield document_from(fields | {"text": text}, page=number, date=date, doubt=doubt)


def _title(document: pdfium.PdfDocument) -> str:
    try:
        return str(document.get_metadata_value("Title"))
    except UnicodeError:
        return ""


def _printed_title(pages: list[PageText]) -> str:
    """Slides and monographs have several of one size. Each then becomes a heading of one rank."""
    size = pages[0].title_size if pages else 0
    titled = [page for page in pages if size and abs(page.title_size - size) < 0.03 * size]
    if len(titles := {page.title for page in titled}) <= max(1, len(pages) / 2):
        return titles.pop() if len(titles) == 1 else ""
    for page in titled:
        is_title = (" ".join(str(b).lstrip("#").split()) == page.title for b in page.blocks)
        page.blocks = [
            f"## {page.title}" if t else b for b, t in zip(page.blocks, is_title, strict=True)
        ]
    return ""


def _attached(document: pdfium.PdfDocument) -> str:
    names = (document.get_attachment(n).get_name() for n in range(document.count_attachments()))
    return ", ".join([name for name in names if _A_DOCUMENT.search(name)][:_PAGES_NAMED])
