"""Full texts, extraction and pooling as parts of one review: on the web, and from Python."""

import io
import random
import re
import threading
import time
from contextlib import closing
from html import unescape
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

import medmagi
from medmagi.errors import InputError
from medmagi.review.extraction.table import ExtractionTable
from medmagi.store import Store
from tests.review.test_full_text import MICE, open_access, reviewer, title
from tests.servers.web.screenings import assert_accessible, uploaded, voted
from tests.support.batch_service import BatchService
from tests.support.documents import write_pdf
from tests.support.extraction import DEATHS, PAIN, PLACE, edit, outcome, reads, save_table, table
from tests.support.hosting import eventually
from tests.support.screening import drawn
from tests.support.servers import HANG
from tests.support.sources import pubmed

pytestmark = pytest.mark.slow

RESULTS = f"""{PLACE}

| Outcome at 12 weeks | Zelvatrin (n = 50) | Placebo (n = 48) |
| --- | --- | --- |
{DEATHS}
{PAIN}"""


@pytest.fixture
def panel(serve_model):
    def reply(request):
        if request.fields != {"items"}:
            return reviewer(request)
        return HANG if server.hangs.is_set() and title(2) in request.prompt else reads(request)

    server = serve_model(reply)
    server.hangs = threading.Event()
    return server


class Pages:
    """A review of four included records, worked on as a browser without scripts would."""

    def __init__(self, client, **fields):
        rows = [(title(n), f"Abstract {n}", f"10.1000/r{n}") for n in range(1, 5)]
        self.client = client
        self.home = voted(client, uploaded(client, rows, exclude="Animal studies", **fields))
        self.id = self.home.rpartition("/")[2]

    def text(self, path):
        html = self.client.get(f"{self.home}/{path}").text
        return " ".join(unescape(re.sub("<[^>]+>", " ", html)).split())

    def post(self, path, status=303, **fields):
        reply = self.client.post(f"{self.home}/{path}", data=fields)
        assert reply.status_code == status, reply.text
        return unescape(reply.text)

    def wait(self):
        eventually(lambda: self.client.get(f"{self.home}/progress").status_code == 204)

    def upload(self, stage, *files, **fields):
        files = [("files", each) for each in files]
        reply = self.client.post(f"/screen/upload/{self.id}/{stage}", files=files, data=fields)
        self.wait()
        return reply

    def form(self, path):
        html = self.client.get(f"{self.home}/{path}").text
        inputs = re.findall(r'<input[^>]* name="(\w+)"[^>]* value="([^"]*)"', html)
        return {name: unescape(value) for name, value in inputs}

    def say(self, path, said, status=303, **typed):
        return self.post(path, status, **self.form(path) | {"said": said} | typed)

    def read(self, *files):
        self.upload("papers", *files)
        self.post("papers")
        self.wait()

    def extract(self):
        self.post("extraction", outcome="death\npain", field="country")
        self.post("extract")
        self.wait()

    def entry(self, study, question):
        html = self.client.get(f"{self.home}/extraction").text
        return re.search(rf'/(extraction/[\w-]+)">{study}: {question}<', html)[1]

    def flow(self):
        return drawn(self.client.get(f"{self.home}/prisma.svg").text)


def paper(number, text=RESULTS, name=None):
    return name or f"{number}.md", f"# {title(number)}\n\n{text}".encode()


@pytest.fixture
def pages(site, panel, serve_source):
    serve_source("pubmed", pubmed({}))
    return Pages(site(models=panel.models("a", "b")))


@pytest.fixture
def extracted(pages):
    pages.read(paper(1), paper(2))
    pages.say("papers/1", "save", study="Abe")
    pages.say("papers/2", "save", study="Brandt")
    pages.extract()
    return pages


