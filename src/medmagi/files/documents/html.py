"""Saved web pages: HTML, and MHTML, which holds a page and its parts in one file."""

import email
import io
import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents.elements import prose_of
from medmagi.files.documents.prose.written import written_record
from medmagi.files.textfile import check_size, decoded, read_bytes, read_text
from medmagi.results import Document
from medmagi.text.gaps import GAP

# A page saved as one file carries its pictures inside it.
LARGEST_BYTES = 100_000_000
_FROM_META = {
    "citation_title": "title",
    "citation_doi": "doi",
    "citation_pmid": "pmid",
    "citation_date": "date",
    "citation_publication_date": "date",
    "article:published_time": "date",
    "og:url": "url",
}


def read_documents(path: Path, name: str, encoding: str | None) -> Iterator[Document]:
    check_size(path, LARGEST_BYTES)
    if path.suffix.lower() in (".mhtml", ".mht"):
        markup = _from_single_file(path)
    else:
        charset = declared_charset(read_bytes(path))
        markup = read_text(path, charset or encoding, max_bytes=LARGEST_BYTES)
    if "\0" in markup:
        raise InputError(
            say("{path} is not text. If it is UTF-16, pass --encoding utf-16-le.", path=path)
        )
    yield page_record(path, name, markup)


def page_record(path: Path, name: str, markup: str) -> Document:
    root = _parsed(path, markup)
    if not GAP.sub("", text := prose_of(root)).strip():
        raise InputError(
            say("{path} holds no text, only pictures or scripts. Save it with its text.", path=path)
        )
    heading = re.match(r"#+ (.+)", text)
    title = root.findtext("head/title", "").strip() or (heading[1] if heading else path.stem)
    described = {
        field: meta.get("content")
        for meta in root.iter("meta")
        if (field := _FROM_META.get((meta.get("name") or meta.get("property") or "").lower()))
    }
    return written_record({"title": title, **described, "id": name, "text": text})


def declared_charset(page: bytes) -> str | None:
    """The charset that a page names, unless its bytes belie that."""
    import chardet

    found = chardet.detect(page, max_bytes=len(page) + 1, compat_names=False, prefer_superset=True)
    return found["encoding"] if found["mime_type"] in ("text/html", "text/xml") else None


def _parsed(path: Path, markup: str) -> etree._Element:
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    # A browser shows what follows these closing tags, where the parser would drop it.
    whole = re.sub(r"(?i)</(?:body|html)\s*>", "", markup)
    root = etree.fromstring(f"{whole}<p></p>".encode(errors="replace"), parser)
    if root is None or any(each.level_name == "FATAL" for each in parser.error_log):
        raise InputError(
            say("{path} is broken, or nested too deeply. Print it to PDF, and add that.", path=path)
        )
    return root


def _from_single_file(path: Path) -> str:
    """What Chrome and Edge call "Webpage, Single File". Its first page is the page itself."""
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
    return f"{markup}<style>{styles.replace('<', '')}</style>"
