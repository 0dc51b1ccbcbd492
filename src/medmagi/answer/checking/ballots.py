"""What the seats are asked about the sentences, and what code accepts of their replies."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

from medmagi.answer.checking.objections import objection
from medmagi.answer.checking.quotes import locate, passage_of, readings, split
from medmagi.answer.checking.rules import headings_of
from medmagi.answer.checking.shelf import Part
from medmagi.answer.passages import passage
from medmagi.job import Job
from medmagi.language import say
from medmagi.models import Prompt, Unreadable, json_object, object_schema
from medmagi.panel import Member, Question, Reading
from medmagi.panel.briefs import TEXT, opinions, system_prompt
from medmagi.prompts import quoted
from medmagi.results import Ballot, Frozen, Passage

_VERDICTS = ("supported", "unsupported", "contradicted")
_OTHER_WORDS = {
    "not supported": "unsupported",
    "裏付けあり": "supported",
    "裏付けなし": "unsupported",
}
_ENTRY = object_schema(quote=TEXT, reason=TEXT, verdict={**TEXT, "enum": list(_VERDICTS)})
# Between two whole sentences, an ellipsis hides nothing.
_LEFT_OUT = re.compile(r"(?<=[.。]) \[?(?:\.\.\.|…)\]? ")
# A seat that quotes everything has pointed to nothing.
_MOST_QUOTED = 6
_MOST_CHARS_SHOWN = 60_000
_LONGEST_REASON = 600


class Vote(Frozen):
    """One seat on one sentence."""

    verdict: Literal["supported", "unsupported", "contradicted", "discarded"]
    reason: str
    passages: Sequence[Passage] = ()

    @property
    def objects(self) -> bool:
        return self.verdict in ("unsupported", "contradicted")


@dataclass(frozen=True)
class Claim:
    text: str
    parts: list[Part]
    """What it cites."""


def votes_in(ballot: Ballot) -> dict[int, Vote]:
    return {int(number): Vote.model_validate(vote) for number, vote in ballot.details.items()}


def disputed(ballots: Sequence[Ballot]) -> set[int]:
    """The claims that one seat approves and another objects to."""
    votes = [pair for ballot in ballots for pair in votes_in(ballot).items()]
    approved = {number for number, vote in votes if vote.verdict == "supported"}
    return approved & {number for number, vote in votes if vote.objects}


@dataclass(frozen=True)
class CheckBrief:
    """Every claim in one call. A debate takes up only those in dispute."""

    claims: Mapping[int, Claim]

    @property
    def question(self) -> Question:
        return Question("\n".join(claim.text for claim in self.claims.values()), "short")

    def prompt(self, job: Job, member: Member, previous: Sequence[Ballot]) -> Prompt:
        numbers = sorted(disputed(previous) if previous else self.claims)
        task = job.prompt(
            "check",
            claims="\n\n".join(map(self._shown, numbers)),
            opinions=opinions(job, [_as_opinion(ballot, numbers) for ballot in previous]),
        )
        schema = object_schema(**{f"claim_{number}": _ENTRY for number in numbers})
        return Prompt(system_prompt(job, member), task, self._evidence(numbers), schema)

    def read(self, reply: str) -> Reading:
        entries = _entries(reply, list(self.claims))
        votes = {n: vote for n, entry in entries.items() if (vote := _vote(entry, self.claims[n]))}
        if not votes:
            raise Unreadable
        # To the engine, two seats agree only if they agree on every claim.
        answer = ", ".join(f"{number} {vote.verdict}" for number, vote in votes.items())
        return Reading(
            answer, "", details={str(n): v.model_dump(mode="json") for n, v in votes.items()}
        )

    def _shown(self, number: int) -> str:
        claim = self.claims[number]
        cited = "".join(dict.fromkeys(f"[{part.reference.number}]" for part in claim.parts))
        return quoted("claim", f"claim_{number}: {claim.text} {cited}")

    def _evidence(self, numbers: list[int]) -> tuple[str, ...]:
        """Each claim's best part comes first, so that a small context starves none of them."""
        chosen: dict[Part, None] = {}
        for rank in zip_longest(*(self.claims[number].parts for number in numbers)):
            if sum(len(part.text) for part in chosen) < _MOST_CHARS_SHOWN:
                chosen |= dict.fromkeys(filter(None, rank))
        return tuple(passage(part.reference, part.reference.number, part.text) for part in chosen)


