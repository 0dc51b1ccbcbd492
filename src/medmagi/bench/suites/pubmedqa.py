"""PubMedQA as upstream ships it: ori_pqal.json, and the ids of the official test questions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from medmagi.bench.problems import Problem
from medmagi.bench.suites.base import RecordedAnswer, Suite, SuiteRow
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.tables.json import read_json

_QUESTIONS, _TEST_IDS = "ori_pqal.json", "test_ground_truth.json"
_ANNOTATORS = ("reasoning_required_pred", "reasoning_free_pred")


def recognise(path: Path, encoding: str | None) -> Suite | None:
    """A folder gives the 500 test questions; ori_pqal.json named by itself gives all 1,000."""
    folder = path.parent if path.name in (_QUESTIONS, _TEST_IDS) else path
    places = (folder / _QUESTIONS, folder / "data" / _QUESTIONS)
    if not (file := next(filter(Path.is_file, places), None)):
        return None
    records, name = _object_in(file, encoding), "PubMedQA (all labelled questions)"
    if path.name != _QUESTIONS and file.with_name(_TEST_IDS).is_file():
        ids = _object_in(file.with_name(_TEST_IDS), encoding)
        records, name = {pmid: records.get(pmid) for pmid in ids}, "PubMedQA"
    people = {annotator: partial(_annotated, file, records, annotator) for annotator in _ANNOTATORS}
    return Suite(name, path, partial(_entries, file, records), people, frozenset(people))


def _object_in(file: Path, encoding: str | None) -> dict[str, Any]:
    if not isinstance(found := read_json(file, encoding, fix=say("Fetch it again.")), dict):
        raise InputError(say("{file} does not map PMIDs to questions. Fetch it again.", file=file))
    return found


def _entries(file: Path, records: dict[str, Any]) -> Iterator[SuiteRow]:
    for pmid, record in records.items():
        where = f"{file}, PMID {pmid}"
        # LONG_ANSWER is the paper's conclusion. It gives the key away, so it is never read.
        match record:
            case {"QUESTION": str(text), "CONTEXTS": list(parts), "final_decision": str(key)}:
                context = "\n".join(map(str, parts))
                problem = Problem(
                    id=pmid, text=text, context=context, form="yes_no_maybe", gold=[key]
                )
                known = key in ("yes", "no", "maybe")
                yield SuiteRow(
                    where, problem, None if known else say("the key {key!r} is no label", key=key)
                )
            case _:
                yield SuiteRow(where, None, say("QUESTION, CONTEXTS or final_decision is missing"))


def _annotated(file: Path, records: dict[str, Any], annotator: str) -> Iterator[RecordedAnswer]:
    for pmid, record in records.items():
        if isinstance(record, dict) and annotator in record:
            yield RecordedAnswer(f"{file}, PMID {pmid}", pmid, str(record[annotator]))
