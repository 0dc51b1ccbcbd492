"""A review on the web lasts, says only what was done, and loses nothing that a person did."""

import json
import re
import threading
from html import unescape
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

import medmagi
from medmagi.errors import InputError
from medmagi.files.citations.ris import nbib_text, ris_text
from medmagi.review.screening.job import ScreenJob
from tests.servers.web.screenings import (
    PAPERS,
    assert_accessible,
    decide,
    downloaded,
    number_on,
    uploaded,
    voted,
)
from tests.support.hosting import eventually
from tests.support.screening import as_told, drawn, edit, numbered, save, written
from tests.support.servers import HANG, refusal

pytestmark = pytest.mark.slow

PANEL = {"include": "Adults", "models": ["a", "b"]}
LATER = [("Velotrex in gout.", "It was in rats. votes no", "10.5555/2"), ("New", "votes yes", "")]
TITLE = "Zelvatrin for the prevention of migraine in adults"
ALIKE = f"""Title,Abstract,Authors,Year,Pages
{TITLE},votes yes,"Ono, K.",2008,62
{TITLE},,"Ono, K.",2009,4714
A short report,votes no,"Li, X.",2010,3
"""


@pytest.fixture
def panel(serve_model):
    return serve_model(as_told)


@pytest.fixture
def client(site, panel):
    return site(models=panel.models("a", "b"))


def text_of(client, path):
    return " ".join(unescape(re.sub("<[^>]+>", " ", client.get(path).text)).split())


def upload(client, name, content):
    return client.post("/screen/upload", data=PANEL, files={"files": (name, content)})


def add(client, home, path):
    address = home.replace("/screen/", "/screen/upload/") + "/exports"
    return client.post(address, files={"files": (path.name, path.read_bytes())})


def column(client, home, name):
    return [row[name] for row in downloaded(client, home)]


def run_of(home):
    return home.rpartition("/")[2]


def test_an_export_added_later_is_deduplicated_and_only_its_new_records_are_voted_on(
    client, panel, visit
):
    home = voted(client, uploaded(client))
    client.post(f"{home}/records/2", data={"said": "include"})
    page = visit(client, home)
    page.get_by_text("Add an export").click()
    page.get_by_label("Search exports").set_input_files(save(LATER, name="later.csv"))
    assert_accessible(page)
    page.get_by_role("button", name="Add the records").click()
    expect(page.get_by_role("status")).to_have_text("Records added: 2. Duplicates among them: 1.")
    expect(page.locator("main")).to_contain_text("Still to do: 2 calls")
    page.get_by_role("button", name="Screen the new records").click()
    expect(page.locator(".methods")).to_contain_text(
        "duplicates (n = 1) and newly included records (n = 1)"
    )
    assert len(panel.requests) == 10
    assert column(client, home, "decision") == [
        *("include", "include", "review", "exclude", "duplicate"),
        *("duplicate", "include"),
    ]
    assert drawn(client.get(f"{home}/prisma.svg").text)["In the first search"] == 5


def test_an_export_that_is_there_already_or_cannot_be_read_changes_nothing(client):
    home = voted(client, uploaded(client))
    assert "in this screening already" in add(client, home, Path("in.csv")).text
    assert "“Title column”" in add(client, home, save([("a", "b")], ("x", "y"), "odd.csv")).text
    assert len(downloaded(client, home)) == 5


def test_a_review_is_the_same_in_python_and_on_the_web(client, panel):
    same = {"include": "Adults", "out": "out.csv", "models": panel.models("a", "b")}
    first = medmagi.screen(save(PAPERS), **same)
    home = client.get(f"/runs/{first.run_id}").headers["location"]
    assert "voted on 4 of 4" in text_of(client, home) and home in client.get("/screen").text
    client.post(f"{home}/records/3", data={"said": "include", "note": "From the web"})
    add(client, home, save(LATER, name="later.csv"))
    second = medmagi.screen("in.csv", decisions=[{"record_number": 1, "decision": "no"}], **same)
    assert (second.run_id, len(panel.requests)) == (first.run_id, 10)
    assert (written("human_note")[2], written("decision")[6]) == ("From the web", "include")
    assert column(client, home, "decision") == written("decision")
    assert client.get(f"{home}/methods.txt").text == second.methods


