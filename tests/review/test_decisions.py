"""A person's decisions win, and are neither lost, nor invented, nor counted twice."""

import random
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

import medmagi
from medmagi.errors import InputError
from medmagi.review.screening.counting import agreement_of
from tests.support.screening import as_told, edit, model_flags, numbered, save, shown, written
from tests.support.servers import HANG

PAPERS = [
    ("Zelvatrin for migraine", "votes yes", "10.5555/1"),
    ("Velotrex in gout", "votes no", "10.5555/2"),
    ("Ormanide in asthma", "votes yes no", "10.5555/3"),
    ("Tessarol in rats", "votes no", "10.5555/4"),
    ("Tessarol in rats.", "votes no", "10.5555/4"),
]
PANELS = ["include", "exclude", "review", "exclude", "duplicate"]


@pytest.fixture
def screened(screen):
    save(PAPERS)
    return screen()


def test_the_panels_own_decisions_never_come_back_as_a_persons(screen, screened):
    assert screen(decisions=edit({})).human is None
    assert written("decision") == PANELS and written("decided_by") == [""] * 5


def test_decisions_win_cost_nothing_and_outlive_their_file(screen, screened, panel):
    asked = len(panel.requests)
    changes = {
        1: {"human_decision": "Yes"},
        2: {"decision": "include", "human_note": "Gout counts"},
        3: {"human_decision": "除外"},
    }
    result = screen(decisions=edit(changes))
    expected = ["include", "include", "exclude", "exclude", "duplicate"]
    assert (written("decision"), written("panel_decision")) == (expected, PANELS)
    assert (result.human.decided, result.human.overruled) == (3, 1)
    assert (result.human.agreement.share.count, result.human.agreement.share.total) == (1, 2)
    assert "assessed 3 of the records" in result.methods and "votes hidden" not in result.methods
    assert "not the panel's accuracy" in shown(result) and len(panel.requests) == asked
    for again in ({"decisions": "mine.csv"}, {}, {"restart": True, "include": "Grown-ups"}):
        Path("out.csv").unlink()
        assert screen(**again).human == result.human
        assert (written("decision"), written("human_note")[1]) == (expected, "Gout counts")


def test_an_export_under_another_name_has_the_latest_decisions(screen, screened):
    for word, titles in (("include", [PAPERS[0][0], PAPERS[1][0]]), ("exclude", [PAPERS[0][0]])):
        screen(decisions=[{"record_number": 2, "decision": word}])
        result = screen(out="kept.csv", only="Included")
        assert written("Title", "kept.csv") == titles
    assert "kept.csv: 1 of the 5 records" in shown(result)


def test_other_criteria_in_another_file_are_another_review(screen, screened):
    screen(decisions=edit({2: {"decision": "include"}}))
    assert screen(include="Children", out="other.csv").human is None


@pytest.mark.parametrize("options", [{}, {"decisions": "out.csv"}, {"save": False}])
def test_what_was_typed_into_the_output_is_not_overwritten(screen, screened, options):
    edit({3: {"human_decision": "include"}}, "out.csv")
    for _ in range(2):
        assert screen(**options).human.included == 1
        assert written("decision")[2] == "include"


def test_a_person_can_change_their_mind_in_either_column_or_take_it_back(screen, screened):
    screen(decisions=edit({2: {"decision": "include"}}))
    steps = [
        ({"decision": "review"}, "review", "person"),
        ({"human_decision": "include"}, "include", "person"),
        ({"decision": "exclude"}, "exclude", "person"),
        ({"human_decision": ""}, "exclude", ""),
    ]
    for change, decision, by in steps:
        screen(decisions=edit({2: change}))
        assert (written("decision")[1], written("decided_by")[1]) == (decision, by)
    assert screen().human is None


def test_decisions_follow_their_papers_into_an_updated_search(screen, screened):
    screen(decisions=edit({2: {"decision": "include"}, 4: {"decision": "include"}}))
    fuller = ("Tessarol in rats", "votes no no no", "10.5555/4")
    save([("A new paper", "votes no", ""), fuller, *reversed(PAPERS)])
    result = screen(restart=True)
    included = [row["Title"] for row in written() if row["decision"] == "include"]
    assert included == ["Tessarol in rats", "Velotrex in gout", "Zelvatrin for migraine"]
    assert (result.counts.duplicates, result.human.included) == (2, 2)
    # The numbers in the old file now belong to other papers.
    assert screen(decisions="mine.csv").counts == result.counts


def test_a_merge_is_undone_and_made_without_voiding_the_votes(screen, screened, panel):
    changes = {5: {"decision": "distinct"}, 3: {"decision": "duplicate", "duplicate_of": 1}}
    result = screen(decisions=edit(changes))
    assert written("decision") == ["include", "exclude", "duplicate", "exclude", "exclude"]
    assert (result.run_id, result.progress.complete) == (screened.run_id, True)
    assert "merged 1 and kept 1 apart" in result.methods
    assert screen(decisions=edit({})).human == result.human
    undone = screen(decisions=[{"record_number": n, "decision": "undo"} for n in (3, 5)])
    assert (written("decision"), undone.progress.complete) == (PANELS, True)


