"""The examples in the README and docs/ are run, against loopback stand-ins for what they name."""

import json
import os
import re
import shlex
import shutil
import sys
import tomllib
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from subprocess import PIPE, Popen
from urllib.parse import urlsplit

import httpx2
import openpyxl
import pytest
from typer.testing import CliRunner

import medmagi
from medmagi.cli import build
from medmagi.files.settings.config import load_settings
from medmagi.servers.tools import PORTS
from scripts import reference
from tests.support.documents import write_pdf
from tests.support.exams import questions_of, write_lines
from tests.support.hosting import started
from tests.support.roles import judging, playing, role_of
from tests.support.servers import Response
from tests.support.sources import article, pubmed, searxng

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FINDING = "Statins did not prevent dementia."
RIS = "TY  - JOUR\nTI  - Zelvatrin\nAB  - A trial in adults.\nER  - \n"
# One listens beyond loopback, and test_bench_fetch runs the other. Their options are checked here.
PARSED_ONLY = re.compile(r"--host 0.0.0.0|bench fetch")
SERVER = re.compile(r"medmagi (?:serve|toolserver)\b(?!.*--host)")


def blocks(language):
    return [
        (page.name, block)
        for page in PAGES
        for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))
    ]


def commands():
    lines = [line for _, block in blocks("sh") for line in block.replace("\\\n", "").splitlines()]
    found = (
        re.search(r"^(?:\w+=\S+ )?(medmagi .*?)(?: > \S+| &)?(?: +# .*)?$", line) for line in lines
    )
    return sorted({match[1] for match in found if match})