def test_a_decision_made_on_the_web_while_a_command_votes_is_kept(client, panel):
    same = {"include": "Adults", "out": "out.csv", "models": panel.models("a", "b")}
    first = medmagi.screen(save(PAPERS), decisions=[{"record_number": 2, "decision": "no"}], **same)
    home = f"/screen/{first.run_id}"
    seen, once = [], threading.Lock()

    def script(request):
        if once.acquire(blocking=False):
            client.post(f"{home}/records/2", data={"said": "include"})
            seen.extend([text_of(client, home), client.post(f"{home}/start").text])
        return as_told(request)

    panel.script = script
    medmagi.screen(["in.csv", save(LATER, name="later.csv")], **same)
    assert "A terminal is screening this" in seen[0] and "another process" in seen[1]
    assert written("decision")[1] == "include" and "voted on 5 of 5" in text_of(client, home)


def test_history_has_one_entry_that_opens_the_review_and_names_all_that_deleting_loses(
    client, home
):
    address = voted(client, uploaded(client), pilot="on", sample="2")
    voted(client, address)
    client.post(f"{address}/criteria", data=PANEL | {"include": "Gout", "confirmed": "on"})
    history = client.get("/history").text
    assert re.findall(r'action="/runs/(\w+)/delete', history) == [run_of(address)]
    assert "its files, its votes and all your decisions" in history and ">Gout<" in history
    assert client.get(f"/runs/{run_of(address)}").headers["location"] == address
    client.post(f"/runs/{run_of(address)}/delete")
    assert client.get(address).status_code == 404 and not list(home.glob("screenings/*"))


def test_history_and_its_export_have_todays_counts(client):
    home = voted(client, uploaded(client))
    client.post(f"{home}/records/3", data={"said": "include"})
    assert "2 included, 2 excluded, 0 to review" in client.get("/history").text
    exported = client.get(f"/api/v1/runs/{run_of(home)}/export?format=json").text
    assert json.loads(exported)["counts"]["included"] == 2


def test_failures_show_as_they_happen_and_count_as_votes_nowhere(site, panel):
    client = site(models=panel.models("a", "b"), retries=0)
    panel.script = lambda r: HANG if "Ormanide" in r.prompt else refusal(500, "down")
    home = uploaded(client)
    client.post(f"{home}/start")
    eventually(lambda: "which b gave no vote: 3" in text_of(client, f"{home}/progress"))
    assert "voted on 0 of 4" in text_of(client, f"{home}/progress")
    client.post(f"{home}/stop")
    assert drawn(client.get(f"{home}/prisma.svg").text)["Records screened"] == 0
    panel.script = lambda r: refusal(500, "down") if r.model == "b" else as_told(r)
    page = text_of(client, voted(client, home))
    assert "voted on 0 of 4" in page and "(n = 1; a) each voted" in page


def test_votes_only_add_up_and_the_pilots_recall_stays(client, panel):
    home = uploaded(client, [*PAPERS, *numbered(20)])
    voted(client, home, pilot="on", sample="6", known="10.5555/1")
    before = len(panel.requests) // 2
    panel.script = lambda _: HANG
    client.post(f"{home}/start")
    client.post(f"{home}/stop")
    page = text_of(client, home)
    assert f"voted on {before} of 24" in page and "1/1 = 100.0%" in page
    panel.script = as_told
    methods = client.get(f"{voted(client, home)}/methods.txt").text
    assert f"pilot of {before} records." in methods and "kept 1 of 1" in methods


def test_the_cost_is_of_the_calls_still_to_make(site, panel):
    prices = {name: {"input_price": 0, "output_price": 1000} for name in "ab"}
    client = site(models=panel.models("a", "b"), retries=0, model_options=prices)
    home = uploaded(client, numbered(10))
    assert "A pilot of 10 records: 20 calls · about $2.40" in text_of(client, home)
    voted(client, home, pilot="on", sample="4")
    assert "Still to do: 12 calls · about $1.44" in text_of(client, home)
    panel.script = lambda r: refusal(500, "down") if r.model == "b" else as_told(r)
    assert "Still to do: 6 calls · about $0.72" in text_of(client, voted(client, home))


