"""The exports of Ovid, the trial registries and Cochrane, and files that were cut off."""

from pathlib import Path

import pytest

import medmagi
from medmagi.errors import InputError
from medmagi.files.citations.reading import NamedColumns, read_records
from medmagi.files.citations.writing import SUFFIXES, write_records
from tests.support.documents import read_file, write_pubmed
from tests.support.screening import CRITERIA, as_told, drawn
from tests.support.sources import article, pubmed

CLINICAL_TRIALS = """\
NCT Number,Study Title,Study URL,Brief Summary,Conditions,Interventions,Start Date
NCT09000001,Zelvatrin in Adults with Chronic Migraine,https://clinicaltrials.gov/study/NCT09000001,\
It votes yes.,Migraine,DRUG: Zelvatrin|DRUG: Placebo,2021-03
NCT09000002,Zelvatrin in Adults with Chronic Migraine,https://clinicaltrials.gov/study/NCT09000002,\
"Half the dose.

It votes no.",Migraine,DRUG: Zelvatrin,2021-06-01
"""
ICTRP = """\
<?xml version='1.0' encoding='UTF-8' ?>
<Trials_downloaded_from_ICTRP>
  <Trial><TrialID>NCT09000001
    </TrialID><Public_title>A tablet for headaches
    </Public_title><Scientific_title>Zelvatrin against placebo
    </Scientific_title><Date_registration>04/03/2021</Date_registration>
    <web_address>https://registry.example/1</web_address>
    <Inclusion_Criteria>Age &lt;65 and &gt;18</Inclusion_Criteria><Condition>Migraine</Condition>
    <Intervention>Zelvatrin 5 mg&lt;br&gt;Placebo</Intervention>
    <Primary_outcome>It votes yes.</Primary_outcome></Trial>
  <Trial><TrialID>JPRN-UMIN000090002</TrialID><Public_title>Zelvatrin in dialysis</Public_title>
    <Scientific_title>
    </Scientific_title><Condition>It votes no.</Condition></Trial>
</Trials_downloaded_from_ICTRP>
"""


def saved(text, name="export.txt"):
    Path(name).write_bytes(text.encode())
    return Path(name)


def read(path):
    return list(read_records(Path(path), NamedColumns()))


def converted(records, name):
    write_records(Path(name), lambda: records, [{}] * len(records), [])
    return read(name)


@pytest.fixture
def panel(serve_model):
    return serve_model(as_told)


@pytest.fixture
def screen(panel):
    def run(path, **options):
        return medmagi.screen(
            path, out="out.ris", models=panel.models("a", "b"), **CRITERIA, **options
        )

    return run


def ovid_link(code, number):
    return f"http://ovidsp.ovid.com/ovidweb.cgi?T=JS&PAGE=reference&D={code}&NEWS=N&AN={number}"


def ovid(segment, code, number=9001):
    return (
        f"1.\nTY  - JOUR\nDB  - {segment}\nT1  - Zelvatrin, study {number}\nN2  - It votes yes.\n"
        f"L2  - {ovid_link(code, number)}\nER  - \n\n"
    )


@pytest.mark.parametrize(
    ("segment", "code", "database", "pmid"),
    [
        ("Ovid MEDLINE(R) <2013 to 2016>", "med11", "MEDLINE", "9001"),
        ("Ovid MEDLINE(R) PubMed-not-MEDLINE", "pmnm5", "MEDLINE", "9001"),
        ("", "medp", "MEDLINE", "9001"),
        ("Embase <1996 to 2024 Week 20>", "emed22", "Embase", ""),
        ("Embase Classic+Embase", "emczd", "Embase", ""),
        ("APA PsycInfo <2019>", "psyc16", "PsycInfo", ""),
        ("EBM Reviews - Cochrane Central Register of Controlled Trials", "cctr", "CENTRAL", ""),
        ("Ovid Emcare <2015 to 2024>", "emcr", "Ovid Emcare", ""),
        ("", "unknown", "", ""),
    ],
)
def test_an_ovid_segment_counts_as_its_database_and_only_medlines_number_is_a_pmid(
    segment, code, database, pmid
):
    table = f"Title,Abstract,DB,URL\nOne,Text,{segment},{ovid_link(code, 9001)}\n"
    for text in (ovid(segment, code), table):
        [record] = records = read(saved(text))
        assert (record.database, record.pmid) == (database, pmid)
        [copy] = converted(records, "out.csv")
        assert (copy.database, copy.pmid) == (database, pmid)


