"""A page as a reader sees it."""

import math
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from medmagi.files.documents.pdf.words import Box

_MOST_PIXELS = 12_000_000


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
