import json

import pytest

from tests.support.servers import Response


@pytest.fixture
def upstream(serve, shared, monkeypatch):
    """Serves the evaluation data at the paths that GitHub would."""
    questions = (shared / "data/recorded-answers/medqa/questions.jsonl").read_text("utf-8")

    def in_upstream_form(row):
        options = {letter.upper(): text for letter, text in row["choices"].items()}
        key = row["gold"][0].upper()
        fields = {"question": row["question"], "options": options, "answer": options[key]}
        return json.dumps({"realidx": int(row["id"]), **fields, "answer_idx": key}) + "\n"

    def script(request):
        _, _, repository, _, path = request.path.split("/", 4)
        if repository == "medagents-benchmark":
            rows = map(json.loads, questions.strip().split("\n"))
            return server.tamper("".join(map(in_upstream_form, rows)).encode())
        file = path.removeprefix("data/") if repository == "pubmedqa" else path
        return server.tamper((shared / "data" / repository.lower() / file).read_bytes())

    server = serve(script)
    server.tamper = lambda body: body
    monkeypatch.setenv("MEDMAGI_BENCH_URL", server.url)
    return server


@pytest.mark.parametrize(("name", "count"), [("igakuqa", 2000), ("pubmedqa", 500), ("medqa", 1273)])
def test_a_fetched_suite_is_known_by_its_name(bench, upstream, name, count):
    fetched = bench("fetch", name)
    assert fetched.code == 0 and "Licence: " in fetched.out
    upstream.requests.clear()
    assert bench("fetch", name).code == 0 and not upstream.requests
    assert bench("run", name, "-m", "ollama:m", "--estimate", "--json").json["items"] == count


@pytest.mark.parametrize("name", ["pubmedqa", "medqa"])
def test_an_altered_file_is_not_kept(bench, upstream, tmp_path, name):
    upstream.tamper = lambda body: body.replace(b"patient", b"subject", 1)
    fetched = bench("fetch", name, "--out", "here")
    assert fetched.code == 1 and "checksum" in fetched.err
    assert not [path for path in (tmp_path / "here").rglob("*") if path.is_file()]


def test_a_failed_download_says_so(bench, serve, monkeypatch):
    monkeypatch.setenv("MEDMAGI_BENCH_URL", serve(lambda _: Response("gone", 404)).url)
    assert "HTTP 404" in bench("fetch", "igakuqa").err
    assert "Choose from" in bench("fetch", "usmle").err


def test_a_file_that_the_user_corrected_is_kept(bench, upstream, tmp_path):
    (tmp_path / "here").mkdir()
    (tmp_path / "here/test.jsonl").write_text("mine")
    assert "test-earlier-1.jsonl" in bench("fetch", "medqa", "--out", "here").out
    assert (tmp_path / "here/test-earlier-1.jsonl").read_text() == "mine"
