"""PubMed's baseline and update files as a library. The records are synthetic."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medmagi
from medmagi.errors import InputError
from medmagi.evidence.library.revisions import Version, current
from tests.support.documents import read_file, write_pubmed
from tests.support.sources import article, dated

BASE, UPDATE = "baseline/pubmed26n0001.xml.gz", "updatefiles/pubmed26n0002.xml.gz"


@pytest.fixture
def texts(search):
    return lambda query="zelvatrin": {found.id: found.text for found in search(query).documents}


def says(pmid, words, revised=None, **fields):
    return dated(article(pmid, f"Zelvatrin {words}.", **fields), revised=revised)


def test_a_later_record_replaces_and_a_deletion_applies(folder, texts):
    write_pubmed(folder / BASE, says(1, "helps"), says(2, "hurts"), says(3, "stays"))
    write_pubmed(folder / UPDATE, says(1, "fails"), deleted=[2, 99])
    assert texts() == {"1": "Zelvatrin fails.", "3": "Zelvatrin stays."}
    assert texts("helps") == texts("hurts") == {}


def test_files_may_come_change_and_go_in_any_order(folder, texts, files_read):
    write_pubmed(folder / UPDATE, says(1, "fails"), deleted=[2])
    assert texts() == {"1": "Zelvatrin fails."}
    for words in ("helps", "helps a lot"):
        write_pubmed(folder / BASE, says(1, words), says(2, "hurts"))
        assert texts() == {"1": "Zelvatrin fails."}
    (folder / UPDATE).unlink()
    assert texts() == {"1": "Zelvatrin helps a lot.", "2": "Zelvatrin hurts."}
    assert files_read == [UPDATE, BASE, BASE]


@pytest.mark.parametrize(
    "names",
    [
        ("z/pubmed26n0009.xml.gz", "a/pubmed26n0010.xml"),
        ("update9.xml", "Update10.xml"),
        ("baseline/z.xml", "updates/a.xml"),
    ],
)
def test_the_order_of_files(folder, texts, names):
    write_pubmed(folder / names[0], says(1, "helps"), deleted=[2])
    write_pubmed(folder / names[1], says(2, "returns"), says(1, "wavers"), says(1, "fails"))
    assert texts() == {"1": "Zelvatrin fails.", "2": "Zelvatrin returns."}


def test_an_old_export_does_not_undo_a_retraction(folder, search):
    write_pubmed(folder / BASE, says(1, "helps", "2025-01-02", types=["Retracted Publication"]))
    write_pubmed(folder / "saved.xml", says(1, "helps", "2019-05-06"))
    assert [found.retracted for found in search("zelvatrin").documents] == [True]


def test_a_notice_retracts_a_paper_whose_record_lags(folder):
    link = '<CommentsCorrections RefType="RetractionOf"><PMID>1</PMID></CommentsCorrections>'
    write_pubmed(folder / BASE, says(1, "eases migraine", "2024-01-05"))
    write_pubmed(folder / UPDATE, dated(article(7, links=link), revised="2025-3-4"))
    answer = medmagi.ask("Does zelvatrin ease migraine?", library=folder)
    assert (answer.references[0].retracted, answer.sections[0].sentences) == (True, [])
    assert "Retractions are known up to 2025-03-04" in answer.sections[0].notes[0]
    assert answer.usage.hosts == []


def test_a_file_missing_from_the_series_or_cut_short_is_named(folder, search):
    for number in (1, 2, 3):
        write_pubmed(folder / f"pubmed26n000{number}.xml.gz", says(number, "helps"))
    cut = folder / "pubmed26n0002.xml.gz"
    cut.write_bytes(cut.read_bytes()[:-20])
    _, damaged, undated, missing = search("zelvatrin").sources[0].notes
    assert "cut short" in damaged and "no date" in undated and cut.name in missing


def test_a_file_of_deletions_alone_is_indexed(folder, search):
    write_pubmed(folder / BASE, says(1, "helps"), says(2, "hurts"))
    write_pubmed(folder / UPDATE, deleted=[1])
    result = search("zelvatrin")
    assert [d.id for d in result.documents] == ["2"] and len(result.sources[0].notes) == 1


def test_many_replaced_records_do_not_hide_the_one_that_stands(folder, texts):
    write_pubmed(folder / BASE, *(says(n, "zelvatrin") for n in range(1, 200)), says(200, "is it"))
    write_pubmed(folder / UPDATE, deleted=range(1, 200))
    assert list(texts()) == ["200"]


def test_recorded_records_read_as_they_do_from_pubmed(shared):
    from defusedxml.ElementTree import parse

    from medmagi.files.documents.pubmed_xml import read_record
    from medmagi.results import Document

    paths = sorted((shared / "recorded" / "pubmed").glob("*.xml"))
    assert paths
    for path in paths:
        ours = [Document(**each, found_in=["pubmed"], read="abstract") for each in read_file(path)]
        assert ours == [read_record(record) for record in parse(path).getroot()], path.name


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<PubmedArticleSet><PubmedArticle>", "not valid XML"),
        (b"", "not valid XML"),
        (b"<html><body><article>Not found</article></body></html>", "not PubMed's"),
        (b"<article><para>DocBook.</para></article>", "not PubMed's"),
        (b"<PubmedArticleSet><PubmedArticle/></PubmedArticleSet>", "no PMID"),
        (gzip.compress(b"<PubmedArticleSet/>", mtime=0)[:15], "cut short"),
    ],
)
def test_what_is_not_pubmed_xml_is_refused(tmp_path, body, cause):
    (tmp_path / "a.xml.gz").write_bytes(body)
    with pytest.raises(InputError, match=cause):
        list(read_file(tmp_path / "a.xml.gz"))


def test_an_entity_reads_no_file_and_cannot_grow_without_bound(tmp_path):
    (tmp_path / "own.txt").write_text("private")
    growing = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    outside = f'<!ENTITY e9 SYSTEM "{(tmp_path / "own.txt").as_uri()}">'
    for entities in (outside, f'<!ENTITY e0 "ha">{growing}'):
        xml = f"<!DOCTYPE x [{entities}]><PubmedArticleSet>{article(1, '&e9;')}</PubmedArticleSet>"
        (tmp_path / "a.xml").write_text(xml)
        with pytest.raises(InputError, match="not valid XML"):
            list(read_file(tmp_path / "a.xml"))


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.randoms())
def test_the_last_word_on_a_pmid_decides_whatever_order_it_was_read_in(deletions, chance):
    versions = [Version(n // 2, n, "", is_deletion) for n, is_deletion in enumerate(deletions)]
    shuffled = chance.sample(versions, len(versions))
    assert current(shuffled) == (None if deletions[-1] else versions[-1])
