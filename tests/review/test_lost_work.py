"""Whatever a person put into an output is there after the next run."""

import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill
from openpyxl.worksheet.table import Table

import medmagi
from medmagi.errors import InputError
from tests.support.screening import as_told, edit, model_flags, save, shown, written

PAPERS = [
    ("Zelvatrin for migraine", "votes yes", "10.5555/1"),
    ("Velotrex in gout", "votes no", "10.5555/2"),
    ("Ormanide in asthma", "votes yes no", "10.5555/3"),
    ("Tessarol in rats", "votes no", "10.5555/4"),
    ("Tessarol in rats", "votes no", "10.5555/4"),
    ("Pellomab in lupus", "", "10.5555/6"),
]
NOTES = ["ask the author", "", "- dose?", "first copy", "second copy", "=1+1"]
FIRST_RELEASE = ("decision", "votes", "criterion", "reasons", "record_number", "duplicate_of")


@pytest.fixture(autouse=True)
def _papers():
    save(PAPERS)


@pytest.fixture(params=["screen", "dedupe"])
def run(request):
    if request.param == "screen":
        return request.getfixturevalue("screen")
    return lambda out="out.csv", **_: medmagi.dedupe("in.csv", out=out)


def resave(rows):
    save([row.values() for row in rows], rows[0], "out.csv")


def annotated():
    return [{"Notes": note} | row for note, row in zip(NOTES, written(), strict=True)]


def copies():
    return sorted(path.name for path in Path().glob("*-earlier-*"))


def test_the_command_names_the_copies_of_a_users_own_files(cli, panel):
    for name in ("out.csv", "flow.svg"):
        Path(name).write_text("Budget,2026\nPaper,12\n")
    flags = ["--include", "Adults", "--out", "out.csv", "--prisma", "flow.svg"]
    for named in (["flow-earlier-1.svg", "out-earlier-1.csv"], []):
        ran = cli("screen", "in.csv", *flags, *model_flags(panel))
        assert ran.code == 0 and [name for name in copies() if name in ran.out] == named
    assert [Path(name).read_text() for name in copies()] == ["Budget,2026\nPaper,12\n"] * 2
    assert "Budget" not in written()[0]


@pytest.mark.parametrize("name", ["out.xlsx", "out.ris", "out.jsonl"])
def test_a_users_file_is_kept_and_an_untouched_output_is_not(run, name):
    Path(name).write_bytes(b"\0mine")
    assert "-earlier-1" in " ".join(run(out=name).notes)
    run(out=name)
    assert [Path(copy).read_bytes() for copy in copies()] == [b"\0mine"]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.ris"])
def test_dedupe_leaves_a_screening_alone(screen, name):
    screen(out=name, decisions=[{"record_number": 2, "decision": "include"}])
    before = Path(name).read_bytes()
    with pytest.raises(InputError, match="holds a screening"):
        medmagi.dedupe("in.csv", out=name)
    assert Path(name).read_bytes() == before


def test_a_screening_takes_none_of_dedupes_words_for_a_persons(screen):
    medmagi.dedupe("in.csv", out="out.csv")
    assert (screen().human, copies()) == (None, ["out-earlier-1.csv"])


def test_an_added_column_follows_its_records_through_sorting_and_filtering(run):
    run()
    resave([row for row in reversed(annotated()) if row["Notes"]])
    for _ in range(2):
        run()
        assert written("Notes") == NOTES and next(iter(written()[0])) == "Notes"
    assert copies() == ["out-earlier-1.csv"]


@settings(max_examples=10)
@given(st.permutations(range(6)), st.permutations(range(4)), st.sets(st.sampled_from(range(3))))
def test_a_note_stays_with_its_paper_whatever_moves(sorting, order, deleted):
    Path("out.csv").unlink(missing_ok=True)
    medmagi.dedupe(save(PAPERS), out="out.csv")
    rows = [row | {"Mine": row["DOI"]} for row in written()]
    gone = [("record_number", "Abstract", "DOI")[n] for n in deleted]
    resave([{k: v for k, v in rows[n].items() if k not in gone} for n in sorting])
    updated = [("A new paper", "votes no", ""), *(PAPERS[n] for n in order), *PAPERS[4:]]
    medmagi.dedupe(save(updated), out="out.csv")
    assert written("Mine") == written("DOI")


