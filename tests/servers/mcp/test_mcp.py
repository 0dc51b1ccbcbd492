"""Through the official client."""

import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters

from medmagi.files.settings.config import load_settings
from medmagi.servers.mcp import http_app
from medmagi.servers.runs import RunRegistry
from medmagi.store import Store
from tests.support.hosting import eventually, hosted, started
from tests.support.panels import FINDING, HOPE, NO, QUESTION, YES, Held, panel_script
from tests.support.roles import playing
from tests.support.servers import HANG, refusal
from tests.support.sources import write_library

CALLS = {
    "search": {"query": "zelvatrin"},
    "ask": {"question": QUESTION},
    "check": {"claim": "The dose was 50 mg.", "against": "Patients took 5 mg.", "models": []},
    "vote": {"topic": "Ship?"},
    "debate": {"question": "Which?", "choices": ["x", "y"]},
}


@contextmanager
def over(transport, arguments):
    if transport == "stdio":
        command = ["-m", "medmagi", "mcp", *arguments]
        yield StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    else:
        with started("mcp", "--transport", transport, *arguments) as server:
            yield server.url


@contextmanager
def in_thread(token=None, **settings):
    registry = RunRegistry(load_settings(retries=0, **settings))
    with hosted(http_app(registry, token), registry.close) as url:
        yield f"{url}/mcp"


def talk(server, conversation, **options):
    async def connected():
        async with Client(server, **options) as client:
            return await conversation(client)

    return asyncio.run(connected())


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["stdio", "streamable-http"])
def test_every_tool_gives_a_structured_result_and_progress(transport, serve_model, tmp_path):
    def draft(request):
        return "Answer: b" if "Which?" in request.prompt else f"{FINDING} [1]"

    models = serve_model(panel_script({"a": NO, "b": NO, "c": YES}, draft)).models("a", "b", "c")
    library = write_library(tmp_path / "l.jsonl", f"{FINDING} {HOPE}")
    progress = []

    async def heard(step, _total, message):
        progress.append((step, message))

    async def conversation(client):
        listed = (await client.list_tools()).tools
        return listed, {n: await client.call_tool(n, a, None, heard) for n, a in CALLS.items()}

    with over(transport, [f"--library={library}", "--no-refine", *(f"-m{m}" for m in models)]) as s:
        listed, replies = talk(s, conversation)
    results = {name: reply.structured_content for name, reply in replies.items()}
    assert [tool.name for tool in listed if tool.output_schema] == list(CALLS)
    assert "a, b, c" in listed[1].input_schema["properties"]["models"]["description"]
    assert not any(reply.is_error for reply in replies.values())
    assert results["search"]["documents"][0]["id"] == "d1"
    assert results["ask"]["sections"][0]["sentences"][0]["text"] == FINDING
    assert results["check"]["support"] in ("unsupported", "contradicted")
    assert (results["vote"]["answer"], results["debate"]["answer"]) == ("no", "b")
    assert "No — 2 of 3" in replies["ask"].content[0].text
    assert json.loads(replies["ask"].content[1].text) == results["ask"]
    assert "c, round 1: voted Yes" in [message for _, message in progress]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_errors_say_what_to_do(mode, serve_model):
    model = serve_model(lambda request: refusal(500, "down")).model()
    causes = {
        "question is empty": ("ask", {"question": " "}),
        "'question' is missing": ("ask", {}),
        "Unknown field 'library'": ("search", {"query": "a", "library": "papers"}),
        "Choose from: sample": ("search", {"query": "a", "libraries": ["papers"]}),
        "no quorum": ("vote", {"topic": "Ship?"}),
    }

    async def conversation(client):
        return {cause: await client.call_tool(*call) for cause, call in causes.items()}

    with in_thread(models=[model]) as url:
        replies = talk(url, conversation, mode=mode)
    for cause, reply in replies.items():
        assert reply.is_error and cause in reply.content[0].text
    assert replies["no quorum"].structured_content["outcome"] == "no_quorum"


def test_progress_keeps_coming_while_a_seat_is_silent(serve_model, monkeypatch):
    monkeypatch.setattr("medmagi.servers.mcp.HEARTBEAT_SECONDS", 0.05)
    held, progress = Held(YES), []

    async def heard(step, _total, message):
        progress.append((step, message))
        if [message for _, message in progress].count("Still working") == 3:
            held.release()

    with in_thread(models=[serve_model(held).model()]) as url:
        reply = talk(url, lambda client: client.call_tool("vote", CALLS["vote"], None, heard))
    assert reply.structured_content["answer"] == "yes"
    assert [step for step, _ in progress] == list(range(1, len(progress) + 1))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_cancelled_call_stops_its_job(mode, serve_model, home):
    server = serve_model(lambda request: HANG)

    async def conversation(client):
        call = asyncio.create_task(client.call_tool("vote", CALLS["vote"]))
        await asyncio.to_thread(eventually, lambda: server.requests)
        call.cancel()
        await asyncio.to_thread(eventually, lambda: Store(home).runs()[0].finished)

    with in_thread(models=[server.model()]) as url:
        talk(url, conversation, mode=mode)
    [run] = Store(home).runs()
    assert json.loads(Store(home).result_json(run.id))["outcome"] == "stopped"


