"""Exports other than RIS and nbib, as records, as RIS and as a library's documents."""

import re

import pytest
import rispy
from hypothesis import given, settings
from hypothesis import strategies as st

from medmagi.errors import InputError
from medmagi.files.citations.reading import NamedColumns, read_records
from medmagi.files.citations.writing import write_records
from medmagi.files.documents import exports, txt, xml
from medmagi.files.tables.rows import cell_text

ANY_TABLE = NamedColumns(needs_abstract=False, title_fix="Name it.")
# The number of records, and how the first one's title, journal and pages begin.
REAL = {
    "wos.ciw": (5, "Soil fauna diversity", "ECOSYSTEM HEALTH", "UNSP 1722034"),
    "wos_plain.txt": (5, "Knowledge networks", "ORGANIZATION SCIENCE", "5-21"),
    "wos_tabs.txt": (5, "InLoc: An End-to-End", "2016 INTERNATIONAL CONF", ""),
    "wos_tabs_utf16.txt": (3, "Knowledge networks", "ORGANIZATION SCIENCE", "5-21"),
    "wos.xls": (10, "Performance evaluation", "INTERNATIONAL JOURNAL", "429-436"),
    "endnote.xml": (10, "Formulation of Herbal", "Adv Biomed Res", "53"),
    "endnote_zotero.xml": (5, "Myoclonus in older", "Journal of veterinary", "1032-1038"),
    "ais.enw": (6, "How Trust Leads", "Management Information", "1309-1348"),
    "scopus.bib": (3, "Soil fauna diversity", "Ecosystem Health", "1722034"),
    "zotero.bib": (
        10,
        "Microangiography of the humeral condyle in Cocker",
        "VETERINARY",
        "134-137",
    ),
    "refworks_tagged.txt": (2, "The Empire's New", "Critical Inquiry", "337-367"),
    "refworks.tsv": (5, "The effect of intra-arterial", "Journal of Vascular", "S105"),
    "openalex.csv": (8, "bibliometrix : An R-tool", "Journal of Informetrics", ""),
    "pubmed.csv": (10, "Time lapse", "Eur J Med Genet", "103640"),
    "ovid_psycinfo.ris": (6, "The influence of self-criticism", "Clinical Psychology", ""),
    "abstrackr.csv": (10, "A new small duckbilled", "Sci Rep", ""),
    "cochrane.csv": (3, "The Incredible Years", "Trials", "39"),
    "cinahl.csv": (10, "Osteohistological insight", "PLoS ONE", "1"),
    "embase_source.csv": (6, "Duplication cysts", "Endoscopic Ultrasound", "152-160"),
}
CITED = ("title", "abstract", "year", "doi", "pmid", "journal", "volume", "issue", "pages")


def read(path, wanted=ANY_TABLE):
    return list(read_records(path, wanted))


def cited(record):
    return [flat(getattr(record, part)) for part in CITED]


def flat(text):
    return " ".join(text.split())


def copied(records, out):
    write_records(out, lambda: records, [{}] * len(records), [])
    return read(out)


@pytest.fixture
def real(shared):
    return shared / "recorded" / "exports"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="export.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", REAL)
def test_a_real_export_is_read_and_serves_as_a_library(real, name):
    count, *starts = REAL[name]
    records = read(real / name)
    first = records[0]
    assert len(records) == count
    assert all(map(str.startswith, (first.title, first.journal, first.pages), starts))
    assert all(record.title for record in records)
    reader = {".txt": txt, ".xml": xml}.get((real / name).suffix, exports)
    documents = list(reader.read_documents(real / name, name, None))
    assert len({document.id for document in documents}) == count
    assert (documents[0].venue, documents[0].text) == (first.journal, first.abstract)


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("suffix", [".ris", ".nbib", ".csv"])
def test_every_field_of_a_real_export_survives(real, tmp_path, name, suffix):
    records = read(real / name)
    for before, after in zip(records, copied(records, tmp_path / f"out{suffix}"), strict=True):
        assert cited(after) == cited(before)
        given, kept = (
            [value for _, value in record.tags] + list(map(cell_text, record.cells.values()))
            for record in (before, after)
        )
        lost = set(re.findall(r"\w+", " ".join(given).lower())) - {"and"}
        assert lost - set(re.findall(r"\w+", " ".join(kept).lower())) <= {"https", "doi", "org"}


def test_another_reader_finds_the_fields_in_the_ris(real, tmp_path):
    copied(read(real / "wos_plain.txt"), out := tmp_path / "out.ris")
    first = rispy.loads(out.read_text("utf-8"))[0]
    assert first["authors"] == ["Owen-Smith, J", "Powell, WW"]
    assert (first["doi"], first["start_page"]) == ("10.1287/orsc.1030.0054", "5")


