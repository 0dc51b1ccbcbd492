"""Europe PMC over loopback HTTP: recorded replies, and synthetic ones where none was recorded."""

import asyncio
import json

import pytest

import medmagi
from medmagi.evidence.queries import query_from
from medmagi.evidence.sources.europepmc import EuropePMC
from medmagi.files.documents.jats import read_paragraphs
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from tests.support.documents import read_file
from tests.support.servers import Response
from tests.support.sources import article, pubmed

FINDING = "Zelvatrin eased migraine in most adults."


@pytest.fixture
def recorded(shared, serve_source):
    """Everything that the source reads from a recorded reply, before any is chosen."""

    async def found():
        job = Job(load_settings())
        try:
            return await EuropePMC(job).search(query_from("cancer"), 1000)
        finally:
            await job.close()

    def read(name):
        serve_source("europepmc", lambda _: (shared / "recorded/europepmc" / name).read_bytes())
        return asyncio.run(found())

    return read


def hit(number=1, **fields):
    own = {"id": str(number), "source": "MED", "pmid": str(number), "pubYear": "2020"}
    return {**own, "title": "A study.", "abstractText": FINDING, **fields}


def script(*results, full_text=None):
    listed = {"hitCount": len(results), "resultList": {"result": results}}
    return lambda request: listed if request.path == "/search" else full_text


def search(query="zelvatrin migraine", **options):
    return medmagi.search(query, sources="europepmc", retries=0, **options)


def test_recorded_core_reply(recorded):
    found = recorded("search_core.json")
    by_id = {document.id: document for document in found.documents}
    assert (found.count, len(by_id)) == (5059039, 25)
    assert sum("title only" in document.notices for document in found.documents) == 4
    assert "correction notice" in by_id["39709208"].notices and not by_id["39709208"].retracted
    labels = [line.partition(":")[0] for line in by_id["40464630"].text.splitlines()]
    assert labels == ["BACKGROUND", "METHODS", "RESULTS", "CONCLUSION"]
    everything = "\n".join(document.text for document in found.documents)
    assert "<1 year.\n" in everything and "< .05).\n" in everything and "</" not in everything


def test_recorded_lite_replies(recorded):
    assert {document.text for document in recorded("search_lite.json").documents} == {""}
    documents = recorded("search_lite_1000.json").documents
    assert (len(documents), sum(d.pmid is None for d in documents)) == (1000, 77)
    assert {d.url.split("/")[-2] for d in documents} == {"MED", "PMC", "PPR"}
    assert all(d.design == "preprint" for d in documents if d.id.startswith("PPR"))
    titles = "\n".join(document.title for document in documents)
    assert "m^6A-dependent" in titles and "&lt;" not in titles and "</" not in titles
    [notice] = [document for document in documents if document.id == "40517245"]
    assert ("retraction notice" in notice.notices, notice.retracted) == (True, False)


def test_recorded_pages_and_look_ups(recorded):
    empty = recorded("search_empty.json")
    assert (empty.count, empty.documents) == (0, [])
    assert recorded("search_page_param_ignored.json").documents[0].id == "39709209"
    last = recorded("search_last_page.json")
    assert (last.count, len(last.documents)) == (6, 6)
    assert sum(document.pmid is None for document in last.documents) == 1
    [one] = recorded("search_by_pmid.json").documents
    assert (one.pmid, one.pmcid, one.year) == ("20516115", "PMC3040717", 2010)


def test_recorded_error_is_a_failure_and_no_full_text(shared, serve_source):
    error = (shared / "recorded/europepmc/error_not_open_access.xml").read_bytes()
    serve_source("europepmc", lambda _: error)
    assert "not open access" in search().sources[0].error
    serve_source("europepmc", script(hit(pmcid="PMC1", isOpenAccess="Y"), full_text=error))
    result = search()
    assert result.documents[0].text == FINDING
    assert "Only the abstract was read of PMC1" in result.sources[0].notes[0]


