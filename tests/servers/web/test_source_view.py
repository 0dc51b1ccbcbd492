"""A source beside the answer: its printed pages, its marks, and closing it, in Chromium."""

import re
import threading

from playwright.sync_api import expect

from medmagi.evidence import library
from medmagi.evidence.library import scanning
from medmagi.files.documents.papers import open_paper
from medmagi.results import Reference, Sentence
from medmagi.store import Store
from medmagi.store.request import Request
from tests.servers.web.browsing import PHONE, assert_accessible, open_citation, send
from tests.support.answers import ANSWER
from tests.support.documents import write_pdf

FINDING = "Zelvatrin eased migraine in most adults."
WARDS = "".join(f"Ward {number} was repainted in the spring.\n\n" for number in range(5000))
ROWS = "".join(f"| Week {number} | {number} mg |\n" for number in range(400))
BOOK = (
    f"# Uses\n\n{FINDING}\n\n{WARDS}# Children\n\n| When | Dose |\n| --- | --- |\n{ROWS}\n{WARDS}"
)


def saved(home, document, *passages):
    """A run with a sentence for each passage of this one document."""
    reference = Reference(
        **{"id": "a", "found_in": ["library"], "title": "A", **document}, number=1
    )

    def citing(passage):
        start = reference.text.index(passage)
        place = {"passage": passage, "passage_in": 1, "start": start, "end": start + len(passage)}
        return Sentence(text="It says so.", citations=[1], basis="own model", **place)

    bare = {name: [] for name in ("outcomes", "studies", "sections", "related", "withheld")}
    own = {"summary": list(map(citing, passages)), "references": [reference]}
    request = Request.inferred_from({"sections": [{"source": "library"}]})
    Store(home).begin("run", "ask", ANSWER.question, request)
    Store(home).finish("run", ANSWER.model_copy(update=bare | own).model_dump_json())
    return "/runs/run"


def test_recorded_row_of_a_shaded_table_opens_at_its_mark(shared, site, home, visit, screen):
    path = shared / "recorded/pdfs/bmj-smoking-2015.pdf"
    paper = open_paper(path, None)
    row = re.search(r"^[|│] .*End of pregnancy .*194, 7\.2.*", paper.text, re.M)
    page = visit(site(library=path), saved(home, dict(paper), row[0]), **screen)
    open_citation(page, ".paragraph .cite")
    number = paper.page_at(row.start())
    expect(page.locator("dialog figcaption")).to_contain_text(f"Page {number} as printed. Select")
    # The row stands at the foot of the page, below another table.
    _, _, top = page.locator("dialog figure").get_attribute("data-mark").split()
    assert 0.85 < float(top) < 0.92
    page.wait_for_function("() => document.querySelector('dialog .frame').scrollTop > 400")


def test_a_sentence_over_a_page_break_shows_both_pages(site, home, visit, tmp_path):
    texts = ["It is old.", "It is safe. We found no evidence that", "zelvatrin reduces stroke."]
    paper = open_paper(path := write_pdf(tmp_path / "a.pdf", *texts), None)
    run = saved(home, dict(paper), "We found no evidence that zelvatrin reduces stroke.")
    open_citation(page := visit(site(library=path), run), ".paragraph .cite")
    expect(page.locator("[data-mark] figcaption")).to_contain_text(["Page 2", "Page 3"])
    assert_accessible(page)


def test_a_reference_that_was_stored_as_one_page_opens_that_page(site, home, tmp_path):
    client = site(library=write_pdf(tmp_path / "a.pdf", "It is old.", FINDING))
    run = saved(home, {"id": "a.pdf", "text": FINDING, "page": 2}, FINDING)
    shown = client.get(f"{run}/references/1?start=0&end=9").text
    assert "data-mark" in shown and "Page 2 as printed. Select" in shown
    assert client.get(f"{run}/references/1/page.png?page=1").status_code == 404


def test_a_long_source_opens_at_each_new_mark_and_whole_on_request(site, home, visit):
    client = site()
    page = visit(client, saved(home, {"text": BOOK}, "| Week 399 | 399 mg |", FINDING))
    first = page.locator(".paragraph .cite").first
    assert len(client.get(first.get_attribute("href")).text) < len(BOOK) / 8
    open_citation(page, ".paragraph .cite")
    expect(page.locator("dialog mark").last).to_be_in_viewport()
    expect(page.locator("dialog .source-text :is(h2, th)")).to_have_text(
        ["Children", "When", "Dose"]
    )
    page.keyboard.press("Escape")
    page.wait_for_function("() => !history.state?.source")
    page.locator(".paragraph .cite").last.click()
    expect(page.get_by_role("dialog").get_by_text(FINDING)).to_be_in_viewport()
    page.get_by_role("link", name="Show all that was read").click()
    expect(page.locator("dialog td").last).to_have_text("399 mg")


def test_a_printed_page_does_not_open_at_the_last_scroll_position(site, home, visit, tmp_path):
    wards = "".join(f"Ward {number} was repainted.\n" for number in range(30))
    paper = open_paper(path := write_pdf(tmp_path / "a.pdf", f"{FINDING}\n{wards}"), None)
    page = visit(site(library=path), saved(home, dict(paper), FINDING))
    open_citation(page, ".paragraph .cite")
    expect(page.locator("dialog img")).to_have_js_property("complete", True)
    page.locator("dialog").evaluate("dialog => dialog.scrollTo(0, 9999)")
    page.get_by_role("button", name="Close").click()
    page.wait_for_function("() => !history.state?.source")
    open_citation(page, ".paragraph .cite")
    expect(page.locator("dialog .frame")).to_be_in_viewport(ratio=0.9)


def test_back_closes_a_source_and_only_then_leaves_the_answer(site, home, visit):
    page = visit(site(), "/history", **PHONE)
    page.goto(saved(home, {"text": FINDING}, FINDING))
    for close in (page.go_back, page.get_by_role("button", name="Close").click):
        open_citation(page, ".paragraph .cite")
        expect(page.get_by_role("dialog")).to_be_visible()
        close()
        expect(page.get_by_role("dialog")).to_be_hidden()
        page.wait_for_function("() => !history.state?.source")
        assert page.url.endswith("/runs/run")
    page.go_back()
    assert page.url.endswith("/history")


def test_indexing_counts_the_files(site, visit, tmp_path, monkeypatch):
    (papers := tmp_path / "papers").mkdir()
    for number in range(13):
        (papers / f"{number:02}.txt").write_text(FINDING)
    seen, read = threading.Event(), scanning.read_entries

    def held(path, name, encoding):
        if name == "05.txt":
            seen.wait(60)
        return read(path, name, encoding)

    monkeypatch.setattr(scanning, "read_entries", held)
    monkeypatch.setattr(library, "_SECONDS_BETWEEN_EVENTS", 0)
    send(page := visit(site(library=papers)), "Does zelvatrin ease migraine?")
    try:
        expect(page.get_by_text("Indexing 5/13 files (38%, 5 documents)").first).to_be_visible()
    finally:
        seen.set()
