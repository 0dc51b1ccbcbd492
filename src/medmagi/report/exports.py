"""Exports a run as Markdown, HTML, JSON or RIS."""

from collections.abc import Sequence
from typing import Literal

from medmagi import report
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.report.check import given_texts
from medmagi.report.html import to_html
from medmagi.report.markdown import to_markdown
from medmagi.report.ris import to_ris
from medmagi.results import Check, Document, Result, Search

Format = Literal["md", "json", "ris", "html"]
MEDIA_TYPES: dict[Format, str] = {
    "md": "text/markdown",
    "json": "application/json",
    "html": "text/html",
    "ris": "application/x-research-info-systems",
}


def documents_of(result: Result) -> Sequence[Document]:
    """In the order of their numbers."""
    if isinstance(result, Check):
        return given_texts(result)
    return result.documents if isinstance(result, Search) else getattr(result, "references", [])


def exported(kind: str, result: Result, format: Format) -> str:
    if format == "json":
        return result.model_dump_json(indent=2)
    if format == "md":
        return to_markdown(report.outline(kind, result))
    if format == "html":
        return to_html(report.outline(kind, result), result.language)
    if not (documents := documents_of(result)):
        raise InputError(say("This run has no references. Export it as Markdown or JSON."))
    return to_ris(documents)
