"""`extract` from papers to a table, and a person's edits on their way back."""

import json
import random
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest

import medmagi
from medmagi import InputError
from medmagi.review.extraction.table import ExtractionTable
from medmagi.store import Store
from tests.support.batch_service import BatchService, calls_in
from tests.support.documents import write_pdf
from tests.support.extraction import (
    DEATHS,
    PLACE,
    TRIAL,
    asked_in,
    edit,
    outcome,
    reads,
    row,
    save_table,
    save_trials,
    table,
)
from tests.support.servers import Response

pytestmark = pytest.mark.slow

COUNTS = [f"{arm}_{n}" for arm in ("intervention", "comparator") for n in ("events", "group_size")]
SWAPPED = outcome("events", DEATHS, {"events": "20"}, {"events": "12"})


@pytest.fixture
def server(serve_model):
    return serve_model(reads)


@pytest.fixture
def extract(server):
    save_trials("Abe", "Berg")

    def run(papers="papers", models="ab", **options):
        usual = {"out": "out.csv", "outcome": ["death", "pain"], "retries": 0}
        return medmagi.extract(papers, models=server.models(*models), **usual | options)

    return run


@pytest.fixture
def stored(home):
    with closing(Store(home)) as store:
        yield lambda: ExtractionTable.named(store, ["extract", Path("out.csv").resolve()])


def counts(study="Abe"):
    return [row(study, "death")[name] for name in COUNTS]


def test_a_row_for_each_study_and_outcome_has_its_numbers_and_their_source(extract, server):
    result = extract(outcome=["death", "pain", "stroke"], field="country", comparator="placebo")
    death, pain = row("Abe", "death"), row("Berg", "pain")
    assert counts() == ["12", "50", "20", "48"] and DEATHS in death["quotations"]
    assert [death[n] for n in ("time_point", "models", "confirmed")] == ["12 weeks", "agree", ""]
    assert (pain["intervention_standard_deviation"], pain["value_type"]) == ("1.4142", "final")
    assert "standard error 0.2 × √50" in pain["derived"]
    assert row("Abe", "stroke")["status"] == "not reported"
    assert pain["country"] == "Norway" and PLACE in pain["country: source"]
    assert len(server.requests) == 4
    assert all(
        DEATHS in each.prompt and "Comparator: placebo" in each.prompt for each in server.requests
    )
    assert "No person has confirmed any of the entries (n = 8)" in result.methods


def test_disagreements_come_first_and_show_each_reading(extract, server):
    def script(request):
        is_wrong = request.model == "a" and "Berg" in request.prompt
        return reads(request, death=SWAPPED if is_wrong else None)

    server.script = script
    result = extract(models="abc")
    first = table()[0]
    assert (first["study"], first["outcome"], first["models"]) == ("Berg", "death", "differ")
    assert counts("Berg") == ["12", "50", "20", "48"]
    assert "a: 20/50 v 12/48 (12 weeks)" in first["check"]
    assert (result.counts.differ, result.to_check[0].study) == (1, "Berg")


@pytest.mark.parametrize("reply", [Response("Oops", 500), "I cannot help."])
def test_a_failed_call_is_not_taken_for_not_reported_and_is_asked_again(extract, server, reply):
    server.script = lambda request: reply
    assert extract().failed
    assert {each["status"] for each in table()} == {"failed"}
    server.script = reads
    assert not extract().failed and row("Abe", "death")["status"] == "found"


def test_an_item_that_the_model_skips_is_asked_for_alone(extract, server):
    server.script = lambda request: {"items": reads(request)["items"][:1]}
    extract("papers/Abe.md", models="a")
    assert list(map(asked_in, server.requests)) == [["death", "pain"], ["pain"]]
    assert row("Abe", "pain")["status"] == "found"


@pytest.mark.parametrize("fails", [False, True])
def test_a_long_paper_is_read_in_parts_and_all_of_them_count(extract, server, fails):
    filler = "".join(f"Ward {n} took part in the trial for a year. " for n in range(400))
    Path("long.md").write_text(f"# Long\n\n{filler}\n\n{TRIAL}", "utf-8")

    def script(request):
        if fails and "Ward 0 " in request.prompt:
            return Response("Oops", 500)
        return reads(request, death=None if DEATHS in request.prompt else {"reported": "no"})

    server.script = script
    extract("long.md", models="a", outcome=["death", "stroke"], context_tokens=4000)
    sent = " ".join(each.prompt for each in server.requests)
    assert len(server.requests) > 1 and all(f"Ward {n} " in sent for n in range(400))
    expected = {"failed"} if fails else {"found", "not reported"}
    assert {each["status"] for each in table()} == expected