def test_z_takes_back_the_last_decision_made_and_says_which(client, visit):
    home = voted(client, uploaded(client))
    for number in (1, 2, 3):
        client.post(f"{home}/records/{number}", data={"said": "include"})
    page = visit(client, f"{home}/records/3?queue=mine")
    assert decide(page, "e") == 3 != number_on(page)
    page.keyboard.press("z")
    expect(page.locator("#last")).to_have_text("Taken back on record 3: Exclude")
    assert column(client, home, "human_decision")[:3] == ["include"] * 3
    page.keyboard.press("z")
    expect(page.locator("#last")).to_have_text("Taken back on record 3: Include")
    assert client.post(f"{home}/undo", data={"steps": "3"}).status_code == 422
    assert column(client, home, "human_decision")[:3] == ["include", "include", ""]


def test_a_random_sample_gives_an_agreement_figure_and_doubtful_records_say_why_not(client):
    home = voted(client, uploaded(client, [PAPERS[2], *numbered(20)]))
    client.post(f"{home}/records/1", data={"said": "include"})
    assert "no figure for agreement yet" in text_of(client, home)
    address, numbers = client.get(f"{home}/next?queue=sample").headers["location"], []
    for _ in range(5):
        assert "The votes are hidden" in client.get(address).text
        numbers.append(int(re.search(r"records/(\d+)", address)[1]))
        address = client.post(address, data={"said": "exclude"}).headers["location"]
    assert numbers != sorted(numbers)
    methods = client.get(f"{home}/methods.txt").text
    assert "agreed on 5 of 5" in methods and "decided 5 of those with the votes hidden" in methods


@pytest.mark.parametrize("seen_in", ["/records/2", "/records", "/download?kind=csv"])
def test_a_decision_is_not_blind_once_its_votes_were_shown(client, seen_in):
    home = voted(client, uploaded(client))
    client.get(home + seen_in)
    client.post(f"{home}/blind", data={"blind": "on"})
    client.post(f"{home}/records/2", data={"said": "exclude"})
    methods = client.get(f"{home}/methods.txt").text
    assert "agreed on 1 of 1" in methods and "votes hidden" not in methods


def test_settling_a_duplicate_first_leaves_the_decision_blind(client):
    home = voted(client, uploaded(client, blind="on"))
    client.post(f"{home}/records/5", data={"said": "distinct"})
    client.get(f"{voted(client, home)}/records/5")
    client.post(f"{home}/records/5", data={"said": "exclude"})
    assert "decided 1 of those with the votes hidden" in client.get(f"{home}/methods.txt").text


def test_the_note_of_a_decided_record_is_kept_on_moving_on(client, visit):
    home = voted(client, uploaded(client))
    client.post(f"{home}/records/3", data={"said": "include", "note": "First"})
    page = visit(client, f"{home}/records/3")
    page.get_by_label("Your note").fill("Second thoughts")
    page.get_by_role("link", name="Next").click()
    eventually(lambda: column(client, home, "human_note")[2] == "Second thoughts")
    assert column(client, home, "human_decision")[2] == "include"


def test_criteria_typed_during_a_run_are_there_when_it_ends(client, panel, visit):
    home, go_on = uploaded(client), threading.Event()
    panel.script = lambda request: go_on.wait(60) and as_told(request)
    client.post(f"{home}/start")
    page = visit(client, home)
    page.get_by_text("Criteria and panel").click()
    page.get_by_role("textbox", name="Exclusion criteria").fill("Rats")
    go_on.set()
    expect(page.locator(".methods")).to_contain_text("left for a person to decide (n = 1)")
    expect(page.locator("[data-progress]")).to_have_count(0)
    expect(page.get_by_role("textbox", name="Exclusion criteria")).to_have_value("Rats")


def test_what_a_second_tab_saved_is_shown_and_not_overwritten(client, visit):
    home = voted(client, uploaded(client))
    page = visit(client, f"{home}/records/3")
    client.post(f"{home}/records/3", data={"said": "include", "note": "Theirs"})
    page.keyboard.press("e")
    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere, to “Include”")
    assert column(client, home, "decision")[2] == "include"
    client.post(f"{home}/records/3", data={"said": "note", "note": "Theirs again"})
    page.get_by_label("Your note").fill("Mine")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere, to “Theirs again”")
    assert column(client, home, "human_note")[2] == "Theirs again"
    assert decide(page, "e") == 3
    assert [downloaded(client, home)[2][name] for name in ("decision", "human_note")] == [
        "exclude",
        "Mine",
    ]


