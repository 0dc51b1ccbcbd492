"""What the seats are asked about the sentences, and what code accepts of their replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal, get_args

from medmagi.checking.cited import Part
from medmagi.checking.quotes import passages_quoted, split
from medmagi.checking.rules import Claim, quotes_another_dose
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.evidence.prompting import passage
from medmagi.models import Caller, Prompt, Unreadable, json_object, object_schema
from medmagi.panel import Member, Question, Reading
from medmagi.panel.briefs import TEXT, opinions, system_prompt
from medmagi.results import Ballot, Frozen, Kind, Passage

_VERDICTS = ("supported", "unsupported", "contradicted")
_OTHER_WORDS = {
    "notsupported": "unsupported",
    "裏付けあり": "supported",
    "裏付けなし": "unsupported",
}
_JUDGEMENT: dict[str, Any] = {"reason": TEXT, "verdict": {**TEXT, "enum": list(_VERDICTS)}}
_ENTRY = object_schema(kind={**TEXT, "enum": list(get_args(Kind))}, quote=TEXT, **_JUDGEMENT)
_CHOSEN = ("verdict", "kind")
# A seat that quotes everything has pointed to nothing.
_MOST_QUOTED = 8
_MOST_CHARS_SHOWN = 60_000
_LONGEST_REASON = 600


class Vote(Frozen):
    """One seat on one sentence."""

    verdict: Literal["supported", "unsupported", "contradicted", "discarded"]
    reason: str
    passages: Sequence[Passage] = ()
    kind: Kind | None = None

    @property
    def objects(self) -> bool:
        return self.verdict in ("unsupported", "contradicted")


def votes_in(ballot: Ballot) -> dict[int, Vote]:
    return {int(number): Vote.model_validate(vote) for number, vote in ballot.details.items()}


def vote_on(number: int, ballot: Ballot) -> Vote | None:
    stored = ballot.details.get(str(number))
    return Vote.model_validate(stored) if stored else None


def disputed(ballots: Sequence[Ballot]) -> set[int]:
    """The claims that one seat approves and another objects to."""
    votes = [pair for ballot in ballots for pair in votes_in(ballot).items()]
    approved = {number for number, vote in votes if vote.verdict == "supported"}
    return approved & {number for number, vote in votes if vote.objects}


@dataclass(frozen=True)
class CheckBrief:
    """Every claim in one call. A debate takes up only those in dispute."""

    claims: Mapping[int, Claim]
    asked: str = ""
    """The question that the claims answer."""

    @property
    def question(self) -> Question:
        return Question("\n".join(c.sentence.text for c in self.claims.values()), "short")

    def prompt(self, caller: Caller, member: Member, previous: Sequence[Ballot]) -> Prompt:
        numbers = sorted(disputed(previous) if previous else self.claims)
        # The question and the doubts go in with the claims, so a user's own prompt shows them too.
        asked = [quoted("question", self.asked)] if self.asked else []
        task = caller.prompt(
            "check",
            claims="\n\n".join([*asked, *map(self._shown, numbers)]),
            opinions=opinions(caller, [_as_opinion(ballot, numbers) for ballot in previous]),
        )
        schema = object_schema(**{f"claim_{number}": _ENTRY for number in numbers})
        return Prompt(system_prompt(caller, member), task, self._evidence(numbers), schema)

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
        numbers = (part.reference.number for part in claim.parts)
        cited = "".join(f"[{n}]" for n in dict.fromkeys(numbers))
        doubts = [say("Doubt: {doubt}", doubt=doubt.text) for doubt in claim.doubts]
        return quoted(
            "claim", "\n".join([f"claim_{number}: {claim.sentence.text} {cited}", *doubts])
        )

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
    word, named = ("".join(filter(str.isalpha, str(entry.get(key)))).lower() for key in _CHOSEN)
    if (verdict := _OTHER_WORDS.get(word, word)) not in _VERDICTS:
        return None
    quote = entry.get("quote") or ""
    quotation = "\n\n".join(map(str, quote)) if isinstance(quote, list) else str(quote)
    sources = {part.reference.number: part.whole for part in claim.parts}
    passages = passages_quoted(quotation, sources) if len(split(quotation)) <= _MOST_QUOTED else []
    vote = Vote(
        verdict="unsupported",
        reason=str(entry.get("reason") or "").strip()[:_LONGEST_REASON],
        passages=passages,
        kind=next((kind for kind in get_args(Kind) if kind == named), None),
    )
    if verdict == "supported":
        return _approval(vote, claim, quoted_nothing=not quotation.strip())
    # An objection needs no proof, but "the source says otherwise" does.
    return vote.model_copy(update={"verdict": verdict}) if passages else vote


def _approval(vote: Vote, claim: Claim, *, quoted_nothing: bool) -> Vote:
    """It needs a true quotation, unless the claim is one itself or says what the sources lack."""
    passages = [claim.copied] if claim.copied else vote.passages
    is_a_limit = (vote.kind or claim.sentence.kind) == "limit"
    if not passages and not (is_a_limit and quoted_nothing):
        return Vote(verdict="discarded", reason=say("Its quotation is not in the cited text."))
    if not claim.copied and quotes_another_dose(claim, passages):
        return Vote(verdict="discarded", reason=say("The passage that it quoted has another dose."))
    return vote.model_copy(update={"verdict": "supported", "passages": passages})
