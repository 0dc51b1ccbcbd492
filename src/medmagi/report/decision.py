"""The outline of a vote or debate: the verdict, the count, and who said what."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.models.naming import split_spec
from medmagi.panel import tally
from medmagi.panel.seating import is_named_after
from medmagi.report import parts, quotations, steps, words
from medmagi.report.lines import Line, headed
from medmagi.results import Ballot, Decision, Reference

RESULT = Decision
# Only what cannot be part of a figure or a name, as in 10**9 or CYP2C19*2.
_MARKDOWN = re.compile(r"(?<![A-Za-z0-9*])\*\*(?=\S)(.+?)(?<=\S)\*\*|^#{2,6} +", re.M)


class Side(NamedTuple):
    answer: str
    ballots: list[Ballot]
    lost: bool


def sides(decision: Decision) -> list[Side]:
    """The verdict's side first. A seat that failed in debate stays where it last stood."""
    last = tally.last_words(decision.rounds)
    answers = dict.fromkeys([*decision.counts, *tally.counts(last)])
    losing = {dissent.answer for dissent in decision.minority}
    return [
        Side(answer, [ballot for ballot in last if ballot.answer == answer], answer in losing)
        for answer in sorted(answers, key=lambda answer: answer != decision.answer)
    ]


def side_heading(decision: Decision, side: Side, maybe: str | None = None) -> str:
    """A side that lost on weight, or to the fallback seat, may be no minority."""
    answer = answer_in_full(decision.choices, side.answer, maybe)
    if not side.lost:
        return say("Reasons for “{answer}”", answer=answer)
    if len(side.ballots) < len(sides(decision)[0].ballots):
        return say("Minority report: {answer}", answer=answer)
    return say("Dissent: {answer}", answer=answer)


def tone(answer: str | None) -> str:
    """A class name, so never a model's own text."""
    if answer is None:
        return "failed"
    if answer in ("yes", "no", "maybe", "tie"):
        return answer
    return f"pick-{sum(map(ord, answer)) % 4}"


def outline(decision: Decision) -> Iterator[Line]:
    yield Line("title", decision.question)
    yield from verdict(decision)
    yield from terms(decision.criteria, decision.choices, decision.select)
    for side in sides(decision):
        yield Line("heading", side_heading(decision, side), name=f"side {tone(side.answer)}")
        yield from reasons(side.ballots, decision.references)
    yield from changes(decision)
    yield from _rounds(decision)
    yield from parts.source_statuses(decision)
    yield from parts.references(decision.references)
    personas = (Line("item", text, seat) for seat, text in decision.personas.items())
    yield from headed(Line("fold", say("Personas"), name="personas"), personas)
    yield from parts.footer(decision)


def terms(criteria: dict[str, str], choices: dict[str, str], select: int | None) -> list[Line]:
    """What the seats were to choose between."""
    when = {"yes": say("Vote Yes if"), "no": say("Vote No if")}
    lines = [Line("item", text, when[side]) for side, text in criteria.items()]
    lines += [Line("item", text, f"{letter}.") for letter, text in choices.items()]
    heading = say("Criteria") if criteria else say("Choices")
    heading = say("Choices, of which {n} to pick", n=select) if select else heading
    return headed(Line("heading", heading, name="terms"), lines)


def verdict(decision: Decision, maybe: str | None = None) -> Iterator[Line]:
    yield Line("finding", headline(decision, maybe), name=f"headline {tone(decision.answer)}")
    if sources := steps.failed_searches(decision):
        lack = say(
            "The search of {sources} failed, so the seats had nothing from there.", sources=sources
        )
        yield Line("warning", lack)
    for remark in remarks(decision, maybe):
        yield Line("text", remark)
    stops = []
    for number, ballots in enumerate(decision.rounds, 1):
        for ballot in ballots:
            if ballot.failure == "stopped":
                stops.append(ballot.error or "")
            elif ballot.error:
                text = say(
                    "{seat} failed in round {round}. {error}",
                    seat=ballot.seat,
                    round=number,
                    error=ballot.error,
                )
                yield Line("warning", text)
    # No seat is named, as it may never have been called. A cap's message says which cap.
    if stops and decision.ended != "cancelled":
        yield Line("warning", stops[0])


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
        "no_quorum": _short_of_quorum(decision),
        "stopped": say("stopped before the panel finished"),
    }[decision.outcome]
    answer = answer_in_full(decision.choices, decision.answer, maybe)
    failures = Counter(ballot.failure or "error" for ballot in last if ballot.answer is None)
    del failures["stopped"]  # no fault of the seat's, and the outcome says it
    failed = [say("{n} failed ({why})", n=n, why=say(why)) for why, n in failures.items()]
    return f"{answer} — {', '.join([how, *failed])}"


