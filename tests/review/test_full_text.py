import json
import random
import re
from pathlib import Path

import openpyxl
import pytest

import medmagi
from medmagi.errors import InputError
from medmagi.review.full_text.sheet import included_papers
from tests.support.batch_service import BatchService, calls_in
from tests.support.documents import write_docx, write_pdf
from tests.support.extraction import reads
from tests.support.screening import CRITERIA, drawn, model_flags, save, shown, written
from tests.support.servers import refusal

pytestmark = pytest.mark.slow

SHEET = "out-full-text.xlsx"
ADULTS = "We randomised two hundred adults to the drug or to placebo."
MICE = "All of the experiments were done in twelve laboratory mice."
FILLER = "Nothing of note was seen at visit {} of the long schedule of visits."


def title(number):
    return f"Effect of remedy number {number} on recovery from illness"


def reviewer(request):
    """A paper may list the votes of the models a and b. Otherwise mice rule it out."""
    text = request.prompt
    if "notes" in request.fields:
        found = re.findall(r"[^\n.]*(?:mice|adults|NCT\d+)[^\n.]*\.", text.split("</record>")[1])
        return {"notes": [{"quote": each, "shows": "who"} for each in found]}
    if "registrations" not in request.fields:
        return {"vote": "no" if "Irrelevant" in text else "yes", "criterion": "Adults"}
    told = re.search(r"Votes: (\w+) (\w+)", text)
    vote = told["ab".index(request.model) + 1] if told else "exclude" if MICE in text else "include"
    if vote == "fail":
        return refusal(500, "down")
    return {
        "registrations": re.findall(r"registered as ([^.]+)\.", text),
        "quote": "The study was done in forty wild geese on a lake." if vote == "invent" else MICE,
        "reason": "It says so.",
        "criterion": "my own taste" if vote == "stray" else "animal studies",
        "vote": "exclude" if vote in ("invent", "stray") else vote,
    }


@pytest.fixture
def panel(serve_model):
    return serve_model(reviewer)


@pytest.fixture
def run(panel):
    Path("papers").mkdir()
    records(4)

    def screen(**options):
        usual = {"out": "out.csv", "models": panel.models("a", "b"), "full_text": "papers"}
        return medmagi.screen("in.csv", **{**CRITERIA, **usual, "retries": 0, **options})

    return screen


def records(count):
    rows = [(title(n), f"Abstract {n}", f"10.1000/r{n}") for n in range(1, count + 1)]
    save([*rows, ("Irrelevant", "Nothing", "")])


def paper(number, *sentences, name=None):
    text = "\n\n".join([title(number), *sentences])
    Path("papers", name or f"file{number}.txt").write_text(text, "utf-8")


def readings(panel):
    return [request for request in panel.requests if request.fields & {"registrations", "notes"}]


def decisions(result):
    return [report.doubt or report.decision for report in result.full_text.reports]


def column(name):
    header, *rows = openpyxl.load_workbook(SHEET).active.values
    return [row[header.index(name)] for row in rows]


def type_in(number, **cells):
    book = openpyxl.load_workbook(SHEET)
    header = [cell.value for cell in book.active[1]]
    for name, value in cells.items():
        book.active.cell(number + 1, header.index(name) + 1).value = value
    book.save(SHEET)


def test_papers_of_any_name_and_format_take_prisma_to_its_last_box(run):
    write_pdf(Path("papers/download (3).pdf"), f"# {title(1)}\n{ADULTS}")
    write_docx(Path("papers/x.docx"), title(2), MICE)
    paper(3, "Votes: include unsure.", name="10.1000_r4.txt")
    paper(9, ADULTS, name="other.txt")
    result = run(prisma="flow.svg")
    assert decisions(result) == ["include", "exclude", "split", "not retrieved"]
    assert (column("reason")[1], column("passage")[1]) == ("Animal studies", MICE)
    assert drawn(Path("flow.svg").read_text()).items() >= {
        ("Reports sought for retrieval", 4),
        ("Reports not retrieved", 1),
        ("Reports assessed for eligibility", 3),
        ("Reports excluded", 1),
        ("Animal studies", 1),
        ("Awaiting a person's decision", 1),
        ("Studies included in review", 1),
        ("Reports of included studies", 1),
    }
    assert list(result.full_text.unused) == ["other.txt"]
    assert f"{title(4)} https://doi.org/10.1000/r4" in shown(result)
    assert "could not be fetched" in shown(result)
    assert "No full-text decision was made by a person." in result.methods
    assert result.full_text.included_papers == [Path("papers/download (3).pdf").resolve()]
    assert list(included_papers(Path(SHEET))) == [Path("papers/download (3).pdf")]


