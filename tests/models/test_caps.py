"""A cap on money or tokens is never passed, whatever the calls do."""

import asyncio
import random
import threading
import time

import pytest

import medmagi
from medmagi import InputError
from medmagi.errors import CallError
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from medmagi.models import Prompt
from tests.support.servers import DROP, HANG, completion, refusal
from tests.support.sources import write_library

YES = '{"vote": "yes"}'
PRICES = {"input_price": 10, "output_price": 50}
LOST = {
    "dropped": DROP,
    "gateway": refusal(504, "Time-out"),
    "upstream": refusal(200, "", code=502),
}


class Provider:
    """Obeys the limit on a reply, and keeps its own bill, lost replies included."""

    def __init__(self, wanted=lambda: 8000, fault=lambda: None, bytes_a_token=4):
        self._wanted, self._fault, self._bytes_a_token = wanted, fault, bytes_a_token
        self.read = self.written = 0
        self._lock = threading.Lock()

    @property
    def dollars(self):
        return (10 * self.read + 50 * self.written) / 1e6

    def __call__(self, request):
        with self._lock:
            wanted, fault = self._wanted(), self._fault()
            if fault == "refused":
                return refusal(503, "busy")
            read = len(request.prompt.encode()) // self._bytes_a_token + 20
            written = min(wanted, request.json.get("max_tokens", wanted))
            self.read, self.written = self.read + read, self.written + written
        time.sleep(written / 1e6)
        finish = "stop" if written == wanted else "length"
        if fault == "no usage":
            return completion("x" * written, finish, 0, 0)
        return LOST.get(fault, fault) or completion("Answer: yes", finish, read, written)


@pytest.mark.parametrize("cap", [{"max_cost": 0.5}, {"max_tokens": 10_000}])
def test_eight_long_winded_models_stay_within_the_cap(serve_model, cap):
    server = serve_model(provider := Provider())
    options = {"model_options": dict.fromkeys("abcdefgh", PRICES), **cap}
    decision = medmagi.debate("Is it safe?", models=server.models(*"abcdefgh"), **options)
    assert 0.4 < provider.dollars <= 0.5 and provider.read + provider.written <= cap.get(
        "max_tokens", 11_000
    )
    assert decision.usage.cost == pytest.approx(provider.dollars)
    assert all(request.json["max_tokens"] for request in server.requests)
    # The reply that the cap cut off is no result of the model's.
    assert {ballot.failure for ballot in decision.rounds[0]} == {None, "stopped"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_no_mix_of_concurrency_retries_and_reply_sizes_passes_a_cap(serve_model, seed):
    chance, dice = random.Random(seed), random.Random(-seed)
    provider = Provider(
        lambda: dice.choice([5, 50, 500, 3000, 20_000]),
        lambda: dice.choices([None, "refused", "no usage", *LOST], [25, 3, 3, 1, 1, 1])[0],
        bytes_a_token=chance.choice([1, 4]),
    )
    models = serve_model(provider).models(*"abc")
    most_tokens, most_dollars = chance.randint(20_000, 90_000), chance.uniform(0.5, 3)
    caps = [{"max_tokens": most_tokens}, {"max_cost": most_dollars}]
    caps = [*caps, caps[0] | caps[1]][seed % 3]
    own = {name: {**PRICES, "max_output_tokens": chance.choice([None, 900])} for name in "abc"}
    settings = load_settings(
        save=False,
        model_options=own,
        concurrency=chance.choice([1, 4, 64]),
        retries=chance.randint(0, 2),
        **caps,
    )

    async def ask_too_much():
        job = Job(settings)
        texts = (chance.choice(["word ", "薬", "1,"]) * chance.randint(1, 900) for _ in range(300))
        calls = [
            job.caller.complete(chance.choice(models), Prompt("", text), str, slot="")
            for text in texts
        ]
        try:
            return await asyncio.gather(*calls, return_exceptions=True)
        finally:
            await job.close()

    errors = [each for each in asyncio.run(ask_too_much()) if isinstance(each, Exception)]
    assert all(isinstance(error, CallError) for error in errors)
    assert "stopped" in {error.failure for error in errors} and provider.written
    assert provider.read + provider.written <= caps.get("max_tokens", float("inf"))
    assert provider.dollars <= caps.get("max_cost", float("inf"))


def test_a_call_that_timed_out_may_have_been_billed(serve_model):
    options = {"max_tokens": 9000, "max_output_tokens": 5000, "timeout": 0.5}
    decision = medmagi.vote("Ship?", models=serve_model(lambda _: HANG).model(), **options)
    assert decision.usage.calls == 1 and "at their worst" in decision.rounds[0][-1].error


def test_a_call_that_cannot_fit_is_not_started_and_the_settings_are_named(serve_model):
    server = serve_model(Provider())
    options = {"model_options": {"m": PRICES}, "max_output_tokens": 4000, "max_cost": 0.1}
    error = medmagi.vote("Ship?", models=server.model(), **options).rounds[0][0].error
    assert not server.requests
    assert "--max-cost" in error and "max_output_tokens" in error and "$0.2" in error


@pytest.mark.parametrize(
    "said",
    [
        "max_tokens is too large: 8192. This model supports at most 4096 completion tokens.",
        "This model's maximum context length is 4500 tokens. However, you requested 8300 tokens "
        "(108 in the messages, 8192 in the completion).",
    ],
)
def test_the_limit_that_a_cap_adds_comes_down_to_what_the_model_takes(serve_model, call, said):
    server = serve_model(lambda r: refusal(400, said) if r.json["max_tokens"] > 4096 else "Hello")
    assert call(server.model(), max_tokens=100_000)[0] == "Hello"


def test_with_no_cap_no_limit_is_sent(serve_model, call):
    server = serve_model(lambda _: "Hello")
    call(server.model(), max_calls=5)
    assert not server.requests[0].json.keys() & {"max_tokens", "max_completion_tokens"}


def test_a_server_that_ignores_the_limit_is_reported_and_not_trusted_again(serve_model):
    server = serve_model(lambda _: completion(YES, completion_tokens=6000))
    assert (
        "passed --max-tokens"
        in (medmagi.vote("Ship?", models=server.model(), max_tokens=5000).notes[-1])
    )
    options = {"max_tokens": 10_000, "max_output_tokens": 100, "concurrency": 1}
    assert medmagi.vote("Go?", models=server.model(), **options).usage.calls == 1


@pytest.mark.parametrize("role", ["writer", "refiner", "debate_model"])
def test_a_model_with_no_price_is_named_before_any_call(serve_model, tmp_path, role):
    server = serve_model(lambda _: YES)
    options = {role: server.model("unlisted")}
    if role == "debate_model":
        options = {"seats": [medmagi.Seat(**options), medmagi.Seat()], "rounds": 2}
    library = write_library(tmp_path / "l.jsonl", "Zelvatrin eased migraine.")
    options |= {"library": library, "model_options": {"m": PRICES}, "max_cost": 1}
    with pytest.raises(InputError, match="price of unlisted is unknown"):
        medmagi.ask("Does zelvatrin ease migraine?", models=server.model(), **options)
    assert not server.requests
