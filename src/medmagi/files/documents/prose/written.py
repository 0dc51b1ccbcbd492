"""Turns a document's text into a record, with its date and without its references."""

from typing import Any

from medmagi.files.documents.entries import document_from
from medmagi.files.documents.prose.bibliography import without_reference_lists
from medmagi.files.documents.prose.dates import date_of
from medmagi.files.documents.prose.guessed_headings import with_headings_marked
from medmagi.files.documents.prose.tickboxes import as_ticked
from medmagi.results import Document


def written_record(fields: dict[str, Any]) -> Document:
    """As `document_from`, with the date that it prints where the fields give none."""
    text = with_headings_marked(without_reference_lists(as_ticked(fields["text"])))
    document = document_from(fields | {"text": text})
    given = str(fields.get("date") or fields.get("year") or "")
    date = date_of(given or document.title, document.id, text)
    return document.model_copy(update={"date": date}) if date else document
