"""PubMed over loopback HTTP, on synthetic replies."""

import asyncio
import os
import subprocess
import sys

import pytest

import medmagi
from medmagi.evidence import service
from tests.support.servers import DROP, HANG, Response, in_turn
from tests.support.sources import article, hits, plain_search, pubmed

FINDING = "Zelvatrin eased migraine in most adults."
OVERVIEWS = "systematic[sb]"


def search(query="zelvatrin migraine", **options):
    return medmagi.search(query, sources="pubmed", **options)


def terms(server):
    sent = [request.params["term"] for request in server.requests if "term" in request.params]
    return [term for term in sent if OVERVIEWS not in term]


def test_every_part_of_an_abstract_survives(serve_source):
    parts = {
        "BACKGROUND": "Why.",
        "Methods": "How.",
        "RESULTS": "<i>C. difficile</i> recurred in 9% (p&lt;0.01).",
        "CONCLUSIONS": "So.",
    }
    abstract = "".join(f'<AbstractText Label="{k}">{v}</AbstractText>' for k, v in parts.items())
    serve_source("pubmed", pubmed({1: article(1, abstract, "<i>C. diff</i> at &lt;65 years")}))
    [found] = search().documents
    assert found.title == "C. diff at <65 years"
    assert found.text.splitlines() == [
        "BACKGROUND: Why.",
        "METHODS: How.",
        "RESULTS: C. difficile recurred in 9% (p<0.01).",
        "CONCLUSIONS: So.",
    ]


def test_no_identifier_is_read_from_a_reference(serve_source):
    cited = """<ReferenceList><Reference><ArticleIdList>
        <ArticleId IdType="doi">10.5555/cited</ArticleId>
        <ArticleId IdType="pubmed">99</ArticleId></ArticleIdList></Reference></ReferenceList>"""
    records = {1: article(1, "A.", doi="10.5555/own", more=cited), 2: article(2, "B.", more=cited)}
    serve_source("pubmed", pubmed(records))
    assert [(d.id, d.doi) for d in search().documents] == [("1", "10.5555/own"), ("2", None)]


def test_books_and_sparse_records(serve_source):
    book = """<PubmedBookArticle><BookDocument><PMID>2</PMID><Book><BookTitle>Headaches</BookTitle>
        </Book><ArticleTitle>Migraine</ArticleTitle></BookDocument></PubmedBookArticle>"""
    letter = article(3).replace("<Year>2020</Year>", "<MedlineDate>Spring 2016</MedlineDate>")
    serve_source("pubmed", pubmed({1: article(1, FINDING), 2: book, 3: letter}))
    _, chapter, sparse = search().documents
    assert (chapter.title, chapter.venue) == ("Migraine", "Headaches")
    assert (sparse.year, sparse.notices, sparse.usable) == (2016, ["title only"], False)


@pytest.mark.slow
def test_a_dropped_drug_makes_the_hits_related_only(serve_source):
    dropped = {"errorlist": {"phrasesnotfound": ["zelvatrin"]}, "querytranslation": "migraine[All]"}
    serve_source(
        "pubmed", pubmed({1: article(1, FINDING)}, lambda _: hits(1, count="40000", **dropped))
    )
    result = search("zelvatrin AND migraine")
    [report] = result.sources
    assert (result.documents, [d.id for d in result.related], report.status) == ([], ["1"], "empty")
    assert (report.query, report.translation, report.count) == (
        "zelvatrin AND migraine",
        "migraine[All]",
        40000,
    )
    assert report.searched_at
    assert "Not found in PubMed: zelvatrin." in report.notes
    assert search("(zelvatrin OR triptan) AND migraine").documents


def test_the_warning_list_is_read_too(serve_source):
    lost = {"warninglist": {"quotedphrasesnotfound": ['"zelvatrin acid"']}}
    serve_source("pubmed", pubmed({1: article(1, FINDING)}, lambda _: hits(1, **lost)))
    assert search('"zelvatrin acid" AND migraine').documents == []


