"""A large library: python -m benchmarks.library_scale ori_pqal.json [ABSTRACTS]

Each synthetic abstract is nine random sentences of PubMedQA and a made-up word, so that the
vocabulary grows with the library as a real one does. The queries are PubMedQA's questions.
Times are CPU seconds over all of a process's threads, which other load on the machine spares.
"""

import json
import random
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import medmagi
from medmagi.evidence.library.index import index_of
from medmagi.evidence.library.searching import Wanted
from medmagi.text.sentences import split_sentences
from medmagi.text.terms import search_words, tokens

QUERIES = 40
HITS = 10


def write_abstracts(path, items, count):
    texts = [text for item in items for text in (*item["CONTEXTS"], item["LONG_ANSWER"])]
    sentences = [span.text for text in texts for span in split_sentences(text)]
    chance = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            text = " ".join([*chance.choices(sentences, k=9), f"Code x{chance.getrandbits(24):x}."])
            file.write(json.dumps({"id": str(number), "title": "", "text": text}) + "\n")
    return path


def open_library(library):
    """Search once in this process, and print what that cost."""
    library, opened = Path(library), []
    sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
    (config := library.parent / "empty.toml").touch()
    search, wall, cpu = medmagi.search, time.perf_counter(), time.process_time()
    result = search("aspirin", library=library, home=library.parent, config=config, models=[])
    assert result.documents
    cost = {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps({**cost, "megabytes": megabytes, "reads": opened.count(str(library))}))


def in_new_process(library):
    code = f"from benchmarks.library_scale import open_library; open_library({str(library)!r})"
    return json.loads(subprocess.check_output([sys.executable, "-c", code]))


def fts5_of(library):
    db = sqlite3.connect(library.with_suffix(".db"))
    db.execute("PRAGMA journal_mode = OFF")
    db.execute("PRAGMA cache_size = -500000")
    db.execute("CREATE VIRTUAL TABLE abstracts USING fts5(text, tokenize = 'porter unicode61')")
    with library.open(encoding="utf-8") as lines, db:
        rows = ([json.loads(line)["text"]] for line in lines)
        db.executemany("INSERT INTO abstracts VALUES (?)", rows)
    return db


def median_milliseconds(search, queries):
    """The second of two runs of each query, so that neither side waits for the disk."""
    times = []
    for words in queries:
        search(words)
        start = time.process_time()
        assert search(words)
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


def compare_queries(library, questions):
    """Both sides get the same words, OR them, rank by BM25 and return the ten best texts."""
    index = index_of(library.parent, [library])
    snapshot = index.refresh(time.perf_counter(), None, lambda _: None).snapshot
    db, queries = fts5_of(library), list(map(search_words, questions))

    def ours(words):
        return snapshot.search(
            Wanted(list(dict.fromkeys(tokens(" ".join(words), in_query=True)))), HITS
        )

    def theirs(words):
        match = " OR ".join(f'"{word}"' for word in words)
        sql = "SELECT text FROM abstracts WHERE abstracts MATCH ? ORDER BY rank LIMIT ?"
        return db.execute(sql, (match, HITS)).fetchall()

    return median_milliseconds(ours, queries), median_milliseconds(theirs, queries)


def main(data, count, folder):
    items = list(json.loads(Path(data).read_bytes()).values())
    costs = []
    for size in (count // 10, count):
        library = write_abstracts(folder / f"{size}.jsonl", items, size)
        costs.append(cost := in_new_process(library))
        print(
            f"index {size:,}: {cost['cpu']:.1f} s of CPU ({cost['wall']:.0f} s on the clock), "
            f"{cost['megabytes']:.0f} MB at most",
            flush=True,
        )
    print(f"ten times the abstracts: {costs[1]['cpu'] / costs[0]['cpu']:.1f} times the CPU")
    again = in_new_process(library)
    print(f"unchanged: {again['cpu']:.2f} s, file opened {again['reads']} times", flush=True)
    questions = [item["QUESTION"] for item in random.Random(0).sample(items, QUERIES)]
    ours, theirs = compare_queries(library, questions)
    print(f"median query: {ours:.1f} ms, FTS5 {theirs:.0f} ms: {theirs / ours:.0f} times faster")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        size = int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000
        main(sys.argv[1], size, Path(scratch).resolve())