def test_an_upload_says_what_is_matched_unmatched_and_missing_before_any_call(pages, panel):
    calls = len(panel.requests)
    pages.upload("papers", paper(1), paper(2, name="1.md"), paper(9), ("junk.pdf", b"junk"))
    pages.upload("papers", paper(1))
    text = pages.text("papers")
    assert "With a paper: 2, of which 0 from PubMed Central. Still to get: 2." in text
    assert "uploaded/1 (2).md" in text and "1 (3)" not in text
    assert "uploaded/9.md It has the DOI, PMID or title of no included record." in text
    assert "uploaded/junk.pdf" in text and "screenings" not in text
    assert "Still to do: 4 calls" in text and len(panel.requests) == calls


def test_a_later_stage_opens_once_the_screening_has_ended(site, panel, visit):
    released = threading.Event()
    panel.script = lambda request: released.wait(60) and reviewer(request)
    client = site(models=panel.models("a", "b"))
    home = uploaded(client, [(title(1), "Abstract", "10.1000/r1")])
    client.post(f"{home}/start")
    page = visit(client, f"{home}/papers")
    expect(page.locator("main")).to_contain_text("voting on titles and abstracts")
    released.set()
    expect(page.get_by_label("Papers")).to_be_visible()


def test_a_match_and_a_grouping_can_be_corrected(pages):
    pages.read(paper(1), paper(2), paper(3), paper(9))
    pages.say("papers/3", "save", file="/")
    pages.say("papers/4", "save", file="uploaded/9.md")
    pages.say("papers/2", "save", study=pages.form("papers/1")["study"])
    assert "A person said that it is not #3." in pages.text("papers")
    pages.post("papers")
    pages.wait()
    assert pages.flow().items() >= {
        ("Reports not retrieved", 1),
        ("Reports of included studies", 3),
        ("Studies included in review", 2),
    }


def test_an_exclusion_needs_a_reason_and_can_be_taken_back(pages):
    pages.read(paper(1), paper(2, MICE))
    assert f"Animal studies: {MICE}" in pages.text("papers")
    assert "Give a reason" in pages.say("papers/1", "exclude", 422)
    stale = pages.form("papers/1")
    pages.say("papers/1", "exclude", reason="Wrong dose", note="Asked the authors")
    assert pages.flow()["Wrong dose"] == 1
    assert "changed elsewhere" in pages.post("papers/1", 422, **stale, said="include")
    pages.post("papers/undo", steps="1")
    assert pages.flow()["Reports of included studies"] == 1
    assert pages.form("papers/1")["note"] == "Asked the authors"


def test_a_criterion_given_in_japanese_is_counted_with_the_same_one_in_english(pages):
    pages.read(paper(1), paper(2))
    pages.say("papers/1", "exclude", reason="Not met: Adults")
    pages.client.headers["accept-language"] = "ja"
    reason = pages.form("papers/1")["reason"]
    pages.say("papers/2", "exclude", reason=reason)
    del pages.client.headers["accept-language"]
    assert "Not met" not in reason and pages.flow()["Not met: Adults"] == 2


def test_a_stopped_extraction_resumes_with_only_what_is_left(pages, panel):
    pages.read(paper(1), paper(2))
    pages.post("extraction", outcome="death")
    panel.hangs.set()
    pages.post("extract")
    eventually(lambda: "12/50" in pages.text("extraction"))
    pages.post("stop")
    panel.hangs.clear()
    text = pages.text("extraction")
    assert "Still to do: 2 calls" in text and "terminal" not in text
    pages.post("extract")
    pages.wait()
    assert "Entries that a model has read: 2 of 2." in pages.text("extraction")


def test_what_cannot_be_extracted_or_true_is_refused_and_nothing_changes(extracted):
    pages, entry = extracted, extracted.entry("Abe", "death")
    assert "of “Outcomes” and “Fields”" in pages.post("extraction", 422, outcome=" \n")
    assert "intervention_events" in pages.say(entry, "confirm", 422, intervention_events="51")
    assert "has no row_id column" in pages.upload("extraction", ("a.csv", b"a,b\n1,2")).text
    assert "MH pools counts" in pages.post("pooling", 422, measure="MD", method="MH")
    assert "Confirmed: 0 of 6" in pages.text("extraction")


