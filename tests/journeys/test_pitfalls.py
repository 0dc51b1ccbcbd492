"""The clauses of the numbered pitfalls that span several parts. The rest sit with their part."""

import json
import subprocess
import sys
from itertools import permutations

import pytest

import medmagi
from medmagi import Seat, report
from medmagi.panel import tally
from medmagi.results import Ballot
from tests.support.panels import FINDING, NO, QUESTION, panel_script
from tests.support.servers import refusal
from tests.support.sources import article, hits, pubmed, searxng, write_library

CHOICES = ["Protamine", "Naloxone", "Vitamin K"]


def lines(kind, result):
    return [line.text for line in report.outline(kind, result)]


@pytest.fixture
def library(tmp_path):
    return write_library(tmp_path / "l.jsonl", FINDING)


@pytest.mark.slow
def test_hits_without_the_drug_are_no_references_and_the_answer_says_why(serve_model, serve_source):
    lost = hits(1, count="40000", errorlist={"phrasesnotfound": ["zelvatrin"]})
    serve_source("pubmed", pubmed({1: article(1, "Aspirin reduces stroke.")}, lambda _: lost))
    server = serve_model(lambda _: "Zelvatrin reduces stroke [1].")
    answer = medmagi.ask(QUESTION, sources="pubmed", models=server.models("a", "b"), refine=False)
    assert (answer.summary, answer.references, answer.decision) == ([], [], None)
    assert "Not found in PubMed: zelvatrin." in "\n".join(lines("ask", answer))


def test_a_failed_seat_is_shown_with_the_bottom_line(serve_model, library):
    script = panel_script({"a": NO, "b": NO, "c": refusal(500, "oops")}, f"{FINDING} [1]")
    models = serve_model(script).models(*"abc")
    answer = medmagi.ask(QUESTION, library=library, models=models, refine=False, retries=0)
    shown = lines("ask", answer)
    assert "2 of 3, 1 failed" in shown[shown.index(FINDING) + 1]
    assert "unanimous" not in "\n".join(shown)
    assert answer.decision.counts == {"no": 2}


def test_an_even_split_is_a_tie_in_every_seat_order():
    for votes in set(permutations(["yes", "yes", "no", "no"])):
        ballots = [Ballot(seat=str(n), model="m", answer=vote) for n, vote in enumerate(votes)]
        assert tally.tally(ballots) == ("tie", "tie")


def test_a_vote_is_blind_even_when_a_cascade_asks_the_third_seat_later(serve_model):
    votes = {"qwen": "yes", "gemma": "no", "phi4": "no"}
    server = serve_model(lambda r: {"vote": votes[r.model], "reason": f"Token{len(r.model)}"})
    medmagi.vote("Ship?", models=server.models(*votes), cascade=True, rounds=2)
    assert ["Token" in request.prompt for request in server.requests] == [False] * 3 + [True] * 3
    assert not [name for name in votes for request in server.requests if name in request.prompt]


def test_choices_keep_their_letters_and_sets_are_voted_on_whole(serve_model):
    """Letter by letter, a and b would win here, though only one seat chose that pair."""
    picks = {"v": "a,b", "w": "a,c", "x": "b,d", "y": "e,a", "z": "b,e"}
    server = serve_model(lambda request: f"Answer: {picks[request.model]}")
    options = {"choices": [*CHOICES, "Aspirin", "Water"], "select": 2, "rounds": 2, "seed": 3}
    decision = medmagi.debate("Which two?", models=server.models(*picks), **options)
    assert (decision.answer, list(decision.counts)) == ("tie", ["a,b", "a,c", "a,e", "b,d", "b,e"])
    assert all("a. Protamine\nb. Naloxone\nc. Vitamin K" in r.prompt for r in server.requests)


