"""2,000 exam questions against an instant server: medmagi, bare client loops and inspect-ai."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.instant_server import instant_server
from benchmarks.measure import MEDMAGI, Row, run

QUESTIONS, AT_ONCE, TURNS = 2000, 32, 5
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


def _median(runs):
    return sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]


def rows(_data):
    home = Path(os.environ["MEDMAGI_HOME"])
    questions = write_questions(home / "questions.jsonl")
    with instant_server() as url:
        flags = ["-m", f"openai:m@{url}", "--concurrency", AT_ONCE, "--json"]
        commands = [
            [*MEDMAGI, "bench", "run", questions, *flags],
            [sys.executable, PEERS / "bare_loop.py", questions, url, AT_ONCE],
            [sys.executable, PEERS / "direct_loop.py", questions, url, AT_ONCE],
        ]
        # They take turns, and each has a new home, so that no reply comes from the cache.
        turns = [
            [run(each, env=os.environ | {"MEDMAGI_HOME": str(home / str(n))}) for each in commands]
            for n in range(TURNS)
        ]
        ours, bare, floor = map(_median, zip(*turns, strict=True))
        peer = run([inspect_python(), PEERS / "inspect_eval.py", questions, url, AT_ONCE, home])
    right = [json.loads(ours.output)["correct"]]
    right += [int(other.output.split()[-1]) for other in (bare, floor, peer)]
    assert right == [QUESTIONS // 5] * 4, right

    def rates(other):
        ours_rate, other_rate = QUESTIONS / ours.seconds, QUESTIONS / other.seconds
        return f"{ours_rate / other_rate:.2f} × ({ours_rate:.0f} against {other_rate:.0f} a second)"

    work = f"{QUESTIONS:,} exam questions, {AT_ONCE} at once, stored, whole process"
    yield Row(work, "inspect-ai's rate", rates(peer), "≥ 8 ×", peer.seconds >= 8 * ours.seconds)
    memory = f"{ours.megabytes:.0f} MB against {peer.megabytes:.0f} MB"
    yield Row(
        "the same", "inspect-ai's memory", memory, "no more", ours.megabytes <= peer.megabytes
    )
    yield Row(
        "the same",
        "a bare `openai` loop's rate",
        rates(bare),
        "≥ 0.5 ×",
        ours.seconds <= 2 * bare.seconds,
    )
    yield Row("the same", "a bare `pydantic_ai.direct` loop's rate", rates(floor))
