"""Input just past each limit of the library and of `check`, with little memory to spare."""

import json
import resource
import zipfile

import pytest

from tests.faults.test_resources import MEGABYTE, limited
from tests.support.sources import write_library

DOSE = "Patients took 5 mg daily."


def capped(*arguments):
    return limited(resource.RLIMIT_DATA, 500 * MEGABYTE, *arguments)


def assert_refused(run, stated):
    assert (run.returncode, stated in run.stderr.splitlines()[-1]) == (2, True), run.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "opening", "megabytes"),
    [("a.txt", "", 20), ("a.json", '["≥', 200), ("a.html", "<p>≥", 100), ("a.mhtml", "", 100)],
)
def test_a_file_of_one_line_past_its_limit_is_refused(tmp_path, name, opening, megabytes):
    with (tmp_path / name).open("wb") as file:
        file.write(opening.encode())
        file.truncate(megabytes * MEGABYTE + 1)
    assert_refused(capped("search", "dose", "--library", name), f"limit of {megabytes} MB")


def test_a_word_document_that_unpacks_past_its_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("word/document.xml", b" " * (60 * MEGABYTE + 1))
    assert_refused(capped("search", "dose", "--library", "a.docx"), "limit of 60 MB")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "documents", "stated"),
    [
        ("x" * 1_500_001, lambda: [DOSE], "1,500,000"),
        ("It works. " * 501, lambda: [DOSE], "500"),
        (DOSE, lambda: [DOSE] * 10_001, "10,000 documents"),
        (DOSE, lambda: ["x" * 10_000_000, "x"], "10,000,000 characters"),
    ],
    ids=["characters", "sentences", "documents", "source characters"],
)
def test_a_check_past_a_limit_is_refused(tmp_path, claim, documents, stated):
    (tmp_path / "papers").mkdir()
    write_library(tmp_path / "papers/a.jsonl", *documents())
    (tmp_path / "claim.txt").write_text(claim)
    assert_refused(capped("check", "--file", "claim.txt", "--against", "papers"), stated)


@pytest.mark.slow
@pytest.mark.parametrize(
    "claim", ["word " * 600 + "x", " or ".join(["5 mg"] * 101)], ids=["characters", "figures"]
)
def test_a_sentence_past_a_limit_is_unsupported(tmp_path, claim):
    (tmp_path / "a.txt").write_text(DOSE)
    [sentence] = json.loads(capped("check", claim, "--against", "a.txt", "--json").stdout)[
        "sentences"
    ]
    assert (sentence["support"], "too long" in sentence["reason"]) == ("unsupported", True)


def test_more_than_is_read_for_one_sentence_is_said_to_be_excerpted(tmp_path):
    write_library(tmp_path / "a.jsonl", *[DOSE] * (32_000 // len(DOSE) + 1))
    run = capped("check", "The dose was 5 mg.", "--against", "a.jsonl", "--json")
    assert "parts most like it" in json.loads(run.stdout)["notes"][0]
