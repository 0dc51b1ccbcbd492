"""What the page of a finished run says, with no browser."""

import re
from typing import get_args

import pytest

from medmagi.core.language import japanese_messages
from medmagi.errors import Failure
from medmagi.samples import QUESTIONS
from tests.support.panels import FINDING, NO, QUESTION, YES
from tests.support.servers import in_turn, refusal
from tests.support.sources import article, pubmed


def page_of(client, kind, **body):
    run_id = client.post(f"/api/v1/{kind}", json=body).json()["run_id"]
    return client.get(f"/runs/{run_id}").text, client.get(f"/api/v1/runs/{run_id}/export").text


@pytest.mark.parametrize(("kind", "field"), [("ask", "question"), ("vote", "topic")])
def test_a_dissenter_who_then_fails_keeps_the_minority_report(panel_site, kind, field):
    client = panel_site({"a": NO, "b": NO, "c": in_turn(YES, refusal(500, "down"))})
    for shown in page_of(client, kind, rounds=2, **{field: QUESTION}):
        assert re.search(r"(?s)1 failed.*Minority report: Yes.*Smokers gain", shown)


def test_why_a_seat_failed_is_said_in_japanese(panel_site):
    client = panel_site({"a": NO, "b": NO, "c": refusal(500, "down")})
    assert "1 席が失敗 (サーバーエラー)" in page_of(client, "vote", topic="出荷しますか")[0]
    assert set(get_args(Failure)) <= japanese_messages().keys()


def test_the_sample_library_is_named_and_stays_chosen_for_a_follow_up(site, library):
    body = {"question": QUESTIONS[0], "libraries": ["sample"]}
    run_id = site(library=library).post("/api/v1/ask", json=body).json()["run_id"]
    restarted = site(library=library)
    page = restarted.get(f"/runs/{run_id}").text
    assert "<h2>Sample library</h2>" in page
    assert re.findall(r'name="libraries" value="(\w+)" checked', page) == ["sample"]
    assert "· Sample library" in restarted.get(f"/runs/{run_id}/references/1").text
    assert "<h2>Library</h2>" in page_of(restarted, "ask", question=QUESTION)[0]


def test_a_text_given_to_check_is_said_to_come_from_no_library(site):
    for shown in page_of(site(), "check", claim=FINDING, against=FINDING):
        assert "text 1" in shown and "library" not in shown.lower()


def test_with_every_source_down_the_question_is_offered_again(site):
    page, _ = page_of(site(), "ask", question=QUESTION)
    assert "No answer could be had" in page and "Ask a follow-up" not in page
    assert f"{QUESTION}</textarea>" in page


def test_a_search_marks_a_retraction_as_an_answer_does(site, serve_source):
    serve_source("pubmed", pubmed({"1": article("1", FINDING, types=["Retracted Publication"])}))
    page, _ = page_of(site(), "search", query="zelvatrin")
    assert (
        re.search(r'item retracted">.*\n<p class="line detail">RETRACTED', page)
        and "Web: failed" in page
    )
