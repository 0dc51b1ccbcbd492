"""The checker on labelled claims: python -m benchmarks.claims FILE.jsonl [--show]

Each row has a claim, its source, a question or null, whether it is faithful, its kind, and the
quotation that an honest seat would give. The seats are scripts, so this measures the code alone.
"""

import asyncio
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import medmagi
from benchmarks.questions import rows_of
from tests.support.roles import judging
from tests.support.servers import ModelServer

SEATS = {
    "no model": (0, None),
    "one right seat": (1, True),
    "two right seats": (2, True),
    "two seats that approve everything": (2, False),
}
COLUMNS = ("supported", "quoted", "unchecked", "unsupported", "contradicted")


async def outcomes(rows, seats, are_right, home):
    """Each row with its result."""
    (home / "empty.toml").touch()
    options = {"save": False, "home": home, "config": home / "empty.toml"}
    with closing(ModelServer(None)) as server:
        for row in rows:
            objection = "contradicted" if row["quote"] else "unsupported"
            verdict = objection if are_right and not row["faithful"] else "supported"
            server.script = judging(verdict, row["quote"])
            models = server.models(*"ab"[:seats])
            yield (
                row,
                await medmagi.check_async(
                    row["claim"], row["source"], question=row["question"], models=models, **options
                ),
            )


def outcome(check):
    is_quoted = all(sentence.basis == "quoted" for sentence in check.sentences)
    return "quoted" if is_quoted else check.support


async def main(rows, show):
    for name, (seats, are_right) in SEATS.items():
        counts = defaultdict(Counter)
        with tempfile.TemporaryDirectory() as home:
            async for row, check in outcomes(rows, seats, are_right, Path(home)):
                counts[not row["faithful"], row["kind"]][outcome(check)] += 1
                is_flagged = check.support in ("unsupported", "contradicted")
                is_open = are_right and row["faithful"] and check.support != "supported"
                is_missed = row["kind"] == "dose" and not row["faithful"] and not is_flagged
                if show and ((row["faithful"] and is_flagged) or is_open or is_missed):
                    print(" ", row["kind"], row["claim"], [s.reason for s in check.sentences])
        print(f"{name:34}", *(f"{column:>12}" for column in COLUMNS))
        for (is_false, kind), count in sorted(counts.items()):
            label = f"{'unfaithful' if is_false else 'faithful'}: {kind}"
            print(f"  {label:32}", *(f"{count[column]:12}" for column in COLUMNS))


if __name__ == "__main__":
    asyncio.run(main(rows_of(Path(sys.argv[1])), "--show" in sys.argv))