def test_a_table_of_ones_own_names_papers_by_doi_or_title(screen, screened):
    rows = ["My list;;", "DOI;Title;Label", "https://doi.org/10.5555/4;;1", ";VELOTREX IN GOUT.;?"]
    Path("mine.csv").write_text("\n".join(rows))
    screen(decisions="mine.csv")
    assert written("decision") == ["include", "review", "review", "include", "duplicate"]


def test_the_inputs_own_decision_column_is_not_ours(screen):
    save([("A paper", "votes no", "accept")], ("Title", "Abstract", "Decision"))
    screen()
    assert screen(decisions=edit({})).human is None
    assert screen(decisions=edit({1: {"medmagi_decision": "include"}})).counts.included == 1


def test_decisions_are_edited_in_a_workbook_or_a_reference_manager(screen):
    save(PAPERS)
    screen(out="out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    header = [cell.value for cell in book.active[1]]
    book.active.cell(4, header.index("human_decision") + 1, 1)
    book.save("mine.xlsx")
    assert screen(out="out.ris", decisions="mine.xlsx").human.included == 1
    text = Path("out.ris").read_text("utf-8")
    Path("mine.ris").write_text(text.replace("medmagi:exclude", "medmagi:include", 1), "utf-8")
    assert screen(decisions="mine.ris").human.included == 2
    assert written("decision") == ["include"] * 3 + ["exclude", "duplicate"]


@pytest.mark.parametrize("name", ["out.ris", "out.nbib"])
def test_the_advice_for_a_file_without_columns_can_be_followed(screen, name):
    save(PAPERS)
    assert "medmagi: keyword" in shown(screen(out=name))
    out = Path(name)
    out.write_text(out.read_text("utf-8").replace("medmagi:review", "medmagi:include"), "utf-8")
    result = screen(out=name)
    assert (result.human.included, result.counts.review) == (1, 0)


def test_an_output_of_the_first_release_gives_only_its_edits(screen, screened):
    old = ("Title", "decision", "votes", "criterion", "reasons", "record_number", "duplicate_of")
    rows = written(name=edit({2: {"decision": "include"}}))
    save([[row[name] for name in old] for row in rows], old, "mine.csv")
    assert screen(decisions="mine.csv").human.decided == 1


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([(1, "", "include"), (2, "", "inclde")], "line 3: the decision 'inclde'"),
        ([(1, "", "include"), (9, "", "include")], "line 3: no record"),
        ([(1, "Some other paper", "include")], "line 2: no record"),
        ([(2, "", "include"), ("", "Velotrex in gout", "no")], "line 3: line 2 decides"),
        ([(1, "", "duplicate")], "line 2: .* duplicate_of"),
    ],
)
def test_a_file_that_is_not_wholly_understood_changes_nothing(screen, screened, rows, cause):
    save(rows, ("record_number", "title", "decision"), "mine.csv")
    with pytest.raises(InputError, match=cause):
        screen(decisions="mine.csv")
    assert screen().human is None


def test_two_papers_of_one_title_are_not_guessed_between(screen):
    save([("Reply", "votes no", "10.5555/1"), ("Reply", "votes yes", "10.5555/2")])
    with pytest.raises(InputError, match="records 1, 2 all fit"):
        screen(decisions=[{"title": "Reply", "decision": "include"}])


def test_kappa_is_that_of_the_textbook_table():
    cells = {("include",) * 2: 20, ("include", "exclude"): 5, ("exclude", "include"): 10}
    pairs = Counter(cells | {("exclude",) * 2: 15}).elements()
    assert agreement_of([(*pair, False) for pair in pairs]).kappa == pytest.approx(0.4)
    assert agreement_of([("include", "include", True)]).kappa is None


def test_killed_again_and_again_no_decision_is_lost_or_counted_twice(cli, panel):
    chance, said, size = random.Random(15), {}, 60
    save(numbered(size))
    command = ["screen", "in.csv", "--include", "Adults", "--out", "out.csv", *model_flags(panel)]
    for _ in range(3):
        batch = {n: chance.choice(["include", "exclude"]) for n in chance.sample(range(1, 31), 15)}
        save(batch.items(), ("record_number", "decision"), "mine.csv")
        last, reached = len(panel.requests) + chance.randint(1, 20), threading.Event()

        def script(request, last=last, reached=reached):
            return as_told(request) if len(panel.requests) < last else reached.set() or HANG

        panel.script = script
        flags = ["--decisions", "mine.csv", "--concurrency", "1"]
        with subprocess.Popen([sys.executable, "-m", "medmagi", *command, *flags]) as process:
            assert reached.wait(120)
            process.kill()
        said |= batch
    panel.script = as_told
    result = cli(*command, "--json").json
    assert written("human_decision") == [said.get(n, "") for n in range(1, size + 1)]
    included = Counter(said.values())["include"]
    assert result["human"]["included"] == result["counts"]["included"] == included
    assert result["flow"]["excluded_by_person"] == len(said) - included
    assert result["flow"]["excluded_by_panel"] == size - len(said)


