"""What a form starts from when it is filled in from an earlier run, with no browser."""

import html
import json
import mimetypes
import os
import re
import shutil
import time
from pathlib import Path

import pytest

import medmagi
from medmagi.store import Store
from tests.support.documents import write_pdf
from tests.support.panels import FINDING, NO, QUESTION, YES, panel_script
from tests.support.roles import playing
from tests.support.sources import pubmed, write_library

RELEASED = Path(__file__).parents[2] / "contract" / "v1"


def ticked(page, name):
    return re.findall(rf'name="{name}" value="([^"]*)" checked', page)


def sent(client, kind, **form):
    """The id of the run that this form starts, once it has ended."""
    address = client.post(f"/start/{kind}", data={"save": "on", **form}).headers["location"]
    client.get(f"{address}/live")
    return address.rpartition("/")[2]


def test_what_has_no_control_is_carried_over_and_an_emptied_control_is_empty(
    panel_site, library, home
):
    client = panel_site({"a": NO, "b": NO, "c": YES}, since=2001)
    chosen = {"personas": ["Nurse: works nights", "Chair: is brief"], "seed": 7, "cascade": True}
    models = client.models.models("a", "b")
    first = medmagi.ask(QUESTION, models=models, library=library, since=2020, **chosen).run_id
    assert 'name="since" inputmode="numeric" autocomplete="off" value="2020"' in (
        client.get(f"/runs/{first}/again").text
    )
    again = sent(client, "ask", question=QUESTION, like=first, models=["a", "b"], libraries="notes")
    kept = Store(home).request(again).settings
    assert {name: kept[name] for name in chosen} == chosen
    assert (kept["since"], kept["models"]) == (None, models)


@pytest.mark.slow
def test_every_study_that_bears_is_kept_unless_a_limit_was_typed(site, serve_model, tmp_path):
    library = write_library(tmp_path / "l.jsonl", *(f"Zelvatrin, ward {n}." for n in range(9)))
    client = site(models=serve_model(playing(write="It helps [1].")).model("a"), library=library)

    def sent_as_served(address, **typed):
        limit = re.search('name="limit"[^>]*value="(.*?)"', client.get(address).text)[1]
        form = {"question": QUESTION, "models": "a", "libraries": "l", "refine": "on"}
        run_id = sent(client, "ask", **form | {"limit": limit} | typed)
        return run_id, len(client.get(f"/api/v1/runs/{run_id}").json()["studies"])

    first, studies = sent_as_served("/")
    assert studies == 9
    assert sent_as_served(f"/runs/{first}", like=first, follows=first)[1] == 9
    assert len(medmagi.ask("And in adults?", follows=first).studies) == 9
    few, studies = sent_as_served("/", limit="6")
    assert studies == len(medmagi.ask("And in adults?", follows=few).studies) == 6
    assert sent_as_served(f"/runs/{few}/again", like=few)[1] == 6
    assert sent_as_served(f"/runs/{few}/again", like=few, limit="")[1] == 9


def test_nothing_that_the_server_lacks_is_called_and_nothing_takes_its_place(
    site, serve_model, serve_source, library, tmp_path
):
    old, new = (serve_model(panel_script({"a": NO}, f"{FINDING} [1]")) for _ in range(2))
    source = serve_source("pubmed", pubmed({}))
    first = medmagi.ask(QUESTION, models=old.model("a"), writer=old.model("w"), library=library)
    other = shutil.copy(library, tmp_path / "other.jsonl")
    client = site(models=new.model("a"), writer=new.model("w"), sources=["pubmed"], library=other)
    page = client.get(f"/runs/{first.run_id}").text
    assert [ticked(page, name) for name in ("models", "sources", "libraries")] == [[], [], []]
    assert re.search(r"does not offer.*: a \(127.*w \(127.*notes\.jsonl", page)
    calls = len(old.requests)
    sent(client, "ask", question="And?", like=first.run_id, follows=first.run_id, libraries="other")
    assert (len(old.requests), new.requests, source.requests) == (calls, [], [])


