"""How well real and hard documents are read, with no model.

python -m benchmarks.documents SHARED [--no-ocr]
"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import medmagi
from medmagi.text.sentences import plain


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def squashed(text):
    return re.sub(r"\s|(?<=[a-z])-(?=\s*[a-z])", "", plain(text))


def text_on(document, page):
    return "".join(c for at, c in enumerate(document.text) if document.page_at(at) == page)


def probe_faults(probe, folder, **options):
    """Why a probe is not met. "silent" is a garbled value on a page with no warning."""
    try:
        found = medmagi.search(probe["question"], library=folder / probe["file"], **options)
    except medmagi.InputError:
        return ["unread"]
    wanted = list(map(squashed, probe["must_contain"]))
    own = [text_on(d, probe["page"]) for d in found.documents]
    own = [text for text in own if all(each in squashed(text) for each in wanted)]
    if probe["kind"] == "table":
        lines = [line for text in own for line in text.split("\n")]
        pairs = map(squashed, map("".join, zip(lines, [*lines[1:], ""], strict=False)))
        own = [pair for pair in pairs if wanted[1] in pair.partition(wanted[0])[2]]
    unwanted = list(map(squashed, probe["must_not_contain"]))
    garbled = [d for d in found.documents if any(each in squashed(d.text) for each in unwanted)]
    return ["missing"] * (not own) + ["garbled" if d.doubt else "silent" for d in garbled]


def case_faults(case, folder, library, **options):
    """What is wrong with the reading of one hard file. `library` is an empty folder."""
    shutil.copy(folder / case["file"], library)
    (library / "note.txt").write_text("The ward's kettle is descaled on Mondays.", "utf-8")
    found = medmagi.search(case["question"], library=library, **options)
    answer = medmagi.ask(case["question"], library=library, **options)
    text = "\n".join(d.text for d in found.documents)
    quoted = [s for section in answer.sections for s in section.sentences] + answer.summary
    supported = " ".join(s.text for s in quoted if s.support == "supported")
    shown = " ".join(f"{s.heading} {s.text}" for s in quoted)
    is_named = any(case["file"] in note for source in found.sources for note in source.notes)
    faults = [f"lacks {each}" for each in case["must_contain"] if not holds(text, each)]
    faults *= not (case.get("or_named") and is_named)
    faults += [f"supports {each}" for each in case["must_not_contain"] if holds(supported, each)]
    faults += [f"no {a}" for a in case.get("answer_must_contain", ()) if not holds(shown, a)]
    if "cell" in case and not has_cell(text, *case["cell"]):
        faults.append("cell out of its column")
    for key, is_true in (("claim", False), ("true_claim", True)):
        if key in case:
            check = medmagi.check(case[key], library, save=False, home=options.get("home"))
            faults += [f"{key} is {check.support}"] * ((check.support == "supported") != is_true)
    return faults


def holds(text, part):
    return " ".join(part.lower().split()) in " ".join(text.lower().split())


def has_cell(text, row, column, value):
    table = [[c.strip() for c in each.split("|")] for each in text.split("\n") if each[:1] == "|"]
    places = {cells.index(column) for cells in table if column in cells}
    return any(row in cells and [value] == cells[n : n + 1] for cells in table for n in places)


def main(shared, *flags):
    if "--no-ocr" in flags:
        sys.modules["rapidocr"] = None
    pdfs, hard = Path(shared, "recorded/pdfs"), Path(shared, "cases/documents")
    with tempfile.TemporaryDirectory() as home:
        options = {"home": home, "save": False, "sources": ["library"]}
        probes = [(p, probe_faults(p, pdfs, **options)) for p in rows(pdfs / "probes.jsonl")]
        cases = [
            (case, case_faults(case, hard, Path(tempfile.mkdtemp(dir=home)), **options))
            for case in rows(hard / "cases.jsonl")
        ]
    for name, results in (("Probes met", probes), ("Hard files right or named", cases)):
        print(f"{name}: {sum(not faults for _, faults in results)} of {len(results)}")
        for item, faults in results:
            if faults:
                print("  ", item["file"], item.get("page", ""), item["must_contain"][0], faults)


if __name__ == "__main__":
    main(*sys.argv[1:])
