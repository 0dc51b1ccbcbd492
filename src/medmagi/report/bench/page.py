"""A bench result as one HTML file: no script, and nothing to load."""

from collections.abc import Iterable, Iterator
from contextvars import copy_context
from pathlib import Path

from medmagi.bench.results import Advice, Report, Score
from medmagi.bench.scorer import Transcript
from medmagi.core.language import say, speaking
from medmagi.core.redaction import redact
from medmagi.report.bench import debate, plots, text
from medmagi.report.lines import printable

PAGE_MARK = '<meta name="generator" content="medmagi bench">'


def page(report: Report, transcripts: Iterable[Transcript] = ()) -> Iterator[str]:
    """The page in pieces, so that a long run's transcripts are never all in memory."""
    with speaking(report.language):
        pieces, spoken = _pieces(report, transcripts), copy_context()
    while (piece := spoken.run(next, pieces, None)) is not None:
        yield redact(printable(piece))


def _pieces(report: Report, transcripts: Iterable[Transcript]) -> Iterator[str]:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    score = report if isinstance(report, Score) else None
    stream = environment.get_template("page.html").stream(
        report=report,
        score=score,
        config=report.config if isinstance(report, Advice) else None,
        scorer=score.scorer if score else None,
        transcripts=transcripts,
        marks=text.mark_names(),
        say=say,
        text=text,
        debate=debate,
        plots=plots,
    )
    stream.enable_buffering(500)
    yield from stream
