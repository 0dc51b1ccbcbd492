"""Renders an outline as HTML: in the web app, as a page that loads nothing, or in a notebook."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup, escape

from medmagi import report
from medmagi.core.language import say, speaking
from medmagi.report import cautions, words
from medmagi.report.lines import MARKS, Cell, Line, Mark, one_line, printable, sections, signs
from medmagi.report.plot import Bar, Plot
from medmagi.report.quotations import numbered
from medmagi.results import Language, Reference, Result
from medmagi.text.paper_ids import web_link

STYLES = Path(__file__).parent / "styles"
_PAGE = Markup(
    '<!doctype html>\n<html lang="{language}"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; '
    "style-src 'unsafe-inline'\"><title>{title}</title><style>{style}</style>\n"
    "<main>\n{body}\n</main></html>\n"
)
_TAGS = {"title": "h1", "heading": "h2", "fold": "h2"}
_KINDS = {"Answer": "ask", "Decision": "debate", "Screening": "screen", "Report": "bench"}
_KINDS |= {"Check": "check", "Search": "search", "Pooling": "pool", "Extraction": "extract"}
_NOTEBOOK_STYLE = """\
.medmagi { max-width: 60rem; overflow-wrap: anywhere; }
div.medmagi h1 { font-size: 1.3em; } div.medmagi h2 { font-size: 1.1em; }
.medmagi summary h2 { display: inline; }
div.medmagi p { margin: .3em 0; }
.medmagi .finding, .medmagi .lead { font-weight: 600; }
.medmagi .quiet, .medmagi .detail { opacity: .75; }
div.medmagi .item { margin-left: 1em; } div.medmagi :is(.detail, .quote) { margin-left: 2em; }
.medmagi .notice { border-left: 3px solid #c60; padding-left: .6em; }
.medmagi th, .medmagi td { padding: .2em .6em; text-align: left; vertical-align: top; }
.medmagi svg { width: 100%; height: 1.4em; stroke: currentColor; fill: currentColor; }
"""


class Links(NamedTuple):
    """In the web app, a citation opens its reference under this address."""

    address: str
    references: Sequence[Reference]


def to_html(lines: Sequence[Line], language: Language) -> str:
    style = Markup("".join(sheet.read_text("utf-8") for sheet in sorted(STYLES.glob("*.css"))))
    with speaking(language):
        body = cards(lines, is_open=True)
    return str(
        _PAGE.format(language=language, title=one_line(lines[0].text), style=style, body=body)
    )


def fragment(lines: Iterable[Line], links: Links | None = None) -> Markup:
    return Markup("\n").join(_line(line, links) for line in lines if not line.is_empty)


def cards(lines: Iterable[Line], links: Links | None = None, *, is_open: bool = False) -> Markup:
    """A section for each heading. Folds are closed, unless `is_open`."""
    return Markup("\n").join(_section(each, links, is_open) for each in sections(lines))


def _section(lines: Sequence[Line], links: Links | None, is_open: bool) -> Markup:
    first = lines[0]
    if first.kind != "fold":
        name = first.name if first.kind == "heading" else "opening"
        return Markup('<section class="part {}">{}</section>').format(name, fragment(lines, links))
    fold = Markup('<details class="part fold {}"{}><summary>{}</summary>{}</details>')
    body = fragment(lines[1:], links)
    return fold.format(first.name, " open" * is_open, _line(first, links), body)


def _table(rows: Sequence[Sequence[Cell]], links: Links | None) -> Markup:
    names = [one_line(str(name)) for name in rows[0]]
    head = Markup().join(Markup('<th scope="col">{}</th>').format(name) for name in names)
    cell = Markup('<td data-name="{}">{}</td>')
    cells = (
        Markup().join(
            cell.format(name, one_line(each) if isinstance(each, str) else fragment(each, links))
            for name, each in zip(names, row, strict=True)
        )
        for row in rows[1:]
    )
    lines = Markup().join(Markup("<tr>{}</tr>").format(each) for each in cells)
    return Markup('<table class="rows"><thead><tr>{}</tr></thead>{}</table>').format(head, lines)


def _figure(plot: Plot) -> Markup:
    """The figures are in the text beside each bar, so the drawing is hidden from screen readers."""
    row = Markup(
        '<p><b>[{0.reference}]</b> {2} <span>{1}</span></p><svg aria-hidden="true">{3}</svg>'
    )
    rows = (
        row.format(bar, one_line(bar.note), one_line(bar.figures), Markup().join(_bar(bar, plot)))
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


def _line(line: Line, links: Links | None) -> Markup:
    if line.plot or line.rows:
        return _figure(line.plot) if line.plot else _table(line.rows, links)
    if line.kind == "layout":
        return Markup('<pre class="laid-out" tabindex="0">{}</pre>').format(printable(line.text))
    if tag := _TAGS.get(line.kind):
        return Markup("<{0}>{1}</{0}>").format(tag, _content(line, links))
    classes = f"line {'notice' if line.kind == 'warning' else line.kind} {line.name}".strip()
    return Markup('<p class="{}">{}</p>').format(classes, _content(line, links))


def _content(line: Line, links: Links | None) -> Markup:
    if line.parts:
        span = Markup('<span class="{}">{}</span>')
        return Markup(" ").join(
            span.format(each.kind, _content(each, links)) for each in line.parts
        )
    # What a person or a seat typed on several lines keeps them.
    text = escape(printable(line.text).strip())
    if links and line.opens:
        text = Markup('<a data-source href="{}/{}">{}</a>').format(links.address, line.opens, text)
    elif url := web_link(line.url):
        text = Markup('<a href="{}" rel="noreferrer">{}</a>').format(url, text)
    before, after = (sign and mark(line.mark) for sign in signs(line))
    label = line.label and Markup("<b>{}</b>").format(one_line(line.label))
    cited = Markup().join(_citation(number, line, links) for number in line.citations)
    # No line begins with a citation or a mark that has lost its sentence.
    ending = (cited or after) and Markup('<span class="ending">&nbsp;{}{}</span>').format(
        cited, after
    )
    return Markup(" ").join(filter(None, [before, label, text])) + ending


def mark(kind: Mark | None) -> Markup:
    sign = Markup('<span class="mark {0}" role="img" aria-label="{1}" title="{1}">{2}</span>')
    return sign.format(kind, words.support_name(kind), MARKS[kind]) if kind else Markup()


def _citation(number: int, line: Line, links: Links | None) -> Markup:
    if not (links and (cited := numbered(links.references, number))):
        return escape(f"[{number}]")
    own = (span for span in line.spans if span.reference == number and span.end)
    query = "&".join(f"start={span.start}&end={span.end}" for span in own)
    wary = " ".join(each.text for each in cautions.on_citations([line], [cited]))
    title = " · ".join([cited.title or cited.id, *cautions.plain_labels(cited)])
    link = Markup('<a class="cite{}" data-source href="{}" aria-label="{}" title="{}">{}</a>')
    return link.format(
        " wary" * bool(wary),
        f"{links.address}/{number}?{query}".rstrip("?"),
        one_line(wary or say("Reference {n}", n=number)),
        one_line(title),
        number,
    )


def to_notebook(result: Result) -> str | None:
    """None for a kind that has no outline, which a notebook then prints plainly."""
    kinds = (_KINDS.get(base.__name__) for base in type(result).__mro__)
    if not (kind := next(filter(None, kinds), None)):
        return None
    with speaking(result.language):
        body = cards(report.outline(kind, result))
    # A notebook would set the text between two dollar signs as a formula.
    classes = "medmagi tex2jax_ignore mathjax_ignore"
    style = f"<style>{_NOTEBOOK_STYLE}</style>"
    return f'{style}<div class="{classes}" lang="{result.language}">{body}</div>'
