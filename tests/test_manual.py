"""The examples in the README and docs/ are run, against loopback stand-ins for what they name."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import openpyxl
import pytest
from typer.testing import CliRunner

import medmagi
from medmagi.cli import build
from medmagi.settings import Settings, load_settings
from tests.support.documents import write_pdf
from tests.support.servers import Response
from tests.support.sources import article, pubmed, searxng

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FINDING = "Statins did not prevent dementia."
RIS = "TY  - JOUR\nTI  - Zelvatrin\nAB  - A trial in adults.\nER  - \n"
# These start a server, need one running, or download an exam. Their options are still checked.
PARSED_ONLY = re.compile(r"medmagi (?:serve|toolserver|mcp|bench)\b|--source http")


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


def model_reply(request):
    if "intervention" in request.fields:
        return {"intervention": "statins", "condition": "dementia", "other": []}
    if "claim_1" in request.fields:
        return {claim: {"verdict": "unsupported", "reason": "No."} for claim in request.fields}
    if request.fields:
        return {"vote": "no", "reason": "It did not.", "quote": FINDING, "citation": 1}
    return (
        "Answer: a" if "a. " in request.prompt and "[1]" not in request.prompt else f"{FINDING} [1]"
    )


@pytest.fixture
def workplace(tmp_path, monkeypatch, serve_model, serve_source):
    """The files, sources and models that the examples speak of."""
    server = serve_model(lambda request: model_reply(request) if request.body else Response({}))
    for variable in ("OLLAMA_BASE_URL", "OPENAI_BASE_URL", "MEDMAGI_HF_URL"):
        monkeypatch.setenv(variable, f"{server.url}/v1")
    serve_source("pubmed", pubmed({1: article(1, FINDING)}))
    serve_source("web", searxng(("https://clinic.example/", "Statins", FINDING)))
    serve_source("europepmc", lambda _: {"hitCount": 0, "resultList": {"result": []}})
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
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


@pytest.mark.parametrize("command", commands())
def test_command(workplace, command, tmp_path, monkeypatch):
    if " ID" in command:
        command = command.replace(" ID", f" {medmagi.ask('statins', library='papers').run_id}")
    if "--file answer.md" in command:
        (tmp_path / "answer.md").write_text(FINDING)
    if command.startswith("medmagi screen") and " -m " not in command:
        monkeypatch.setenv("MEDMAGI_MODELS", "ollama:qwen3,ollama:gemma3")
    arguments = shlex.split(command)[1:] + ["--help"] * bool(PARSED_ONLY.search(command))
    result = CliRunner().invoke(build(arguments[0]), arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(("page", "code"), blocks("python"))
def test_python(workplace, page, code):
    exec(compile(code, page, "exec"), {})


@pytest.mark.parametrize(("page", "text"), [b for b in blocks("toml") if "[project" not in b[1]])
def test_config(tmp_path, page, text):
    (tmp_path / "medmagi.toml").write_text(text, "utf-8")
    assert tomllib.loads(text).keys() <= load_settings().model_fields_set


def test_every_setting_is_described():
    described = set(re.findall(r"`(\w+)`", (ROOT / "docs/settings.md").read_text("utf-8")))
    assert Settings.model_fields.keys() - described == {"environment"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
