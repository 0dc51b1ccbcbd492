"""`screen` and `bench` past their limits, on a full disk, and with servers that echo a key."""

import csv
import json
import resource
import zipfile
from pathlib import Path

import pytest

import medmagi
from medmagi.bench import question_set
from medmagi.errors import InputError
from medmagi.review import record_store
from tests.support.exams import number_in, questions_of, write_lines, write_suite
from tests.support.limited import MEGABYTE, limited, with_room_for
from tests.support.servers import Response, completion, refusal
from tests.support.sources import searxng

NOBODY = "openai:a@http://127.0.0.1:9"
SCREEN = ["screen", "in", "--include", "Adults", "--out", "out.xlsx", "-m", NOBODY]
BENCH = ["bench", "run", "in", "-m", NOBODY]
HEADER = "Title,Abstract"


def text(content):
    return lambda path: path.write_text(content)


def sparse(start, size):
    def write(path):
        with path.open("w") as file:
            file.write(start)
            file.truncate(size)

    return write


def swollen_workbook(path):
    with zipfile.ZipFile(path, "w") as package:
        package.writestr("xl/workbook.xml", "")
        package.getinfo("xl/workbook.xml").file_size = 1000 * MEGABYTE + 1


def columns(count):
    return text(HEADER + "".join(f",c{n}" for n in range(count - 2)) + "\nA,\n")


def question(**fields):
    return text(json.dumps({"question": "Why?", "answer": "a", "choices": ["X", "Y"], **fields}))


def candidates(path):
    write_suite(path, 10, **{f"m{n}": lambda _: "a" for n in range(33)})


PAST_A_LIMIT = {
    "file": (SCREEN, sparse(HEADER, 1000 * MEGABYTE + 1), "1,000 MB"),
    "workbook": (SCREEN, swollen_workbook, "1,000 MB"),
    "cell": (SCREEN, text(f"{HEADER}\nA,{'x' * 1_000_001}"), "1,000,000"),
    "columns": (SCREEN, columns(16_385), "16,384"),
    "keys": (SCREEN, text(json.dumps(dict.fromkeys(range(16_385)))), "16,384"),
    "rows to the header": (SCREEN, text("A note\n" * 200 + f"{HEADER}\nA,x"), "200 rows"),
    "nesting": (SCREEN, text('{"title": ' + "[" * 100 + "]" * 100 + "}"), "100 deep"),
    "criteria": ([*SCREEN, "--exclude", "x" * 20_001], text(f"{HEADER}\nA,x"), "20,000"),
    "one RIS line": (SCREEN, sparse("TY  - JOUR\nAB  - ", 999 * MEGABYTE), "too long"),
    "one CSV line": (BENCH, sparse("question,answer\nA,", 999 * MEGABYTE), "too long"),
    "choices": (BENCH, question(choices=[f"Drug {n}" for n in range(27)]), "26"),
    "question": (BENCH, question(question="x" * 99_999), "100,000"),
    "claim": (BENCH, text(f"claim,evidence,label\n{'x' * 20_001},x,Supports"), "20,000"),
    "candidates": (["bench", "advise", "in"], candidates, "32"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_just_past_a_limit_is_refused_under_a_memory_cap(tmp_path, monkeypatch, name):
    arguments, write, stated = PAST_A_LIMIT[name]
    write(tmp_path / "in")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # it sets memory aside for each core
    run = limited(resource.RLIMIT_DATA, 500 * MEGABYTE, *arguments)
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1), run.stderr
    assert stated in run.stderr


def test_a_question_at_the_limit_is_taken(tmp_path):
    question(question='"' * 99_998)(tmp_path / "in")
    assert len(questions_of(tmp_path / "in")) == 1


def test_one_record_or_question_too_many(tmp_path, monkeypatch):
    """Half a million take minutes to read, so the limits are lowered."""
    monkeypatch.setattr(record_store, "RECORDS", 3)
    monkeypatch.setattr(question_set, "QUESTIONS", 3)
    assert len(questions_of(write_suite(tmp_path / "s", 3))) == 3
    with pytest.raises(InputError, match="over 3 questions"):
        questions_of(write_suite(tmp_path / "s", 4))
    options = {"include": "Adults", "out": "out.csv", "models": NOBODY}
    assert medmagi.screen(records(3, ""), **options).counts.read == 3
    with pytest.raises(InputError, match="over 3 records"):
        medmagi.screen(records(4, ""), **options)


@pytest.mark.slow
def test_no_workbook_is_written_wider_than_a_spreadsheet_opens(tmp_path):
    columns(16_379)(tmp_path / "in")
    with pytest.raises(InputError, match=r"16,384 columns.*\.csv"):
        medmagi.screen("in", include="Adults", out="out.xlsx", models=NOBODY)
    assert not Path("out.xlsx").exists()


def records(count, abstract="A trial."):
    rows = ({"title": f"Item {n}?", "abstract": abstract} for n in range(count))
    return write_lines(Path("in.jsonl"), rows)


def seated(server, *names):
    return [word for model in server.models(*names) for word in ("-m", model)]


def test_a_disk_that_fills_during_screening_keeps_the_old_output_and_resumes(serve_model, cli):
    server = serve_model(lambda _: {"vote": "yes", "reason": "Long. " * 500})
    Path("out.csv").write_text("the earlier output")
    command = ["screen", records(60), "--include", "Adults", "--out", "out.csv"]
    command += seated(server, "a", "b")
    run = with_room_for(600_000, *command)
    assert (run.returncode, "free space" in run.stderr) == (2, True)
    assert len(server.requests) < 120 and Path("out.csv").read_text() == "the earlier output"
    assert cli(*command, "--json").json["counts"]["included"] == 60
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["title"] for row in csv.DictReader(file)] == [f"Item {n}?" for n in range(60)]


