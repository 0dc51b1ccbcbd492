"""The texts and files that a claim is checked against."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from medmagi.errors import InputError
from medmagi.evidence.library.readers import Record, read_file
from medmagi.language import say
from medmagi.results import Reference

MOST_CHARS = 10_000_000
MOST_DOCUMENTS = 10_000
_SKIPPED_FILES_NAMED = 20


def read_references(
    against: Sequence[str | Path], encoding: str | None, note: Callable[[str], None]
) -> list[Reference]:
    """A str is text, and a Path a file or folder. `note` is told of files that were skipped."""
    references: list[Reference] = []
    size = 0
    for record in _records(against, encoding, note):
        size += len(record["text"])
        if size > MOST_CHARS or len(references) == MOST_DOCUMENTS:
            raise InputError(
                f"There is too much to check against: the limit is {MOST_DOCUMENTS:,} documents "
                f"and {MOST_CHARS:,} characters. Name only the files that the text rests on."
            )
        references.append(Reference(**record, found_in=["library"], number=len(references) + 1))
    if not any(character.isalnum() for reference in references for character in reference.text):
        raise InputError("There is no text to check against. Name a file with --against FILE.")
    return references


def _records(
    against: Sequence[str | Path], encoding: str | None, note: Callable[[str], None]
) -> Iterator[Record]:
    if not isinstance(against, list | tuple) or not all(isinstance(a, str | Path) for a in against):
        raise InputError("What to check against must be text, a Path, or a list of them.")
    for place, item in enumerate(dict.fromkeys(against), 1):
        if isinstance(item, str):
            text = item.encode(errors="replace").decode()
            yield {"id": say("text {n}", n=place), "title": "", "text": text}
        elif (path := item.expanduser()).is_dir():
            yield from _in_folder(path, encoding, note)
        else:
            yield from read_file(path, encoding)


def _in_folder(folder: Path, encoding: str | None, note: Callable[[str], None]) -> Iterator[Record]:
    """A file named outright must be readable. In a folder, one that is not is reported."""
    skipped = []
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        try:
            yield from () if is_hidden or path.is_dir() else read_file(path, encoding)
        except InputError as error:
            skipped.append(str(error))
    if skipped:
        note(say("Files skipped in {folder}: {n}.", folder=folder, n=len(skipped)))
    for reason in skipped[:_SKIPPED_FILES_NAMED]:
        note(reason)
