"""Indexing PDFs against the bare extraction of their text, with no recognition.

python -m benchmarks.pdf_indexing FOLDER [COPIES]
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import python, run
from benchmarks.paired import Ratio

BARE = """
import pathlib, pypdfium2
for path in pathlib.Path({folder!r}).iterdir():
    for page in pypdfium2.PdfDocument(path):
        page.get_textpage().get_text_range()
"""
INDEX = """
import medmagi
assert medmagi.search("trial", library={folder!r}, home={home!r}).documents
"""


def library(scratch, originals, copies):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for n in range(copies):
        for path in originals:
            shutil.copy(path, folder / f"{n}-{path.name}")
    return str(folder)


def indexed(scratch, folder):
    return run(python(INDEX.format(folder=folder, home=tempfile.mkdtemp(dir=scratch))))


def main(source, copies="4"):
    originals = [path for path in Path(source).glob("*.pdf") if "scan" not in path.name]
    with tempfile.TemporaryDirectory() as scratch:
        # Every process, the workers too, is to find no recognition installed.
        Path(scratch, "sitecustomize.py").write_text("import sys; sys.modules['rapidocr'] = None")
        os.environ["PYTHONPATH"] = scratch
        folder = library(scratch, originals, int(copies))
        pairs = [(indexed(scratch, folder), run(python(BARE.format(folder=folder)))) for _ in "123"]
        ours, bare = zip(*pairs, strict=True)
        few = indexed(scratch, library(scratch, originals, 1))
    for name in ("seconds", "cpu_seconds"):
        print(name, Ratio.of(*([getattr(each, name) for each in side] for side in (ours, bare))))
    print(f"Cores busy: {ours[0].cpu_seconds / ours[0].seconds:.1f}")
    for files, used in ((len(originals), few), (len(originals) * int(copies), ours[0])):
        print(f"{files} files: {used.seconds:.1f} s, largest process {used.megabytes:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
