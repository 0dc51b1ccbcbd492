"""The tutorial's review, in a browser with the real command: from exports to a forest plot."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.journeys import manual_models
from tests.servers.web.screenings import assert_accessible, decide
from tests.support.hosting import started
from tests.support.screening import drawn
from tests.support.sources import pubmed

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[3] / "examples"


def click(page, name):
    page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    ).click()


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)


def read_papers(page, calls, *names):
    click(page, "Full text")
    page.get_by_label("Papers").set_input_files([EXAMPLES / name for name in names])
    click(page, "Match and fetch papers")
    shows(page, f"Still to do: {calls} calls")
    assert_accessible(page)
    click(page, "Read the papers")


def press(page, key, then):
    page.wait_for_load_state()
    page.keyboard.press(key)
    expect(page.locator("#last")).to_contain_text(then)


def test_a_review_goes_from_two_exports_to_a_forest_plot_through_a_restart_and_an_update(
    visit, serve_model, serve_source
):
    panel = serve_model(manual_models.reply)
    serve_source("pubmed", pubmed({}))

    @contextmanager
    def served(path):
        models = (word for model in panel.models("qwen3", "gemma3") for word in ("-m", model))
        with started("serve", *models) as server:
            page = visit(server, server.link)
            page.goto(path)
            yield page
            page.close()

    with served("/screen") as page:
        exports = [EXAMPLES / "review" / name for name in ("medline.csv", "embase.csv")]
        page.get_by_label("Search exports").set_input_files(exports)
        page.get_by_label("Inclusion criteria").fill("Adults with migraine\nRandomised trial")
        page.get_by_label("Exclusion criteria").fill("Animal studies")
        click(page, "Upload")
        click(page, "Screen all records")
        shows(page, "Records were screened")
        home = "/screen/" + page.url.rpartition("/")[2]
        click(page, "Decide, doubtful first")
        assert decide(page, "e") == 5
        click(page, "Back to the overview")

        read_papers(page, 4, "reports/Abe 2016.md", "full-texts/scan-0042.txt")
        shows(page, "voted on 2 of 2 papers")
        click(page, "Decide, doubtful first")
        expect(page.get_by_label("Reason for excluding")).to_have_value("Not met: Randomised trial")
        expect(page.locator(".paper mark")).to_contain_text("Each patient's doctor chose")
        assert_accessible(page)
        press(page, "e", "Record 3 is saved")

        page.goto(f"{home}/extraction")
        page.get_by_label("Outcomes").fill("Recurrence")
        page.get_by_label("Fields").fill("Country")
        page.get_by_label("Intervention").fill("zelvatrin")
        page.get_by_label("Comparator").fill("placebo")
        click(page, "Save and show the cost")
        shows(page, "Still to do: 2 calls")
        click(page, "Extract")
        click(page, "Check, disagreements first")
        expect(page.locator(".paper mark")).to_contain_text(["12 (10.2)"])
        press(page, "y", "Abe 2016: Recurrence")
        page.keyboard.press("c")
        page.keyboard.type("Japan (nine clinics)")
        press(page, "Enter", "Corrected and confirmed")

    calls = len(panel.requests)
    with served(home) as page:
        page.get_by_text("Add an export").click()
        page.get_by_label("Search exports").set_input_files(EXAMPLES / "review/update.csv")
        click(page, "Add the records")
        click(page, "Screen the new records")
        shows(page, "newly included records (n = 1)")
        read_papers(page, 2, "reports/Brandt 2018.md")
        shows(page, "voted on 3 of 3 papers")

        click(page, "Extraction")
        shows(page, "Confirmed: 2 of 4")
        shows(page, "Japan (nine clinics)")
        assert_accessible(page)
        click(page, "Extract")
        click(page, "Check, disagreements first")
        shows(page, "The models differ")
        shows(page, "Derived: 13.4% of 305 = 41")
        assert_accessible(page)
        press(page, "1", "Brandt 2018: Recurrence")
        press(page, "z", "taken back")
        expect(page.get_by_label("Intervention: People with the event")).to_have_value("88")
        press(page, "1", "Brandt 2018: Recurrence")

        page.goto(f"{home}/pooling")
        page.get_by_label("Method").select_option("MH")
        click(page, "Pool")
        # By hand: (12 × 121 / 239 + 41 × 298 / 603) / (25 × 118 / 239 + 52 × 305 / 603) = 0.68
        shows(page, "RR 0.68 (0.49 to 0.94)")
        assert page.locator(".pooled img").evaluate("image => image.decode().then(() => true)")
        assert_accessible(page)
        with page.expect_download() as download:
            click(page, "Download the forest plot")
        plot = download.value.path().read_text()
        assert all(each in plot for each in ("Abe 2016", "12/118", "Brandt 2018", "41/305"))

        assert len(panel.requests) - calls == 6
        assert drawn(page.request.get(f"{home}/prisma.svg").text()).items() >= {
            ("Duplicate records removed", 2),
            ("Records screened", 5),
            ("Records excluded", 2),
            ("Reports sought for retrieval", 3),
            ("Reports excluded", 1),
            ("Studies included in review", 2),
        }
        for said in (
            "The records (n = 7)",
            "A person, whose decisions were final, assessed 1 of the records",
            "A person, whose decisions were final, assessed 1 of the reports",
            "confirmed 3 of the 4 entries",
            "after correcting 1",
            "common-effect model (Mantel-Haenszel)",
        ):
            expect(page.locator(".methods")).to_contain_text(said)
        click(page, "History")
        expect(page.locator('main a[href^="/runs/"]')).to_have_count(1)
