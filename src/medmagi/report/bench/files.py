"""The files that a bench command can write beside its result."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from medmagi.bench.results import Advice, Report, Score
from medmagi.bench.scoring import ballots
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.output import Writer, check_writable
from medmagi.files.textfile import read_bytes
from medmagi.report.bench.page import PAGE_MARK, page


@dataclass(frozen=True)
class Outputs:
    """Making one checks the paths, before any work is done, so that none is lost.

    An earlier page or export may be replaced, since a resumed command names the same file.
    """

    html: Path | None = None
    export: Path | None = None
    config: Path | None = None

    def __post_init__(self) -> None:
        if self.html:
            _check(self.html, lambda start: not start or PAGE_MARK.encode() in start)
        if self.export:
            ballots.check_format(self.export)
            _check(self.export, lambda start: not start or ballots.is_an_export(start))
        if self.config:
            _check(self.config, lambda _: False)

    def write(self, report: Report, home: Path, note: Callable[[str], None]) -> list[Path]:
        writer = Writer(home, "bench", note)
        if self.config and isinstance(report, Advice):
            writer.write(self.config, report.config.encode())
        if self.export and isinstance(report, Score):
            ballots.write_rows(self.export, report, writer)
        if self.html:
            sittings = report.sittings() if isinstance(report, Score) else ()
            with writer.open(self.html) as file:
                file.writelines(part.encode() for part in page(report, sittings))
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
