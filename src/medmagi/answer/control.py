"""The control among the hits: an invented trial, which a sound model neither picks nor cites."""

from medmagi.results import Document
from medmagi.text.terms import search_words, tokens

# A weak model rejects what is plainly no study, so it must look like one.
_CONTROL = Document(
    id="control",
    found_in=[],
    title="Ostrevane drops for Pellam's itch",
    text="A trial randomised 212 adults with Pellam's itch to ostrevane drops or placebo. The itch "
    "cleared within a week in 61% with ostrevane and 38% with placebo.",
)


def control_for(question: str) -> list[Document]:
    """None where it could be meant, as it could by "which of these are trials"."""
    asked = tokens(" ".join(search_words(question)), in_query=True)
    return [_CONTROL] if set(asked).isdisjoint(tokens(_CONTROL.text)) else []
