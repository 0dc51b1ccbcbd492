from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest

import medmagi
from medmagi.files.settings.config import load_settings
from medmagi.servers.toolserver import PORTS, tool_server
from tests.support.hosting import eventually, hosted, started
from tests.support.panels import FINDING, HOPE, QUESTION, Held
from tests.support.servers import Response
from tests.support.sources import article, hits, pubmed, searxng

RECORDS = {
    "11": article("11", FINDING, "A trial.", ["Randomized Controlled Trial"], doi="10.5555/a"),
    "12": article("12", HOPE, "A claim.", ["Retracted Publication"]),
}
PAGES = searxng(
    ("https://doi.org/10.5555/a", "A trial", "Zelvatrin and stroke."),
    ("https://pages.example/z", "Zelvatrin", HOPE),
)


@pytest.fixture
def tool():
    with ExitStack() as stack:
        yield lambda source, **more: stack.enter_context(
            hosted(tool_server(source, load_settings(retries=0), **more))
        )


def execute(url, **request):
    return httpx2.post(f"{url}/execute", timeout=60, trust_env=False, **request)


@pytest.mark.slow
def test_ask_through_two_processes_gives_the_same_references_as_in_one(serve_source):
    sources = [serve_source("web", PAGES), serve_source("pubmed", pubmed(RECORDS))]
    alone = medmagi.ask(QUESTION)
    with started("toolserver", "web") as web, started("toolserver", "pubmed") as articles:
        apart = medmagi.ask(QUESTION, sources=[web.url, articles.url])

    def comparable(answer):
        references = [each.model_dump(exclude={"found_in"}) for each in answer.references]
        return references, [(section.query, section.sentences) for section in answer.sections]

    assert comparable(apart) == comparable(alone)
    known = {r.pmid: (r.year, r.retracted) for r in apart.references}
    assert known == {"11": (2020, False), "12": (2020, True), None: (None, None)}
    assert {f"http://{host}" for host in apart.usage.hosts} == {
        each.url for each in (*sources, web, articles)
    }


def test_replies_have_the_protocols_shape(serve_source, tool):
    serve_source("web", PAGES), serve_source("pubmed", pubmed(RECORDS))
    web, articles = (execute(tool(s), json={"query": "zelvatrin"}).json() for s in PORTS)
    assert PORTS == {"web": 8001, "pubmed": 8002}
    assert (web["source"], web["status"]) == ("WebSearchServer", "success")
    assert (articles["source"], articles["status"]) == ("PubMedServer", "success")
    page = {"title": "Zelvatrin", "snippet": HOPE, "url": "https://pages.example/z"}
    assert page.items() <= web["results"][1].items() and "id" not in web["results"][1]
    trial = {"title": "A trial.", "snippet": FINDING, "id": "11"}
    assert trial.items() <= articles["results"][0].items()


@pytest.mark.slow
def test_an_outage_is_an_error_and_no_hits_is_not(serve_source, tool):
    server = serve_source("pubmed", lambda request: hits())
    url = tool("pubmed")
    assert medmagi.search("zelvatrin", sources=[url]).sources[0].status == "empty"
    server.script = lambda request: {"esearchresult": {"ERROR": "index offline"}}
    assert execute(url, json={"query": "zelvatrin"}).json()["status"] == "error"
    [report] = medmagi.search("zelvatrin", sources=[url]).sources
    assert (report.status, "index offline" in report.error) == ("error", True)


def test_hits_that_lost_a_key_term_stay_no_evidence(serve_source, tool):
    lost = hits(11, errorlist={"phrasesnotfound": ["zelvatrin"]})
    serve_source("pubmed", pubmed(RECORDS, lambda term: lost))
    found = medmagi.search("zelvatrin AND migraine", sources=[tool("pubmed")])
    assert (found.documents, [each.id for each in found.related]) == ([], ["11"])
    assert "zelvatrin" in found.sources[0].notes[0]


