"""Deduplicates 5,000 and then 50,000 records through the real command, from CSV to RIS.

    python -m benchmarks.dedupe_scale [--wheel FILE]

Time is the command's own CPU time, and a run on two records shows how much of it is start-up.
Memory is its peak resident size. The records are invented, unless --wheel names bib-dedupe 0.7.2's
wheel: then they are whole groups from a real search of 53,001 records.
"""

import argparse
import json
import random
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count, islice
from pathlib import Path
from zlib import crc32

from benchmarks import gold_duplicates as gold
from benchmarks.measure import MEDMAGI, run

SIZES = (2, 5_000, 50_000)
SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]


def papers(chance):
    words = ["".join(chance.choices(SYLLABLES, k=3)) for _ in range(20_000)]
    for number in count():
        page = chance.randrange(1, 2000)
        yield {
            "title": " ".join(chance.choices(words, k=12)),
            "authors": "; ".join(f"{name.title()}, A." for name in chance.choices(words, k=6)),
            "year": chance.randrange(2000, 2025),
            "journal": f"Journal of {chance.choice(words[:300])}",
            "volume": chance.randrange(1, 90),
            "pages": f"{page}-{page + 8}",
            "doi": f"10.5555/{number}",
            "abstract": " ".join(chance.choices(words, k=220)),
        }


def search():
    """Each paper is in one to three databases."""
    chance = random.Random(0)
    for paper in papers(chance):
        shouted = {"title": f"{paper['title'].upper()}. [Review]", "doi": ""}
        in_press = {"volume": "", "pages": ""}
        yield from [paper, paper | shouted, paper | in_press][: chance.choice((1, 1, 2, 3))]


def supplement():
    """The worst case for the look-ups: every record shares a DOI, a page and its authors."""
    shared = {"doi": "10.5555/s", "authors": "Li, X.", "year": 2020, "volume": 9, "pages": "S1"}
    return (paper | shared for paper in papers(random.Random(0)))


def real_search(wheel):
    rows = gold.set_in_wheel(wheel, "srsr")
    return sorted(rows, key=lambda row: crc32(row["group"].encode()))


def write(path, shape, size):
    gold.write_unlabelled(path, islice(shape(), size))


def measure(shape, size):
    with tempfile.TemporaryDirectory() as folder:
        # Elsewhere, since a child's peak memory includes its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, Path(folder, "in.csv"), shape, size).result()
        used = run([*MEDMAGI, "dedupe", "in.csv", "--out", "out.ris", "--json"], cwd=folder)
    result = json.loads(used.output)
    assert result["read"] == size
    print(
        f"  {size:>6,} records, {size - result['kept']:,} duplicates: "
        f"{used.cpu_seconds:.1f} s CPU, {used.megabytes:.0f} MB",
        flush=True,
    )
    return used.cpu_seconds


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--wheel")
    wheel = parser.parse_args().wheel
    invented = {"An invented search": search, "One supplement": supplement}
    for name, shape in ({"SRSR": partial(real_search, wheel)} if wheel else invented).items():
        print(name)
        start, small, large = (measure(shape, size) for size in SIZES)
        print(
            f"  {large / small:.1f} times as long; "
            f"{(large - start) / (small - start):.1f} without start-up (target 12)"
        )


if __name__ == "__main__":
    main()
