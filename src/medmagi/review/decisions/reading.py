"""Turns a file's rows into decisions on records. All of a file is understood, or none is taken."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.rows import letters_of
from medmagi.review.decisions.choice import MEANING_OF, Choice, Said
from medmagi.review.decisions.rows import MarkedRow, is_spoilt_copy, marked_rows, written_by
from medmagi.review.decisions.state import Decisions, RecordFinder


def read_decisions(path: Path, held: Decisions, encoding: str | None) -> dict[int, Choice]:
    """Those that change anything."""
    return _choices(marked_rows(path, encoding), held, only_edits=False)


def read_edits(out: Path, held: Decisions, encoding: str | None) -> dict[int, Choice] | None:
    """What a person typed into an output that is about to be replaced. None if it is unreadable."""
    if not (out.exists() and out.stat().st_size):
        return {}
    typed = ("human_decision", "human_note", "not_duplicate_of")
    try:
        if written_by(out, encoding) in (None, "dedupe"):
            return {}
        rows = [r for r in marked_rows(out, encoding) if r.has(*typed) or not r.is_unedited]
    except InputError:
        return None
    return _choices(rows, held, only_edits=True)


def read_overrides(
    path: Path, titles: Sequence[str], encoding: str | None
) -> dict[int, int | None]:
    """For `dedupe`: the record that each one repeats, or None for one that is distinct.

    `dedupe` stores nothing, so the numbers must still be those of the records.
    """
    overrides: dict[int, int | None] = {}
    for row in marked_rows(path, encoding):
        if not (word := row.dedupe_word()):
            continue
        if (said := MEANING_OF.get(word)) not in ("duplicate", "distinct"):
            raise InputError(
                say(
                    "{where}: {word} is not understood. Write duplicate or distinct.",
                    where=row.where,
                    word=repr(word[:40]),
                )
            )
        index = (row.number("record_number") or 0) - 1
        if not (0 <= index < len(titles) and _is_the_title(row.cited.title, titles[index])):
            raise InputError(
                say(
                    "{where}: its record_number and title are not those of a record in these "
                    "files. Name the same files in the same order, or choose another --out.",
                    where=row.where,
                )
            )
        named = "duplicate_of" if row.has("duplicate_of") else "possible_duplicate_of"
        other = (row.number(named) or 0) - 1
        if said == "duplicate" and (other == index or not 0 <= other < len(titles)):
            raise _of_which_record(row)
        overrides[index] = other if said == "duplicate" else None
    return overrides


def _is_the_title(given: str, title: str) -> bool:
    return letters_of(given) in ("", letters_of(title)) or is_spoilt_copy(given, title)


def _of_which_record(row: MarkedRow) -> InputError:
    return InputError(
        say(
            "{where}: a duplicate of which record? Put its number under duplicate_of.",
            where=row.where,
        )
    )


def _choices(rows: Iterable[MarkedRow], held: Decisions, *, only_edits: bool) -> dict[int, Choice]:
    finder, choices, lines = RecordFinder(held), dict[int, Choice](), dict[int, int]()
    noted: dict[int, Choice] = {}
    for row in rows:
        words = row.screening_words(is_ours=only_edits)
        if not (words or row.has("human_note")):
            continue
        index = finder.numbered(row.number("record_number") or 0, row.cited)
        is_old = only_edits and not _is_forgotten(index, held)
        if index is not None:
            row = _with_latest_note(row, index, held)
            is_old = is_old or held.was_written(index, row.word("human_decision"))
        if not words or (is_old and row.is_unedited):
            if row.has("human_note") and index is not None:
                noted[index] = held.choice(index).with_note(row.fields["human_note"])
            continue
        index = _only_paper(row, finder) if index is None else index
        if words != ["duplicate"] and _was_shown_as_a_paper(row):
            # It may have been merged since, and to decide a copy would undo that.
            index = held.duplicates.original(index)
        if (choice := _choice(row, words, index, held)) is None:
            continue
        other = choices.get(index, choice)
        if (choice.decision, choice.duplicate_of) != (other.decision, other.duplicate_of):
            raise InputError(
                say(
                    "{where}: line {other} decides the same record otherwise. Keep one of the two.",
                    where=row.where,
                    other=lines[index],
                )
            )
        choices[index], lines[index] = choice, row.line
    return {i: c for i, c in (noted | choices).items() if not c.says_the_same_as(held.choice(i))}


def _with_latest_note(row: MarkedRow, index: int, held: Decisions) -> MarkedRow:
    """A cell that is as it was written must not undo a note that was made since."""
    own, latest = row.fields.get("human_note", ""), held.choice(index).note
    is_as_written = held.was_written(index, own) if own else not held.was_written(index, latest)
    return replace(row, fields=row.fields | {"human_note": latest}) if is_as_written else row


def _was_shown_as_a_paper(row: MarkedRow) -> bool:
    words = row.panel_words()
    return bool(words) and "duplicate" not in words and not row.has("not_duplicate_of")


def _is_forgotten(index: int | None, held: Decisions) -> bool:
    """After --no-save, say. Otherwise the store knows of it, or of a later one."""
    if index is None:
        return False
    return not any(held.choice(each).made for each in (index, held.duplicates.original(index)))


def _only_paper(row: MarkedRow, finder: RecordFinder) -> int:
    if len(papers := finder.papers(row.cited)) == 1:
        return papers[0]
    if papers:
        raise InputError(
            say(
                "{where}: records {numbers} all fit. Say which in a column named record_number.",
                where=row.where,
                numbers=", ".join(str(index + 1) for index in papers[:10]),
            )
        )
    raise InputError(
        say(
            "{where}: no record that is being screened has this record_number, PMID, DOI or title. "
            "Correct the row or remove it.",
            where=row.where,
        )
    )


def _choice(row: MarkedRow, words: list[Said], index: int, held: Decisions) -> Choice | None:
    """None where the row asks for what is so already."""
    earlier, merged = held.choice(index), held.duplicates.merged
    if len(words) > 1 and row.fields.get("decided_by", "person") == "person":
        # We wrote the same word in both, so the edit is the one that we do not hold.
        own = "duplicate" if earlier.duplicate_of else earlier.decision or "undo"
        if own in words and earlier.made > row.path.stat().st_mtime_ns:
            return None  # it was taken from this very file
        words = [word for word in words if word != own and earlier.says_something] or words
    if len(words) > 1:
        raise InputError(
            say("{where}: decision and human_decision differ. Make them the same.", where=row.where)
        )
    [said] = words
    if said == "distinct" and not (index in merged or index in held.duplicates.possible):
        return None
    if said == "duplicate" and index in merged:
        return None
    # With no number a row means its paper, whose copies may be set aside already.
    means_a_copy = said == "duplicate" and not row.has("record_number")
    if means_a_copy and any(link.other == index for link in merged.values()):
        return None
    number, note = row.number("duplicate_of"), row.fields.get("human_note", earlier.note)
    apart = row.has("not_duplicate_of")
    try:
        return held.choice_for(index, said, of=number and number - 1, note=note, apart=apart)
    except InputError:
        raise _of_which_record(row) from None
