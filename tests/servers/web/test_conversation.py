"""A day's use, in Chromium: threads, asking again, going back, and what History says."""

import io
import itertools
import re
import shutil
import subprocess
import sys

import pypdfium2
import pytest
from playwright.sync_api import expect

from medmagi.store import Store
from tests.servers.web import conference
from tests.servers.web.browsing import assert_accessible, open_citation, send, tab_to, values
from tests.servers.web.conference import FOLLOW_UP, QUESTION, STANDALONE
from tests.servers.web.test_requests import RELEASED
from tests.support.hosting import eventually
from tests.support.panels import NO, YES
from tests.support.servers import HANG
from tests.support.sources import pubmed

TOKEN = "TESTTOKEN-0123456789"


@pytest.fixture
def trials(site, serve_model, tmp_path):
    """Starts the app on three trials and three models, and starts it again when called again."""
    models, library = serve_model(conference.script), conference.write_trials(tmp_path / "t.jsonl")

    def start(**settings):
        return site(models=models.models("a", "b", "c"), library=library, **settings)

    start.models = models
    return start


def ask_again(page):
    page.get_by_role("link", name="Ask again").click()
    page.wait_for_url("**/again")


def tops(page, *selectors):
    return [page.locator(each).first.bounding_box()["y"] for each in selectors]


def test_a_follow_up_after_a_restart_keeps_the_thread_and_the_request(
    trials, serve_source, visit, screen, home
):
    source = serve_source("pubmed", pubmed({}))
    page = visit(trials(sources=["pubmed"]), **screen)
    page.get_by_label("c", exact=True).uncheck()
    page.get_by_label("PubMed").uncheck()
    page.get_by_text("More options").click()
    page.get_by_label("Published since").fill("２０２０")
    page.get_by_label("Documents per source").fill("4")
    send(page, QUESTION)
    expect(page.locator(".paragraph")).to_contain_text("Probably yes")

    page = visit(trials(sources=["pubmed"]), page.evaluate("location.pathname"), **screen)
    assert values(page, ".follow-up [name=models]:checked") == ["a", "b"]
    send(page, FOLLOW_UP)
    expect(page.locator(".read-as")).to_have_text(f"Searched as: {STANDALONE}")
    expect(page.locator("h1")).to_be_in_viewport()
    expect(page.locator(".thread")).to_contain_text(re.compile("worth trying.*Probably yes", re.S))
    assert_accessible(page)
    second, first = Store(home).runs()
    assert Store(home).request(second.id) == Store(home).request(first.id)
    assert Store(home).request(second.id).settings["since"] == 2020
    assert ({r.model for r in trials.models.requests}, source.requests) == ({"a", "b"}, [])
    open_citation(page, ".thread .cite")
    expect(page.locator("dialog h1")).to_contain_text("Zelvatrin")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="History").click()
    expect(page.locator(".history > li")).to_have_count(1)
    expect(page.locator(".history .title")).to_have_text([QUESTION, FOLLOW_UP])
    expect(page.locator(".entry").last).to_contain_text(
        re.compile("prevent migraine in older.*Probably yes.*Certainty: moderate", re.S)
    )
    page.get_by_role("link", name=QUESTION).click()
    expect(page.locator(".later a")).to_have_text(FOLLOW_UP)


def test_the_answer_comes_first_prints_whole_and_is_copied_with_its_references(
    trials, visit, screen
):
    client = trials()
    for question, copy, copied in (
        (QUESTION, "Copy with references", "Copied"),
        (conference.JAPANESE, "文献付きでコピー", "コピーしました"),
    ):
        run_id = client.post("/api/v1/ask", json={"question": question}).json()["run_id"]
        clipboard = ["clipboard-read", "clipboard-write"]
        page = visit(client, f"/runs/{run_id}", permissions=clipboard, **screen)
        order = tops(
            page, ".paragraph", ".status", ".outcomes", ".plot", ".dissent", ".references", ".fold"
        )
        assert order == sorted(order)
        expect(page.locator(".status")).to_be_in_viewport()
        with pypdfium2.PdfDocument(io.BytesIO(page.pdf(format="A4"))) as printed:
            text, *rest = [each.get_textpage().get_text_range() for each in printed]
        assert "812 adults" in "".join([text, *rest]) and len(rest) < 2
        expect(page.locator(".fold[open]")).to_have_count(0)
        page.get_by_role("button", name=copy).click()
        expect(page.get_by_role("button", name=copied)).to_be_visible()
        note = page.evaluate("navigator.clipboard.readText()")
        assert note.startswith(question) and "[1][2]" in note
        for title, year, *_ in conference.TRIALS:
            assert title in text and re.search(rf"\[\d\] {title}\n +{year}", note)
    assert_accessible(page)


