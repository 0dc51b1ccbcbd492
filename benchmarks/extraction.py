"""Scores `extract` on 30 complete rows of the shared extraction set, from a model's saved replies.

    python -m benchmarks.extraction requests FOLDER    writes req-N.txt, which hold no labels
    python -m benchmarks.extraction score FOLDER       runs the product on rep-N.json

The rows are the first 10 binary and 20 continuous ones after a seeded shuffle, with at most three
from a paper. A request is one paper and comparison, or one part of a long paper.
"""

import json
import math
import os
import random
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import medmagi
from medmagi.answer.whole import in_parts
from medmagi.files.documents.papers import open_paper
from medmagi.review.extraction.sheet import checks_of, in_brief
from medmagi.review.extraction.table import ExtractionTable
from medmagi.store import Store
from tests.support.servers import ModelServer

DATA = Path(__file__).parents[2] / "shared/data/synthesis"
WANTED, FROM_A_PAPER, SEED = {"binary": 10, "continuous": 20}, 3, 0


def chosen():
    """The rows, by their paper and comparison."""
    rows = map(json.loads, (DATA / "extraction.jsonl").read_text("utf-8").splitlines())
    complete = [row for row in rows if None not in row["numbers"].values()]
    random.Random(SEED).shuffle(complete)
    taken, groups = Counter(), defaultdict(list)
    for row in sorted(complete, key=lambda row: row["kind"]):
        if taken[row["kind"]] < WANTED[row["kind"]] and taken[row["paper"]] < FROM_A_PAPER:
            taken.update([row["kind"], row["paper"]])
            groups[row["paper"], row["intervention"], row["comparator"]].append(row)
    return dict(sorted(groups.items()))


def run(group, rows, reply_to):
    """The real job on one paper and comparison. `reply_to(part, request)` stands for the model."""
    paper, intervention, comparator = group
    path = DATA / f"papers/{paper}.nxml"
    parts = in_parts(open_paper(path, None).text, lambda _: True)

    def script(request):
        if request.schema["properties"]["items"]["minItems"] != len(rows):
            return "No reply was saved for an item that is asked again alone."
        return reply_to(next(n for n, p in enumerate(parts) if p[-200:] in request.prompt), request)

    with tempfile.TemporaryDirectory() as home, closing(ModelServer(script)) as server:
        os.environ["MEDMAGI_HOME"], out = home, Path(home, "out.csv").resolve()
        (config := Path(home, "empty.toml")).touch()
        medmagi.extract(
            path,
            out=out,
            outcome=[row["outcome"] for row in rows],
            intervention=intervention,
            comparator=comparator,
            models=[server.model()],
            config=config,
        )
        with closing(Store(Path(home))) as store:
            return list(ExtractionTable.named(store, ["extract", out]).entries())


def write_requests(folder):
    numbers = {}
    for group, rows in chosen().items():
        sent = {}
        run(group, rows, lambda part, request, sent=sent: sent.setdefault(part, request) and "")
        for part, request in sorted(sent.items()):
            number = numbers[json.dumps([*group, part])] = len(numbers) + 1
            schema = f"The reply must fit this JSON schema:\n{json.dumps(request.schema)}"
            (folder / f"req-{number}.txt").write_text(f"{request.prompt}\n\n{schema}\n", "utf-8")
    (folder / "index.json").write_text(json.dumps(numbers, indent=1), "utf-8")
    print(f"{len(numbers)} requests")


def is_the_label(value, label):
    """A derived deviation may be 5% off, since labels were rounded, and worked by z and not t."""
    slack = 0.05 if value.derived and not float(value.value).is_integer() else 0
    return math.isclose(value.value, float(label), rel_tol=slack, abs_tol=1e-9)


def score(folder):
    numbers, tally = json.loads((folder / "index.json").read_text("utf-8")), Counter()
    for group, rows in chosen().items():

        def saved(part, _, group=group):
            reply = folder / f"rep-{numbers.get(json.dumps([*group, part]))}.json"
            return reply.read_text("utf-8") if reply.exists() else "No reply was saved."

        for row, entry in zip(rows, run(group, rows, saved), strict=True):
            values, labels = entry.values, row["numbers"]
            off = [n for n in labels if n not in values or not is_the_label(values[n], labels[n])]
            verdict = "match" if not off else "differ" if entry.status == "found" else entry.status
            tally.update([f"{row['kind']} rows: {verdict}"])
            for name in values.keys() & labels.keys():
                tally.update(
                    [f"numbers offered: {'derived' if values[name].derived else 'printed'}"]
                )
            print(f"{verdict:12} {row['id']:4} {group[0]} {row['outcome']}")
            for name in off:
                value = values.get(name)
                print(f"    {name}: label {labels[name]}, extracted {value and value.value}")
                if value:
                    print(f"        {value.derived or ''} “{value.quotation.text[:600]}”")
            for line in [in_brief(entry.offered), *checks_of(entry)] if off else ():
                print(f"    {line}")
    for name, count in sorted(tally.items()):
        print(f"{name}: {count}")


if __name__ == "__main__":
    {"requests": write_requests, "score": score}[sys.argv[1]](Path(sys.argv[2]))
