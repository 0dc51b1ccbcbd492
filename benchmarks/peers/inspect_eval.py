"""The same exam in inspect-ai: inspect_eval.py QUESTIONS URL AT_ONCE LOGS. Prints its score."""

import os
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.scorer import choice
from inspect_ai.solver import multiple_choice

questions, url, at_once, logs = sys.argv[1:]
os.environ.update(LOCAL_BASE_URL=url, LOCAL_API_KEY="none")
# Whatever it might try to download goes to a closed port on this machine.
os.environ.update(HTTPS_PROXY="http://127.0.0.1:9")


def sample(row):
    return Sample(
        input=row["question"], choices=row["choices"], target=row["answer"].upper(), id=row["id"]
    )


task = Task(json_dataset(questions, sample), solver=multiple_choice(), scorer=choice())
[log] = eval(
    task, model="openai-api/local/m", max_connections=int(at_once), log_dir=logs, display="none"
)
print(round(log.results.scores[0].metrics["accuracy"].value * log.results.completed_samples))