def test_the_rank_of_the_search_is_kept(serve_source, monkeypatch):
    monkeypatch.setenv("NCBI_EMAIL", "me@example.org")
    server = serve_source("pubmed", pubmed({n: article(n, FINDING) for n in (30, 10, 20)}))
    assert [found.id for found in search().documents] == ["30", "10", "20"]
    sent = plain_search(server)
    assert (sent["sort"], sent["tool"], sent["email"]) == ("relevance", "medmagi", "me@example.org")


@pytest.mark.slow
def test_zero_hits_loosen_the_query_and_say_so(serve_source):
    script = pubmed({1: article(1, FINDING)}, lambda term: hits() if "reduce" in term else hits(1))
    server = serve_source("pubmed", script)
    [report] = search("Does zelvatrin reduce migraine?").sources
    assert sorted(terms(server)) == ["zelvatrin migraine", "zelvatrin migraine reduce"]
    assert (report.status, report.query) == ("ok", "zelvatrin migraine")
    assert "dropping: reduce" in report.notes[0]


@pytest.mark.slow
def test_hits_without_the_drug_answer_nothing(serve_source):
    script = pubmed(
        {1: article(1, FINDING)}, lambda term: hits(1) if term == "migraine" else hits()
    )
    serve_source("pubmed", script)
    answer = medmagi.ask("Does zelvatrin reduce migraine?", sources="pubmed")
    assert (answer.sections[0].status, answer.sections[0].sentences) == ("empty", [])
    assert (answer.references, [found.id for found in answer.related]) == ([], ["1"])


@pytest.mark.parametrize(
    "query", ["aspirin[tiab] what", "(a OR b) AND is stroke", '"a b"[MeSH Terms]']
)
def test_a_query_with_tags_or_operators_runs_unchanged(serve_source, serve_model, query):
    server, model = serve_source("pubmed", lambda _: hits()), serve_model(lambda _: "other terms")
    search(query, models=model.model())
    assert (terms(server), model.requests) == ([query], [])


def test_japanese_with_no_model_is_an_error_not_no_evidence(serve_source):
    server = serve_source("pubmed", lambda _: hits())
    answer = medmagi.ask("心房細動にゼルバトリンは有効ですか", sources="pubmed")
    assert (answer.sections[0].status, answer.failed, server.requests) == ("error", True, [])
    assert "英語" in answer.sections[0].error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ('{"esearchresult":{"ERROR":"index\noffline"}}', "index offline"),
        ("<html><body>Maintenance</body></html>", "not search results"),
        ({"esearchresult": {}}, "not search results"),
        (Response("", 500), "HTTP 500"),
        (DROP, "unreachable"),
        (HANG, "timeout"),
    ],
)
def test_an_outage_is_never_zero_hits(serve_source, monkeypatch, reply, cause):
    monkeypatch.setenv("MEDMAGI_SOURCE_TIMEOUT", "2")
    serve_source("pubmed", lambda _: reply)
    [report] = search(retries=0).sources
    assert report.status == "error"
    assert cause in report.error


def test_records_that_were_found_but_not_sent_are_a_failure(serve_source):
    serve_source("pubmed", pubmed({}, lambda _: hits(1)))
    assert search(retries=0).sources[0].status == "error"


@pytest.mark.slow
def test_a_passing_failure_is_retried(serve_source):
    replies = in_turn(Response("", 429), Response("", 429), hits(1))
    serve_source("pubmed", pubmed({1: article(1, FINDING)}, replies))
    assert search().sources[0].status == "ok"


def most_in_one_second(server):
    times = sorted(request.time for request in server.requests)
    return max(sum(start <= other < start + 1 for other in times) for start in times)


