"""Runs `dedupe`: reads search exports, and writes one file with the duplicates marked."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from medmagi.core.language import current_language, say
from medmagi.errors import InputError
from medmagi.files.citations.reading import NamedColumns
from medmagi.files.citations.record import Record, people
from medmagi.files.citations.writing import Added, check_destination, write_records
from medmagi.files.output import Writer
from medmagi.files.tables.rows import whole_characters
from medmagi.results import Frozen, Result
from medmagi.review.decisions.reading import read_overrides
from medmagi.review.decisions.rows import DISTINCT, DUPLICATE, POSSIBLE, UNIQUE, written_by
from medmagi.review.duplicates.grouping import Duplicates, Link, find_duplicates
from medmagi.review.duplicates.normalize import Normalized
from medmagi.review.record_store import SpooledExports

_COLUMNS = (
    "decision", "reasons", "record_number", "duplicate_of", "possible_duplicate_of",
    "human_decision", "this_record", "other_record", "source_file",
)  # fmt: skip

_Overrides = Mapping[int, int | None]


@dataclass(frozen=True)
class DedupeRequest:
    files: Sequence[Path]
    out: Path
    decisions: Path | None = None
    drop: bool = False
    title_column: str | None = None
    abstract_column: str | None = None
    encoding: str | None = None


class DuplicatePair(Frozen):
    """Records are numbered from 1, through all the files in their order."""

    record: int
    of: int
    """The copy that is kept."""
    reason: str
    citations: tuple[str, str]


class Deduplication(Result):
    """read = kept + duplicates. The possible duplicates are among those kept."""

    out: str
    read: int
    kept: int
    databases: dict[str, int]
    """The records read from each, or from each file that names none."""
    duplicates: list[DuplicatePair]
    possible: list[DuplicatePair]
    decided: int
    """The records that a person ruled on."""
    dropped: bool
    """Whether the duplicates were left out of the file."""


class _Card(NamedTuple):
    """The little about a record that stays in memory."""

    file: Path
    title: str
    reference: str
    """Its title and where it appeared, on one line."""
    normalized: Normalized
    has_abstract: bool


def dedupe(request: DedupeRequest, home: Path) -> Deduplication:
    if not request.files:
        raise InputError(say("There is no file to read. Name a search export."))
    check_destination(request.out, request.files)
    with closing(SpooledExports()) as spool:
        cards, notes = list(_read(request, spool)), spool.notes
        overrides = _overrides(request, [card.title for card in cards])
        preferred = {index for index, card in enumerate(cards) if card.has_abstract}
        found = find_duplicates(
            [card.normalized for card in cards], preferred=preferred, overrides=overrides
        )
        written = [i for i in range(len(cards)) if not (request.drop and i in found.merged)]
        rows = (_row(index, cards, found, overrides) for index in written)
        renamed = write_records(
            request.out,
            lambda: map(spool.record, written),
            rows,
            _COLUMNS,
            Writer(home, "dedupe", notes.append, request.encoding),
            numbers=(index + 1 for index in written),
        )
    notes += (
        say("Your column {name} is kept. Ours is called {ours}.", name=name, ours=ours)
        for name, ours in renamed.items()
    )
    return Deduplication(
        language=current_language(),
        notes=notes,
        out=str(request.out),
        read=len(cards),
        kept=len(cards) - len(found.merged),
        databases=spool.databases,
        duplicates=[_pair(index, link, cards) for index, link in found.merged.items()],
        possible=[_pair(index, link, cards) for index, link in found.possible.items()],
        decided=len(overrides),
        dropped=request.drop,
    )


def _read(request: DedupeRequest, spool: SpooledExports) -> Iterator[_Card]:
    if len({path.resolve() for path in request.files}) < len(request.files):
        raise InputError(say("A file is named twice, which would spoil the counts. Name it once."))
    fix = say("Say which to use with --title-column.")
    wanted = NamedColumns(request.title_column, request.abstract_column, {}, False, fix)
    for path in request.files:
        for record in spool.read(path, str(path), wanted, request.encoding):
            title, reference = map(whole_characters, (record.title, _reference(record)))
            yield _Card(path, title, reference, Normalized.of(record), bool(record.abstract))


def _overrides(request: DedupeRequest, titles: Sequence[str]) -> _Overrides:
    """What a person typed into the file that is about to be replaced is not lost with it."""
    try:
        earlier = written_by(request.out, request.encoding)
    except InputError:
        earlier = None  # the writer keeps whatever it is
    if earlier == "screen":
        raise InputError(
            say(
                "{path} holds a screening and its decisions. Choose another --out.",
                path=request.out,
            )
        )
    typed = read_overrides(request.out, titles, request.encoding) if earlier else {}
    given = read_overrides(request.decisions, titles, request.encoding) if request.decisions else {}
    is_elsewhere = request.decisions and request.decisions.resolve() != request.out.resolve()
    unsaved = (o for index, o in typed.items() if not (is_elsewhere and index in given))
    if request.drop and any(other is not None for other in unsaved):
        raise InputError(
            say(
                "--drop would remove your own decisions from {path}. "
                "Give that file to --decisions, and choose another --out.",
                path=request.out,
            )
        )
    return typed | given


def _row(index: int, cards: Sequence[_Card], found: Duplicates, overrides: _Overrides) -> Added:
    merged, possible = found.merged.get(index), found.possible.get(index)
    link = merged or possible
    manual = DISTINCT if overrides.get(index) is None else DUPLICATE
    # Of two records that a person called duplicates of each other, one is kept.
    is_manual = index in overrides and (manual == DISTINCT or merged)
    return {
        "decision": DUPLICATE if merged else POSSIBLE if possible else UNIQUE,
        "reasons": link.reason if link else "",
        "record_number": index + 1,
        "duplicate_of": merged.other + 1 if merged else "",
        "possible_duplicate_of": possible.other + 1 if possible else "",
        "human_decision": manual if is_manual else "",
        # Side by side, since the other may be a thousand rows away and in other columns.
        "this_record": cards[index].reference if link else "",
        "other_record": cards[link.other].reference if link else "",
        "source_file": str(cards[index].file),
    }


def _reference(record: Record) -> str:
    """With no "|", which parts the fields of our note in RIS."""
    issue = record.issue and f"({record.issue})"
    place = ":".join(filter(None, (record.volume + issue, record.pages)))
    number = record.doi or record.registration
    parts = [*people(record.authors)[:1], record.year, record.journal, place, number]
    text = " — ".join(filter(None, (record.title, " ".join(parts).strip())))
    return " ".join(text.replace("|", "/").split())


def _pair(index: int, link: Link, cards: Sequence[_Card]) -> DuplicatePair:
    citations = cards[index].reference, cards[link.other].reference
    return DuplicatePair(
        record=index + 1, of=link.other + 1, reason=link.reason, citations=citations
    )
