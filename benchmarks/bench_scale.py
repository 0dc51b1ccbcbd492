"""How `bench run` grows with the number of questions: python -m benchmarks.bench_scale

Each figure is of a whole process, imports included, against a server that answers at once. Time
is CPU time, which other load on the machine distorts least.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.instant_server import instant_server
from benchmarks.measure import MEDMAGI, run
from benchmarks.throughput import write_questions


def sit(size, url):
    with tempfile.TemporaryDirectory() as home:
        questions = write_questions(Path(home) / "questions.jsonl", size)
        command = [*MEDMAGI, "bench", "run", questions, "-m", f"openai:m@{url}", "--json"]
        used = run(command, env=os.environ | {"MEDMAGI_HOME": home}, cwd=home)
    assert json.loads(used.output)["total"] == size
    print(f"{size:,} questions: {used.cpu_seconds:.1f} s, {used.megabytes:.0f} MB", flush=True)
    return used


def main(sizes):
    with instant_server() as url:
        few, *_, many = [sit(size, url) for size in sizes]
    time, memory = many.cpu_seconds / few.cpu_seconds, many.megabytes / few.megabytes
    print(f"time x{time:.2f}, peak memory x{memory:.2f}")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or (2_000, 20_000))