def test_only_confirmed_rows_of_included_reports_are_pooled(extracted):
    pages = extracted
    pages.say(pages.entry("Abe", "death"), "confirm")
    pages.post("pooling", measure="RR", method="MH")
    text = pages.text("pooling")
    assert "RR 0.58 (0.32 to 1.05)" in text and "Brandt · death: not confirmed" in text
    assert "Reports still to get or to decide: 2." in text and "pain" not in text
    pages.say(pages.entry("Brandt", "death"), "confirm", intervention_events="８")
    assert "from 2 studies of 196 people" in pages.text("pooling")
    pages.say("papers/2", "exclude", reason="Retracted")
    assert "from one study" in pages.text("pooling")
    assert "confirmed 1 of the 3 entries" in pages.text("methods.txt")
    pages.say("papers/2", "include")
    assert "8/50" in pages.text("pooling")


def test_a_reading_that_is_chosen_is_taken_whole(pages, panel):
    sizes = {"analysed": "25", "analysed_quote": "In all, 25 had every dose."}
    derived = outcome("events", DEATHS, {"percent": "24.0"}, {"events": "20"})
    printed = outcome("events", DEATHS, {"events": "12"} | sizes, {"events": "20"})
    pages.read(paper(1, f"{RESULTS}\n\n{sizes['analysed_quote']}"))
    pages.say("papers/1", "save", study="Abe")
    panel.script = lambda request: reads(
        request, death=derived if request.model == "a" else printed
    )
    pages.extract()
    for said, size in (("reading-1", "50"), ("reading-2", "25")):
        pages.say(entry := pages.entry("Abe", "death"), said)
        form = pages.form(entry)
        assert (form["intervention_events"], form["intervention_group_size"]) == ("12", size)
    assert "after correcting 0" in pages.text("methods.txt")


def test_a_long_list_has_pages(extracted, monkeypatch):
    monkeypatch.setattr("medmagi.servers.web.screening.extraction._PAGE", 4)
    first, second = extracted.text("extraction"), extracted.text("extraction?start=4")
    assert "1 to 4 of 6 Next" in first and "5 to 6 of 6 Previous" in second
    assert (first.count("To check"), second.count("To check")) == (4, 2)


def test_checking_reads_the_table_once_until_something_else_changes_it(
    extracted, panel, monkeypatch
):
    pages, read, entries = extracted, [], ExtractionTable.entries
    death, pain = pages.entry("Abe", "death"), pages.entry("Abe", "pain")
    monkeypatch.setattr(ExtractionTable, "entries", lambda self: read.append(1) or entries(self))
    pages.say(death, "confirm")
    pages.say(pain, "confirm")
    assert "Left to check: 4" in pages.text(death) and len(read) == 1
    medmagi.extract(review=pages.id, out="out.csv", models=panel.models("a", "b"))
    edit("Abe", "death", intervention_events="11")
    pages.text(death)
    medmagi.pool("out.csv", "RR", review=pages.id)
    assert pages.form(death)["intervention_events"] == "11"


def test_the_history_follows_the_confirmations(extracted, home, monkeypatch):
    monkeypatch.setattr("medmagi.servers.web.screening.workspace._SUMMARY_SECONDS", 0.05)
    with closing(Store(home)) as store:
        for n, name in enumerate(("death", "pain"), 1):
            extracted.say(extracted.entry("Abe", name), "confirm")
            eventually(lambda n=n: f"confirmed {n} of the 6" in store.result_json(extracted.id))


def test_the_paragraph_keeps_an_analysis_of_events_and_one_of_means(extracted):
    for name in ("death", "pain"):
        extracted.say(extracted.entry("Abe", name), "confirm")
    for measure in ("OR", "MD", "RR"):
        extracted.post("pooling", measure=measure, method="IV")
    measures = re.findall(r"The ([a-z ]+) was estimated", extracted.text("methods.txt"))
    assert measures == ["mean difference", "risk ratio"]


