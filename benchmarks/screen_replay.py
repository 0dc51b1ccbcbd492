"""Recall and reading saved when recorded votes go through screening's own rule.

Every panel of one, two and three of the recorded models is tried. No model is called.

    python -m benchmarks.screen_replay ../shared/data/synthesis/screening_votes.jsonl
"""

import json
import sys
from itertools import combinations
from pathlib import Path
from statistics import median

from medmagi.results import Ballot
from medmagi.review.screening.verdicts import Policy, verdict_of

PANELS = [
    ("One model", 1, Policy()),
    ("One model, `--one-model-excludes`", 1, Policy(one_model_excludes=True)),
    ("Two models", 2, Policy()),
    ("Three models", 3, Policy()),
    ("Three models, `--majority`", 3, Policy(majority=True)),
]


def ballot(model, probability):
    """The recording counts 0.5 or more as yes, and has null for a call that failed."""
    if probability is None:
        return Ballot(seat=model, model=f"recorded:{model}", failure="server")
    return Ballot(
        seat=model, model=f"recorded:{model}", answer="yes" if probability >= 0.5 else "no"
    )


def replay(records, models, policy):
    """The share of wanted records that are not excluded, and the share of all that are."""
    excluded = [
        record
        for record in records
        # Screening puts no record without an abstract to the panel. It is left for a person.
        if record["abstract"]
        and verdict_of([ballot(m, record["votes"][m]) for m in models], policy).decision
        == "exclude"
    ]
    missed, wanted = (sum(record["label"] for record in some) for some in (excluded, records))
    return 1 - missed / wanted, len(excluded) / len(records)


def spread(shares):
    return f"{median(shares):.1%} ({100 * min(shares):.1f}-{100 * max(shares):.1f})"


def main(path):
    records = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    models = list(records[0]["votes"])
    for name, some in ("All", records), ("With an abstract", [r for r in records if r["abstract"]]):
        failed = sum(vote is None for record in some for vote in record["votes"].values())
        wanted = sum(record["label"] for record in some)
        print(f"\n{name}: {len(some)} records, {wanted} wanted, {failed} failed votes")
        for label, size, policy in PANELS:
            results = [replay(some, panel, policy) for panel in combinations(models, size)]
            recalls, savings = zip(*results, strict=True)
            print(f"| {label} | {len(results)} | {spread(recalls)} | {spread(savings)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
