"""The screening pages in a real browser."""

import csv
import io
import json
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.servers.web.screenings import (
    PAPERS,
    assert_accessible,
    decide,
    downloaded,
    press,
    uploaded,
    voted,
)
from tests.support.hosting import eventually
from tests.support.screening import as_told, drawn, model_flags, numbered, save
from tests.support.servers import HANG, refusal

PHONE = {"viewport": {"width": 360, "height": 740}}


@pytest.fixture
def panel(serve_model):
    return serve_model(as_told)


@pytest.fixture
def client(site, panel):
    return site(models=panel.models("a", "b"))


def test_a_screening_by_keyboard_alone(client, visit):
    page = visit(client, "/screen")
    assert_accessible(page)
    page.get_by_label("Search exports").set_input_files(save(PAPERS))
    page.get_by_label("Inclusion criteria").fill("Adults")
    press(page, "Upload")
    expect(page.locator("main")).to_contain_text("8 calls")
    press(page, "Screen all records")
    expect(page.locator(".methods")).to_contain_text("left for a person to decide (n = 1)")
    expect(page.locator("[data-progress]")).to_have_count(0)
    assert_accessible(page)
    press(page, "Decide, doubtful first")
    expect(page.locator("h1")).to_have_text("Ormanide in asthma")
    expect(page.locator(".abstract mark")).to_have_text("votes yes no")
    expect(page.locator(".ballot").last).to_contain_text("b says no.")
    assert_accessible(page)
    page.get_by_label("Your note").focus()
    page.keyboard.type("I see asthma\n")
    assert decide(page, "i") == 3
    expect(page.locator("h1")).to_have_text("Zelvatrin <b>for</b> migraine")
    assert decide(page, "e") == 1
    page.keyboard.press("b")
    expect(page.get_by_role("button", name="Exclude")).to_have_attribute("aria-pressed", "true")
    assert_accessible(page)
    page.keyboard.press("z")
    expect(page.get_by_role("button", name="Exclude")).to_have_attribute("aria-pressed", "false")
    press(page, "Back to the overview")
    press(page, "Duplicates")
    expect(page.locator("h1")).to_have_text("Duplicates")
    assert_accessible(page)
    press(page, "Tessarol in rats.")
    expect(page.locator(".twin")).to_contain_text("Duplicate of record 4")
    page.wait_for_load_state()
    page.keyboard.press("n")
    expect(page.locator(".votes")).to_contain_text("Not screened yet")
    press(page, "Back to the overview")
    press(page, "Resume")
    expect(page.locator("main")).to_contain_text("voted on 5 of 5")
    expect(page.locator("[data-progress]")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_label("File format").select_option("csv")
        press(page, "Download the records")
    rows = list(csv.DictReader(io.StringIO(Path(download.value.path()).read_text("utf-8-sig"))))
    assert [row["decision"] for row in rows] == ["include", "exclude", "include"] + ["exclude"] * 2
    assert [row["human_note"] for row in rows if row["decided_by"]] == ["I see asthma"]


def test_on_a_phone_in_japanese_and_in_the_dark(client, visit):
    home = voted(client, uploaded(client))
    client.post(f"{home}/records/2", data={"said": "include"})
    page = visit(client, "/screen", locale="ja", color_scheme="dark", **PHONE)
    for path in ("/screen", home, f"{home}/records", f"{home}/records/5", f"{home}/next"):
        page.goto(path)
        assert_accessible(page)
    page.get_by_role("button", name="採用").click()
    expect(page.locator("#last")).to_contain_text("レコード 3 を保存しました")


def test_hidden_votes_are_not_sent_and_the_first_decision_counts_for_agreement(client):
    home = voted(client, uploaded(client, blind="on"))
    for path in ("/records/2", "/records?queue=exclude", "/records?queue=include"):
        assert not re.search("says no|Panel: |<mark>", client.get(home + path).text)
    assert "Velotrex" in client.get(f"{home}/records?queue=include").text
    reply = client.post(f"{home}/records/2", data={"said": "include", "blind": "on"})
    assert "Panel: Exclude" in client.get(reply.headers["location"]).text
    for said in ("undo", "exclude"):
        client.post(f"{home}/records/2", data={"said": said, "blind": "on"})
    client.post(f"{home}/records/1", data={"said": "include", "blind": "on"})
    methods = client.get(f"{home}/methods.txt").text
    assert "agreed on 1 of 2" in methods and "decided 2 of those with the votes hidden" in methods
    assert downloaded(client, home)[1]["decision"] == "exclude"


def test_a_pilot_then_other_criteria_keep_the_decisions(client, panel):
    home = uploaded(client, [*PAPERS, *numbered(20)])
    voted(client, home, pilot="on", sample="３", likely="0", known="10.5555/1\nVelotrex in gout")
    assert len(panel.requests) <= 10 and "1/2 = 50.0%" in client.get(home).text
    in_the_pilot = client.get(f"{home}/records?queue=pilot").text
    assert in_the_pilot.count("Panel: ") + in_the_pilot.count("disagree") == len(panel.requests) / 2
    client.post(f"{home}/records/2", data={"said": "include"})
    client.post(
        f"{home}/criteria", data={"include": "Gout", "models": ["a", "b"], "confirmed": "on"}
    )
    assert "voted on 0 of 24" in client.get(home).text
    voted(client, home)
    assert "Gout" in panel.requests[-1].prompt
    assert [row["record_number"] for row in downloaded(client, home, only="include")] == ["1", "2"]


def test_a_pilot_that_reaches_every_record_still_reports_and_leads_on(client, panel):
    home = voted(client, uploaded(client), pilot="on", sample="50", known="10.5555/1")
    assert "1/1 = 100.0%" in client.get(home).text and "voted on 4 of 4" in client.get(home).text
    assert "not final" not in client.get(voted(client, home)).text and len(panel.requests) == 8


def test_a_known_include_is_never_taken_for_a_file_on_the_server(client, panel, tmp_path):
    (listed := tmp_path / "known.txt").write_text("10.5555/1")
    reply = client.post(f"{uploaded(client)}/start", data={"pilot": "on", "known": str(listed)})
    assert "None of the known includes" in reply.text and not panel.requests


def test_a_setup_of_the_first_format_is_saved_again_with_nothing_lost(home, site, panel):
    shutil.copytree(Path(__file__).parents[2] / "contract/v3", home)
    client = site(models=panel.models("a", "b"))
    setup = json.loads((home / "screenings/528b95c7ef/setup.json").read_bytes())
    assert (setup["format_version"], setup["include"], setup["models"]) == (
        3,
        ["Adults"],
        ["a", "b"],
    )
    assert client.get("/runs/a362ff23ac").headers["location"] == "/screen/528b95c7ef"
    assert "2 included, 1 excluded, 0 to review" in client.get("/history").text
    assert "voted on 3 of 3" in client.get(voted(client, "/screen/528b95c7ef")).text
    assert not panel.requests


def test_no_page_credits_the_panel_with_a_vote_that_it_never_cast(client):
    home = uploaded(client, [("Bare", "", "10.5555/9"), PAPERS[0]])
    assert "Zelvatrin" not in client.get(f"{home}/records?queue=review").text
    listed = client.get(f"{voted(client, home)}/records?queue=review").text
    assert "No abstract" in listed and "Panel: " not in listed
    assert 'href="https://doi.org/10.5555/9"' in client.get(f"{home}/records/1").text
    assert "(n = 2; a, b)" in client.get(f"{home}/methods.txt").text


def test_the_records_that_a_person_was_unsure_of_come_round_again(client):
    home = voted(client, uploaded(client, numbered(2, "maybe")))
    for number in (1, 2):
        client.post(f"{home}/records/{number}", data={"said": "review"})
    assert "/records/1?" in client.get(f"{home}/next").headers["location"]
    reply = client.post(f"{home}/records/1?queue=review", data={"said": "include"})
    assert "/records/2?" in reply.headers["location"]


def test_titles_alone_can_be_screened(client):
    data = {"include": "Adults", "models": ["a", "b"]}
    files = {"files": ("pubmed.csv", b"PMID,Title,NIHMS ID\n1,votes yes,\n")}
    assert "“Screen titles alone”" in client.post("/screen/upload", data=data, files=files).text
    reply = client.post("/screen/upload", data=data | {"titles_alone": "on"}, files=files)
    assert downloaded(client, voted(client, reply.headers["location"]))[0]["decision"] == "include"


def test_a_download_comes_back_with_decisions_in_it(client):
    home = voted(client, uploaded(client))
    rows = downloaded(client, home)
    for word, status in (("perhaps", 422), ("include", 303)):
        rows[2]["human_decision"] = word
        content = save([row.values() for row in rows], rows[0]).read_bytes()
        address = home.replace("/screen/", "/screen/upload/")
        reply = client.post(address, files={"files": ("mine.csv", content)})
        assert reply.status_code == status
        assert status == 303 or ">mine.csv, line 4: the decision" in reply.text
    assert [row["decided_by"] for row in downloaded(client, home)] == ["", "", "person", "", ""]


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        (b"Name,Text\na,b\n", {}, "Say which to use with “Title column”."),
        (b"Title,Abstract\na,\x81\xff\n", {}, "“Text encoding”"),
        (b"Title,Abstract\na,b\n", {"encoding": "klingon"}, "“Text encoding”"),
        (b"Title,Abstract\na,b\n", {"include": " "}, "Fill in “Inclusion criteria”"),
        (b"Title,Abstract\na,b\n", {"models": []}, "Tick at least one model"),
        (b"", {}, "in.csv is empty"),
    ],
)
def test_a_refusal_names_a_control_and_keeps_nothing(client, home, content, fields, message):
    data = {"include": "Adults", "exclude": "Rats", "models": ["a"], **fields}
    reply = client.post("/screen/upload", data=data, files={"files": ("../in.csv", content)})
    alert = re.search(r'role="alert">(.*?)</p>', reply.text, re.DOTALL)[1]
    assert reply.status_code == 422 and message in alert, alert
    assert "--" not in alert and str(home) not in alert and ">Rats</textarea>" in reply.text
    assert not list(home.glob("screenings/*"))


