"""Many asks at once through `medmagi serve`: python -m benchmarks.server_load [ASKS] [MODELS]

Each model replies after one second. Linux only: memory and CPU time are read from /proc.
"""

import asyncio
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import httpx2

from tests.support.hosting import started
from tests.support.roles import NOT_BEARING, judging, playing, reading
from tests.support.servers import ModelServer
from tests.support.sources import write_library

MODEL_SECONDS = 1.0
DOCUMENTS = 1000
LONE_ASKS = 3


def drug(number):
    return "".join("bdfgklmnpr"[int(digit)] + "a" for digit in f"{number:03}") + "trin"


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
    async with httpx2.AsyncClient(base_url=server.url, **options) as client:
        # The first also builds the index, so the fastest stands for a lone ask.
        lone, calls, _ = min([await timed_ask(client, asks + n) for n in range(LONE_ASKS)])
        before = cpu_seconds(server.pid)
        crowd = await asyncio.gather(*(timed_ask(client, number) for number in range(asks)))
    cpu, slowest = cpu_seconds(server.pid) - before, max(crowd)[0]
    print(f"A lone ask: {lone:.2f} s, {calls} model calls")
    print(f"{asks} at once: {sum(own for _, _, own in crowd)} finished with their own result")
    print(f"The slowest: {slowest:.2f} s, {slowest / lone:.2f} times a lone one")
    print(f"Server: {1000 * cpu / asks:.0f} ms CPU an ask, {peak_megabytes(server.pid):.0f} MB")
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def main(asks=100, models=3):
    model_server = ModelServer(script)
    with tempfile.TemporaryDirectory() as folder:
        texts = [finding(drug(number)) for number in range(DOCUMENTS)]
        library = write_library(Path(folder) / "library.jsonl", *texts)
        (config := Path(folder) / "medmagi.toml").touch()
        options = [f"-m{model_server.model(f'm{number}')}" for number in range(models)]
        options += ["--library", library, "--config", config]
        options += ["--concurrency", 10 * asks, "--max-jobs", asks]
        with started("serve", *options, env={**os.environ, "MEDMAGI_HOME": folder}) as server:
            asyncio.run(measure(server, asks))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