def test_a_paper_that_the_server_refuses_as_too_long_is_read_in_halves(extract, server):
    filler = "".join(f"Ward {n} took part in the trial for a year. " for n in range(200))
    Path("long.md").write_text(f"# Long\n\n{filler}\n\n{TRIAL}", "utf-8")
    too_long = Response({"error": {"message": "maximum context length exceeded"}}, 400)

    def script(request):
        if "Ward 0 " in request.prompt and DEATHS in request.prompt:
            return too_long
        return reads(request, death=None if DEATHS in request.prompt else {"reported": "no"})

    server.script = script
    extract("long.md", models="a", outcome="death")
    assert counts("long") == ["12", "50", "20", "48"]
    server.script = lambda request: too_long
    assert extract("papers/Abe.md", models="a").failed


def test_a_value_in_a_pdf_has_its_page_and_its_place(extract, server, stored):
    sentence = "In all, 12 of 50 on zelvatrin and 20 of 48 on placebo died."
    write_pdf(Path("trial.pdf"), PLACE, sentence)
    notes = outcome("events", sentence, {"events": "12"}, {"events": "20"})
    server.script = lambda request: reads(request, death=notes)
    extract("trial.pdf", outcome="death")
    assert row("trial", "death")["pages"] == "2"
    [entry] = stored().entries()
    place = entry.values["comparator_events"].quotation
    assert stored().document(entry.paper.key).text[place.start : place.end] == sentence


def test_only_confirmed_rows_are_pooled(extract):
    save_trials("Cruz")
    extract()
    edit("Abe", "death", confirmed="Yes")
    edit("Berg", "death", confirmed="x", intervention_events="１０")
    for _ in range(2):
        [pooled] = medmagi.pool("out.csv", measure="RR", method="MH").outcomes
        assert len(pooled.studies) == 2
        assert pooled.pooled.estimate == pytest.approx((22 / 100) / (40 / 96))
        result = extract()
    assert "confirmed 2 of the 6 entries" in result.methods and "correcting 1" in result.methods


def test_edits_survive_more_papers_outcomes_and_models_which_alone_are_paid_for(extract, server):
    first = extract(outcome="death", models="a")
    edit(
        "Abe", "death", confirmed="yes", comparator_events="21", human_note="see erratum", mine="7"
    )
    edit("Berg", "death", intervention_group_size="49", study="Berg 2020")
    save_trials("Cruz")
    server.requests.clear()
    assert extract(models="a").run_id == first.run_id
    assert sorted(map(asked_in, server.requests)) == [["death", "pain"], ["pain"], ["pain"]]
    server.script = lambda request: reads(request, death=SWAPPED)
    extract(models="bc", restart=True)
    abe = row("Abe", "death")
    assert counts() == ["12", "50", "21", "48"] and counts("Cruz") == ["20", "50", "12", "48"]
    assert [abe[n] for n in ("status", "human_note", "mine")] == ["corrected", "see erratum", "7"]
    assert (
        "comparator_events: typed by a person" in abe["quotations"] and DEATHS in abe["quotations"]
    )
    assert counts("Berg 2020") == ["12", "49", "20", "48"]
    assert [row("Berg 2020", "death")[n] for n in ("status", "confirmed")] == ["edited", ""]


def test_a_derived_value_follows_a_corrected_group_size_unless_it_is_corrected_too(extract):
    extract()
    sizes = {"intervention_group_size": "25", "comparator_group_size": "25"}
    edit("Abe", "pain", confirmed="yes", comparator_standard_deviation="2", **sizes)
    for _ in range(2):
        extract()
        pain = row("Abe", "pain")
        assert pain["derived"] == "intervention_standard_deviation: standard error 0.2 × √25 = 1"
        assert pain["intervention_standard_deviation"] == "1"
        assert pain["comparator_standard_deviation"] == "2"


