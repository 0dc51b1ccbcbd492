"""The workbook of the full-text stage, and the changes that a person makes in it.

A row's last cell holds a checksum of each cell that can be changed, as it was written. So only
what a person typed is taken for theirs, and an old copy undoes nothing that was decided since.
"""

from collections.abc import Iterator
from pathlib import Path

from medmagi.batch import digest
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.record import Record
from medmagi.files.citations.writing import Added, write_records
from medmagi.files.output import Writer
from medmagi.files.tables.opening import Column, open_table
from medmagi.review.decisions.choice import MEANING_OF, plain_word, read_label
from medmagi.review.full_text.judging import paper_doubt_in_words
from medmagi.review.full_text.results import SoughtReport
from medmagi.review.full_text.state import Papers
from medmagi.review.full_text.studies import short_names
from medmagi.review.screening.output import reason_of, votes_of

_DECISION, _HUMAN, _PANEL = "full_text_decision", "human_full_text", "panel_full_text"
_ID = "row_id"
# The part of a person's decision that each sets.
_EDITABLE = {
    _DECISION: "decision",
    _HUMAN: "decision",
    "reason": "reason",
    "study": "study",
    "file": "file",
    "human_note": "note",
}
_COLUMNS = (
    _DECISION, _HUMAN, "reason", "passage", "page", "study", "file", "votes", "reasons",
    _PANEL, "human_note", "record_number", _ID,
)  # fmt: skip
_A_PERSONS = "*"

Edits = dict[str, dict[str, str | None]]
"""By a record's key, the parts of its decision that were changed."""


def sheet_beside(out: Path) -> Path:
    return out.with_name(f"{out.stem}-full-text.xlsx")


def write_sheet_of(papers: Papers, path: Path, writer: Writer, *, keep: bool) -> None:
    reports = papers.reports()

    def cited() -> Iterator[Record]:
        for index, report in reports.items():
            record = papers.review.stored.record(index)
            cells = {name: getattr(record, name) for name in ("title", "authors", "year")}
            yield Record(cells={Column(k): v for k, v in (cells | {"link": report.link}).items()})

    rows = (_row(papers, index, report, path) for index, report in reports.items())
    numbers = (index + 1 for index in reports)
    write_records(path, cited, rows, _COLUMNS, writer, numbers=numbers, keep=keep)


def _row(papers: Papers, index: int, report: SoughtReport, sheet: Path) -> Added:
    choice, ballots, doubt = papers.choice(index), papers.ballots(index), papers.panel(index).doubt
    cells = {
        _DECISION: report.decision,
        _HUMAN: choice.decision or "",
        "reason": report.reason,
        "study": "; ".join(report.studies),
        "file": _seen_from(sheet, papers.folder / report.file) if report.file else "",
        "human_note": choice.note,
    }
    marks = (
        _mark(cells[name]) + _A_PERSONS * bool(getattr(choice, part))
        for name, part in _EDITABLE.items()
    )
    doubts = [paper_doubt_in_words(doubt)] if doubt else []
    return {
        **cells,
        "passage": report.passage,
        "page": report.page or "",
        "votes": votes_of(ballots),
        "reasons": " | ".join([*doubts, *map(reason_of, ballots)]),
        _PANEL: report.panel_decision,
        "record_number": index + 1,
        _ID: " ".join(["v1", papers.review.stored.cards[index].key, *marks]),
    }


def _seen_from(sheet: Path, file: Path) -> str:
    beside = sheet.resolve().parent
    return (file.relative_to(beside) if file.is_relative_to(beside) else file).as_posix()


def _mark(cell: str) -> str:
    return digest(["".join(filter(str.isprintable, plain_word(cell)))])[:6]