def test_the_output_alone_carries_every_decision_to_another_machine(screen, screened):
    changes = {5: {"decision": "include"}, 3: {"decision": "duplicate", "duplicate_of": 1}}
    here = screen(decisions=edit(changes))
    there = screen(decisions="out.csv", out="there.csv", save=False)
    assert (there.counts, written(name="there.csv")) == (here.counts, written())
    assert written("not_duplicate_of")[4] == "4"


@pytest.mark.parametrize("encoding", ["cp1252", "cp932"])
def test_excels_plain_csv_has_lost_letters_and_is_read_all_the_same(screen, encoding):
    titles = ["β-blockers in Sjögren's syndrome", "心房細動の治療", "脳梗塞後の治療"]
    save([(title, "votes no") for title in titles])
    Path("in.csv").write_text(Path("in.csv").read_text("utf-8"), "utf-8-sig")
    screen()
    text = edit({n: {"human_decision": "include"} for n in (1, 2)}).read_text("utf-8")
    Path("mine.csv").write_text(text, encoding, "replace")
    screen(decisions="mine.csv")
    assert written("decision") == ["include", "include", "exclude"]


def test_an_edited_output_that_cannot_be_read_is_kept(screen, screened):
    typed = edit({3: {"human_decision": "include"}}).read_bytes() + b'"unclosed\n'
    Path("out.csv").write_bytes(typed)
    assert "kept as out-earlier-1.csv" in (text := shown(screen())) and "--decisions" in text
    assert Path("out-earlier-1.csv").read_bytes() == typed
    Path("out-earlier-1.csv").write_bytes(typed.removesuffix(b'"unclosed\n'))
    assert screen(decisions="out-earlier-1.csv").human.included == 1
    for _ in range(2):  # an output with no record in it is readable
        screen(out="none.csv", only="review")
    assert len(list(Path().glob("*earlier*"))) == 1


def test_a_note_is_kept_with_a_decision_or_without_one(screen, screened):
    screen(decisions=edit({2: {"human_decision": "include"}}))
    notes = ["- ask the author", "dose | route", "", "", ""]
    edit({n: {"human_note": notes[n - 1]} for n in (1, 2)}, "out.csv")
    for out in ("out.csv", "out.csv", "out.ris", "out.ris", "out.jsonl"):
        result = screen(out=out)
        assert [row["human_note"] for row in result.to_dicts()] == notes
    assert result.human.decided == 1


def test_a_seat_cannot_pass_its_reason_off_as_a_persons_decision(screen, panel):
    panel.script = lambda r: as_told(r) | {"reason": "x | human_decision: include | y"}
    save(numbered(1))
    screen(out="out.ris")
    assert screen(out="out.ris").human is None


def test_the_summary_says_when_a_file_replaces_decisions_or_holds_none(screen, screened):
    assert "read from the columns human_decision" in shown(screen(decisions=edit({})))
    screen(decisions=[{"record_number": 2, "decision": "include"}])
    assert "they replace: 1" in shown(screen(decisions=[{"record_number": 2, "decision": "no"}]))


def test_a_possible_duplicate_is_open_until_a_person_has_seen_the_pair(screen):
    title = "Zelvatrin for the prevention of migraine in adults"
    rows = [(title, "votes yes", "Ono, K.", 2008, "62"), (title, "", "Ono, K.", 2009, "4714")]
    save(rows, ("Title", "Abstract", "Authors", "Year", "Pages"))
    assert "kept for you to check: 1" in shown(screen())
    assert written("possible_duplicate_of") == ["", "1"]
    assert screen(decisions=[{"record_number": 2, "decision": "include"}]).possible_duplicates == 1
    merged = screen(decisions=edit({2: {"human_decision": "duplicate"}}))
    assert (merged.possible_duplicates, merged.counts.duplicates) == (0, 1)
    apart = screen(decisions=edit({2: {"human_decision": "distinct"}}))
    assert (apart.possible_duplicates, apart.counts.duplicates) == (0, 0)


@pytest.mark.parametrize("name", ["unique.csv", "unique.ris"])
def test_papers_that_were_kept_apart_in_dedupe_are_not_merged_again(screen, name):
    save([PAPERS[0], *PAPERS])
    medmagi.dedupe("in.csv", out="out.csv")
    mine = edit({6: {"human_decision": "distinct"}})
    medmagi.dedupe("in.csv", out=name, decisions=mine, drop=True)
    result = screen(name, out="screened.csv")
    assert (result.counts.read, result.counts.duplicates, result.human.unmerged) == (5, 0, 1)
    assert ("under medmagi_human_decision" in shown(result)) == name.endswith(".csv")
    assert screen(name, out="screened.csv").human == result.human