def test_a_stopped_or_refused_run_says_so_and_resumes(client, panel):
    home = uploaded(client)
    panel.script = lambda _: HANG
    client.post(f"{home}/start")
    eventually(lambda: panel.requests)
    assert (
        "Press Stop first"
        in client.post(f"{home}/criteria", data={"include": "x", "models": "a"}).text
    )
    client.post(f"{home}/stop")
    panel.script = lambda _: refusal(401, "bad key")
    assert "Stopped early" in client.get(voted(client, home)).text
    panel.script = as_told
    assert "Resume" not in client.get(voted(client, home)).text


def test_a_silent_model_is_named(client, panel, monkeypatch):
    monkeypatch.setattr("medmagi.models.timeouts._LONG_WAIT_SECONDS", 0.1)
    panel.script = lambda request: HANG if request.model == "b" else as_told(request)
    home = uploaded(client)
    client.post(f"{home}/start")
    eventually(lambda: "Waiting for b" in client.get(f"{home}/progress").text)
    client.post(f"{home}/stop")
    assert "Waiting for" not in client.get(home).text


def test_deleting_a_screening_leaves_nothing_of_it(client, home):
    address = voted(client, uploaded(client))
    client.post(f"{address}/records/1", data={"said": "exclude", "note": "a private remark"})
    client.post(f"{address}/delete")
    assert client.get(address).status_code == 404
    left = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert not re.search(b"private remark|Zelvatrin|says no", left)


