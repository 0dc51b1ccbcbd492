"""The limits on input that every job shares. docs/reference.md lists them for users."""

from medmagi.core.language import say
from medmagi.errors import InputError

QUESTION_CHARS = 20_000
# Room for 500 sentences of the greatest length.
CLAIM_CHARS = 1_500_000
SEATS = 32
ROUNDS = 10
CHOICES = 26
RESULTS_PER_SOURCE = 100
QUESTIONS_PER_FILE = 10_000
SMALL_FILE_BYTES = 20_000_000
SOURCE_REPLY_BYTES = 50_000_000
CONNECT_SECONDS = 10
JOBS_AT_ONCE = 128


class TooLarge(Exception):
    """A reply passed its limit, and was read no further."""


def checked_text(text: str, what: str, *, required: bool = True, most: int = QUESTION_CHARS) -> str:
    """Return what a user typed, trimmed, or refuse it if it is empty or too long."""
    if not isinstance(text, str):
        raise InputError(
            say(
                "The {what} must be text, not {kind}. Pass a string.",
                what=what,
                kind=type(text).__name__,
            )
        )
    text = text.strip()
    if required and not any(character.isalnum() for character in text):
        raise InputError(say("The {what} is empty. Type it in words, inside quotes.", what=what))
    if len(text) > most:
        raise InputError(
            say(
                "The {what} has {n:,} characters and the limit is {most:,}. Shorten it.",
                what=what,
                n=len(text),
                most=most,
            )
        )
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(
            say(
                "The {what} holds bytes that are not text. Set your terminal to UTF-8 and try "
                "again.",
                what=what,
            )
        ) from None
    return text
