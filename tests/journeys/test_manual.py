"""Runs the examples of the README and docs/ against loopback servers, a page at a time.

A `text` block straight after an example is its output, and must match. To write the real outputs
into the pages, run these tests with UPDATE_MANUAL=1, and then put "…" for the lines to leave out.
"""

import gc
import io
import json
import os
import re
import shlex
import shutil
import sys
import tomllib
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from itertools import pairwise
from pathlib import Path
from subprocess import PIPE, Popen
from unittest.mock import patch

import httpx2
import pytest

from medmagi import samples
from medmagi.cli import main
from medmagi.files.settings.config import load_settings
from scripts import reference
from tests.journeys import manual_models
from tests.journeys.manual_models import STATINS
from tests.journeys.manual_pages import blocks_in, shows, write_outputs
from tests.support.documents import write_pdf
from tests.support.exams import write_lines
from tests.support.hosting import started
from tests.support.labels import label, openfda, rxnorm
from tests.support.servers import Response
from tests.support.sources import article, pubmed, searxng

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# One listens beyond loopback, and the other downloads. Only their options are checked here.
PARSED_ONLY = re.compile(r"--host 0.0.0.0|bench fetch")
PORTS = {"serve": 8000, "toolserver web": 8001, "toolserver pubmed": 8002}
OTHER_PROGRAMS = (
    "make",
    "pip",
    "ollama",
    "vllm",
    "export",
    "source",
    ".ci/run",
    ".venv/bin/python",
)


def blocks(language):
    return [(p.name, b.code) for p in PAGES for b in blocks_in(p) if b.language == language]


