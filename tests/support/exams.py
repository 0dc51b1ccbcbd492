"""Small made-up exams, and scripted models that sit them."""

import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path

from medmagi.bench.question_set import QuestionSet, Selection
from medmagi.bench.suites import open_suite
from medmagi.files.settings.config import load_settings

CHOICES = {"a": "Alpha", "b": "Beta", "c": "Gamma", "d": "Delta"}
SLOW_IMPORTS = [
    *(
        "medmagi.models.client",
        "medmagi.cli.bench",
        "medmagi.bench.running.panel_exam",
        "genai_prices.data",
    ),
    *("medmagi.bench.running.checker_exam", "rich.console", "rich.table"),
    *("httpcore2", "anyio._backends._asyncio"),
]


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path


def write_suite(folder, count, padding="", **models):
    """Every key is a. Each model is a function from a question's number to its answer."""
    questions = (
        {"id": f"q{n}", "question": f"{padding}Item {n}?", "choices": CHOICES, "gold": ["a"]}
        for n in range(count)
    )
    write_lines(folder / "questions.jsonl", questions)
    for name, answer in models.items():
        rows = ({"id": f"q{n}", "answer": answer(n)} for n in range(count))
        write_lines(folder / "answers" / f"{name}.jsonl", rows)
    return folder


def questions_of(path, forgiving=False, **selection):
    return QuestionSet(
        open_suite(load_settings(), path), Selection(**selection), forgiving=forgiving
    )


def number_in(request):
    return int(re.search(r"Item (\d+)\?", request.prompt)[1])


def is_debate(request):
    return "<opinion>" in request.prompt


def replaying(igakuqa, stand_in):
    """A script that answers IgakuQA with a baseline's recorded prediction, in every round."""
    replies, known = defaultdict(dict), {}
    for name in ("gpt4", "chatgpt"):
        for file in igakuqa.glob(f"baseline_results/*/1??-?_{name}.jsonl"):
            for row in map(json.loads, file.read_text("utf-8").split("\n")[:-1]):
                replies[row["problem_id"]][name] = row["prediction"]
    for _, problem in questions_of(igakuqa):
        lines = [problem.text, *(f"{letter}. {text}" for letter, text in problem.choices.items())]
        known["".join("".join(lines).split())] = replies[problem.id]

    def script(request):
        asked = re.search(r"(?s)<question>\n(.*?)\n</question>", request.prompt)[1]
        return f"答え: {known[''.join(asked.split())][stand_in(request.model)]}"

    return script


def example_setups(folder, server):
    """The example debates, with every model at this server."""
    paths = []
    for example in sorted((Path(__file__).parents[2] / "examples").glob("debate-*.toml")):
        served = rf'model = "\1@{server.url}/v1"'
        paths.append(folder / example.name)
        paths[-1].write_text(re.sub(r'model = "([^@"]+)[^"]*"', served, example.read_text()))
    return paths


def run_command(arguments, environment, output):
    """The real command in a process forked with its imports done, so that it starts at once."""
    from medmagi.cli import main

    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["medmagi", *map(str, arguments)]
    with output.open("w", encoding="utf-8") as sys.stdout:
        main()


def seated(server, *names):
    return [word for name in names for word in ("-m", server.model(name))]


def priced(tmp_path, *names):
    tables = (
        f"[model_options.{n}]\ninput_price = 0\noutput_price = 1000\nmax_output_tokens = 10\n"
        for n in names
    )
    (tmp_path / "medmagi.toml").write_text("".join(tables))
