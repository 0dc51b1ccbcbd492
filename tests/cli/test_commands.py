"""The commands as a user meets them, each in a real process."""

import os
import pty
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from medmagi.samples import LIBRARY, QUESTIONS
from tests.support.roles import playing
from tests.support.servers import refusal
from tests.support.sources import article, hits, pubmed, searxng, write_library

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_demo_shows_a_command_that_gives_the_same_answer(cli, serve_model):
    model = serve_model(lambda _: "Hello")
    demo = cli("demo", env={"MEDMAGI_MODELS": model.model(), "MEDMAGI_SOURCES": "pubmed"})
    shown, *answer = demo.out.splitlines()
    assert cli(*shlex.split(shown)[2:]).out.splitlines()[:6] == answer[1:7]
    for part in (
        "With no model there is no answer",
        "model-written sample",
        "/17606778/",
        "Nothing left this machine",
    ):
        assert part in demo.out
    assert not model.requests


@pytest.mark.parametrize(
    ("arguments", "files", "cause"),
    [
        (["ask", "  "], {}, "question is empty"),
        (["ask"], {}, "question is empty"),
        (["ask", "x" * 20_001], {}, "limit is 20,000"),
        (["ask", "q", "-m", "acme:x"], {}, "Unknown provider"),
        (["ask", "q", "--source", "scopus"], {}, "Unknown source"),
        (["ask", "q", "--language", "fr"], {}, "'en' or 'ja'"),
        (["ask", "q", "--encoding", "nope"], {}, "no encoding"),
        (["ask", "q"], {"medmagi.toml": b"modles = []"}, "Did you mean 'models'?"),
        (["ask", "q"], {"medmagi.toml": b"models = ["}, "not valid TOML"),
        (["ask", "q"], {"medmagi.toml": b"version = 2"}, "Upgrade medmagi"),
        (["ask", "q"], {".env": b"MEDMAGI_LIMIT=lots"}, "MEDMAGI_LIMIT"),
        (["ask", "q", "--library", "gone"], {}, "no library at gone"),
        (["ask", "q", "--library", "l.jsonl"], {"l.jsonl": b'{"text": "a"}\n{"te'}, "line 2"),
        (["ask", "q", "--library", "l.txt"], {"l.txt": b"\x81\xff\n"}, "--encoding"),
        (["ask", "--file", "q.txt"], {"q.txt": b"\n\n"}, "holds 0 questions"),
        (["ask", "--file", "gone.txt"], {}, "Cannot read gone.txt"),
        (["search", "q", "--limit", "101"], {}, "100"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(cli, tmp_path, arguments, files, cause):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    run = cli(*arguments)
    assert (run.code, run.out, len(run.err.splitlines())) == (2, "", 1)
    assert cause in run.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_questions(cli, tmp_path, encoding):
    text = f"# For the ward round\r\n\r\n1. {QUESTIONS[0]}\r\n- {QUESTIONS[1]}\r\n"
    (tmp_path / "q.txt").write_bytes(text.encode(encoding))
    run = cli("ask", "--file", "q.txt", "--library", LIBRARY, "--json")
    assert [(a["question"], a["references"][0]["id"]) for a in run.json] == [
        (QUESTIONS[0], "17606778"),
        (QUESTIONS[1], "21881325"),
    ]


def test_a_cap_holds_for_the_whole_file(cli, serve_model):
    server = serve_model(lambda _: "It helps [1].")
    flags = ["--library", LIBRARY, "-m", server.model(), "--no-refine", "--max-calls", 2]
    run = cli("ask", "--file", EXAMPLES / "questions.txt", *flags, "--json")
    assert (len(run.json), len(server.requests), run.code) == (5, 2, 1)


@pytest.mark.parametrize("codec", ["cp1252", "cp932"])
def test_any_locale_reads_saves_and_pipes_any_text(cli, tmp_path, codec):
    library = write_library(tmp_path / "l.jsonl", "ゼルバトリンは ≥5 µg 投与とする。")
    env = {"PYTHONIOENCODING": codec, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    (tmp_path / "q.txt").write_text("ゼルバトリン", "utf-8")
    [answer] = cli("ask", "--file", "q.txt", "--library", library, "--json", env=env).json
    assert "≥5 µg 投与" in cli("runs", "show", answer["run_id"], env=env).out


def in_a_terminal(*arguments, typed=""):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "medmagi", *map(str, arguments)]
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "200"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        os.write(ours, typed.encode())
        seen = b""
        with os.fdopen(ours, "rb", buffering=0) as screen:
            try:
                while chunk := screen.read(4096):
                    seen += chunk
            except OSError:  # how Linux reports that the program has closed its terminal
                pass
    return seen.decode()


def test_the_terminal_prints_markup_literally_and_drops_escape_codes(cli, tmp_path):
    text = "Use aspirin[tiab] and [/b] \x1b]0;owned\x07here \x1b[41mnow."
    arguments = ["ask", "aspirin", "--library", write_library(tmp_path / "l.jsonl", text)]
    for output in (in_a_terminal(*arguments), cli(*arguments).out):
        assert "Use aspirin[tiab] and [/b] here now." in output
        assert "owned" not in output and "\x1b[41m" not in output


def test_vote_in_a_terminal_asks_for_the_motion_and_shows_the_seats(serve_model):
    server = serve_model(lambda _: {"vote": "yes", "reason": "Fine."})
    screen = in_a_terminal("vote", "-m", server.model(), typed="Ship?\ntests pass\n\n")
    assert "MELCHIOR, round 1" in screen and "unanimous" in screen
    assert "Ship?" in server.requests[0].prompt and "tests pass" in server.requests[0].prompt


def test_v_logs_steps_and_vv_adds_prompts_and_payloads(cli, serve_source, serve_model):
    serve_source("pubmed", pubmed({1: article(1, "PAYLOAD about aspirin.")}))
    arguments = ["ask", "aspirin", "--source", "pubmed", "--no-refine", "--no-cache", "--json"]
    arguments += ["-m", serve_model(playing(write="It helps [1].")).model()]
    brief, full = cli("-v", *arguments), cli(*arguments, "-vv")
    assert "Asking PubMed" in brief.err and "PAYLOAD" not in brief.err
    assert "Prompt to m" in full.err and "<AbstractText>PAYLOAD" in full.err
    assert full.json["sections"][0]["status"] == "ok"


def test_init_prefers_local_models_and_writes_no_key(cli, serve, tmp_path):
    ollama = serve(lambda _: {"data": [{"id": "qwen3:8b"}, {"id": "nomic-embed-text"}]})
    assert cli("init", env={"OLLAMA_BASE_URL": ollama.url, "HF_TOKEN": "TESTKEY-123"}).code == 0
    written = (tmp_path / "medmagi.toml").read_text()
    assert tomllib.loads(written) == {"version": 1, "models": ["ollama:qwen3:8b"]}
    assert "also found: hf:" in written and "TESTKEY" not in written
    assert "--force" in cli("init").err
    assert cli("init", "--force", "--json", env={"OPENAI_API_KEY": "TESTKEY-123"}).json[
        "models"
    ] == ["openai:gpt-6-luna"]


def test_doctor_tries_everything_and_says_how_to_mend_it(cli, serve_source, serve_model):
    serve_source("pubmed", lambda _: hits())
    server = serve_model(lambda request: "OK" if request.model == "good" else refusal(404, "no"))
    run = cli(
        "doctor", "-m", server.model("good"), "-m", server.model("bad"), "-m", "hf:a/b", "--json"
    )
    found = [finding for finding in run.json if ", " not in finding["name"]]
    assert [finding["ok"] for finding in found] == [True, False, True, True, False, False]
    assert "Check the name" in found[4]["detail"] and "HF_API_TOKEN" in found[5]["detail"]
    assert run.code == 1
    serve_source("web", searxng())
    assert cli("doctor").code == 0


def test_help_imports_nothing_heavy(cli):
    run = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "debate" in run.out
    assert " pydantic" not in run.err and " asyncio" not in run.err


def test_a_refused_key_stops_a_file_of_questions(cli, serve_model):
    server = serve_model(lambda _: refusal(401, "Bad key"))
    run = cli(
        "ask", "--file", EXAMPLES / "questions.txt", "--library", LIBRARY, "-m", server.model()
    )
    assert (run.code, len(server.requests)) == (1, 1)
    assert "4 of the questions not asked" in run.err


def test_list_marks_are_no_part_of_a_question(cli, tmp_path):
    marks = ["①", "3.", "(2) ", "１．", "Q4: ", "・"]
    lines = [*(f"{mark}Why?" for mark in marks), "2.5 mg or 5 mg?"]
    (tmp_path / "q.txt").write_text("\n".join(lines), "utf-8")
    answers = cli("ask", "--file", "q.txt", "--library", LIBRARY, "--json").json
    assert [answer["question"] for answer in answers] == ["Why?"] * 6 + lines[-1:]


def test_a_heading_stays_on_one_line_in_a_terminal():
    screen = in_a_terminal("demo")
    assert "Also found, but not used" in screen and "About this run" in screen