def run_command(*arguments):
    """The command's exit code, stdout and stderr. It runs in this process, to save the imports."""
    out, err = io.StringIO(), io.StringIO()
    with (
        patch.multiple(sys, argv=["medmagi", *arguments], stdin=io.StringIO()),
        patch.multiple(gc, freeze=lambda: None, set_threshold=lambda *_: None),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return ended.value.code or 0, out.getvalue(), err.getvalue()


def json_of(command):
    code, out, err = run_command(*shlex.split(command), "--json")
    assert code == 0, err
    return json.loads(out)


class Reader:
    """Someone who types in a page's examples, in one folder, from the top."""

    def __init__(self, cleanup, ports):
        self.cleanup = cleanup
        self.ports = ports
        """The port that the manual gives for each server, by the one that it has here."""
        self.app = None

    def follow(self, block):
        """What the block prints."""
        if block.title:
            Path(block.title).write_text(self.with_own_ports(block.code), "utf-8")
        if block.language == "python":
            with redirect_stdout(io.StringIO()) as out:
                exec(compile(block.code, "the example", "exec"), {})
            return self.as_shown(out.getvalue())
        lines = block.code.replace("\\\n", "").splitlines() if block.language == "sh" else []
        return self.as_shown("".join(map(self.type_in, lines)))

    def as_shown(self, output):
        output = re.sub(r"\x1b\[[\d;]*m", "", output)
        output = re.sub(r"(?m)^(\$ )?.*?(?= ask .* --library /)", r"\1medmagi", output)
        for own, usual in self.ports.items():
            output = output.replace(f"127.0.0.1:{own}", f"127.0.0.1:{usual}")
        for folder in (Path.cwd(), Path(samples.__file__).parents[3]):
            output = output.replace(str(folder), "/path/to")
        return re.sub(r"(?m) +$", "", output).strip("\n") + "\n"

    def with_own_ports(self, text):
        for own, usual in self.ports.items():
            text = text.replace(f"127.0.0.1:{usual}", f"127.0.0.1:{own}")
        return text

    def type_in(self, line):
        line = self.with_own_ports(line)
        if line.startswith(OTHER_PROGRAMS):
            return ""
        program, *arguments = shlex.split(re.sub(r" > \S+| &$", "", line), comments=True)
        if program == "curl":
            return self.curl(arguments)
        assert program == "medmagi", line
        if PARSED_ONLY.search(line):
            arguments.append("--help")
        elif server := next((name for name in PORTS if line.startswith(f"medmagi {name}")), None):
            return self.serve(server, arguments)
        code, out, err = run_command(*map(self.with_run_id, arguments))
        said = re.search(r"# exit code (\d)", line)
        assert code == (int(said[1]) if said else 0), f"{line}\n{out}{err}"
        for written in re.findall(r"--(?:out|html|prisma|export) (\S+)", line):
            assert Path(written).stat().st_size
        return "" if re.search(r" > \S+", line) else err if code == 2 else out

    def with_run_id(self, word):
        """ID and RUN stand for the page's last run, and RUN_A and the like for an exam."""
        if exam := re.match(r"RUN_\w+", word):
            panel = f"-m ollama:qwen3 -m ollama:gemma3 -m ollama:phi4 --seed {ord(exam[0][-1])}"
            return word.replace(exam[0], json_of(f"bench run igakuqa {panel}")["run_id"])
        if not (last := re.fullmatch(r"(?:ID|RUN)(:.+)?", word)):
            return word
        runs = json_of("runs list")
        run_id = runs[0]["id"] if runs else json_of("ask statins --library papers")["run_id"]
        return run_id + (last[1] or "")

    def serve(self, name, arguments):
        server = self.cleanup.enter_context(started(*arguments))
        self.ports[server.url.rpartition(":")[2]] = PORTS[name]
        if name == "serve":
            self.app = server
            assert httpx2.get(server.url, timeout=120).status_code == 401
            assert httpx2.get(server.link, follow_redirects=True, timeout=120).status_code == 200
        return re.sub(r"token=\S+", "token=TOKEN", server.greeting)

    def curl(self, arguments):
        """The reply as `python3 -m json.tool` prints it."""
        token = self.app.link.partition("token=")[2]
        headers = [
            v.replace("$TOKEN", token).split(": ") for k, v in pairwise(arguments) if k == "-H"
        ]
        [url] = [word for word in arguments if word.startswith(self.app.url)]
        body = dict(pairwise(arguments))["-d"]
        reply = httpx2.post(url, headers=dict(headers), content=body, timeout=120)
        assert reply.status_code == 200, reply.text
        return json.dumps(reply.json(), indent=4) + "\n"


def write_igakuqa(folder):
    """Twelve made-up questions, where `bench fetch` would put the real ones."""
    ids = [f"116A{number}" for number in range(12)]
    rest = {"problem_text": "Which?", "choices": ["This", "That"], "answer": ["a"]}
    write_lines(folder / "data/2022/116-A.jsonl", ({"problem_id": i, **rest} for i in ids))
    for model in ("gpt4", "chatgpt"):
        rows = ({"problem_id": i, "prediction": "a"} for i in ids)
        write_lines(folder / f"baseline_results/2022/116-A_{model}.jsonl", rows)


def write_files(folder, model_url):
    """The clone's examples, and the reader's own files that the pages speak of."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    for config in (folder / "examples").glob("*.toml"):
        config.write_text(re.sub(r"http://127.0.0.1:\d+", model_url, config.read_text()))
    (folder / "src/medmagi/samples").mkdir(parents=True)
    shutil.copy(samples.LIBRARY, folder / "src/medmagi/samples")
    for name in ("papers", "pubmed"):
        (folder / name).mkdir()
        (folder / name / "trial.txt").write_text(f"{STATINS} Patients took 5 mg daily.")
    write_pdf(folder / "trial.pdf", "Patients took 5 mg daily.")


@pytest.fixture
def reader(tmp_path, home, monkeypatch, serve_model, serve_source):
    server = serve_model(lambda asked: manual_models.reply(asked) if asked.body else Response({}))
    names = ("qwen3", "gemma3")
    server.others["models"] = {"data": [{"id": name} for name in names]}
    for variable in ("OLLAMA_BASE_URL", "OPENAI_BASE_URL", "MEDMAGI_HF_URL"):
        monkeypatch.setenv(variable, f"{server.url}/v1")
    # As a terminal of this width shows it.
    for variable, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "100"}.items():
        monkeypatch.setenv(variable, value)
    statins = article(1, STATINS, "A made-up trial of statins.", ["Randomized Controlled Trial"])
    serve_source("pubmed", pubmed({1: statins}))
    serve_source("web", searxng(("https://clinic.example/", "Statins", STATINS)))
    serve_source("europepmc", lambda _: {"hitCount": 0, "resultList": {"result": []}})
    serve_source("labels", openfda(label("Zelva", "zelvatrin", manual_models.KIDNEY)))
    serve_source("rxnorm", rxnorm())
    write_files(tmp_path, server.url)
    write_igakuqa(home / "suites/igakuqa")
    with ExitStack() as cleanup:
        yield Reader(cleanup, {server.url.rpartition(":")[2]: 11434})


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(reader, page):
    outputs = [(block, reader.follow(block)) for block in blocks_in(page)]
    drifted = [(b, out) for b, out in outputs if b.shown is not None and not shows(b.shown, out)]
    if drifted and os.environ.get("UPDATE_MANUAL"):
        write_outputs(page, drifted)
    assert not drifted, "\n".join(f"{block.code}really prints:\n{out}" for block, out in drifted)


@pytest.mark.parametrize(
    ("shown", "is_shown"),
    [
        ("Yes\nDose 5 mg\nsaved as 0a1b2c3d4e\n", True),
        ("Yes\n…\n", True),
        ("Yes\n", False),
        ("…\nDose 50 mg\n…\n", False),
        ("", False),
    ],
)
def test_an_output_may_be_shortened_but_not_changed(shown, is_shown):
    assert shows(shown, "Yes\nDose 5 mg\nsaved as 99ffee0011\n") is is_shown


@pytest.mark.slow
def test_the_mcp_client_settings_start_a_server(tmp_path):
    [text] = [block for _, block in blocks("json") if "mcpServers" in block]
    entry = json.loads(text.replace("/full/path/to", str(tmp_path)))["mcpServers"]["medmagi"]
    (tmp_path / "medmagi.toml").write_text("version = 1")
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    command = [sys.executable, "-m", "medmagi", *entry["args"]]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=os.environ | entry["env"]) as mcp:
        print(ping, file=mcp.stdin, flush=True)
        assert json.loads(mcp.stdout.readline()) == {"jsonrpc": "2.0", "id": 1, "result": {}}


def assert_holds(loaded, written):
    if isinstance(written, dict):
        for name, value in written.items():
            assert_holds(loaded[name], value)
    elif isinstance(written, list):
        for pair in zip(loaded, written, strict=True):
            assert_holds(*pair)
    else:
        is_a_path = isinstance(loaded, Path)
        assert loaded.resolve() == Path(written).resolve() if is_a_path else loaded == written


@pytest.mark.parametrize(
    "text", [pytest.param(text, id=page) for page, text in blocks("toml") if "[project" not in text]
)
def test_a_settings_file_sets_what_it_says(tmp_path, text):
    (tmp_path / "settings.toml").write_text(text, "utf-8")
    assert_holds(load_settings(tmp_path / "settings.toml").model_dump(), tomllib.loads(text))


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