def test_what_each_database_hides_in_a_column_of_its_own(real):
    def first(name):
        return read(real / name)[0]

    assert first("cochrane.csv").pmid == "21314913"
    assert (first("embase_source.csv").year, first("wos.xls").year) == ("2014", "2023")
    assert first("endnote.xml").doi == "10.4103/abr.abr_99_17"
    assert any(record.pmid for record in read(real / "openalex.csv"))
    databases = {"wos.ciw": "Web of Science", "embase.ris": "Embase", "scopus.bib": "Scopus"}
    for name, database in databases.items():
        assert {record.database for record in read(real / name)} == {database}


def test_pubmeds_csv_is_refused_for_screening_with_the_way_to_get_abstracts(real):
    with pytest.raises(InputError, match="Format: PubMed"):
        read(real / "pubmed.csv", NamedColumns())


def test_a_cited_papers_doi_is_not_the_records(saved):
    text = (
        "FN Clarivate\nVR 1.0\nPT J\nTI Long\n   title\nCR Xu J, DOI 10.5555/cited\nPM 12\nER\n\nEF"
    )
    [record] = read(saved(text))
    assert (record.title, record.doi, record.pmid) == (
        "Long title",
        "",
        "12",
    )


@pytest.mark.parametrize(
    "text",
    [
        "PT J\nTI One\nAB First\n   CT scans.\nER\nEF\n\ufeffFN Clarivate\nVR 1.0\nPT J\nTI Two\n",
        "%0 Journal Article\n%T One\n%X First\n\nCT scans.\n%0 Book\n%T Two\n",
        "%T One\r\n%X First\r\nCT scans.\r\n\r\n%T Two\r\n%0 Book\r\n",
        "RT Journal Article\nT1 One\nAB First\nCT scans.\n\nRT Book, Whole\nT1 Two\n",
        "Scopus\nEXPORT DATE: 1 May\n\n@ARTICLE{a,\ntitle={One},\nabstract={First\nCT scans.}}\n"
        '@book{a, title="Two"}',
        "@string{t = {Two}}\n@article{\n title = {{One}},\n abstract = {First CT scans.}\n}\n"
        "@book{b, title = t}",
        "<xml><records><record><titles><title><style>O</style><style>ne</style></title></titles>"
        "<abstract>First&#xD;CT scans.</abstract></record>"
        "<record><titles><title>Two</title></titles></record></records></xml>",
        "<1>\nUI  - 1\nTI  - One\nAB  - First CT scans.\n\n<2>\nUI  - 2\nTI  - Two\n",
        "title,abstract,year,doi\nOne,First CT scans.,,\nTwo,,,\n",
    ],
)
def test_two_records_whatever_the_file_is_called(saved, text):
    found = [(r.title, r.abstract) for r in read(saved(text, "export.dat"))]
    assert found == [("One", "First CT scans."), ("Two", "")]


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"M{\"u}ller, \'{E}. and Pe\~na, {\O}. \c{c}a", "Müller, É. and Peña, Ø. ça"),
        (r"50% or 5\% of R&D, ~3 mg, $5 to $8", "50% or 5% of R&D, ~3 mg, $5 to $8"),
        (r"p {\textless} 0.05, $\geq$2 $\mu$g", "p < 0.05, ≥2 μg"),
        (r"10\textsuperscript{9}/L or 10$^{9}$/L", "10^9/L or 10^9/L"),
        (r"\textit{E. coli} in {DNA} \{sets\}", "E. coli in DNA {sets}"),
    ],
)
def test_latex_becomes_text_and_no_figure_is_swallowed(saved, latex, text):
    assert read(saved(f"@article{{a, title = {{{latex}}}}}"))[0].title == text


def test_a_power_in_endnote_stays_a_power(saved):
    title = '<style>10</style><style face="superscript">9</style><style>/L</style>'
    path = saved(f"<xml><records><record><title>{title}</title></record></records></xml>")
    assert read(path)[0].title == "10^9/L"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@article{a, title={One}}\n@article{b, title={Two}\n@article{c, title={3}}", "line 2"),
        (
            "<xml><records><record><title>One</title></record><record>",
            "not valid XML .it is cut off",
        ),
        ("<xml><records></records></xml>", "no records"),
    ],
)
def test_a_broken_export_is_refused_and_not_read_in_part(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(text))


@pytest.mark.parametrize(
    "source",
    [
        "Inv Med (2004) 102:4 (253-258). Date of Publication: 25 Aug 2004",
        "Inv Med. 2004 Aug;102(4):253-258. doi: 10.5555/a",
        "Inv Med. 102(4):253-258, 2004 Aug.",
        "Inv Med. 102(4) (pp 253-258), 2004. Date of Publication: 2004.",
    ],
)
def test_a_source_column_that_holds_the_whole_citation(saved, source):
    [record] = read(saved(f'Title,Source\nOne,"{source}"\n'))
    assert cited(record) == ["One", "", "2004", "", "", "Inv Med", "102", "4", "253-258"]