def test_a_note_on_a_record_that_is_gone_goes_to_no_other_and_is_kept(run):
    save([("Reply", "votes no", "10.5555/1"), PAPERS[1]])
    run()
    resave([row | {"Notes": row["DOI"]} for row in written()])
    run()
    save([("Reply", "votes yes", "10.5555/9"), PAPERS[1]])
    assert "no longer in out.csv: 1" in " ".join(run(restart=True).notes)
    assert written("Notes") == ["", "10.5555/2"]
    assert written("Notes", "out-earlier-2.csv")[0] == "10.5555/1"


def test_a_column_that_left_the_input_leaves_an_untouched_output(run):
    run()
    save([paper[:2] for paper in PAPERS], ("Title", "Abstract"))
    run(restart=True)
    assert "DOI" not in written()[0]


@pytest.mark.parametrize(("encoding", "note"), [("cp1252", "50 µg"), ("cp932", "著者に確認する")])
def test_notes_survive_excels_plain_csv(run, encoding, note):
    save([("β-blockers in Sjögren's syndrome ≥ 65", "votes no", ""), PAPERS[1]])
    run()
    resave([row | {"Notes": note} for row in written()])
    Path("out.csv").write_text(Path("out.csv").read_text("utf-8"), encoding, "replace")
    run()
    assert written("Notes") == [note, note]


def test_a_key_added_to_json_lines_is_kept(run):
    run(out=(out := Path("out.jsonl")))
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    rows[2]["tags"] = ["a", 1]
    out.write_text("\n".join(map(json.dumps, reversed(rows))))
    run(out=out)
    tags = [json.loads(line).get("tags") for line in out.read_text().splitlines()]
    assert tags == [None, None, ["a", 1], None, None, None]


