"""A search export in any format that screening reads, as the documents of a library."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.citation import by_tag
from medmagi.files.citations.converting import as_tags
from medmagi.files.citations.reading import Wanted, read_records
from medmagi.files.citations.recognising import export_format, opening_format
from medmagi.files.citations.record import COLUMN_NAMES
from medmagi.files.citations.tagged import STYLE_OF_SUFFIX
from medmagi.files.documents import ris
from medmagi.files.documents.entries import Entry, as_retracted, is_flagged
from medmagi.files.tables.rows import cell_text, header_score, name_key
from medmagi.files.textfile import open_lines

_OTHER_TEXTS = ("text", "content", "body")


def is_export(path: Path, encoding: str | None) -> bool:
    """Stricter than screening's test, since a note may quote a record."""
    with open_lines(path, encoding) as lines:
        top = [line[:10_000] for line in islice(lines, 20)]
    header = top[0].split("\t") if top else []
    is_table = all(header_score(header, COLUMN_NAMES[part])[0] for part in ("title", "abstract"))
    return is_table or bool(opening_format(top, 0)) or ris.opens(top)


def read_documents(path: Path, name: str, encoding: str | None) -> Iterator[Entry]:
    kind = export_format(path, encoding)
    if kind == "ris" or (kind is None and path.suffix.lower() in STYLE_OF_SUFFIX):
        yield from ris.read_documents(path, name, encoding)
        return
    is_empty = True
    fix = say("A table needs one, and an abstract or text column. Rename its header.")
    records = read_records(path, Wanted(needs_abstract=False, title_fix=fix), encoding)
    for number, record in enumerate(records, 1):
        cells = {name_key(column.name): value for column, value in record.cells.items()}
        texts = [record.citation.abstract, *(cell_text(cells.get(key)) for key in _OTHER_TEXTS)]
        citation = replace(record.citation, abstract=next(filter(None, texts), ""))
        if citation.title or citation.abstract:
            is_empty = False
            # By number, since EndNote's XML is all on one line.
            document = ris.export_document(
                citation, by_tag(as_tags(record, "ris")), f"{name}:{number}"
            )
            is_retracted = is_flagged(cells.get("isretracted") or cells.get("retracted"))
            yield as_retracted(document) if is_retracted else document
    if is_empty:
        raise InputError(say("{path} holds no record with a title. Export it again.", path=path))
