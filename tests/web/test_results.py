"""What the page of a finished run says, with no browser."""

import re
from typing import get_args

import pytest

from medmagi.errors import Failure
from medmagi.language import japanese_messages
from tests.support.panels import NO, QUESTION, YES
from tests.support.servers import in_turn, refusal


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
