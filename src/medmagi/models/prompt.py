"""A request to a model, and how much of it fits."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

# Below this, a server's count is a placeholder: no real context is so small.
_SMALLEST_CUT_PROMPT = 1000


@dataclass(frozen=True)
class Prompt:
    system: str
    task: str
    """Never dropped. It goes last, since a server that cuts a prompt cuts the front."""
    passages: tuple[str, ...] = ()
    """Best first. Whole passages are dropped from the end when the context is small."""
    schema: dict[str, Any] | None = None
    reply_tokens: int | None = None
    """About how long a good reply is, where that is known."""
    needs_all: bool = False
    """Whether the call must fail as too long rather than lose a passage."""

    @property
    def longest_reply(self) -> int | None:
        """Past this, a model is going round in circles."""
        return self.reply_tokens and 3 * self.reply_tokens + 300

    @cached_property
    def user(self) -> str:
        return "\n\n".join((*self.passages, self.task))

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(self.system) + estimate_tokens(self.user)

    def fitted(self, budget: int) -> "Prompt":
        """Keep the passages that fit in `budget` tokens, and always the first."""
        left = budget - estimate_tokens(self.system) - estimate_tokens(self.task)
        for kept, passage in enumerate(self.passages):
            left -= estimate_tokens(passage)
            if left < 0 and kept:
                return replace(self, passages=self.passages[:kept])
        return self

    def was_cut(self, tokens_read: int) -> bool:
        """Whether the server read far less than the thriftiest tokenizer would make of this."""
        if tokens_read < _SMALLEST_CUT_PROMPT:
            return False
        fewest = 0.6 * estimate_tokens(" ".join(f"{self.system} {self.user}".split()), 0.7)
        return tokens_read < fewest


def estimate_tokens(text: str, per_wide_character: float = 1.0) -> int:
    """Four ASCII characters or one Japanese character a token: a tokenizer would be a download."""
    narrow = len(text.encode("ascii", "ignore"))
    return round(narrow / 4 + (len(text) - narrow) * per_wide_character)
