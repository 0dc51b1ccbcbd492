"""A result's record of how each step ended."""

import asyncio

import pytest

import medmagi
from medmagi.answer.jobs import vote
from medmagi.core.settings import Settings
from medmagi.events import ProgressEvent, SeatEvent, StageEvent
from medmagi.job import Job
from medmagi.panel import MotionBrief, Rules, deliberate, seat_panel
from medmagi.report.steps import labels, stopping
from medmagi.results import Decision, Result
from tests.support.panels import YES
from tests.support.roles import playing
from tests.support.servers import HANG, Response, refusal


def endings(result):
    return {(step.name, step.source): step.ended for step in result.steps}


def said(result):
    return " ".join(line.text for line in stopping(result))


def cancelled_vote(when, **settings):
    """A vote that is cancelled just after the first event for which `when` holds."""
    events = []

    def listen(event):
        events.append(event)
        if when(event):
            asyncio.get_running_loop().call_soon(job.stop.press)

    job = Job(Settings(**settings), listen)
    return asyncio.run(vote(job, "Ship?", "", "", with_evidence="sources" in settings)), events


def test_a_vote_that_finishes_is_done_and_has_no_label(serve_model):
    decision = medmagi.vote("Ship?", models=[serve_model(lambda _: YES).model()])
    assert (decision.ended, endings(decision)) == ("done", {("vote", ""): "done"})
    assert (said(decision), labels(decision)) == ("", [])


def test_a_vote_with_no_quorum_has_failed(serve_model):
    decision = medmagi.vote("Ship?", models=[serve_model(lambda _: refusal(400, "no")).model()])
    assert (decision.ended, endings(decision)) == ("failed", {("vote", ""): "failed"})


def test_a_cancel_while_a_source_hangs_blames_neither_it_nor_the_seats(serve_model, serve_source):
    serve_source("pubmed", lambda _: HANG)
    decision, events = cancelled_vote(
        lambda event: event == StageEvent("search", "running", "pubmed"),
        models=[serve_model(playing()).model()],
        sources=["pubmed"],
    )
    assert endings(decision) == {
        ("refine", ""): "done",
        ("search", "pubmed"): "cancelled",
        ("vote", ""): "not reached",
    }
    assert said(decision) == (
        "This run was cancelled. Stopped during: Searching (PubMed). Not reached: Voting."
    )
    assert decision.was_stopped("search", "pubmed") and not decision.was_stopped("refine")
    assert not {event.state for event in events} & {"error", "failed"}


def test_a_cancel_among_the_seats_is_a_cancelled_vote(serve_model):
    models = serve_model(lambda request: YES if request.model == "a" else HANG).models("a", "b")
    decision, _ = cancelled_vote(
        lambda event: isinstance(event, SeatEvent) and event.state == "voted", models=models
    )
    assert (endings(decision), labels(decision)) == ({("vote", ""): "cancelled"}, ["Cancelled"])


def test_a_cancelled_plan_is_not_noted_as_the_models_failure(serve_model):
    decision, _ = cancelled_vote(
        lambda event: event == StageEvent("refine", "running"),
        models=[serve_model(lambda _: HANG).model()],
        sources=["pubmed"],
    )
    assert endings(decision)["refine", ""] == "cancelled"
    assert "Stopped on request." in decision.notes and "failed" not in " ".join(decision.notes)


def test_a_cap_ends_only_the_step_whose_call_it_refused(serve_model, serve_source):
    serve_source("pubmed", lambda _: Response("", 400))
    model = serve_model(playing(vote=YES)).model()
    decision = medmagi.vote("Ship?", models=[model], sources=["pubmed"], max_calls=2)
    assert endings(decision) == {
        ("refine", ""): "done",
        ("search", "pubmed"): "failed",
        ("vote", ""): "capped",
    }
    assert labels(decision) == ["Stopped at its cap", "A search failed"]


@pytest.mark.parametrize(("percent", "indexing"), [(40, {("index", ""): "cancelled"}), (100, {})])
def test_steps_that_never_began_are_not_reached(percent, indexing):
    job = Job(Settings(save=False))

    async def work():
        job.steps.expect("read")
        job.emit(ProgressEvent("Indexing", percent, 100, step="index"))
        job.stop.press()
        return Result()

    result = asyncio.run(job.run("ask", "Why?", work))
    assert endings(result) == {**indexing, ("read", ""): "not reached"}


def test_a_job_without_steps_is_recorded_as_one():
    async def work():
        return Result()

    result = asyncio.run(Job(Settings(save=False)).run("screen", "Trials", work, step="pilot"))
    assert (endings(result), labels(result)) == ({("pilot", ""): "done"}, ["Pilot"])


def test_a_cap_in_one_item_of_many_caps_the_whole_job(serve_model):
    job = Job(Settings(save=False, max_calls=0, models=[serve_model(lambda _: YES).model()]))

    async def work():
        item = job.part()
        item.steps.expect("read")
        await deliberate(item.caller, MotionBrief("Ship?"), seat_panel(item.caller), Rules())
        return Result()

    assert endings(asyncio.run(job.run("screen", "Trials", work))) == {("screen", ""): "capped"}


def test_the_command_records_its_steps_too(serve_model, cli):
    ran = cli("vote", "Ship?", "-m", serve_model(lambda _: YES).model(), "--max-calls", 1, "--json")
    assert ran.json["steps"] == [{"name": "vote", "source": "", "ended": "capped"}]


def test_a_result_saved_without_the_record_claims_nothing():
    old = Decision(answer=None, outcome="stopped", counts={}, rounds=[[]])
    assert (old.ended, said(old), labels(old), old.was_stopped("vote")) == (None, "", [], False)
