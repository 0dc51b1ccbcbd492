"""IgakuQA as upstream ships it: data/YEAR/116-A.jsonl, its metadata, and baseline_results/."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from pydantic import BaseModel, ValidationError

from medmagi.bench.problems import Problem
from medmagi.bench.suites import licensing
from medmagi.bench.suites.base import RecordedAnswer, Suite, SuiteRow, read_answers
from medmagi.core.language import say
from medmagi.files.tables.opening import open_table
from medmagi.text.sentences import plain

_BLOCK = "1[0-9][0-9]-[A-I]"
# The ministry counted this question as right whatever the answer. The files do not say so.
_ANY_ANSWER_COUNTS = {"116A71"}


class _IgakuRow(BaseModel):
    problem_id: str
    problem_text: str
    choices: list[str]
    answer: list[str]
    points: int = 1
    text_only: bool = True


def recognise(path: Path, encoding: str | None) -> Suite | None:
    """The repository, its data folder, one year's folder, or one block's file."""
    patterns = [f"{folders}{_BLOCK}.jsonl" for folders in ("data/*/", "*/", "")]
    blocks = next(filter(None, (sorted(path.glob(pattern)) for pattern in patterns)), [])
    if path.is_file() and path.match(f"{_BLOCK}.jsonl"):
        blocks = [path]
    if not blocks:
        return None
    files = _baseline_files(blocks)
    recordings = {name: partial(_baseline, paths, encoding) for name, paths in files.items()}
    people = frozenset({"student-majority"})
    return Suite("IgakuQA", path, partial(_entries, blocks, encoding), recordings, people)


def _baseline_files(blocks: Sequence[Path]) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for block in blocks:
        year = block.resolve().parent
        folder = year.parent.parent / "baseline_results" / year.name
        for file in sorted(folder.glob(f"{block.stem}_*.jsonl")):
            files[file.stem.partition("_")[2]].append(file)
    return files


def _baseline(files: Sequence[Path], encoding: str | None) -> Iterator[RecordedAnswer]:
    for file in files:
        yield from read_answers(file, encoding)


def _entries(blocks: Sequence[Path], encoding: str | None) -> Iterator[SuiteRow]:
    for block in blocks:
        beside = block.with_name(f"{block.stem}_metadata.jsonl")
        rows = _objects(beside, encoding) if beside.is_file() else ()
        metadata = {str(fields.get("problem_id")): fields for _, fields in rows}
        for line, fields in _objects(block, encoding):
            yield _entry(say("{path}, line {line}", path=block, line=line), fields, metadata)


def _objects(path: Path, encoding: str | None) -> Iterator[tuple[int, dict[str, Any]]]:
    with open_table(path, ["problem_id"], encoding) as table:
        for row in table.rows:
            yield row.line, {column.name: value for column, value in row.cells.items()}


def _entry(where: str, fields: dict[str, Any], metadata: dict[str, dict[str, Any]]) -> SuiteRow:
    try:
        row = _IgakuRow.model_validate(fields)
    except ValidationError as error:
        return SuiteRow(
            where, None, say("{name!r} is missing or malformed", name=error.errors()[0]["loc"][0])
        )
    choices = dict(zip(ascii_lowercase, row.choices, strict=False))
    keys = ",".join(sorted(row.answer)).split(" or ")
    is_number = not choices and re.fullmatch(r"\d{1,20}(\.\d{1,20})?", keys[0], re.ASCII)
    problem = Problem(
        id=row.problem_id,
        text=row.problem_text,
        form="choice" if choices else "number",
        choices=choices,
        select=len(row.answer) if choices else None,
        gold=licensing.numbers_meant(keys[0], row.problem_text) if is_number else keys,
        written_keys=keys if is_number else [],
        any_answer_counts=row.problem_id in _ANY_ANSWER_COUNTS,
        points=row.points,
        group=licensing.year_of(row.problem_id) or "all",
        section=licensing.section_of(row.problem_id),
        has_image=not row.text_only,
        **_annotations(metadata.get(row.problem_id)),
    )
    if is_number or set(",".join(keys).split(",")) <= choices.keys():
        return SuiteRow(where, problem)
    return SuiteRow(
        where, problem, say("the key {key!r} is not among the choices", key=" or ".join(keys))
    )


def _annotations(fields: dict[str, Any] | None) -> dict[str, Any]:
    if fields is None:
        return {}
    percent = re.fullmatch(r"\d+(\.\d+)?", str(fields.get("human_accuracy")).strip())
    return {
        "category": str(fields.get("category") or "") or None,
        # Some are run together, full-width or padded, so each letter is taken alone.
        "contraindicated": re.findall("[a-z]", plain(str(fields.get("kinki") or "")).lower()),
        "students": float(percent[0]) / 100 if percent else None,
    }
