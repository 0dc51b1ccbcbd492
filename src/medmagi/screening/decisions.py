"""A person's decisions, read from a file.

Our own output holds the panel's decisions too. They must never come back as a person's.
"""

import unicodedata
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from medmagi.core.language import japanese_messages, say
from medmagi.errors import InputError
from medmagi.screening.choices import Choice, Said
from medmagi.screening.finding import Finder
from medmagi.screening.labels import read_label
from medmagi.screening.marked_files import Marked, Unmarked, marked_rows
from medmagi.screening.review import Review

_WORDS: dict[Said, tuple[str, ...]] = {
    "review": ("review", "maybe", "unsure", "unclear", "?", "△", "保留", "要確認"),
    "duplicate": ("duplicate", "重複"),
    "distinct": ("distinct", "unique", "not duplicate", "not a duplicate", "重複ではない"),
    "undo": ("undo", "panel", "取消", "取り消し"),
}
_ONE_MODEL = "Voted no, but by one model only"


def read_decisions(path: Path, review: Review, encoding: str | None) -> dict[int, Choice]:
    """Those that change anything. All of the file is understood, or none of it is taken."""
    try:
        return _choices(path, marked_rows(path, encoding), review, only_edits=False)
    except InputError as error:
        if not isinstance(error.__context__, UnicodeError):
            raise
    message = say(
        "{path} is not UTF-8 text. Save it again as an Excel workbook or as CSV UTF-8.", path=path
    )
    other_way = say("Or name its encoding with --encoding, which holds for the exports too.")
    raise InputError(message if review.request.screening_id else f"{message} {other_way}")


def edits_in(out: Path, review: Review) -> dict[int, Choice] | None:
    """What a person typed into an output that is about to be replaced. None if it is unreadable."""
    if not (out.exists() and out.stat().st_size):
        return {}
    try:
        ours = takewhile(lambda row: "panel_decision" in row.fields, marked_rows(out, None))
        rows = [row for row in ours if _is_marked(row.fields)]
    except Unmarked:
        return {}
    except InputError:
        return None
    return _choices(out, rows, review, only_edits=True)


def _is_marked(fields: dict[str, str]) -> bool:
    typed = (fields.get(name) for name in ("human_decision", "human_note", "not_duplicate_of"))
    return any(typed) or not _is_as_we_wrote_it(fields)


def _choices(
    path: Path, rows: Iterable[Marked], review: Review, *, only_edits: bool
) -> dict[int, Choice]:
    finder, choices, lines = Finder(review), dict[int, Choice](), dict[int, int]()
    noted: dict[int, Choice] = {}
    for row in rows:
        where = say("{path}, line {line}", path=path, line=row.line)
        words = _persons_words(row.fields, where)
        is_old = only_edits and _is_as_we_wrote_it(row.fields)
        if not words or (is_old and not _is_forgotten(row, finder, review)):
            noted |= _new_note(row, finder, review)
            continue
        index = _index_of(row, finder, where)
        if _was_shown_as_a_paper(row.fields):
            # It may have been merged since, and to decide a copy would undo that.
            index = review.duplicates.original(index) if words != ["duplicate"] else index
        if (choice := _choice(row, words, index, review, where)) is None:
            continue
        if index in choices and _gist(choice) != _gist(choices[index]):
            raise InputError(
                say(
                    "{where}: line {other} decides the same record otherwise. Keep one of the two.",
                    where=where,
                    other=lines[index],
                )
            )
        choices[index], lines[index] = choice, row.line
    return {i: c for i, c in (noted | choices).items() if not c.says_the_same_as(review.choice(i))}


def _new_note(row: Marked, finder: Finder, review: Review) -> dict[int, Choice]:
    """On a row whose decision stays as it is."""
    note = row.fields.get("human_note")
    if not note or (index := _numbered(row, finder)) is None:
        return {}
    return {index: review.choice(index).with_note(note)}


def _numbered(row: Marked, finder: Finder) -> int | None:
    return finder.numbered(_number(row.fields.get("record_number", "")) or 0, row.cited)


def _gist(choice: Choice) -> tuple[str | None, str | None]:
    return choice.decision, choice.duplicate_of


def _was_shown_as_a_paper(fields: dict[str, str]) -> bool:
    return _panels_word(fields) not in (None, "duplicate") and not fields.get("not_duplicate_of")


def _is_as_we_wrote_it(fields: dict[str, str]) -> bool:
    final, human = fields.get("decision"), fields.get("human_decision")
    if fields.get("decided_by") == "person":
        return final == human
    return final == fields["panel_decision"] and not human