def read_changes(path: Path, papers: Papers, folder: Path) -> Edits:
    """All of the workbook is understood, or it raises InputError."""
    edits: Edits = {}
    for where, cells in _rows(path) if path.exists() else ():
        version, key, *marks = cells.get(_ID, "").split() or ["", ""]
        if version != "v1" or len(marks) != len(_EDITABLE):
            if any(map(cells.get, _EDITABLE)):
                raise InputError(
                    say(
                        "{where}: its row_id is missing or changed, so its record is not known. "
                        "Put that cell back, or delete the row.",
                        where=where,
                    )
                )
            continue
        # After --no-save, or on another computer, the workbook alone holds what they decided.
        is_forgotten = not papers.choice_under(key).made
        changed = {
            name: cells[name]
            for name, mark in zip(_EDITABLE, marks, strict=True)
            if name in cells
            and (_mark(cells[name]) != mark[:6] or (is_forgotten and _A_PERSONS in mark))
        }
        if _mark(cells.get(_DECISION, "")) == marks[0][:6]:
            changed.pop(_DECISION, None)
        elif _mark(cells.get(_HUMAN, "")) == marks[1][:6] and _DECISION in changed:
            changed.pop(_HUMAN, None)
        if changed:
            edit = _edit(changed, cells, where, folder, path)
            if edits.setdefault(key, edit) != edit:
                raise InputError(
                    say("{where}: another row decides the same report otherwise.", where=where)
                )
    return edits


def _edit(
    changed: dict[str, str], cells: dict[str, str], where: str, folder: Path, sheet: Path
) -> dict[str, str | None]:
    edit: dict[str, str | None] = {_EDITABLE[name]: cell for name, cell in changed.items()}
    said = {_decision(changed[name], where) for name in (_DECISION, _HUMAN) if name in changed}
    if len(said) > 1 and len(said := said - {None}) > 1:
        raise InputError(
            say(
                "{where}: full_text_decision and human_full_text differ. Make them the same.",
                where=where,
            )
        )
    if said:
        edit["decision"] = said.pop()
        edit["reason"] = (cells if edit["decision"] == "exclude" else changed).get("reason", "")
    if name := changed.get("file"):
        typed = (place / name.strip('"').replace("\\", "/") for place in (sheet.parent, folder))
        found = (file.parent.resolve() / file.name for file in typed if file.is_file())
        if not (file := next((each for each in found if each.is_relative_to(folder)), None)):
            raise InputError(
                say(
                    "{where}: {folder} has no file {name}. Correct the name, or empty the cell.",
                    where=where,
                    folder=folder,
                    name=name[:200],
                )
            )
        edit["file"] = file.relative_to(folder).as_posix()
    return edit


def _decision(cell: str, where: str) -> str | None:
    if (said := MEANING_OF.get(plain_word(cell))) in ("review", "undo"):
        return "review" if said == "review" else None
    try:
        label = read_label(cell, where)
    except InputError:
        raise InputError(
            say(
                "{where}: the decision {word} is not understood. Write include, exclude, review "
                "or undo. The reason for an exclusion goes under reason.",
                where=where,
                word=repr(cell[:40]),
            )
        ) from None
    return None if label is None else "include" if label else "exclude"


def _rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    with open_table(path, _COLUMNS) as table:
        # A column that the user adds may differ from ours only in its case.
        exact = {column.name: [column] for column in reversed(table.columns)}
        columns = {name: own for name in _COLUMNS if (own := exact.get(name) or table.find(name))}
        for row in table.rows:
            where = say("{path}, line {line}", path=path, line=row.line)
            yield where, {name: row.text(found) for name, found in columns.items()}


def included_papers(path: Path) -> dict[Path, str] | None:
    """Each included report's file, with its study. None for any file but such a workbook."""
    rows = list(_rows(path)) if path.suffix.lower() == ".xlsx" else []
    if not (rows and _DECISION in rows[0][1]):
        return None
    studies = {
        path.parent / cells["file"]: cells.get("study") or cells["file"]
        for where, cells in rows
        if cells.get("file") and _standing(cells, where) == "include"
    }
    return short_names(studies)


def _standing(cells: dict[str, str], where: str) -> str | None:
    """With what was typed since the last run."""
    is_typed_over = _mark(cells[_DECISION]) not in "".join(cells.get(_ID, "").split()[2:3])
    own = _decision(cells[_DECISION] if is_typed_over else cells.get(_HUMAN, ""), where)
    return own or cells.get(_PANEL)
