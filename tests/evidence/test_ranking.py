"""Designs, filters, and the choice among more hits than fit."""

import pytest

import medmagi
from medmagi.errors import InputError
from medmagi.files.documents.designs import design_of
from medmagi.files.settings.config import load_settings
from tests.support.sources import article, dated, hits, pubmed, searxng, write_library

FINDING = "Zelvatrin eased migraine in most adults."
RCT, CASE = "Randomized Controlled Trial", "Case Reports"


@pytest.fixture
def serve_papers(serve_source, monkeypatch):
    """Papers given as (publication type, year), in PubMed's order, with PMIDs from 1."""
    monkeypatch.setenv("NCBI_API_KEY", "TESTKEY-123")

    def start(*papers, search=None):
        records = {
            pmid: dated(article(pmid, FINDING, types=[kind]), year)
            for pmid, (kind, year) in enumerate(papers, 1)
        }
        return serve_source("pubmed", pubmed(records, search))

    return start


def search(source="pubmed", **options):
    result = medmagi.search("zelvatrin migraine", sources=source, **options)
    return [found.id for found in result.documents], result.sources[0]


@pytest.mark.parametrize(
    ("types", "headings", "design"),
    [
        (["Practice Guideline", "Review"], [], "guideline"),
        (["Systematic Review", "Meta-Analysis"], [], "meta-analysis"),
        (["Clinical Trial, Phase III", RCT], ["Animals", "Humans"], "randomised trial"),
        ([RCT], ["Animals", "Rats"], "animal study"),
        ([f"{RCT}, Veterinary"], [], "animal study"),
        ([RCT, "Clinical Trial Protocol"], [], "trial registration"),
        (["Journal Article"], ["Cohort Studies"], "observational"),
        ([CASE, "Review"], [], "case report"),
        (["Preprint"], ["Animals"], "preprint"),
        (["Journal Article"], ["Randomized Controlled Trials as Topic"], None),
    ],
)
def test_a_design_comes_from_metadata(types, headings, design):
    assert design_of(types, headings) == design


def test_more_is_fetched_than_fits_and_the_strongest_is_kept(serve_papers):
    server = serve_papers(*[(CASE, 2020)] * 4, (RCT, 2020), ("Meta-Analysis", 2020))
    assert search(limit=2)[0] == ["6", "5"]
    # The plain search, the one for reviews, and one request for the records of both.
    assert sorted(each.params.get("retmax", "") for each in server.requests) == ["", "2", "6"]


def test_the_rank_is_kept_within_a_design_and_year(serve_papers):
    serve_papers(*[(CASE, 2020), (RCT, 2020)] * 3)
    assert search()[0] == list("246135")


def test_a_new_trial_passes_an_old_one_and_a_far_worse_match_stays_behind(serve_papers):
    serve_papers((RCT, 1985), (RCT, 2025), *[("Journal Article", 2020)] * 15, (RCT, 2025))
    assert search()[0] == ["2", "1", "3", "4", "18", "5"]


def test_filters_go_to_pubmed_and_are_checked_on_its_reply(serve_papers):
    server = serve_papers((RCT, 2001), (CASE, 2022), ("Letter", 2022), (RCT, 2022))
    found, report = search(since=2020, types=["RCT"])
    sent = server.requests[0].params
    assert (
        sent["term"]
        == report.query
        == '(zelvatrin migraine) AND ("randomized controlled trial"[pt])'
    )
    assert (sent["datetype"], sent["mindate"], sent["maxdate"]) == ("pdat", "2020", "3000")
    assert found == ["4"]
    assert report.notes == [
        "Limited to: randomised trial, 2020 or later.",
        "Hits left out, older than 2020: 1.",
        "Hits left out, of another design: 1.",
        "Hits left out, of unknown design: 1.",
    ]


def test_a_type_that_pubmed_does_not_know_is_not_a_lost_drug(serve_papers):
    unknown = {"warninglist": {"quotedphrasesnotfound": ['"consensus statement"[pt]']}}
    serve_papers(("Guideline", 2020), search=lambda _: hits(1, **unknown))
    assert search(types="guideline")[0] == ["1"]


def test_the_panel_sees_the_labels(serve_papers, serve_model):
    serve_papers((CASE, 2019), ("Preprint", 2024), ("Letter", 2020))
    server = serve_model(lambda _: "no")
    medmagi.vote("Zelvatrin migraine", sources="pubmed", models=server.model(), refine=False)
    for label in ("2019, case report", "2024, preprint, not peer reviewed"):
        assert label in server.requests[0].prompt


@pytest.mark.parametrize(
    ("options", "hosts"),
    [
        (
            {"blocked_domains": "ads.example"},
            ["bads.example", "who.example.test", "www.who.example"],
        ),
        (
            {"trusted_domains": "https://www.WHO.example/news", "limit": 2},
            ["www.who.example", "x.ads.example"],
        ),
        ({"trusted_domains": "who.example", "blocked_domains": "*"}, ["www.who.example"]),
        (
            {"trusted_domains": ".example", "blocked_domains": ["ads.example", "test"]},
            ["bads.example", "www.who.example"],
        ),
    ],
)
def test_trusted_and_blocked_domains(serve_source, options, hosts):
    sites = ["x.ads.example", "bads.example", "who.example.test", "www.who.example"]
    serve_source("web", searxng(*[(f"https://{site}", "Zelvatrin", FINDING) for site in sites]))
    assert search("web", **options)[0] == [f"https://{host}" for host in hosts]


def test_an_undated_page_is_kept_and_counted(serve_source):
    serve_source("web", searxng(("https://a.example", "Zelvatrin", FINDING)))
    found, report = search("web", since=2020)
    assert (len(found), report.notes[-1]) == (1, "Hits kept though they give no date: 1.")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"since": "2020-06-15"}, "four digits"),
        ({"since": 20}, "four digits"),
        ({"types": "anecdote"}, "use guideline, meta-analysis"),
        ({"blocked_domains": "a.example b.example"}, "not one domain"),
    ],
)
def test_a_filter_that_cannot_be_honoured_is_refused(flags, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(**flags)


def test_the_flags_as_people_type_them(cli, tmp_path):
    library = write_library(tmp_path / "l.jsonl", FINDING)
    flags = ["--since", "２０２０年", "--type", "Meta-analyses", "--type", "ガイドライン"]
    [report] = cli("search", "zelvatrin", "--library", library, *flags, "--json").json["sources"]
    assert report["notes"] == ["Limited to: meta-analysis, guideline, 2020 or later."]