def test_ovids_reprint_format_gives_its_pmids():
    text = (
        "<1>\nVN  - Ovid Technologies\nDB  - Ovid MEDLINE(R)\nUI  - 71\nTI  - One\n\n"
        "<2>\nVN  - Ovid Technologies\nDB  - Embase Weekly Updates\nUI  - 620001\nTI  - Two\n"
        "PM  - 72 [https://www.ncbi.nlm.nih.gov/pubmed/?term=72]\n"
    )
    found = [(record.database, record.pmid) for record in read(saved(text))]
    assert found == [("MEDLINE", "71"), ("Embase", "72")]


def test_ovids_segments_are_one_database_in_prisma_and_keep_their_pmids_in_a_library(screen):
    segments = ["<2021>", "<2013 to 2016>", "Epub Ahead of Print", ""]
    text = "".join(ovid(f"Ovid MEDLINE(R) {s}", "medl", 9001 + n) for n, s in enumerate(segments))
    result = screen(path := saved(text, "ovid.ris"))
    assert result.flow.databases == {"MEDLINE": 4} and drawn(result.to_svg())["MEDLINE"] == 4
    assert [each["pmid"] for each in read_file(path)] == ["9001", "9002", "9003", "9004"]


def test_clinicaltrials_csv_is_screened_on_its_summaries_and_keeps_its_numbers(screen):
    result = screen(saved(CLINICAL_TRIALS, "ctg.csv"))
    assert result.flow.databases == {"ClinicalTrials.gov": 2}
    assert [(r.registration, r.abstract, dict(r.tags)["KW"]) for r in read("out.ris")] == [
        ("NCT09000001", "It votes yes.", "medmagi:include"),
        ("NCT09000002", "Half the dose. It votes no.", "medmagi:exclude"),
    ]


def test_a_trial_with_no_summary_is_described_by_its_other_columns():
    text = "NCT Number,Study Title,Study Status,Interventions\nNCT09000001,One,DONE,DRUG: A|DRUG: B"
    assert read(saved(text))[0].abstract == "Interventions: DRUG: A; DRUG: B"


def test_the_who_portals_xml_is_screened_on_its_fields_and_keeps_its_numbers(screen, panel):
    assert screen(saved(ICTRP, "ictrp.xml")).flow.databases == {"WHO ICTRP": 2}
    assert [(r.registration, r.title, r.year) for r in read("out.ris")] == [
        ("NCT09000001", "Zelvatrin against placebo", "2021"),
        ("JPRN-UMIN000090002", "Zelvatrin in dialysis", ""),
    ]
    shown = (
        "Public title: A tablet for headaches\nCondition: Migraine\n"
        "Intervention: Zelvatrin 5 mg; Placebo\nInclusion criteria: Age <65 and >18\n"
        "Primary outcome: It votes yes."
    )
    assert read("ictrp.xml")[0].abstract == shown
    assert any("Intervention: Zelvatrin 5 mg; Placebo" in each.prompt for each in panel.requests)


@pytest.mark.parametrize("suffix", sorted(set(SUFFIXES) - {".nbib"}))
def test_registrations_come_back_from_a_file_that_holds_both_registries(suffix):
    records = [*read(saved(CLINICAL_TRIALS)), *read(saved(ICTRP))]

    def cited(record):
        return record.registration, record.database, record.title, record.abstract.split()

    assert list(map(cited, converted(records, f"out{suffix}"))) == list(map(cited, records))


@pytest.mark.parametrize(("text", "name"), [(CLINICAL_TRIALS, "a.csv"), (ICTRP, "a.xml")])
def test_a_registry_entry_in_a_library_is_a_registration_and_not_a_result(text, name):
    first, _ = read_file(saved(text, name))
    assert (first["id"], first["design"]) == ("NCT09000001", "trial registration")
    assert first["text"].endswith("It votes yes.") and first["registrations"] == ["NCT09000001"]


def test_registry_entries_are_duplicates_by_their_numbers_and_never_by_their_titles():
    files = [saved(CLINICAL_TRIALS, "ctg.csv"), saved(ICTRP, "ictrp.xml")]
    result = medmagi.dedupe(files, out="out.csv")
    assert [(pair.record, pair.of) for pair in result.duplicates] == [(3, 1)]
    assert "same registration number" in result.duplicates[0].reason
    assert [(pair.record, pair.of) for pair in result.possible] == [(2, 1)]


def test_two_papers_that_report_one_trial_stay_two():
    text = "Title,Abstract,NCT Number\nThe protocol,A,NCT09000001\nFive years on,B,NCT09000001\n"
    assert medmagi.dedupe(saved(text), out="out.csv").kept == 2


