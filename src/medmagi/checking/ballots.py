"""What the seats are asked about the sentences, and what code accepts of their replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator

from medmagi.checking.claims import Claim, dose_not_quoted
from medmagi.checking.controls import Control, controls_from
from medmagi.checking.quotes import Part, passages_quoted, split
from medmagi.core.language import say
from medmagi.core.prompts import quoted
from medmagi.evidence.prompting import passage
from medmagi.message import Remark
from medmagi.models import Caller, Prompt
from medmagi.models.replies import Choice, ReplyForm, Text, Unreadable, numbered_schema
from medmagi.panel import Member, Question, Reading
from medmagi.panel.briefs import opinions, system_prompt
from medmagi.results import Ballot, Frozen, Kind, Passage, Sentence

_Verdict = Literal["supported", "unsupported", "contradicted"]
_OTHER_WORDS = {
    "notsupported": "unsupported",
    "裏付けあり": "supported",
    "裏付けなし": "unsupported",
}
_TOKENS_AN_ENTRY = 80
# A seat that quotes everything has pointed to nothing.
_MOST_QUOTED = 8
_LONGEST_REASON = 600


def _as_verdict(said: object) -> str:
    word = "".join(filter(str.isalpha, str(said))).lower()
    return _OTHER_WORDS.get(word, word)


class _Judgement(ReplyForm):
    """What a seat says of one claim. The verdict comes last, so that it follows from the rest."""

    kind: Choice[Kind] | None = None
    quote: Text = ""
    reason: Text = ""
    verdict: Annotated[_Verdict, BeforeValidator(_as_verdict)] | None = None

    def passages_in(self, cited: Sequence[Part], shown: Sequence[Part]) -> list[Passage]:
        if len(split(self.quote)) > _MOST_QUOTED:
            return []
        return passages_quoted(self.quote, {p.reference.number: p.whole for p in cited}, shown)


class Vote(Frozen):
    """One seat on one sentence."""

    verdict: Literal["supported", "unsupported", "contradicted", "discarded", "unreliable"]
    """Code discards a vote for its quotation. It is unreliable if the seat failed a control."""
    reason: Remark
    passages: Sequence[Passage] = ()
    kind: Kind | None = None

    @property
    def counts(self) -> bool:
        return self.verdict in get_args(_Verdict)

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
    """The claims in one call, and then the controls. A debate takes up only those in dispute."""

    claims: Mapping[int, Claim]
    asked: str = ""
    """The question that the claims answer."""

    @property
    def question(self) -> Question:
        return Question("\n".join(c.sentence.text for c in self.claims.values()), "short")

    @cached_property
    def controls(self) -> dict[int, Control]:
        texts = [claim.sentence.text for claim in self.claims.values()]
        return dict(enumerate(controls_from(self.claims[1].parts[0], texts), len(texts) + 1))

    def prompt(self, caller: Caller, member: Member, previous: Sequence[Ballot]) -> Prompt:
        numbers = sorted(disputed(previous) if previous else self.claims)
        shown = {n: self.claims[n] for n in numbers}
        shown |= {n: Claim(Sentence(text=c.text), [c.part]) for n, c in self.controls.items()}
        # The question and the doubts go in with the claims, so a user's own prompt shows them too.
        asked = [quoted("question", self.asked)] if self.asked else []
        task = caller.prompt(
            "check",
            claims="\n\n".join([*asked, *starmap(_shown, shown.items())]),
            opinions=opinions(caller, [_as_opinion(ballot, numbers) for ballot in previous]),
        )
        parts = dict.fromkeys(part for claim in shown.values() for part in claim.parts)
        return Prompt(
            system_prompt(caller, member),
            task,
            tuple(passage(p.reference, p.reference.number, p.text, p.remark) for p in parts),
            numbered_schema("claim", list(shown), _Judgement.json_schema()),
            _TOKENS_AN_ENTRY * len(shown),
            needs_all=True,
        )

    def read(self, reply: str) -> Reading:
        entries = _Judgement.numbered_in(reply, "claim", [*self.claims, *self.controls])
        shown = [part for claim in self.claims.values() for part in claim.parts]
        votes = {
            number: vote
            for number, claim in self.claims.items()
            if (vote := _vote(entries.get(number, _Judgement()), claim, shown, self.asked))
        }
        if not votes:
            raise Unreadable
        note, approves = None, any(vote.verdict == "supported" for vote in votes.values())
        for number, control in self.controls.items():
            entry = entries.get(number, _Judgement())
            verdict, passages = entry.verdict, entry.passages_in([control.part], shown)
            is_a_guess = verdict == "supported" and entry.quote and not passages
            if control.is_misjudged(None if is_a_guess else verdict, passages, approves):
                note = say("It misjudged a control, a claim whose truth was known.")
                votes = dict.fromkeys(votes, Vote(verdict="unreliable", reason=note))
        # To the engine, two seats agree only if they agree on every claim.
        answer = ", ".join(f"{number} {vote.verdict}" for number, vote in votes.items())
        details: dict[str, Any] = {
            str(n): v.model_dump(mode="json") | {"reason": v.reason} for n, v in votes.items()
        }
        return Reading(answer, "", note=note, details=details)


def _shown(number: int, claim: Claim) -> str:
    cited = "".join(f"[{n}]" for n in dict.fromkeys(p.reference.number for p in claim.parts))
    doubts = [say("Doubt: {doubt}", doubt=doubt.text) for doubt in claim.doubts]
    if bound := claim.bound:
        doubts.append(say("Bound: {bound} This binds only what it says of that.", bound=bound))
    return quoted("claim", "\n".join([f"claim_{number}: {claim.sentence.text} {cited}", *doubts]))


def _as_opinion(ballot: Ballot, numbers: list[int]) -> Ballot:
    votes = {n: v for n, v in votes_in(ballot).items() if n in numbers and v.counts}
    lines = [
        " ".join([f"claim_{n}: {vote.reason}", *(f'"{each.text}"' for each in vote.passages)])
        for n, vote in votes.items()
    ]
    answer = ", ".join(f"claim_{number} {vote.verdict}" for number, vote in votes.items())
    return ballot.model_copy(update={"reason": "\n".join(lines), "answer": answer})


def _vote(entry: _Judgement, claim: Claim, shown: Sequence[Part], asked: str) -> Vote | None:
    if not entry.verdict:
        return None
    passages, reason = entry.passages_in(claim.parts, shown), entry.reason[:_LONGEST_REASON]
    if entry.verdict != "supported":
        # An objection needs no proof, but "the source says otherwise" does.
        verdict = entry.verdict if passages else "unsupported"
        return Vote(verdict=verdict, reason=reason, passages=passages, kind=entry.kind)
    # An approval needs a true quotation, unless the claim is one or says what the sources lack.
    passages = [claim.copied] if claim.copied else passages
    is_a_limit = (entry.kind or claim.sentence.kind) == "limit"
    if not passages and (entry.quote or not is_a_limit):
        return Vote(verdict="discarded", reason=say("Its quotation is not in the cited text."))
    if passages and not claim.copied and (dose := dose_not_quoted(claim, passages, asked)):
        reason = say("The passage that it quoted does not give {dose}.", dose=dose)
        return Vote(verdict="discarded", reason=reason)
    return Vote(verdict="supported", reason=reason, passages=passages, kind=entry.kind)
