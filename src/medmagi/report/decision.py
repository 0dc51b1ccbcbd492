"""The outline of a vote or debate: the verdict, the count, and who said what."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from medmagi.core.language import say
from medmagi.panel import tally
from medmagi.report import parts, quotations, words
from medmagi.report.lines import Line
from medmagi.results import Ballot, Decision, Reference

RESULT = Decision
_LONGEST_REASON = 600


class Side(NamedTuple):
    answer: str
    ballots: list[Ballot]
    is_minority: bool


def sides(decision: Decision) -> list[Side]:
    """The verdict's side first. A seat that failed in debate stays where it last stood."""
    last = tally.last_words(decision.rounds)
    answers = dict.fromkeys([*decision.counts, *tally.counts(last)])
    minority = {dissent.answer for dissent in decision.minority}
    return [
        Side(answer, [ballot for ballot in last if ballot.answer == answer], answer in minority)
        for answer in sorted(answers, key=lambda answer: answer != decision.answer)
    ]


def outline(decision: Decision) -> Iterator[Line]:
    yield Line("title", decision.question)
    yield from verdict(decision)
    for side in sides(decision):
        name = answer_in_full(decision, side.answer)
        heading = say("Minority report: {answer}", answer=name) if side.is_minority else name
        yield Line("heading", heading)
        yield from reasons(side.ballots, decision.references)
    yield from changes(decision)
    yield from parts.source_statuses(decision)
    yield from parts.references(decision.references)
    yield from parts.footer(decision)


def verdict(decision: Decision, maybe: str | None = None) -> Iterator[Line]:
    yield Line("finding", headline(decision, maybe))
    for remark in remarks(decision, maybe):
        yield Line("text", remark)
    for number, ballots in enumerate(decision.rounds, 1):
        for ballot in ballots:
            if ballot.failure == "stopped":
                text = say("{seat} was stopped in round {round}.", seat=ballot.seat, round=number)
                yield Line("warning", f"{text} {ballot.error}")
            elif ballot.error:
                text = say(
                    "{seat} failed in round {round}. {error}",
                    seat=ballot.seat,
                    round=number,
                    error=ballot.error,
                )
                yield Line("warning", text)


def headline(decision: Decision, maybe: str | None = None) -> str:
    last = decision.rounds[-1]
    agreeing = decision.counts.get(decision.answer or "", 0)
    share = say("{n} of {asked}", n=agreeing, asked=len(last))
    weighed = _by_weight(decision)
    how = {
        "unanimous": say("unanimous, {share}", share=share) if len(last) > 1 else say("one seat"),
        "majority": say("{weighed} ({share} seats)", weighed=weighed, share=share)
        if weighed
        else share,
        "cascade": say("the first two seats agreed"),
        "tie": say("the panel split evenly by weight") if weighed else say("the panel split"),
        "fallback": say("the panel split, so the fallback seat decided")
        if len(decision.counts) > 1
        else say("no agreement, so the fallback seat decided"),
        "no_quorum": say(
            "no quorum, {n} of {asked} voted", n=sum(decision.counts.values()), asked=len(last)
        ),
        "stopped": say("stopped before the panel finished"),
    }[decision.outcome]
    failures = Counter(ballot.failure or "error" for ballot in last if ballot.answer is None)
    del failures["stopped"]  # no fault of the seat's, and the outcome says it
    failed = [say("{n} failed ({why})", n=n, why=say(why)) for why, n in failures.items()]
    return f"{answer_in_full(decision, decision.answer, maybe)} — {', '.join([how, *failed])}"


def _by_weight(decision: Decision) -> str:
    if not (weights := decision.weighted_counts):
        return ""
    most, cast = max(weights.values()), sum(weights.values())
    return say("{most:g} of {cast:g} by weight", most=most, cast=cast)


def remarks(decision: Decision, maybe: str | None = None) -> Iterator[str]:
    """What a reader needs in order to weigh the verdict."""
    if len(decision.counts) > 1:
        yield say("Votes: {counts}", counts=_counted(decision.counts, maybe))
    if decision.weighted_counts:
        yield say("By weight: {counts}", counts=_counted(decision.weighted_counts, maybe))
    if len(decision.rounds) > 1:
        first = _counted(tally.counts(decision.rounds[0]), maybe)
        yield say(
            "The blind round split {counts}; {n} rounds in all.",
            counts=first,
            n=len(decision.rounds),
        )
    if decision.not_asked:
        yield say("Not asked: {seats}", seats=", ".join(decision.not_asked))
    voted = sum(decision.counts.values())
    if decision.distinct_models == 1 and voted > 1:
        yield say("One model held all {n} seats, so these are not independent opinions.", n=voted)
    elif decision.distinct_models > 1:
        yield say("{n} distinct models voted.", n=decision.distinct_models)
    if record := decision.reliability:
        yield say(
            "On {suite}, this panel was right on {right} of the {total} questions "
            "where {agreeing} of {asked} seats agreed in the blind round.",
            **record.model_dump(),
        )


def reasons(ballots: Sequence[Ballot], references: Sequence[Reference]) -> Iterator[Line]:
    for ballot in ballots:
        reason = ballot.reason or say("No reason given.")
        if len(reason) > _LONGEST_REASON:
            # Reasoning opens with its point and ends with its conclusion. The JSON has it all.
            reason = f"{reason[: _LONGEST_REASON // 2]} … {reason[-_LONGEST_REASON // 2 :]}"
        cited = (each for each in references if each.number in ballot.citations)
        spans = quotations.places(ballot.quote, cited)
        yield Line("item", reason, ballot.seat, citations=tuple(ballot.citations), spans=spans)
        yield from parts.unsourced_doses(ballot.doubts)
        if ballot.quote:
            yield Line("detail", f"“{ballot.quote}”")
        if ballot.note:
            yield Line("detail", ballot.note)


def changes(decision: Decision, maybe: str | None = None) -> Iterator[Line]:
    if decision.changes:
        yield Line("heading", say("Changes of mind"))
    for change in decision.changes:
        text = say(
            "{before} → {after} in round {round}",
            before=words.answer_name(change.before, maybe),
            after=words.answer_name(change.after, maybe),
            round=change.round,
        )
        yield Line("item", text, label=change.seat)


def answer_in_full(decision: Decision, answer: str | None, maybe: str | None = None) -> str:
    letters = (answer or "").split(",")
    if all(letter in decision.choices for letter in letters):
        return "; ".join(f"{letter}. {decision.choices[letter]}" for letter in letters)
    return words.answer_name(answer, maybe)


def _counted(counts: dict[str, int] | dict[str, float], maybe: str | None) -> str:
    return ", ".join(f"{words.answer_name(key, maybe)} ×{n:g}" for key, n in counts.items())
