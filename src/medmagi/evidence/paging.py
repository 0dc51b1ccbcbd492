"""The protocol of a source that can return every hit, page by page."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from medmagi.files.citations.record import Record
from medmagi.results import Document

RECORDS_A_PAGE = 200


@dataclass(frozen=True)
class RecordPage:
    count: int
    """Of all the hits, on every page."""
    records: list[tuple[Document, Record]]
    notes: list[str] = field(default_factory=list)
    translation: str | None = None
    falls_short: bool = False
    """Some hits will never come, for a reason that is in the notes."""


@runtime_checkable
class Paging(Protocol):
    database: str
    """Its name in a review's methods."""

    def exact_query(self, text: str) -> str:
        """What is sent for the user's query: with their filters, so that it can be run again."""

    def pages(self, exact_query: str) -> AsyncIterator[RecordPage]:
        """At least one. Nothing is loosened, ranked or left out."""