def test_a_change_of_criteria_asks_first_and_earlier_votes_come_back(client, panel, visit):
    home = voted(client, uploaded(client))
    page = visit(client, home)
    page.get_by_text("Criteria and panel").click()
    page.get_by_role("textbox", name="Inclusion criteria").fill("Adults.")
    page.get_by_role("button", name="Save the changes").click()
    expect(page.get_by_role("alert")).to_contain_text("4 records need new votes")
    assert "voted on 4 of 4" in text_of(client, home)
    page.get_by_role("button", name="Make the change").click()
    expect(page.locator("main")).to_contain_text("voted on 0 of 4")
    page.get_by_text("Criteria and panel", exact=True).click()
    page.get_by_role("button", name="Go back to these criteria").click()
    expect(page.locator("main")).to_contain_text("voted on 4 of 4")
    assert len(panel.requests) == 8


def test_to_include_a_possible_duplicate_is_not_to_say_that_it_is_none(client):
    home = upload(client, "in.csv", ALIKE).headers["location"]
    client.post(f"{home}/records/2", data={"said": "include"})
    assert column(client, home, "possible_duplicate_of") == ["", "1", ""]
    assert "/records/2?" in client.get(f"{home}/next?queue=possible").headers["location"]
    client.post(f"{home}/records/2", data={"said": "distinct"})
    row = downloaded(client, home)[1]
    assert (row["decision"], row["not_duplicate_of"]) == ("include", "1")


def test_any_record_can_be_marked_a_copy(client, visit):
    home = voted(client, uploaded(client))
    page = visit(client, f"{home}/records/3")
    page.keyboard.press("d")
    page.keyboard.type("10.5555/9\n")
    expect(page.get_by_role("alert")).to_contain_text("No one record fits")
    page.get_by_label("A copy of").fill("velotrex in gout")
    page.keyboard.press("Enter")
    expect(page.locator("#last")).to_contain_text("You: Duplicate")
    client.post(f"{home}/records/4", data={"said": "duplicate", "of": "１"})
    assert column(client, home, "duplicate_of") == ["", "", "2", "1", "1"]


@pytest.mark.parametrize("write", [ris_text, nbib_text])
def test_an_export_that_is_cut_off_is_named(client, write):
    tags = [
        [("PMID", str(n)), ("TI", f"Paper {n}"), ("AB", "votes no"), ("SO", "BMJ")]
        for n in (1, 2, 3)
    ]
    whole = "".join(write(each if write is nbib_text else each[1:3]) for each in tags)
    home = upload(client, "cut.txt", whole[: whole.rindex("votes")]).headers["location"]
    assert "cut.txt is cut off in the middle of a record" in text_of(client, home)


def test_a_picture_is_named_for_what_it_is(client):
    reply = upload(client, "flow.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff\xfe\x81")
    assert "flow.png is a picture" in reply.text


def test_an_export_with_no_abstracts_is_named_and_its_titles_can_be_screened(client, visit):
    home = upload(client, "in.ris", ris_text([("TI", "votes yes")])).headers["location"]
    page = visit(client, home)
    expect(page.locator("main")).to_contain_text("No record has an abstract")
    expect(page.locator("main")).not_to_contain_text("0 of 0")
    page.get_by_role("button", name="Screen titles alone").click()
    page.get_by_role("button", name="Screen all records").click()
    expect(page.locator(".methods")).to_contain_text("screened on title with")
    assert column(client, home, "decision") == ["include"]


def test_excel_from_ris_leads_with_the_decision_and_the_citation(client):
    home = upload(client, "in.ris", ris_text([("SN", "1"), ("TI", "One")])).headers["location"]
    Path("out.xlsx").write_bytes(client.get(f"{home}/download").content)
    header = next(openpyxl.load_workbook("out.xlsx").active.values)
    assert header[:5] == ("decision", "title", "authors", "journal", "year")


