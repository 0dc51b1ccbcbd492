"""2,000 exam questions against an instant server: medmagi, a bare client loop and inspect-ai."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.instant_server import instant_server
from benchmarks.measure import MEDMAGI, Row, run
from benchmarks.paired import TURNS, Ratio

QUESTIONS, AT_ONCE = 2000, 32
PEERS = Path(__file__).parent / "peers"
INSPECT = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "medmagi-ci/inspect"


def write_questions(path, count=QUESTIONS):
    case = "A patient comes in with fever, cough and pleuritic pain that began three days ago. " * 5
    choices = [f"Treatment {letter}" for letter in "VWXYZ"]
    rows = (
        {
            "id": f"q{n}",
            "question": f"Case {n}. {case}What next?",
            "choices": choices,
            "answer": "abcde"[n % 5],
        }
        for n in range(count)
    )
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def inspect_python():
    """inspect-ai brings 80 packages, so it gets an environment of its own."""
    if not (INSPECT / "bin/inspect").exists():
        subprocess.run([sys.executable, "-m", "venv", INSPECT], check=True)
        subprocess.run([INSPECT / "bin/pip", "install", "-q", "inspect-ai", "openai"], check=True)
    return INSPECT / "bin/python"


def _right(used):
    is_ours = used.output.startswith(b"{")
    return json.loads(used.output)["correct"] if is_ours else int(used.output.split()[-1])


def rows(_data):
    home = Path(os.environ["MEDMAGI_HOME"])
    questions = write_questions(home / "questions.jsonl")
    with instant_server() as url:
        flags = ["-m", f"openai:m@{url}", "--concurrency", AT_ONCE, "--json"]
        commands = [
            [sys.executable, PEERS / "bare_loop.py", questions, url, AT_ONCE],
            [*MEDMAGI, "bench", "run", questions, *flags],
            [inspect_python(), PEERS / "inspect_eval.py", questions, url, AT_ONCE, home],
        ]
        # Each turn has a new home, so that no reply comes from the cache.
        turns = [
            [run(each, env=os.environ | {"MEDMAGI_HOME": str(home / str(n))}) for each in commands]
            for n in range(TURNS)
        ]
    assert {_right(used) for turn in turns for used in turn} == {QUESTIONS // 5}
    bare, ours, peer = zip(*turns, strict=True)
    work = f"{QUESTIONS:,} exam questions, {AT_ONCE} at once, stored, whole process"

    def rate(name, other, target=None):
        wall = Ratio.of((u.seconds for u in other), (u.seconds for u in ours))
        cpu = Ratio.of((u.cpu_seconds for u in other), (u.cpu_seconds for u in ours))
        a, b = (QUESTIONS / statistics.median(u.seconds for u in runs) for runs in (ours, other))
        measured = f"{wall}; {a:.0f} against {b:.0f} a second; by CPU time {cpu}"
        verdict = (f"≥ {target} ×", wall.median >= target) if target else ()
        return Row(work, name, measured, *verdict)

    yield rate("inspect-ai's rate", peer, 8)
    yield rate("a bare `openai` loop's rate", bare, 0.5)
    own, other = (statistics.median(u.megabytes for u in runs) for runs in (ours, peer))
    memory = f"{own:.0f} MB against {other:.0f} MB"
    yield Row("the same", "inspect-ai's memory", memory, "no more", own <= other)
