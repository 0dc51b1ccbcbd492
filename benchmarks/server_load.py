"""Many asks at once through `medmagi serve`: python -m benchmarks.server_load [ASKS] [MODELS]

Each model replies after one second. A lone ask and a crowd take turns, five times.
Linux only: memory and CPU time are read from /proc.
"""

import asyncio
import os
import re
import sys
import tempfile
import time
from itertools import count, islice
from pathlib import Path
from statistics import median

import httpx2

from benchmarks.paired import TURNS, Ratio
from tests.support.hosting import started
from tests.support.roles import NOT_BEARING, judging, playing, reading
from tests.support.servers import ModelServer
from tests.support.sources import write_library

MODEL_SECONDS = 1.0
DOCUMENTS = 1000
TARGET = 2.5


def drug(number):
    return "".join("bdfgklmnpr"[int(digit)] + "a" for digit in f"{number:04}") + "trin"


def finding(name):
    return f"In a trial of adults, {name} did reduce stroke."


def paraphrase(name):
    """Not the source's own words, so that the seats are asked to certify it."""
    return f"Stroke was reduced by {name} in adults."


def script(request):
    time.sleep(MODEL_SECONDS)
    name = re.search(r"<question>\nDoes (\w+)", request.prompt)[1]
    notes = {"bears": "direct", "quote": finding(name)}
    return playing(
        plan={"standalone": f"Does {name} help?", "closed": True, "concepts": [[name], ["stroke"]]},
        read=reading(lambda text: notes if name in text else NOT_BEARING),
        vote={"vote": "yes", "reason": name, "citation": 1, "quote": finding(name)},
        check=judging("supported", finding(name), name),
        write=f"{paraphrase(name)} [1]\nAnswer: yes",
    )(request)


async def timed_ask(client, number):
    """Seconds taken, the model calls made, and whether the result is this question's own."""
    name, start = drug(number), time.monotonic()
    reply = await client.post("/api/v1/ask", json={"question": f"Does {name} reduce stroke?"})
    seconds, answer = time.monotonic() - start, reply.raise_for_status().json()
    said = [sentence["text"] for sentence in answer["sections"][0]["sentences"]]
    said.append(answer["references"][0]["text"])
    reasons = {b["reason"] for b in answer["decision"]["rounds"][0]} if answer["decision"] else None
    is_own = said == [paraphrase(name), finding(name)] and reasons in (None, {name})
    return seconds, answer["usage"]["calls"], is_own


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


async def measure(server, asks):
    options = {"limits": httpx2.Limits(max_connections=None), "timeout": 600, "trust_env": False}
    # No question is asked twice, so that no reply comes from the cache.
    numbers, lone, crowds, cpu = count(), [], [], []
    async with httpx2.AsyncClient(base_url=server.url, headers=server.headers, **options) as client:
        _, calls, _ = await timed_ask(client, next(numbers))  # builds the index, loads the client
        for _ in range(TURNS):
            lone.append((await timed_ask(client, next(numbers)))[0])
            before = cpu_seconds(server.pid)
            crowds.append(
                await asyncio.gather(*(timed_ask(client, n) for n in islice(numbers, asks)))
            )
            cpu.append(1000 * (cpu_seconds(server.pid) - before) / asks)
    assert all(is_own and n == calls for crowd in crowds for _, n, is_own in crowd)
    slowest = [max(crowd)[0] for crowd in crowds]
    ratio = Ratio.of(slowest, lone)
    verdict = "met" if ratio.median <= TARGET else "missed"
    print(f"A lone ask: {median(lone):.2f} s, {calls} model calls")
    print(f"The slowest of {asks} at once, each with its own result: {median(slowest):.2f} s")
    print(f"Against a lone ask: {ratio}. Target {TARGET}: {verdict}")
    print(f"Server: {median(cpu):.0f} ms CPU an ask, {peak_megabytes(server.pid):.0f} MB")
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def main(asks=100, models=3):
    model_server = ModelServer(script)
    with tempfile.TemporaryDirectory() as folder:
        texts = [finding(drug(number)) for number in range(max(DOCUMENTS, TURNS * (asks + 1) + 1))]
        library = write_library(Path(folder) / "library.jsonl", *texts)
        (config := Path(folder) / "medmagi.toml").touch()
        options = [f"-m{model_server.model(f'm{number}')}" for number in range(models)]
        options += ["--library", library, "--config", config]
        options += ["--concurrency", 10 * asks, "--max-jobs", asks]
        with started("serve", *options, env={**os.environ, "MEDMAGI_HOME": folder}) as server:
            asyncio.run(measure(server, asks))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
