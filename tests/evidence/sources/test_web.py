"""SearXNG over loopback. ddgs has no base URL, so its class is replaced."""

import pytest
from ddgs.exceptions import DDGSException, TimeoutException

import medmagi
from tests.support.servers import Response
from tests.support.sources import searxng

PAGE = ("https://clinic.example/a", "Aspirin", "Aspirin thins the blood.")
CHECK = (
    "https://journal.example/b",
    "Just a moment...",
    "Enable JavaScript and cookies to continue",
)


def search(query="What is aspirin?"):
    return medmagi.search(query, sources="web", retries=0)


def test_a_recorded_reply_with_two_silent_engines(serve_source, shared):
    body = (shared / "recorded/searxng/search_partial_trimmed.json").read_bytes()
    server = serve_source("web", lambda _: body)
    result = search("espresso grind")
    assert (result.sources[0].status, len(result.documents)) == ("ok", 3)
    assert "CAPTCHA" in result.sources[0].notes[0]
    assert [document.usable for document in result.documents].count(False) == 1
    assert (server.requests[0].path, server.requests[0].params["format"]) == ("/search", "json")


@pytest.mark.parametrize(
    ("script", "status", "said"),
    [
        (searxng(), "empty", ""),
        (searxng(unresponsive=[["brave", "CAPTCHA"]]), "error", "brave: CAPTCHA"),
        (searxng(CHECK), "error", "browser check"),
        (lambda _: Response("", 403), "error", "search.formats"),
        (lambda _: "<html>Checking your browser</html>", "error", "not search results"),
    ],
)
def test_empty_and_failed_are_told_apart(serve_source, script, status, said):
    serve_source("web", script)
    [report] = search().sources
    assert report.status == status
    assert said in (report.error or "")


def test_a_browser_check_and_a_script_link_are_not_evidence(serve_source):
    serve_source("web", searxng(CHECK, ("javascript:void(0)", "Aspirin", "Aspirin."), PAGE))
    assert [document.url for document in search().documents] == [PAGE[0]]


@pytest.fixture
def ddgs(monkeypatch):
    def replace(outcome):
        calls = []

        class Fake:
            def __init__(self, timeout, **way_out):
                self.way_out = way_out

            def text(self, query, **options):
                calls.append((query, options | self.way_out))
                if isinstance(outcome, Exception):
                    raise outcome
                return outcome

        monkeypatch.setattr("ddgs.DDGS", Fake)
        monkeypatch.delenv("MEDMAGI_WEB_URL")
        return calls

    return replace


def test_ddgs_asks_named_engines_and_says_who_saw_the_question(ddgs):
    calls = ddgs([dict(zip(("href", "title", "body"), PAGE, strict=True))])
    result = search()
    assert [(document.url, document.text) for document in result.documents] == [PAGE[::2]]
    assert (calls[0][0], calls[0][1]["backend"]) == ("aspirin", "duckduckgo,brave")
    assert result.usage.hosts == ["html.duckduckgo.com", "search.brave.com"]


@pytest.mark.parametrize("error", [DDGSException("No results found."), TimeoutException("slow")])
def test_ddgs_cannot_tell_empty_from_blocked_so_it_is_an_error(ddgs, error):
    ddgs(error)
    [report] = search().sources
    assert (report.status, "no results or was blocked" in report.error) == ("error", True)


def test_ddgs_takes_the_networks_proxy_and_names_an_untrusted_certificate(ddgs, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "")
    calls = ddgs(DDGSException(DDGSException("ConnectError: invalid peer certificate")))
    assert "set SSL_CERT_FILE to its root certificate" in search().sources[0].error
    assert calls[0][1]["proxy"] == "http://127.0.0.1:9"
