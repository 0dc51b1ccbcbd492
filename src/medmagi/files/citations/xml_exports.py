"""Reads exports in XML: EndNote's, which Zotero and Mendeley write too, and the WHO ICTRP's."""

from collections.abc import Iterator, Sequence
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Any, Literal

from lxml import etree

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.other_tagged import ENDNOTE_XML, record_in
from medmagi.files.citations.record import Record
from medmagi.files.citations.rows import NamedColumns, records_in
from medmagi.files.tables.rows import Column, Row, Table
from medmagi.files.textfile import refusing_unreadable

_BLOCK_BYTES = 65_536
# Which list an author or a link is in says what it is.
_NAMED_BY_PARENT = ("author", "url")
# Where the library lay on its owner's disk is no part of a reference.
_NOT_THE_RECORDS = ("database", "source-app", "foreign-keys")


def read_endnote_xml(path: Path) -> Iterator[Record]:
    for element in _elements(path, "record"):
        yield record_in(ENDNOTE_XML, element.sourceline, list(_fields(element)))


def read_ictrp(path: Path, wanted: NamedColumns) -> Iterator[Record]:
    """The portal's XML has the columns of its CSV. A trial leaves out those that it lacks."""

    def rows() -> Iterator[Row]:
        for trial in _elements(path, "Trial"):
            cells = {Column(each.tag): _text(each) for each in trial.iterchildren(etree.Element)}
            yield Row(trial.sourceline, cells)

    if columns := dict.fromkeys(column for row in rows() for column in row.cells):
        table = Table(path, list(columns), rows(), has_header=False)
        yield from records_in(table, "ictrp xml", wanted)


def _elements(path: Path, tag: str) -> Iterator[Any]:
    with refusing_unreadable(path), path.open("rb") as file:
        for _, element in xml_events(path, file, ["end"], [tag]):
            yield element
            element.clear()


def xml_events(
    path: Path, file: BufferedIOBase, events: Sequence[Literal["start", "end"]], tags: Sequence[str]
) -> Iterator[tuple[str, Any]]:
    """As lxml's iterparse, but it tells a file that is cut off from one that is damaged.

    An XML file declares its own encoding. No DTD or outside entity is ever fetched.
    """
    parser: Any = etree.XMLPullParser(events, tag=tags, remove_comments=True, remove_pis=True)
    try:
        for block in iter(partial(file.read, _BLOCK_BYTES), b""):
            parser.feed(block)
            yield from parser.read_events()
    except etree.XMLSyntaxError as error:
        raise _invalid(path, error.msg) from None
    try:
        parser.close()
    except etree.XMLSyntaxError as error:  # all was sound until the file ended
        cause = say("it is cut off before its end, at line {line}", line=error.lineno)
        raise _invalid(path, cause) from None
    yield from parser.read_events()


def _invalid(path: Path, cause: str) -> InputError:
    return InputError(
        say("{path} is not valid XML ({cause}). Export it again.", path=path, cause=cause)
    )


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
