"""Counting the seats' votes on one sentence. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from medmagi.answer.checking.ballots import Vote, disputed, votes_in
from medmagi.answer.checking.rules import judged
from medmagi.language import say
from medmagi.panel import Member
from medmagi.panel.seating import distinct_models
from medmagi.results import Ballot, Dissent, Sentence, Support


@dataclass(frozen=True)
class Voice:
    """The last word of a seat that was asked. `vote` is None if it gave none."""

    seat: str
    weight: Fraction
    vote: Vote | None
    is_writer: bool


def voices_on(
    number: int, rounds: list[list[Ballot]], members: Sequence[Member], writer: str | None
) -> list[Voice]:
    """A seat that falls silent in the debate keeps its blind vote."""
    weights = {member.name: Fraction(str(member.weight)) for member in members}
    heard = rounds if number in disputed(rounds[0]) else rounds[:1]
    voices: dict[str, Voice] = {}
    for ballot in (ballot for ballots in heard for ballot in ballots):
        vote = votes_in(ballot).get(number)
        if ballot.seat not in voices or (vote and vote.verdict != "discarded"):
            is_writer = writer is not None and _is_same_model(ballot.model, writer)
            voices[ballot.seat] = Voice(ballot.seat, weights[ballot.seat], vote, is_writer)
    return list(voices.values())


def _is_same_model(spec: str, writer: str) -> bool:
    """A user may name the writer without its provider, as in "qwen3:8b"."""
    return any(distinct_models([spec, name]) == 1 for name in (writer, f":{writer}"))


def certified(sentence: Sentence, voices: Sequence[Voice]) -> Sentence:
    """Support takes more than half of all who were asked. An objection stands unless outvoted."""
    ayes = {v.seat: v.vote for v in voices if v.vote and v.vote.verdict == "supported"}
    noes = {v.seat: v.vote for v in voices if v.vote and v.vote.objects}
    in_favour, against = (sum(v.weight for v in voices if v.seat in side) for side in (ayes, noes))
    if against and against >= in_favour:
        return _with_minority(_rejected(sentence, list(noes.values())), ayes)
    if 2 * in_favour <= sum(voice.weight for voice in voices):
        return _with_minority(_unsettled(sentence, voices, list(ayes.values())), noes)
    if not (others := [v for v in voices if v.seat in ayes and v.weight and not v.is_writer]):
        reason = say("Only the model that wrote it approved it.")
        passages = next(iter(ayes.values())).passages
        return _with_minority(judged(sentence, "unchecked", reason, passages), noes)
    # Of the independent seats' passages, the one that most seats chose.
    chosen = [vote.passages for vote in ayes.values()]
    passages = max((ayes[voice.seat].passages for voice in others), key=chosen.count)
    approved = judged(sentence, "supported", None, passages)
    return _with_minority(approved.model_copy(update={"certified_by": list(ayes)}), noes)


def _rejected(sentence: Sentence, noes: list[Vote]) -> Sentence:
    contradictions = [vote for vote in noes if vote.verdict == "contradicted"]
    support: Support = "contradicted" if 2 * len(contradictions) >= len(noes) else "unsupported"
    vote = next(vote for vote in noes if vote.verdict == support)
    reason = vote.reason or say("The seats did not find it in the cited text.")
    return judged(sentence, support, reason, vote.passages)


def _unsettled(sentence: Sentence, voices: Sequence[Voice], ayes: list[Vote]) -> Sentence:
    discards = [
        say("The vote of {seat} was discarded. {why}", seat=voice.seat, why=voice.vote.reason)
        for voice in voices
        if voice.vote and voice.vote.verdict == "discarded"
    ]
    count = say("Seats that approved it: {n} of {asked}.", n=len(ayes), asked=len(voices))
    heard = any(voice.vote for voice in voices)
    reason = " ".join([count, *discards]) if heard else say("No seat gave a judgement.")
    return judged(sentence, "unchecked", reason, ayes[0].passages if ayes else [])


def _with_minority(sentence: Sentence, outvoted: dict[str, Vote]) -> Sentence:
    minority = [Dissent(seat=s, answer=v.verdict, reason=v.reason) for s, v in outvoted.items()]
    return sentence.model_copy(update={"minority": minority})