@pytest.mark.parametrize(
    ("votes", "doubt"),
    [
        ("exclude invent", "no_passage"),
        ("exclude stray", "no_passage"),
        ("lacks lacks", "lacks"),
        ("exclude lacks", "lacks"),
        ("exclude fail", "failed"),
        ("exclude include", "split"),
    ],
)
def test_an_unproved_exclusion_goes_to_a_person(run, votes, doubt):
    paper(1, MICE, f"Votes: {votes}.")
    assert decisions(run())[0] == doubt


def test_a_paper_with_an_unread_table_is_not_excluded(run):
    paper(1, MICE, "[unread: picture of a table]")
    assert decisions(run())[0] == "not_whole"


def test_failed_calls_are_not_described_as_reading(run):
    paper(1, "Votes: fail fail.")
    result = run()
    assert result.failed and "voted on the text" not in result.methods
    assert (result.flow.reports.assessed, result.flow.reports.not_read) == (0, 1)


@pytest.mark.parametrize("is_known", [True, False])
def test_a_long_paper_is_read_whole_in_parts(run, panel, is_known):
    sentences = [*map(FILLER.format, range(400)), MICE]
    paper(1, *sentences)
    too_long = refusal(400, "This model's maximum context length is 3000 tokens.")
    panel.script = lambda request: too_long if len(request.prompt) > 12_000 else reviewer(request)
    options = {model: {"context_tokens": 3000} for model in panel.models("a", "b")}
    assert decisions(run(model_options=options if is_known else {}))[0] == "exclude"
    for model in "ab":
        fitted = (r.prompt for r in readings(panel) if r.model == model and len(r.prompt) <= 12_000)
        read = "\n".join(fitted)
        assert all(sentence in read for sentence in sentences)


def test_the_methods_say_which_papers_were_voted_on_from_notes(run):
    paper(1, *map(FILLER.format, range(1200)), ADULTS)
    paper(2, ADULTS)
    assert "Long reports (n = 1) were read in parts" in run().methods


def test_a_part_that_fails_leaves_the_paper_to_a_person(run, panel):
    paper(1, MICE, *map(FILLER.format, range(1200)))
    lost = FILLER.format(1199)
    panel.script = lambda request: (
        refusal(500, "x") if lost in request.prompt else reviewer(request)
    )
    assert decisions(run())[0] == "failed"
    panel.script = reviewer
    assert decisions(run())[0] == "exclude"


def test_running_again_reads_only_new_papers(run, panel):
    paper(1, ADULTS)
    run(max_calls=100)
    Path("papers/file1.txt").rename("papers/renamed.txt")
    paper(2, MICE)
    result = run()
    assert decisions(result)[:2] == ["include", "exclude"]
    assert (result.usage.calls, result.usage.cached_calls, len(readings(panel))) == (2, 0, 4)


def test_a_cap_stops_the_reading_and_the_next_run_goes_on(run, panel):
    for number in range(1, 5):
        paper(number, ADULTS)
    assert run(max_calls=13).failed
    assert len(panel.requests) == 13
    assert decisions(run()) == ["include"] * 4
    assert len(readings(panel)) == 8


def test_batch_files_carry_every_part_in_one_round(run, panel, tmp_path):
    paper(1, ADULTS)
    paper(2, *map(FILLER.format, range(1200)), MICE)
    service, rounds = BatchService(reviewer, tmp_path / "b", random.Random(0), failing=0), []
    while (result := run(batch="b")).failed and len(rounds) < 5:
        rounds.append(len(calls_in(tmp_path / "b")))
        service.run()
    assert (rounds, panel.requests) == ([10, 6, 2], [])
    assert decisions(result)[:2] == ["include", "exclude"]