def invoke(command):
    arguments = shlex.split(command)[1:] + ["--help"] * bool(PARSED_ONLY.search(command))
    result = CliRunner().invoke(build(arguments[0]), arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def write_igakuqa(folder):
    """Twelve made-up questions, where `bench fetch` would put the real ones."""
    ids = [f"116A{number}" for number in range(12)]
    rest = {"problem_text": "Which?", "choices": ["This", "That"], "answer": ["a"]}
    write_lines(folder / "data/2022/116-A.jsonl", ({"problem_id": i, **rest} for i in ids))
    for model in ("gpt4", "chatgpt"):
        rows = ({"problem_id": i, "prediction": "a"} for i in ids)
        write_lines(folder / f"baseline_results/2022/116-A_{model}.jsonl", rows)


def model_reply(request):
    if role_of(request) in ("plan", "read", "check"):
        plan = {
            "standalone": "Do statins prevent dementia?",
            "concepts": [["statins"], ["dementia"]],
        }
        return playing(plan=plan, check=judging("supported", FINDING))(request)
    if request.fields:
        return {"vote": "no", "reason": "It did not.", "quote": FINDING, "citation": 1}
    return (
        "Answer: a" if "a. " in request.prompt and "[1]" not in request.prompt else f"{FINDING} [1]"
    )


@pytest.fixture
def workplace(tmp_path, home, monkeypatch, serve_model, serve_source):
    """The files, sources and models that the examples speak of."""
    server = serve_model(lambda request: model_reply(request) if request.body else Response({}))
    for variable in ("OLLAMA_BASE_URL", "OPENAI_BASE_URL", "MEDMAGI_HF_URL"):
        monkeypatch.setenv(variable, f"{server.url}/v1")
    serve_source("pubmed", pubmed({1: article(1, FINDING)}))
    serve_source("web", searxng(("https://clinic.example/", "Statins", FINDING)))
    serve_source("europepmc", lambda _: {"hitCount": 0, "resultList": {"result": []}})
    no_label = {"error": {"code": "NOT_FOUND", "message": "No matches found!"}}
    serve_source("labels", lambda _: Response(no_label, status=404))
    serve_source("rxnorm", lambda _: {"idGroup": {}, "suggestionGroup": {"suggestionList": None}})
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for config in (tmp_path / "examples").glob("*.toml"):
        config.write_text(re.sub(r"http://127.0.0.1:\d+", server.url, config.read_text()))
    write_igakuqa(home / "suites/igakuqa")
    for folder in ("papers", "guidelines", "notes", "pubmed"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "trial.txt").write_text(f"{FINDING} Patients took 5 mg daily.")
    (tmp_path / "papers/note.txt").write_text("スタチンは認知症を予防しなかった。", "utf-8")
    (tmp_path / "notes/note.txt").write_text("ゼルバトリンを減量する。", "cp932")
    write_pdf(tmp_path / "trial.pdf", "Patients took 5 mg daily.")
    (tmp_path / "embase.ris").write_text(RIS)
    (tmp_path / "pubmed.nbib").write_text("PMID- 1\nTI  - Migraine\nAB  - A trial in rats.\n")
    book = openpyxl.Workbook()
    book.active.append(["Summary", "Outcome"])
    book.active.append(["The wrong dose was given.", "No harm."])
    book.save(tmp_path / "incidents.xlsx")


@pytest.mark.parametrize("command", [c for c in commands() if not SERVER.match(c)])
def test_command(workplace, command, tmp_path, monkeypatch):
    for seed, name in enumerate(dict.fromkeys(re.findall(r"RUN_\w+", command))):
        panel = f"-m ollama:qwen3 -m ollama:gemma3 -m ollama:phi4 --seed {seed}"
        run = json.loads(invoke(f"medmagi bench run igakuqa {panel} --json"))
        command = command.replace(name, run["run_id"])
    if re.search(r" (?:ID|RUN)\b", command):
        run_id = medmagi.ask("statins", library="papers").run_id
        command = re.sub(r" (?:ID|RUN)\b", f" {run_id}", command)
    if "--file answer.md" in command:
        (tmp_path / "answer.md").write_text(FINDING)
    if command.startswith("medmagi screen") and " -m " not in command:
        monkeypatch.setenv("MEDMAGI_MODELS", "ollama:qwen3,ollama:gemma3")
    if "--source http" in command:
        assert FINDING in with_tool_servers(command)
    else:
        invoke(command)
    for written in re.findall(r"--(?:out|html) (\S+)", command):
        assert (tmp_path / written).stat().st_size


def with_tool_servers(command):
    with ExitStack() as stack:
        for line in commands():
            if line.startswith("medmagi toolserver"):
                _, *arguments = shlex.split(line)
                url = stack.enter_context(started(*arguments)).url
                command = re.sub(rf"http://127.0.0.1:{PORTS[arguments[1]]}\b", url, command)
        assert not re.search(r":800[12]\b", command)
        return invoke(command)


@pytest.mark.parametrize("command", [c for c in commands() if SERVER.match(c) and " serve" in c])
def test_a_server_shows_its_page_and_answers_the_curl_example(workplace, command):
    [words] = [shlex.split(block) for _, block in blocks("sh") if block.startswith("curl")]
    given = dict(pairwise(words))
    with started(*shlex.split(command)[1:]) as server, httpx2.Client(timeout=120) as client:
        assert client.get(server.url).status_code == 401
        assert client.get(server.link, follow_redirects=True).status_code == 200
        client.cookies.clear()
        url, header = server.url + urlsplit(given["curl"]).path, given["-H"].split(": ")
        reply = client.post(url, headers=dict([header]) | server.headers, content=given["-d"])
    assert reply.status_code == 200 and reply.json()["references"]


def test_the_mcp_client_settings_start_a_server(tmp_path):
    [text] = [block for _, block in blocks("json") if "mcpServers" in block]
    entry = json.loads(text.replace("/full/path/to", str(tmp_path)))["mcpServers"]["medmagi"]
    (tmp_path / "medmagi.toml").write_text("version = 1")
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    command = [sys.executable, "-m", "medmagi", *entry["args"]]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=os.environ | entry["env"]) as mcp:
        print(ping, file=mcp.stdin, flush=True)
        assert json.loads(mcp.stdout.readline())["id"] == 1


def test_the_example_questions_are_an_exam(tmp_path):
    [text] = [block for page, block in blocks("csv") if page == "benchmarks.md"]
    (tmp_path / "own.csv").write_text(text)
    keys = [problem.gold for _, problem in questions_of(tmp_path / "own.csv")]
    assert keys == [["a"], ["a,c"], ["yes"], ["3"]]


@pytest.mark.parametrize(("page", "code"), blocks("python"))
def test_python(workplace, page, code):
    exec(compile(code, page, "exec"), {})


@pytest.mark.parametrize(("page", "text"), [b for b in blocks("toml") if "[project" not in b[1]])
def test_config(tmp_path, page, text):
    (tmp_path / "medmagi.toml").write_text(text, "utf-8")
    assert tomllib.loads(text).keys() <= load_settings().model_fields_set


def test_the_reference_is_the_one_that_the_options_generate():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    assert reference.table() in page, "Run: python -m scripts.reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
