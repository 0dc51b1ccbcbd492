"""`search --all --out`: every hit of an exact query, with that query, its date and its count."""

import json
from datetime import date

import pytest

import medmagi
from medmagi.evidence.sources import pubmed as pubmed_source
from medmagi.evidence.sources import trials
from medmagi.files.citations.reading import NamedColumns, read_records
from medmagi.files.citations.searches import SearchStamp, stamp_of
from medmagi.files.citations.writing import SUFFIXES
from tests.support.screening import save, written
from tests.support.servers import Response, in_turn
from tests.support.sources import article, hits, pubmed

QUERY = '("gout"[mh] OR 痛風) AND zelvatrin*[tiab]'


@pytest.fixture(autouse=True)
def unpaced(monkeypatch):
    monkeypatch.setattr(pubmed_source, "_SECONDS_APART", 0)
    monkeypatch.setattr(trials, "_SECONDS_APART", 0)


def pubmed_of(count, *, fails_at=None, withheld=()):
    """Lists 250 PMIDs at a time."""

    def script(request):
        asked = request.params
        if "term" in asked:
            start = int(asked.get("retstart", 0))
            end = min(count, start + min(250, int(asked["retmax"])))
            return hits(*range(start + 1, end + 1), count=str(count))
        if fails_at in (ids := list(map(int, asked["id"].split(",")))):
            return Response("", 502)
        records = (article(n, "It helped.", f"Study {n}") for n in ids if n not in withheld)
        return f"<PubmedArticleSet>{''.join(records)}</PubmedArticleSet>"

    return script


def records_in(path):
    return list(read_records(path, NamedColumns()))


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_hit_is_saved_with_its_search(serve_source, serve_model, tmp_path, suffix):
    server, model = serve_source("pubmed", pubmed_of(450)), serve_model(lambda _: "other terms")
    out = tmp_path / f"hits{suffix}"
    result = medmagi.search(QUERY, all=True, out=out, since=2015, models=model.model())
    sent, records = f"({QUERY}) AND 2015:3000[dp]", records_in(out)
    assert (server.requests[0].params["term"], model.requests) == (sent, [])
    assert [record.pmid for record in records] == [str(n) for n in range(1, 451)]
    stamp = SearchStamp("PubMed", sent, date.today().isoformat(), 450, 450)
    assert set(map(stamp_of, records)) == {stamp}
    assert (result.sources[0].saved, result.failed) == (450, False)


def test_a_recorded_paper_keeps_what_tells_it_from_another(shared, serve_source, tmp_path):
    whole = (shared / "recorded/pubmed/retracted_9500320.xml").read_bytes()
    serve_source("pubmed", lambda request: hits(9500320) if "term" in request.params else whole)
    medmagi.search("mmr", all=True, out=tmp_path / "hits.ris")
    lines = (tmp_path / "hits.ris").read_text("utf-8").splitlines()
    wanted = ["AU  - Wakefield, A.J.", "VL  - 351", "SP  - 637", "EP  - 641", "DB  - PubMed"]
    assert {*wanted, "M3  - Retracted Publication"} <= set(lines)
    medmagi.search("mmr", all=True, out=tmp_path / "hits.nbib")
    lines = (tmp_path / "hits.nbib").read_text("utf-8").lower().splitlines()
    dois = {f"{tag} - 10.1016/s0140-6736(97)11096-0 [doi]" for tag in ("lid", "aid")}
    assert {"fau - wakefield, a.j.", "au  - wakefield aj", *dois} <= set(lines)


def test_a_cap_is_said_plainly(serve_source, monkeypatch):
    monkeypatch.setattr(pubmed_source, "_MOST_LISTED", 300)
    serve_source("pubmed", pubmed_of(12_000))
    [report] = medmagi.search("gout", all=True, out="hits.ris").sources
    assert (report.count, report.saved, len(report.notes)) == (12_000, 300, 1)
    assert report.notes[0].startswith("PubMed caps a search")


def test_without_all_only_the_first_are_saved_and_that_is_said(serve_source):
    serve_source("pubmed", pubmed_of(50))
    [report] = medmagi.search("gout", out="hits.ris", limit=7).sources
    assert (report.count, report.saved, report.notes) == (50, 7, ["Add --all to save every hit."])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_hits_make_a_file_with_no_records(serve_source, tmp_path, suffix):
    serve_source("pubmed", pubmed_of(0))
    result = medmagi.search("gout", all=True, out=f"hits{suffix}")
    assert (result.failed, result.sources[0].count) == (False, 0)
    assert (tmp_path / f"hits{suffix}").exists()


def europe_pmc_of(*results):
    return lambda _: {"hitCount": len(results), "resultList": {"result": list(results)}}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_europe_pmcs_records_keep_their_pmids_though_two_share_an_id(
    serve_source, tmp_path, suffix
):
    paper = {"id": "7", "source": "MED", "pmid": "7", "title": "A paper", "doi": "10.5555/a"}
    serve_source("europepmc", europe_pmc_of(paper, {"id": "7", "source": "ETH", "title": "Thesis"}))
    medmagi.search("gout", all=True, out=f"hits{suffix}", sources="europepmc")
    read = records_in(tmp_path / f"hits{suffix}")
    assert [(each.pmid, each.doi) for each in read] == [("7", "10.5555/a"), ("", "")]