@pytest.mark.parametrize("title", ["Screened", "Renamed"])
def test_a_workbook_keeps_its_sheets_formulas_colours_and_comments(run, title):
    run(out="out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    sheet = book.active
    sheet.title = title
    header, *rows = sheet.values
    sheet.delete_rows(1, 7)
    sheet.append(["Length", *header])
    for line, row in enumerate(reversed(rows), 2):
        sheet.append([f"=LEN(B{line})", *row])
    sheet["A2"].fill, sheet["A2"].comment = PatternFill("solid", "FFFF00"), Comment("Hm", "Me")
    sheet.cell(2, len(header) + 3, "beyond the headings")
    sheet.row_dimensions[3].hidden = True
    book.create_sheet("Log", 0).append(["Includes", f'=COUNTIF({title}!E:E,"include")'])
    short = book.create_sheet("Shortlist")
    for row in (header[:4], rows[0][:4]):
        short.append(row)
    book.save("out.xlsx")
    for _ in range(2):
        run(out="out.xlsx")
        book = openpyxl.load_workbook("out.xlsx")
        sheet = book[title]
        assert book.sheetnames == ["Log", title, "Shortlist"]
        assert (book["Log"]["B1"].data_type, sheet["E1"].value) == ("f", "decision")
        assert [cell.value for cell in sheet["A"][1:]] == [f"=LEN(B{n})" for n in range(2, 8)]
        assert (sheet["B7"].value, sheet["A7"].comment.text) == ("Pellomab in lupus", "Hm")
        assert sheet["A7"].fill.fgColor.rgb == "00FFFF00" and not sheet.row_dimensions[3].hidden
        assert sheet.cell(7, len(header) + 3).value == "beyond the headings"
    assert copies() == ["out-earlier-1.xlsx"]


def test_a_decision_is_taken_from_a_workbook_with_a_table_and_a_second_copy_of_the_sheet(screen):
    screen(out="out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    sheet = book.active
    book.copy_worksheet(sheet)
    sheet["D4"] = "include"
    sheet.auto_filter.ref = None
    sheet.add_table(Table(displayName="Mine", ref=sheet.dimensions))
    book.save("out.xlsx")
    save([*PAPERS, ("A new paper", "votes no", "")])
    assert screen(out="out.xlsx", restart=True).human.included == 1
    book = openpyxl.load_workbook("out.xlsx")
    assert len(book.sheetnames) == 2 and book.active.tables["Mine"].ref == book.active.dimensions


def test_a_column_named_like_ours_stays_the_users(screen):
    screen()
    rows = [{"Decision": "ask Sam"} | row for row in written()]
    rows[2]["human_decision"] = "include"
    resave(rows)
    assert screen().human.decided == 1 and written("Decision") == ["ask Sam"] * 6


@pytest.mark.parametrize(
    "deleted",
    [
        "panel_decision",
        "panel_decision decided_by reasons",
        "panel_decision decided_by votes reasons criterion",
        "panel_decision decision",
        "panel_decision record_number",
    ],
)
@pytest.mark.parametrize("options", [{}, {"majority": True}, {"decisions": "out.csv"}])
def test_a_decision_is_taken_whichever_columns_were_deleted(screen, deleted, options):
    screen(majority="majority" in options)
    for word in ("include", "review"):
        rows = [{k: v for k, v in row.items() if k not in deleted.split()} for row in written()]
        rows[1]["human_decision"] = word
        resave(rows[::-1])
        screen(**options)
        assert written("human_decision") == ["", word, "", "", "", ""]


@pytest.mark.parametrize("options", [{}, {"majority": True}, {"language": "ja"}])
def test_only_the_changed_decisions_are_taken_from_an_output_of_the_first_release(screen, options):
    screen(**options)
    rows = [{name: row[name] for name in ("Title", "DOI", *FIRST_RELEASE)} for row in written()]
    rows[1]["decision"], rows[5]["decision"] = "include", "exclude"
    resave(rows)
    screen(restart=True)
    assert written("human_decision") == ["", "include", "", "", "", "exclude"]


def while_voting(panel, action):
    """Leaves one vote to be asked for again, and acts when it is."""
    waiting = [action]

    def script(request):
        if waiting:
            waiting.pop()()
        return as_told(request)

    panel.script = script
    return {"restart": True, "cache": False}


def test_what_is_saved_while_the_seats_vote_is_taken(screen, panel):
    screen(decisions=[{"record_number": 1, "decision": "review"}])
    edit({1: {"human_decision": "exclude"}, 3: {"human_decision": "include"}}, "out.csv")

    def type_on():
        edit({2: {"human_decision": "include"}, 3: {"human_decision": ""}}, "out.csv")
        resave(annotated())

    result = screen(**while_voting(panel, type_on))
    expected = ["exclude", "include", "", "", "", ""]
    assert (written("human_decision"), written("Notes")) == (expected, NOTES)
    assert result.human.decided == 2
    screen(out="other.csv")
    assert written("human_decision", "other.csv") == expected


def test_a_slip_saved_while_the_seats_vote_costs_neither_the_votes_nor_the_file(screen, panel):
    screen()
    slip = while_voting(panel, lambda: edit({2: {"human_decision": "inclde"}}, "out.csv"))
    text = shown(screen(**slip))
    assert "'inclde' is not understood" in text and "out-earlier-1.csv" in text
    assert written("human_decision", "out-earlier-1.csv")[1] == "inclde"


def test_a_change_of_mind_outlives_a_run_that_could_not_write(screen, panel):
    screen(decisions=[{"record_number": 2, "decision": "include"}])
    out = edit({2: {"human_decision": "review"}}, "out.csv")
    typed = out.read_bytes()
    with pytest.raises(InputError, match="not a file"):
        screen(**while_voting(panel, lambda: (out.unlink(), out.mkdir())))
    out.rmdir()
    out.write_bytes(typed)
    screen()
    assert written("decision")[1] == "review"


def test_the_same_file_of_decisions_twice_says_the_same(screen):
    screen(decisions=[{"record_number": 2, "decision": "include"}])
    mine = edit({2: {"human_decision": "review"}})
    for _ in range(2):
        screen(decisions=mine)
        assert written("decision")[1] == "review"


def test_decisions_that_only_the_output_holds_are_kept_when_it_is_cut_down(screen):
    screen(save=False, decisions=[{"record_number": 1, "decision": "exclude"}])
    screen(save=False, only="review")
    assert written("human_decision", "out-earlier-1.csv")[0] == "exclude"


def test_a_stored_decision_stays_with_a_record_that_gains_a_pmid(screen):
    header = ("Title", "Abstract", "PMID")
    save([("One", "votes no", ""), ("Two", "votes no", "")], header)
    screen()
    screen(decisions=edit({2: {"decision": "include"}}))
    save([("One", "votes no", "71"), ("Two", "votes no", "72")], header)
    screen(out="new.csv")
    assert written("decision", "new.csv") == ["exclude", "include"]
