"""A million calls out to batch files and back: python -m benchmarks.bench_batch_files [CALLS]

Four seats sit the exam. Each figure is of a whole `bench run --batch` process. The results come
back last first, with replies of about a hundred words. It needs about 8 GB of disk.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import MEDMAGI
from benchmarks.throughput import write_questions
from tests.support.servers import completion

SEATS = 4
BODY = completion("The history and the signs point one way. " * 12 + "\nAnswer: a").body


def step(command, home):
    """Its exit code is 1 while it waits for results, which `measure.run` would refuse."""
    with (output := home / "out.json").open("wb") as file:
        environment = os.environ | {"MEDMAGI_HOME": str(home)}
        actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), 1)]
        pid = os.posix_spawn(command[0], list(map(str, command)), environment, file_actions=actions)
        used = os.wait4(pid, 0)[2]
    megabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return json.loads(output.read_bytes()), used.ru_utime + used.ru_stime, megabytes


def answer(calls, results):
    with calls.open("rb") as file:
        ids = [json.loads(line)["custom_id"] for line in file]
    with results.open("w") as file:
        for name in reversed(ids):
            line = {"custom_id": name, "response": {"status_code": 200, "body": BODY}}
            file.write(json.dumps(line) + "\n")
    return len(ids)


def main(calls=1_000_000):
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        questions = write_questions(home / "questions.jsonl", calls // SEATS)
        (config := home / "empty.toml").touch()
        command = [*MEDMAGI, "bench", "run", questions, "--config", config, "--json"]
        command += ["--batch", home, *(f"-mopenai:m{n}@http://127.0.0.1:9" for n in range(SEATS))]
        score, seconds, megabytes = step(command, home)
        files = list(map(Path, score["batch_files"]))
        written = sum(answer(file, home / "results" / file.name) for file in files)
        print(f"Wrote {written:,} calls in {len(files)} files: {seconds:.0f} s, {megabytes:.0f} MB")
        score, seconds, megabytes = step(command, home)
        read = score["usage"]["calls"]
        print(f"Read {read:,} back and scored them: {seconds:.0f} s, {megabytes:.0f} MB")
        assert written == read == calls and score["complete"]
        assert score["correct"] == calls // SEATS // 5


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