@pytest.mark.parametrize(
    ("query", "found", "said"),
    [
        ("a AND Carers[MeSH Terms]", "carers", 'add: "Caregivers" OR "Caregiver" OR "Care Givers"'),
        ('"Qwzxvplorkt"[mh]', "empty", "Qwzxvplorkt is not a MeSH heading."),
    ],
)
def test_recorded_mesh_names_are_suggested_where_the_heading_means_nothing(
    shared, serve_source, query, found, said
):
    def mesh(request):
        name = f"esearch_{found}" if "term" in request.params else "esummary"
        return (shared / f"recorded/mesh/{name}.json").read_bytes()

    ncbi, europe = serve_source("pubmed", mesh), serve_source("europepmc", europe_pmc_of())
    note = medmagi.search(query, all=True, out="hits.ris", sources="europepmc").sources[0].notes[1]
    assert said in note and "Caregiver, Family" not in note
    assert ncbi.requests[0].params["term"] in ('"Carers"[MeSH Terms]', '"Qwzxvplorkt"[MeSH Terms]')
    assert europe.requests[0].params["query"] == query.partition("[")[0]


def test_a_failure_keeps_what_came_and_never_replaces_an_earlier_file(serve_source, cli, tmp_path):
    serve_source("pubmed", pubmed_of(450, fails_at=401))
    finished = cli("search", "gout", "--all", "--out", "hits.ris", "--retries", 0)
    assert finished.code == 1 and "Only 400 of its 450 hits were saved" in finished.out
    earlier = (tmp_path / "hits.ris").read_bytes()
    serve_source("pubmed", pubmed_of(450, fails_at=201))
    assert medmagi.search("gout", all=True, out="hits.ris", retries=0).out == "hits.partial.ris"
    assert (tmp_path / "hits.ris").read_bytes() == earlier
    assert stamp_of(records_in(tmp_path / "hits.partial.ris")[-1]).saved == 200


def test_an_outage_writes_nothing_and_no_hits_are_not_loosened(serve_source, tmp_path):
    serve_source("pubmed", lambda _: Response("", 503))
    assert medmagi.search("gout", all=True, out="hits.ris", retries=0).failed
    assert not (tmp_path / "hits.ris").exists()
    server = serve_source("pubmed", pubmed({}))
    result = medmagi.search("Does zelvatrin help gout?", all=True, out="hits.ris")
    assert (result.failed, result.sources[0].count, len(server.requests)) == (False, 0, 1)


def test_a_record_that_did_not_come_is_named(serve_source):
    serve_source("pubmed", pubmed_of(5, withheld=[3]))
    [report] = medmagi.search("gout", all=True, out="hits.csv").sources
    assert (report.saved, report.notes) == (4, ["PubMed did not send these records: 3."])


def test_recorded_pages_of_two_databases_share_a_file(shared, serve_source, tmp_path):
    def replies(*names):
        return [json.loads((shared / f"recorded/{name}.json").read_bytes()) for name in names]

    papers = replies("europepmc/search_core", "europepmc/search_last_page")
    studies = replies("clinicaltrials/search_page1", "clinicaltrials/search_page2")
    europe = serve_source("europepmc", in_turn(*papers))
    # The second page comes again and again.
    registry = serve_source("trials", in_turn(*studies))
    result = medmagi.search("a[tiab]", all=True, out="hits.csv", sources=["europepmc", "trials"])
    assert europe.requests[1].params["cursorMark"] == papers[0]["nextCursorMark"]
    assert registry.requests[1].params["pageToken"] == studies[0]["nextPageToken"]
    stamps = map(stamp_of, records_in(tmp_path / "hits.csv"))
    assert [(each.database, each.query, each.count, each.saved) for each in stamps] == [
        *[("Europe PMC", "a", 5059039, 31)] * 31,
        *[("ClinicalTrials.gov", "a", 21, 10)] * 10,
    ]
    assert all("stopped before its last hit" in report.notes[1] for report in result.sources)
    assert all("field tags" in report.notes[0] for report in result.sources)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "--out"),
        ({"out": "hits.docx"}, "End its name in"),
        ({"out": "absent/hits.ris"}, "Cannot write"),
        ({"out": "hits.ris", "sources": "web"}, "web cannot list"),
    ],
)
def test_what_could_not_be_saved_is_refused_before_any_search(serve_source, options, cause):
    server = serve_source("pubmed", pubmed_of(1))
    with pytest.raises(medmagi.InputError, match=cause):
        medmagi.search("gout", all=True, **options)
    assert server.requests == []


def test_a_users_file_is_kept_and_their_column_survives_an_updated_search(serve_source, tmp_path):
    server, out = serve_source("pubmed", pubmed_of(2)), tmp_path / "out.csv"
    out.write_text("mine")
    assert "out-earlier-1.csv" in " ".join(medmagi.search(QUERY, all=True, out=out).notes)
    assert (tmp_path / "out-earlier-1.csv").read_text() == "mine"
    rows = [row | {"decision": f"on {row['pmid']}"} for row in reversed(written())]
    save([row.values() for row in rows], rows[0], out)
    server.script = pubmed_of(3)
    medmagi.search(QUERY, all=True, out=out)
    assert written("decision") == ["on 1", "on 2", ""]
