"""OpenAlex over loopback HTTP: recorded replies, and synthetic ones where none was recorded."""

import json

import pytest

import medmagi
from tests.support.roles import playing
from tests.support.servers import Response, in_turn

WORK = {
    "id": "https://openalex.org/W1",
    "title": "A trial of zelvatrin",
    "abstract_inverted_index": {"migraine.": [4], "Zelvatrin": [0], "often": [1, 2], "eased": [3]},
}


def listed(*works, count=None, cursor=None):
    return {"meta": {"count": count or len(works), "next_cursor": cursor}, "results": list(works)}


@pytest.fixture
def recorded(shared):
    return lambda name: json.loads((shared / f"recorded/openalex/{name}.json").read_bytes())


def test_recorded_work(recorded, serve_source):
    serve_source("openalex", lambda _: listed(recorded("work")))
    [found] = medmagi.search("prime editing", sources="openalex").documents
    assert (found.id, found.pmid) == ("W4408732759", "40120586")
    assert (found.doi, found.venue) == ("10.1016/j.xgen.2025.100814", "Cell Genomics")
    assert (found.retracted, found.notices) == (None, ["title only"])


def test_recorded_orders_for_agents_reach_no_model(recorded, serve_source, serve_model):
    reply = recorded("list_references")
    reply["results"].append(WORK)
    serve_source("openalex", lambda _: reply)
    model = serve_model(playing())
    answer = medmagi.ask("Does zelvatrin ease migraine?", sources="openalex", models=model.model())
    assert [each.pmid for each in answer.related] == ["7203086"]
    everything = "".join([answer.model_dump_json(), *(each.prompt for each in model.requests)])
    assert "Zelvatrin often often eased migraine." in everything and "AI agent" not in everything


def test_a_retracted_work_supports_nothing(serve_source):
    serve_source("openalex", lambda _: listed(WORK | {"is_retracted": True}))
    answer = medmagi.ask("Does zelvatrin ease migraine?", sources="openalex")
    assert (answer.summary, answer.references[0].retracted) == ([], True)


@pytest.mark.parametrize(
    ("query", "sent"),
    [
        ("cites:W9", "cites:W9"),
        ("gout, AND a", "title_and_abstract.search:gout  AND a"),
        ("zelvat* AND gout", "title_and_abstract.search.exact:zelvat* AND gout"),
        ("wom?n", "title_and_abstract.search.exact:wom?n"),
        ("Does it help?", "title_and_abstract.search:Does it help"),
        ("title.search:a,abstract.search:b*", "title.search:a,abstract.search.exact:b*"),
        ("title.search.exact:a*", "title.search.exact:a*"),
    ],
)
def test_every_hit_of_words_or_of_a_filter_is_saved(serve_source, query, sent):
    second = WORK | {"id": "https://openalex.org/W2"}
    pages = listed(WORK, count=2, cursor="next"), listed(second, count=2)
    server = serve_source("openalex", in_turn(*pages))
    [report] = medmagi.search(query, all=True, out="a.ris", sources="openalex", since=2020).sources
    assert (report.query, report.saved) == (f"{sent},from_publication_date:2020-01-01", 2)
    asked = [(each.params["filter"], each.params["cursor"]) for each in server.requests]
    assert asked == [(report.query, "*"), (report.query, "next")]


def test_a_truncated_word_is_kept_and_the_loss_of_stemming_is_said(serve_source):
    server = serve_source("openalex", lambda _: listed(WORK))
    query = "zelvat* AND migraine"
    [report] = medmagi.search(query, all=True, out="a.ris", sources="openalex").sources
    assert report.saved == 1 and "only as they are spelt" in report.notes[0]
    medmagi.search(query, sources="openalex")
    assert {(each.params["filter"], each.params["sort"]) for each in server.requests} == {
        (f"title_and_abstract.search.exact:{query}", "relevance_score:desc")
    }


@pytest.mark.parametrize(
    ("name", "cited", "saved"),
    [
        ("Mira Holt", "Holt M", "Holt, Mira"),
        ("Émile J.-P. van der Berg", "van der Berg ÉJP", "van der Berg, Émile J.-P."),
        ("Holt, Mira", "Holt, Mira", "Holt, Mira"),
        ("Holt MJ", "Holt MJ", "Holt, M.J."),
        ("山田 太郎", "山田 太郎", "山田 太郎"),
        ("The ZELVA Investigators", "The ZELVA Investigators", "The ZELVA Investigators"),
    ],
)
def test_an_author_is_saved_with_the_surname_first(serve_source, tmp_path, name, cited, saved):
    work = WORK | {"authorships": [{"author": {"display_name": name}}]}
    serve_source("openalex", lambda _: listed(work))
    result = medmagi.search("zelvatrin", all=True, out="a.ris", sources="openalex")
    assert (result.documents[0].id, result.documents[0].authors) == ("W1", [cited])
    assert f"AU  - {saved}" in (tmp_path / "a.ris").read_text("utf-8").splitlines()


@pytest.mark.parametrize("reply", [Response("", 429), "<html>Not found</html>", {"results": []}])
def test_an_outage_is_never_zero_hits_and_shows_no_key(serve_source, monkeypatch, reply):
    monkeypatch.setenv("OPENALEX_API_KEY", "TESTKEY-12345")
    server = serve_source("openalex", lambda _: reply)
    result = medmagi.search("zelvatrin", sources="openalex", retries=0)
    assert result.failed and server.requests[0].headers["authorization"] == "Bearer TESTKEY-12345"
    assert "TESTKEY" not in result.model_dump_json()