def _short_of_quorum(decision: Decision) -> str:
    last = decision.rounds[-1]
    if not decision.weights:
        voted = sum(decision.counts.values())
        return say("no quorum, {n} of {asked} voted", n=voted, asked=len(last))
    cast = sum((decision.weighted_counts or {}).values())
    asked = sum(decision.weights[ballot.seat] for ballot in last)
    return say("no quorum, {cast:g} of {asked:g} by weight voted", cast=cast, asked=asked)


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
    if decision.weights:
        weights = ", ".join(f"{seat} ×{weight:g}" for seat, weight in decision.weights.items())
        yield say("Seats' weights: {weights}", weights=weights)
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


def model_of(seat: str, model: str) -> str:
    """Its bare name, or nothing where the seat's name says it already."""
    with suppress(InputError):  # a recorded answer's model may have no provider
        return "" if is_named_after(seat, model) else split_spec(model)[1]
    return "" if model == seat else model


def seat_of(ballot: Ballot) -> str:
    model = model_of(ballot.seat, ballot.model)
    return f"{ballot.seat} ({model})" if model else ballot.seat


def plain(reason: str) -> str:
    """Models write Markdown unasked."""
    return _MARKDOWN.sub(r"\1", reason)


def reasons(ballots: Sequence[Ballot], references: Sequence[Reference]) -> Iterator[Line]:
    for ballot in ballots:
        reason = plain(ballot.reason) or say("No reason given.")
        cited = (each for each in references if each.number in ballot.citations)
        spans = quotations.places(ballot.quote, cited)
        yield Line("item", reason, seat_of(ballot), citations=tuple(ballot.citations), spans=spans)
        yield from parts.unsourced_doses(ballot.doubts)
        if ballot.quote:
            yield Line("detail", f"“{ballot.quote}”")
        if ballot.note:
            yield Line("detail", ballot.note)


def changes(decision: Decision, maybe: str | None = None) -> Iterator[Line]:
    if len(decision.rounds) > 1:
        yield Line("heading", say("Changes of mind"), name="changes")
    if len(decision.rounds) > 1 and not decision.changes:
        yield Line("text", say("No seat changed its mind."))
    for change in decision.changes:
        text = say(
            "{before} → {after} in round {round}",
            before=words.answer_name(change.before, maybe),
            after=words.answer_name(change.after, maybe),
            round=change.round,
        )
        yield Line("item", text, label=change.seat)


def round_name(number: int) -> str:
    return say("Round 1, blind") if number == 1 else say("Round {n}", n=number)


def _rounds(decision: Decision) -> Iterator[Line]:
    """All that was said, where there was more than the sides' last words."""
    given_up = {(change.round, change.seat): change.before for change in decision.changes}
    for number, ballots in enumerate(decision.rounds if decision.rounds[1:] else [], 1):
        count = _counted(tally.counts(ballots), None) or words.answer_name(None)
        yield Line("fold", f"{round_name(number)}: {count}", name="round")
        for ballot in ballots:
            if ballot.answer is None:
                state = say("stopped") if ballot.failure == "stopped" else say("failed")
                yield Line("item", state, seat_of(ballot), name="turn")
                continue
            said, *grounds = reasons([ballot], decision.references)
            label = f"{said.label}: {answer_in_full(decision.choices, ballot.answer)}"
            yield replace(said, label=label, name=f"turn {tone(ballot.answer)}")
            if before := given_up.get((number, ballot.seat)):
                turned = say(
                    "Changed its mind from “{answer}”",
                    answer=answer_in_full(decision.choices, before),
                )
                yield Line("detail", turned, name="turned")
            yield from grounds


def answer_in_full(choices: dict[str, str], answer: str | None, maybe: str | None = None) -> str:
    letters = (answer or "").split(",")
    if all(letter in choices for letter in letters):
        return "; ".join(f"{letter}. {choices[letter]}" for letter in letters)
    return words.answer_name(answer, maybe)


def _counted(counts: dict[str, int] | dict[str, float], maybe: str | None) -> str:
    return ", ".join(f"{words.answer_name(key, maybe)} ×{n:g}" for key, n in counts.items())