@pytest.mark.slow
@pytest.mark.parametrize(("key", "allowed"), [("", 3), ("TESTKEY-123", 10)])
def test_ten_questions_at_once_are_paced(serve_source, monkeypatch, key, allowed):
    monkeypatch.setenv("NCBI_API_KEY", key)
    server = serve_source("pubmed", lambda _: hits())

    async def all_at_once():
        await asyncio.gather(
            *(medmagi.search_async(f"drug{n}", sources="pubmed") for n in range(10))
        )

    asyncio.run(all_at_once())
    assert len(terms(server)) == 10
    assert most_in_one_second(server) <= allowed


@pytest.mark.slow
def test_processes_share_the_pace(serve_source, tmp_path):
    server = serve_source("pubmed", lambda _: hits())
    (tmp_path / "q.txt").write_text("alpha\nbeta\ngamma\ndelta")
    command = [sys.executable, "-m", "medmagi", "ask", "--file", "q.txt", "--source", "pubmed"]
    processes = [
        subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ) for _ in range(2)
    ]
    assert [process.wait(120) for process in processes] == [0, 0]
    assert len(terms(server)) == 8
    assert most_in_one_second(server) <= 3


def test_a_guideline_that_the_plain_search_buries_is_found_beside_it(serve_source):
    records = {n: article(n, FINDING) for n in range(1, 19)}
    records[99] = article(99, FINDING, types=["Practice Guideline"])
    script = pubmed(records, lambda term: hits(99) if OVERVIEWS in term else hits(*range(1, 19)))
    server = serve_source("pubmed", script)
    result = search()
    assert (result.documents[0].id, result.sources[0].count) == ("99", 18)
    assert OVERVIEWS in result.sources[0].queries[-1]
    assert [request.path for request in server.requests].count("/efetch.fcgi") == 1


def test_reviews_of_anything_are_not_taken_for_reviews_of_an_unknown_drug(serve_source):
    lost = hits(2, errorlist={"phrasesnotfound": ["zelvatrin"]})
    records = {n: article(n, FINDING) for n in (1, 2)}
    serve_source("pubmed", pubmed(records, lambda term: lost if OVERVIEWS in term else hits(1)))
    assert [found.id for found in search().documents] == ["1"]


def in_pmc(pmid, pmcid):
    own = f'<ArticleIdList><ArticleId IdType="pmc">{pmcid}</ArticleId>'
    return article(pmid, FINDING).replace("<ArticleIdList>", own)


@pytest.mark.slow
@pytest.mark.parametrize("reply", [HANG, Response("", 500), "<html>Busy</html>"])
def test_the_extra_search_and_the_full_text_may_fail_and_are_named(
    serve_source, monkeypatch, reply
):
    monkeypatch.setattr(service, "_SECONDS_FOR_AN_EXTRA", 0.2)
    plain = pubmed({1: in_pmc(1, "PMC7")})

    def is_extra(request):
        return request.params["db"] == "pmc" or OVERVIEWS in request.params.get("term", "")

    server = serve_source("pubmed", lambda request: reply if is_extra(request) else plain(request))
    result = search()
    assert (result.documents[0].text, result.sources[0].status) == (FINDING, "ok")
    overviews, full_text = result.sources[0].notes
    assert (
        "guidelines and reviews" in overviews and "Only the abstract was read of PMC7" in full_text
    )
    assert len(list(filter(is_extra, server.requests))) <= 2


def test_recorded_full_text_joins_its_own_abstract(shared, serve_source):
    whole = (shared / "recorded/eutils/efetch_pmc_a.xml").read_bytes()
    records = {1: in_pmc(1, "PMC1"), 2: article(2, "B."), 20516115: in_pmc(20516115, "PMC3040717")}
    plain = pubmed(records)
    server = serve_source("pubmed", lambda r: whole if r.params["db"] == "pmc" else plain(r))
    result = search("BRCA1 missense variants")
    withheld, _, read = result.documents
    assert server.requests[-1].params["id"] == "1,3040717"
    assert read.text.startswith(f"{FINDING}\n\n## ") and read.notices == ["full-text passages"]
    assert withheld.text == FINDING and "was read of PMC1:" in result.sources[0].notes[0]
