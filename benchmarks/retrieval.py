"""Search on PubMedQA: python -m benchmarks.retrieval ori_pqal.json"""

import asyncio
import json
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


async def measure(data, folder):
    """The share of questions whose own abstract is found first."""
    items, rows = abstracts(data)
    (folder / "empty.toml").touch()
    options = {"save": False, "home": folder, "config": folder / "empty.toml", "models": []}
    library, first = write_library(folder / "whole.jsonl", rows.values()), 0
    for pmid, item in items.items():
        found = await medmagi.search_async(item["QUESTION"], library=library, **options)
        first += [document.id for document in found.documents[:1]] == [pmid]
    return first / len(items)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        share = asyncio.run(measure(sys.argv[1], Path(scratch)))
    print(f"search: right abstract first, of 1,000: {share:.1%}")