def test_the_key_covers_endpoint_model_and_evidence(serve_model, library):
    here, there = (serve_model(lambda _: {"vote": "no"}) for _ in range(2))

    def calls(model):
        seats = [Seat(name="Same", model=model)]
        return medmagi.vote(QUESTION, seats=seats, library=library, refine=False).usage.calls

    models = [here.model("a"), here.model("a"), there.model("a"), here.model("b")]
    assert list(map(calls, models)) == [1, 0, 1, 1]
    write_library(library, f"{FINDING} A second trial of zelvatrin in stroke agreed.")
    assert calls(here.model("a")) == 1


def test_the_key_covers_the_round(serve_model):
    server = serve_model(lambda request: f"Answer: {request.model}")
    medmagi.debate("Which?", choices=CHOICES, models=server.models("a", "b"), rounds=4)
    assert len({(request.model, request.prompt) for request in server.requests}) == 4
    assert len(server.requests) == 8


@pytest.mark.parametrize("status", [401, 402, 404, 400])
def test_a_refusal_names_both_seat_and_model(serve_model, status):
    server = serve_model(lambda _: refusal(status, "No.", code="content_filter" * (status == 400)))
    decision = medmagi.vote("Ship?", seats=[Seat(name="Nurse", model=server.model("qwen3"))])
    assert [line for line in lines("vote", decision) if "Nurse" in line and "qwen3: " in line]


WATCHED = """
import json, sys

def refuse_others(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        host, port = arguments[1][:2] if event == "socket.connect" else arguments[:2]
        host = host.decode() if isinstance(host, bytes) else host
        contacted.add(place := f"http://{host}:{port}")
        if place != sys.argv[1]:
            raise OSError("not the local model")

contacted = set()
sys.addaudithook(refuse_others)
import medmagi

models = [f"openai:{name}@{sys.argv[1]}/v1" for name in ("gpt-4o", "qwen3")]
medmagi.ask(sys.argv[2], library="l.jsonl", models=models, refine=True)
print(json.dumps(sorted(contacted)))
"""


@pytest.mark.slow
def test_from_import_to_a_checked_answer_only_the_local_model_is_contacted(
    serve_model, library, monkeypatch
):
    def script(request):
        if "concepts" in request.fields:
            return {"standalone": QUESTION, "closed": True, "concepts": [["zelvatrin"], ["stroke"]]}
        if "source_1" in request.fields:
            return {"source_1": {"bears": "direct"}}
        if "claim_1" in request.fields:
            return {"claim_1": {"verdict": "supported", "quote": FINDING, "reason": "It says so."}}
        return NO if request.fields else "Nothing showed a benefit for stroke with zelvatrin [1]."

    local, cloud = serve_model(script), serve_model(lambda _: "cloud")
    monkeypatch.setenv("OPENAI_API_KEY", "TESTKEY-123")
    monkeypatch.setenv("OPENAI_BASE_URL", cloud.url)
    output = subprocess.check_output([sys.executable, "-c", WATCHED, local.url, QUESTION])
    assert (json.loads(output), cloud.requests) == ([local.url], [])
    assert {"concepts", "source_1", "outcomes", "vote", "claim_1"} <= {
        f for r in local.requests for f in r.fields
    }


def test_an_answer_says_when_search_terms_left_the_machine(library):
    answer = medmagi.ask(QUESTION, library=library)
    assert "Nothing left this machine." in lines("ask", answer)
    # No test may reach the real PubMed, so its host is put into the record of what was contacted.
    usage = answer.usage.model_copy(update={"hosts": ["eutils.ncbi.nlm.nih.gov"]})
    shown = "\n".join(lines("ask", answer.model_copy(update={"usage": usage})))
    assert "eutils.ncbi.nlm.nih.gov" in shown and "Nothing left" not in shown


@pytest.mark.slow
def test_each_source_that_got_the_terms_is_recorded(serve_source):
    servers = serve_source("pubmed", lambda _: hits()), serve_source("web", searxng())
    hosts = medmagi.ask(QUESTION).usage.hosts
    assert {f"http://{host}" for host in hosts} == {server.url for server in servers}
