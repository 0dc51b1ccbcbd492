"""Every long job through failing services, killed and resumed: python -m tests.faults.soak [SIZE]

Every intact reply is right and every damaged one holds a wrong answer or none. So one wrong
ballot, one missing item or one "no evidence" shows that a failure passed for a result.
"""

import json
import re
import sys
import tempfile
from collections import Counter
from contextlib import closing

from medmagi.store import Store
from tests.faults.rig import FINDING, Rig
from tests.support import roles
from tests.support.batch_service import BatchService
from tests.support.exams import write_lines
from tests.support.screening import save, written

EVIDENCE = ["--source", "web", "--source", "pubmed"]
FALSEHOOD = "Zelvatrin cured gout."
# More than a killed process can have had on their way, so the next one has surely begun.
FEWEST_REQUESTS = 12


def number_in(request):
    return int(re.search(r"case(\d+)", request.prompt)[1])


def exam_command(rig, size, script):
    rig.play(script, wrong=lambda _: "Answer: e")
    questions = (
        {"question": f"Zelvatrin case{n}?", "choices": list("VWXYZ"), "answer": "abcd"[n % 4]}
        for n in range(size)
    )
    write_lines(rig.folder / "exam.jsonl", questions)
    return ["bench", "run", "exam.jsonl", *rig.seats]


def right_letter(request):
    return f"Answer: {'abcd'[number_in(request) % 4]}"


def marks(score, size):
    assert (score["complete"], score["total"]) == (True, size)
    seats = [row["counts"] for row in score["rows"] if row["kind"] == "seat"]
    # A reply that was cut off twice running is a result, and is counted apart.
    assert [seat["right"] + seat["truncated"] for seat in seats] == [size] * 3, seats
    return {"questions": size, "right": score["correct"]}