@pytest.mark.slow
def test_japanese_and_filters_reach_each_source_as_in_one_process(serve_source, serve_model, tool):
    web, articles = serve_source("web", PAGES), serve_source("pubmed", pubmed(RECORDS))
    refiner = serve_model(
        lambda r: {"standalone": "?x", "concepts": [["zelvatrin"], ["stroke", "CVA", "脳卒中"]]}
    )
    for sources in (["web", "pubmed"], [tool("web"), tool("pubmed")]):
        options = {"models": refiner.model(), "since": 2015, "types": "rct", "limit": 100}
        medmagi.search("脳卒中にゼルバトリンは有効ですか", sources=sources, **options)
    for server in (web, articles):
        sent = [request.params for request in server.requests]
        assert sent[: len(sent) // 2] == sent[len(sent) // 2 :] != []


def test_bad_requests_are_refused_in_the_protocols_shape(tool):
    url = tool("web")
    for status, request in (
        (400, {"content": b"{"}),
        (400, {"json": {}}),
        (400, {"json": {"query": 5}}),
        (400, {"json": {"query": " "}}),
        (400, {"content": b'{"query": "\\ud800"}'}),
        (400, {"content": b"[" * 100_000}),
        (400, {"json": {"query": "a" * 20_001}}),
        (413, {"content": b" " * 2_000_001}),
        (413, {"content": iter([b" " * 2_000_001])}),
        (403, {"json": {"query": "a"}, "headers": {"Origin": "https://other.example"}}),
    ):
        reply = execute(url, **request)
        assert (reply.status_code, *reply.json()) == (status, "source", "status", "error_message")
    for path, status in (("/", 404), ("/execute", 405)):
        reply = httpx2.get(url + path, trust_env=False)
        assert reply.status_code == status and "POST /execute" in reply.json()["error_message"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_saved_on_windows_is_read(serve_source, tool, encoding):
    serve_source("web", PAGES)
    body = '{"query": "zelvatrin"}\r\n'.encode(encoding)
    assert execute(tool("web"), content=body).json()["status"] == "success"


def test_searches_over_the_limit_get_429(serve_source, tool):
    source = serve_source("web", held := Held({"results": []}))
    url = tool("web", max_jobs=1)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(execute, url, json={"query": "a"})
        eventually(lambda: source.requests)
        second = execute(url, json={"query": "b"})
        held.release()
    assert (first.result().status_code, second.status_code) == (200, 429)


def test_a_token_is_sent_only_from_its_own_variable(serve_source, tool, monkeypatch):
    serve_source("web", PAGES)
    url = tool("web", token="TESTTOKEN-0123456789")
    monkeypatch.setenv("MEDMAGI_TOKEN", "TESTTOKEN-0123456789")
    assert "401" in medmagi.search("zelvatrin", sources=[url]).sources[0].error
    monkeypatch.setenv("MEDMAGI_TOOLSERVER_TOKEN", "TESTTOKEN-0123456789")
    assert medmagi.search("zelvatrin", sources=[url]).documents


def test_a_server_with_only_the_three_fields_works(serve):
    results = [
        {"title": "A trial.", "snippet": FINDING, "id": 11},
        {"title": "RETRACTED: A claim.", "snippet": HOPE, "id": "12", "year": "n.d."},
        {"title": "Half \ud800", "snippet": None, "url": "javascript:alert(1)"},
    ]
    reply = {"source": "PubMedServer", "status": "success", "results": results, "count": "many"}
    server = serve(lambda request: reply)
    answer = medmagi.ask(QUESTION, sources=[f"{server.url}/execute"])
    assert [(r.path, r.json) for r in server.requests] == [
        ("/execute", {"query": answer.sections[0].query})
    ]
    assert [
        (r.pmid, r.retracted, r.url is None) for r in [*answer.references, *answer.related]
    ] == [
        ("11", None, False),
        ("12", True, False),
        (None, None, True),
    ]
    assert [sentence.text for sentence in answer.sections[0].sentences] == [FINDING]


@pytest.mark.parametrize("status", [200, 400, 500])
def test_another_servers_error_message_is_shown_whatever_its_status(serve, status):
    reply = {"source": "PubMedServer", "status": "error", "error_message": "index offline"}
    server = serve(lambda request: Response(reply, status))
    [report] = medmagi.search("zelvatrin", sources=[server.url], retries=0).sources
    assert report.error.endswith("index offline.")


@pytest.mark.parametrize(
    "reply",
    [
        "<html>Sign in</html>",
        [],
        {"status": "success"},
        {"status": "success", "results": "none"},
        {"status": "success", "results": ["text"]},
        {"status": "success", "results": [{"name": "another format"}]},
        Response("", 500),
    ],
)
def test_a_reply_that_is_not_the_protocol_is_an_error_and_never_no_hits(serve, reply):
    found = medmagi.search("zelvatrin", sources=[serve(lambda request: reply).url], retries=0)
    assert found.sources[0].status == "error"
