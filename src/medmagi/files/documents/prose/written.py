"""Turns a document's text into a record, with its date and without its references."""

from typing import Any

from medmagi.files.documents.entries import Record, record_from
from medmagi.files.documents.prose.bibliography import without_reference_lists
from medmagi.files.documents.prose.dates import date_of
from medmagi.files.documents.prose.tickboxes import as_ticked
from medmagi.files.documents.prose.unmarked_headings import with_headings_marked


def written_record(fields: dict[str, Any]) -> Record:
    """As `record_from`, with the date that it prints where the fields give none."""
    text = with_headings_marked(without_reference_lists(as_ticked(fields["text"])))
    record = record_from(fields | {"text": text})
    given = str(fields.get("date") or fields.get("year") or "")
    date = date_of(given or record["title"], record["id"], text)
    return record | {"date": date} if date else record
