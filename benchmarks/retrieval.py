"""Search and the reader on PubMedQA: python -m benchmarks.retrieval ori_pqal.json [SEED]"""

import asyncio
import json
import random
import sys
import tempfile
from pathlib import Path

import medmagi


def abstracts(path):
    """A library row for each PMID. The title is left out, since it is the question."""
    items = json.loads(Path(path).read_bytes())
    texts = {
        pmid: " ".join([*item["CONTEXTS"], item["LONG_ANSWER"]]) for pmid, item in items.items()
    }
    return items, {pmid: {"id": pmid, "title": "", "text": text} for pmid, text in texts.items()}


def write_library(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


async def first_quotes(items, pmids, options):
    """For each question, the quoted abstract's PMID and the quotation, or None."""
    quotes = {}
    for pmid in pmids:
        answer = await medmagi.ask_async(items[pmid]["QUESTION"], **options)
        first = next(iter(answer.sections[0].sentences), None)
        quotes[pmid] = first and (answer.references[first.citations[0] - 1].id, first.text)
    return quotes


async def measure(data, folder, seed=0, small_libraries=40):
    items, rows = abstracts(data)
    (folder / "empty.toml").touch()
    options = {"save": False, "home": folder, "config": folder / "empty.toml", "models": []}
    shuffled = random.Random(seed).sample(sorted(items), len(items))

    def library(name, pmids):
        return {**options, "library": write_library(folder / f"{name}.jsonl", map(rows.get, pmids))}

    whole, first = library("whole", shuffled), 0
    for pmid, item in items.items():
        found = await medmagi.search_async(item["QUESTION"], **whole)
        first += [document.id for document in found.documents[:1]] == [pmid]
    kept, removed = shuffled[200:], shuffled[:200]
    large = await first_quotes(items, shuffled, library("large", kept))
    present, absent = {}, {}
    for start in range(0, 20 * small_libraries, 20):
        inside, outside = shuffled[start : start + 10], shuffled[start + 10 : start + 20]
        present |= await first_quotes(items, inside, library(f"small{start}", inside))
        absent |= await first_quotes(items, outside, library(f"small{start}", inside))
    right = [pmid for pmid in kept if large[pmid] and large[pmid][0] == pmid]
    conclusions = [p for p in right if large[p][1] in " ".join(items[p]["LONG_ANSWER"].split())]
    return {
        "search: right abstract first, of 1,000": first / len(items),
        "800 abstracts: no evidence when it is absent": share(not large[p] for p in removed),
        "800 abstracts: right abstract quoted first": len(right) / len(kept),
        "800 abstracts: that quotation is from its conclusion": len(conclusions) / len(right),
        "10 abstracts: no evidence when it is absent": share(not q for q in absent.values()),
        "10 abstracts: right abstract quoted first": share(
            q and q[0] == p for p, q in present.items()
        ),
    }


def share(outcomes):
    outcomes = list(map(bool, outcomes))
    return sum(outcomes) / len(outcomes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
        for name, value in asyncio.run(measure(sys.argv[1], Path(scratch), seed)).items():
            print(f"{name}: {value:.1%}")
