"""How `bench run` grows with the number of questions: python -m benchmarks.bench_scale

Each figure is of a whole process, imports included, against a server that answers at once. Time
is CPU time, which other load on the machine distorts least.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.exams import write_suite
from tests.support.servers import ModelServer

PADDING = "A patient comes to the physician with a long history. " * 15
BARE_LOOP = """
import asyncio, json, sys, openai

async def main(url, path):
    client, turns = openai.AsyncOpenAI(base_url=url, api_key="none"), asyncio.Semaphore(8)

    async def ask(row):
        async with turns:
            messages = [{"role": "user", "content": row["question"] + str(row["choices"])}]
            await client.chat.completions.create(model="m", messages=messages)

    await asyncio.gather(*(ask(json.loads(line)) for line in open(path)))

asyncio.run(main(*sys.argv[1:]))
"""


def measured(arguments, folder):
    """CPU seconds and peak megabytes."""
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, "MEDMAGI_HOME": str(folder / "home")},
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


class Forgetful(ModelServer):
    """Keeps no requests: a child's peak memory starts from its parent's."""

    def respond(self, request):
        return self.wrap(self.script(request), request)


def main(sizes=(2_000, 20_000)):
    server, figures = Forgetful(lambda _: "So it follows. " * 40 + "\nAnswer: a"), []
    with tempfile.TemporaryDirectory() as scratch:
        for size in sizes:
            suite = write_suite(Path(scratch) / str(size), size, PADDING)
            command = ["-m", "medmagi", "bench", "run", suite, "-m", server.model()]
            figures.append(measured(command, suite))
            print("{:,} questions: {:.1f} s, {:.0f} MB".format(size, *figures[-1]), flush=True)
            if size == sizes[0]:
                arguments = ["-c", BARE_LOOP, f"{server.url}/v1", suite / "questions.jsonl"]
                rate = measured(arguments, suite)[0] / figures[0][0]
                print(f"  {rate:.2f} of the rate of a bare openai loop", flush=True)
    (time, memory), (more_time, more_memory) = figures[0], figures[-1]
    print(f"time x{more_time / time:.2f}, peak memory x{more_memory / memory:.2f}")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or (2_000, 20_000))
