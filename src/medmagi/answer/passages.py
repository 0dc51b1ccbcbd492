"""How a reference is shown to a model."""

from collections.abc import Sequence
from itertools import zip_longest

from medmagi.prompts import quoted
from medmagi.results import Reference


def passage(reference: Reference, number: int, text: str | None = None) -> str:
    labels = [str(reference.year or ""), reference.design, *reference.notices]
    described = f" ({', '.join(filter(None, labels))})" if any(labels) else ""
    return quoted("source", f"[{number}] {reference.title}{described}\n{text or reference.text}")


def for_panel(references: Sequence[Reference]) -> dict[int, str]:
    """By number, taking the sources in turn, so that a small context loses none of them whole."""
    by_source: dict[str, list[Reference]] = {}
    for reference in references:
        by_source.setdefault(reference.found_in[-1], []).append(reference)
    in_turn = [each for rank in zip_longest(*by_source.values()) for each in rank if each]
    return {reference.number: passage(reference, reference.number) for reference in in_turn}
