"""A saved web page."""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.documents.layout import prose_of
from medmagi.files.documents.prose.written import written_record
from medmagi.files.textfile import check_size, read_bytes, read_text
from medmagi.results import Document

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
    markup = read_text(
        path, declared_charset(read_bytes(path)) or encoding, max_bytes=LARGEST_BYTES
    )
    if "\0" in markup:
        raise InputError(
            say("{path} is not text. If it is UTF-16, pass --encoding utf-16-le.", path=path)
        )
    yield page_record(path, name, markup)


def page_record(path: Path, name: str, markup: str) -> Document:
    root = _parsed(path, markup)
    if not (text := prose_of(root)):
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
