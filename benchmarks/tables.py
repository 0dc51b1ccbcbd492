"""Whether the values of real tables stand under their printed row and column, with no model.

python -m benchmarks.tables SHARED

The probes are model-written, from the pages' pictures. ">" joins the levels of a heading.
"""

import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path

from benchmarks.documents import rows
from medmagi.files.documents.entries import Gap
from medmagi.files.documents.opening import read_entries
from medmagi.text.gaps import LAID_OUT
from medmagi.text.sentences import plain

OWN_PROBES = Path(__file__).parent / "data/table-probes.jsonl"


@cache
def pages_of(path):
    entries = read_entries(path, path.name, None)
    return {each.page: each.text for each in entries if not isinstance(each, Gap)}


def squashed(text):
    """Without spaces, or the letters that point to a table's notes."""
    return re.sub(r"\^[a-z](?:,[a-z])*|[\s^*†‡§¶]", "", plain(text)).lower()


def names(printed, levels):
    wanted = re.sub(r" \(heading at .*?\)", "", levels).split(" > ")
    return all(squashed(level) in squashed(printed) for level in wanted)


def outcome(probe, text):
    """One of "grid" (and right), "laid out", "wrong" (in a grid, but not there) and "missing"."""
    value, found = squashed(probe["value"]), []
    for block in text.split("\n\n"):
        table = [line[1:-1].split("|") for line in block.split("\n") if line.startswith("|")]
        found += [
            names("".join(row[: min(n, 3)]), probe["row"]) and names(table[0][n], probe["column"])
            for row in table
            for n, cell in enumerate(row)
            if squashed(cell) == value
        ]
    if found:
        return "grid" if any(found) else "wrong"
    laid_out = squashed("".join(line for line in text.split("\n") if line.startswith(LAID_OUT)))
    # A value may wrap before its interval.
    return "laid out" if all(part in laid_out for part in value.split("(")) else "missing"


def outcomes(probes, folder):
    return [(p, outcome(p, pages_of(folder / p["file"])[p["page"]])) for p in rows(probes)]


def main(shared):
    sys.modules["rapidocr"] = None
    cases = Path(shared, "cases/tables")
    for probes, folder in (
        (cases / "probes.jsonl", cases),
        (OWN_PROBES, Path(shared, "recorded/pdfs")),
    ):
        results = outcomes(probes, folder)
        print(folder.name, dict(Counter(result for _, result in results)))
        for probe, result in results:
            if result != "grid":
                print("  ", result, probe["file"], probe["page"], probe["value"])


if __name__ == "__main__":
    main(*sys.argv[1:])
