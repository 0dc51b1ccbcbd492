"""No key comes out of any server, even when the services behind it echo theirs."""

import asyncio
import os
import sys
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from medmagi.servers.requests import REQUESTS
from tests.support.hosting import eventually, started
from tests.support.panels import FINDING, NO, QUESTION, Held
from tests.support.roles import reading
from tests.support.servers import Response, refusal
from tests.support.sources import article, hits

MARKER = "MARKER-0123456789"
KEYS = {name: f"{name}-{MARKER}" for name in ("HF_TOKEN", "NCBI_API_KEY", "MEDMAGI_TOKEN")}
BEARER = {"Authorization": f"Bearer {KEYS['MEDMAGI_TOKEN']}"}


@pytest.fixture
def echoing(serve_model, serve_source, monkeypatch):
    """What keeps the last of three models waiting, and the arguments that name them."""

    def model(request):
        key = request.headers["authorization"]
        if request.model == "b":
            return refusal(401, f"Wrong key {key}")
        if request.model == "c":
            held(request)
        if "source_1" in request.fields:
            return reading(lambda _: {"bears": "direct", "quote": FINDING})(request)
        return {**NO, "reason": f"You sent {key}"} if request.fields else f"{FINDING} {key} [1]"

    def pubmed(request):
        key = request.params["api_key"]
        if "outage" in request.params.get("term", ""):
            return Response({"error": f"API key {key} is invalid"}, 400)
        if request.path.endswith("esearch.fcgi"):
            return hits(1, querytranslation=f"zelvatrin {key}")
        return f"<PubmedArticleSet>{article('1', f'{FINDING} {key}')}</PubmedArticleSet>"

    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)
    held, server = Held(None), serve_model(model)
    serve_source("pubmed", pubmed)
    models = [f"-mhf:{name}@{server.url}/v1" for name in "abc"]
    return held, [*models, "--source=pubmed", "--no-refine", "-vv"]


def assert_masked(*outputs):
    """Each output did meet a key, so that a leak would show."""
    for output in outputs:
        assert MARKER not in output and "redacted" in output, output


@pytest.mark.slow
def test_no_page_reply_stream_export_or_log_of_the_web_app_holds_a_key(echoing, home):
    held, arguments = echoing
    with (
        started("serve", *arguments) as server,
        httpx2.Client(base_url=server.url, headers=BEARER, timeout=60, trust_env=False) as client,
    ):
        job = client.post("/api/v1/debate?wait=false", json={"question": QUESTION}).json()
        live_page = f"/runs/{job['id']}"
        eventually(lambda: client.get(live_page).text.count("thinking</span>") == 1)
        seen = [client.get(live_page).text]
        held.release()
        job = client.post("/api/v1/ask?wait=false", json={"question": QUESTION}).json()
        page, export = f"/runs/{job['id']}", f"{job['result']}/export?format="
        paths = [job["events"], job["result"], page, f"{page}/references/1"]
        seen += [client.get(p).text for p in paths + [export + f for f in ("md", "json", "ris")]]
        seen += [client.post("/api/v1/search", json={"query": "outage"}).text]
        others = [client.get(p) for p in ("/", "/council", "/history", "/openapi.json")]
        others += [client.post("/sign-in", data={"token": KEYS["MEDMAGI_TOKEN"]})]
    assert_masked(*seen)
    assert MARKER not in server.log + "".join(f"{r.headers.raw}{r.text}" for r in others)
    assert not [path for path in home.glob("medmagi.db*") if MARKER.encode() in path.read_bytes()]


@pytest.mark.slow
def test_no_result_progress_or_log_of_mcp_holds_a_key(echoing):
    held, arguments = echoing
    held.release()
    command = ["-m", "medmagi", "mcp", *arguments]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    progress = []

    async def heard(_step, _total, message):
        progress.append(message)

    async def conversation(log):
        async with Client(stdio_client(server, log)) as client:
            calls = [("ask", {"question": QUESTION}), ("search", {"query": "outage"})]
            return [await client.call_tool(*call, None, heard) for call in calls]

    with Path("log").open("w") as log:
        replies = asyncio.run(conversation(log))
    assert_masked(*(reply.model_dump_json() for reply in replies))
    assert progress and MARKER not in "".join(progress) + Path("log").read_text()


@pytest.mark.slow
def test_no_reply_or_log_of_a_tool_server_holds_a_key(echoing):
    with (
        started("toolserver", "pubmed", "-vv") as server,
        httpx2.Client(base_url=server.url, headers=BEARER, timeout=60, trust_env=False) as client,
    ):
        replies = [client.post("/execute", json={"query": q}).text for q in ("zelvatrin", "outage")]
    assert_masked(*replies)
    assert MARKER not in server.log


def test_the_log_of_an_unexpected_fault_holds_no_key(echoing, site, monkeypatch, caplog):
    async def fail(_request, job, _recall):
        raise RuntimeError(job.settings.key("NCBI_API_KEY"))

    monkeypatch.setattr(REQUESTS["ask"], "start", fail)
    assert site().post("/api/v1/ask", json={"question": QUESTION}).status_code == 500
    assert_masked(caplog.text)