def test_pooling_the_file_at_once_gives_what_the_next_run_would(extract, server):
    shares = outcome("events", DEATHS, {"percent": "24.0"}, {"percent": "41.7"})
    server.script = lambda request: reads(request, death=shares)
    extract()
    edit("Abe", "pain", confirmed="yes", intervention_group_size="25")
    edit(
        "Berg",
        "pain",
        confirmed="yes",
        comparator_group_size="9",
        comparator_standard_deviation="2",
    )
    edit("Abe", "death", confirmed="yes", intervention_group_size="25")
    edit("Berg", "death", confirmed="yes", intervention_group_size="49")
    said = []
    for _ in range(2):
        means, events = medmagi.pool("out.csv", "MD"), medmagi.pool("out.csv", "RR")
        assert [list(each.numbers.values()) for each in means.outcomes[0].studies] == [
            [3.1, 1, 25, 4.5, 2.0785, 48],
            [3.1, 1.4142, 50, 4.5, 2, 9],
        ]
        assert [list(each.numbers.values()) for each in events.outcomes[0].studies] == [
            [6, 25, 20, 48]
        ]
        said += [*means.outcomes[0].notes, *(each.reason for each in events.left_out)]
        extract()
    assert "No count out of 49 is 24.0%. Check the group size." in said
    assert any("follows the corrected group size: standard error 0.2 × √25" in s for s in said)
    assert "24.0% of 25 = 6" in row("Abe", "death")["derived"]


def test_a_row_of_ones_own_is_pooled_as_typed_even_if_it_was_copied(extract):
    extract()
    half = {"row_id": "", "study": "Abe B", "confirmed": "yes", "comparator_group_size": "24"}
    save_table([row("Abe", "pain") | half])
    [study] = medmagi.pool("out.csv", "MD").outcomes[0].studies
    assert study.numbers["comparator_standard_deviation"] == 2.0785


def reword(**headers):
    save_table([{headers.get(name, name): cell for name, cell in r.items()} for r in table()])


def test_reworded_headers_are_read_and_kept(extract):
    extract()
    edit("Abe", "death", confirmed="yes", intervention_events="11")
    reword(confirmed="Confirmed?", intervention_events="Treatment events", study="Study name")
    header = list(table()[0])
    for _ in range(2):
        assert extract().counts.corrected == 1
        assert list(table()[0]) == header and table()[-1]["Treatment events"] == "11"
    assert medmagi.pool("out.csv", "RR").outcomes[0].studies[0].numbers["intervention_events"] == 11


@pytest.mark.parametrize("name", ["confirmed", "intervention_events", "row_id"])
def test_a_header_that_is_not_understood_stops_it_before_an_edit_is_lost(extract, name):
    extract()
    edit("Abe", "death", confirmed="yes", intervention_events="11" if name != "confirmed" else "12")
    reword(**{name: "KM"})
    with pytest.raises(InputError, match=f"no {name} column"):
        extract()
    with pytest.raises(InputError, match=f"no {name} column"):
        medmagi.pool("out.csv", "RR")


def test_derived_numbers_are_not_pooled_without_the_column_that_checks_them(extract):
    extract()
    edit("Abe", "pain", confirmed="yes", intervention_group_size="25")
    reword(as_written="")
    with pytest.raises(InputError, match="no as_written column"):
        medmagi.pool("out.csv", "MD")
    extract()
    assert 1 in medmagi.pool("out.csv", "MD").outcomes[0].studies[0].numbers.values()


@pytest.mark.parametrize("save", [True, False])
def test_a_renamed_outcome_stays_apart_and_added_cells_stay_with_their_rows(extract, save):
    extract(save=save)
    edit("Abe", "pain", bias="low")
    edit("Abe", "death", confirmed="yes", outcome="early death", study="Abe 2020")
    edit("Berg", "death", confirmed="yes")
    save_table([*table(), *({"study": s, "outcome": "death", "bias": s} for s in ("Cho", "Diaz"))])
    for _ in range(2):
        extract(save=save)
        assert [o.name for o in medmagi.pool("out.csv", "RR").outcomes] == ["early death", "death"]
        assert [r["bias"] for r in table()] == ["low", "", "", "", "Cho", "Diaz"]


@pytest.mark.parametrize(
    "oddly",
    [
        lambda items: f"```json\n{json.dumps(items)}\n```",
        lambda items: {"items": [each | {"reported": True, "legend": None} for each in items]},
        lambda items: {"items": [each | {"summary": "n/N"} for each in items]},
    ],
)
def test_a_reply_in_another_shape_is_read(extract, server, oddly):
    server.script = lambda request: oddly(reads(request)["items"])
    extract(models="a")
    assert counts() == ["12", "50", "20", "48"] and row("Abe", "pain")["status"] == "found"


def test_two_files_of_one_retracted_paper_are_named(extract):
    for name in ("Abe", "Berg"):
        front = "---\ndoi: 10.5555/one\nretracted: true\n---\n"
        Path(f"papers/{name}.md").write_text(front + TRIAL.format(name=name), "utf-8")
    assert "2 of the files have the DOI 10.5555/one" in extract().notes[0]
    assert "retracted" in row("Abe", "death")["check"]


