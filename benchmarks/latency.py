"""What medmagi adds to the time spent waiting, when every service takes one second."""

import contextlib
import os
import statistics
import threading
import time

import medmagi
from benchmarks.measure import MEDMAGI, Row, python, run, side_by_side
from tests.support.servers import ModelServer, Server
from tests.support.sources import article, pubmed, searxng

QUESTION = "Does zelvatrin reduce migraine?"
FINDING = "Zelvatrin reduced migraine attacks."
ABSTRACT = "Adults at twelve clinics kept a diary of their headaches for a year. " * 20 + FINDING
# Refine, PubMed's search, its fetch, write, certify. The vote and the web run beside these.
ASK_CHAIN = 5


def model_reply(request):
    if "intervention" in request.fields:
        return {"intervention": "zelvatrin", "condition": "migraine", "other": []}
    if "vote" in request.fields:
        return {"vote": "yes", "reason": "It did.", "quote": FINDING, "citation": 1}
    approval = {"verdict": "supported", "reason": "It says so.", "quote": FINDING}
    return dict.fromkeys(request.fields, approval) or "Attacks were fewer with zelvatrin [1]."


class Services:
    """A model server, PubMed and SearXNG. With `queue` set to a lock they answer one at a time."""

    def __init__(self):
        self.queue = contextlib.nullcontext()
        self.models = ModelServer(self.slow(model_reply))
        records = {n: article(n, ABSTRACT) for n in range(1, 7)}
        pages = [(f"https://clinic.example/{n}", "Zelvatrin", FINDING) for n in range(6)]
        os.environ["MEDMAGI_PUBMED_URL"] = Server(self.slow(pubmed(records))).url
        os.environ["MEDMAGI_WEB_URL"] = Server(self.slow(searxng(*pages))).url

    def slow(self, script):
        def after_a_second(request):
            with self.queue:
                time.sleep(1)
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
    yield cold_ask(services)
    yield debate(services)


def warm_ask(services):
    def ask():
        answer = medmagi.ask(QUESTION, models=services.models.models(*"abc"), cache=False)
        assert answer.decision.outcome == "unanimous"
        assert [s.support for section in answer.sections for s in section.sentences] == [
            "supported"
        ] * 2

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


def cold_ask(services):
    flags = [part for model in services.models.models(*"abc") for part in ("-m", model)]
    command = [*MEDMAGI, "ask", QUESTION, *flags, "--no-cache", "--no-refine"]
    run(command)
    cold, start, client = side_by_side(
        command,
        python("import medmagi.cli.ask"),
        python("import medmagi.cli.ask, medmagi.models.client"),
        times=5,
    )
    chain, importing = ASK_CHAIN - 1, client - start
    unhidden = cold - chain - start
    measured = (
        f"{cold / chain:.2f} ×: {start:.2f} s to start, and {unhidden:.2f} s more "
        f"where the client alone takes {importing:.2f} s to import"
    )
    work = "the same as a cold command, `--no-refine`"
    return Row(work, f"its chain, {chain} s", measured, "import hidden", unhidden < importing / 4)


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
