"""Renders an outline as HTML: a page that loads nothing, or a notebook's output."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from markupsafe import Markup

from medmagi import report
from medmagi.report.lines import MARKS, Line, one_line
from medmagi.report.plot import Bar, Plot
from medmagi.results import Language, Result
from medmagi.text.paper_ids import web_link

STYLES = Path(__file__).parent / "styles"
_PAGE = Markup(
    '<!doctype html>\n<html lang="{language}"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; '
    "style-src 'unsafe-inline'\"><title>{title}</title><style>{style}</style>\n"
    "<main>\n{body}\n</main></html>\n"
)
_TAGS = {"title": "h1", "heading": "h2"}
_KINDS = {"Answer": "ask", "Decision": "debate", "Screening": "screen", "Report": "bench"}
_KINDS |= {"Check": "check", "Search": "search"}
_NOTEBOOK_STYLE = """\
.medmagi { max-width: 60rem; overflow-wrap: anywhere; }
div.medmagi h1 { font-size: 1.3em; } div.medmagi h2 { font-size: 1.1em; }
div.medmagi p { margin: .3em 0; }
.medmagi .finding, .medmagi .lead { font-weight: 600; }
.medmagi .quiet, .medmagi .detail { opacity: .75; }
div.medmagi .item { margin-left: 1em; } div.medmagi :is(.detail, .quote) { margin-left: 2em; }
.medmagi .warning { border-left: 3px solid #c60; padding-left: .6em; }
.medmagi th, .medmagi td { padding: .2em .6em; }
.medmagi svg { width: 100%; height: 1.4em; stroke: currentColor; fill: currentColor; }
"""


def to_html(lines: Sequence[Line], language: Language) -> str:
    style = Markup("".join(sheet.read_text("utf-8") for sheet in sorted(STYLES.glob("*.css"))))
    body = fragment(lines)
    return str(
        _PAGE.format(language=language, title=one_line(lines[0].text), style=style, body=body)
    )


def fragment(lines: Sequence[Line]) -> Markup:
    return Markup("\n").join(_line(line) for line in lines if not line.is_empty)


def table(rows: Sequence[Sequence[str]]) -> Markup:
    names, *body = ([one_line(cell) for cell in row] for row in rows)
    head = Markup().join(Markup('<th scope="col">{}</th>').format(name) for name in names)
    cell = Markup('<td data-name="{}">{}</td>')
    cells = (
        Markup().join(cell.format(*pair) for pair in zip(names, row, strict=True)) for row in body
    )
    lines = Markup().join(Markup("<tr>{}</tr>").format(each) for each in cells)
    return Markup('<table class="studies"><thead><tr>{}</tr></thead>{}</table>').format(head, lines)


def figure(plot: Plot) -> Markup:
    """The figures are in the text beside each bar, so the drawing is hidden from screen readers."""
    row = Markup(
        '<p><b>[{0.reference}]</b> {1} <span>{2}</span></p><svg aria-hidden="true">{3}</svg>'
    )
    rows = (
        row.format(
            bar, one_line(bar.outcome), one_line(bar.figures), Markup().join(_bar(bar, plot))
        )
        for bar in plot.bars
    )
    tick = Markup('<text x="{:.1%}" y="14">{}</text>')
    axis = Markup().join(tick.format(*each) for each in plot.ticks)
    whole = Markup('<div class="plot">{}<p></p><svg aria-hidden="true" class="axis">{}</svg></div>')
    return whole.format(Markup().join(rows), axis)


def _bar(bar: Bar, plot: Plot) -> Iterator[Markup]:
    yield Markup('<line class="none" x1="{0:.1%}" x2="{0:.1%}" y2="100%"/>').format(plot.no_effect)
    yield Markup('<line x1="{0.low:.1%}" x2="{0.high:.1%}" y1="50%" y2="50%"/>').format(bar)
    yield Markup('<circle cx="{0.at:.1%}" cy="50%" r="5"/>').format(bar)


def _line(line: Line) -> Markup:
    if line.plot or line.rows:
        return figure(line.plot) if line.plot else table(line.rows)
    text: str = one_line(line.text)
    if url := web_link(line.url):
        text = Markup('<a href="{}" rel="noreferrer">{}</a>').format(url, text)
    parts = [
        line.mark and Markup('<span class="mark {}">{}</span>').format(line.mark, MARKS[line.mark]),
        line.label and Markup("<b>{}</b>").format(one_line(line.label)),
        text,
        "".join(f"[{number}]" for number in line.citations),
    ]
    content = Markup(" ").join(filter(None, parts))
    return Markup('<{0} class="{1}">{2}</{0}>').format(
        _TAGS.get(line.kind, "p"), line.kind, content
    )


def to_notebook(result: Result) -> str | None:
    """None for a kind that has no outline, which a notebook then prints plainly."""
    kinds = (_KINDS.get(base.__name__) for base in type(result).__mro__)
    if not (kind := next(filter(None, kinds), None)):
        return None
    body = fragment(report.outline(kind, result))
    # A notebook would set the text between two dollar signs as a formula.
    classes = "medmagi tex2jax_ignore mathjax_ignore"
    style = f"<style>{_NOTEBOOK_STYLE}</style>"
    return f'{style}<div class="{classes}" lang="{result.language}">{body}</div>'
