"""Why a document's text may not be what its page prints. Each goes through `say` when shown."""

from functools import cache
from importlib.util import find_spec

UNKNOWN_SIGN = "A sign beside a figure on this page could not be read. Check the page itself."
READ_FROM_PICTURE = "This page was read from its picture. Check its figures on the page itself."


@cache
def can_read_pictures() -> bool:
    """Whether medmagi[ocr] is installed."""
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))
