"""Prints the overhead figures of docs/figures.md: python -m benchmarks [PART...]"""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared/data"
# Memory is measured first: a child's peak includes this process's, which `latency` makes large.
PARTS = ("startup", "throughput", "latency", "cascade")

print("| Work | Against | Measured | Target | |\n|---|---|---|---|---|")
for part in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as home:
        # An empty config, so that the user's own models and sources are never called.
        (config := Path(home, "empty.toml")).touch()
        os.environ.update(MEDMAGI_HOME=home, MEDMAGI_CONFIG=str(config))
        for row in import_module(f"benchmarks.{part}").rows(DATA):
            print(row, flush=True)
