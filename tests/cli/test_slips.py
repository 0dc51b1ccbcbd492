"""Ordinary mistakes get a message that names them."""

import os
from pathlib import Path

import pytest

import medmagi

FINDING = "Patients took zelvatrin 5 mg daily."


@pytest.fixture
def note():
    Path("note.txt").write_text(FINDING)
    return "note.txt"


def test_a_file_given_as_the_question(cli, note):
    ran = cli("ask", note, "--library", note)
    assert ran.code == 2 and "--file note.txt" in ran.err


def test_a_files_name_given_as_the_text_to_check_against(note):
    checked = medmagi.check(FINDING, against=note)
    assert checked.support == "unsupported" and "Path('note.txt')" in checked.notes[0]


def test_two_models_in_one_string(serve_model):
    with pytest.raises(medmagi.InputError, match="its own -m"):
        medmagi.vote("Ship?", models=serve_model(lambda _: "").model("a,ollama:b"))


def test_a_list_setting_in_the_singular(monkeypatch):
    monkeypatch.setenv("MEDMAGI_MODEL", "ollama:qwen3")
    with pytest.raises(medmagi.InputError, match="Did you mean MEDMAGI_MODELS"):
        medmagi.vote("Ship?")


def test_an_exam_whose_fetch_failed(cli, home):
    (home / "suites/igakuqa").mkdir(parents=True)
    ran = cli("bench", "score", "igakuqa", "--recorded", "gpt4")
    assert ran.code == 2 and "bench fetch igakuqa" in ran.err


def test_the_only_japanese_file_was_skipped(note):
    Path("ja.txt").write_bytes("ゼルバトリンは減量する。".encode() + b" \x81\xff\n")
    [section] = medmagi.ask("ゼルバトリンの減量は？", library=[note, "ja.txt"]).sections
    assert "ja.txt" in section.error and "--encoding" in section.error


def test_an_encoding_that_does_not_fit():
    Path("ja.txt").write_text("ゼルバトリンは減量する。", "cp932")
    with pytest.raises(medmagi.InputError, match="name its encoding"):
        medmagi.check(FINDING, Path("ja.txt"), encoding="euc-jp")


def test_an_export_is_what_its_name_says(cli, note):
    run = medmagi.ask("zelvatrin", library=note).run_id
    assert cli("runs", "export", run, "--out", "a.RIS").code == 0
    assert Path("a.RIS").read_text("utf-8-sig").startswith("TY  - ")
    refused = cli("runs", "export", run, "--out", "a.docx")
    assert (refused.code, ".md" in refused.err, Path("a.docx").exists()) == (2, True, False)


def test_files_whose_names_are_not_text():
    Path("papers").mkdir()
    for name in (b"\x88\xe3.txt", b"\x92\x86.pdf"):
        Path("papers", os.fsdecode(name)).write_text(FINDING)
    assert medmagi.check(FINDING, Path("papers")).support == "supported"
    assert "1 skipped" in medmagi.ask("zelvatrin", library="papers").sections[0].notes[0]