def edited(pages, rows, file=None):
    """A download, with these cells changed by (study, outcome). Another pair is a new row."""
    content = file[1] if file else pages.client.get(f"{pages.home}/extraction.xlsx").content
    book = openpyxl.load_workbook(io.BytesIO(content))
    sheet, saved = book.active, io.BytesIO()
    header = {cell.value: cell.column for cell in sheet[1]}
    for (study, named_as), cells in rows.items():
        named = {
            tuple(sheet.cell(n, header[name]).value for name in ("study", "outcome")): n
            for n in range(2, sheet.max_row + 1)
        }
        line = named.get((study, named_as), sheet.max_row + 1)
        for name, value in {"study": study, "outcome": named_as, **cells}.items():
            sheet.cell(1, header.setdefault(name, len(header) + 1), name)
            sheet.cell(line, header[name]).value = value
    book.save(saved)
    return "table.xlsx", saved.getvalue()


def test_edits_and_own_rows_come_back_from_excel_and_an_old_file_loses_nothing(extracted):
    pages, untouched = extracted, edited(extracted, {})
    sent = {"intervention_events": 3, "comparator_events": 9, "confirmed": "yes"}
    sent |= {"intervention_group_size": 30, "comparator_group_size": 31}
    mended = {"intervention_events": 13, "confirmed": "yes"}
    file = edited(pages, {("Abe", "death"): mended, ("Cho", "death"): sent})
    saved = time.time_ns() // 10**6
    pages.upload("extraction", file, saved=saved)
    pages.post("pooling", measure="RR", method="MH")
    assert "13/50" in pages.text("pooling")
    pages.say(pages.entry("Abe", "death"), "confirm", intervention_events="14")
    pages.upload("extraction", untouched)
    assert pages.upload("extraction", file, saved=saved).headers["location"].endswith("outdated=1")
    pages.upload("extraction", edited(pages, {}))
    text = pages.text("pooling")
    assert "14/50" in text and "Cho 3/30 9/31" in text
    assert "A person added rows of their own to the table (n = 1)." in text


SENT = {"intervention_events": 3, "intervention_group_size": 30, "confirmed": "yes"}
SENT |= {"comparator_events": 9, "comparator_group_size": 31}


def pooled(pages, measure="RR"):
    pages.post("pooling", measure=measure, method="IV")
    return pages.text("pooling")


@pytest.mark.parametrize("downloads_again", [False, True])
def test_an_own_row_that_is_renamed_is_pooled_once(extracted, downloads_again):
    pages, file = extracted, edited(extracted, {("Cho", "death"): SENT})
    pages.upload("extraction", file)
    older, rename = edited(pages, {}), {("Cho", "death"): {"study": "Cho 2020"}}
    pages.upload("extraction", edited(pages, rename, None if downloads_again else file))
    pages.upload("extraction", older)
    assert "Cho 2020 3/30" in pooled(pages) and "from one study" in pooled(pages)


def test_a_file_that_is_edited_again_is_taken_as_it_stands(extracted):
    pages, yes = extracted, {"confirmed": "yes"}
    smaller = {("Abe", "pain"): yes | {"intervention_group_size": 25}}
    file = edited(pages, {("Abe", "death"): yes | {"intervention_events": 13}} | smaller)
    pages.upload("extraction", file := edited(pages, {("Brandt", "death"): yes}, file))
    assert "Abe 13/50" in pooled(pages) and "Brandt 12/50" in pooled(pages)
    back = {("Abe", "death"): {"intervention_events": 12}, ("Brandt", "death"): {"confirmed": ""}}
    pages.upload("extraction", edited(pages, back, file))
    text = pooled(pages, "MD")
    assert "Abe 12/50" in text and "Brandt · death: not confirmed" in text
    assert "Abe 3.1 (1), 25" in text


def test_columns_added_in_excel_are_in_the_next_download(extracted):
    pages = extracted
    added = {("Abe", "death"): {"bias": "low"}, ("Cho", "death"): SENT | {"bias": "high"}}
    pages.upload("extraction", edited(pages, added))
    pages.say(pages.entry("Abe", "death"), "confirm")
    header, *rows = openpyxl.load_workbook(io.BytesIO(edited(pages, {})[1])).active.values
    shown = ("study", "intervention_events", "confirmed", "bias")
    assert [[row[header.index(name)] for name in shown] for row in rows[-2:]] == [
        ["Abe", 12, "yes", "low"],
        ["Cho", 3, "yes", "high"],
    ]
    assert header.count("bias") == 1


