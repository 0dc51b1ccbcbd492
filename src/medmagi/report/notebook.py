"""A result in a notebook: the same outline as the terminal's, with no style of the whole page."""

from medmagi import report
from medmagi.report.html import fragment
from medmagi.results import Result

_KINDS = {"Answer": "ask", "Decision": "debate", "Screening": "screen", "Report": "bench"}
_KINDS |= {"Check": "check", "Search": "search"}
_STYLE = """\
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


def html_of(result: Result) -> str | None:
    """None for a kind that has no outline, which a notebook then prints plainly."""
    kinds = (_KINDS.get(base.__name__) for base in type(result).__mro__)
    if not (kind := next(filter(None, kinds), None)):
        return None
    body = fragment(report.outline(kind, result))
    # A notebook would set the text between two dollar signs as a formula.
    classes = "medmagi tex2jax_ignore mathjax_ignore"
    return f'<style>{_STYLE}</style><div class="{classes}" lang="{result.language}">{body}</div>'