def test_back_and_ask_again_give_each_run_its_own_seats_and_fallback(panel_site, visit, screen):
    client = panel_site({"a": YES, "b": YES, "c": NO}, fallback="c")
    page = visit(client, "/council", **screen)
    page.get_by_label("Seat name").last.fill("Chair")
    page.get_by_label("Vote Yes if").fill("tests pass")
    send(page, "Ship on Friday?")
    expect(page.locator(".headline")).to_contain_text(re.compile("No .*the fallback seat decided"))

    ask_again(page)
    assert values(page, "[name=seat_name]") == ["", "", "Chair"]
    expect(page.get_by_label("Vote Yes if")).to_have_value("tests pass")
    expect(page.get_by_label("Decides a lasting split").last).to_be_checked()
    page.get_by_role("button", name="Remove this seat").first.click()
    for name in ("Nurse", "Resident"):
        page.get_by_role("button", name="Add a seat").click()
        page.keyboard.type(name)
    page.get_by_label("Persona").last.fill("You work nights.")
    page.get_by_label("Decides a lasting split").last.check()
    assert_accessible(page)
    send(page, "Ship on Monday?")
    expect(page.locator(".headline")).to_contain_text(re.compile("Yes .*the fallback seat decided"))

    page.go_back()
    expect(page.get_by_label("Topic")).to_have_value("Ship on Monday?")
    assert values(page, "[name=seat_name]") == ["", "Chair", "Nurse", "Resident"]
    assert values(page, "[name=seat_model]") == ["b", "c", "a", "a"]
    assert values(page, "li:has([name=fallback]:checked) textarea") == ["You work nights."]
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Topic")).to_have_value("Ship on Friday?")
    assert values(page, "[name=seat_name]") == ["", "", "Chair"]
    assert values(page, "li:has([name=fallback]:checked) [name=seat_name]") == ["Chair"]


def test_the_headline_gives_the_weighted_count_that_decided(panel_site, visit, screen):
    page = visit(panel_site({"a": YES, "b": YES, "c": NO}), "/council", **screen)
    page.get_by_label("Weight").last.fill("3")
    send(page, "Ship?")
    expect(page.locator(".headline")).to_have_text("No — 3 of 5 by weight (1 of 3 seats)")
    expect(page.locator(".request")).to_contain_text("c ×3")


