"""A sample library: model-written notes on twenty real studies, chosen from PubMedQA."""

from pathlib import Path

LIBRARY = Path(__file__).parent / "library.jsonl"
QUESTIONS = (
    "Is vitamin C worth taking after a wrist fracture?",
    "Do statins reduce atrial fibrillation after bypass surgery?",
    "Does exercise during pregnancy prevent postnatal depression?",
)
