"""Each limit that docs/servers.md states: reached, and passed by one."""

import pytest

from medmagi.servers import runs
from tests.support.panels import NO
from tests.support.servers import HANG

JSON = {"Content-Type": "application/json"}
SEARCH = {"query": "statins", "libraries": ["sample"]}


@pytest.mark.parametrize("sent", [bytes, lambda body: iter([body])], ids=["whole", "chunked"])
def test_the_size_of_a_body(site, sent):
    client, body = site(), b'{"query": "statins", "libraries": ["sample"]}'.ljust(2_000_000)
    assert client.post("/api/v1/search", content=sent(body), headers=JSON).status_code == 200
    over = client.post("/api/v1/search", content=sent(body + b" "), headers=JSON)
    assert (over.status_code, "2,000,000" in over.json()["detail"]) == (413, True)


@pytest.mark.parametrize(
    ("kind", "usual", "field", "most", "value"),
    [
        ("vote", {}, "topic", 20_000, lambda n: "a" * n),
        ("vote", {"topic": "Go"}, "seats", 32, lambda n: [{"name": str(i)} for i in range(n)]),
        ("vote", {"topic": "Go"}, "rounds", 10, int),
        ("debate", {"question": "Go"}, "choices", 26, lambda n: list(map(str, range(n)))),
        ("search", {"query": "stroke"}, "limit", 100, int),
        ("check", {"claim": "Go.", "models": []}, "against", 1000, lambda n: ["Go."] * n),
    ],
)
def test_the_size_of_a_field(panel_site, kind, usual, field, most, value):
    client = panel_site({"a": NO, "b": NO}, "Answer: a")
    at, over = (
        client.post(f"/api/v1/{kind}", json={**usual, field: value(n)}) for n in (most, most + 1)
    )
    assert (at.status_code, over.status_code) == (200, 422)
    assert f"'{field}'" in over.json()["detail"] and str(most) in over.json()["detail"]


def test_a_page_over_the_limit_of_jobs_keeps_what_was_typed(panel_site):
    client = panel_site({"a": HANG, "b": HANG}, max_jobs=2)
    form = {"topic": "Ship on Friday?", "seat_model": ["a", "b"]}
    replies = [client.post("/start/vote", data=form) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [303, 303, 429]
    assert "limit of 2 jobs" in replies[2].text and "Friday?</textarea>" in replies[2].text


def test_unsaved_runs_leave_memory_oldest_first(site, monkeypatch):
    monkeypatch.setattr(runs, "ENDED_RUNS_IN_MEMORY", 2)
    client = site(save=False)
    for number in range(4):
        client.post("/api/v1/search", json={**SEARCH, "query": f"statins {number}"})
    titles = [run["title"] for run in client.get("/api/v1/runs").json()]
    assert titles == ["statins 3", "statins 2", "statins 1"]