def test_a_persons_decisions_come_back_and_stay_apart(run):
    paper(1, ADULTS)
    paper(2, MICE)
    paper(3, MICE, "Votes: lacks lacks.")
    run()
    type_in(1, human_full_text="Exclude", reason="Wrong dose")
    type_in(2, full_text_decision="採用")
    type_in(3, human_full_text=0)
    assert [path.name for path in included_papers(Path(SHEET))] == ["file2.txt"]
    for options in ({}, {"full_text": None}, {"save": False}):
        result = run(**options)
        assert decisions(result) == ["exclude", "include", "exclude", "not retrieved"]
        assert result.flow.reports.reasons == {"Wrong dose": 1, "Animal studies": 1}
        assert "assessed 3 of the reports and overruled the models on 2" in result.methods
        assert (result.human, written("decision")[:4]) == (None, ["include"] * 4)
    type_in(1, human_full_text=None)
    type_in(2, full_text_decision="exclude")
    result = run()
    assert decisions(result)[:2] == ["include", "exclude"]
    assert [report.by_person for report in result.full_text.reports[:2]] == [False, True]


def test_sorted_rows_and_added_columns_change_no_decision(run):
    paper(1, ADULTS)
    paper(2, MICE)
    run()
    header, *rows = openpyxl.load_workbook(SHEET).active.values
    book = openpyxl.Workbook()
    for row in [("My review",), (), (*header, "Study"), *((*row, "mine") for row in rows[::-1])]:
        book.active.append(row)
    book.save(SHEET)
    result = run()
    assert (decisions(result)[:2], result.full_text.regrouped) == (["include", "exclude"], 0)
    assert column("Study") == ["mine"] * 4


def test_an_old_workbook_undoes_nothing(run):
    paper(1, ADULTS)
    run()
    old = Path(SHEET).read_bytes()
    type_in(1, human_full_text="exclude")
    run()
    Path(SHEET).write_bytes(old)
    assert decisions(run())[0] == "exclude"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"human_full_text": "wrong dose"}, "not understood"),
        ({"human_full_text": "exclude", "row_id": None}, "row_id"),
        ({"human_full_text": "exclude", "full_text_decision": "review"}, "differ"),
        ({"file": "../in.csv"}, "has no file"),
    ],
)
def test_a_row_that_is_not_understood_is_named_and_left(run, cells, cause):
    paper(1, ADULTS)
    run()
    type_in(1, **cells)
    typed = Path(SHEET).read_bytes()
    with pytest.raises(InputError, match=f"line 2.*{cause}"):
        run()
    assert Path(SHEET).read_bytes() == typed


def test_the_workbook_is_no_file_of_decisions_on_abstracts(run):
    run()
    type_in(1, human_full_text="exclude")
    with pytest.raises(InputError, match="no decision column"):
        run(decisions=SHEET)


def test_a_person_says_which_file_is_a_records(run, panel):
    paper(1, ADULTS, name="one.txt")
    paper(1, MICE, name="two.txt")
    paper(8, MICE, name="translated.txt")
    result = run()
    assert (decisions(result)[:2], readings(panel)) == (["several_files", "not retrieved"], [])
    assert len(result.full_text.unused) == 3
    type_in(1, file="one.txt")
    type_in(2, file="papers\\translated.txt")
    result = run()
    assert decisions(result)[:2] == ["include", "exclude"]
    assert result.full_text.unused == {"two.txt": "#1 is read from one.txt."}


def test_reports_of_one_trial_are_one_study_unless_a_person_says_otherwise(run):
    paper(1, "It was registered as NCT 01234567 and ISRCTN12345678.")
    paper(2, "It was registered as ISRCTN12345678.")
    paper(3, "It was registered as NCT07654321.", "An earlier trial was NCT01234567.")
    paper(4, ADULTS)
    result = run()
    assert (result.flow.reports.included, result.flow.reports.studies) == (4, 3)
    assert column("study")[:3] == ["ISRCTN12345678", "ISRCTN12345678", "NCT07654321"]
    type_in(3, study=column("study")[3])
    assert run().flow.reports.studies == 2
    type_in(2, study="The extension")
    assert run().flow.reports.studies == 3


def test_reports_that_a_person_joined_stay_so_once_a_number_is_read(run):
    paper(1, ADULTS)
    run()
    type_in(1, study=column("study")[1])
    paper(2, "It was registered as NCT07654321.")
    assert run().flow.reports.studies == 1