def test_recorded_article_gives_only_its_best_passages(shared, serve_source):
    path = shared / "recorded/pmc_jats/pone.0046493.nxml"
    serve_source(
        "europepmc", script(hit(pmcid="PMC1", isOpenAccess="Y"), full_text=path.read_bytes())
    )
    [found] = search("MmPPOX MIC Mycobacterium growth").documents
    assert found.text.startswith(FINDING) and "## Results" in found.text and "MIC" in found.text
    assert len(found.text) < 4500 and found.notices == ["full-text passages"]
    whole = " ".join(paragraph.text for paragraph in read_paragraphs(path.read_bytes()))
    assert "are urgently needed. It has been" in whole and "[1]" not in whole
    [record] = read_file(path)
    assert (record["doi"], record["year"]) == ("10.1371/journal.pone.0046493", 2012)


def test_full_text_is_fetched_only_for_chosen_open_hits_and_can_be_quoted(serve_source):
    full_text = """<article><body>
        <sec><title>Introduction</title><p>Others say zelvatrin cures migraine.</p></sec>
        <sec><title>Results</title><p>The weather was mild.</p><sec><title>Main</title>
        <p>Zelvatrin cut migraine at 10<sup>3</sup> units<sup><xref ref-type="bibr">4</xref></sup>.
        </p></sec></sec></body><back><ref-list><ref>Zelvatrin migraine.</ref></ref-list></back>
        </article>"""
    results = [
        hit(n, pmcid=f"PMC{n}", isOpenAccess="NY"[n > 1], abstractText="") for n in range(1, 5)
    ]
    server = serve_source("europepmc", script(*results, full_text=full_text))
    answer = medmagi.ask("zelvatrin migraine", sources="europepmc", limit=2)
    assert [request.path for request in server.requests] == ["/search", "/PMC2/fullTextXML"]
    assert answer.sections[0].sentences[0].text == "Zelvatrin cut migraine at 10^3 units."
    assert "Others say" not in answer.references[0].text


def test_a_retraction_is_read(serve_source):
    links = {"commentCorrection": [{"type": "Retraction in"}]}
    typed = {"pubType": ["Retracted Publication"]}
    results = (
        hit(1, commentCorrectionList=links),
        hit(2, pubTypeList=typed),
        hit(3),
        hit(4, source="PPR"),
    )
    serve_source("europepmc", script(*results))
    assert [found.retracted for found in search().documents] == [True, True, False, None]


def test_a_paper_in_both_is_one_reference(serve_source):
    serve_source("europepmc", script(hit(5, pubTypeList={"pubType": ["Meta-Analysis"]})))
    serve_source("pubmed", pubmed({5: article(5, FINDING)}))
    result = medmagi.search("zelvatrin", sources=["europepmc", "pubmed"])
    [found] = result.documents
    assert (found.found_in, found.design) == (["pubmed", "europepmc"], "meta-analysis")


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply",
    [
        {"version": "6.9"},
        {"errMsg": "bad query"},
        {"hitCount": 3, "resultList": {"result": []}},
        json.dumps([]),
        "<html>Maintenance</html>",
        Response("", 503),
    ],
)
def test_an_outage_is_never_zero_hits(serve_source, reply):
    serve_source("europepmc", lambda _: reply)
    assert search().sources[0].status == "error"


@pytest.mark.parametrize(
    ("query", "options", "sent"),
    [
        ("IL-6", {}, 'TITLE_ABS:("IL-6")'),
        ("PMCID:PMC123", {}, "PMCID:PMC123"),
        ("aspirin[tiab] AND stroke[MeSH Terms]", {}, "aspirin AND stroke"),
        (
            "gout",
            {"since": 2020, "types": "preprint"},
            '(TITLE_ABS:(gout)) AND (PUB_TYPE:"preprint" OR SRC:PPR) AND PUB_YEAR:[2020 TO 3000]',
        ),
    ],
)
def test_the_query_that_is_sent(serve_source, query, options, sent):
    server = serve_source("europepmc", script())
    assert search(query, **options).sources[0].query == sent
    assert [(r.params["query"], r.params["resultType"]) for r in server.requests] == [
        (sent, "core")
    ]
