import random

import pytest

from medmagi.files.citations.record import Record
from medmagi.files.documents.papers import joined, open_paper
from medmagi.results import Document
from medmagi.review.full_text.matching import Matcher
from medmagi.review.full_text.studies import agreed_trials, numbers_in, studies_of

TITLE = "Aspirin for the prevention of stroke in older adults"
OTHER = "A letter on the design of trials in the very old"
RECORD = Record(title=f"{TITLE}.", doi="10.1000/a", pmid="123")


def pdf(*pages, title="f"):
    fields = {"id": "f.pdf", "found_in": [], "title": title}
    return joined([Document(**fields, text=text, page=n) for n, text in enumerate(pages, 1)])


def fits(paper, *records):
    return Matcher(dict(enumerate(records or [RECORD]))).match(paper).fits


@pytest.mark.parametrize(
    "paper",
    [
        pdf("RESEARCH\n\nASPIRIN for the preven-\ntion of stroke\nin older adults^1\n\nA. Smith"),
        pdf("Supplied by your library.", f"{TITLE}\nJ Trials 2020, doi: 10.1000/A."),
        pdf("https://doi.org/10.1000/a\n\n高齢者の脳卒中予防におけるアスピリン"),
        pdf(*["J Trials 2020 (doi: 10.1000/a)\nAspirin bei Älteren"] * 3),
        pdf("PMID: 123\nAspirin bei Älteren"),
    ],
)
def test_a_paper_is_known_by_what_it_prints_as_its_own(paper):
    assert fits(paper) == [0]


@pytest.mark.parametrize(
    "paper",
    [
        pdf(f"{OTHER}\nSir,\n1. Smith A. {TITLE}. J Trials 2020. doi:10.1000/a"),
        pdf(f"{OTHER}\nSir,\n1. Smith A.\n{TITLE}.\nJ Trials 2020. doi:10.1000/a", title=OTHER),
        pdf(f"{OTHER}\nSir,\n1. Smith A. Aspirin. J Trials 2020.\ndoi:10.1000/a", title=OTHER),
        pdf(f"{OTHER}\n{'Text. ' * 500}", f"{TITLE}\ndoi:10.1000/a"),
        pdf(f"{TITLE}\nmedRxiv preprint doi: 10.1101/b"),
        pdf(f"{TITLE}:\nstudy protocol", title=f"{TITLE}: study protocol"),
        Document(id=f"{TITLE}.txt", found_in=[], title=TITLE, text="Named after it."),
        Document(id="9", found_in=[], title=OTHER, text="x", doi="10.1000/a", pmid="9"),
    ],
)
def test_a_paper_is_not_one_that_it_cites_or_resembles(paper):
    assert fits(paper) == []


def test_a_title_narrows_a_shared_doi_and_a_tie_stays_a_tie():
    records = Record(title=OTHER, doi="10.1000/a"), RECORD
    assert fits(pdf(f"doi: 10.1000/a\n{TITLE}"), *records) == [1]
    assert fits(pdf("doi: 10.1000/a\nAbstracts"), *records) == [0, 1]


def test_a_short_title_needs_an_identifier():
    record = Record(title="Hypertension", doi="10.1000/a")
    assert fits(pdf("Keywords\nHypertension"), record) == []
    assert fits(pdf("Hypertension\nLancet 2020, doi 10.1000/a"), record) == [0]


@pytest.mark.slow
def test_real_papers_are_matched_by_title_alone(shared):
    files = sorted((shared / "data/synthesis/papers").glob("*.nxml"))
    papers = [open_paper(path, None) for path in files]
    records = [Record(title=paper.title) for paper in papers]
    assert [fits(paper, *records) for paper in papers] == [[n] for n in range(len(files))]


def test_a_registry_number_has_one_spelling():
    text = "nct 01234567, ＮＣＴ０１２３４５６７, IRB 12345, "
    text += "EUCTR2008–006780–37-DE, CTRI/2011/12/002252"
    assert numbers_in(text) == ["NCT01234567", "2008-006780-37", "CTRI/2011/12/002252"]


@pytest.mark.parametrize("between", ["", " ", ", ", "/", " and "])
def test_a_trial_in_two_registries_joins_the_reports_that_give_either_number(between):
    given = (f"NCT 00882830{between}ISRCTN12345678", "NCT00882830", "ISRCTN 12345678")
    studies = studies_of({n: [numbers_in(text)] for n, text in enumerate(given)})
    assert list(studies.values()) == [["ISRCTN12345678"]] * 3


def test_a_number_is_a_papers_own_only_if_every_seat_says_so():
    assert agreed_trials([[["A"], ["B"]], [["A"]]]) == [["A"]]


def test_a_report_of_two_trials_does_not_make_them_one():
    assert studies_of({1: [["A"]], 2: [["B"]], 3: [["A"], ["B"]]})[3] == ["A", "B"]


def test_studies_do_not_depend_on_the_order_of_reports():
    seeded = random.Random(0)
    for _ in range(50):
        reports = [(n, [seeded.sample("ABCDEFGH", seeded.randint(1, 2))]) for n in range(6)]
        assert studies_of(dict(reports)) == studies_of(dict(seeded.sample(reports, 6)))
