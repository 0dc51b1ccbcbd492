"""A pilot that is enriched with known and likely includes."""

from pathlib import Path

import pytest

from tests.support.screening import edit, numbered, save, shown, written

WANTED = [
    ("Zelvatrin prevents migraine", "votes yes", "10.5555/1", "101"),
    ("Zelvatrin for migraine with aura", "votes no", "10.5555/2", "102"),
    ("Headache days on zelvatrin", "votes yes", "10.5555/3", "103"),
    ("Zelvatrin, low dose, and migraine", "votes no", "10.5555/4", "104"),
]


@pytest.fixture(autouse=True)
def search():
    save([*numbered(60), *WANTED], ("Title", "Abstract", "DOI", "PMID"))


def test_known_includes_give_a_recall_and_draw_their_like_into_the_sample(screen, panel):
    result = screen(sample=5, likely=2, known=[101, "https://doi.org/10.5555/2", "999"])
    pilot = result.pilot
    assert {title for title, *_ in WANTED} < set(written("Title")) and len(panel.requests) == 27
    assert (pilot.recall.count, pilot.recall.total, pilot.precision) == (1, 2, None)
    assert (pilot.reading_saved.total, pilot.whole_file.items, pilot.not_found) == (5, 64, ("999",))
    assert [missed.record for missed in pilot.missed] == [62]
    assert "1/2 = 50.0% (9.5%–90.5%)" in shown(result) and "may be lower" in shown(result)
    assert "enriched with known (n = 2) and likely (n = 2)" in result.methods
    assert "kept 1 of 2 records known to be eligible (50.0%; 95% CI 9.5% to" in result.methods


def test_decisions_on_the_sample_count_toward_its_recall(screen, panel):
    same = {"sample": 5, "likely": 2, "known": "101, 102"}
    screen(**same)
    drawn = written("Title")
    marks = {number: {"human_decision": "include"} for number in (63, 64)}
    recall = screen(**same, decisions=edit(marks)).pilot.recall
    assert (recall.count, recall.total, written("Title"), len(panel.requests)) == (2, 4, drawn, 27)
    assert screen(out="all.csv").human.included == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("known.txt", "PMID: 101\nzelvatrin, low dose, and migraine.\n"),
        ("known.txt", "1. Ono K. Migraine. 2001;3:4. PMID: 101.\n2. Li X. doi:10.5555/4.\n"),
        ("known.csv", "101\n104\n"),
        ("known.csv", "DOI,Why\n10.5555/1,big\n10.5555/4,new\n"),
        ("known.ris", "".join(f"TY  - JOUR\nDO  - 10.5555/{n}\nER  - \n" for n in (1, 4))),
    ],
)
def test_known_includes_in_a_file_and_no_output_do_not_start_the_full_run(screen, name, text):
    Path(name).write_text(text)
    result = screen(known=name, out=None)
    assert [row["record_number"] for row in result.to_dicts()] == [61, 64]