@pytest.mark.parametrize("column", ["Cochrane Review ID", "CENTRAL ID", "Issue", "ISSN"])
def test_cochranes_source_is_the_journal_in_ris(column):
    text = f"{column},Title,Source,Abstract\n1,One,Cochrane Database of Systematic Reviews,Text\n"
    [record] = converted(read(saved(text)), "out.ris")
    assert ("T2", "Cochrane Database of Systematic Reviews") in record.tags


def test_a_pubmed_record_with_only_another_abstract_has_that_as_its_text(serve_source):
    others = "".join(
        f'<OtherAbstract Language="{language}"><AbstractText>{text}</AbstractText></OtherAbstract>'
        for language, text in [("fre", "La zelvatrine aide."), ("eng", "Zelvatrin helped.")]
    )
    record = article(7, "", "Zelvatrin").replace(
        "</MedlineCitation>", f"{others}</MedlineCitation>"
    )
    serve_source("pubmed", pubmed({7: record}))
    for where in ({"library": write_pubmed(Path("a.xml"), record)}, {"sources": "pubmed"}):
        [found] = medmagi.search("zelvatrin", **where).documents
        assert (found.text, found.notices) == ("Zelvatrin helped.", [])


# Each is whole, and "§" is where it is cut.
READ_IN_PART = {
    "a.ris": "TY  - JOUR\nTI  - A\nAB  - It votes no.\nER  - \n\n"
    "TY  - JOUR\nTI  - B\nAB  - It votes no. Give 1§00 mg.\nER  - \n",
    "a.nbib": "PMID- 1\nTI  - A\nAB  - It votes no.\nSO  - J. 2020.\n\n"
    "PMID- 2\nTI  - B\nAB  - It votes no. Give 1§00 mg.\nSO  - J. 2020.",
    "a.ciw": "PT J\nTI A\nAB It votes no.\nER\n\nPT J\nTI B\nAB It votes no. Give 1§00 mg.\nER\nEF",
    "a.enw": "%0 Book\n%T A\n%X It votes no.\n\n%0 Book\n%T B\n%X It votes no. Give 1§00 mg.",
    "a.txt": "RT Book, Whole\nT1 A\nAB It votes no.\nYR 2020\n\n"
    "RT Book, Whole\nT1 B\nAB It votes no.§ Give 100 mg.\nYR 2021",
    "a.csv": "Title,Abstract,Year\nA,It votes no.,2020\nB,It votes no. Give 1§00 mg.,2020",
}
REFUSED = {
    "a.csv": 'Title,Abstract\nA,"x, y"\nB,"z, §w"\n',
    "a.jsonl": '{"title": "A", "abstract": "x"}\n{"title": "B", "abstract": "z§ w"}\n',
    "a.bib": "@article{a, title={A}}\n@article{b, title={B§ C}}\n",
    "endnote.xml": "<xml><records><record><title>A</title></record><record><ti§tle/></record>",
    "ictrp.xml": ICTRP.replace("in dialysis", "in§"),
}


@pytest.mark.parametrize("name", READ_IN_PART)
def test_a_file_cut_off_in_a_record_is_named_by_every_job_and_a_whole_one_is_not(screen, name):
    def notes(text):
        path = saved(text, name)
        results = [
            screen(path, restart=True),
            medmagi.dedupe(path, out="out.csv"),
            medmagi.check("A.", path),
        ]
        return [any(f"{name} is cut off in the" in note for note in r.notes) for r in results]

    assert notes(READ_IN_PART[name].replace("§", "")) == [False] * 3
    assert notes(READ_IN_PART[name].partition("§")[0]) == [True] * 3
    first, second = medmagi.check("Give 1 mg.", Path(name)).references
    assert first.doubt is None and "cut off" in second.doubt


@pytest.mark.parametrize(
    "text", ["TY  - JOUR\nTI  - A\n\nTY  - JOUR\nTI  - B", "Title,Abstract,Year\nA,x\nB,y,1\nC,z"]
)
def test_a_program_that_never_ends_its_records_raises_no_alarm(text):
    assert {record.is_cut_off for record in read(saved(text))} == {False}


@pytest.mark.parametrize("name", REFUSED)
def test_a_cut_off_file_that_cannot_be_read_is_refused_as_cut_off(name):
    path = saved(REFUSED[name].partition("§")[0], name)
    for reader in (read, read_file):
        with pytest.raises(InputError, match="cut off"):
            reader(path)


def test_pubmed_xml_that_is_cut_off_is_refused_as_cut_off():
    whole = write_pubmed(Path("a.xml"), article(1, "It helped."), article(2, "It did not."))
    whole.write_bytes(whole.read_bytes().partition(b"did not")[0])
    with pytest.raises(InputError, match="cut off"):
        read_file(whole)
