"""A sample library: model-written notes on twenty real studies, chosen from PubMedQA."""

from collections.abc import Sequence
from pathlib import Path

from medmagi.results import Document

LIBRARY = Path(__file__).parent / "library.jsonl"
QUESTIONS = (
    "Is vitamin C worth taking after a wrist fracture?",
    "Do statins reduce atrial fibrillation after bypass surgery?",
    "Does exercise during pregnancy prevent postnatal depression?",
)
_NOTICE = "model-written sample"


def only_samples(found: Sequence[Document]) -> bool:
    """Whether the library gave something, and all of it from the sample library."""
    return {_NOTICE in d.notices for d in found if "library" in d.found_in} == {True}
