"""The check command and function, as people use them."""

from pathlib import Path

import pytest

import medmagi
from medmagi.report import outline
from medmagi.report.text import to_text
from tests.support.documents import write_pdf, write_pubmed
from tests.support.sources import article, write_library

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


def test_a_folder_is_read_as_a_library_is(tmp_path):
    files = {
        "papers/page.html": "<p>It is cheap.",
        "papers/page_files/ad.html": "<p>Buy it now.",
        "papers/~$guide.docx": "",
        "papers/~WRL0001.tmp": "",
        "papers/cut.jsonl": '{"text": "Half was read."}\n{"text": ',
        "elsewhere/a.txt": DOSE,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "papers/linked").symlink_to(tmp_path / "elsewhere")
    result = medmagi.check(f"{DOSE} Buy it now. Half was read.", tmp_path / "papers")
    assert [reference.id for reference in result.references] == ["linked/a.txt", "page.html"]
    assert result.notes[0].endswith("papers: 1.")


def test_pubmeds_updates_deletions_and_retractions_apply(tmp_path):
    claims = ["It was replaced.", "It was deleted.", "It was retracted.", "This one is new."]
    link = '<CommentsCorrections RefType="RetractionOf"><PMID>3</PMID></CommentsCorrections>'
    folder = tmp_path / "pubmed"
    write_pubmed(folder / "n9.xml.gz", *(article(n, claims[n - 1]) for n in (1, 2, 3)))
    write_pubmed(folder / "n10.xml.gz", article(1, claims[3]), article(4, links=link), deleted=[2])
    result = medmagi.check(" ".join(claims), folder)
    assert [s.support == "supported" for s in result.sentences] == [False, False, False, True]


@pytest.mark.parametrize(
    ("claim", "against", "cause"),
    [
        ("", DOSE, "empty"),
        ("[1]", DOSE, "no sentence"),
        (DOSE, " ", "no text"),
        (DOSE, [], "no text"),
        (DOSE, None, "NoneType given as 'against'"),
        (DOSE, Path("missing.txt"), "missing.txt"),
        (DOSE, Path("~draft.txt"), "~draft.txt"),
        (DOSE, Path("x" * 300), "too long"),
        ("It works. " * 501, DOSE, "limit is 500"),
    ],
    ids=range(9),
)
def test_bad_input_is_refused_with_its_cause(claim, against, cause):
    with pytest.raises(medmagi.InputError, match=cause):
        medmagi.check(claim, against=against)


@pytest.mark.slow
def test_a_pdf_is_one_reference_with_the_pages_that_are_cited(tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", "The ward was quiet.", DOSE, "Nobody fell.")
    checked = medmagi.check(DOSE, pdf)
    [reference], [sentence] = checked.references, checked.sentences
    assert (sentence.support, reference.page_at(sentence.start)) == ("supported", 2)
    assert "page 2" in to_text(outline("check", checked))