@pytest.mark.slow
def test_stdout_carries_only_protocol_messages_in_any_locale():
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    search = {"name": "search", "arguments": {"query": "≥5 µg 投与", "libraries": ["sample"]}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": search},
    ]
    command = [sys.executable, "-m", "medmagi", "mcp", "-vv"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, **pipes) as p:
        replies = []
        for message in messages:
            line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False)
            print(line, file=p.stdin, flush=True)
            replies += [json.loads(p.stdout.readline())] if "id" in message else []
        rest, _ = p.communicate(timeout=60)
    assert (rest, p.returncode) == ("", 0)
    assert replies[1]["result"]["structuredContent"]["query"] == "≥5 µg 投与"


def test_http_has_the_same_guards_as_the_web_app():
    def status(url, **headers):
        return httpx2.post(url, json={}, headers=headers, trust_env=False).status_code

    with in_thread() as url:
        assert status(url, Host="other.example") == status(url, Origin="http://a.example") == 403
        assert httpx2.post(url, content=b" " * 2_000_001, trust_env=False).status_code == 413
    with in_thread(token="TESTTOKEN-0123456789") as url:
        assert status(url) == 401
        assert status(url, Authorization="Bearer TESTTOKEN-0123456789") == 400


@pytest.mark.slow
def test_an_answer_comes_without_its_documents_and_the_rest_can_be_read(serve_model, tmp_path):
    texts = [
        f"{FINDING} Trial {n}. " + "The ward was quiet. " * (200 if n else 3000) for n in (0, 1)
    ]
    library = write_library(tmp_path / "l.jsonl", *texts)
    rows = [
        {"name": name, "shows": "no difference", "certainty": "low", "finding": f"{FINDING} [1]"}
        for name in ("Stroke", "Death")
    ]
    model = serve_model(playing(write=f"{FINDING} [1]", weigh=rows)).model()

    async def conversation(client):
        result = await client.call_tool("ask", {"question": QUESTION})
        address = re.search(r"medmagi://runs/(\w+)", result.content[0].text)
        whole = json.loads((await client.read_resource(address[0])).contents[0].text)
        long = max(whole["references"], key=lambda each: len(each["text"]))["number"]
        asked = [{}, {"reference": long}, {"reference": long, "offset": 45_000}, {"reference": 9}]
        asked += [{"run_id": "none"}, {"offset": -1}]
        read = [await client.call_tool("read_run", {"run_id": address[1], **a}) for a in asked]
        return result, whole, read

    with in_thread(library=library, models=model) as url:
        result, whole, read = talk(url, conversation)
    shown, fields = (each.text for each in result.content)
    assert FINDING in shown and "| **Stroke**" in shown and "Searched for" not in shown
    assert "ward was quiet" not in shown + fields and len(shown + fields) < 8000
    assert json.loads(fields) == result.structured_content
    for name in ("summary", "outcomes"):
        assert result.structured_content[name] == whole[name] != []
    assert {each["text"].strip() for each in whole["references"]} == {*map(str.strip, texts)}
    assert [each.is_error for each in read] == [False] * 3 + [True] * 3
    report, first, rest, missing, *_ = (each.content[0].text for each in read)
    assert "Searched for" in report and "ward was quiet" not in report
    first, _, advice = first.rpartition("\n\n")
    assert "offset 45000" in advice and texts[0].strip() in first + rest
    assert missing == "This run has no reference 9. It has 2."


@pytest.mark.slow
def test_a_long_search_is_cut_to_fit_a_client(tmp_path):
    texts = [f"{FINDING} Trial {n}. " + "The ward was quiet. " * 200 for n in range(20)]
    with in_thread(library=write_library(tmp_path / "l.jsonl", *texts)) as url:
        found = talk(
            url, lambda client: client.call_tool("search", {**CALLS["search"], "limit": 20})
        )
    assert sum(len(each.text) for each in found.content) < 50_000
    assert json.loads(found.content[1].text) == found.structured_content
    assert "medmagi://runs/" in found.content[0].text


def test_an_unknown_tool_is_an_error_of_the_protocol():
    async def conversation(client):
        with pytest.raises(MCPError, match="no tool 'diagnose'"):
            await client.call_tool("diagnose", {})

    with in_thread() as url:
        talk(url, conversation)
