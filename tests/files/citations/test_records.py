import csv
import json
import re
from collections import Counter

import openpyxl
import pytest
import rispy
from hypothesis import given
from hypothesis import strategies as st

from medmagi.errors import InputError
from medmagi.files.citations.reading import NamedColumns, read_records
from medmagi.files.citations.ris import nbib_text, read_ris, ris_text
from medmagi.files.citations.writing import SUFFIXES, check_destination, write_records
from medmagi.files.tables.rows import cell_text

EXPORTS = {
    "pubmed_single.nbib": 1,
    "pubmed_set.nbib": 75,
    "pubmed_named_ris.ris": 50,
    "embase.ris": 10,
    "zotero.ris": 10,
    "endnote.ris": 10,
    "cochrane_endnote.ris": 3,
    "scopus.ris": 10,
    "cinahl.ris": 9,
}


def read(path, **wanted):
    return list(read_records(path, NamedColumns(**wanted)))


def copy(records, out):
    added = ({"decision": "review", "reasons": "why"} for _ in records)
    return write_records(out, lambda: records, added, ["decision", "reasons"])


def flat(text):
    return " ".join(text.split())


@pytest.fixture
def saved(tmp_path):
    def save(text, name="export.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(("name", "count"), EXPORTS.items())
def test_a_real_export_comes_back_line_for_line(shared, tmp_path, name, count):
    source = shared / "recorded" / "exports" / name
    records = read(source)
    assert len(records) == count
    copy(records, out := tmp_path / f"out.{records[0].format}")

    def lines(path):
        skipped = re.compile(r"$|Record #|Provider: |Content: |\w\w - medmagi")
        every = map(flat, path.read_text("utf-8-sig").split("\n"))
        return [line for line in every if not skipped.match(line)]

    assert lines(out) == lines(source)


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_field_of_a_real_export_is_lost_in_any_format(shared, tmp_path, name, suffix):
    records = read(shared / "recorded" / "exports" / name)
    copy(records, out := tmp_path / f"out{suffix}")
    for before, after in zip(records, read(out), strict=True):
        values = [value for _, value in after.tags] + list(map(cell_text, after.cells.values()))
        everything = flat(" ".join(values))
        assert [tag for tag, value in before.tags if flat(value) not in everything] == []
        for part in ("title", "abstract", "year", "doi", "pmid"):
            assert flat(getattr(after, part)) == flat(getattr(before, part))


def test_identifiers_come_from_each_databases_own_tag(shared):
    def first(name):
        return read(shared / "recorded" / "exports" / name)[0]

    pubmed = first("pubmed_single.nbib")
    assert (pubmed.pmid, pubmed.doi) == ("28754806", "10.1136/neurintsurg-2017-013179")
    assert pubmed.title.endswith("outcomes: a systematic review and meta-analysis.")
    assert first("embase.ris").pmid == "38773066"
    assert first("scopus.ris").pmid == "38580657"
    assert first("cochrane_endnote.ris").pmid == "21314913"
    assert first("cinahl.ris").doi == "10.1371/journal.pone.0298242"


def test_a_pmcid_and_a_cited_doi_are_no_identifiers(saved):
    path = saved("TY  - JOUR\nTI  - A\nC2  - 3084567\nAN  - 12\nN1  - See 10.5555/other\nER  -\n")
    assert (read(path)[0].pmid, read(path)[0].doi) == ("", "")


def test_ris_as_databases_really_write_it(saved):
    text = (
        "\ufeffTY  - JOUR\nT1  - First\nN2  - It wraps, 95%\nCI - 0.5 to 0.9.\n\nAnd goes on.\n"
        "VL  -\nER  - \n\nRecord #2 of 3\nProvider: Someone\n\nTY  - JOUR\nTI  - Second\n"
        "AB  - No end tag.\n\nRecord #3 of 3\nTY  - JOUR\nTI  - Third\nAB  - Nor here."
    )
    records = read(saved(text.replace("\n", "\r\n")))
    assert [(r.line, r.title, r.abstract) for r in records] == [
        (1, "First", "It wraps, 95% CI - 0.5 to 0.9. And goes on."),
        (13, "Second", "No end tag."),
        (18, "Third", "Nor here."),
    ]
    assert ("VL", "") in records[0].tags


@pytest.mark.parametrize(
    "text",
    [
        "PMID- 1\nTI  - A\nAB  - x\n      y\n\nPMID- 2\nTI  - B\nAB  - z\n",
        "PMID- 1\nTI  - A\nAB  - x\n      y\nPMID- 2\nTI  - B\nAB  - z\n",
        "PMID- 1\r\r\nTI  - A\r\r\nAB  - x\r\r\n      y\r\r\nPMID- 2\r\r\nTI  - B\r\r\nAB  - z",
        "OWN - ERIC\nTI  - A\nAB  - x y\n\nOWN - ERIC\nTI  - B\nAB  - z\n",
        "TY - JOUR\nTI - A\nAB - x y\nER -\nTY - JOUR\nTI - B\nAB - z\nER -\n",
        "TY  - JOUR\nTI  - A\nAB  - x y\nER  - \ufeffTY  - JOUR\nTI  - B\nAB  - z\nER  - ",
        "TY  - JOUR\nTI  - A\nAB  - x y\nER  - \nPMID- 2\nTI  - B\nAB  - z\n",
        "ID  - 1\nTY  - JOUR\nTI  - A\nAB  - x y\nER  - \nTI  - B\nAB  - z\nER  - \nER  - \n",
        "1.\nTY  - JOUR\nTI  - A\nAB  - x y\nER\n\n2.\nTY  - JOUR\nTI  - B\nAB  - z\nER\n",
        "TY\xa0 – JOUR\nTI  - A\nAB\xa0\xa0-\xa0x y\nER  –\nTY  - JOUR\nTI  - B\nAB  – z\n",
        "Author;Me;Date;May\nSearch of May\n\nArticle Title;要旨\nA;x y\nB;z\n",
    ],
    ids=range(11),
)
def test_the_format_is_found_from_the_content(saved, text):
    found = [(record.title, record.abstract) for record in read(saved(text))]
    assert found == [("A", "x y"), ("B", "z")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Title,Abstract\n\n", "no records"),
        ("1. Lancet. 2020 Jan;1:1-2.\n\nA title.\n", "no title column"),
        ("Name,Body\nA,x\n", "columns are: Name, Body. Say which to use with --title-column"),
        ("PMID,Title\n1,A\n", "no abstract column"),
    ],
)
def test_a_file_with_nothing_to_screen_is_an_error(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(text))


