"""Reads EndNote's XML, as EndNote, Zotero and Mendeley write it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.dialects import ENDNOTE_XML, record_in
from medmagi.files.citations.record import Record
from medmagi.files.textfile import refusing_unreadable

# Which list an author or a link is in says what it is.
_NAMED_BY_PARENT = ("author", "url")
# Where the library lay on its owner's disk is no part of a reference.
_NOT_THE_RECORDS = ("database", "source-app", "foreign-keys")


def read_endnote_xml(path: Path) -> Iterator[Record]:
    """An XML file declares its own encoding. No DTD or outside entity is ever fetched."""
    try:
        with refusing_unreadable(path), path.open("rb") as file:
            events = etree.iterparse(file, remove_comments=True, remove_pis=True, tag="record")
            for _, element in events:
                yield record_in(ENDNOTE_XML, element.sourceline, list(_fields(element)))
                element.clear()
    except etree.XMLSyntaxError as error:
        message = say(
            "{path} is not valid XML ({cause}). Export it again.", path=path, cause=error.msg
        )
        raise InputError(message) from None


def _fields(parent: Any) -> Iterator[tuple[str, str]]:
    for element in parent.iterchildren(etree.Element):
        if element.tag in _NOT_THE_RECORDS:
            continue
        if element.tag == "ref-type":
            yield element.tag, element.get("name", "")
        elif (element.text or "").strip() or all(child.tag == "style" for child in element):
            yield parent.tag if element.tag in _NAMED_BY_PARENT else element.tag, _text(element)
        else:
            yield from _fields(element)


def _text(element: Any) -> str:
    """10⁹ must not become 109."""
    for style in element.iter("style"):
        if "superscript" in style.get("face", "") and (style.text or "").strip():
            style.text = f"^{style.text}"
    return "".join(element.itertext()).replace("\r\n", "\n").replace("\r", "\n").strip()
