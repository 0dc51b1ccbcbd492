"""A web page saved as a single file."""

import email
from collections.abc import Iterator
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.formats.entries import Record
from medmagi.formats.html import LARGEST_BYTES, declared_charset, page_record
from medmagi.formats.textfile import check_size


def read_documents(path: Path, name: str, _encoding: str | None) -> Iterator[Record]:
    """What Chrome and Edge call "Webpage, Single File". Its first page is the page itself."""
    check_size(path, LARGEST_BYTES)
    with path.open("rb") as file:
        parts = list(email.message_from_binary_file(file).walk())
    page = next((part for part in parts if part.get_content_type() == "text/html"), None)
    if page is None or not isinstance(body := page.get_payload(decode=True), bytes):
        raise InputError(say("{path} holds no web page. Save the page again.", path=path))
    try:
        markup = body.decode(declared_charset(body) or page.get_content_charset("utf-8-sig"))
    except (UnicodeError, LookupError):
        raise InputError(
            say("{path} is not in the charset it names. Save it as HTML.", path=path)
        ) from None
    # The browser moves the page's styles, which say what is raised or struck out, to parts apart.
    sheets = (p.get_payload(decode=True) for p in parts if p.get_content_type() == "text/css")
    styles = b"".join(sheet for sheet in sheets if isinstance(sheet, bytes)).decode("latin-1")
    yield page_record(path, name, f"{markup}<style>{styles.replace('<', '')}</style>")
