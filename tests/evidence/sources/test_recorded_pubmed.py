"""Replies recorded from NCBI, served over loopback. The expected values are the recordings' own."""

import re
import xml.etree.ElementTree as ET

import pytest

import medmagi
from tests.support.servers import Response
from tests.support.sources import article, hits


@pytest.fixture
def search(serve_source):
    def run(found, fetched=None, query="anything[tiab]"):
        def script(request):
            if request.path.endswith("esearch.fcgi"):
                return found
            stand_ins = "".join(article(i, "Text.") for i in request.params["id"].split(","))
            return fetched or f"<PubmedArticleSet>{stand_ins}</PubmedArticleSet>"

        serve_source("pubmed", script)
        return medmagi.search(query, sources="pubmed", limit=20, retries=0)

    return run


@pytest.fixture
def eutils(shared):
    return lambda name: (shared / "recorded/eutils" / name).read_bytes()


@pytest.fixture
def records(shared, search):
    def read(name):
        body = (shared / "recorded/pubmed" / f"{name}.xml").read_bytes()
        ids = [record.findtext("*/PMID") for record in ET.fromstring(body)]
        return search(hits(*ids), body).documents

    return read


FIELDS = {
    "retracted_9500320": {
        "retracted": True,
        "notices": ["retracted", "expression of concern"],
        "year": 1998,
        "doi": "10.1016/s0140-6736(97)11096-0",
    },
    "retracted_no_abstract_41532579": {"retracted": True, "text": ""},
    "retraction_notice_41578200": {"retracted": False, "usable": False},
    "erratum_notice_38962805": {
        "title": "Correction.",
        "authors": [],
        "notices": ["correction notice", "title only"],
    },
    "structured_erratum_21813367": {"retracted": False, "notices": ["corrected"]},
    "book_26468569": {"year": 2015, "doi": "10.17226/21775"},
    "book_chapter_20301382": {
        "title": "Single Large-Scale Mitochondrial DNA Deletion Syndromes",
        "venue": "GeneReviews®",
        "year": 2023,
        "pmcid": None,
    },
    "collective_author_21860499": {
        "authors": ["National Toxicology Program"],
        "text": "",
        "doi": None,
    },
    "markup_in_title": {"id": "27933116", "doi": "10.1080/14686996.2016.1244472"},
    "mathml_38833407": {"doi": "10.1289/EHP14074"},
    "mathml_30108519": {"notices": []},
    "medline_date_30688251": {"year": 2019},
    "reference_dois_35679569": {"doi": "10.2105/AJPH.2022.306873"},
    "rct_22663011": {"design": "randomised trial", "year": 2012},
    "rct_29768149": {"design": "randomised trial", "year": 2018},
}


@pytest.mark.parametrize("name", FIELDS)
def test_fields(records, name):
    [document] = records(name)
    assert {field: getattr(document, field) for field in FIELDS[name]} == FIELDS[name]


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("book_26468569", "title", "^Application of Modern Toxicology Approaches"),
        ("vernacular_21813142", "title", r"^\[.*\]\.$"),
        ("title_not_available_41605226", "title", "^Kommentar zu"),
        ("markup_in_title", "title", "^Phoenix dactylifera .* of Cu₂O particles"),
        ("markup_in_abstract", "text", "^CYP353D1v2 is a cytochrome P450"),
        ("superscript_41580931", "text", r"1\.8 × 10\^14 Jones"),
        ("superscript_38914053", "text", r"2\.5 × 10\^18 ?cm\^-3"),
        ("mathml_38833407", "text", "32 ppm"),
        ("mathml_30108519", "text", r"V̇O2max.*ml·kg\^-1·min\^-1|ml·kg\^-1·min\^-1.*V̇O2max"),
        ("mathml_29963580", "text", "³He/¹²⁹Xe"),
    ],
)
def test_wording(records, name, field, expected):
    assert re.search(expected, getattr(records(name)[0], field), re.S)


@pytest.mark.parametrize(
    ("name", "sections"),
    [("retracted_9500320", 4), ("structured_erratum_21813367", 5), ("other_abstract_41583336", 3)],
)
def test_sections(records, name, sections):
    assert len(records(name)[0].text.splitlines()) == sections


@pytest.mark.parametrize(
    ("name", "authors"),
    [("retracted_9500320", 13), ("book_26468569", 6), ("book_chapter_20301382", 2)],
)
def test_authors(records, name, authors):
    assert len(records(name)[0].authors) == authors


def test_files_of_several_records(records):
    japanese = {d.id: (d.year, bool(d.text), d.doi) for d in records("japanese")}
    assert japanese == {"2489351": (1989, True, None), "769879": (1975, False, None)}
    assert {d.id: d.year for d in records("non_ascii")}["23878845"] == 2013
    batch = {document.id: document.notices for document in records("batch")}
    assert batch.keys() == {"19008416", "18927361", "18787170", "18487186", "18239126", "18239125"}
    assert batch["18239126"] == ["corrected"]


@pytest.mark.parametrize(
    ("name", "status", "count", "first"),
    [
        ("esearch_ok.json", "ok", 3, ["32150788", "29373119", "17427195"]),
        ("esearch_ok.xml", "ok", 63, ["41282813"]),
        ("esearch_page1.xml", "ok", 6, ["19008416"]),
        ("esearch_empty_phrase_not_found.xml", "empty", 0, []),
        ("esearch_long_query.xml", "empty", 259, []),
        ("esearch_count_only.xml", "error", None, []),
        ("error_in_body_esummary.xml", "error", None, []),
        ("error_in_body_epost.xml", "error", None, []),
    ],
)
def test_searches(search, eutils, name, status, count, first):
    result = search(eutils(name))
    assert (result.sources[0].status, result.sources[0].count) == (status, count)
    assert [document.id for document in result.documents][: len(first) or None] == first


def test_a_dropped_term(search, eutils):
    result = search(
        eutils("esearch_translated.json"), query="APC p.E1317Q NOT retracted publication[pt]"
    )
    assert (result.documents, result.sources[0].count) == ([], 40362)
    assert "p.E1317Q" in result.sources[0].notes[0]


def test_search_then_fetch(search, eutils):
    result = search(eutils("esearch_then_efetch_1.xml"), eutils("esearch_then_efetch_2.xml"))
    assert {document.id for document in result.documents} == {"30473488", "16865905", "16410761"}


def test_failures(search, eutils):
    assert "rate limited" in search(Response(eutils("error_429.json"), 429)).sources[0].error
    assert search(hits(1), eutils("efetch_html_not_xml.html")).sources[0].status == "error"
