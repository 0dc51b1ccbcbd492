"""What the pages and exports of a vote or a debate say, and what History finds. No browser."""

import html
import json
import re
import sqlite3

import pytest

import medmagi
from medmagi import Seat
from medmagi.store import Store
from medmagi.store.migrations import MIGRATIONS
from tests.servers.web.test_requests import sent, ticked
from tests.support.hosting import eventually
from tests.support.panels import NO, QUESTION, YES, panel_script
from tests.support.servers import HANG, Response, refusal

pytestmark = pytest.mark.slow


def text_of(reply):
    markup = reply.raise_for_status().text.rpartition("</style>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def every_view(client, run_id):
    """The page, then the copy or Markdown file, then the HTML file."""
    export = f"/api/v1/runs/{run_id}/export?format="
    views = [f"/runs/{run_id}", f"{export}md", f"{export}html"]
    page, markdown, file = map(client.get, views)
    return [text_of(page), " ".join(re.sub(r"[\\*]", "", markdown.text).split()), text_of(file)]


def voted(client, **body):
    return client.post("/api/v1/vote", json={"topic": "Ship?", **body}).json()["run_id"]


def states(client):
    return re.findall(r'class="tag state[^>]*>(.*?)<', client.get("/history").text)


def test_every_export_of_a_vote_has_its_criteria(panel_site):
    client = panel_site({"a": YES, "b": YES})
    run_id = voted(client, yes="tests pass", no="any blocker")
    for text in every_view(client, run_id):
        assert "Vote Yes if tests pass" in text and "Vote No if any blocker" in text
    exported = client.get(f"/api/v1/runs/{run_id}/export?format=json").json()
    assert exported["criteria"] == {"yes": "tests pass", "no": "any blocker"}


def test_a_vote_stored_without_its_criteria_gets_them_from_its_request(serve_model, site, home):
    run_id = medmagi.vote("Ship?", yes="緑", models=serve_model(lambda _: YES).model()).run_id
    # As format 4 had it: only the tables of its own steps, and no such field in the result.
    request = Store(home).request(run_id).to_json()
    old = json.loads(Store(home).result_json(run_id))
    old = {key: old[key] for key in old.keys() - {"criteria", "select", "ended", "steps"}}
    (earlier := home.with_name("earlier")).mkdir()
    with sqlite3.connect(earlier / "medmagi.db") as db:
        for change in (change for step in MIGRATIONS[:3] for change in step):
            db.execute(change)
        db.execute("PRAGMA user_version = 4")
        row = "INSERT INTO runs (id, kind, title, created, result, request) VALUES (?,?,?,?,?,?)"
        db.execute(row, ("old", "vote", "Ship?", "2026-01-01T00:00:00", json.dumps(old), request))
        db.execute(row, ("torn", "vote", "Torn?", "2026-01-01T00:00:00", "{", request))
    db.close()
    client = site(home=earlier)
    assert all("Vote Yes if 緑" in text for text in every_view(client, "old"))
    assert states(client) == ["Finished", "Finished"]


def test_every_export_of_a_debate_has_its_choices_and_every_round(panel_site):
    def draft(request):
        if "AI-1" in request.prompt:
            return f"Later, {request.model} agrees.\nAnswer: a"
        return f"At first, {request.model} stands alone.\nAnswer: {request.model}"

    client = panel_site({"a": NO, "b": NO}, draft)
    body = {"question": "Which?", "choices": ["Protamine", "Naloxone", "Vitamin K"]}
    for text in every_view(client, client.post("/api/v1/debate", json=body).json()["run_id"]):
        assert "c. Vitamin K" in text and "Changed its mind from “b. Naloxone”" in text
        assert all(f"At first, {seat}" in text and f"Later, {seat}" in text for seat in "ab")


def test_a_long_reason_is_whole_everywhere(panel_site):
    reason = f"{'It begins so. ' * 42}Never give over 4 g a day. {'It ends so. ' * 49}".strip()
    client = panel_site({"a": {"vote": "yes", "reason": reason}})
    assert all(reason in text for text in every_view(client, voted(client)))


def test_each_seat_with_a_reason_shows_its_model(panel_site):
    client = panel_site({"qwen3": YES, "gemma3": NO})
    run_id = voted(client, seats=[{"name": "Nurse", "model": "gemma3"}, {"model": "qwen3"}])
    for text in every_view(client, run_id):
        assert "Nurse (gemma3) The trial was null." in text and "qwen3 Smokers gain." in text


def test_a_seat_added_without_a_name_is_a_fourth_seat(panel_site):
    client = panel_site({"a": YES, "b": YES, "c": NO})
    seats = {"seat_name": ["a", "b", "c", ""], "seat_model": ["a", "b", "c", "a"]}
    decision = client.get(f"/api/v1/runs/{sent(client, 'vote', topic='Ship?', **seats)}").json()
    assert [ballot["seat"] for ballot in decision["rounds"][0]] == ["a", "b", "c", "a-2"]


def test_seats_without_weight_give_no_verdict_when_the_one_with_weight_fails(panel_site):
    client = panel_site({"a": refusal(500, "down"), "b": YES, "c": YES})
    seats = [{"model": name, "weight": int(name == "a")} for name in "abc"]
    for text in every_view(client, voted(client, seats=seats)):
        assert "No verdict — no quorum, 0 of 1 by weight voted, 1 failed" in text


def test_a_side_that_lost_on_weight_is_a_dissent_and_no_minority(panel_site):
    client = panel_site({"a": YES, "b": YES, "c": NO})
    seats = [{"model": "a"}, {"model": "b"}, {"model": "c", "weight": 3}]
    for text in every_view(client, voted(client, seats=seats)):
        assert "Dissent: Yes" in text and "Minority" not in text
        assert "weights: a ×1, b ×1, c ×3" in text
    assert all("Minority report: No" in text for text in every_view(client, voted(client)))


def test_markdown_in_a_reason_is_plain_text_and_figures_keep_their_stars(panel_site):
    reason = "## Why\n**Never** with CYP2C19*2/*3, or under 10**9 and 10**6. これは**禁忌**です"
    client = panel_site({"a": {"vote": "no", "reason": reason}})
    page = text_of(client.get(f"/runs/{voted(client)}"))
    assert "Why Never with CYP2C19*2/*3, or under 10**9 and 10**6. これは禁忌です" in page


def test_a_seat_that_changed_in_an_early_round_is_marked(panel_site):
    def second_thoughts(request):
        return YES if "AI-1" in request.prompt else NO

    client = panel_site({"a": YES, "b": second_thoughts, "c": NO}, rounds=5)
    page = client.get(f"/runs/{voted(client)}").text
    plates = re.findall(r'(?s)<li class="plate.*?</li>', page)
    assert ["changed its mind" in plate for plate in plates] == [False, True, False]
    assert "No → Yes in round 2" in page and "Round 5" in page


def test_a_running_debate_names_the_choices(panel_site):
    client = panel_site({"a": NO, "b": NO}, lambda r: HANG if r.model == "b" else "Answer: b")
    body = {"question": "Which?", "choices": ["Protamine", "Naloxone"]}
    address = client.post("/api/v1/debate?wait=false", json=body).json()["result"]
    page = address.removeprefix("/api/v1")
    eventually(lambda: "a b. Naloxone" in text_of(client.get(page)))
    assert "Choices a. Protamine b. Naloxone" in text_of(client.get(page))


def test_a_capped_run_is_labelled_and_blames_no_seat(panel_site, monkeypatch):
    monkeypatch.setattr("medmagi.servers.web.wording._tell_the_terminal", (told := []).append)
    client = panel_site({"a": YES, "b": YES, "c": YES}, max_calls=1)
    for text in every_view(client, voted(client)):
        assert "This run reached its cap. Stopped during: Voting." in text
        assert "Stopped at a spending cap." in text and "failed" not in text
    assert "To go further, raise --max-calls." in told
    assert states(client) == ["Stopped at its cap"]


def test_only_the_page_points_to_the_servers_terminal(panel_site):
    client = panel_site({"a": HANG}, timeout=0.2)
    page, *files = every_view(client, voted(client))
    assert "in time. Try again. The terminal that started this server says what to do." in page
    for text in files:
        assert "in time. Try again." in text and not re.search("terminal|--timeout", text)


def test_every_export_of_a_vote_has_its_personas(panel_site):
    client = panel_site({"a": YES, "b": NO})
    assert all("a You are the panel's logician." in v for v in every_view(client, voted(client)))
    seats = [{"name": "Nurse", "model": "a", "persona": "Works nights."}, {"model": "b"}]
    run_id = voted(client, seats=seats)
    assert all(
        "Personas Nurse Works nights." in v.replace(" - ", " ") for v in every_view(client, run_id)
    )
    assert client.get(f"/api/v1/runs/{run_id}").json()["personas"] == {"Nurse": "Works nights."}


def test_a_vote_whose_search_failed_says_so_beside_its_verdict(panel_site, serve_source):
    serve_source("pubmed", lambda _: Response("", 400))
    client = panel_site({"a": YES, "b": YES}, sources=["pubmed"])
    for text in every_view(client, voted(client, sources=["pubmed"])):
        assert re.search(r"Yes — unanimous, 2 of 2[ >!]+The search of PubMed failed", text)
    assert states(client) == ["A search failed"]
    assert "The search of PubMed failed" in client.get("/history").text


def test_a_vote_cancelled_while_a_source_hangs_blames_nobody(panel_site, serve_source):
    source = serve_source("pubmed", lambda _: HANG)
    client = panel_site({"a": YES, "b": YES}, sources=["pubmed"])
    run = client.post("/api/v1/vote?wait=false", json={"topic": "Ship?", "sources": ["pubmed"]})
    eventually(lambda: source.requests)
    client.post(f"{run.json()['result']}/cancel")
    for text in every_view(client, run.json()["result"].rpartition("/")[2]):
        assert "Stopped during: Searching (PubMed). Not reached: Voting." in text
        assert not re.search("failed|round 1|voted without", text)
    assert (states(client), client.models.requests) == (["Cancelled"], [])


def test_a_pilot_is_labelled_in_history(site, serve_model, tmp_path):
    (export := tmp_path / "records.csv").write_text("title,abstract\nOne,A trial.\nTwo,A study.\n")
    model = serve_model(lambda _: {"reason": "It fits.", "vote": "yes"}).model()
    medmagi.screen(export, include="Trials", sample=1, models=model)
    assert states(site()) == ["Pilot"]


def again_with(site, server, run_id, *names):
    client = site(models=server.models(*names))
    return html.unescape(client.get(f"/runs/{run_id}/again").text)


def test_asking_again_without_another_model_keeps_the_deciding_seat(site, serve_model):
    server = serve_model(panel_script({"a": YES, "b": YES, "c": NO, "d": YES}, ""))
    first = medmagi.vote("Ship?", models=server.models(*"abcd"), fallback="c")
    form = again_with(site, server, first.run_id, *"abc")
    assert re.search(r"does not offer.*: d \(127.*Seats left out: d\.<", form)
    assert ticked(form, "fallback") == ["2"]
    form = again_with(site, server, first.run_id, *"abd")
    assert "Seats left out: c. No seat decides a lasting split any more." in form


def test_asking_again_moves_no_persona_to_another_model(site, serve_model):
    server = serve_model(panel_script({"a": YES, "b": YES}, ""))
    personas = ["Nurse: works nights", "Chair: is brief", "Clerk: counts"]
    first = medmagi.vote("Ship?", models=server.models("a", "b"), personas=personas)
    form = again_with(site, server, first.run_id, "b")
    assert re.findall(r'name="seat_name"[^>]*value="(\w+)"', form) == ["Chair"]
    assert "Seats left out: Nurse, Clerk." in form


def test_asking_a_terminal_debate_again_invents_no_source_or_role(site, serve_model):
    server = serve_model(lambda _: "Answer: yes")
    seats = [Seat(model=model) for model in server.models("a", "b")]
    first = medmagi.debate("Is it?", seats=seats, writer=server.model("w"))
    client = site(models=server.models("a", "b"), sources=["pubmed"])
    assert "does not offer" not in client.get(f"/runs/{first.run_id}/again").text


def test_a_fresh_vote_can_be_asked_for(panel_site):
    client = panel_site({"a": YES})
    form = {"topic": "Ship?", "seat_model": "a"}
    first = sent(client, "vote", **form)
    assert 'name="fresh"' in client.get(f"/runs/{first}/again").text
    sent(client, "vote", like=first, **form)
    assert len(client.models.requests) == 1
    sent(client, "vote", like=first, fresh="on", **form)
    assert len(client.models.requests) == 2


def test_the_sign_in_address_opens_the_sign_in_page(site):
    client = site(token="TESTTOKEN-0123456789")
    assert "Access token" in client.get("/sign-in").text
    client.post("/sign-in", data={"token": "TESTTOKEN-0123456789"})
    assert client.get("/sign-in").headers["location"] == "/"
    assert site().get("/sign-in").headers["location"] == "/"


def test_history_finds_an_answer_a_criterion_an_accent_and_a_quoted_word(site, panel_site, library):
    site(library=library).post("/api/v1/ask", json={"question": QUESTION})
    client = panel_site({"a": YES})
    voted(client, topic="Refer to Müller?", yes="the eGFR is stable")
    voted(client, topic="がんの検診")
    searches = {
        "no evidence": [QUESTION],
        "egfr": ["Refer to Müller?"],
        "muller": ["Refer to Müller?"],
        '"stroke"': [QUESTION],
        "“egfr is” muller": ["Refer to Müller?"],
        '"is egfr"': [],
        "「がん」": ["がんの検診"],
        "かん": [],
    }
    for words, titles in searches.items():
        page = client.get("/history", params={"q": words}).text
        assert re.findall(r'class="title"[^>]*>(.+?)</a>', page) == titles, words


def test_deleting_a_row_keeps_the_search_and_the_page(site, home):
    for number in range(52):
        Store(home).begin(f"run{number}", "ask", f"{QUESTION} {number}")
    client, address = site(), "/history?q=stroke&page=2"
    for run_id, shown in (("run0", address), ("run1", "/history?q=stroke&page=1")):
        onward = html.unescape(re.search('name="next" value="(.*?)"', client.get(address).text)[1])
        after = client.post(f"/runs/{run_id}/delete", data={"next": onward}, follow_redirects=True)
        assert str(after.url) == client.url + shown
