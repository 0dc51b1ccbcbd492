"""A question and the form that its answer must take."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Literal

from medmagi.core import limits
from medmagi.errors import InputError

# "short" is yes, no, maybe or a number: whichever the question calls for.
Form = Literal["yes_no", "yes_no_maybe", "choice", "number", "short"]


@dataclass(frozen=True)
class Question:
    text: str
    form: Form
    choices: dict[str, str] = field(default_factory=dict)
    """Lower-case letter to text."""
    select: int | None = None
    """How many choices to pick, where the seats are told."""


def typed_question(text: str, choices: Sequence[str] = (), select: int | None = None) -> Question:
    """Build a question from what a user gave, or say what is wrong with it."""
    text = limits.checked_text(text, "question")
    if isinstance(choices, str) or len(choices) == 1:
        raise InputError(
            "One choice is no choice. Give two or more, or none for a yes/no question."
        )
    if len(choices) > limits.CHOICES:
        raise InputError(
            f"There are {len(choices)} choices and the limit is {limits.CHOICES}. Remove some."
        )
    if select is not None and not 1 <= select < len(choices):
        raise InputError(
            f"Cannot select {select} of {len(choices)} choices. Select fewer than there are."
        )
    texts = [limits.checked_text(choice, "choice", required=False) for choice in choices]
    if not all(texts):
        raise InputError("A choice is empty. Give each one some text.")
    lettered = dict(zip(ascii_lowercase, texts, strict=False))
    return Question(text, "choice" if lettered else "short", lettered, select)