def test_history_tells_how_each_run_ended(panel_site, serve_model, visit, screen):
    votes, silent = {"a": YES, "b": YES, "c": NO}, serve_model(lambda request: HANG)
    client = panel_site(votes)
    seats = [{"model": "a"}, {"model": "b"}, {"model": "c", "weight": 3}]
    client.post("/api/v1/vote", json={"topic": "Weighted?", "seats": seats})
    client.post("/api/v1/vote", json={"topic": "Private?", "save": False})
    votes["c"] = HANG
    cancelled = client.post("/api/v1/vote?wait=false", json={"topic": "Cancelled?"}).json()
    client.post(f"{cancelled['result']}/cancel")
    going = client.post("/api/v1/vote?wait=false", json={"topic": "Going?"}).json()
    command = [sys.executable, "-m", "medmagi", "vote", "Terminal?", "-m", silent.model()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as terminal:
        try:
            eventually(lambda: silent.requests)
            page = visit(panel_site(votes), "/history", **screen)
            states = ["Running in another process"] * 2 + ["Cancelled", "Finished"]
            expect(page.locator(".state")).to_have_text(states)
            expect(page.get_by_role("button", name="Delete")).to_have_count(2)
            expect(page.locator(".gist").last).to_contain_text(re.compile("No — 3 of 5.*weight"))
            assert_accessible(page)
            here = client.get("/history").text
            assert "Private?" not in here and here.count("Running in another process") == 1
            client.post(f"{going['result']}/cancel")
            states[1] = "Cancelled"
            expect(page.locator(".state")).to_have_text(states)
            page.get_by_role("link", name="Terminal?").click()
            expect(page.locator("main")).to_contain_text("can be stopped only there")
            assert client.post(f"{page.url}/delete").status_code == 409
        finally:
            terminal.kill()
    expect(page.locator("main .eyebrow")).to_contain_text("Crashed")
    ask_again(page)
    expect(page.get_by_label("Topic")).to_have_value("Terminal?")
    expect(page.locator("form .notice")).to_contain_text("does not offer")


def test_long_rounds_stand_apart_and_the_number_to_pick_is_held(panel_site, visit, screen):
    def draft(request):
        picks = {"a": "a, b", "b": "a, c", "c": "a"}[request.model]
        return f"It begins so. {'And it goes on at length. ' * 60}\nAnswer: {picks}"

    page = visit(panel_site({"a": NO, "b": NO, "c": NO}, draft), "/debate", **screen)
    page.get_by_label("Choices, one a line").fill(f"{'A very long choice ' * 9}\nSecond\nThird")
    page.get_by_text("More options").click()
    page.get_by_label("Choices to pick").fill("3")
    send(page, "Which two?")
    expect(page.get_by_role("alert")).to_have_text(
        "Give “Choices to pick” as a number from 1 to 2."
    )
    page.reload()
    expect(page.get_by_label("Choices to pick")).to_have_value("3")
    page.get_by_label("Choices to pick").fill("2")
    page.get_by_role("button", name="Start the debate").click()
    expect(page.locator(".headline")).to_contain_text("1 failed")
    expect(page.locator(".side .item").first).to_contain_text("It begins so.")
    for each in page.locator(".round summary").all():
        each.click()
    boxes = page.locator(".turn").evaluate_all("all => all.map(it => it.getBoundingClientRect())")
    assert len(boxes) > 9
    for one, other in itertools.permutations(boxes, 2):
        apart = one["right"] <= other["left"] or other["right"] <= one["left"]
        assert apart or one["bottom"] <= other["top"] or other["bottom"] <= one["top"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    ask_again(page)
    expect(page.get_by_label("Choices to pick")).to_have_value("2")


def test_enter_leaves_a_form_to_be_filled_in(panel_site, visit, screen):
    page = visit(panel_site({"a": YES, "b": YES}), "/council", has_touch=bool(screen), **screen)
    count = "window.sent = 0; onsubmit = (event) => { sent++; event.preventDefault() }; 0"
    page.evaluate(count)
    page.get_by_label("Topic").fill("Ship?")
    for label in ("Topic", "Seat name", "Weight", "Library: notes"):
        page.get_by_label(label).first.press("Enter")
    assert page.evaluate("sent") == 0
    page.get_by_label("Seat name").first.press("Control+Enter")
    assert page.evaluate("sent") == 1
    page.goto("/")
    page.evaluate(count)
    page.get_by_role("textbox", name="Question").fill("Ship?")
    page.keyboard.press("Enter")
    assert page.evaluate("sent") == (0 if screen else 1)
    expect(page.get_by_text("Enter sends it")).to_be_visible(visible=not screen)


def test_what_the_release_stored_opens_from_history(site, visit, screen, home):
    home.mkdir()
    shutil.copy(RELEASED / "medmagi.db", home)
    page = visit(site(), "/history", **screen)
    expect(page.locator(".state")).to_have_text(["Finished"] * 7)
    for address in page.locator(".title[href]").evaluate_all("all => all.map(it => it.href)"):
        page.goto(address)
        expect(page.locator(".opening, .headline").first).to_be_visible()
        page.locator(".menu summary").click()
        expect(page.get_by_role("link", name="JSON")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(page)


def test_a_japanese_page_names_its_controls_in_japanese(panel_site, visit, screen):
    page = visit(panel_site({"a": HANG, "b": HANG}, timeout=0.2), "/council", **screen)
    send(page, "Ship?")
    expect(page.locator(".opening")).to_contain_text("Try again. The terminal that started")
    page.get_by_role("link", name="日本語").click()
    expect(page.locator(".opening")).to_contain_text("再試行してください。対処方法は")
    expect(page.locator("main")).not_to_contain_text(re.compile("--|reply"))
    page.get_by_role("link", name="討論").click()
    page.get_by_label("b", exact=True).uncheck()
    send(page, "Which?")
    expect(page.get_by_role("alert")).to_contain_text("「モデル」で選んでください")


def test_the_keyboard_alone_signs_in_asks_reads_deletes_and_signs_out(trials, visit, screen):
    page = visit(trials(token=TOKEN), **screen)

    def press(name, key="Enter"):
        tab_to(page, name)
        page.keyboard.press(key)

    def arrive(heading):
        expect(page.locator("main h1")).to_have_text(heading)
        page.wait_for_load_state()

    expect(page.get_by_label("Access token")).to_be_focused()
    page.keyboard.type(f"{TOKEN}\n")
    arrive("Ask a medical question")
    tab_to(page, "Question")
    page.keyboard.insert_text(QUESTION)
    press("Quick answer", "Space")
    press("Get the answer")
    expect(page.locator(".paragraph")).to_be_visible()
    page.wait_for_load_state()
    press("Export")
    tab_to(page, "Save as JSON")
    press("Reference 1")
    expect(page.locator("dialog h1")).to_be_visible()
    expect(page.locator(".menu")).not_to_have_attribute("open", "")
    page.keyboard.press("Escape")
    press("Council")
    arrive("Put a motion to the council")
    press("Remove this seat")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Seat name").last).to_be_focused()
    press("Debate")
    arrive("Have the models debate")
    press("More options")
    tab_to(page, "Seat that decides")
    press("History")
    arrive("History")
    page.on("dialog", lambda dialog: dialog.accept())
    press("Delete")
    expect(page.locator(".empty")).to_be_visible()
    press("Sign out")
    arrive("Sign in")
    page.go_back()
    arrive("Sign in")
    assert page.request.get("/api/v1/runs").status == 401


def test_a_printed_vote_has_its_criteria_every_round_and_each_reason_whole(panel_site, visit):
    long = f"{'It begins so. ' * 42}Never give over 4 g a day. {'It ends so. ' * 49}"
    first = {"vote": "no", "reason": long}
    client = panel_site({"a": YES, "b": lambda r: YES if "AI-1" in r.prompt else first}, rounds=2)
    run_id = client.post("/api/v1/vote", json={"topic": "Ship?", "no": "any blocker"}).json()[
        "run_id"
    ]
    page = visit(client, f"/runs/{run_id}")
    with pypdfium2.PdfDocument(io.BytesIO(page.pdf(format="A4"))) as printed:
        text = " ".join(" ".join(each.get_textpage().get_text_range() for each in printed).split())
    assert "any blocker" in text and long.strip() in text