def test_no_room_for_the_working_copy_is_said_before_any_call(serve_model):
    server = serve_model(lambda _: {"vote": "yes"})
    command = ["screen", records(100), "--include", "Adults", "--out", "out.csv", "--no-save"]
    run = with_room_for(2000, *command, *seated(server, "a"))
    assert (run.returncode, "TMPDIR" in run.stderr, server.requests) == (2, True, [])


@pytest.mark.slow
@pytest.mark.parametrize("out", ["out.csv", "out.xlsx", "out.jsonl"])
def test_no_room_for_the_output_leaves_no_half_file(tmp_path, out):
    """Each of these formats writes a quote as two characters or more, so only it runs out."""
    write_lines(Path("in"), ({"title": '"&' * 10_000, "abstract": ""} for _ in range(10)))
    Path(out).write_text("the earlier output")
    run = with_room_for(250_000, *SCREEN, "--out", out, "--no-save")
    assert (run.returncode, f"Cannot write {out}" in run.stderr) == (2, True), run.stderr
    assert Path(out).read_text() == "the earlier output"
    assert {path.name for path in tmp_path.iterdir()} - {"home"} == {"in", out}


def test_no_room_for_a_workbook_whose_rows_fitted():
    records(1, "")
    run = with_room_for(3000, "screen", "in.jsonl", *SCREEN[2:], "--no-save")
    assert (run.returncode, "Cannot write out.xlsx: File too large" in run.stderr) == (2, True)


def test_no_room_for_the_page_keeps_the_score_and_the_earlier_page(tmp_path, cli):
    command = ["bench", "score", write_suite(tmp_path / "s", 50, x=lambda _: "a")]
    command += ["--recorded", "x", "--html", "r.html"]
    cli(*command)
    whole = Path("r.html").read_bytes()
    run = with_room_for(len(whole) // 2, *command)
    assert (run.returncode, "50/50" in run.stdout) == (2, True)
    assert Path("r.html").read_bytes() == whole


KEYS = {"HF_API_TOKEN": "MARKER-hf", "OPENAI_API_KEY": "MARKER-oa", "NCBI_API_KEY": "MARKER-ncbi"}


def echo(request):
    """The key comes back in a good, an unreadable and a cut reply, and in two refusals."""
    key, kind = request.headers["authorization"], number_in(request) % 5
    if "concepts" in request.fields:
        return {"standalone": key, "concepts": [[key], ["item"]]}
    good = {"vote": "no", "reason": key, "criterion": key}
    return [
        good if request.fields else f"{key}\nAnswer: {request.model}",
        f"Hard to say, {key}.",
        completion(key, "length"),
        refusal(500, f"Down for {key}"),
        refusal(400, f"Filtered for {key}", code="content_filter"),
    ][kind]


@pytest.fixture
def echoed(serve_model, serve_source, cli, tmp_path):
    """Runs commands whose servers all echo their keys, then searches every file and output."""
    server, said = serve_model(echo), []
    serve_source("pubmed", lambda r: Response({"error": f"Bad key {r.params['api_key']}"}, 400))
    serve_source("web", searxng(("https://a.example/", "MARKER-hf", "An item: MARKER-oa.")))
    env = {**KEYS, "OPENAI_BASE_URL": server.url, "MEDMAGI_HF_URL": server.url}
    env |= {"MEDMAGI_MODELS": "hf:a,openai:b", "MEDMAGI_RETRIES": "0"}

    def run(*arguments):
        finished = cli(*arguments, "-vv", env=env)
        said.append(finished.out + finished.err)
        assert finished.code == 0, finished.err
        return finished

    yield run
    files = {str(path): path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for book in tmp_path.glob("*.xlsx"):
        with zipfile.ZipFile(book) as package:
            files |= {name: package.read(name) for name in package.namelist()}
    assert [name for name, content in files.items() if b"MARKER" in content] == []
    assert [line for each in said for line in each.splitlines() if "MARKER" in line] == []


def test_no_key_reaches_what_screen_writes_and_stdout_is_only_json(echoed):
    for suffix in ("csv", "xlsx", "ris"):
        command = ["screen", records(5), "--include", "Adults", "--out", f"out.{suffix}"]
        run_id = echoed(*command, "--json").json["run_id"]
    assert Path("out.csv").read_text("utf-8").count("[redacted]") >= 4
    echoed("runs", "export", run_id, "--out", "run.md")


def test_no_key_reaches_what_bench_writes_and_stdout_is_only_json(echoed, tmp_path):
    command = ["bench", "run", write_suite(tmp_path / "s", 5), "--rounds", 2, "--evidence"]
    run_id = echoed(*command, "--html", "run.html", "--json").json["run_id"]
    assert "[redacted]" in Path("run.html").read_text("utf-8")
    echoed("bench", "score", run_id, "--reparse", "--html", "score.html")
    echoed("runs", "export", run_id, "--out", "run.json")