def exam(rig, size, kills):
    def from_the_evidence(request):
        assert FINDING in request.prompt, "a failed search passed for an empty one"
        return right_letter(request)

    command = [*exam_command(rig, size, from_the_evidence), *EVIDENCE, "--no-refine"]
    for _ in range(kills):
        rig.kill(command, after=rig.chance.randint(1, 5 * size // kills))
    score = rig.resume(command, until=lambda score: score["complete"])
    before = rig.seen.total()
    assert rig.run(command)["rows"] == score["rows"]
    assert rig.seen.total() == before, "a finished run made calls"
    return marks(score, size)


def batch_files(rig, size, kills):
    command = [*exam_command(rig, size, right_letter), "--batch", "work"]
    service = BatchService(rig.without_a_line, rig.folder / "work", rig.chance, failing=0.1)
    store, counted = Store(rig.folder / "home"), 0

    def rows():
        return store.execute("SELECT (SELECT count(*) FROM calls) + count(*) FROM items")[0][0]

    for turn in range(30):
        counted += (score := rig.run(command))["usage"]["calls"]
        if not score["batch_files"]:
            break
        service.run()
        for _ in range(kills // 2 if turn < 2 else 0):
            rig.kill(command, after=rig.chance.randint(1, size // kills), progress=rows)
    store.close()
    assert max(service.answered.values()) == 1, "a call was paid for twice"
    assert counted <= service.answered.total(), "a reply was counted twice"
    return {**marks(score, size), "replies": service.answered.total(), "errors": service.errors}


def screening(rig, size, kills):
    def voting(is_right):
        def script(request):
            vote = "yes" if (number_in(request) % 3 == 0) == is_right else "no"
            return {"quote": "Of rats", "reason": "So.", "criterion": "Animals", "vote": vote}

        return script

    rig.play(voting(True), wrong=voting(False))
    numbers, said = range(1, size + 1), {}
    save([(f"Paper case{n}", "Of rats") for n in numbers], name=rig.folder / "in.csv")
    criteria = ["--include", "Trials", "--exclude", "Animals"]
    command = ["screen", "in.csv", *criteria, "--out", "out.csv", *rig.seats]
    for _ in range(kills):
        # Each file holds only that day's decisions, some of which change earlier ones.
        today = rig.chance.sample(numbers[: size // 2], size // 5)
        decided = {n: rig.chance.choice(["include", "exclude"]) for n in today}
        save(decided.items(), ("record_number", "decision"), rig.folder / "mine.csv")
        after = FEWEST_REQUESTS + rig.chance.randint(0, 2 * size // kills)
        rig.kill([*command, "--decisions", "mine.csv"], after=after)
        said |= decided
    result = rig.resume(command, until=lambda result: is_finished(**result["progress"]))
    rows = written(name=rig.folder / "out.csv")
    assert [row["human_decision"] for row in rows] == [said.get(n, "") for n in numbers]
    for n, row in enumerate(rows, 1):
        by_panel = ["exclude" if n % 3 else "include", "review"]
        assert row["decision"] in ([said[n]] if n in said else by_panel), row
    decisions, counts = Counter(row["decision"] for row in rows), result["counts"]
    assert (counts["included"], counts["excluded"]) == (decisions["include"], decisions["exclude"])
    assert result["human"]["included"] == Counter(said.values())["include"]
    return {"records": size, "by a person": len(said), **decisions}


def is_finished(done, total, failed, **_):
    return done == total and not failed


def asking(rig, size, kills):
    right = roles.playing(
        plan=lambda request: roles.PLAN | {"standalone": f"Does it ease case{number_in(request)}?"},
        vote={"vote": "yes", "quote": FINDING, "citation": 1},
        write=f"{FINDING[:-1]} [1].",
        check=roles.judging("supported", FINDING),
    )
    wrong = roles.playing(
        plan=roles.PLAN | {"concepts": [[FALSEHOOD]]},
        read=roles.reading(lambda _: roles.NOT_BEARING),
        weigh={"reasons": [FALSEHOOD], "level": "high"},
        vote={"vote": "no", "quote": FINDING, "citation": 1},
        write=f"{FALSEHOOD[:-1]} [1].",
        check=roles.judging("contradicted", FINDING),
    )
    rig.play(right, wrong)
    questions = [f"Does zelvatrin ease migraine in case{n}?" for n in range(3 + size // 20)]
    (rig.folder / "q.txt").write_text("\n".join(questions))
    command = ["ask", "--file", "q.txt", *EVIDENCE, *rig.seats, "--retries", "0"]

    answers = rig.run(command)
    calls = sum(answer["usage"]["calls"] for answer in answers)
    assert calls >= len(rig.model.requests), "a call went uncounted"
    assert sum(answer["usage"]["output_tokens"] for answer in answers) <= rig.billed
    whole = [is_whole(answer) for answer in answers]
    for _ in range(kills // 3):
        rig.kill(command, after=rig.chance.randint(1, 3 * len(questions)))
    # Once the services are well, nothing of a failure may be left in the cache.
    rig.fault_rate = 0
    mended = rig.run([*command, "--timeout", "60"])
    for each in (answers, mended):
        assert [answer["question"] for answer in each] == questions
    assert all(map(is_whole, mended))
    return {"questions": len(questions), "calls": calls, "whole despite faults": sum(whole)}


def is_whole(answer):
    """A step may be missing, but none may be wrong."""
    ballots = (answer["decision"] or {"rounds": [[]]})["rounds"][0]
    level = (answer["certainty"] or {}).get("level")
    marks = {sentence["support"] for sentence in answer["summary"]}
    numbers = [study["reference"] for study in answer["studies"]]
    taken = [answer[part] for part in ("plan", "summary", "sections", "certainty")]
    assert FALSEHOOD[:-1] not in json.dumps(taken) and level in ("low", None), answer
    assert {ballot["answer"] for ballot in ballots} <= {"yes", None}, answer
    assert marks <= {"supported", "unchecked"} and len(numbers) == len(set(numbers)), answer
    statuses = {section["status"] for section in answer["sections"]}
    assert "empty" not in statuses, "a failure passed for no evidence"
    votes = [ballot["answer"] for ballot in ballots]
    return (level, marks, votes) == ("low", {"supported"}, ["yes"] * 3) and bool(numbers)


JOBS = (exam, asking, screening, batch_files)


def soak(job, folder, size, kills):
    with closing(Rig(folder)) as rig:
        counts = job(rig, size, kills)
        log = (rig.folder / "err").read_text()
        assert "Traceback" not in log and "TESTKEY" not in log
        assert not rig.model.script_errors, rig.model.script_errors
        return {**counts, "kills": rig.kills, "requests": rig.seen.total(), **rig.seen}


if __name__ == "__main__":
    items = int(sys.argv[1]) if sys.argv[1:] else 1400
    for each in JOBS:
        with tempfile.TemporaryDirectory() as scratch:
            print(each.__name__, soak(each, scratch, items, kills=max(3, items // 70)), flush=True)
