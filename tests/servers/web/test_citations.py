"""What a citation shows and opens, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from medmagi.results import Sentence
from medmagi.store import Store
from tests.report.test_cautions import ANSWER, DOUBT, DOUBTED, SOUND
from tests.servers.web.browsing import assert_accessible, open_citation, send
from tests.support.documents import write_pdf
from tests.support.panels import FINDING, HOPE

ROW = "| Adults | 5 mg daily |"
LABEL = "# Label\n\n" + "## Uses\n\nMigraine.\n\n" * 30 + f"| Who | Dose |\n| --- | --- |\n{ROW}"


@pytest.mark.parametrize(
    ("locale", "doubt", "boxed"),
    [("en", DOUBT, "Boxed warning"), ("ja", "読み取れない記号", "枠組み警告あり")],
    ids=["en", "ja"],
)
def test_a_citation_gives_its_date_and_warnings_and_opens_its_row_of_a_table(
    site, home, visit, screen, locale, doubt, boxed
):
    place = {"passage": ROW, "passage_in": 2, "start": LABEL.index(ROW), "end": len(LABEL)}
    summary = [Sentence(text="5 mg.", citations=[2], basis="own model", **place), *ANSWER.summary]
    references = [SOUND, DOUBTED.model_copy(update={"text": LABEL})]
    answer = ANSWER.model_copy(update={"summary": summary, "references": references})
    Store(home).begin("run", "ask", answer.question)
    Store(home).finish("run", answer.model_dump_json())
    page = visit(site(), "/runs/run", locale=locale, **screen)
    first, second = page.locator(".opening .notice").first, page.locator(".why .notice")
    expect(first).to_contain_text(re.compile(f"{doubt}.*{boxed}"))
    expect(second).to_contain_text(doubt)
    expect(second).not_to_contain_text(boxed)
    expect(page.locator(".references")).to_contain_text(
        re.compile(f"2019-03.*{doubt}.*Stop at jaundice", re.S)
    )
    page.get_by_title(re.compile("Label · 2019-03")).first.click()
    expect(page.locator("dialog .notice")).to_contain_text([doubt, "Stop at jaundice"])
    expect(page.locator("dialog th")).to_have_text(["Who", "Dose"])
    expect(page.locator("dialog td mark")).to_have_text(["Adults", "5 mg daily"])
    expect(page.locator("dialog mark").last).to_be_in_viewport()
    expect(page.locator("dialog form").get_by_text("Label")).to_be_visible()
    assert_accessible(page)
    page.goto("/history")
    expect(page.locator(".entry")).to_contain_text(doubt)


def test_a_pdf_citation_opens_the_printed_page_at_its_mark(site, visit, screen, tmp_path):
    (papers := tmp_path / "papers").mkdir()
    above = "".join(f"Ward {number} was repainted.\n" for number in range(30))
    write_pdf(papers / "trial.pdf", "This page is of other things.", f"{above}{FINDING}\n{HOPE}")
    page = visit(site(library=papers), **screen)
    send(page, "Does zelvatrin reduce stroke in smokers?")
    open_citation(page, ".closest .cite")
    expect(page.get_by_role("img", name="Page 2 as printed")).to_be_visible()
    page.wait_for_function("() => document.querySelector('.frame').scrollTop > 100")
    assert_accessible(page)

    page.reload()
    write_pdf(papers / "trial.pdf", "One.", "Two.")
    open_citation(page, ".closest .cite")
    expect(page.locator("figcaption")).to_contain_text("could not be marked")


def test_laid_out_text_keeps_its_columns_in_a_passage_and_in_its_source(site, visit, tmp_path):
    lines = ["│ Drug        Dose     Dose", "│ Zelvatrin            20 mg", "│ Peltrix     5 mg"]
    (path := tmp_path / "doses.txt").write_text("Doses follow.\n\n" + "\n".join(lines), "utf-8")
    page = visit(site(library=path))
    send(page, "What is the dose of zelvatrin?")
    open_citation(page, ".closest .cite")
    for layout in (page.locator(".closest .laid-out"), page.locator("dialog .laid-out")):
        expect(layout).to_have_css("font-family", re.compile("monospace"))
        assert layout.inner_text().split("\n") == lines
    assert_accessible(page)
