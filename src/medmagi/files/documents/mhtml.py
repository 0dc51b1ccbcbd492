"""A web page saved as a single file."""

import email
import io
from collections.abc import Iterator
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents.html import LARGEST_BYTES, declared_charset, page_record
from medmagi.files.textfile import check_size, decoded
from medmagi.results import Document


def read_documents(path: Path, name: str, _encoding: str | None) -> Iterator[Document]:
    """What Chrome and Edge call "Webpage, Single File". Its first page is the page itself."""
    check_size(path, LARGEST_BYTES)
    with path.open("rb") as file:
        parts = list(email.message_from_binary_file(file).walk())
    page = next((part for part in parts if part.get_content_type() == "text/html"), None)
    if page is None or not isinstance(body := page.get_payload(decode=True), bytes):
        raise InputError(say("{path} holds no web page. Save the page again.", path=path))
    # The part's header is asked last: programs write "utf-8" there whatever the page holds.
    named = declared_charset(body) or declared_charset(
        f"<meta charset={page.get_content_charset()}>".encode() + body
    )
    with decoded(io.BytesIO(body), path, named) as text:
        markup = text.read()
    # The browser moves the page's styles, which say what is raised or struck out, to parts apart.
    sheets = (p.get_payload(decode=True) for p in parts if p.get_content_type() == "text/css")
    styles = b"".join(sheet for sheet in sheets if isinstance(sheet, bytes)).decode("latin-1")
    yield page_record(path, name, f"{markup}<style>{styles.replace('<', '')}</style>")