def test_the_commands_take_a_review_through_batch_files_to_a_plot(pages, panel, cli):
    pages.read(paper(1), paper(2))
    calls, table_of_review = len(panel.requests), ["out.csv", "--review", pages.id, "--json"]
    command = ["extract", "--outcome", "death", "--batch", "batch", "-m", panel.model("a")]
    assert cli(*command, "--out", *table_of_review).code == 0
    BatchService(reads, Path("batch"), random.Random(0), failing=0).run()
    done = cli(*command, "--out", *table_of_review).json
    assert (done["progress"]["done"], done["counts"]["unread"], len(panel.requests)) == (
        2,
        0,
        calls,
    )
    save_table([row | {"confirmed": "yes"} for row in table()])
    result = cli("pool", *table_of_review, "--measure", "RR", "--plot", "plot.svg").json
    assert result["outcomes"][0]["pooled"]["estimate"] == pytest.approx((12 / 50) / (20 / 48))
    save_table([*table(), SENT | {"study": "Cho", "outcome": "death"}])
    medmagi.pool("out.csv", "RR", review=pages.id)
    Path("out.csv").unlink()
    medmagi.extract(review=pages.id, out="out.csv", models=panel.models("a"))
    assert "from 3 studies" in pages.text("pooling") and "12/50" in Path("plot.svg").read_text()


def test_python_goes_on_with_the_same_review_and_gives_the_same_paragraph(extracted, panel, home):
    pages, calls = extracted, len(panel.requests)
    pages.say(pages.entry("Abe", "death"), "confirm")
    result = medmagi.extract(review=pages.id, out="out.csv", models=panel.models("a", "b"))
    assert (result.counts.entries, result.counts.confirmed, len(panel.requests)) == (6, 1, calls)
    assert result.methods == pages.text("methods.txt")
    edit("Brandt", "death", confirmed="yes")
    save_table([row for row in table() if row["study"] != "Abe"])
    pooled = medmagi.pool("out.csv", "RR", "MH", review=pages.id)
    assert pooled.outcomes[0].pooled.k == 2
    assert pooled.methods == pages.text("methods.txt")
    stages = ("Records were screened", "Full texts", "Data were extracted", "The risk ratio")
    assert all(each in pooled.methods for each in stages)

    screened = medmagi.screen(review=pages.id, out="screened.csv", models=panel.models("a", "b"))
    assert (screened.methods, screened.notes) == (pooled.methods, [])

    store = Store(home)
    assert [(run.id, run.kind) for run in store.runs()] == [(pages.id, "screen")]
    assert "The risk ratio" in store.result_json(pages.id)
    pages.post("delete")
    assert [store.execute(f"SELECT * FROM {name}") for name in ("items", "decisions")] == [[], []]
    assert list((home / "screenings").iterdir()) == []
    store.close()


def test_a_folder_that_a_command_names_later_gets_the_uploaded_papers(pages, panel):
    pages.read(paper(1))
    with pytest.raises(InputError, match="Say what to extract"):
        medmagi.extract(review=pages.id, out="out.csv", models=panel.models("a"))
    Path("mine").mkdir()
    Path("mine/2.md").write_bytes(paper(2)[1])
    options = {"review": pages.id, "models": panel.models("a", "b")}
    medmagi.screen(full_text="mine", out="screened.csv", **options)
    assert medmagi.extract(outcome="death", out="out.csv", **options).papers == 2
    assert "Entries that a model has read: 2 of 2." in pages.text("extraction")


