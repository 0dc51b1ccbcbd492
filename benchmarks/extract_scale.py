"""Extracts from 50 and then 500 papers with two models, through the real command and HTTP.

Each paper has about 40,000 characters, and is asked two outcomes and a field. The model server
answers at once. Time is the command's own CPU time, and memory its peak resident size.

    python -m benchmarks.extract_scale [SMALL LARGE]
"""

import json
import os
import random
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.measure import MEDMAGI, run
from benchmarks.screen_scale import WORDS
from tests.support.extraction import TRIAL, reads
from tests.support.servers import ModelServer

ASKED = ["--outcome", "death", "--outcome", "pain", "--field", "country"]


class InstantReader(ModelServer):
    def respond(self, request):
        return self.wrap(reads(request), request)


def write_papers(folder, count):
    """Every paper is different, so that the cache saves no call."""
    folder.mkdir()
    chance = random.Random(count)
    for number in range(count):
        sentences = [f"The {' '.join(chance.choices(WORDS, k=15))} rose." for _ in range(300)]
        prose = "\n\n".join(" ".join(sentences[n : n + 6]) for n in range(0, len(sentences), 6))
        text = f"{TRIAL.format(name=number)}\n## Discussion\n\n{prose}\n"
        (folder / f"{number}.md").write_text(text, "utf-8")


def measure(count, server):
    with tempfile.TemporaryDirectory() as folder:
        write_papers(Path(folder, "papers"), count)
        models = [part for model in server.models("a", "b") for part in ("-m", model)]
        arguments = ["extract", "papers", *ASKED, "--out", "out.xlsx", "--json", *models]
        used = run([*MEDMAGI, *arguments], cwd=folder, env=os.environ | {"MEDMAGI_HOME": folder})
    result = json.loads(used.output)
    assert (result["counts"]["agreed"], result["counts"]["derived"]) == (3 * count, count), result
    print(
        f"{count:>5,} papers, {result['usage']['calls']:,} calls: {used.cpu_seconds:.1f} s CPU, "
        f"{used.seconds:.1f} s by the clock, {used.megabytes:.0f} MB",
        flush=True,
    )
    return used


def main():
    small, large = map(int, sys.argv[1:] or (50, 500))
    with closing(InstantReader(None)) as server:
        before, after = measure(small, server), measure(large, server)
    print(
        f"{large / small:g} times the papers took {after.cpu_seconds / before.cpu_seconds:.1f} "
        f"times the CPU time, and {after.megabytes / before.megabytes:.2f} times the memory"
    )


if __name__ == "__main__":
    main()
