"""A model and two sources that fail at random, and the command run against them and killed."""

import json
import os
import random
import subprocess
import sys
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
    "cut": lambda wrong: completion(wrong, "length"),
    "cut thought": lambda wrong: completion(f"<think>{wrong}"),
    "broken off": lambda wrong: completion(wrong, "error"),
    "error in 200": lambda wrong: refusal(200, wrong, code=502),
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


class Rig:
    def __init__(self, folder, seed=0):
        self.folder, self.seed, self.chance = Path(folder), seed, random.Random(seed)
        self.fault_rate, self.seen, self.kills, self.billed = FAULT_RATE, Counter(), 0, 0
        self._tries, self._lock = Counter(), threading.Lock()
        self.model = ModelServer(lambda request: self._reply(request, MODEL_FAULTS))
        self.pubmed = Server(self._source(pubmed({1: article(1, FINDING)})))
        self.web = Server(self._source(searxng(("https://a.example/", "Z", FINDING))))
        self.seats = [part for model in self.model.models(*"xyz") for part in ("-m", model)]

    def play(self, right, wrong):
        """The scripts for intact replies, and for what the damaged ones say."""
        self._right, self._wrong = right, wrong

    def without_a_line(self, request):
        """The model as a batch service runs it: only the reply itself can be damaged."""
        return self._reply(request, {name: MODEL_FAULTS[name] for name in ("cut", "cut thought")})

    def _reply(self, request, faults):
        fault = self._fault(request, faults)
        if callable(fault):
            wrong = self._wrong(request)
            reply = fault(wrong if isinstance(wrong, str) else json.dumps(wrong))
        else:
            reply = fault or self.model.wrap(self._right(request), request)
        with self._lock:
            self.billed += getattr(reply, "body", {}).get("usage", {}).get("completion_tokens", 0)
        return reply

    def _source(self, script):
        return lambda request: self._fault(request, SOURCE_FAULTS) or script(request)

    def _fault(self, request, faults):
        # Seeded by the request and its try, since the order of arrival is not ours to fix.
        key = f"{self.seed} {request.params} {request.body}"
        with self._lock:
            self._tries[key] += 1
            chance = random.Random(f"{key} {self._tries[key]}")
            name = chance.choice(sorted(faults)) if chance.random() < self.fault_rate else "intact"
            self.seen[name] += 1
        return faults.get(name)

    def _start(self, command):
        variables = {
            "MEDMAGI_HOME": str(self.folder / "home"),
            "MEDMAGI_PUBMED_URL": self.pubmed.url,
            "MEDMAGI_WEB_URL": self.web.url,
            "MEDMAGI_TIMEOUT": "2",
            "MEDMAGI_SOURCE_TIMEOUT": "2",
            "NCBI_API_KEY": "TESTKEY-123",
        }
        with (self.folder / "out").open("w") as out, (self.folder / "err").open("a") as err:
            return subprocess.Popen(
                [sys.executable, "-m", "medmagi", *command, "--json"],
                cwd=self.folder,
                env=os.environ | variables,
                stdout=out,
                stderr=err,
            )

    def run(self, command):
        assert self._start(command).wait(3000) in (0, 1), (self.folder / "err").read_text()
        return json.loads((self.folder / "out").read_text())

    def resume(self, command, until):
        for _ in range(12):
            if until(result := self.run(command)):
                return result
        raise AssertionError("it never finished")

    def kill(self, command, after, progress=None):
        """Run it for this many more requests, or steps of `progress`."""
        progress = progress or self.seen.total
        moment, process = progress() + after, self._start(command)
        while progress() < moment and process.poll() is None:
            time.sleep(0.005)
        self.kills += process.poll() is None
        process.kill()
        assert process.wait() != 2, (self.folder / "err").read_text()

    def close(self):
        for server in (self.model, self.pubmed, self.web):
            server.close()
