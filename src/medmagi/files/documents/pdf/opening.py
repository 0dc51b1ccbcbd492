"""Opening a PDF."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pypdfium2 as pdfium

from medmagi.core.language import say
from medmagi.errors import InputError

# PDFium must never be called from two threads at once.
_PDFIUM = threading.Lock()


@contextmanager
def opened(path: Path) -> Iterator[pdfium.PdfDocument]:
    try:
        with path.open("rb") as file, _PDFIUM, closing(pdfium.PdfDocument(file)) as document:
            if document.get_formtype() == pdfium.raw.FORMTYPE_ACRO_FORM:
                document.init_forms()
            yield document
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError(
                say("{path} has a password. Save a copy without one.", path=path)
            ) from None
        raise InputError(
            say("{path} is broken, or is not a PDF. Download it again.", path=path)
        ) from None
