"""How a reference is shown to a model."""

from collections.abc import Sequence
from itertools import zip_longest

from medmagi.prompts import quoted
from medmagi.results import Reference

# What a model might not infer from the bare label.
_EXPLAINED = {
    None: "design not stated",
    "preprint": "preprint, not peer reviewed",
    "trial registration": "trial registration: a plan, not a result",
}


def passage(reference: Reference, number: int, text: str | None = None) -> str:
    labels = [
        str(reference.year or ""),
        _EXPLAINED.get(reference.design, reference.design),
        *reference.notices,
        f"page {reference.page}" if reference.page else "",
    ]
    heading = f"[{number}] {reference.title} ({', '.join(filter(None, labels))})"
    return quoted("source", f"{heading}\n{text or reference.text}")


def for_panel(references: Sequence[Reference]) -> dict[int, str]:
    """By number, taking the sources in turn, so that a small context loses none of them whole."""
    by_source: dict[str, list[Reference]] = {}
    for reference in references:
        by_source.setdefault(reference.found_in[-1], []).append(reference)
    in_turn = [each for rank in zip_longest(*by_source.values()) for each in rank if each]
    return {reference.number: passage(reference, reference.number) for reference in in_turn}
