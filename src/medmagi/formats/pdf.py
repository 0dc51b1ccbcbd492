"""A PDF's text, a page at a time, so that a citation can name the page."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from medmagi.errors import InputError
from medmagi.formats.entries import Entry, Gap, record_from
from medmagi.formats.pdf_pagebreaks import with_breaks_marked
from medmagi.formats.pdf_typesetting import page_text

# PDFium must never be called from two threads at once.
_PDFIUM = threading.Lock()
_NO_MEANING = re.compile(r"[\ufffd\ue000-\uf8ff]")
_NOT_A_TITLE = re.compile(r"(?i)^(?:untitled|unknown|microsoft |powerpoint|\(|\W*$)|\.\w{3,4}$")
# A scanner stamps a page number or a date on its picture of the page.
_STAMP_CHARS = 100
_PAGES_NAMED = 10


def read_documents(path: Path, name: str, _encoding: str | None) -> Iterator[Entry]:
    title, pages = _read(path)
    if not any(pages):
        raise InputError(
            f"{path} has no text that can be read: it is probably a scanned image. "
            "Run OCR on it (such as ocrmypdf), and add the result."
        )
    if unread := [str(number) for number, text in enumerate(pages, 1) if text is None]:
        listed = ", ".join(unread[:_PAGES_NAMED]) + (", …" if unread[_PAGES_NAMED:] else "")
        yield Gap(f"{path} has no text that can be read on page {listed}. Run OCR on it.")
    notices = ["some pages unread"] if unread else []
    title = path.stem if _NOT_A_TITLE.search(title) else title
    for number, text in enumerate(with_breaks_marked([page or "" for page in pages]), 1):
        if text:
            fields = {"id": name, "title": title, "text": text, "notices": notices}
            yield record_from(fields) | {"page": number}


def _read(path: Path) -> tuple[str, list[str | None]]:
    try:
        with path.open("rb") as file, _PDFIUM, closing(pdfium.PdfDocument(file)) as document:
            return _title(document), [_text(page) for page in document]
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError(f"{path} has a password. Save a copy without one.") from None
        raise InputError(f"{path} is broken, or is not a PDF. Download it again.") from None


def _title(document: pdfium.PdfDocument) -> str:
    try:
        return str(document.get_metadata_value("Title"))
    except UnicodeError:
        return ""


def _text(page: pdfium.PdfPage) -> str | None:
    """None for a page that shows something which cannot be read, and "" for a blank one."""
    with closing(page), closing(page.get_textpage()) as characters:
        text = page_text(characters)
        if len(_NO_MEANING.findall(text)) > len(text) / 5:
            return None
        if not text:
            return None if any(True for _ in page.get_objects()) else ""
        is_stamp = len(text) < _STAMP_CHARS and not text.endswith((".", "。"))
        return None if is_stamp and _is_one_picture(page) else text


def _is_one_picture(page: pdfium.PdfPage) -> bool:
    boxes = (each.get_bounds() for each in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > 0.8 * page.get_width() * page.get_height())
