"""What the votes will take, worked out before they are paid for."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from medmagi.batch import Estimate, estimate
from medmagi.core.language import speaking
from medmagi.models import Caller
from medmagi.panel import Member
from medmagi.results import Language
from medmagi.review.screening.brief import RULES, ScreenBrief
from medmagi.review.screening.review import Review
from medmagi.review.screening.verdicts import Votes

_REPLY_TOKENS = 120  # a quotation, two sentences, a criterion and a vote


@dataclass(frozen=True)
class Costing:
    caller: Caller
    members: Sequence[Member]
    review: Review
    language: Language

    def to_finish(self, indexes: Collection[int], done: int) -> Estimate:
        return self._of(len(indexes) - done, self._prompt_tokens(indexes), _REPLY_TOKENS, done)

    def of_the_whole(self, votes: Iterable[Votes]) -> tuple[Estimate, int]:
        """With its tokens. It is priced by what these votes took, unless they were all cached."""
        everything = self.review.to_vote()
        paid = [v.usage for v in votes if v.usage.input_tokens and not v.usage.cached_calls]
        prompt, reply = self._prompt_tokens(everything), _REPLY_TOKENS
        if ballots := len(paid) * len(self.members):
            prompt = round(sum(usage.input_tokens for usage in paid) / ballots)
            reply = round(sum(usage.output_tokens for usage in paid) / ballots)
        whole = self._of(len(everything), prompt, reply)
        return whole, whole.most_calls * (prompt + reply)

    def _prompt_tokens(self, indexes: Collection[int]) -> int:
        with speaking(self.language):
            frame = ScreenBrief(self.review.criteria, "").prompt(self.caller, self.members[0], [])
        texts = sum(self.review.stored.cards[index].tokens for index in indexes)
        return frame.tokens + texts // max(len(indexes), 1)

    def _of(self, items: int, prompt: int, reply: int, done: int = 0) -> Estimate:
        return estimate(
            self.caller,
            self.members,
            RULES,
            items=items,
            prompt_tokens=prompt,
            reply_tokens=reply,
            already_done=done,
        )
