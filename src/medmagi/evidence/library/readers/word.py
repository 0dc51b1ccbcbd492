"""Word documents, as they read with every tracked change accepted."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mammoth  # type: ignore[import-untyped]

from medmagi.errors import InputError
from medmagi.evidence.library.readers.entries import Record, check_size
from medmagi.evidence.library.readers.webpage import page_record
from medmagi.evidence.markup import from_symbol_font

# Of its XML once unpacked, pictures aside: some thousands of pages.
_LARGEST_BYTES = 60_000_000
_STYLES = "p[style-name='Title'] => h1:fresh"


def read_docx(path: Path, name: str, _encoding: str | None) -> Iterator[Record]:
    try:
        with zipfile.ZipFile(path) as package:
            parts = [
                part for part in package.infolist() if part.filename.endswith((".xml", "rels"))
            ]
        check_size(path, sum(part.file_size for part in parts), _LARGEST_BYTES)
        markup = _as_html(path)
    except (InputError, PermissionError):
        raise
    except Exception:  # The converter has no error of its own for a damaged file.
        raise InputError(
            f"{path} is damaged, has a password, or is an old .doc. Save it again as .docx."
        ) from None
    yield page_record(path, name, markup)


def _as_html(path: Path) -> str:
    with path.open("rb") as file:
        converted = mammoth.convert_to_html(
            file,
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=lambda _: [],
            transform_document=mammoth.transforms.run(_as_printed),
        )
    return str(converted.value)


def _as_printed(run: Any) -> Any:
    """In the Symbol font, the m of "5 mg" prints as µ."""
    if (run.font or "").lower() != "symbol":
        return run
    retype = mammoth.transforms.element_of_type(
        mammoth.documents.Text, lambda text: text.copy(value=from_symbol_font(text.value))
    )
    return retype(run)
