"""Reads the rows of a file of decisions: an output of `screen` or `dedupe`, or a user's table.

An output holds medmagi's own decisions too. They must never come back as a person's.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.fields import COLUMN_NAMES
from medmagi.files.citations.reading import NamedColumns, export_format, read_records
from medmagi.files.citations.record import Record, unwrapped
from medmagi.files.citations.writing import KEYWORD
from medmagi.files.tables.opening import Column, Row, Table, name_key, open_table
from medmagi.files.tables.rows import listing
from medmagi.review.decisions.choice import MEANING_OF, Said, plain_word, read_label

UNIQUE, POSSIBLE, DUPLICATE, DISTINCT = "unique", "possible duplicate", "duplicate", "distinct"
_PANEL_WORDS = ("include", "exclude", "review", "duplicate")
_FIELDS = {
    "decision": ("decision", "label", "included", "include", "asreview label", "判定", "採否"),
    "human_decision": ("human_decision", "my decision"),
    "human_note": ("human_note",),
    "panel_decision": ("panel_decision",),
    "decided_by": ("decided_by",),
    "record_number": ("record_number", "レコード番号"),
    "duplicate_of": ("duplicate_of",),
    "not_duplicate_of": ("not_duplicate_of",),
    "possible_duplicate_of": ("possible_duplicate_of",),
    "votes": ("votes",),
    "reasons": ("reasons",),
}
_FIELD = re.compile(r"\| (\w+): ([^|]*?)(?= \||$)")
_GUARD = re.compile(r"^'(?=[-+@=＝])")  # put before whatever a spreadsheet would run
_CITED = ("title", "year", "doi", "pmid")
_ROWS_THAT_TELL = 200


@dataclass(frozen=True)
class MarkedRow:
    path: Path
    line: int
    cited: Record
    fields: dict[str, str]
    """By the names of our own columns. One that the file lacks is left out."""

    @property
    def where(self) -> str:
        return say("{path}, line {line}", path=self.path, line=self.line)

    def has(self, *names: str) -> bool:
        """Whether any of these cells is filled in."""
        return any(map(self.fields.get, names))

    def word(self, name: str) -> str:
        return plain_word(self.fields.get(name, ""))

    def number(self, name: str) -> int | None:
        """As a spreadsheet may show it: 1200, 1,200, 1200.0 or 1.2E+03."""
        try:
            number = float(self.word(name).replace(",", "").strip("#' "))
        except ValueError:
            return None
        return int(number) if number.is_integer() else None

    @property
    def is_unedited(self) -> bool:
        """Whether its decision is as `screen` wrote it."""
        final, human = self.fields.get("decision"), self.fields.get("human_decision")
        if self.fields.get("decided_by") == "person":
            return final == human
        return not human and (not final or final in (self.panel_words() or _PANEL_WORDS))

    def screening_words(self, *, is_ours: bool) -> list[Said]:
        """The person's decision. Two, where the two columns that they can type in differ."""
        fields, final, human = self.fields, self._said("decision"), self._said("human_decision")
        if fields.get("decided_by") == "person":
            if final != human and fields.keys() >= {"decision", "human_decision"}:
                return [human or "undo", final or "undo"]
            return [final or human or "undo"]
        # With the panel's columns deleted, nothing under decision can be known for a person's.
        is_ours = is_ours or fields.keys() >= {"record_number", "human_decision"}
        edited = None if final in (self.panel_words() or _PANEL_WORDS * is_ours) else final
        words: list[Said] = list(dict.fromkeys(word for word in (human, edited) if word))
        return ["distinct"] if self.has("not_duplicate_of") and not words else words

    def dedupe_word(self) -> str:
        """The person's decision in an output of `dedupe`: an edit, or else their own column."""
        written = UNIQUE
        if self.fields.get("reasons", self.has("duplicate_of", "possible_duplicate_of")):
            written = POSSIBLE if self.has("possible_duplicate_of") else DUPLICATE
        if (word := self.word("decision")) not in ("", written, POSSIBLE):
            return word
        is_numbered = written != DUPLICATE and self.has("duplicate_of")
        return DUPLICATE if is_numbered else self.word("human_decision")

    def panel_words(self) -> Collection[str]:
        """What the panel may have decided, as far as the row tells. Empty if it does not tell."""
        if written := self.fields.get("panel_decision"):
            return [written]
        if "votes" not in self.fields:
            return []
        # A user may delete that column, and the first release wrote none. The reasons then tell
        # by their shape: a doubt comes first, and only it has neither a colon nor a copy's number.
        first = self.fields.get("reasons", "").partition(" | ")[0]
        original = self.fields.get("duplicate_of") or ":"
        if first and not any(mark in first for mark in (":", "：", f" {original}")):
            return ["review"]
        if not self.has("votes"):
            return ["duplicate"] if first else ["review", "duplicate"]
        votes = Counter(vote.rpartition(": ")[2] for vote in self.fields["votes"].split("; "))
        leading = {"yes": "include", "no": "exclude"}.get(votes.most_common(1)[0][0], "review")
        # With no reasons, nothing tells whether --majority held, or the seats were of one model.
        return [leading] if first or set(votes) == {"yes"} else [leading, "review"]

    def _said(self, name: str) -> Said | None:
        if (word := self.word(name)) in MEANING_OF or word == POSSIBLE:
            return MEANING_OF.get(word)
        try:
            label = read_label(word, "")
        except InputError:
            raise InputError(
                say(
                    "{where}: the decision {word} is not understood. Write include, exclude, "
                    "review, duplicate, distinct or undo, or leave it empty.",
                    where=self.where,
                    word=repr(self.fields[name][:40]),
                )
            ) from None
        return None if label is None else "include" if label else "exclude"


