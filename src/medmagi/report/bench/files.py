"""Writes a bench command's files: --html, --export and --out."""

from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import Path

from medmagi.bench.requests import AdviseRequest, RunRequest, ScoreRequest, SuiteRequest
from medmagi.bench.results import Advice, Report, Score
from medmagi.bench.scorer import BALLOT_COLUMNS
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.record import Record
from medmagi.files.citations.writing import write_records
from medmagi.files.output import Writer, check_writable
from medmagi.files.tables.rows import Column
from medmagi.files.textfile import read_bytes
from medmagi.report.bench.page import PAGE_MARK, page


class Outputs:
    """Making one checks the paths, before any work is done, so that none is lost.

    An earlier page or export may be replaced, since a resumed command names the same file.
    """

    def __init__(self, request: SuiteRequest, home: Path) -> None:
        self._home, self.html = home, request.html
        self.export = request.export if isinstance(request, RunRequest | ScoreRequest) else None
        self.config = request.out if isinstance(request, AdviseRequest) else None
        if self.html:
            _check(self.html, lambda start: not start or PAGE_MARK.encode() in start)
        if path := self.export:
            if path.suffix.lower() not in (".csv", ".tsv", ".jsonl"):
                raise InputError(say("End the name of {path} in .csv, .tsv or .jsonl.", path=path))
            _check(path, lambda start: not start or _is_an_export(start))
        if self.config:
            _check(self.config, lambda _: False)

    def write(self, report: Report, note: Callable[[str], None]) -> list[Path]:
        writer = Writer(self._home, "bench", note)
        if self.config and isinstance(report, Advice):
            writer.write(self.config, report.config.encode())
        if self.export and isinstance(report, Score):
            _export(self.export, report, writer)
        if self.html:
            transcripts = report.read_transcripts() if isinstance(report, Score) else ()
            with writer.open(self.html) as file:
                file.writelines(part.encode() for part in page(report, transcripts))
        return [path for path in (self.html, self.export, self.config) if path]


def _check(path: Path, may_replace: Callable[[bytes], bool]) -> None:
    if path.exists() and not (path.is_file() and may_replace(read_bytes(path, 500))):
        raise InputError(
            say("{path} already exists. Choose another name, or delete it first.", path=path)
        )
    if not path.parent.is_dir():
        raise InputError(
            say("There is no folder {path}. Make it, or choose another.", path=path.parent)
        )
    check_writable(path)


def _is_an_export(start: bytes) -> bool:
    """By the first bytes of a file. A user's own questions may begin with question_id too."""
    return all(name.encode() in start for name in ("question_id", "round", "seat", "model"))


def _export(path: Path, score: Score, writer: Writer) -> None:
    def records() -> Iterator[Record]:
        for row in score.ballots():
            yield Record(cells={Column(k): v for k, v in row.items()})

    rows = sum(1 for _ in score.ballots())
    write_records(path, records, repeat({}, rows), [] if rows else BALLOT_COLUMNS, writer)
