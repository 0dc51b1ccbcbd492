"""The criteria, the seats that screen, their prompt, and the parsing of their votes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import Literal, Self

from medmagi.batch import digest
from medmagi.core import limits
from medmagi.core.language import JAPANESE_LETTERS, current_language, say
from medmagi.core.prompts import quoted
from medmagi.models import Caller, Prompt, Unreadable, json_object
from medmagi.models.replies import ReplyForm, Text
from medmagi.panel import Member, Question, Reading, Rules
from medmagi.panel.answer_parser import ANSWER_KEYS
from medmagi.panel.briefs import read_ballot
from medmagi.results import Ballot

# Whatever medmagi.toml says of rounds or a cascade: debate would talk away the very splits that
# a person should see, and every seat must be asked for a vote to be unanimous.
RULES = Rules(rounds=1)
# Asked about a review, models often vote in a review's own words.
_REVIEW_WORDS = {"include": "yes", "exclude": "no", "採用": "yes", "除外": "no"}
_REVIEW_VOTE = re.compile(r"\W*(include|exclude|採用|除外)d?\W*")
_LONGEST_CRITERION = 300
_WORD = re.compile(rf"[{JAPANESE_LETTERS}]|[^\W{JAPANESE_LETTERS}]+")


@dataclass(frozen=True)
class Criteria:
    include: str
    exclude: str

    @classmethod
    def checked(cls, include: Sequence[str], exclude: Sequence[str]) -> Self:
        def joined(parts: Sequence[str], what: str, *, required: bool) -> str:
            lines = [limits.checked_text(part, what, required=False) for part in parts]
            return limits.checked_text("\n".join(lines), what, required=required)

        return cls(
            joined(include, say("text of --include"), required=True),
            joined(exclude, say("text of --exclude"), required=False),
        )

    @cached_property
    def key(self) -> str:
        """Votes are stored under it."""
        return digest([[self.include, self.exclude]])

    @property
    def topic(self) -> str:
        """The same for criteria that differ only in case and layout."""
        texts = self.include, self.exclude
        return digest(text.casefold().replace(";", " ").split() for text in texts)

    @cached_property
    def each(self) -> dict[str, str]:
        """By a key that ignores case and punctuation."""
        return {_key(part): part for part in _split(self.include) + _split(self.exclude)}

    @property
    def grounds(self) -> dict[str, str]:
        """How each criterion reads as the reason for an exclusion."""
        return _grounds(self.include, self.exclude, current_language())

    def named(self, words: str) -> str:
        """The user's criterion that a seat quoted, or else the seat's own words."""
        key = _key(words := " ".join(words.split())[:_LONGEST_CRITERION])
        if key in self.each:
            return self.each[key]
        holding = [own for own in self.each if key.strip() and (key in own or own in key)]
        close = holding or get_close_matches(key, self.each, n=2, cutoff=0.85)
        return self.each[close[0]] if len(close) == 1 else words


@lru_cache(maxsize=16)
def _grounds(include: str, exclude: str, _language: str) -> dict[str, str]:
    """Kept for each language, since a server shows one review in both."""
    unmet = {part: say("Not met: {criterion}", criterion=part) for part in _split(include)}
    return unmet | {part: part for part in _split(exclude)}


def _split(criteria: str) -> list[str]:
    return [part.strip(" \t\r•・*") for part in re.split(r"[;；\n]", criteria) if _key(part)]


def _key(text: str) -> str:
    """Spaced at both ends, so that "men" is not found in "women"."""
    words = re.findall(r"[a-z0-9]+|[^\W_]|[<>≤≥]", text.casefold())
    return f" {' '.join(words)} " if words else ""


class _ScreenReply(ReplyForm):
    quote: Text = ""
    reason: Text = ""
    criterion: Text = ""
    vote: Literal["yes", "no", "maybe"] | None = None


@dataclass(frozen=True)
class ScreenBrief:
    criteria: Criteria
    text: str

    @property
    def question(self) -> Question:
        return Question(self.text, "yes_no_maybe")

    def prompt(self, caller: Caller, member: Member, previous: Sequence[Ballot]) -> Prompt:
        task = caller.prompt(
            "screen",
            record=quoted("record", self.text),
            include=self.criteria.include,
            exclude=self.criteria.exclude or say("(none given)"),
        )
        return Prompt(
            caller.prompt("screen_seat", persona=member.persona),
            task,
            schema=_ScreenReply.json_schema(),
        )

    def read(self, reply: str) -> Reading:
        fields = json_object(reply, *ANSWER_KEYS) or {}
        said = _ScreenReply.model_validate(fields)
        try:
            reading, _ = read_ballot(reply, self.question)
        except Unreadable:
            vote = next((fields[key] for key in ANSWER_KEYS if key in fields), reply)
            if not (word := _REVIEW_VOTE.fullmatch(str(vote).lower())):
                raise
            reading = Reading(_REVIEW_WORDS[word[1]], said.reason)
        criterion = self.criteria.named(said.criterion)
        found = locate(said.quote, self.text)
        quote = self.text[slice(*found)] if found else None
        return replace(reading, quote=quote, details={"criterion": criterion})


def locate(quotation: str, text: str) -> tuple[int, int] | None:
    """Where the text has these very words in a row, whatever their case and punctuation."""
    words = _WORD.findall(quotation.casefold())
    found = list(_WORD.finditer(text)) if words else []
    own = [word[0].casefold() for word in found]
    for at, word in enumerate(own):
        if word == words[0] and own[at : at + len(words)] == words:
            return found[at].start(), found[at + len(words) - 1].end()
    return None