class NoDecisionColumn(InputError):
    """A table that has no place for a decision."""


def marked_rows(path: Path, encoding: str | None) -> Iterator[MarkedRow]:
    if export_format(path, encoding):
        for record in read_records(path, NamedColumns(needs_abstract=False), encoding):
            yield MarkedRow(path, record.line, record, _tagged_fields(record))
        return
    names = [name for usual in _FIELDS.values() for name in usual]
    with open_table(path, [*names, *_CITED], encoding) as table:
        columns = {field: found for field in _FIELDS if (found := _columns(table, field))}
        if not columns.keys() & {"decision", "human_decision"}:
            raise NoDecisionColumn(
                say(
                    "{path} has no decision column. Its columns are: {names}. Name the one with "
                    "your decisions “decision”.",
                    path=path,
                    names=listing(column.name for column in table.columns),
                )
            )
        cited = {part: _named(table, COLUMN_NAMES[part]) for part in _CITED}
        for row in table.rows:
            yield MarkedRow(path, row.line, Record.of(**_texts(row, cited)), _texts(row, columns))


def written_by(path: Path, encoding: str | None) -> Literal["screen", "dedupe", "either"] | None:
    """By its words, since the user may have deleted any column. None if it is no output of ours.

    Raises InputError if it cannot be read.
    """
    try:
        rows = [row.fields for row in islice(marked_rows(path, encoding), _ROWS_THAT_TELL)]
    except NoDecisionColumn:
        return None
    if not any(row.keys() & {"record_number", "human_decision", "votes"} for row in rows):
        return None
    words = Counter(row.get("decision") for row in rows)
    lead = words["include"] + words["exclude"] + words["review"] - words["unique"]
    return "screen" if lead > 0 else "dedupe" if lead < 0 else "either"


def is_spoilt_copy(copy: str, title: str) -> bool:
    """Excel's plain CSV has "?", or a look-alike, for each letter that its code page lacks."""
    return len(copy) == len(title) and all(
        given == own
        or (not own.isascii() and (given == "?" or unicodedata.east_asian_width(own) != "W"))
        for given, own in zip(copy, title, strict=True)
    )


def _texts(row: Row, columns: dict[str, list[Column]]) -> dict[str, str]:
    return {name: _GUARD.sub("", row.text(found)) for name, found in columns.items()}


def _columns(table: Table, field: str) -> list[Column]:
    """Where the input had such a column, ours is the last of medmagi_NAME, medmagi_NAME_2..."""
    ours = re.compile(rf"medmagi{name_key(field)}\d*")
    prefixed = [column for column in table.columns if ours.fullmatch(name_key(column.name))]
    # A column that the user adds may differ from ours only in its case.
    exact = [column for column in table.columns if column.name == field]
    if not prefixed and len(exact) == 1 and "record_number" in (c.name for c in table.columns):
        return exact
    return prefixed[-1:] or next(filter(None, map(table.find, _FIELDS[field])), [])


def _named(table: Table, names: tuple[str, ...]) -> list[Column]:
    return [c for name in names for c in table.columns if name_key(c.name) == name_key(name)]


def _fields_in(note: str) -> dict[str, str]:
    """A seat's reason may imitate a field, so a person's are looked for only after the reasons."""
    panels, mark, rest = note.replace("medmagi", "|", 1).rpartition(" | record_number: ")
    rest, _, human_note = (mark + rest).partition(" | human_note: ")
    first = dict(reversed(_FIELD.findall(panels)))
    fields = {name: first[name] for name in ("decision", "votes", "reasons") if name in first}
    return fields | dict(_FIELD.findall(rest)) | ({"human_note": human_note} if human_note else {})


def _tagged_fields(record: Record) -> dict[str, str]:
    """The note says what we wrote, and the keyword is what a reference manager lets one edit."""
    notes = [unwrapped(value) for _, value in record.tags if value.startswith("medmagi decision:")]
    fields = _fields_in("".join(notes[-1:]))
    if fields.get("decision") in _PANEL_WORDS:
        fields.setdefault("panel_decision", fields["decision"])  # the first release wrote none
    keywords = [
        word.strip().removeprefix(KEYWORD)
        for _, value in record.tags
        for word in re.split(r"[;,\n]", value)
        if word.strip().startswith(KEYWORD)
    ]
    added = [word for word in keywords if word != fields.get("decision")]
    return fields | {"decision": (added or keywords or [""])[0]}
