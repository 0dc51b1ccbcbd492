import csv
from pathlib import Path

import pytest

from medmagi import InputError, dedupe

TITLE = "Zelvatrin for migraine in adults: a randomised trial"
TABLE = f"""Title,Authors,Year,Journal,Volume,Issue,Pages,Abstract
{TITLE},Xu J,2020,Inv Neurol,12,3,289-99,
Falls in nursing homes,Okafor N,2019,Inv Geriatr,4,1,1-9,They fell.
{TITLE},Xu J,2020,Inv Neurol,12,9,1514,A poster.
"""
WEB_OF_SCIENCE = f"""FN Clarivate
VR 1.0
PT J
AU Xu, Jo
TI {TITLE.upper()}
SO INVENTED NEUROLOGY
AB It helped.
PY 2020
VL 12
IS 3
BP 289
EP 299
ER
"""
FILES = ["mine.csv", "savedrecs.txt"]


@pytest.fixture(autouse=True)
def _exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.csv").write_text(TABLE)
    Path("savedrecs.txt").write_text(WEB_OF_SCIENCE)


def rows(path="out.csv"):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def decisions(path="out.csv"):
    return [(row["decision"], row["duplicate_of"]) for row in rows(path)]


def edit(number, **cells):
    table = rows()
    table[number - 1] |= cells
    with Path("out.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, table[0])
        writer.writeheader()
        writer.writerows(table)


def test_every_record_is_written_and_the_copy_with_an_abstract_is_kept():
    result = dedupe(FILES, out="out.csv")
    assert decisions() == [
        ("duplicate", "4"),
        ("unique", ""),
        ("unique", ""),
        ("possible duplicate", ""),
    ]
    assert rows()[0]["reasons"].startswith("Duplicate of record 4: same title, authors, year")
    assert (result.read, result.kept) == (4, 3)
    assert result.databases == {"mine.csv": 3, "Web of Science": 1}
    assert [(pair.record, pair.of) for pair in result.possible] == [(4, 3)]


def test_a_merge_is_undone_in_the_output_and_stays_undone():
    dedupe(FILES, out="out.csv")
    edit(1, decision="Distinct")
    for _ in range(2):
        assert dedupe(FILES, out="out.csv").duplicates == []
        assert rows()[0]["human_decision"] == "distinct"
    edit(1, human_decision="")
    assert dedupe(FILES, out="out.csv").kept == 3


def test_a_doubtful_row_shows_both_records():
    dedupe(FILES, out="out.csv")
    assert rows()[3]["this_record"].endswith("Xu, Jo 2020 INVENTED NEUROLOGY 12(3):289-299")
    assert rows()[3]["other_record"] == f"{TITLE} — Xu J 2020 Inv Neurol 12(9):1514"


def test_decisions_saved_in_another_encoding_are_not_overwritten():
    dedupe(FILES, out=(out := Path("out.csv")))
    edit(1, decision="distinct")
    out.write_bytes(out.read_text("utf-8").encode("cp1252"))
    assert dedupe(FILES, out=out).duplicates == []


def test_a_possible_duplicate_is_confirmed_and_then_dropped():
    dedupe(FILES, out="out.csv")
    edit(4, decision="duplicate")
    with pytest.raises(InputError, match="would remove your own decisions"):
        dedupe(FILES, out="out.csv", drop=True)
    result = dedupe(FILES, out="kept.csv", decisions="out.csv", drop=True)
    assert [row["record_number"] for row in rows("kept.csv")] == ["2", "3"]
    assert result.duplicates[1].reason == "Duplicate of record 3: a person said so"


def test_a_number_typed_under_duplicate_of_is_a_decision():
    dedupe(FILES, out="out.csv")
    edit(2, duplicate_of="3")
    for _ in range(2):
        dedupe(FILES, out="out.csv")
        assert decisions()[1] == ("duplicate", "3")


def test_in_ris_the_keyword_is_what_a_person_edits():
    dedupe(FILES, out=(out := Path("out.ris")))
    out.write_text(out.read_text().replace("medmagi:duplicate", "medmagi:distinct"))
    for _ in range(2):
        assert dedupe(FILES, out=out).duplicates == []


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"decision": "dupe?"}, "line 3: 'dupe\\?' is not understood"),
        ({"decision": "duplicate"}, "a duplicate of which record"),
        ({"decision": "distinct", "record_number": "3"}, "same files in the same order"),
    ],
)
def test_a_decision_that_cannot_be_followed_leaves_the_file_as_it_is(cells, cause):
    dedupe(FILES, out="out.csv")
    edit(2, **cells)
    before = Path("out.csv").read_bytes()
    with pytest.raises(InputError, match=cause):
        dedupe(FILES, out="out.csv")
    assert Path("out.csv").read_bytes() == before


def test_an_output_can_be_the_input_of_a_later_search():
    dedupe(FILES, out="first.csv", drop=True)
    for _ in range(2):
        result = dedupe(["first.csv", "savedrecs.txt"], out="out.csv")
        assert (result.kept, result.decided) == (3, 0)
    assert "medmagi_decision" in result.notes[0]


@pytest.mark.parametrize(
    ("files", "out", "cause"),
    [
        ([], "out.csv", "no file"),
        ([{"title": "a"}], "out.csv", "paths of files"),
        (["mine.csv", "./mine.csv"], "out.csv", "named twice"),
        (["mine.csv"], "mine.csv", "never overwritten"),
    ],
)
def test_bad_input_names_its_cause(files, out, cause):
    with pytest.raises(InputError, match=cause):
        dedupe(files, out=out)


def test_the_command_shows_the_doubtful_pair_and_needs_no_model(cli):
    shown = " ".join(cli("dedupe", *FILES, "--out", "out.xlsx").out.split())
    assert "Of 4 records, 3 are kept" in shown
    assert "Inv Neurol 12(9):1514" in shown
    as_json = cli("dedupe", *FILES, "--out", "out.xlsx", "--json", "--language", "ja")
    assert as_json.json["duplicates"][0]["reason"].startswith("レコード 4 の重複")
