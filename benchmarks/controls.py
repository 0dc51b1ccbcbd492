"""A real model as the only seat: python -m benchmarks.controls FILE.jsonl MODEL [CLAIMS]

Sources are drawn at random, and each one's claims share a call, as an answer's sentences do. Each
reply is counted twice: with the controls, and as though the seat had passed them. Replies are
cached, so a run that was stopped goes on.
"""

import asyncio
import random
import sys
from collections import Counter, defaultdict
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from benchmarks.questions import rows_of
from medmagi.checking.checker import Checker
from medmagi.checking.controls import Control
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from medmagi.panel import Rules, seat_panel
from medmagi.results import Check, Reference, Sentence


def drawn(rows, most):
    groups = defaultdict(list)
    for row in rows:
        groups[row["source"], row["question"]].append(row)
    for group in random.Random(0).sample(list(groups.values()), len(groups)):
        if most > 0:
            yield group[:most]
        most -= len(group)


async def judged(group, settings):
    job = Job(settings)
    source = Reference(number=1, id="1", found_in=[], title="", text=group[0]["source"])
    claims = [Sentence(text=row["claim"], citations=[1]) for row in group]

    async def work():
        checker = Checker(job.caller, seat_panel(job.caller), Rules(), group[0]["question"] or "")
        checked = await checker.check(claims, [source], None)
        return Check(support="unchecked", sentences=checked.sentences, error=checked.error)

    return await job.run("check", "claims", work)


async def main(rows, model, most=30):
    counts = defaultdict(Counter)
    settings = load_settings(models=model)
    for group in drawn(rows, int(most)):
        ignored = patch.object(Control, "is_misjudged", return_value=False)
        for name, controls in (("with controls", nullcontext()), ("without", ignored)):
            with controls:  # the second reading is of the cached reply
                check = await judged(group, settings)
            for row, sentence in zip(group, check.sentences, strict=True):
                counts[name, row["faithful"]][sentence.support] += 1
                print(name, row["id"], row["faithful"], sentence.support, sentence.basis)
            print(check.usage.calls, "calls", *check.notes, check.error or "", flush=True)
    for name in ("with controls", "without"):
        true, false = counts[name, True], counts[name, False]
        print(
            f"{name}: wrong ticks {false['supported']} of {false.total()}; "
            f"false alarms {true['unsupported'] + true['contradicted']} of {true.total()}; "
            f"right ticks {true['supported']}; "
            f"faults caught {false['unsupported'] + false['contradicted']}"
        )


if __name__ == "__main__":
    asyncio.run(main(rows_of(Path(sys.argv[1])), *sys.argv[2:]))
