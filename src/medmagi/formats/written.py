"""A document that people wrote to be read, as the record of what it states."""

from typing import Any

from medmagi.formats.bibliography import without_reference_lists
from medmagi.formats.dates import date_of
from medmagi.formats.entries import Record, record_from
from medmagi.formats.tickboxes import as_ticked
from medmagi.formats.unmarked_headings import with_headings_marked


def written_record(fields: dict[str, Any]) -> Record:
    """As `record_from`, with the date that it prints where the fields give none."""
    text = with_headings_marked(without_reference_lists(as_ticked(fields["text"])))
    record = record_from(fields | {"text": text})
    given = str(fields.get("date") or fields.get("year") or "")
    date = date_of(given or record["title"], record["id"], text)
    return record | {"date": date} if date else record
