"""What was typed into a form outlasts a change of page, and not the tab. In Chromium."""

from playwright.sync_api import expect

from medmagi.store import Store
from tests.servers.web.browsing import assert_accessible, send, values
from tests.support.panels import NO, QUESTION, YES

TOKEN = "TESTTOKEN-0123456789"
STORED = "JSON.stringify([{ ...sessionStorage }, { ...localStorage }, document.cookie])"


def follow(page, link):
    with page.expect_navigation():
        page.get_by_role("link", name=link, exact=True).click()


def test_a_change_of_language_leaves_the_form_as_it_was(panel_site, visit):
    page = visit(panel_site({"a": YES, "b": NO}, sources=["pubmed", "web"]))
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.get_by_label("PubMed").uncheck()
    page.get_by_label("Web", exact=True).uncheck()
    page.locator("#question").fill(QUESTION)
    for language in ("日本語", "English"):
        follow(page, language)
        expect(page.locator("#question")).to_have_value(QUESTION)
        assert values(page, "[name=sources]:checked") == []
        expect(page.locator(".host")).to_have_count(1)
    assert "zelvatrin" not in page.evaluate(STORED) + "".join(addresses)
    for links in (["History", "Ask"], ["Ask"]):
        page.locator("#question").fill(QUESTION)
        for link in links:
            follow(page, link)
        expect(page.locator("#question")).to_have_value("")


def test_a_refused_council_keeps_its_seats_in_the_other_language(panel_site, visit):
    page = visit(panel_site({"a": YES, "b": NO}), "/council")
    page.get_by_role("button", name="Add a seat").click()
    for name in page.get_by_label("Seat name").all():
        name.fill("Twin")
    page.get_by_label("Decides a lasting split").last.check()
    send(page, "Ship?")
    expect(page.get_by_role("alert")).to_contain_text("Two seats are named Twin")
    page.wait_for_url("**/council")
    follow(page, "日本語")
    expect(page.locator("#topic")).to_have_value("Ship?")
    assert values(page, "[name=seat_name]") == ["Twin"] * 3
    assert values(page, "[name=fallback]:checked") == ["2"]
    assert values(page, "[name=page_language]") == ["ja"]


def test_a_sign_in_leads_back_to_the_form_and_a_sign_out_forgets_it(panel_site, visit):
    page = visit(panel_site({"a": YES, "b": NO}, token=TOKEN), f"/?token={TOKEN}")
    follow(page, "Debate")
    page.get_by_label("Choices, one a line").fill("One\nTwo")
    page.context.clear_cookies()
    send(page, "Which?")
    for token in ("a slip", TOKEN):
        page.get_by_label("Access token").fill(token)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.locator("#question")).to_have_value("Which?")
    expect(page.get_by_label("Choices, one a line")).to_have_value("One\nTwo")
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()
    assert "Which" not in page.evaluate(STORED)


def test_an_error_page_leads_back_to_the_form(panel_site, visit, monkeypatch):
    monkeypatch.setattr("medmagi.servers.access.BODY_BYTES", 2000)
    page = visit(panel_site({"a": YES}))
    send(page, text := "Why? " * 500)
    expect(page.get_by_role("alert")).to_contain_text("over the limit")
    assert_accessible(page)
    follow(page, "Back to the form")
    expect(page.locator("#question")).to_have_value(text)


def test_a_refresh_by_the_page_itself_keeps_a_screenings_form(panel_site, visit):
    page = visit(panel_site({"a": YES}), "/screen")
    page.locator("[name=include]").fill("Randomised trials")
    with page.expect_navigation():
        page.evaluate("setTimeout(() => location.reload())")
    expect(page.locator("[name=include]")).to_have_value("Randomised trials")


def test_a_seat_whose_model_is_changed_is_credited_to_that_model(panel_site, visit, home):
    page = visit(panel_site({"a": YES, "b": YES, "c": NO}), "/council")
    page.locator("[name=seat_model]").first.select_option("c")
    send(page, "Ship?")
    expect(page.locator(".side.no b")).to_have_text(["c", "c-2"])
    expect(page.locator(".side.yes b")).to_have_text(["b"])
    assert "Ship" not in page.evaluate(STORED) and len(Store(home).runs()) == 1