def test_what_is_confirmed_is_what_the_person_saw(extract, server):
    extract(models="a")
    edit("Abe", "death", confirmed="yes")
    edit("Berg", "death", human_note="a note pins no value")
    extract(models="a")
    server.script = lambda request: reads(request, death=SWAPPED)
    extract(models="abc")
    assert counts() == ["12", "50", "20", "48"] and counts("Berg") == ["20", "50", "12", "48"]
    assert row("Abe", "death")["status"] == "confirmed"
    edit("Abe", "death", confirmed="")
    extract(models="abc")
    assert [row("Abe", "death")[n] for n in ("confirmed", "models")] == ["", "differ"]


@pytest.mark.parametrize("options", [{}, {"restart": True}, {"save": False}])
def test_a_confirmed_row_stays_when_its_paper_or_outcome_is_not_named(extract, options):
    extract(field="country", **options)
    edit("Abe", "death", **{"confirmed": "yes", "country: confirmed": "yes"})
    for _ in range(2):
        extract("papers/Berg.md", outcome="pain", **options)
        assert [(r["study"], r["outcome"]) for r in table()] == [("Berg", "pain"), ("Abe", "death")]
        assert counts() == ["12", "50", "20", "48"] and row("Abe", "death")["country"] == "Norway"


def test_a_confirmation_holds_for_its_comparison_and_its_text_alone(extract):
    extract(outcome="death")
    edit("Abe", "death", confirmed="yes")
    Path("papers/Abe.md").rename("papers/Abe 2019.md")
    extract(outcome="death")
    assert row("Abe 2019", "death")["confirmed"] == "yes"
    extract("papers/Abe 2019.md", outcome="death", comparator="aspirin")
    assert [each["confirmed"] for each in table()] == ["", "yes"]


def test_a_field_is_corrected_in_any_of_its_rows(extract):
    extract(field="country")
    edit("Abe", "pain", **{"country": "Sweden", "country: confirmed": "yes"})
    extract(field="country")
    death = row("Abe", "death")
    assert [death[n] for n in ("country", "country: confirmed", "confirmed")] == [
        "Sweden",
        "yes",
        "",
    ]
    edit("Abe", "pain", country="Chile")
    edit("Abe", "death", country="Peru")
    with pytest.raises(InputError, match="gives this study's country otherwise"):
        extract(field="country")


def test_fields_alone_give_a_row_for_each_study(extract):
    extract(outcome=[], field="country")
    save_table([table()[0] | {"country": "=Norge"}, table()[1]])
    extract(outcome=[], field="country")
    assert [(r["study"], r["country"]) for r in table()] == [("Abe", "'=Norge"), ("Berg", "Norway")]
    assert not extract(outcome=[], field="country").notes


def test_an_older_file_does_not_undo_a_confirmation_made_elsewhere(extract, stored):
    extract()
    edit("Berg", "pain", intervention_mean="9")
    held = stored()
    for entry in held.in_order():
        held.confirm(entry, {"time_point": "3 months"})
    result = extract()
    assert {(r["confirmed"], r["time_point"]) for r in table()} == {("yes", "3 months")}
    assert "gave way to later ones" in " ".join(result.notes) and Path("out-earlier-1.csv").exists()


def test_a_note_in_an_outdated_row_changes_nothing_else(extract, stored):
    extract()
    held = stored()
    held.confirm(held.entry(row("Abe", "death")["row_id"]), {"intervention_events": 11})
    edit("Abe", "death", human_note="ask the authors")
    extract()
    assert [row("Abe", "death")[n] for n in ("confirmed", "human_note")] == [
        "yes",
        "ask the authors",
    ]
    assert counts() == ["11", "50", "20", "48"]


def test_an_unconfirmed_correction_lasts_with_nothing_saved(extract):
    extract(save=False)
    edit("Abe", "death", intervention_events="11")
    for _ in range(2):
        extract(save=False)
        assert counts() == ["11", "50", "20", "48"]


def test_an_edit_saved_while_the_models_read_is_taken(extract, server):
    extract(outcome="death", models="a")
    save_trials("Cruz")
    server.script = lambda request: edit("Abe", "death", confirmed="yes") or reads(request)
    extract(outcome="death", models="a")
    assert row("Abe", "death")["confirmed"] == "yes"


