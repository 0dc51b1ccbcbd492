"""Fuzz one parser: pip install atheris, then python -m tests.fuzz TARGET [SECONDS]"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["medmagi"]):
    from tests.fuzz.targets import SEEDS

target = {each.__name__: each for each in SEEDS}[sys.argv[1]]
seconds = sys.argv[2] if len(sys.argv) > 2 else "600"
corpus = Path(tempfile.mkdtemp(prefix=f"fuzz-{target.__name__}-"))
for number, seed in enumerate(SEEDS[target]):
    (corpus / str(number)).write_text(seed, "utf-8")
options = [
    f"-max_total_time={seconds}",
    "-timeout=30",
    "-max_len=2000",
    f"-artifact_prefix={corpus}/",
]
atheris.Setup(
    [sys.argv[0], *options, str(corpus)], lambda data: target(data.decode(errors="ignore"))
)
atheris.Fuzz()