def test_a_source_column_that_names_a_database_or_anything_else_is_no_journal(saved):
    records = read(saved("Title,Source\nOne,Scopus\nTwo,A colleague\n"))
    assert [(r.journal, r.database) for r in records] == [
        ("", "Scopus"),
        ("", ""),
    ]


def test_numbers_as_a_spreadsheet_saves_them(saved):
    [record] = read(saved("Title;Year;Volume;Issue;Pages\nOne;2.016;1.2E+01;3.0;４５\n"))
    assert cited(record) == ["One", "", "2016", "", "", "", "12", "3", "45"]


def test_text_that_ebsco_guards_from_a_spreadsheet_is_the_text(saved):
    [record] = read(saved('Title,PMID,Pages\nOne,="123","=""8-12"""\n'))
    assert (record.pmid, record.pages) == ("123", "8-12")


@pytest.mark.parametrize(
    ("byline", "names"),
    [
        ("山田 太郎(架空大学, 内科), 林 花", ["山田 太郎(架空大学, 内科)", "林 花"]),
        ("林花，森一，山田太郎", ["林花", "森一", "山田太郎"]),
        ("山田, 太郎; 林, 花", ["山田, 太郎", "林, 花"]),
        ("山田, 太郎", ["山田, 太郎"]),
    ],
)
def test_each_japanese_author_gets_a_line_of_ris(saved, tmp_path, byline, names):
    records = read(saved(f'論文名,著者\n検討,"{byline}"\n'))
    [record] = copied(records, tmp_path / "out.ris")
    assert [value for tag, value in record.tags if tag == "AU"] == names


def test_quotes_in_web_of_sciences_tabs_are_text(real):
    lines = (real / "wos_tabs.txt").read_text("utf-8-sig").splitlines()
    given = [dict(zip(lines[0].split("\t"), line.split("\t"), strict=False)) for line in lines[1:]]
    found = [(r.title, r.abstract) for r in read(real / "wos_tabs.txt")]
    assert found == [(row["TI"], row["AB"]) for row in given]


def test_nbib_gives_and_takes_a_doi_under_either_tag(saved, tmp_path):
    for tag in ("AID", "LID"):
        [record] = read(saved(f"PMID- 1\nTI  - One\nLID - S01 [pii]\n{tag} - 10.5555/a [doi]\n"))
        assert record.doi == "10.5555/a"
    [record] = copied(read(saved("Title,DOI\nOne,10.5555/a\n")), tmp_path / "out.nbib")
    assert {("AID", "10.5555/a [doi]"), ("LID", "10.5555/a [doi]")} <= set(record.tags)


def test_a_retraction_reaches_the_library(saved):
    table = saved("display_name,text,is_retracted\nOne,First.,True\nTwo,Second.,False\n", "a.csv")
    tagged = saved("PT J\nTI Three\nDT Article; Retracted Publication\nER\n")
    documents = [*exports.read_documents(table, "a", None), *txt.read_documents(tagged, "b", None)]
    assert [(d.text, d.retracted) for d in documents] == [
        ("First.", True),
        ("Second.", None),
        ("", True),
    ]


def test_a_note_that_quotes_an_entry_is_still_a_note(saved):
    path = saved("Give 5 mg daily.\n\n@article{a,\n title={One}}\n")
    [note] = txt.read_documents(path, "note", None)
    assert "5 mg" in note.text


PIECES = ["PT J\n", "TI a\n", "ER\n", "%T a\n", "%0 b\n", "RT Book\n", "T1 a\n", "\n", "   b\n"]
PIECES += ["@article{a,", "title={a}", "}", "{", "\\", "\\frac", '"', ",", "$^", "\t", "="]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_jumble_is_read_or_refused_in_words(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "jumble.txt"
    path.write_text("".join(pieces), "utf-8")
    try:
        assert read(path)
    except InputError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize(
    ("last", "is_a_record"),
    [
        ("Total,,2", False),
        ("Grand Total:,,4039", False),
        (",合計,２", False),
        ("Total,A trial of total hip replacement.,2021", True),
        ("Total knee replacement,,2021", True),
    ],
)
def test_a_last_row_of_totals_is_no_record(tmp_path, last, is_a_record):
    path = tmp_path / "a.csv"
    path.write_text(f"Title,Abstract,Year\nOne,Text,2019\nTwo,Text,2020\n{last}\n", "utf-8")
    assert len(list(read_records(path, ANY_TABLE))) == 2 + is_a_record
