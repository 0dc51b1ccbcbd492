"""The forms and templates, with no browser."""

import html
import re
from pathlib import Path

import pytest

import medmagi.servers.web
from medmagi.core.language import japanese_messages
from medmagi.evidence.registry import BUILT_IN
from medmagi.store import Store
from tests.support.panels import FINDING, HOPE, NO, QUESTION, YES, panel_script


def test_every_message_in_a_template_has_a_japanese_form_with_the_same_placeholders():
    templates = Path(medmagi.servers.web.__file__).parent.rglob("*.html")
    said = {m for path in templates for m in re.findall(r'say\("(.*?)"', path.read_text("utf-8"))}
    japanese = japanese_messages()
    assert len(said) > 80
    assert said - japanese.keys() == set()
    for text in said:
        assert set(re.findall(r"{\w+}", text)) == set(re.findall(r"{\w+}", japanese[text]))


def test_full_width_numbers_are_read_and_a_bad_one_is_named(panel_site):
    client = panel_site({"a": NO, "b": YES})
    seats = {"seat_name": ["One", "Two"], "seat_model": ["a", "b"], "seat_weight": ["２", ""]}
    started = client.post("/start/vote", data={"topic": "Ship?", "rounds": " ２", **seats})
    client.get(f"{started.headers['location']}/live")
    decision = client.get(f"/api/v1{started.headers['location']}").json()
    assert (len(decision["rounds"]), decision["weighted_counts"]) == (2, {"no": 2, "yes": 1})
    refused = client.post("/start/vote", data={"topic": "Ship?", "rounds": "two", **seats})
    assert (refused.status_code, "Give “Most rounds”" in refused.text) == (422, True)


def test_the_notice_names_the_hosts_of_roles_and_of_a_debate_model(site, serve_model, library):
    seat, later, writer = (serve_model(panel_script({}, "")) for _ in range(3))
    seats = [{"model": seat.model("a"), "debate_model": later.model()}, {"model": seat.model("b")}]
    client = site(library=library, seats=seats, writer=writer.model())

    def hosts(*models):
        notice = client.post("/audience/ask", data={"libraries": "notes", "models": models}).text
        return {f"http://{host}" for host in re.findall(r'"host">(.*?)<', notice)}

    assert hosts("a", "b") == {seat.url, later.url, writer.url}
    assert hosts("a") == {seat.url}


def test_the_notice_names_every_service_of_a_source_and_a_librarys_embedder(
    site, library, monkeypatch
):
    for port, name in enumerate([*BUILT_IN, "rxnorm", "dailymed"], 1):
        monkeypatch.setenv(f"MEDMAGI_{name.upper()}_URL", f"http://127.0.0.1:{port}")
    client = site(sources=BUILT_IN, library=library, embedder="openai:e@http://127.0.0.1:99/v1")

    def hosts(**form):
        return set(re.findall(r'"host">(.*?)<', client.post("/audience/ask", data=form).text))

    assert hosts(sources=BUILT_IN) == {f"127.0.0.1:{n}" for n in range(1, port + 1)}
    assert hosts(libraries="notes") == {"127.0.0.1:99"}


def test_history_has_pages_and_a_crashed_run_says_so(site, home):
    for number in range(51):
        Store(home).begin(f"run{number}", "ask", f"{QUESTION} {number}")
    client = site()
    pages = [client.get(f"/history?page={number}").text for number in (1, 2)]
    assert [page.count("Crashed") for page in pages] == [50, 1]
    assert "has not finished" in client.get("/runs/run0").text
    assert client.get("/runs/run").status_code == 404


def test_a_certified_sentence_opens_every_passage_that_it_rests_on(panel_site):
    entry = {"quote": f"{FINDING} {HOPE}", "reason": "It says so.", "verdict": "supported"}
    client = panel_site({"a": NO}, lambda request: dict.fromkeys(request.fields, entry))
    claim = "No evidence was found that zelvatrin reduces stroke."
    body = {"claim": claim, "against": f"{FINDING} Nobody withdrew. {HOPE}"}
    page = client.get(f"/runs/{client.post('/api/v1/check', json=body).json()['run_id']}").text
    source = client.get(html.unescape(re.search(r'class="cite".*?href="(.*?)"', page)[1])).text
    assert re.findall("<mark>(.*?)</mark>", source) == [FINDING, HOPE]


@pytest.mark.parametrize(
    ("kind", "typed", "advice"),
    [
        ("ask", {"since": "last year"}, "西暦4桁"),
        ("ask", {"since": "30"}, "西暦4桁"),
        ("ask", {"question": "あ" * 150_000}, "20,000 文字"),
        ("vote", {"rounds": "11"}, "1 から 10"),
        ("vote", {"seat_weight": "1,5"}, "各席の「重み」"),
        ("debate", {"choices": "x\n" * 27}, "26 個まで"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_a_slip_is_explained_in_the_visitors_language(panel_site, kind, typed, advice):
    form = {"question": "Go?", "topic": "Go?", "seat_model": "a", "libraries": "notes", **typed}
    client, japanese = panel_site({"a": NO, "b": NO}), {"Accept-Language": "ja"}
    page = client.post(f"/start/{kind}", data=form, headers=japanese).text
    assert advice in re.search('role="alert">(.*?)<', page)[1]
    assert all(text in page for text in typed.values())


def test_history_finds_words_in_any_order_case_and_width(site, home):
    for number, title in enumerate([QUESTION, "Is Ménière's treatable?", "SGLT2阻害薬と心不全"]):
        Store(home).begin(f"run{number}", "ask", title)
    client = site()
    searches = {
        "stroke  zelvatrin": [0],
        "MÉNIÈRE": [1],
        "心不全　ｓｇｌｔ２": [2],
        "stroke 心": [],
    }
    for words, numbers in searches.items():
        found = client.get("/api/v1/runs", params={"containing": words}).json()
        assert [run["id"] for run in found] == [f"run{number}" for number in numbers]


def test_changing_the_language_or_signing_in_keeps_the_whole_address(site):
    client, address = site(token="TESTTOKEN-0123456789"), "/history?q=a%26b&page=2"
    onward = html.unescape(re.search('name="next" value="(.*?)"', client.get(address).text)[1])
    signed_in = client.post("/sign-in", data={"token": "TESTTOKEN-0123456789", "next": onward})
    link = re.search('href="(/language/.*?)"', client.get(address).text)[1]
    assert signed_in.headers["location"] == client.get(link).headers["location"] == address
