"""A person's decision on one record, and the words that people write for it."""

import re
import time
import unicodedata
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.results import Frozen

Said = Literal["include", "exclude", "review", "duplicate", "distinct", "undo"]
LONGEST_NOTE = 2_000
_WORDS: dict[Said, tuple[str, ...]] = {
    "review": ("review", "maybe", "unsure", "unclear", "?", "△", "保留", "要確認"),
    "duplicate": ("duplicate", "重複"),
    "distinct": ("distinct", "unique", "not duplicate", "not a duplicate", "重複ではない"),
    "undo": ("undo", "panel", "取消", "取り消し"),
}
MEANING_OF = {word: said for said, words in _WORDS.items() for word in words}
"""Besides the words for include and exclude, which are those of a label."""
_LABELS = {
    True: r"1([.,]0+)?|y(es)?|t(rue)?|i(n|ncl?|ncluded?)?|relevant|eligible|keep|accept(ed)?"
    r"|[○〇◯✓✔]|採用|採択|組み?入れ?|包含|該当|はい",
    False: r"0([.,]0+)?|no?|f(alse)?|e(x|xcl?|xcluded?)?|out|(ir|not )relevant|ineligible"
    r"|reject(ed)?|[×✕✗]|除外|不採用|非該当|いいえ",
    # -1 is how ASReview marks a record that nobody has seen.
    None: r"|-1([.,]0+)?|[-–—?△]|#?n/?a|nan|null|maybe|unsure|unclear|undecided|保留|不明|未定",
}


def _on_one_line(note: str) -> str:
    return " ".join(note.split())[:LONGEST_NOTE]


class Choice(Frozen):
    """One that says nothing is kept too, so that an older decision cannot come back."""

    format_version: int = 1
    decision: Literal["include", "exclude", "review"] | None = None
    duplicate_of: str | None = None
    """The key of the record that this one repeats."""
    distinct: bool = False
    """It is no duplicate, whatever the comparison found."""
    blind: Literal["include", "exclude", "review"] | None = None
    """The person's first decision, if it was made with the votes hidden."""
    note: Annotated[str, AfterValidator(_on_one_line)] = ""
    made: int = Field(default_factory=time.time_ns)

    @property
    def date(self) -> str:
        return date.fromtimestamp(self.made / 1e9).isoformat()

    @property
    def says_something(self) -> bool:
        return bool(self.decision or self.duplicate_of or self.distinct)

    def overturns(self, earlier: "Choice") -> bool:
        return earlier.decision not in (None, self.decision)

    def with_note(self, note: str) -> "Choice":
        return Choice(**self.model_dump(exclude={"made", "note"}), note=note)

    def says_the_same_as(self, other: "Choice") -> bool:
        return self.model_dump(exclude={"made"}) == other.model_dump(exclude={"made"})


def both_notes(later: str, earlier: str) -> str:
    """For two that were written apart, as on the web and in a file."""
    return later if earlier in later else " | ".join(filter(None, (later, earlier)))


def outdated(path: object, n: int) -> str:
    return say(
        "Decisions in {path} that were not taken, since you decided otherwise after saving it: "
        "{n:,}.",
        path=path,
        n=n,
    )


def plain_word(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).removesuffix(".").strip()


def read_label(text: str, where: str) -> bool | None:
    """True for include, False for exclude, and None for a record with no firm label."""
    for meaning, pattern in _LABELS.items():
        if re.fullmatch(pattern, plain_word(text)):
            return meaning
    raise InputError(
        say(
            "{where}: the label {text!r} could mean either. Write 1 or include, 0 or exclude, or "
            "leave it empty.",
            where=where,
            text=text[:40],
        )
    )