def test_a_sorted_table_with_semicolons_and_a_row_of_ones_own_comes_back(extract):
    extract()
    own = {"study": "Diaz", "outcome": "death", "intervention_events": "3", "confirmed": "yes"}
    rows = [r | {"intervention_mean": r["intervention_mean"].replace(".", ",")} for r in table()]
    save_table([own, rows[0] | {"confirmed": "TRUE"}, *rows[:0:-1]], delimiter=";")
    assert extract().counts.confirmed == 1
    assert [r["status"] for r in table()] == ["found"] * 3 + ["confirmed", ""]
    assert own.items() <= table()[-1].items()


def test_edits_come_back_from_excel(extract):
    extract(out="out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    column = {cell.value: cell.column for cell in book.active[1]}
    assert book.active.cell(2, column["intervention_events"]).value == 12
    book.active.cell(2, column["confirmed"], "yes")
    book.active.cell(2, column["intervention_events"], 11)
    book.create_sheet("Mine")["A1"] = "kept"
    book.save("out.xlsx")
    result = extract(out="out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    assert (result.counts.confirmed, result.counts.corrected) == (1, 1)
    assert book.active.cell(5, column["intervention_events"]).value == 11
    assert book["Mine"]["A1"].value == "kept"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"intervention_events": "12 or 13"}, "Put one number there"),
        ({"intervention_events": "51"}, "in a group of 50"),
        ({"confirmed": "maybe"}, "not understood"),
    ],
)
def test_an_edit_that_cannot_be_right_stops_it_before_any_call(extract, server, cells, cause):
    extract()
    edit("Abe", "death", **cells)
    before, calls = Path("out.csv").read_bytes(), len(server.requests)
    with pytest.raises(InputError, match=f"out.csv, line 2: .*{cause}"):
        extract(outcome=["death", "stroke"])
    assert (Path("out.csv").read_bytes(), len(server.requests)) == (before, calls)


def test_a_cap_stops_it_and_the_same_call_resumes(extract, server):
    save_trials("Cruz", "Diaz")
    assert extract(max_calls=3).failed and len(server.requests) == 3
    assert "not read" in {each["status"] for each in table()}
    assert extract().progress.complete and len(server.requests) == 8
    assert extract().usage.calls == 0 and extract(cache=False).usage.calls == 8


def test_it_runs_through_batch_files(extract, server):
    assert not extract(batch="batch").failed and len(calls_in(Path("batch"))) == 4
    BatchService(reads, Path("batch"), random.Random(0), failing=0).run()
    assert extract(batch="batch").progress.complete
    assert counts() == ["12", "50", "20", "48"] and not server.requests


def test_a_broken_file_is_named_and_a_copy_gets_no_rows(extract):
    Path("papers/broken.docx").write_bytes(b"no paper")
    Path("papers/copy.md").write_bytes(Path("papers/Abe.md").read_bytes())
    extract(out="papers/out.csv")
    result = extract(out="papers/out.csv")
    assert ["broken.docx" in each for each in result.unopened] == [True]
    assert result.papers == 2 and "copy.md has the same text" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"outcome": []}, "Say what to extract"),
        ({"outcome": " "}, "is empty"),
        ({"field": "Time point"}, "Reword that field"),
        ({"out": "out.ris"}, "End its name in .xlsx"),
        ({"papers": ["papers", "missing.pdf"]}, "missing.pdf"),
        ({"models": ""}, "No model is set"),
    ],
)
def test_bad_input_is_refused_before_any_call(extract, server, options, cause):
    with pytest.raises(InputError, match=cause):
        extract(**options)
    assert not server.requests


def test_it_speaks_japanese_to_a_japanese_outcome(extract, server):
    server.script = lambda request: reads(request, 死亡=SWAPPED)
    result = extract(outcome="死亡")
    assert "データを抽出" in server.requests[0].prompt and "人は確認していない" in result.methods
    assert row("Abe", "死亡")["intervention_events"] == "20"


def test_the_command_estimates_runs_and_is_shown_again(cli, server):
    save_trials("Abe", "Berg")
    command = [
        "extract",
        "papers",
        "--outcome",
        "death",
        "--field",
        "country",
        "-m",
        server.model(),
    ]
    assert cli(*command, "--estimate", "--json").json["most_calls"] == 2 and not server.requests
    done = cli(*command, "--out", "out.csv", "--json")
    assert (done.code, done.json["counts"]["entries"]) == (0, 4)
    assert "No person has confirmed" in " ".join(
        cli("runs", "show", done.json["run_id"]).out.split()
    )
