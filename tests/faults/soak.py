"""An exam with evidence, through failing services, killed and resumed: python -m tests.faults.soak

Every intact reply is right and every damaged one holds a wrong answer or none. So one wrong
ballot, one missing question or one "no evidence" shows that a failure passed for a result.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from tests.support.servers import DROP, HANG, ModelServer, Response, Server, completion, refusal
from tests.support.sources import article, pubmed, searxng

FAULT_RATE = 0.2
FINDING = "Zelvatrin eased migraine."
EVERYWHERE = {
    "timeout": HANG,
    "dropped": DROP,
    "429": refusal(429, "Slow down", {"Retry-After": "0"}),
    "500": refusal(500, "Oops"),
}
MODEL_FAULTS = {
    **EVERYWHERE,
    "cut": completion("Answer: e", "length"),
    "cut thought": completion("<think>Answer: e"),
    "error in 200": refusal(200, "Answer: e", code=502),
}
SOURCE_FAULTS = {
    **EVERYWHERE,
    "cut": Response('{"esearchresult": {"count": "0", "idl'),
    "error in 200": {
        "esearchresult": {"ERROR": "offline"},
        "results": [],
        "unresponsive_engines": [["a", "CAPTCHA"]],
    },
}


class Soak:
    def __init__(self, folder, seed=0):
        self.folder, self.seed, self.seen = Path(folder), seed, Counter()
        self._tries, self._lock = Counter(), threading.Lock()
        self.model = ModelServer(self._failing(self._right_answer, MODEL_FAULTS))
        self.pubmed = Server(self._failing(pubmed({1: article(1, FINDING)}), SOURCE_FAULTS))
        self.web = Server(
            self._failing(searxng(("https://a.example/", "Z", FINDING)), SOURCE_FAULTS)
        )

    def _failing(self, script, faults):
        def sometimes(request):
            # Seeded by the request and its try, since the order of arrival is not ours to fix.
            key = f"{self.seed} {request.params} {request.body}"
            with self._lock:
                self._tries[key] += 1
                chance = random.Random(f"{key} {self._tries[key]}")
                fault = chance.choice(sorted(faults)) if chance.random() < FAULT_RATE else None
                self.seen[fault or "intact"] += 1
            return faults[fault] if fault else script(request)

        return sometimes

    def _right_answer(self, request):
        assert FINDING in request.prompt, "a failed search passed for an empty one"
        number = int(re.search(r"case(\d+)", request.prompt)[1])
        return f"Answer: {'abcd'[number % 4]}"

    def start(self, *arguments):
        variables = {
            "MEDMAGI_HOME": str(self.folder / "home"),
            "MEDMAGI_PUBMED_URL": self.pubmed.url,
            "MEDMAGI_WEB_URL": self.web.url,
            "MEDMAGI_SOURCE_TIMEOUT": "2",
            "NCBI_API_KEY": "TESTKEY-123",
        }
        sources = [
            "--source",
            "web",
            "--source",
            "pubmed",
            "--no-refine",
            "--timeout",
            "2",
            "--json",
        ]
        with (self.folder / "out").open("w") as out, (self.folder / "err").open("a") as err:
            command = [sys.executable, "-m", "medmagi", *arguments, *sources]
            return subprocess.Popen(
                command, cwd=self.folder, env=os.environ | variables, stdout=out, stderr=err
            )

    def finish(self, process):
        assert process.wait(3000) in (0, 1), (self.folder / "err").read_text()
        return json.loads((self.folder / "out").read_text())

    def sit_exam(self, questions, kills):
        rows = (
            {
                "id": f"q{n}",
                "question": f"Zelvatrin case{n}?",
                "choices": list("VWXYZ"),
                "answer": "abcd"[n % 4],
            }
            for n in range(questions)
        )
        (self.folder / "exam.jsonl").write_text("\n".join(map(json.dumps, rows)))
        seats = [part for model in self.model.models(*"xyz") for part in ("-m", model)]
        arguments, chance = ["bench", "run", "exam.jsonl", *seats], random.Random(self.seed)
        for _ in range(kills):
            moment = self.seen.total() + chance.randint(1, 5 * questions // kills)
            process = self.start(*arguments)
            while self.seen.total() < moment and process.poll() is None:
                time.sleep(0.005)
            process.kill()
            process.wait()
        for _ in range(12):
            if (score := self.finish(self.start(*arguments)))["complete"]:
                break
        before = self.seen.total()
        assert self.finish(self.start(*arguments))["rows"] == score["rows"]
        assert self.seen.total() == before, "a finished run made calls"
        return score

    def run(self, questions, kills):
        score = self.sit_exam(questions, kills)
        assert (score["complete"], score["total"]) == (True, questions)
        for seat in (row["counts"] for row in score["rows"] if row["kind"] == "seat"):
            # A reply that was cut off twice running is a result, and is counted apart.
            assert seat["right"] + seat["truncated"] == questions, seat
        (self.folder / "q.txt").write_text(
            "\n".join(f"zelvatrin migraine eased {n}" for n in range(4 + questions // 40))
        )
        answers = self.finish(self.start("ask", "--file", "q.txt", "--retries", "0"))
        statuses = Counter(
            section["status"] for answer in answers for section in answer["sections"]
        )
        assert "empty" not in statuses and statuses["ok"]
        log = (self.folder / "err").read_text()
        assert "Traceback" not in log and "TESTKEY" not in log
        assert not self.model.script_errors, self.model.script_errors
        return {"requests": self.seen.total(), **self.seen, "right": score["correct"], **statuses}

    def close(self):
        for server in (self.model, self.pubmed, self.web):
            server.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(Soak(scratch).run(questions=1400, kills=20))
