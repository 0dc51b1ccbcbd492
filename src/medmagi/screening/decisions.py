"""A person's decisions, read from a file.

Our own output holds the panel's decisions too. They must never come back as a person's.
"""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from medmagi.core.language import japanese_messages, say
from medmagi.errors import InputError
from medmagi.screening.choices import Choice, Said
from medmagi.screening.finding import Finder
from medmagi.screening.labels import read_label
from medmagi.screening.marked_files import Marked, marked_rows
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
    return _choices(path, marked_rows(path, encoding), review, only_edits=False)


def edits_in(out: Path, review: Review) -> dict[int, Choice]:
    """What a person typed into an earlier output, which is about to be replaced."""

    def our_rows() -> Iterator[Marked]:
        try:
            for row in marked_rows(out, None):
                if not row.fields.get("panel_decision"):
                    return
                yield row
        except InputError:
            return  # it is no output of ours

    return _choices(out, our_rows(), review, only_edits=True) if out.exists() else {}


def _choices(
    path: Path, rows: Iterator[Marked], review: Review, *, only_edits: bool
) -> dict[int, Choice]:
    finder, choices, lines = Finder(review), dict[int, Choice](), dict[int, int]()
    for row in rows:
        where = say("{path}, line {line}", path=path, line=row.line)
        if not (words := _persons_words(row.fields, where)):
            continue
        if only_edits and _is_as_we_wrote_it(row.fields) and not _is_forgotten(row, finder, review):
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
    return {i: c for i, c in choices.items() if not c.says_the_same_as(review.choice(i))}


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
    index = finder.numbered(_number(row.fields.get("record_number", "")) or 0, row.cited)
    if index is None:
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
    number = _number(row.fields.get("record_number", ""))
    if number is not None and (index := finder.numbered(number, row.cited)) is not None:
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
    digits = unicodedata.normalize("NFKC", text).removesuffix(".0").removesuffix(".00")
    digits = digits.replace(",", "").strip("#' ")
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None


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
    try:
        return review.choice_for(index, words[0], of=number and number - 1, note=note)
    except InputError as error:
        advice = say("Put its number in a column named duplicate_of.")
        raise InputError(f"{where}: {error} {advice}") from None
