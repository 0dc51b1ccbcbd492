"""The outline of what debate changed, and of the transcripts behind it."""

from collections.abc import Iterator, Mapping

from medmagi.bench.results import Report, Score, Turns
from medmagi.bench.scorer import Scorer, Transcript, Turn
from medmagi.core.language import say
from medmagi.report.lines import Line
from medmagi.results import VoteOutcome


def turn_names() -> dict[Turn, str]:
    return {
        "unchanged": say("unchanged"),
        "wrong_to_right": say("wrong to right"),
        "right_to_wrong": say("right to wrong"),
        "wrong_to_wrong": say("wrong to another wrong"),
        "right_to_right": say("right to another right"),
        "tie_to_right": say("tie to right"),
        "tie_to_wrong": say("tie to wrong"),
        "right_to_tie": say("right to tie"),
        "wrong_to_tie": say("wrong to tie"),
        "failed_seat_gain": say("gained where a seat gave no answer"),
        "failed_seat_loss": say("lost where a seat gave no answer"),
        "failed_seat": say("changed to no effect where a seat gave no answer"),
    }


def changes(report: Report) -> Iterator[Line]:
    if not report.turns:
        return
    yield Line("heading", say("What debate changed"))
    # A run from before these were told apart started from the blind majority, ties included.
    if all(turns.counts for turns in report.turns):
        start = say(
            "The starting point is the panel's answer after round 1, by the same rules and with "
            "the same fallback seat. A seat's is its own answer in round 1."
        )
        yield Line("text", start)
    for turns in report.turns:
        yield from _turns(turns)
    is_whole_run = isinstance(report, Score) and report.run_id and report.transcripts is None
    if is_whole_run and report.turns[0].counts.get("unchanged") != report.turns[0].debated:
        yield Line("quiet", say("Read them: medmagi bench score {id} --changed", id=report.run_id))


def _turns(turns: Turns) -> Iterator[Line]:
    text = say(
        "{name} debated {debated:,} questions, and turned {wrong_to_right:,} from wrong to "
        "right and {right_to_wrong:,} from right to wrong.",
        **turns.model_dump(),
    )
    yield Line("item", text)
    names, told = turn_names(), ("wrong_to_right", "right_to_wrong")
    others = (f"{names[turn]}: {n:,}" for turn, n in turns.counts.items() if n and turn not in told)
    yield Line("detail", " · ".join(others))
    for seat, counts in turns.seats.items():
        own = " · ".join(f"{names[turn]}: {n:,}" for turn, n in counts.items())
        yield Line("detail", own, label=seat)


def endings(score: Score) -> Iterator[Line]:
    if decided := score.outcomes.get("fallback"):
        text = say(
            "Questions that the fallback seat, {seat}, decided: {n:,}.",
            seat=score.fallback,
            n=decided,
        )
        yield Line("text", text)
    if score.with_unreadable:
        yield Line("text", unreadable(score.with_unreadable))


def unreadable(outcomes: Mapping[VoteOutcome, int]) -> str:
    said = [say("Questions with a reply that held no answer: {n:,}.", n=sum(outcomes.values()))]
    if decided := outcomes.get("fallback"):
        said.append(say("The fallback seat decided {n:,} of them.", n=decided))
    if left := outcomes.get("no_quorum"):
        said.append(say("Left with no answer: {n:,}.", n=left))
    return " ".join(said)


def transcripts(score: Score) -> Iterator[Line]:
    for transcript in score.transcripts or ():
        yield from _transcript(transcript, score.scorer)


def _transcript(transcript: Transcript, scorer: Scorer) -> Iterator[Line]:
    problem, answer = transcript.problem, scorer.decision(transcript).answer
    yield Line("heading", f"{problem.id}: {turn_names()[scorer.turn(transcript) or 'unchanged']}")
    yield Line("text", problem.question.text)
    yield from (Line("detail", f"{letter}. {text}") for letter, text in problem.choices.items())
    key = " / ".join(problem.gold)
    yield Line("text", say("Key: {key}. Answer given: {answer}.", key=key, answer=answer or "–"))
    for number, ballots in enumerate(transcript.rounds, 1):
        for ballot in ballots:
            state = ballot.answer or ballot.error
            who = say("{seat}, round {round}: {state}", seat=ballot.seat, round=number, state=state)
            yield Line("item", who)
            yield Line("detail", ballot.reason or ballot.reply)
