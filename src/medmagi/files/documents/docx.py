"""Word documents, as they read with every tracked change accepted."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import mammoth  # type: ignore[import-untyped]

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents.entries import Entry
from medmagi.files.documents.html import page_record
from medmagi.files.documents.word_markup import Styles, simplified
from medmagi.files.textfile import check_size

# Of its XML once unpacked, pictures aside: some thousands of pages.
_LARGEST_BYTES = 60_000_000
_STYLES = "p[style-name='Title'] => h1:fresh\nu => u"
_HOLDS_TEXT = re.compile(r"word/(?:document|footnotes|endnotes)\d*\.xml")


def read_documents(path: Path, name: str, _encoding: str | None) -> Iterator[Entry]:
    try:
        converted = mammoth.convert_to_html(
            _repacked(path),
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
    yield page_record(path, name, converted.value)


def _repacked(path: Path) -> io.BytesIO:
    """Its XML alone, simplified."""
    packed = io.BytesIO()
    with zipfile.ZipFile(path) as package, zipfile.ZipFile(packed, "w") as copy:
        parts = [part for part in package.infolist() if part.filename.endswith((".xml", "rels"))]
        check_size(path, _LARGEST_BYTES, sum(part.file_size for part in parts))

        def first(name: str) -> bytes:
            own = (part for part in parts if re.fullmatch(rf"word/{name}\d*\.xml", part.filename))
            return next(map(package.read, own), b"<none/>")

        styles = Styles(first("styles"), first("numbering"))
        for part in parts:
            xml = package.read(part)
            if _HOLDS_TEXT.match(part.filename):
                xml = simplified(xml, styles)
            copy.writestr(part.filename, xml)
    return packed