def test_a_role_that_the_server_gained_is_not_given_an_earlier_thread(
    panel_site, serve_model, library
):
    first, writer = panel_site({"a": NO}), serve_model(lambda request: "Never.")
    run_id = first.post("/api/v1/ask", json={"question": QUESTION}).json()["run_id"]
    client = panel_site({"a": NO}, models=first.models.models("a"), writer=writer.model())
    sent(client, "ask", question="And?", like=run_id, follows=run_id, models="a", libraries="notes")
    assert writer.requests == []


def test_a_follow_up_through_the_api_keeps_what_it_does_not_name(
    panel_site, site, serve_source, home
):
    source = serve_source("pubmed", pubmed({}))
    client = panel_site({"a": NO, "b": NO}, sources=["pubmed"])
    chosen = {"question": QUESTION, "models": ["b"], "libraries": ["notes"], "limit": 2}
    body = {"question": "And?", "follows": client.post("/api/v1/ask", json=chosen).json()["run_id"]}
    second = client.post("/api/v1/ask", json=body | {"limit": 3}).json()["run_id"]
    assert Store(home).request(second).settings["limit"] == 3
    assert "No source is chosen" in site().post("/api/v1/ask", json=body).json()["detail"]
    assert ({request.model for request in client.models.requests}, source.requests) == ({"b"}, [])


def test_a_follow_up_through_the_api_names_what_the_server_lacks(site, serve_model, library):
    model = serve_model(panel_script({"a": NO}, f"{FINDING} [1]")).model("a")
    body = {
        "question": "And?",
        "follows": medmagi.ask(QUESTION, models=model, library=library).run_id,
    }
    notes = site(library=library).post("/api/v1/ask", json=body).json()["notes"]
    assert any("does not offer these, which the earlier run used: a (127" in each for each in notes)


def test_a_damaged_run_leaves_the_history_in_use(site, home):
    Store(home).begin("torn", "ask", QUESTION)
    Store(home).finish("torn", '{"question": "Does')
    page = site().get("/history").text
    assert "is damaged" in page and "/runs/torn/delete" in page


def test_a_model_taken_off_the_council_does_not_plan_its_search(panel_site):
    client = panel_site({"a": NO, "b": NO}, refine=True)
    sent(client, "vote", topic=QUESTION, seat_model="b", libraries="notes")
    assert {request.model for request in client.models.requests} == {"b"}


def test_a_follow_up_to_a_deleted_run_keeps_what_was_typed(site, library):
    form = {"question": "And in smokers?", "like": "gone", "follows": "gone", "libraries": "notes"}
    page = site(library=library).post("/start/ask", data=form).text
    assert "earlier run is gone" in page and "smokers?</textarea>" in page and '"gone"' not in page


def test_deleting_the_first_question_leaves_its_follow_up_whole(site, library):
    client = site(library=library)
    first = sent(client, "ask", question=QUESTION, libraries="notes")
    second = sent(client, "ask", question="And in smokers?", follows=first, libraries="notes")
    assert QUESTION in client.get(f"/runs/{second}").text
    client.post(f"/runs/{first}/delete")
    for path in (f"/runs/{second}", "/history"):
        assert "smokers" in client.get(path).text and QUESTION not in client.get(path).text


def test_an_unsaved_thread_is_shown_and_never_listed(site, library):
    client = site(library=library)
    form = {"question": QUESTION, "libraries": "notes"}
    first = client.post("/start/ask", data=form).headers["location"].rpartition("/")[2]
    client.get(f"/runs/{first}/live")
    assert "this is not kept in the history" in client.get(f"/runs/{first}").text
    second = sent(client, "ask", question="And in smokers?", follows=first, libraries="notes")
    assert QUESTION in client.get(f"/runs/{second}").text
    assert client.get("/api/v1/runs").json() == []


