"""A library of many small files, and one of PubMed XML: python -m benchmarks.library_files [FILES]

Times are CPU seconds over all of the process's threads.
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

import medmagi
from tests.support.documents import write_pubmed
from tests.support.sources import article

TEXT = "Zelvatrin eased migraine in most adults of ward {}. "


def cost(library, jobs=1):
    (config := library.parent / "empty.toml").touch()
    options = {"home": library.parent / "home", "config": config, "models": []}

    async def at_once():
        asked = (medmagi.search_async("ward 7", library=library, **options) for _ in range(jobs))
        assert all(result.documents for result in await asyncio.gather(*asked))

    start = time.process_time()
    asyncio.run(at_once())
    return time.process_time() - start


def small_files(folder, count):
    for number in range(count):
        (path := folder / str(number // 500) / f"{number}.txt").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text(TEXT.format(number))
    return folder


def main(scratch, count):
    cost(small_files(scratch / "warm-up", 10))
    tenth = cost(small_files(scratch / "tenth", count // 10))
    whole = cost(library := small_files(scratch / "whole", count))
    print(f"{count:,} files: {whole:.1f} s, {whole / tenth:.1f} times a tenth of them")
    one, hundred = cost(library), cost(library, jobs=100)
    print(
        f"unchanged: {one:.2f} s; 100 jobs at once: {hundred:.2f} s, {hundred / one:.1f} times one"
    )
    (library / "new.txt").write_text(TEXT.format("new"))
    print(f"one file added: {cost(library):.2f} s")
    records = (article(pmid, TEXT.format(pmid) * 25) for pmid in range(1, count // 4 + 1))
    seconds = cost(write_pubmed(scratch / "pubmed26n0001.xml.gz", *records))
    print(f"PubMed XML: {count // 4 / seconds:,.0f} synthetic records a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
