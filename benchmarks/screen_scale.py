"""Screens 5,000 and then 50,000 records with three seats, through the real command and HTTP.

The model server answers at once. Time is the command's own CPU time, which other load on the
machine disturbs less than the clock; memory is its peak resident size.

    python -m benchmarks.screen_scale [SMALL LARGE]
"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import MEDMAGI, run
from medmagi.files.citations.ris import ris_text
from tests.support.servers import ModelServer

WORDS = [f"{stem}{ending}" for stem in ("card", "neur", "hepat", "oste") for ending in range(500)]


class InstantModel(ModelServer):
    def __init__(self):
        super().__init__(None)

    def respond(self, request):
        vote = ("yes", "no", "maybe")[len(request.prompt) % 3]
        return self.wrap(
            {"reason": "It is so. " * 15, "criterion": "adults", "vote": vote}, request
        )


def write_export(path, size):
    """Every record is different, so that neither duplicates nor the cache save a call."""
    chance = random.Random(size)
    with path.open("w", encoding="utf-8", newline="") as file:
        for number in range(size):
            tags = [
                ("TI", " ".join(chance.choices(WORDS, k=12))),
                *(("AU", f"{name}, A.") for name in chance.choices(WORDS, k=6)),
                ("PY", "2020"),
                ("DO", f"10.5555/{number}"),
                ("AB", " ".join(chance.choices(WORDS, k=220))),
                *(("KW", word) for word in chance.choices(WORDS, k=15)),
            ]
            file.write(ris_text(tags))


def measure(size, server):
    with tempfile.TemporaryDirectory() as folder:
        write_export(Path(folder, "in.ris"), size)
        models = [part for model in server.models("a", "b", "c") for part in ("-m", model)]
        arguments = ["screen", "in.ris", "--include", "adults", "--out", "out.xlsx", "--json"]
        environment = os.environ | {"MEDMAGI_HOME": folder}
        used = run([*MEDMAGI, *arguments, *models], cwd=folder, env=environment)
    result = json.loads(used.output)
    assert (result["counts"]["read"], result["voted"]) == (size, size), result
    print(
        f"{size:>7,} records, {result['usage']['calls']:,} calls: {used.cpu_seconds:.1f} s CPU, "
        f"{used.seconds:.1f} s by the clock, {used.megabytes:.0f} MB",
        flush=True,
    )
    return used.cpu_seconds


def main():
    small, large = map(int, sys.argv[1:] or (5_000, 50_000))
    server = InstantModel()
    before, after = measure(small, server), measure(large, server)
    server.close()
    print(f"{large / small:g} times the records took {after / before:.1f} times the CPU time")


if __name__ == "__main__":
    main()