def _as_opinion(ballot: Ballot, numbers: list[int]) -> Ballot:
    votes = {n: v for n, v in votes_in(ballot).items() if n in numbers and v.verdict != "discarded"}
    lines = [
        " ".join([f"claim_{n}: {vote.reason}", *(f'"{each.text}"' for each in vote.passages)])
        for n, vote in votes.items()
    ]
    answer = ", ".join(f"claim_{number} {vote.verdict}" for number, vote in votes.items())
    return ballot.model_copy(update={"reason": "\n".join(lines), "answer": answer})


def _entries(reply: str, numbers: list[int]) -> dict[int, dict[str, Any]]:
    """By claim, in the form asked for or, for a single claim, without its wrapping."""
    keys = {key: n for n in numbers for key in (f"claim_{n}", f"claim {n}", f"claim{n}", str(n))}
    fields = json_object(reply, *keys) or {}
    if not fields and len(numbers) == 1:
        fields = {str(numbers[0]): json_object(reply, "verdict")}
    return {
        keys[key]: {name.strip().lower(): value for name, value in entry.items()}
        for key, entry in fields.items()
        if key in keys and isinstance(entry, dict)
    }


def _vote(entry: dict[str, Any], claim: Claim) -> Vote | None:
    word = re.sub(r"[\W_]+", " ", str(entry.get("verdict"))).strip().lower()
    if (verdict := _OTHER_WORDS.get(word, word)) not in _VERDICTS:
        return None
    reason = str(entry.get("reason") or "").strip()[:_LONGEST_REASON]
    quote = entry.get("quote") or ""
    quotation = "\n\n".join(map(str, quote)) if isinstance(quote, list) else str(quote)
    passages = _found(quotation, claim)
    if verdict == "unsupported" or (verdict == "contradicted" and not quotation.strip()):
        return Vote(verdict="unsupported", reason=reason, passages=passages)
    if not passages:
        return Vote(verdict="discarded", reason=say("Its quotation is not in the cited text."))
    if verdict == "contradicted":
        return Vote(verdict="contradicted", reason=reason, passages=passages)
    return _approval(claim, reason, passages)


def _approval(claim: Claim, reason: str, passages: list[Passage]) -> Vote:
    """It counts only if the rules have nothing against the claim in that very passage."""
    quoted_from = {each.reference for each in passages}
    parts = [part for part in claim.parts if part.reference.number in quoted_from]
    sources = {part.reference.number: part.whole for part in claim.parts}
    sentences = [
        text
        for each in passages
        for source in [sources[each.reference]]
        for span in source.spans[source.place_at(each.start) : source.place_at(each.end - 1) + 1]
        for text in readings(span, source)
    ]
    if objection(claim.text, sentences, headings_of(parts)):
        why = say("The passage that it quoted does not bear out the figures or the wording.")
        return Vote(verdict="discarded", reason=why)
    return Vote(verdict="supported", reason=reason, passages=passages)


def _found(quotation: str, claim: Claim) -> list[Passage]:
    """The quotation as one passage, or as several. One invented sentence voids them all."""
    sentences = [span.text for span in split(_LEFT_OUT.sub("\n\n", quotation))]
    if len(sentences) > _MOST_QUOTED:
        return []
    if whole := _located(quotation, claim):
        return [whole]
    each = [found for sentence in sentences if (found := _located(sentence, claim))]
    return list(dict.fromkeys(each)) if len(each) == len(sentences) else []


def _located(quotation: str, claim: Claim) -> Passage | None:
    for part in {part.reference.number: part for part in claim.parts}.values():
        if found := locate(quotation, part.whole):
            return passage_of(part.reference, *found)
    return None