def test_an_export_added_while_a_command_reads_the_review_is_not_dropped(
    client, panel, monkeypatch
):
    home, cautions = voted(client, uploaded(client)), ScreenJob.cautions

    def added_meanwhile(job):
        assert add(client, home, save(LATER, name="later.csv")).status_code == 303
        return cautions(job)

    same = {"review": run_of(home), "models": panel.models("a", "b")}
    with monkeypatch.context() as patch, pytest.raises(InputError, match="changed elsewhere"):
        patch.setattr(ScreenJob, "cautions", added_meanwhile)
        medmagi.screen(**same)
    assert len(downloaded(client, home)) == medmagi.screen(**same).counts.read == 7


def test_an_export_can_be_removed_and_comes_back_with_its_votes_and_decisions(client, panel):
    home, later = voted(client, uploaded(client)), save(LATER, name="later.csv")
    add(client, home, later)
    voted(client, home)
    client.post(f"{home}/records/1", data={"said": "exclude"})
    before, calls = downloaded(client, home), len(panel.requests)
    key = re.search(r'name="key" value="([^"]+)"', client.get(f"{home}/records/1").text)[1]
    first, second = re.findall(r'name="name" value="(\w+)"', client.get(home).text)
    assert client.post(f"{home}/remove-export", data={"name": first}).status_code == 303
    assert column(client, home, "Title") == [row[0] for row in LATER]
    assert client.post(f"{home}/remove-export", data={"name": second}).status_code == 422
    stale = client.post(f"{home}/records/1", data={"said": "include", "key": key})
    assert stale.status_code == 422
    add(client, home, save(PAPERS))
    assert column(client, home, "human_decision")[2] == before[0]["decision"] == "exclude"
    assert (column(client, home, "votes")[2], len(panel.requests)) == (before[0]["votes"], calls)


@pytest.mark.parametrize(("button", "calls"), [("Same model", 2), ("Another model", 6)])
def test_the_page_asks_about_a_model_at_a_new_address(
    client, site, panel, serve_model, visit, button, calls
):
    home = voted(client, uploaded(client))
    moved = site(models=[panel.model("a"), serve_model(as_told).model("b")])
    add(moved, home, save(LATER, name="later.csv"))
    assert moved.post(f"{home}/start").status_code == 422
    page = visit(moved, home)
    expect(page.locator("main")).to_contain_text(f"b has voted in this review from {panel.url}")
    assert_accessible(page)
    page.get_by_role("button", name=button).click()
    expect(page.locator("main")).to_contain_text(f"Still to do: {calls} calls")


def test_an_output_undoes_nothing_that_was_done_on_the_web_since(client, panel):
    home = voted(client, uploaded(client))
    same = {"review": run_of(home), "models": panel.models("a", "b"), "out": "out.csv"}
    client.post(f"{home}/records/3", data={"said": "include", "note": "First"})
    medmagi.screen(**same)
    client.post(f"{home}/records/3", data={"said": "note", "note": "Second", "note_shown": "First"})
    client.post(f"{home}/records/4", data={"said": "note", "note": "Mine"})
    typed = {"human_decision": "include"}
    edit({2: typed | {"human_note": "Excel"}, 4: typed}, "out.csv")
    client.post(f"{home}/records/2", data={"said": "exclude", "note": "Web"})
    result = medmagi.screen(**same)
    assert written("human_decision")[1:4] == ["exclude", "include", "include"]
    assert written("human_note")[1:4] == ["Web | Excel", "Second", "Mine"]
    assert any("not taken" in note for note in result.notes)


def test_an_old_download_brings_only_what_was_typed_into_it(client):
    home = voted(client, uploaded(client))
    client.post(f"{home}/records/3", data={"said": "include", "note": "First"})
    Path("out.csv").write_bytes(client.get(f"{home}/download?kind=csv").content)
    client.post(f"{home}/records/3", data={"said": "exclude", "note": "Second"})
    back = edit({2: {"human_decision": "include"}}).read_bytes()
    client.post(f"/screen/upload/{run_of(home)}", files={"files": ("back.csv", back)})
    assert column(client, home, "human_decision")[1:3] == ["include", "exclude"]
    assert column(client, home, "human_note")[2] == "Second"