def _is_forgotten(row: Marked, finder: Finder, review: Review) -> bool:
    """After --no-save, say. Otherwise the store knows of it, or of a later one."""
    if (index := _numbered(row, finder)) is None:
        return False
    return not any(review.choice(each).made for each in (index, review.duplicates.original(index)))


def _persons_words(fields: dict[str, str], where: str) -> list[Said]:
    """Two words, where a person has two columns to type in and they differ."""
    final, human = (_said(fields.get(name, ""), where) for name in ("decision", "human_decision"))
    if fields.get("decided_by") == "person":
        if final != human and "human_decision" in fields:
            return [human or "undo", final or "undo"]
        return [final or "undo"]
    edited = final if final != _panels_word(fields) else None
    words: list[Said] = list(dict.fromkeys(word for word in (human, edited) if word))
    return ["distinct"] if fields.get("not_duplicate_of") and not words else words


def _panels_word(fields: dict[str, str]) -> str | None:
    if written := fields.get("panel_decision"):
        return written
    if "votes" not in fields or "reasons" not in fields:
        return None
    # The first release wrote no such column.
    if not fields["votes"]:
        return "duplicate" if fields.get("duplicate_of") else "review"
    votes = [vote.rpartition(": ")[2] for vote in fields["votes"].split("; ")]
    is_alone = fields["reasons"].startswith((_ONE_MODEL, japanese_messages()[_ONE_MODEL]))
    if is_alone or len(set(votes)) > 1:
        return "review"
    return {"yes": "include", "no": "exclude"}.get(votes[0], "review")


def _said(text: str, where: str) -> Said | None:
    word = " ".join(unicodedata.normalize("NFKC", text).lower().removesuffix(".").split())
    for said, words in _WORDS.items():
        if word in words:
            return said
    if word == "possible duplicate":
        return None
    try:
        label = read_label(word, where)
    except InputError:
        raise InputError(
            say(
                "{where}: the decision {word} is not understood. Write include, exclude, review, "
                "duplicate, distinct or undo, or leave it empty.",
                where=where,
                word=repr(text[:40]),
            )
        ) from None
    return None if label is None else "include" if label else "exclude"


def _index_of(row: Marked, finder: Finder, where: str) -> int:
    if (index := _numbered(row, finder)) is not None:
        return index
    if len(papers := finder.papers(row.cited)) == 1:
        return papers[0]
    if papers:
        raise InputError(
            say(
                "{where}: records {numbers} all fit. Say which in a column named record_number.",
                where=where,
                numbers=", ".join(str(index + 1) for index in papers[:10]),
            )
        )
    raise InputError(
        say(
            "{where}: no record that is being screened has this record_number, PMID, DOI or title. "
            "Correct the row or remove it.",
            where=where,
        )
    )


def _number(text: str) -> int | None:
    """As a spreadsheet may show it: 1200, 1,200, 1200.0 or 1.2E+03."""
    try:
        number = float(unicodedata.normalize("NFKC", text).replace(",", "").strip("#' "))
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


def _choice(
    row: Marked, words: list[Said], index: int, review: Review, where: str
) -> Choice | None:
    if len(words) > 1 and row.fields.get("decided_by") == "person":
        # We wrote the same word in both, so the edit is the one that we do not hold.
        held = review.choice(index)
        own = "duplicate" if held.duplicate_of else held.decision
        words = [word for word in words if word != own and held.says_something] or words
    if len(words) > 1:
        raise InputError(
            say("{where}: decision and human_decision differ. Make them the same.", where=where)
        )
    is_merged = index in review.duplicates.merged
    if words[0] == "distinct" and not (is_merged or index in review.duplicates.possible):
        return None
    number = _number(row.fields.get("duplicate_of", ""))
    if words[0] == "duplicate" and is_merged:
        return None
    # With no number a row means its paper, whose copies may be set aside already.
    means_a_copy = words[0] == "duplicate" and not row.fields.get("record_number")
    if means_a_copy and any(link.other == index for link in review.duplicates.merged.values()):
        return None
    note = row.fields.get("human_note", review.choice(index).note)
    compared = any(row.fields.get(n) for n in ("possible_duplicate_of", "not_duplicate_of"))
    compared = compared or bool(number)
    try:
        of = number and number - 1
        return review.choice_for(index, words[0], of=of, note=note, compared=compared)
    except InputError as error:
        advice = say("Put its number in a column named duplicate_of.")
        raise InputError(f"{where}: {error} {advice}") from None
