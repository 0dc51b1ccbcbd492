"""What must hold for any ballots, and for any script of replies."""

import asyncio
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medmagi import Ballot
from medmagi.core.settings import Settings
from medmagi.errors import ModelError, Stopped
from medmagi.job import Job
from medmagi.models import Reply
from medmagi.panel import DebateBrief, Member, Question, Rules, deliberate
from medmagi.panel.engine import decide

ANSWERS = st.sampled_from(["a", "b", "a,c", None])
SEATS = st.lists(st.tuples(ANSWERS, st.sampled_from([0.1, 0.2, 0.3, 1, 2])), min_size=1, max_size=9)


def decision_of(numbered):
    ballots = [Ballot(seat=str(n), model="m", answer=answer) for n, (answer, _) in numbered]
    members = [Member(str(n), "m", weight=weight) for n, (_, weight) in numbered]
    return decide([ballots], members, Rules())


@given(SEATS, st.randoms(use_true_random=False))
def test_seat_order_never_changes_a_tally(seats, random):
    numbered = list(enumerate(seats))
    one, other = decision_of(numbered), decision_of(random.sample(numbered, len(numbered)))
    assert (one.answer, one.outcome) == (other.answer, other.outcome)
    assert list(one.counts.items()) == list(other.counts.items())


@given(SEATS)
def test_a_failure_is_no_vote_and_unanimous_means_every_seat(seats):
    decision = decision_of(list(enumerate(seats)))
    votes = Counter(answer for answer, _ in seats if answer)
    assert decision.counts == votes
    cast = sum(round(10 * weight) * (1 if answer else -1) for answer, weight in seats)
    assert (decision.outcome == "no_quorum") == (cast <= 0)
    all_agree = list(votes.values()) == [len(seats)]
    assert (decision.outcome == "unanimous") == (all_agree and cast > 0)


@pytest.mark.parametrize(
    ("failure", "weights", "answer"),
    [
        pytest.param("server", [5, 1, 1], None, id="heavy-seat-down"),
        pytest.param("unreadable", [5, 1, 1], "a", id="heavy-seat-there-without-an-answer"),
        pytest.param("unreadable", [5, 0, 0], None, id="no-weight-voted"),
        pytest.param("server", [1, 1, 0.5], "a", id="most-weight-voted"),
    ],
)
def test_quorum_goes_by_weight(failure, weights, answer):
    ballots = [Ballot(seat="0", model="m", failure=failure)]
    ballots += [Ballot(seat=seat, model="m", answer="a") for seat in "12"]
    members = [Member(str(n), "m", weight=weight) for n, weight in enumerate(weights)]
    assert decide([ballots], members, Rules()).answer == answer


class ScriptedModels:
    def __init__(self, script):
        self.script, self.asked = script, 0

    async def complete(self, model, prompt, read, *, slot):
        step = self.script[self.asked % len(self.script)]
        self.asked += 1
        if step in ("timeout", "stopped"):
            raise Stopped(step) if step == "stopped" else ModelError(step, step)
        return Reply(read(step), step, 0)


@given(
    script=st.lists(
        st.sampled_from(["yes", "no", "maybe"] * 4 + ["timeout"] * 3 + ["stopped"]), min_size=1
    ),
    seats=st.integers(1, 7),
    rules=st.builds(Rules, st.integers(1, 6), st.sampled_from([None, "0"]), st.booleans()),
)
def test_any_script_ends_within_seats_times_rounds(script, seats, rules):
    models, members = ScriptedModels(script), [Member(str(n), "m") for n in range(seats)]
    brief = DebateBrief(Question("?", "yes_no_maybe"))
    caller = Job(Settings(save=False)).part(through=models).caller
    decision = asyncio.run(deliberate(caller, brief, members, rules))
    ballots = [ballot for each in decision.rounds for ballot in each]
    assert models.asked == len(ballots) <= seats * rules.rounds
    assert decision.answer in {None, "tie", *(ballot.answer for ballot in ballots)}
    assert (decision.answer is None) == (decision.outcome in ("no_quorum", "stopped"))


@given(
    st.lists(
        st.tuples(st.sampled_from(["yes", "no"]), st.sampled_from([0, 0.1, 0.2, 0.3, 1, 2, 5])),
        min_size=3,
        max_size=6,
    ),
    st.sampled_from([None, "0", "2"]),
)
def test_a_cascade_gives_the_full_votes_answer_or_says_that_it_may_not(seats, fallback):
    members = [Member(str(n), "m", weight=weight) for n, (_, weight) in enumerate(seats)]
    ballots = {str(n): Ballot(seat=str(n), model="m", answer=a) for n, (a, _) in enumerate(seats)}
    brief, notes = DebateBrief(Question("?", "yes_no")), []
    caller = replace(Job(Settings(save=False)).caller, note=notes.append)
    short, full = (
        asyncio.run(deliberate(caller, brief, members, Rules(1, fallback, cascade), ballots))
        for cascade in (True, False)
    )
    weights = [weight for _, weight in seats]
    if notes:
        assert "approximate" in notes[0] and max(weights[2:]) <= min(weights[:2])
    else:
        assert short.answer == full.answer
    assert fallback not in short.not_asked
