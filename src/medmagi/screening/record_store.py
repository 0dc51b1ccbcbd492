"""Every record of the user's files: read once, kept on disk, and sorted into duplicates.

A run may take all night. It works from this copy, so memory stays small and nothing is mixed up
if a file is changed meanwhile.
"""

import pickle
import random
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from medmagi.batch.plan import digest
from medmagi.errors import InputError
from medmagi.formats.records.reading import read_records
from medmagi.formats.records.record import Record
from medmagi.formats.rows import whole_characters
from medmagi.models.prompt import estimate_tokens
from medmagi.screening.duplicates import Marks, find_groups
from medmagi.screening.labels import read_label
from medmagi.screening.request import Request
from medmagi.screening.summary import FileRead

RECORDS = 500_000
_SHOWN = {
    "title": "Title",
    "year": "Year",
    "journal": "Journal",
    "design": "Publication type",
    "language": "Language",
    "abstract": "Abstract",
}


@dataclass(slots=True)
class Card:
    """The little about a record that stays in memory."""

    file: int
    marks: Marks
    tokens: int
    """Of the text that the seats read; 0 when there is none."""
    label: bool | None
    original: int = 0
    """The index of the record that is voted on in its place: its own, unless it is a duplicate."""


class RecordStore:
    def __init__(self, request: Request, encoding: str | None) -> None:
        self._request = request
        self._disk = tempfile.TemporaryFile()  # noqa: SIM115  (it lives until `close`)
        self.cards: list[Card] = []
        self.files: list[FileRead] = []
        try:
            self.fingerprint = digest(t for p in request.files for t in self._load(p, encoding))
            self._link_duplicates()
            self._check_named_columns()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with suppress(OSError):  # closing tries again what a full disk refused
            self._disk.close()

    def records(self, chosen: Collection[int]) -> Iterator[tuple[int, Record]]:
        position = 0
        for index in range(len(self.cards)):
            self._disk.seek(position)  # another pass may be under way
            record = pickle.load(self._disk)
            position = self._disk.tell()
            if index in chosen:
                yield index, record

    def text_of(self, record: Record) -> str:
        """All that a seat sees of a record, which never includes a label or an author."""
        if columns := self._request.text_columns:
            parts = {name: record.named[name] for name in columns}
        elif record.citation.abstract:
            parts = {label: getattr(record.citation, part) for part, label in _SHOWN.items()}
        else:
            return ""
        text = "\n".join(f"{label}: {value}" for label, value in parts.items() if value)
        return whole_characters(text)

    def originals(self) -> list[int]:
        return [index for index, card in enumerate(self.cards) if card.original == index]

    def sample(self, size: int, seed: int) -> list[int]:
        """A larger sample with the same seed holds the smaller one, whose votes are cached."""
        labelled = self._request.labels
        drawn = [i for i in self.originals() if not labelled or self.cards[i].label is not None]
        random.Random(seed).shuffle(drawn)
        return sorted(drawn[:size])

    def _load(self, path: Path, encoding: str | None) -> Iterator[str]:
        before, formats = len(self.cards), {}
        for record in read_records(path, self._request.wanted, encoding):
            if len(self.cards) == RECORDS:
                raise InputError(f"There are over {RECORDS:,} records. Screen them in parts.")
            formats[record.format] = True
            text = self.text_of(record)
            self.cards.append(self._card(path, record, text))
            self._keep(record)
            yield text
        count = len(self.cards) - before
        self.files.append(FileRead(path=str(path), format="+".join(formats), records=count))

    def _card(self, path: Path, record: Record, text: str) -> Card:
        column = self._request.labels
        label = read_label(record.named[column], f"{path}, line {record.line}") if column else None
        # In a table of the user's own making, two rows about one paper may say different things.
        within = digest([text.casefold()]) if self._request.text_columns else ""
        tokens = estimate_tokens(text) + 1 if text else 0
        return Card(len(self.files), Marks.of(record.citation, within), tokens, label)

    def _keep(self, record: Record) -> None:
        try:
            pickle.dump(record, self._disk)
            self._disk.flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep a working copy in {tempfile.gettempdir()}: {error.strerror}. "
                "Make room there, or set TMPDIR to another folder."
            ) from None

    def _link_duplicates(self) -> None:
        """The first copy that has an abstract stands for its group, with the kindest label."""
        groups = find_groups([card.marks for card in self.cards])
        voted: dict[int, int] = {}
        for index, group in enumerate(groups):
            if self.cards[index].tokens:
                voted.setdefault(group, index)
        for card, group in zip(self.cards, groups, strict=True):
            card.original = voted.get(group, group)
            original = self.cards[card.original]
            if card.label or original.label is None:
                original.label = card.label

    def _check_named_columns(self) -> None:
        request = self._request
        if request.labels and all(card.label is None for card in self.cards):
            raise InputError(
                f"No record has a label under {request.labels!r}. Mark some 1 to include or 0 to "
                "exclude, or give --labels another column."
            )
        if request.text_columns and not any(card.tokens for card in self.cards):
            raise InputError("No record has any text under --text-column. Check the name.")
