"""The CPU time to find duplicates among 5,000 and 50,000 records, best of three.

python -m benchmarks.screen_duplicates
"""

import time

from medmagi.formats.citation import Citation
from medmagi.screening.duplicates import Marks, find_groups

SIZES = (5_000, 50_000)
SHAPES = {
    "each paper twice": lambda n: Citation(
        f"Outcomes after treatment number {n // 2}",
        "",
        "Yang, Z.",
        "2020",
        f"10.5555/{n}" * (n % 2),
    ),
    "one title, all DOIs different": lambda n: Citation(
        "Reply", "", "Li X", "2020", f"10.5555/{n}"
    ),
    "one chain of DOIs and PMIDs": lambda n: Citation(
        doi=f"10.5555/{n // 2}", pmid=str((n + 1) // 2)
    ),
}


def seconds_for(shape, size):
    citations = [shape(number) for number in range(size)]
    started = time.process_time()
    find_groups([Marks.of(citation) for citation in citations])
    return time.process_time() - started


def main():
    for name, shape in SHAPES.items():
        times = [min(seconds_for(shape, size) for _ in range(3)) for size in SIZES]
        each = ", ".join(f"{size:,} in {s:.2f} s" for size, s in zip(SIZES, times, strict=True))
        print(f"{name}: {each}, {times[1] / times[0]:.1f} times as long")


if __name__ == "__main__":
    main()