def test_columns_can_be_named(saved):
    (record,) = read(saved("Title,Name,Body\nDr,A,x\n"), title="name", abstract="BODY")
    assert (record.title, record.abstract) == ("A", "x")


def test_a_numeric_pmid_has_no_decimal_point(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["PMID", "タイトル", "抄録"])
    book.active.append([12345678.0, "題", "文"])
    book.save(path := tmp_path / "in.xlsx")
    copy(records := read(path), out := tmp_path / "out.csv")
    assert records[0].pmid == "12345678"
    assert out.read_text("utf-8-sig").splitlines()[1] == "12345678,題,文,review,why"


AWKWARD = [
    ["Title", "Abstract", "Effect", "Code", "", "Note", "Note"],
    ["=2+3", "one\vtwo _x000B_", "-0.4", "007", "", "@a", "#N/A"],
    ["-80 °C storage of serum", "two\r\nlines", "1.10", "+81", "x", "-", ""],
    ["心房細動の研究", "抄録", "3", "", "", "", "+1+1"],
]


@pytest.fixture
def awkward(tmp_path):
    with (tmp_path / "in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(AWKWARD)
    return read(tmp_path / "in.csv")


def test_csv_keeps_text_inert_and_numbers_as_they_were(awkward, tmp_path):
    copy(awkward, out := tmp_path / "out.csv")
    assert out.read_bytes().startswith(b"\xef\xbb\xbf")
    with out.open(encoding="utf-8-sig", newline="") as file:
        rows = [row[:-2] for row in csv.reader(file)]
    guarded = {"=2+3", "@a", "-80 °C storage of serum", "+1+1"}
    assert rows == [["'" * (cell in guarded) + cell for cell in row] for row in AWKWARD]


def test_xlsx_has_no_formula_and_reads_back_whole(awkward, tmp_path):
    copy(awkward, out := tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(out).active
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}
    assert [sheet[at].value for at in ("A2", "C2", "D2", "C3")] == ["=2+3", -0.4, "007", "1.10"]
    assert [list(map(cell_text, r.cells.values()))[:-2] for r in read(out)] == AWKWARD[1:]


def test_text_too_long_for_a_cell_goes_on_in_another(saved, tmp_path):
    abstract = "".join(f"{number} " for number in range(14_000)).strip()
    copy(read(saved(f"Title,Abstract\nA,{abstract}\nB,z\n")), out := tmp_path / "out.xlsx")
    header, first, _ = openpyxl.load_workbook(out).active.values
    assert header[-2:] == ("Abstract (part 2)", "Abstract (part 3)")
    assert first[1] + first[-2] + first[-1] == abstract


def test_ris_gains_a_keyword_and_keeps_its_notes(saved, tmp_path):
    text = "TY  - JOUR\nTI  - A\nN1  - mine\nKW  - medmagi:exclude\nZZ  - odd\nER  - \n"
    copy(read(saved(text)), out := tmp_path / "out.ris")
    (entry,) = rispy.load(out, encoding="utf-8")
    assert entry["keywords"] == ["medmagi-earlier:exclude", "medmagi:review"]
    assert entry["notes"] == ["mine", "medmagi decision: review | reasons: why"]
    assert entry["unknown_tag"]["ZZ"] == ["odd"]


def test_a_table_becomes_ris_with_its_other_columns_as_notes(saved, tmp_path):
    text = 'Title,Abstract,Authors,PMID,Dose\nA,"x\nER  - \nTY  - BOOK","Yang Z, Xu J.",7,5 mg\n'
    copy(read(saved(text)), out := tmp_path / "out.ris")
    (entry,) = rispy.load(out, encoding="utf-8")
    assert (entry["title"], entry["authors"]) == ("A", ["Yang Z", "Xu J."])
    assert entry["notes"][0] == "PMID: 7 | Dose: 5 mg"


def test_json_lines_keep_their_types_and_their_own_decision(saved, tmp_path):
    rows = [
        {"id": 10**20, "title": "A \ud83d", "abstract": None, "decision": {"by": ["me"]}},
        {"abstract": "z", "title": "B", "score": -0.4},
    ]
    source = saved("".join(json.dumps(row) + "\n" for row in rows))
    out = tmp_path / "out.jsonl"
    assert copy(read(source), out) == {"decision": "medmagi_decision"}
    written = [list(json.loads(line).items()) for line in out.read_text("utf-8").splitlines()]
    added = [("medmagi_decision", "review"), ("reasons", "why")]
    assert written == [[*row.items(), *added] for row in rows]


def test_a_failed_write_leaves_the_earlier_file(awkward, tmp_path):
    def added():
        yield {"decision": "review"}
        raise OSError(28, "No space left on device")

    (out := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(InputError, match="No space left"):
        write_records(out, lambda: awkward, added(), ["decision"])
    assert out.read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "out.csv"}


def test_a_bad_destination_is_refused(saved, tmp_path):
    source = saved("Title,Abstract\n", "in.csv")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    (tmp_path / "folder.csv").mkdir()
    causes = dict.fromkeys(["in.csv", "soft.csv", "hard.csv"], "never overwritten")
    causes |= {"folder.csv": "not a file", "no/out.csv": "folder exists", "out.doc": "format"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            check_destination(tmp_path / name, [source])


PIECES = ["word", "\n", "\r", " ", "ER  - ", "ER", "TY  - JOUR", "AB - ", "PMID- 1", "-", "\ufeff"]
TAGS = st.lists(
    st.tuples(st.sampled_from(["TI", "AB", "AD"]), st.lists(st.sampled_from(PIECES)).map("".join)),
    max_size=4,
)


@given(st.lists(TAGS, min_size=1, max_size=3), st.booleans())
def test_no_value_can_forge_a_tag_or_a_record(records, as_ris):
    first, write = (("TY", "JOUR"), ris_text) if as_ris else (("PMID", "9"), nbib_text)
    text = "".join(write([first, *tags]) for tags in records)

    def letters(tags):
        return [(tag, Counter(re.findall(r"\w", value))) for tag, value in tags]

    found = [letters(entry.tags) for entry in read_ris(text.splitlines(keepends=True))]
    assert found == [letters([first, *tags]) for tags in records]
