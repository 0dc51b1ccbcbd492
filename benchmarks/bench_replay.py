"""The example set-ups on all of IgakuQA, as one table: python -m benchmarks.bench_replay IGAKUQA

A loopback server replays gpt4 for OpenAI's model and chatgpt for the open ones. Replayed answers
never change, so this tests the machinery and says nothing about debate.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import MEDMAGI
from tests.support.exams import example_setups, replaying
from tests.support.servers import ModelServer


def main(igakuqa, *flags):
    script = replaying(Path(igakuqa), lambda model: "gpt4" if "gpt" in model else "chatgpt")
    server = ModelServer(script)
    with tempfile.TemporaryDirectory() as home:
        command = [*MEDMAGI, "bench", "table", igakuqa, *example_setups(Path(home), server), *flags]
        subprocess.run(command, env=os.environ | {"MEDMAGI_HOME": home}, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
