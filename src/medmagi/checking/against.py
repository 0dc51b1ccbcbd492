"""The texts and files that a claim is checked against."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from medmagi.core.language import say
from medmagi.core.paths import from_home
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.evidence.library.editions import as_superseded, superseded
from medmagi.evidence.library.files import find_files
from medmagi.evidence.library.revisions import file_order, standing
from medmagi.files.documents.entries import Entry, Gap, Revision, document_of
from medmagi.files.documents.opening import read_entries
from medmagi.results import Document, Reference

MOST_CHARS = 10_000_000
MOST_DOCUMENTS = 10_000
_SKIPPED_FILES_NAMED = 20


class _TooMuch(InputError):
    """Unlike a file that cannot be read, this ends the reading of a folder."""


def read_references(
    against: Sequence[str | Path], settings: Settings, note: Callable[[str], None]
) -> list[Reference]:
    """A str is text, and a Path a file or folder. `note` is told of files that were skipped."""
    if not isinstance(against, list | tuple) or not all(isinstance(a, str | Path) for a in against):
        raise InputError(say("What to check against must be text, a Path, or a list of them."))
    documents = _Documents(settings, note)
    for place, item in enumerate(dict.fromkeys(against), 1):
        if isinstance(item, str):
            documents.add_text(say("text {n}", n=place), item)
        elif os.path.isdir(path := from_home(item)):  # noqa: PTH112 - no error at a long name
            documents.add_folder(path)
        else:
            documents.add_file(path, path.name)
    records = list(standing(documents.entries))
    for place, _ in superseded(records):
        records[place] = as_superseded(records[place])
    references = [
        Reference(**dict(record), number=number) for number, record in enumerate(records, 1)
    ]
    if not any(character.isalnum() for reference in references for character in reference.text):
        raise InputError(
            say("There is no text to check against. Give some, or in a terminal --against FILE.")
        )
    return references


class _Documents:
    def __init__(self, settings: Settings, note: Callable[[str], None]) -> None:
        self._settings, self._note = settings, note
        self._chars = 0
        self.entries: list[Document | Revision] = []

    def add_text(self, name: str, text: str) -> None:
        whole = text.encode(errors="replace").decode()
        self._add([Document(id=name, found_in=["library"], title="", text=whole)])

    def add_file(self, path: Path, name: str) -> None:
        self._add(read_entries(path, name, self._settings.encoding))

    def add_folder(self, folder: Path) -> None:
        """A file named outright must be readable. In a folder, one that is not is reported."""
        skipped = []
        files = find_files([folder], None, self._settings.home)
        for file in sorted(files, key=lambda file: file_order(file.name)):
            try:
                self.add_file(Path(file.path), file.name)
            except _TooMuch:
                raise
            except InputError as error:
                skipped.append(str(error))
        if skipped:
            self._note(say("Files skipped in {folder}: {n}.", folder=folder, n=len(skipped)))
        for reason in skipped[:_SKIPPED_FILES_NAMED]:
            self._note(reason)

    def _add(self, entries: Iterable[Entry]) -> None:
        """All of them or, if reading fails, none."""
        read: list[Document | Revision] = []
        chars = self._chars
        for entry in entries:
            if isinstance(entry, Gap):
                self._note(entry.message)
                continue
            read.append(entry)
            chars += len(record.text) if (record := document_of(entry)) else 0
            if chars > MOST_CHARS or len(self.entries) + len(read) > MOST_DOCUMENTS:
                raise _TooMuch(
                    say(
                        "There is too much to check against: the limit is {documents:,} documents "
                        "and {characters:,} characters. Name only the files that the text rests "
                        "on.",
                        documents=MOST_DOCUMENTS,
                        characters=MOST_CHARS,
                    )
                )
        self.entries += read
        self._chars = chars
