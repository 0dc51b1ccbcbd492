"""Reads the records of a review's files once, and keeps them on disk.

A run may take all night. It works from this copy, so memory stays small and nothing is mixed up
if a file is changed meanwhile.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from medmagi.batch.plan import digest
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.reading import NamedColumns, read_records
from medmagi.files.citations.record import Record, cut_off
from medmagi.files.citations.searches import SearchStamp, stamp_of
from medmagi.files.citations.spool import Spool
from medmagi.files.output import checksum_of
from medmagi.files.tables.opening import is_workbook
from medmagi.files.tables.rows import letters_of, whole_characters
from medmagi.files.textfile import refusing_unreadable
from medmagi.models.prompt import estimate_tokens
from medmagi.results import Frozen
from medmagi.review.decisions.choice import read_label
from medmagi.review.duplicates import Normalized
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.results import FileRead

RECORDS = 500_000
_LONGEST_TITLE = 300
_ABSTRACT_IN_A_KEY = 300
_SHOWN = {
    "title": "Title",
    "year": "Year",
    "journal": "Journal",
    "publication_type": "Publication type",
    "language": "Language",
    "abstract": "Abstract",
}


class Export(Frozen):
    """A file of records, and how to read it."""

    path: Path
    name: str
    """As it is shown."""
    checksum: str
    source: str = ""
    """Where a command found it. Empty for an upload."""
    title_column: str | None = None
    abstract_column: str | None = None
    encoding: str | None = None

    @classmethod
    def of(cls, path: Path, name: str, **reading: Any) -> Self:
        is_workbook(path)  # which refuses a pipe, or a file that is too large to read through
        with refusing_unreadable(path):
            return cls(path=path, name=name, checksum=checksum_of(path), **reading)


@dataclass(slots=True)
class Card:
    """The little about a record that stays in memory."""

    file: int
    normalized: Normalized
    tokens: int
    """Of the text that the seats read; 0 when there is none."""
    label: bool | None
    key: str
    """Names the record by its content, wherever it stands in whichever file."""
    text_key: str
    """Names the text that the seats read, which is what their votes belong to."""


class SpooledExports(Spool):
    """The records of several files, and what a review reports about where they came from."""

    def __init__(self) -> None:
        super().__init__()
        self.databases: Counter[str] = Counter()
        self.searches: dict[SearchStamp, None] = {}
        self.notes: list[str] = []

    def read(
        self, path: Path, shown: str, wanted: NamedColumns, encoding: str | None
    ) -> Iterator[Record]:
        for record in read_records(path, wanted, encoding):
            if len(self) == RECORDS:
                raise InputError(say("There are over {most:,} records. Split them.", most=RECORDS))
            self.append(record)
            if record.is_cut_off:
                self.notes.append(cut_off(shown, record.line))
            if stamp := stamp_of(record):
                self.searches[stamp] = None
            database = stamp.database if stamp else record.database or path.name
            self.databases[whole_characters(database)] += 1
            yield record


class RecordStore(SpooledExports):
    """Those of a screening, with a card for each."""

    def __init__(self, request: ScreenRequest, exports: Sequence[Export]) -> None:
        super().__init__()
        self._request, self.exports = request, exports
        self._copies: Counter[str] = Counter()
        self.cards: list[Card] = []
        self.files: list[FileRead] = []
        try:
            for export in exports:
                self._load(export)
            self._check_named_columns()
        except BaseException:
            self.close()
            raise
        self._copies.clear()

    def title_of(self, index: int) -> str:
        record = self.record(index)
        return (whole_characters(record.title) or self.text_of(record))[:_LONGEST_TITLE]

    def text_of(self, record: Record) -> str:
        """All that a seat sees of a record, which never includes a label or an author."""
        if self._request.titles_alone:
            parts = {"title": record.title}
        elif columns := self._request.text_column:
            parts = {name: record.named[name] for name in columns}
        elif record.abstract:
            parts = {label: getattr(record, part) for part, label in _SHOWN.items()}
        else:
            return ""
        text = "\n".join(f"{label}: {value}" for label, value in parts.items() if value)
        return whole_characters(text)

    def keys_without_pmids(self) -> Iterator[str]:
        """What each record's key would be with no PMID, which a later export may have added."""
        copies: Counter[str] = Counter()
        for index, card in enumerate(self.cards):
            yield _key(replace(self.record(index), pmid=""), card.normalized.within, copies)

    def _load(self, export: Export) -> None:
        before, formats, request = len(self), {}, self._request
        others = dict.fromkeys(request.text_column, "--text-column")
        others |= {request.labels: "--labels"} if request.labels else {}
        needs_abstract = not (request.text_column or request.titles_alone)
        fix = say("Say which to use with --title-column.") if request.titles_alone else ""
        columns = export.title_column, export.abstract_column
        wanted = NamedColumns(*columns, others, needs_abstract, fix)
        for record in self.read(export.path, export.name, wanted, export.encoding):
            formats[record.format] = True
            self.cards.append(self._card(export.path, record, self.text_of(record)))
        count = len(self) - before
        self.files.append(FileRead(path=export.name, format="+".join(formats), records=count))

    def _card(self, path: Path, record: Record, text: str) -> Card:
        column = self._request.labels
        label = (
            read_label(
                record.named[column], say("{path}, line {line}", path=path, line=record.line)
            )
            if column
            else None
        )
        # In a table of the user's own making, two rows about one paper may say different things.
        own = {record.named[name] for name in self._request.text_column}
        within = digest([text.casefold()]) if own - {record.title, record.abstract} else ""
        tokens = estimate_tokens(text) + 1 if text else 0
        key = _key(record, within, self._copies)
        text_key = _numbered(digest([text])[:16], self._copies) if text else ""
        return Card(len(self.files), Normalized.of(record, within), tokens, label, key, text_key)

    def _check_named_columns(self) -> None:
        request = self._request
        if request.labels and all(card.label is None for card in self.cards):
            raise InputError(
                say(
                    "No record has a label under {labels!r}. Mark some 1 to include or 0 to "
                    "exclude, or give --labels another column.",
                    labels=request.labels,
                )
            )
        if request.text_column and not any(card.tokens for card in self.cards):
            raise InputError(say("No record has any text under --text-column. Check the name."))


def _key(record: Record, within: str, copies: Counter[str]) -> str:
    words = letters_of(record.title), letters_of(record.abstract[:_ABSTRACT_IN_A_KEY])
    return _numbered(digest([[*words, record.year, record.doi, record.pmid, within]]), copies)


def _numbered(content: str, copies: Counter[str]) -> str:
    copies[content] += 1
    return f"{content}-{copies[content]}"
