"""How alike two drawn glyphs are, with PDFium's own fonts as the models of each character."""

import ctypes
from functools import cache
from itertools import islice

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from medmagi.files.documents.markup import from_symbol_font
from medmagi.files.documents.pdf.words import Box, TextRun, bounds

# What symbol fonts are for. Greek letters that look like Latin ones are left out.
SIGNS = "µ±×−=+<>≤≥≈~°′→÷√∞αβγδεζηθκλξπρστφχψωΔΩΣ()[]/%*†‡§•·.®©"
_FACES = (
    *(b"Times-Roman", b"Times-Italic", b"Times-Bold", b"Times-BoldItalic"),
    *(b"Helvetica", b"Helvetica-Oblique", b"Helvetica-Bold", b"Courier"),
)
_SYMBOL_CODES = {from_symbol_font(chr(code)): code for code in b"abgdezhqklmxprstfcywDWS-=+<>~"}
_SYMBOL_CODES |= dict(
    zip("±×≤≥≈°′→÷√∞", b"\xb1\xb4\xa3\xb3\xbb\xb0\xa2\xae\xb8\xd6\xa5", strict=True)
)
Shape = NDArray[np.float64]
"""A glyph's ink over a small square, blurred, and then its bottom, top and width in ems."""
Form = tuple[float, float, float, float]
"""How much wider and taller, how slanted, and how many ems higher."""
_AS_IT_IS: Form = (1, 1, 0, 0)
_SLANTED: Form = (1, 1, 0.25, 0)
_AS_TEX_DRAWS: dict[str, Form] = {"~": (1.3, 1.7, 0, -0.18), "′": (1.1, 1.85, 0, -0.8)}
_PIXELS_AN_EM, _GRID, _MOST_PIXELS = 64, 16, 4_000_000


def distances(shape: Shape, characters: str) -> list[float]:
    """To each one's nearest model: about 0.1 between two fonts, and infinite if it has none."""
    own = list(map(_models_of, characters))
    models = np.concatenate(own)
    apart = 1 - models[:, :-3] @ shape[:-3] + abs(models[:, -3:] - shape[-3:]).sum(axis=1) / 2
    each = iter(apart.tolist())
    return [min(islice(each, len(some)), default=np.inf) for some in own]


def drawn(
    document: pdfium.PdfDocument, run: TextRun, whole: Box, ink: Box, baseline: float
) -> Shape | None:
    """The shape in this part of a text object. None where nothing is drawn."""
    handle, size, own = run.handle, run.size, bounds(run.handle)
    if min(own.width, own.height, whole.width, whole.height, size) <= 0:
        return None
    scale = _PIXELS_AN_EM / size * whole.width / own.width
    if own.width * own.height * scale**2 > _MOST_PIXELS:
        return None
    if not (rendered := raw.FPDFTextObj_GetRenderedBitmap(document, None, handle, scale)):
        return None
    height, stride = raw.FPDFBitmap_GetHeight(rendered), raw.FPDFBitmap_GetStride(rendered)
    data = ctypes.string_at(raw.FPDFBitmap_GetBuffer(rendered), height * stride)
    raw.FPDFBitmap_Destroy(rendered)
    alpha = np.frombuffer(data, np.uint8).reshape(height, -1, 4)[:, :, 3]
    across, down = alpha.shape[1] / whole.width, alpha.shape[0] / whole.height
    left, right = (max(0, round((x - whole.left) * across)) for x in (ink.left, ink.right))
    top, bottom = (max(0, round((whole.top - y) * down)) for y in (ink.top, ink.bottom))
    if not (pixels := alpha[top:bottom, left:right].astype(float)).any():
        return None
    pixels, ink = np.rot90(pixels, -run.angle // 90), ink.turned(run.angle)
    rows, columns = (np.flatnonzero(pixels.max(axis) > pixels.max() / 3) for axis in (1, 0))
    pixels = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    pattern = (_blur(pixels.shape[0]) @ pixels @ _blur(pixels.shape[1]).T).ravel()
    pattern -= 0.7 * pattern.mean()
    place = [each / size for each in (ink.bottom - baseline, ink.top - baseline, ink.width)]
    return np.append(pattern / np.linalg.norm(pattern), place)


@cache
def _blur(pixels: int) -> NDArray[np.float64]:
    centres = (np.arange(pixels) + 0.5) * _GRID / pixels
    spread = max(1.0, _GRID / pixels)
    weights = np.exp(-((((np.arange(_GRID) + 0.5)[:, None] - centres) / spread) ** 2) / 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


@cache
def _models_of(character: str) -> NDArray[np.float64]:
    latin = character.encode("cp1252", "ignore")
    codes = [(face, latin[0], _AS_IT_IS) for face in _FACES] if latin else []
    if code := _SYMBOL_CODES.get(character):
        other = _SLANTED if character.isalpha() else _AS_TEX_DRAWS.get(character)
        codes += [(b"Symbol", code, form) for form in (_AS_IT_IS, other) if form]
    models = [model for each in codes if (model := _model(*each)) is not None]
    return np.reshape(models, (-1, _GRID**2 + 3))


# Each document loads the standard fonts anew. The wrapper would warn of one left open at exit.
_blank_document = cache(lambda: raw.FPDF_CreateNewDocument())


def _model(face: bytes, code: int, form: Form) -> Shape | None:
    document, (wide, tall, slant, rise) = _blank_document(), form
    handle = raw.FPDFPageObj_NewTextObj(document, face, _PIXELS_AN_EM)
    raw.FPDFText_SetCharcodes(handle, (ctypes.c_uint32 * 1)(code), 1)
    raw.FPDFPageObj_Transform(handle, wide, 0, slant, tall, 0, rise * _PIXELS_AN_EM)
    box = bounds(handle)
    shape = drawn(document, TextRun(_PIXELS_AN_EM, handle=handle), box, box, 0)
    raw.FPDFPageObj_Destroy(handle)
    return shape
