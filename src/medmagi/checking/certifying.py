"""Counting the seats' votes on one sentence. Pure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from medmagi.checking.ballots import Vote, disputed, vote_on
from medmagi.checking.claims import Claim, judged
from medmagi.core.language import joined, say
from medmagi.panel import Member
from medmagi.panel.seating import distinct_models
from medmagi.panel.tally import Count
from medmagi.results import Ballot, Basis, Dissent, Sentence, Support


@dataclass(frozen=True)
class Voice:
    """The last word of a seat that was asked. `vote` is None if it gave none."""

    seat: str
    weight: float
    vote: Vote | None
    is_writer: bool


Side = list[tuple[Voice, Vote]]


def voices_on(
    number: int, rounds: list[list[Ballot]], members: Sequence[Member], writer: str | None
) -> list[Voice]:
    """A seat that falls silent in the debate keeps its blind vote."""
    weights = {member.name: member.weight for member in members}
    heard = rounds if rounds[1:] and number in disputed(rounds[0]) else rounds[:1]
    voices: dict[str, Voice] = {}
    for ballot in (ballot for ballots in heard for ballot in ballots):
        vote = vote_on(number, ballot)
        if ballot.seat not in voices or (vote and vote.counts):
            is_writer = writer is not None and _is_same_model(ballot.model, writer)
            voices[ballot.seat] = Voice(ballot.seat, weights[ballot.seat], vote, is_writer)
    return list(voices.values())


def _is_same_model(spec: str, writer: str) -> bool:
    """A user may name the writer without its provider, as in "qwen3:8b"."""
    return any(distinct_models([spec, name]) == 1 for name in (writer, f":{writer}"))


def certified(claim: Claim, voices: Sequence[Voice]) -> Sentence:
    """Support takes more than half of all who were asked, leaving out those who failed a control.

    An objection stands unless outvoted.
    """
    seated = [v for v in voices if not (v.vote and v.vote.verdict == "unreliable")]
    ayes = [(v, v.vote) for v in voices if v.vote and v.vote.verdict == "supported"]
    noes = [(v, v.vote) for v in voices if v.vote and v.vote.objects]
    sides = {v.seat: name for name, side in (("aye", ayes), ("no", noes)) for v, _ in side}
    count = Count((sides.get(voice.seat), voice.weight) for voice in seated)
    kinds = Counter(vote.kind for _, vote in ayes + noes if vote.kind)
    # In a tie the writer's word, or the rules', stands.
    kind = max([claim.sentence.kind, *kinds], key=kinds.__getitem__)
    sentence = claim.unjudged().model_copy(update={"kind": kind})
    if count.totals.get("no") and "no" in count.leaders:
        return _with_minority(_rejected(sentence, noes), ayes)
    if count.majority != "aye":
        return _with_minority(_unsettled(claim, sentence, voices, ayes), noes)
    # Only all the seats together overrule a doubt.
    return _with_minority(sentence if claim.doubts and noes else _approved(sentence, ayes), noes)


def _basis(side: Side) -> Basis:
    return "panel" if any(v.weight and not v.is_writer for v, _ in side) else "own model"


def _approved(sentence: Sentence, ayes: Side) -> Sentence:
    basis = _basis(ayes)
    if basis == "own model" and sentence.basis == "quoted":
        return judged(sentence, "supported", None)
    # The passage that most seats chose, and an independent seat's among equals.
    chosen = [vote.passages for _, vote in sorted(ayes, key=lambda aye: aye[0].is_writer)]
    passages = max(filter(None, chosen), key=chosen.count, default=())
    # No passage can show that the sources lack something.
    is_a_limit = "limit" in (sentence.kind, *(vote.kind for _, vote in ayes))
    if is_a_limit and sentence.basis != "quoted":
        return judged(sentence, "unchecked", None, passages, basis=basis, kind="limit")
    if basis == "panel" and passages:
        seats = [voice.seat for voice, _ in ayes]
        return judged(sentence, "supported", None, passages, basis=basis, certified_by=seats)
    reason = say("Only the model that wrote it approved it.") if passages else None
    return judged(sentence, "unchecked", reason, passages, basis=basis)


def _rejected(sentence: Sentence, noes: Side) -> Sentence:
    contradictions = [vote for _, vote in noes if vote.verdict == "contradicted"]
    support: Support = "contradicted" if 2 * len(contradictions) >= len(noes) else "unsupported"
    vote = next(vote for _, vote in noes if vote.verdict == support)
    reason = vote.reason or say("The seats did not find it in the cited text.")
    return judged(sentence, support, reason, vote.passages, basis=_basis(noes))


def _unsettled(claim: Claim, sentence: Sentence, voices: Sequence[Voice], ayes: Side) -> Sentence:
    """Too few judged it, so what the rules made of it stands."""
    is_unreliable = any(voice.vote and voice.vote.verdict == "unreliable" for voice in voices)
    # A true copy stands when the seats are down, but not on the strength of a failed judge.
    if sentence.support != "unchecked" and not (sentence.basis == "quoted" and is_unreliable):
        return sentence
    discards = [
        say("The vote of {seat} was discarded. {why}", seat=voice.seat, why=voice.vote.reason)
        for voice in voices
        if voice.vote and not voice.vote.counts
    ]
    count = say("Seats that approved it: {n} of {asked}.", n=len(ayes), asked=len(voices))
    reason = joined(count if ayes else "", *discards, between=" ") or say(
        "No seat gave a judgement."
    )
    shown = ayes[0][1].passages if ayes else []
    if is_unreliable and not (shown or sentence.passage) and (closest := claim.closest()):
        shown, reason = [closest], joined(reason, " ", say("Compare the closest passage."))
    return judged(sentence, "unchecked", reason, shown, basis=None)


def _with_minority(sentence: Sentence, outvoted: Side) -> Sentence:
    minority = [
        Dissent(seat=v.seat, answer=vote.verdict, reason=vote.reason) for v, vote in outvoted
    ]
    return sentence.model_copy(update={"minority": minority})
