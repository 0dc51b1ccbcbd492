"""Word documents, as they read with every tracked change accepted."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import mammoth  # type: ignore[import-untyped]

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents.docx_markup import Styles, simplified
from medmagi.files.documents.entries import Entry, Gap
from medmagi.files.documents.html import page_record
from medmagi.files.textfile import check_size

# Of its XML once unpacked, pictures aside: some thousands of pages.
_LARGEST_BYTES = 60_000_000
_STYLES = "p[style-name='Title'] => h1:fresh\nu => u"
_HOLDS_STYLES = re.compile(r"word/styles\d*\.xml")
_HOLDS_TEXT = re.compile(r"word/(?:document|footnotes|endnotes)\d*\.xml")


def read_documents(path: Path, name: str, _encoding: str | None) -> Iterator[Entry]:
    unread: list[str] = []
    try:
        converted = mammoth.convert_to_html(
            _repacked(path, unread),
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=lambda _: [],
        )
    except (InputError, PermissionError):
        raise
    except Exception:  # The converter has no error of its own for a damaged file.
        raise InputError(
            say(
                "{path} is damaged, has a password, or is an old .doc. Save it again as .docx.",
                path=path,
            )
        ) from None
    if unread:
        yield Gap(
            say(
                "{path} has an embedded part that is unread. Open it in Word and save it again.",
                path=path,
            )
        )
    yield page_record(path, name, converted.value)


def _repacked(path: Path, unread: list[str]) -> io.BytesIO:
    """Its XML alone, simplified. Parts in other formats are added to `unread`."""
    packed = io.BytesIO()
    with zipfile.ZipFile(path) as package, zipfile.ZipFile(packed, "w") as copy:
        parts = [part for part in package.infolist() if part.filename.endswith((".xml", "rels"))]
        check_size(path, _LARGEST_BYTES, sum(part.file_size for part in parts))
        sheets = (package.read(part) for part in parts if _HOLDS_STYLES.match(part.filename))
        styles = Styles(next(sheets, b"<none/>"))
        for part in parts:
            xml = package.read(part)
            if _HOLDS_TEXT.match(part.filename):
                unread += [part.filename] * (b":altChunk " in xml)
                xml = simplified(xml, styles)
            copy.writestr(part.filename, xml)
    return packed
