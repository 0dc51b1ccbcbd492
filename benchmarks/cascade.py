"""A cascade against asking every seat, replaying five open models' answers to exam 120."""

import asyncio
import json

from benchmarks.measure import Row
from medmagi.core.settings import Settings
from medmagi.job import Job
from medmagi.panel import DebateBrief, Member, Question, Rules, deliberate
from medmagi.results import Ballot

# Strongest first on this very exam, as a user would seat them after `bench score`.
SEATS = [
    "Qwen3.5-27B_nothink",
    "Qwen3-Swallow-32B-RL-v0.2",
    "gpt-oss-120b_medium",
    "Preferred-MedRECT-32B",
    "Qwen3-32B",
]


def by_id(path):
    return {row["id"]: row for row in map(json.loads, path.read_bytes().splitlines())}


async def sit(folder, cascade):
    job, members = Job(Settings(save=False)), [Member(name, name) for name in SEATS]
    replies = {name: by_id(folder / f"answers/{name}.jsonl") for name in SEATS}
    right = calls = 0
    for key, row in by_id(folder / "questions.jsonl").items():
        form = "choice" if row["choices"] else "number"
        brief = DebateBrief(Question(row["question"], form, row["choices"], row["select"]))
        recorded = {
            name: Ballot(seat=name, model=name, answer=brief.read(replies[name][key]["raw"]).answer)
            for name in SEATS
        }
        decision = await deliberate(job.caller, brief, members, Rules(cascade=cascade), recorded)
        right += decision.answer in {brief.read(gold).answer for gold in row["gold"]}
        calls += len(decision.rounds[0])
    return right, calls


def rows(data):
    work, folder = "a cascade of five seats on exam 120", data / "recorded-answers/exam120"
    if not folder.is_dir():
        yield Row(work, "asking all five", f"not run: no recorded answers in {folder}")
        return
    (right, calls), (all_right, all_calls) = (asyncio.run(sit(folder, on)) for on in (True, False))
    measured = f"{calls / all_calls:.1%} of the calls; {right} right against {all_right}"
    met = 2 * calls <= all_calls and right >= all_right
    yield Row(work, "asking all five", measured, "half the calls, none lost", met)
