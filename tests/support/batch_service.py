"""A stand-in for a batch service. Its lines have the shapes of OpenAI's and of vLLM's."""

import json
from collections import Counter

from tests.support.exams import write_lines
from tests.support.servers import Request, Response, completion

ERRORS = [
    # OpenAI: a batch that ran out of time, and a call that failed.
    {"response": None, "error": {"code": "batch_expired", "message": "It expired."}},
    {"response": {"status_code": 500, "body": {"error": {"message": "Oops."}}}, "error": None},
    # vLLM: no body, and the cause as an object or as text.
    {"response": {"status_code": 429, "body": None}, "error": {"error": {"message": "Busy."}}},
    {"response": {"status_code": 503, "body": None}, "error": "The engine died."},
]


def calls_in(folder):
    files = sorted((folder / "calls").glob("[!.]*"))
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


class BatchService:
    """Answers a folder's calls by a model server's script: shuffled, in several files, some
    twice, some never, and `failing` of them with errors. It reuses its files' names.
    """

    def __init__(self, script, folder, seeded, failing=0.05):
        self.script, self.folder, self.seeded, self.failing = script, folder, seeded, failing
        self.answered = Counter()
        self.errors = 0

    def run(self):
        lines = [self._line(call) for call in calls_in(self.folder) if not self._mishap(0.2)]
        lines += self.seeded.sample(lines, len(lines) // 10)
        self.seeded.shuffle(lines)
        for part in range(3):
            write_lines(self.folder / "results" / f"part{part}.jsonl", lines[part::3])

    def _mishap(self, share=1):
        return self.seeded.random() < self.failing * share

    def _line(self, call):
        line = {"id": f"batch_req_{self.seeded.random()}", "custom_id": call["custom_id"]}
        if self._mishap():
            self.errors += 1
            return line | self.seeded.choice(ERRORS)
        request = Request(call["url"], {}, {}, json.dumps(call["body"]).encode())
        reply = self.script(request)
        if not isinstance(reply, Response):
            reply = completion(reply if isinstance(reply, str) else json.dumps(reply))
        self.answered[request.model, request.prompt] += reply.status == 200
        return line | {"response": {"status_code": reply.status, "body": reply.body}, "error": None}
