"""RIS and nbib exports in a library."""

import pytest

from medmagi.files.documents.opening import read_entries
from tests.support.documents import write_pubmed
from tests.support.sources import article, dated

NBIB = """PMID- 1
LR  - 20240301
DP  - 2019 Feb
TI  - Zelvatrin for migraine.
LID - 10.5555/own [doi]
AB  - Zelvatrin 5 mg
      halved attacks.
FAU - Sato, Ken
PT  - Randomized Controlled Trial

PMID- 2
TI  - Zelvatrin in rats.
AB  - Rats slept.
MH  - *Animals/physiology
RIN - J Test. 2021. PMID: 9
"""


@pytest.mark.parametrize("name", ["pubmed-set.nbib", "pubmed-set.TXT", "pubmed-set.ris"])
def test_pubmeds_own_format_gives_a_labelled_document_for_each_record(folder, search, name):
    (folder / name).write_bytes(NBIB.replace("\n", "\r\n").encode("utf-8-sig"))
    trial, rats = sorted(search("zelvatrin").documents, key=lambda found: found.id)
    assert (trial.text, trial.doi) == ("Zelvatrin 5 mg halved attacks.", "10.5555/own")
    assert (trial.year, trial.design, trial.authors) == (2019, "randomised trial", ["Sato, Ken"])
    assert (rats.design, rats.retracted, rats.usable) == ("animal study", True, False)


@pytest.mark.parametrize(("revised", "text"), [("2023-01-01", "halved"), ("2025-01-01", "failed")])
def test_the_newer_of_an_nbib_record_and_its_xml_stands(folder, search, revised, text):
    (folder / "a.nbib").write_text(NBIB)
    write_pubmed(folder / "b.xml", dated(article(1, "For migraine it failed."), revised=revised))
    [found] = search("migraine").documents
    assert text in found.text


def test_an_nbib_notice_retracts_a_paper_in_a_ris_file(folder, search):
    (folder / "a.nbib").write_text("PMID- 9\nTI  - Retraction.\nROF - J Test. 2020. PMID: 7\n")
    (folder / "b.ris").write_text(
        "TY  - JOUR\nT1  - Zelvatrin\nN2  - It works.\nDB  - Embase\nC5  - 7"
    )
    [found] = search("zelvatrin").documents
    assert (found.pmid, found.text, found.retracted) == ("7", "It works.", True)


def test_a_japanese_ris_record_with_no_abstract_is_title_only(folder, search):
    ris = "TY  - JOUR\nTI  - ゼルバトリンの減量\nAB  - [No abstract available]\nER  - \n"
    (folder / "医中誌.RIS").write_bytes(ris.encode("cp932"))
    [found] = search("減量", encoding="cp932").documents
    assert (found.id, found.notices) == ("医中誌.RIS:1", ["title only"])


def test_a_note_that_mentions_a_pmid_stays_a_note(folder):
    (folder / "a.txt").write_text(text := "PMID- 123\nZelvatrin works.")
    assert [each.text for each in read_entries(folder / "a.txt", "", None)] == [text]


@pytest.mark.parametrize(
    ("lines", "usable"),
    [
        ("TI  - Zelvatrin (Retracted article. See vol. 3, pg. 1, 2021)", False),
        ("TI  - Zelvatrin [Retracted]", False),
        ("TI  - 【撤回】Zelvatrin", False),
        ("TI  - Retraction Note: Zelvatrin", False),
        ("TI  - Zelvatrin (Retraction of Vol 3, Pg 1, 2020)", False),
        ("TI  - Zelvatrin\nKW  - Retracted Publication", False),
        ("TI  - Zelvatrin\nPT  - Retracted Publication", False),
        ("TI  - Retraction of the eyelid after zelvatrin\nKW  - retractor", True),
        ("TI  - Zelvatrin and the retracted eardrum", True),
    ],
)
def test_a_retraction_as_databases_mark_it_in_ris(folder, search, lines, usable):
    (folder / "a.ris").write_text(f"TY  - JOUR\n{lines}\nAB  - It works.\nER  - \n", "utf-8")
    assert [found.usable for found in search("zelvatrin").documents] == [usable]
