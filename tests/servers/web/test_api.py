import json
import socket

import httpx2
import pytest
import rispy

from medmagi.store import Store
from tests.support.hosting import eventually, started
from tests.support.panels import FINDING, NO, QUESTION, YES, Held
from tests.support.servers import HANG, refusal
from tests.support.sources import article, pubmed

ASK = {"question": QUESTION}


def events_of(client, path, **headers):
    blocks = client.get(path, headers=headers).text.strip().split("\n\n")
    fields = [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]
    return [(each["event"], json.loads(each["data"])) for each in fields if "event" in each]


def without_run_details(result):
    sections = [{**section, "searched_at": None} for section in result["sections"]]
    return {**result, "run_id": None, "usage": None, "sections": sections}


def test_the_command_serves_the_result_that_json_prints(cli, library):
    with started("serve", "--library", library) as server:
        reply = httpx2.post(
            f"{server.url}/api/v1/ask",
            json=ASK,
            headers=server.headers,
            timeout=60,
            trust_env=False,
        )
    printed = cli("ask", QUESTION, "--library", library, "--json").json
    assert without_run_details(reply.json()) == without_run_details(printed)
    assert printed["sections"][0]["sentences"]
    assert server.returncode == 0


def test_each_job_answers_and_is_saved(panel_site):
    client = panel_site({"a": NO, "b": NO, "c": YES}, draft="Answer: b")
    bodies = {
        "search": {"query": "zelvatrin"},
        "check": {"claim": "The dose was 50 mg.", "against": "Patients took 5 mg.", "models": []},
        "vote": {"topic": "Ship?"},
        "debate": {"question": "Which?", "choices": ["x", "y"]},
    }
    results = {kind: client.post(f"/api/v1/{kind}", json=b).json() for kind, b in bodies.items()}
    assert [document["id"] for document in results["search"]["documents"]] == ["d1"]
    assert results["check"]["support"] in ("unsupported", "contradicted")
    assert (results["vote"]["counts"], results["debate"]["answer"]) == ({"no": 2, "yes": 1}, "b")
    assert [run["kind"] for run in client.get("/api/v1/runs").json()] == list(bodies)[::-1]
    for result in results.values():
        assert client.get(f"/api/v1/runs/{result['run_id']}").json() == result
        assert client.get(f"/runs/{result['run_id']}").status_code == 200


def test_a_result_that_could_not_be_had_is_still_the_whole_result(panel_site):
    client = panel_site({"a": YES, "b": refusal(500, "down"), "c": refusal(500, "down")})
    reply = client.post("/api/v1/vote", json={"topic": "Ship?"})
    assert (reply.status_code, reply.json()["outcome"]) == (200, "no_quorum")


def test_a_started_job_can_be_followed_rejoined_and_fetched(panel_site):
    held = Held(YES)
    client = panel_site({"a": NO, "b": held})
    reply = client.post("/api/v1/vote?wait=false", json={"topic": "Ship?"})
    job = reply.json()
    assert (reply.status_code, reply.headers["location"]) == (202, job["result"])
    assert client.get(job["result"]).status_code == 202
    with client.stream("GET", job["events"]) as stream:
        assert any("a, round 1: voted No" in line for line in stream.iter_lines())
    held.release()
    events = events_of(client, job["events"])
    assert [name for name, _ in events] == ["seat"] * 4 + ["result"]
    assert events[-1][1] == client.get(job["result"]).json()
    assert events_of(client, job["events"], **{"Last-Event-ID": "3"}) == events[3:]


@pytest.mark.slow
def test_a_run_reopens_after_a_restart_and_is_gone_once_deleted_elsewhere(site, library, home):
    first = site(library=library)
    result = first.post("/api/v1/ask", json=ASK).json()
    path = f"/api/v1/runs/{result['run_id']}"
    assert events_of(site(library=library), f"{path}/events") == [("result", result)]
    Store(home).delete(result["run_id"])
    assert [first.get(p).status_code for p in (path, f"{path}/events")] == [404, 404]