@contextmanager
def killed_afterwards(panel, port=0):
    command = [sys.executable, "-m", "medmagi", "serve", "--port", str(port), *model_flags(panel)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            url, _, token = re.search(r"http://\S+", process.stderr.readline())[0].partition("/?")
            yield SimpleNamespace(url=url, port=url.rpartition(":")[2], link=f"{url}/?{token}")
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()


def test_a_real_search_goes_from_file_to_prisma_through_a_kill(shared, serve_model, visit):
    """The seats go by two words, which tests the counting and says nothing about accuracy."""
    chance, said, patience = random.Random(15), {}, SimpleNamespace(calls=1500)

    def by_a_word(request):
        record = request.prompt.partition("<record>")[2]
        word = re.search({"a": "chronic", "b": "chronic.{0,30} pain"}[request.model], record)
        vote = {"quote": word and word[0], "reason": "By a word.", "vote": "yes" if word else "no"}
        return vote if len(panel.requests) <= patience.calls else HANG

    def decide_some(count):
        for key in chance.choices("ie", k=count):
            said[decide(page, key)] = {"i": "include", "e": "exclude"}[key]

    def overrule(queue, key, decision):
        page.goto(f"{home}/next?queue={queue}")
        while sum(word == queue for word in overruled.values()) < 3:
            number = decide(page, key)
            said[number], overruled[number] = decision, queue

    panel, overruled = serve_model(by_a_word), {}
    with killed_afterwards(panel) as server:
        page = visit(server, server.link)
        page.goto("/screen")
        page.get_by_label("Search exports").set_input_files(shared / "data/screening/opioids.csv")
        page.get_by_label("Inclusion criteria").fill("A long-acting opioid for chronic pain")
        page.get_by_role("button", name="Upload").click()
        page.get_by_role("button", name="Screen all records").click()
        home = page.url
        eventually(lambda: len(panel.requests) > patience.calls, 300)
        page.goto(f"{home}/next")
        decide_some(8)
        overrule("exclude", "i", "include")
    page.keyboard.press("i")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    patience.calls = 10**6
    with killed_afterwards(panel, server.port):
        page.goto(home)
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_role("button", name="Stop")).to_have_count(1)
        page.wait_for_selector("[data-progress]", state="detached", timeout=300_000)
        page.goto(f"{home}/next")
        decide_some(8)
        overrule("include", "e", "exclude")
        page.goto(home)
        assert_accessible(page)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the diagram").click()
        flow = drawn(Path(download.value.path()).read_text("utf-8"))
        methods = page.locator(".methods").inner_text()
        text = page.request.get(f"{home}/download?kind=csv").body().decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    by_person = {int(row["record_number"]): row["decision"] for row in rows if row["decided_by"]}
    each = Counter(row["decision"] for row in rows)
    assert by_person == said and len(said) == 22
    assert all(rows[number - 1]["panel_decision"] == word for number, word in overruled.items())
    assert flow["Records identified"] == flow["opioids.csv"] == len(rows) == 1915
    assert flow["Duplicate records removed"] == each["duplicate"]
    assert flow["Records screened"] == 1915 - each["duplicate"]
    assert flow["Records excluded"] == each["exclude"]
    assert flow["By a person"] == Counter(said.values())["exclude"]
    assert flow["By automation tools alone"] == each["exclude"] - flow["By a person"]
    assert flow["Awaiting a person's decision"] == each["review"]
    assert flow["Reports sought for retrieval"] == each["include"]
    against = sum(
        {row["decision"], row["panel_decision"]} == {"include", "exclude"} for row in rows
    )
    assert "assessed 22 of the records" in methods and f"the models on {against}." in methods
    # Only the calls that the kill cut off were made twice.
    assert len(panel.requests) < 2 * sum(bool(row["votes"]) for row in rows) + 100
