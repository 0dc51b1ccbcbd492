"""A person's decisions, read from a file.

Our own output holds the panel's decisions too. They must never come back as a person's.
"""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import get_args

from medmagi.core.language import say, speaking
from medmagi.errors import InputError
from medmagi.results import Language
from medmagi.review.decisions.choices import Choice, Said
from medmagi.review.decisions.finding import Finder
from medmagi.review.decisions.labels import read_label
from medmagi.review.marked_files import Marked, marked_rows, written_by
from medmagi.review.screening.review import Review
from medmagi.review.screening.verdicts import Decided, Doubt, doubt_in_words

_WORDS: dict[Said, tuple[str, ...]] = {
    "review": ("review", "maybe", "unsure", "unclear", "?", "△", "保留", "要確認"),
    "duplicate": ("duplicate", "重複"),
    "distinct": ("distinct", "unique", "not duplicate", "not a duplicate", "重複ではない"),
    "undo": ("undo", "panel", "取消", "取り消し"),
}
_ANY_WORD = get_args(Decided)


def read_decisions(path: Path, review: Review, encoding: str | None) -> dict[int, Choice]:
    """Those that change anything. All of the file is understood, or none of it is taken."""
    return _choices(path, marked_rows(path, encoding), review, only_edits=False)


def edits_in(out: Path, review: Review, encoding: str | None) -> dict[int, Choice] | None:
    """What a person typed into an output that is about to be replaced. None if it is unreadable."""
    if not (out.exists() and out.stat().st_size):
        return {}
    try:
        if written_by(out, encoding) in (None, "dedupe"):
            return {}
        rows = [row for row in marked_rows(out, encoding) if _is_marked(row.fields)]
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
        words = _persons_words(row.fields, where, is_ours=only_edits)
        is_old = only_edits and _is_as_we_wrote_it(row.fields)
        if not words or (is_old and not _is_forgotten(row, finder, review)):
            noted |= _new_note(row, finder, review)
            continue
        index = _index_of(row, finder, where)
        if _was_shown_as_a_paper(row.fields):
            # It may have been merged since, and to decide a copy would undo that.
            index = review.duplicates.original(index) if words != ["duplicate"] else index
        if (choice := _choice(row, words, index, review, where, path)) is None:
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
    panels = _panels_words(fields)
    return bool(panels) and "duplicate" not in panels and not fields.get("not_duplicate_of")


def _is_as_we_wrote_it(fields: dict[str, str]) -> bool:
    final, human = fields.get("decision"), fields.get("human_decision")
    if fields.get("decided_by") == "person":
        return final == human
    return not human and (not final or final in (_panels_words(fields) or _ANY_WORD))


def _is_forgotten(row: Marked, finder: Finder, review: Review) -> bool:
    """After --no-save, say. Otherwise the store knows of it, or of a later one."""
    if (index := _numbered(row, finder)) is None:
        return False
    return not any(review.choice(each).made for each in (index, review.duplicates.original(index)))


def _persons_words(fields: dict[str, str], where: str, *, is_ours: bool) -> list[Said]:
    """Two words, where a person has two columns to type in and they differ."""
    final, human = (_said(fields.get(name, ""), where) for name in ("decision", "human_decision"))
    if fields.get("decided_by") == "person":
        if final != human and fields.keys() >= {"decision", "human_decision"}:
            return [human or "undo", final or "undo"]
        return [final or human or "undo"]
    # With the panel's columns deleted, nothing under decision can be known for a person's.
    is_ours = is_ours or fields.keys() >= {"record_number", "human_decision"}
    edited = None if final in (_panels_words(fields) or _ANY_WORD * is_ours) else final
    words: list[Said] = list(dict.fromkeys(word for word in (human, edited) if word))
    return ["distinct"] if fields.get("not_duplicate_of") and not words else words


def _panels_words(fields: dict[str, str]) -> Collection[str]:
    """What the panel may have decided, as far as the row tells. Empty if it does not tell."""
    if written := fields.get("panel_decision"):
        return [written]
    # The first release wrote no such column, and a user may delete it.
    if "votes" not in fields:
        return []
    if not fields["votes"]:
        if reasons := fields.get("reasons"):
            return ["review" if reasons.startswith(_doubts()) else "duplicate"]
        return ["review", "duplicate"]
    if fields.get("reasons", "").startswith(_doubts()):
        return ["review"]
    votes = Counter(vote.rpartition(": ")[2] for vote in fields["votes"].split("; "))
    leading = {"yes": "include", "no": "exclude"}.get(votes.most_common(1)[0][0], "review")
    # Only the reasons tell whether --majority held, and whether the seats were of one model.
    return [leading] if fields.get("reasons") or set(votes) == {"yes"} else [leading, "review"]


@cache
def _doubts() -> tuple[str, ...]:
    """How the reasons of a record that the panel left for review begin, in any language."""
    texts: list[str] = []
    for language in get_args(Language):
        with speaking(language):
            texts += map(doubt_in_words, get_args(Doubt))
    return tuple(texts)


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
    row: Marked, words: list[Said], index: int, review: Review, where: str, path: Path
) -> Choice | None:
    if len(words) > 1 and row.fields.get("decided_by", "person") == "person":
        # We wrote the same word in both, so the edit is the one that we do not hold.
        held = review.choice(index)
        own = "duplicate" if held.duplicate_of else held.decision or "undo"
        if own in words and held.made > path.stat().st_mtime_ns:
            return None  # it was taken from this very file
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