def test_cancel_ends_the_run_with_what_it_has_and_frees_its_place(panel_site):
    client = panel_site({"a": HANG, "b": HANG}, max_jobs=1)
    job = client.post("/api/v1/vote?wait=false", json={"topic": "Ship?", "rounds": 3}).json()
    busy = client.post("/api/v1/search", json={"query": "zelvatrin"})
    assert (busy.status_code, busy.headers["retry-after"]) == (429, "5")
    eventually(lambda: len(client.models.requests) == 2)
    assert client.post(f"{job['result']}/cancel").status_code == 204
    assert client.get(job["result"]).json()["outcome"] == "stopped"
    assert client.post("/api/v1/search", json={"query": "zelvatrin"}).status_code == 200
    assert len(client.models.requests) == 2


def test_hanging_up_stops_the_calls(panel_site):
    client = panel_site({"a": HANG, "b": HANG})
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as caller:
        caller.sendall(
            b"POST /api/v1/vote HTTP/1.1\r\nHost: localhost\r\nContent-Length: 14\r\n"
            b'Content-Type: application/json\r\n\r\n{"topic":"Go"}'
        )
        eventually(lambda: client.models.requests)
    run = eventually(lambda: [r for r in client.get("/api/v1/runs").json() if r["finished"]])[0]
    assert client.get(f"/api/v1/runs/{run['id']}").json()["outcome"] == "stopped"


@pytest.mark.slow
def test_ctrl_c_saves_what_a_running_job_has(serve_model, home):
    models = serve_model(lambda request: HANG)
    with started("serve", "-m", models.model()) as server:
        url = f"{server.url}/api/v1/vote?wait=false"
        job = httpx2.post(
            url, json={"topic": "Ship?"}, headers=server.headers, timeout=60, trust_env=False
        ).json()
        eventually(lambda: models.requests)
    assert json.loads(Store(home).result_json(job["id"]))["outcome"] == "stopped"


def test_deleting_a_running_job_leaves_nothing_behind(panel_site, home):
    client = panel_site({"a": YES, "b": HANG})
    job = client.post("/api/v1/vote?wait=false", json={"topic": "Is quuxamine safe?"}).json()
    eventually(lambda: len(client.models.requests) == 2)
    assert client.delete(job["result"]).status_code == 204
    assert client.get("/api/v1/runs").json() == []
    assert not [path for path in home.glob("medmagi.db*") if b"quuxamine" in path.read_bytes()]


def test_with_no_save_the_store_is_never_opened(panel_site, home):
    client = panel_site({"a": NO, "b": NO}, save=False)
    assert client.post("/api/v1/ask", json={**ASK, "save": True}).json()["run_id"] is None
    [run] = client.get("/api/v1/runs").json()
    assert QUESTION not in client.get("/history").text
    for path in (f"/runs/{run['id']}", f"/api/v1/runs/{run['id']}/export"):
        assert QUESTION in client.get(path).text
    assert client.delete(f"/api/v1/runs/{run['id']}").status_code == 204
    assert list(home.glob("medmagi.db*")) == []


def test_a_follow_up_keeps_the_context_and_an_unsaved_question_unsaved(site, library, home):
    client = site(library=library)
    first = client.post("/api/v1/ask?wait=false", json={**ASK, "save": False}).json()
    events_of(client, first["events"])
    body = {"question": "And in smokers?", "follows": first["id"]}
    assert "zelvatrin" in client.post("/api/v1/ask", json=body).json()["read_as"]
    assert Store(home).runs() == []


def test_only_the_chosen_models_are_called(panel_site, serve_model):
    writer = serve_model(lambda request: "Never. [1]")
    client = panel_site({"a": NO, "b": NO, "c": YES}, writer=writer.model())
    assert client.get("/api/v1/choices").json() == {
        "models": ["a", "b", "c"],
        "sources": [],
        "libraries": ["notes", "sample"],
    }
    client.post("/api/v1/ask", json={**ASK, "models": ["B", "a"]}).raise_for_status()
    assert {request.model for request in client.models.requests} == {"a", "b"}
    assert client.post("/api/v1/ask", json={**ASK, "models": []}).json()["usage"]["hosts"] == []
    assert writer.requests == []


