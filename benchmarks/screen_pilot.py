"""How many includes a pilot's sample holds, and how well wording alone ranks them.

Ten draws on the 1,915 records of Chou 2003, each with three of its 48 includes as the known ones.
No model is used.

    python -m benchmarks.screen_pilot ../shared/data/screening/opioids.csv
"""

import csv
import random
import sys
from contextlib import closing
from pathlib import Path
from statistics import median

from medmagi.review.record_store import Export
from medmagi.review.screening.pilot import draw, papers_named
from medmagi.review.screening.ranking import ranks_of
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.review import Review
from medmagi.review.screening.saved import SavedReview, Setup
from medmagi.store.items import ScratchStore

CRITERIA = (
    "A systematic review, a randomised trial, or an observational study of adverse events, of a "
    "long-acting opioid in adults with chronic non-cancer pain"
)
DRAWS, KNOWN, SAMPLE = 10, 3, 50


def one_draw(review, pmids, seed):
    known = random.Random(seed).sample(sorted(pmids), KNOWN)
    request = review.request.model_copy(
        update={"sample": SAMPLE, "known": [pmids[index] for index in known]}
    )
    drawn = draw(review, request, seed, papers_named(request.known, None))
    others = pmids.keys() - known
    ranks = ranks_of(review, review.everything, drawn.known)
    places = [ranks[review.duplicates.original(index)] / len(ranks) for index in others]
    return {
        f"{SAMPLE} at random": len(others.intersection(drawn.at_random)),
        f"{SAMPLE} likely ones": len(others.intersection(drawn.likely)),
        "the first 10% by rank": sum(place <= 0.1 for place in places),
        "the first 20% by rank": sum(place <= 0.2 for place in places),
    }


def main(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = enumerate(csv.DictReader(file))
        pmids = {index: row["pmid"] for index, row in rows if row["label_abstract"] == "1"}
    saved = SavedReview(ScratchStore(), None, Setup())
    review = Review(ScreenRequest(include=CRITERIA), [Export.of(path, path.name)], saved)
    with closing(review.stored):
        draws = [one_draw(review, pmids, seed) for seed in range(DRAWS)]
    print(f"Of the other {len(pmids) - KNOWN} includes, the median and range found in")
    for name in draws[0]:
        found = [each[name] for each in draws]
        print(f"  {name}: {median(found):g} ({min(found)}-{max(found)})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
