"""How a document is shown to a model."""

from collections.abc import Sequence
from typing import TypeVar

from medmagi.core.prompts import quoted
from medmagi.evidence.boolean import in_turn
from medmagi.results import Document, Reference

D = TypeVar("D", bound=Document)

SUPERSEDED = "later edition in the library"
"""The notice on an edition that another replaces."""
POSTED_RESULTS = "sponsor's results, not peer reviewed"
"""The notice on a trial registration whose results were read."""
LABEL_OPENING = "[Parts of the label; the rest is left out.]"
"""With a line above it, a product's name is no mere title, and goes with every citation."""
# What a model might not infer from the bare label.
_EXPLAINED: dict[str | None, str] = {
    SUPERSEDED: "an older edition: where they differ, the later one holds",
    "preprint": "preprint, not peer reviewed",
    "trial registration": "trial registration: a plan, not a result",
}


def passage(document: Document, number: int, text: str | None = None, label: str = "") -> str:
    has_results = POSTED_RESULTS in document.notices
    labels = [
        str(document.date or document.year or ""),
        document.design if has_results else _EXPLAINED.get(document.design, document.design),
        *(_EXPLAINED.get(notice, notice.partition(":")[0]) for notice in document.notices),
        "figures may be misread" if document.doubt else "",
        f"page {document.page}" if document.page else "",
        label,
    ]
    known = ", ".join(filter(None, labels))
    heading = f"[{number}] {document.title}" + f" ({known})" * bool(known)
    return quoted("source", f"{heading}\n{text or document.text}")


def by_rank(documents: Sequence[D]) -> list[D]:
    """The sources in turn, so that a small context loses none of them whole."""
    by_source: dict[str, list[D]] = {}
    for document in documents:
        by_source.setdefault(document.found_in[-1], []).append(document)
    return in_turn(by_source.values(), id)


def for_panel(references: Sequence[Reference]) -> dict[int, str]:
    """By number, best first."""
    return {each.number: passage(each, each.number) for each in by_rank(references)}