def test_a_library_chosen_alone_keeps_the_search_on_this_machine(site, library, serve_source):
    server = serve_source("pubmed", pubmed({"1": article("1", FINDING)}))
    client = site(library=library, sources=["pubmed"])
    for choice in ({"libraries": ["notes"]}, {"sources": ["library"]}):
        sections = client.post("/api/v1/ask", json=ASK | choice).json()["sections"]
        assert ([section["source"] for section in sections], server.requests) == (["library"], [])


def test_no_request_can_supply_a_url_or_a_path(panel_site, serve, tmp_path):
    client, other = panel_site({"a": NO, "b": NO}), serve(lambda request: "")
    (private := tmp_path / "private.txt").write_text("Zelvatrin costs 91 yen.")
    model = f"openai:a@{other.url}/v1"
    for choice in (
        {"models": [model]},
        {"seats": [{"model": model}]},
        {"writer": model},
        {"sources": [other.url]},
        {"sources": ["pubmed"]},
        {"sources": []},
        {"libraries": [str(private)]},
        {"library": str(private)},
        {"config": str(private)},
    ):
        assert client.post("/api/v1/ask", json=ASK | choice).status_code == 422, choice
    body = {"claim": "Zelvatrin costs 91 yen.", "against": str(private), "models": []}
    checked = client.post("/api/v1/check", json=body).json()
    assert (checked["support"], checked["references"][0]["text"]) == ("unsupported", str(private))
    assert other.requests == client.models.requests == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"topic": "  "}', "topic is empty"),
        (b"{}", "'topic' is missing"),
        (b"[1", "not a JSON object"),
        (b'{"topic": "Go", "yes": "\\ud800"}', "Bad value for 'yes'"),
        (b'{"topic": "Go", "seats": [{"name": "\\ud800"}]}', "Bad value for 'seats.0.name'"),
        (b'{"topic": "Go", "\\ud800": 1}', ""),
        (b'{"topic": "Go", "rounds": NaN}', "Bad value for 'rounds'"),
        ('{"topic": "出荷"}'.encode("cp932"), "UTF-8"),
        (b'{"topic": "Go", "body": 1}', "Unknown field 'body'"),
        (b'{"topic": "Go"}', "No model is set"),
        pytest.param(b"[" * 100_000, "body", id="deep"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_leaves_no_run(site, body, cause):
    client, headers = site(), {"Content-Type": "application/json"}
    reply = client.post("/api/v1/vote?wait=false", content=body, headers=headers)
    assert reply.status_code in (400, 422)
    assert cause in reply.json()["detail"]
    assert client.get("/api/v1/runs").json() == []


@pytest.mark.slow
def test_references_export_as_ris_with_their_retractions(site, serve_source):
    records = {
        "1": article("1", f"{FINDING}\nER  - \nTY  - JOUR", "Platelets below 10<sup>9</sup>/L"),
        "2": article("2", FINDING, "脳卒中", ["Retracted Publication"], doi="10.5555/b"),
    }
    serve_source("pubmed", pubmed(records))
    client = site(sources=["pubmed"])
    answer = client.post("/api/v1/ask", json=ASK).json()
    entries = rispy.loads(client.get(f"/api/v1/runs/{answer['run_id']}/export?format=ris").text)
    assert [entry["title"] for entry in entries] == [r["title"] for r in answer["references"]]
    assert (entries[1]["doi"], entries[1]["keywords"]) == ("10.5555/b", ["retracted"])


def test_a_real_model_server_votes_through_the_api(site, llama):
    client = site(models=[llama], max_output_tokens=40, timeout=300)
    body = {"topic": "Is water wet?", "seats": [{"name": "Only"}]}
    decision = client.post("/api/v1/vote", json=body, timeout=700).json()
    [[ballot]] = decision["rounds"]
    assert ballot["answer"] in ("yes", "no") or ballot["failure"] in ("truncated", "unreadable")
    assert decision["usage"]["output_tokens"] > 0
