"""What medmagi adds to the time spent waiting, when every service takes one second."""

import contextlib
import os
import statistics
import threading
import time
from functools import partial

import medmagi
from benchmarks.measure import MEDMAGI, Row, python, run, side_by_side
from tests.support.roles import PLAN, judging, playing, reading
from tests.support.servers import ModelServer, Server
from tests.support.sources import article, pubmed, searxng

QUESTION = "would zelvatrin stop my sick headaches"
FINDING = "Zelvatrin reduced migraine attacks (RR 0.62, 95% CI 0.41-0.93)."
ABSTRACT = "In clinic {}, 250 adults kept a diary of their headaches for a year. " * 20 + FINDING
EFFECT = {"outcome": "attacks", "measure": "RR", "estimate": "0.62", "low": "0.41", "high": "0.93"}
NOTES = {"quote": FINDING, "bears": "direct", "participants": "250 adults"}
NOTES["results"] = [EFFECT | {"quote": FINDING}]
# Plan, PubMed's searches, its fetch, skim, read, write, check. All else runs beside these.
ASK_CHAIN = 7
model_reply = playing(
    plan=PLAN | {"concepts": [["zelvatrin"], ["migraine", "headache"], ["attacks"]]},
    read=reading(lambda _: NOTES),
    vote={"vote": "yes", "reason": "It did.", "quote": FINDING, "citation": 1},
    write="Attacks were fewer with zelvatrin [1].",
    check=judging("supported", FINDING),
)


class Services:
    """A model server, PubMed and SearXNG. With `queue` set to a lock they answer one at a time."""

    def __init__(self):
        self.queue = contextlib.nullcontext()
        self.source_seconds = 1
        self.models = ModelServer(self.slow(model_reply))
        records = {n: article(n, ABSTRACT.replace("{}", str(n))) for n in range(1, 21)}
        pages = [(f"https://clinic.example/{n}", "Zelvatrin", FINDING) for n in range(10)]
        os.environ["MEDMAGI_PUBMED_URL"] = Server(self.slow(pubmed(records), is_a_source=True)).url
        os.environ["MEDMAGI_WEB_URL"] = Server(self.slow(searxng(*pages), is_a_source=True)).url

    def slow(self, script, *, is_a_source=False):
        def after_a_second(request):
            with self.queue:
                time.sleep(self.source_seconds if is_a_source else 1)
            return script(request)

        return after_a_second


def seconds_for(job, times=5):
    def once():
        started = time.perf_counter()
        job()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(times))


def rows(_data):
    services = Services()
    yield from warm_ask(services)
    yield from quick_ask(services)
    yield cold_ask(services)
    yield debate(services)


def warm_ask(services):
    def ask():
        answer = medmagi.ask(QUESTION, models=services.models.models(*"abc"), cache=False)
        assert answer.decision.outcome == "unanimous"
        assert [s.support for s in answer.summary] == ["supported"] and len(answer.studies) == 20

    ask()
    together = seconds_for(ask)
    ratio, work = together / ASK_CHAIN, "`ask`, warm: two sources, three seats, 1 s a request"
    yield Row(
        work,
        f"its longest chain of waits, {ASK_CHAIN} s",
        f"{ratio:.3f} ×",
        "≤ 1.05 ×",
        ratio <= 1.05,
    )
    services.queue = threading.Lock()
    in_turn = seconds_for(ask, times=1)
    services.queue = contextlib.nullcontext()
    yield Row(
        "the same",
        f"its requests one after another, {in_turn:.1f} s",
        f"{together / in_turn:.2f} ×",
    )


def quick_ask(services):
    """Once with every request alike, and once with a model that is the slow part, as it is."""
    models = services.models.models(*"abc")
    for source_seconds in (1, 0.25):
        services.source_seconds = source_seconds
        jobs = [
            partial(medmagi.ask, QUESTION, models=models, cache=False, quick=q)
            for q in (True, False)
        ]
        quick, full = (seconds_for(job, times=3) for job in jobs)
        used = [
            f"{u.calls} calls, {u.input_tokens + u.output_tokens:,} tokens"
            for u in (job().usage for job in jobs)
        ]
        yield Row(
            f"`--quick` ({used[0]}), 1 s a model call and {source_seconds:g} s a search request",
            f"a full `ask` ({used[1]})",
            f"{quick / full:.2f} ×",
            "≤ 0.5 ×",
            quick / full <= 0.5,
        )
    services.source_seconds = 1


def cold_ask(services):
    flags = [part for model in services.models.models(*"abc") for part in ("-m", model)]
    command = [*MEDMAGI, "ask", QUESTION, *flags, "--no-cache", "--no-refine"]
    run(command)
    cold, start = side_by_side(command, python("import medmagi.cli.jobs"), times=5)
    chain = ASK_CHAIN - 1
    measured = f"{cold / chain:.2f} ×, of which {start:.2f} s is to start"
    work = "the same as a cold command, `--no-refine`"
    return Row(work, f"its chain, {chain} s", measured)


def debate(services):
    def never_agrees(request):
        return "Answer: no" if request.model == "e" else "Answer: yes"

    models = ModelServer(services.slow(never_agrees)).models(*"abcde")

    def sit():
        assert len(medmagi.debate(QUESTION, models=models, rounds=3, cache=False).rounds) == 3

    ratio = seconds_for(sit) / 3
    return Row(
        "`debate`, warm: five seats, three rounds",
        "3 s",
        f"{ratio:.3f} ×",
        "≤ 1.05 ×",
        ratio <= 1.05,
    )
