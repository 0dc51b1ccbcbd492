"""A question and the form that its answer must take."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Literal

from medmagi.core import limits
from medmagi.core.language import say
from medmagi.core.prompts import quoted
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
    criteria: dict[str, str] = field(default_factory=dict)
    """Of a motion: when to vote "yes", and when "no"."""

    @property
    def quoted(self) -> str:
        """With its choices, as a prompt shows it."""
        choices = [f"{letter}. {text}" for letter, text in self.choices.items()]
        return quoted("question", "\n".join([self.text, *choices]))


def typed_question(text: str, choices: Sequence[str] = (), select: int | None = None) -> Question:
    """Build a question from what a user gave, or say what is wrong with it."""
    text = limits.checked_text(text, say("question"))
    if isinstance(choices, str) or len(choices) == 1:
        raise InputError(
            say("One choice is no choice. Give two or more, or none for a yes/no question.")
        )
    if len(choices) > limits.CHOICES:
        raise InputError(
            say(
                "There are {n} choices and the limit is {most}. Remove some.",
                n=len(choices),
                most=limits.CHOICES,
            )
        )
    if select is not None and not 1 <= select < len(choices):
        raise InputError(
            say(
                "Cannot select {select} of {n} choices. Select fewer than there are.",
                select=select,
                n=len(choices),
            )
        )
    texts = [limits.checked_text(choice, say("choice"), required=False) for choice in choices]
    if not all(texts):
        raise InputError(say("A choice is empty. Give each one some text."))
    return Question(text, "choice" if texts else "short", lettered(texts), select)


def lettered(choices: Sequence[str]) -> dict[str, str]:
    return dict(zip(ascii_lowercase, choices, strict=False))
