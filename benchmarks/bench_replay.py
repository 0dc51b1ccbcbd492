"""The example debates on all of IgakuQA: python -m benchmarks.bench_replay IGAKUQA

A loopback server replays gpt4 for GPT-4o and chatgpt for the open models. Replayed answers never
change, so this tests the machinery and says nothing about debate.
"""

import asyncio
import re
import sys
import tempfile
from pathlib import Path

from medmagi.bench.exam import Running
from medmagi.bench.panel_exam import PanelExam
from medmagi.formats.config import load_settings
from medmagi.job import Job
from tests.support.exams import questions_of, replaying
from tests.support.servers import ModelServer

EXAMPLES = Path(__file__).parents[1] / "examples"


def main(igakuqa):
    script = replaying(Path(igakuqa), lambda model: "gpt4" if "gpt" in model else "chatgpt")
    server = ModelServer(script)
    for example in sorted(EXAMPLES.glob("debate-*.toml")):
        with tempfile.TemporaryDirectory() as scratch:
            config = Path(scratch) / "medmagi.toml"
            served = rf'model = "\1@{server.url}/v1"'
            config.write_text(re.sub(r'model = "([^@"]+)[^"]*"', served, example.read_text()))
            job = Job(load_settings(config, home=scratch))
            score = asyncio.run(PanelExam(job, questions_of(igakuqa), Running()).sit())
        print(f"{example.name}: {score.total} questions, {score.usage.calls:,} calls")
        print("  " + "; ".join(f"{row.name} {row.correct}" for row in score.rows))
        print(f"  complete: {score.complete}; debated: {score.turns[0].debated}", flush=True)
        server.requests.clear()


if __name__ == "__main__":
    main(*sys.argv[1:])