def test_every_released_run_opens_and_offers_only_what_it_used(site, serve_model, home):
    home.mkdir()
    shutil.copy(RELEASED / "medmagi.db", home)
    client = site(models=serve_model(lambda request: "").models("a", "b"))
    history = client.get("/history").text
    for run_id, result in json.loads((RELEASED / "results.json").read_bytes()).items():
        page = html.unescape(client.get(f"/runs/{run_id}").raise_for_status().text)
        assert re.search(rf'(?s)id="run-{run_id}"((?!class="entry").)*class="gist', history)
        sentences = [s for section in result.get("sections", []) for s in section["sentences"]]
        assert all(sentence["text"] in page for sentence in sentences)
        if sentences:
            assert "did not keep its choices" in page
            offered = [ticked(page, name) for name in ("models", "sources", "libraries")]
            assert offered == [[], [], ["sample"]]
            assert sentences[0]["text"] in client.get(f"/runs/{run_id}/note").text
        if "/again" in page:
            client.get(f"/runs/{run_id}/again").raise_for_status()


@pytest.mark.parametrize(
    ("kind", "typed", "advice"),
    [
        ("vote", {"topic": " ?"}, "“Topic” is empty"),
        ("vote", {"seat_name": ["X", "X "]}, "“Seat name”"),
        ("vote", {"seat_weight": ["0", "０.0"]}, "Every “Weight” is 0"),
        ("debate", {"choices": "one"}, "under “Choices”"),
        ("debate", {"select": "1"}, "“Choices to pick” needs choices"),
        ("debate", {"fallback": "c"}, "“Seat that decides a lasting split” is not on the panel"),
        ("ask", {"limit": "0"}, "“Documents per source”"),
    ],
)
def test_a_slip_is_named_by_its_control(panel_site, kind, typed, advice):
    form = {"question": "Go?", "topic": "Go?", "seat_model": ["a", "b"], "models": ["a", "b"]}
    page = panel_site({"a": NO, "b": NO, "c": NO}).post(f"/start/{kind}", data=form | typed).text
    assert advice in re.search('role="alert">(.*?)<', page)[1]


def test_the_notice_on_a_japanese_page_is_japanese_in_an_english_browser(site):
    form = {"libraries": "sample", "page_language": "ja"}
    assert "送信されません" in site().post("/audience/ask", data=form).text


def test_scripts_are_served_as_scripts_whatever_windows_calls_them(site):
    mimetypes.add_type("text/plain", ".js")
    assert site().get("/static/app.js").headers["content-type"].startswith("text/javascript")


def test_a_page_is_drawn_only_from_the_one_library_file_that_was_cited(site, tmp_path):
    (papers := tmp_path / "papers").mkdir()
    cited = write_pdf(papers / "trial.pdf", FINDING)
    write_pdf(tmp_path / "private.pdf", FINDING)
    record = {"id": "../private.pdf", "title": "Posing", "text": f"{FINDING} Or so.", "page": 1}
    (papers / "posing.jsonl").write_text(json.dumps(record))
    client = site(library=papers)
    found = client.post("/api/v1/search", json={"query": "zelvatrin stroke"}).json()
    pages = {
        document["id"]: f"/runs/{found['run_id']}/references/{number}"
        for number, document in enumerate(found["documents"], 1)
    }
    assert client.get(f"{pages['trial.pdf']}/page.png").content.startswith(b"\x89PNG")
    assert client.get(f"{pages['../private.pdf']}/page.png").status_code == 404
    os.utime(cited, (time.time() + 60,) * 2)
    assert "has changed since" in client.get(pages["trial.pdf"]).text
    cited.unlink()
    assert "has been moved" in client.get(pages["trial.pdf"]).text
    assert client.get(f"{pages['trial.pdf']}/page.png").status_code == 404