@pytest.mark.parametrize("locale", ["en", "ja"])
def test_a_value_stands_beside_its_marked_page(pages, visit, screen, locale):
    write_pdf(Path("1.pdf"), f"# {title(1)}\nIt begins here.", f"It goes on.\n{PLACE}")
    pages.read(("1.pdf", Path("1.pdf").read_bytes()), paper(2), paper(3, MICE), paper(9))
    pages.say("papers/1", "save", study="Abe")
    pages.say("papers/2", "save", study="Brandt")
    pages.extract()
    pages.say(pages.entry("Brandt", "death"), "confirm")
    pages.post("pooling", measure="RR", method="MH")
    page = visit(
        pages.client, f"{pages.home}/{pages.entry('Abe', 'country')}", locale=locale, **screen
    )
    expect(page.locator(".cells input")).to_have_value("Norway")
    image = page.locator(".paper [data-mark] img")
    assert "page=2" in image.get_attribute("src")
    assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    assert (
        pages.client.get(f"{pages.home}/papers/1/paper.pdf").content == Path("1.pdf").read_bytes()
    )
    assert_accessible(page)
    others = ("papers", "papers/3", "papers/4", "extraction", "pooling")
    for path in (*others, pages.entry("Brandt", "pain")):
        page.goto(f"{pages.home}/{path}")
        assert_accessible(page)


def test_open_papers_are_fetched_through_the_page(pages, serve_source, site, panel):
    serve_source("pubmed", open_access([2, 3]))
    pages.client = site(models=panel.models("a", "b"))
    pages.read(paper(1))
    assert "With a paper: 3, of which 2 from PubMed Central" in pages.text("papers")
    assert (pages.flow()["Reports excluded"], pages.flow()["Reports not retrieved"]) == (2, 1)
    assert "2 came from PubMed Central" in pages.text("methods.txt")


def test_an_uploaded_paper_can_be_removed_and_comes_back_with_its_votes(pages, panel, home, visit):
    pages.read(paper(1), paper(2, MICE))
    pages.say("papers/2", "note", note="The wrong file")
    page, calls = visit(pages.client, f"{pages.home}/papers"), len(panel.requests)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Remove an uploaded file").click()
    assert_accessible(page)
    page.get_by_role("button", name="Remove: uploaded/2.md").click()
    expect(page.locator("main")).to_contain_text("Still to get: 3")
    pages.post("remove-paper", name="uploaded/../../setup.json")
    assert [path.name for path in home.rglob("*.md")] == ["1.md"]
    assert MICE not in pages.text("papers/2") and pages.flow()["Reports excluded"] == 0
    pages.upload("papers", paper(2, MICE))
    assert (pages.flow()["Reports excluded"], len(panel.requests)) == (1, calls)
    assert pages.form("papers/2")["note"] == "The wrong file"


def test_a_lone_models_votes_on_papers_are_the_same_in_both_languages(site, panel, serve_source):
    serve_source("pubmed", pubmed({}))
    pages = Pages(site(models=panel.models("a")), models=["a"])
    pages.read(paper(1))
    pages.client.headers["accept-language"] = "ja"
    pages.upload("papers")
    pages.client.headers["accept-language"] = "en"
    assert "voted on 1 of 1 papers" in pages.text("papers")


def test_a_report_decided_on_the_web_after_its_workbook_was_saved_stays_so(pages, panel):
    pages.read(paper(1), paper(2))
    same = {"review": pages.id, "out": "out.csv", "models": panel.models("a", "b")}
    sheet = medmagi.screen(**same).full_text.sheet
    book = openpyxl.load_workbook(sheet)
    names = [cell.value for cell in book.active[1]]
    for row in (2, 3):
        for name, typed in {
            "human_full_text": "exclude",
            "reason": "No",
            "human_note": "x",
        }.items():
            book.active.cell(row, names.index(name) + 1, typed)
    book.save(sheet)
    pages.say("papers/1", "include", note="Read again")
    result = medmagi.screen(**same)
    assert [report.decision for report in result.full_text.reports[:2]] == ["include", "exclude"]
    assert pages.form("papers/1")["note"] == "Read again | x"
    assert any("not taken" in note for note in result.notes)


def test_the_list_of_papers_shows_a_persons_decisions(pages):
    pages.read(paper(1))
    pages.say("papers/1", "include")
    pages.say("papers/2", "exclude", reason="Read in print")
    assert "You: Include" in pages.text("papers") and "You: Exclude" in pages.text("papers")