def open_access(numbers, failing=()):
    """NCBI, with a paper on mice in PubMed Central for each of these records."""

    def record(n):
        ids = f'<ArticleId IdType="doi">10.1000/r{n}</ArticleId><ArticleId IdType="pmc">PMC{n}'
        return (
            f"<PubmedArticle><MedlineCitation><PMID>{n}</PMID><Article><ArticleTitle>T"
            f"</ArticleTitle></Article></MedlineCitation><PubmedData><ArticleIdList>{ids}"
            "</ArticleId></ArticleIdList></PubmedData></PubmedArticle>"
        )

    def reply(request):
        if "esearch" in request.path:
            found = [str(n) for n in numbers if f'r{n}"' in request.params["term"]]
            return json.dumps({"esearchresult": {"count": len(found), "idlist": found}})
        n = request.params["id"]
        if request.params["db"] != "pmc":
            return f"<PubmedArticleSet>{''.join(map(record, n.split(',')))}</PubmedArticleSet>"
        if n in failing:
            return refusal(500, "down")
        return (
            f'<pmc-articleset><article><front><article-meta><article-id pub-id-type="pmc">{n}'
            f'</article-id><article-id pub-id-type="doi">10.1000/R{n}</article-id></article-meta>'
            f"</front><body><p>{MICE}</p></body></article></pmc-articleset>"
        )

    return reply


def test_open_papers_are_fetched_once(run, serve_source):
    server = serve_source("pubmed", open_access([2]))
    run()
    result = run()
    assert decisions(result)[:2] == ["not retrieved", "exclude"]
    assert (column("file")[1], result.full_text.fetched) == ("papers/pmc/PMC2.xml", 1)
    assert sum(request.params["db"] == "pmc" for request in server.requests) == 1
    assert "could not be fetched" not in shown(result)


def test_extract_takes_the_included_papers_under_their_studies(run, serve_model):
    paper(1, "It was registered as NCT07654321.")
    paper(2, MICE)
    run()
    reader = serve_model(reads)
    medmagi.extract(SHEET, out="table.csv", field="Country", models=[reader.model()])
    assert written("study", "table.csv") == ["NCT07654321"]


def test_files_that_hold_no_paper_are_named(run):
    Path("papers/broken.pdf").write_bytes(b"%PDF-1.4")
    Path("papers/one.ris").write_text(f"TY  - JOUR\nTI  - {title(1)}\nAB  - {MICE}\nER  - \n")
    result = run()
    assert decisions(result) == ["not retrieved"] * 4
    assert "Download it again" in result.full_text.unused["broken.pdf"]
    assert result.full_text.unused["one.ris"] == "It holds only an abstract."


@pytest.mark.parametrize("options", [{"full_text": "nowhere"}, {"sample": 2}])
def test_bad_input_costs_no_call(run, panel, options):
    with pytest.raises(InputError, match=r"no folder|pilot"):
        run(**options)
    assert not panel.requests


@pytest.mark.parametrize("context", [None, 4096])
def test_the_estimate_counts_the_calls_of_a_paper_that_is_read_in_parts(run, panel, cli, context):
    run()
    paper(1, *map(FILLER.format, range(1200)), ADULTS)
    paper(2, ADULTS)
    flags = ["--include", CRITERIA["include"], "--exclude", CRITERIA["exclude"], "--out", "out.csv"]
    flags += model_flags(panel)
    Path("medmagi.toml").write_text(f"context_tokens = {context}" if context else "")
    estimate = cli("screen", "in.csv", *flags, "--full-text", "papers", "--estimate", "--json").json
    panel.requests.clear()
    run()
    made = sum("vote" not in r.fields or "registrations" in r.fields for r in panel.requests)
    assert made >= 8 and made * 0.8 <= estimate["full_text"]["least_calls"] <= made * 1.2


@pytest.mark.parametrize(
    ("failing", "asked", "fetched"), [({"1", "3"}, 8, 6), (set("12345678"), 5, 0)]
)
def test_a_failed_fetch_costs_only_its_own_paper(run, serve_source, failing, asked, fetched):
    records(8)
    server = serve_source("pubmed", open_access(range(1, 9), failing))
    result = run()
    assert sum(request.params["db"] == "pmc" for request in server.requests) == asked
    assert result.full_text.fetched == fetched and "could not be fetched" in shown(result)
