import asyncio

import pytest

from medmagi.batch import Batch, estimate, panel_plan
from medmagi.errors import InputError
from medmagi.events import ProgressEvent
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from medmagi.panel import MotionBrief, Rules, deliberate, seat_panel
from medmagi.results import Decision, Result
from tests.support.servers import HANG, completion, refusal

YES = {"reason": "r", "vote": "yes"}


class Motions:
    """The smallest job that can stand on the runner."""

    def __init__(self, models, count=20, criteria="c", restart=False, **flags):
        self.events, self.read, self.count = [], 0, count
        self.job = Job(load_settings(models=models, retries=0, **flags), self.events.append)
        self.members = seat_panel(self.job.caller)
        plan = {"criteria": criteria, **panel_plan(self.job.caller, self.members, Rules())}
        self.batch = Batch(self.job, Decision, name="out.csv", plan=plan, restart=restart)

    def items(self):
        for number in range(self.count):
            self.read += 1
            yield str(number), f"motion {number}."

    async def work(self):
        self.progress = await self.batch.process(
            self.items(),
            lambda part, text: deliberate(part.caller, MotionBrief(text), self.members, Rules()),
            ballots=lambda decision: decision.rounds[0],
            total=self.count,
            label="Voting",
        )
        return Result()

    def run(self):
        self.result = asyncio.run(self.job.run("test", "motions", self.work))
        return self


def test_a_second_run_does_the_rest_and_a_third_nothing(serve_model):
    server = serve_model(lambda _: YES)
    first = Motions(server.model(), 100, max_calls=40, cache=False).run()
    assert (first.progress.done, len(server.requests)) == (40, 40)
    assert "60 left to do" in first.result.notes[-1]
    for _ in range(2):
        again = Motions(server.model(), 100, cache=False).run()
        assert again.progress.complete and again.result.run_id == first.result.run_id
        assert len({request.prompt for request in server.requests}) == len(server.requests) == 100
        assert again.events[-1] == ProgressEvent("Voting", 100, 100, again.events[-1].detail)


def test_a_changed_plan_is_refused_until_restarted(serve_model):
    server = serve_model(lambda _: YES)
    first = Motions(server.model(), max_calls=5).run()
    with pytest.raises(InputError, match=r"change of criteria.*--restart"):
        Motions(server.model(), criteria="other")
    with pytest.raises(InputError, match="seats"):
        Motions(server.model("other"))
    new = Motions(server.model(), criteria="other", restart=True).run()
    assert new.result.run_id != first.result.run_id
    assert Motions(server.model()).batch.count_done() == 5


def test_a_cost_cap_counts_calls_in_flight(serve_model):
    server = serve_model(lambda _: completion('{"vote": "yes"}', completion_tokens=10))
    options = {
        name: {"input_price": 0, "output_price": 1000, "max_output_tokens": 10} for name in "abc"
    }
    motions = Motions(server.models(*"abc"), 1000, max_cost=0.5, model_options=options)
    expected = estimate(motions.job.caller, motions.members, Rules(), items=1000, prompt_tokens=50)
    assert (expected.most_calls, expected.most_cost) == (3000, 30)
    motions.run()
    assert len(server.requests) == 50 and motions.progress.done == 16
    assert "--max-cost" in motions.progress.stopped and motions.read < 50


def test_an_unknown_price_is_not_zero(serve_model):
    motions = Motions(serve_model(lambda _: YES).models(*"abc"))
    rules = Rules(rounds=3, cascade=True)
    expected = estimate(motions.job.caller, motions.members, rules, items=10, prompt_tokens=50)
    assert (expected.least_calls, expected.most_calls, expected.most_cost) == (20, 90, None)


def test_failed_calls_are_asked_again_but_unreadable_replies_are_results(serve_model):
    faults = {"motion 3.": refusal(500, "down"), "motion 4.": "mumble"}
    server = serve_model(lambda r: next((v for k, v in faults.items() if k in r.prompt), YES))
    first = Motions(server.model()).run()
    assert (first.progress.done, first.progress.failed) == (19, 1)
    assert first.batch.result("3").rounds[0][0].failure == "server"
    faults.clear()
    server.requests.clear()
    assert Motions(server.model()).run().batch.result("3").answer == "yes"
    assert len(server.requests) == 1


@pytest.mark.parametrize("status", [401, 402, 404])
def test_a_fatal_failure_ends_the_batch(serve_model, status):
    server = serve_model(lambda r: refusal(status, "no") if r.model == "b" else YES)
    motions = Motions(server.models("a", "b"), 500).run()
    assert motions.progress.stopped.startswith("Stopped early. b:")
    assert motions.progress.done == 0 and len(server.requests) < 60


def test_a_server_that_is_down_ends_the_batch():
    motions = Motions("openai:m@http://127.0.0.1:9/v1", 500).run()
    assert "cannot reach" in motions.progress.stopped and motions.read < 60


def test_a_stop_keeps_what_is_done_and_one_process_holds_the_run(serve_model):
    server = serve_model(lambda r: YES if "motion 0." in r.prompt else HANG)
    motions = Motions(server.model(), 500)

    async def interrupted():
        running = asyncio.ensure_future(motions.job.run("test", "motions", motions.work))
        while not motions.batch.count_done():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        with pytest.raises(InputError, match="another process"):
            second = Motions(server.model(), 500)
            await second.job.run("test", "motions", second.work)
        motions.job.stop.press()
        await running

    asyncio.run(interrupted())
    assert (motions.progress.done, motions.progress.failed) == (1, 0)
    assert motions.batch.result("1") is None


def test_no_save_leaves_nothing(serve_model, home):
    motions = Motions(serve_model(lambda _: YES).model(), save=False).run()
    assert motions.batch.result("7").answer == "yes" and motions.result.run_id is None
    assert not home.exists()
