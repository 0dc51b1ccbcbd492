"""The check command and function, as people use them."""

from pathlib import Path

import pytest

import medmagi
from tests.support.sources import write_library

DOSE = "Patients took 5 mg daily."


def test_the_worst_sentence_decides_and_a_failed_claim_is_still_a_result(cli, tmp_path):
    (tmp_path / "a.txt").write_bytes(f"{DOSE}\r\n高齢者では減量する。".encode("cp932"))
    claim = f"{DOSE} The dose was 50 mg."
    run = cli("check", claim, "--against", "a.txt", "--encoding", "cp932", "--json")
    assert (run.code, run.json["support"]) == (0, "unsupported")
    assert [s["passage"] for s in run.json["sentences"]] == [DOSE, DOSE]
    assert "does not say 50 mg" in cli("runs", "show", run.json["run_id"]).out


def test_a_chatbots_answer_is_read_as_it_was_pasted():
    pasted = (
        "## Dosing\n\n- **Patients** took 5 mg daily [1].\n\nReferences:\n1. Journal 2019;4:12."
    )
    result = medmagi.check(pasted, against=DOSE)
    assert (result.support, len(result.sentences)) == ("supported", 1)
    assert "references was not checked" in result.notes[0]
    assert medmagi.check(f"# Everyone was cured\n\n{DOSE}", against=DOSE).support == "unchecked"


def test_a_range_in_brackets_is_no_citation():
    source = "The median stay was 4 days [2-7]."
    assert medmagi.check(source, against=source).support == "supported"
    assert medmagi.check(source.replace("7", "9"), against=source).support == "contradicted"


def test_a_folder_names_what_it_skipped_and_lists_only_what_is_quoted(tmp_path):
    (folder := tmp_path / "papers").mkdir()
    filler = [f"Clinic {n} opened. " + "Nothing else happened there. " * 40 for n in range(60)]
    write_library(folder / "l.jsonl", *filler, f"Zelvatrin was tried. {DOSE}")
    (folder / "scan.png").write_bytes(b"\x89PNG")
    result = medmagi.check("Zelvatrin was tried. Patients took 6 mg daily.", against=folder)
    assert [(s.support, s.citations) for s in result.sentences] == [
        ("supported", [1]),
        ("contradicted", [1]),
    ]
    assert [(reference.id, reference.number) for reference in result.references] == [("d61", 1)]
    assert any("scan.png" in note for note in result.notes)


@pytest.mark.parametrize(
    ("claim", "against", "cause"),
    [
        ("", DOSE, "empty"),
        ("[1]", DOSE, "no sentence"),
        (DOSE, " ", "no text"),
        (DOSE, [], "no text"),
        (DOSE, None, "must be text"),
        (DOSE, Path("missing.txt"), "missing.txt"),
        ("It works. " * 501, DOSE, "limit is 500"),
    ],
    ids=range(7),
)
def test_bad_input_is_refused_with_its_cause(claim, against, cause):
    with pytest.raises(medmagi.InputError, match=cause):
        medmagi.check(claim, against=against)
