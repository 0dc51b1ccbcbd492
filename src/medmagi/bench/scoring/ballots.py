"""Exports a run as a table, with a row for each question, round and seat."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

from medmagi.bench.results import Score
from medmagi.bench.scoring.marking import Marker
from medmagi.bench.scoring.turns import turn_of
from medmagi.core.language import say
from medmagi.core.redaction import redact
from medmagi.errors import InputError
from medmagi.files.citations.record import Record
from medmagi.files.citations.writing import write_records
from medmagi.files.output import Writer
from medmagi.files.tables.rows import Column
from medmagi.panel import tally

COLUMNS = (
    *("question_id", "year", "category", "round", "seat", "model", "answer", "key", "right"),
    *("mark", "points", "max_points", "changed", "failure", "cost"),
    *("panel_answer", "panel_right", "outcome", "turn", "question", "reply"),
)


def ballot_rows(score: Score) -> Iterator[dict[str, Any]]:
    """`changed` is of the seat against its last answer; `turn` of the panel over the debate."""
    marker = Marker(score.seats, score.rules, score.strict)
    for sitting in score.sittings():
        problem, rounds, panel = sitting.problem, sitting.rounds, marker.decision(sitting)
        of_the_question = {
            "question_id": problem.id,
            "year": None if problem.group == "all" else problem.group,
            "category": problem.category,
            "key": " or ".join(problem.gold),
            "max_points": problem.points,
            "panel_answer": panel.answer,
            "panel_right": panel.right,
            "outcome": marker.outcome(sitting),
            "turn": turn_of(sitting, marker),
            "question": problem.question.text,
        }
        for number, ballots in enumerate(rounds, 1):
            for ballot in ballots:
                marked = marker.ballot(sitting, ballot)
                before = tally.last_answer(rounds[: number - 1], ballot.seat)
                row = of_the_question | {
                    "round": number,
                    **ballot.model_dump(include={"seat", "model", "answer", "failure"}),
                    "right": marked.right,
                    "mark": marked.mark,
                    "points": marked.points,
                    "changed": bool(before and ballot.answer and before != ballot.answer),
                    "cost": ballot.details.get("cost"),
                    "reply": redact(ballot.reply or ballot.reason),
                }
                yield {name: row[name] for name in COLUMNS}


def check_format(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".tsv", ".jsonl"):
        raise InputError(say("End the name of {path} in .csv, .tsv or .jsonl.", path=path))


def is_an_export(start: bytes) -> bool:
    """By the first bytes of a file. A user's own questions may begin with question_id too."""
    return all(name.encode() in start for name in ("question_id", "round", "seat", "model"))


def write_rows(path: Path, score: Score, writer: Writer) -> None:
    def records() -> Iterator[Record]:
        for row in score.ballots():
            yield Record(cells={Column(k): v for k, v in row.items()})

    rows = sum(1 for _ in score.ballots())
    write_records(path, records, repeat({}, rows), [] if rows else COLUMNS, writer)
