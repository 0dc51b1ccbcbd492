"""Opens a PDF, and renders a page as pixels."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents.pdf.words import Box

# PDFium must never be called from two threads at once.
_PDFIUM = threading.Lock()
_MOST_PIXELS = 12_000_000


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


class Picture:
    def __init__(self, page: pdfium.PdfPage, scale: float, **options: Any) -> None:
        area = max(1.0, page.get_width() * page.get_height())
        self.scale = min(scale, math.sqrt(_MOST_PIXELS / area))
        bitmap = page.render(self.scale, rev_byteorder=True, **options)
        self.pixels: NDArray[np.uint8] = bitmap.to_numpy()[:, :, :3].copy()
        """Rows of red, green and blue."""
        self._places = bitmap.get_posconv(page)
        bitmap.close()

    def window(self, box: Box) -> tuple[slice, slice]:
        """The rows and columns that show this part of the page."""
        first = self._places.to_bitmap(box.left, box.top)
        last = self._places.to_bitmap(box.right, box.bottom)
        columns, rows = (sorted((max(0, a), max(0, b))) for a, b in zip(first, last, strict=True))
        return slice(*rows), slice(*columns)
