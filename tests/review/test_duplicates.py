"""The papers are invented. Each pair differs as two databases' copies of one paper do, or more."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import gold_duplicates as gold
from medmagi.core.language import speaking
from medmagi.files.citations.reading import NamedColumns, read_records
from medmagi.files.citations.record import Record
from medmagi.review.duplicates import Normalized, find_duplicates

BARE = {
    "title": "Zelvatrin in café workers",
    "year": "2020",
    "authors": "Curry Rogers, K.; Xu, J.",
}
TITLE = "Zelvatrin lowers β-amyloid in older men with type 2 diabetes and anaemia"
ABSTRACT = (
    "Older adults with diabetes often decline. We randomly assigned 412 patients attending "
    "seventeen clinics to zelvatrin or placebo, measured plasma amyloid after twelve months, and "
    "found concentrations lower by 18 percent, without serious adverse events."
)
OTHER_ABSTRACT = (
    "Older adults with diabetes often decline. Among 96 women recruited through community "
    "pharmacies, gait speed improved modestly during treatment, although dizziness caused several "
    "withdrawals and cognitive scores remained unchanged throughout."
)
PAPER = {
    **BARE,
    "title": TITLE,
    "journal": "Journal of Invented Neurology",
    "volume": "12",
    "issue": "3",
    "pages": "289-299",
}
POSTER = {**PAPER, "issue": "Suppl 1", "pages": "S41", "doi": "10.5555/supplement"}
IN_JAPANESE = {"title": "糖尿病とゼルバトリン", "authors": "山田 太郎", "journal": "架空神経学"}
JAPANESE_ABSTRACT = (
    "高齢の糖尿病患者では認知機能の低下が多い。外来に通院する412例を実薬とプラセボに割り付け、"
    "12ヵ月後に血漿のアミロイドを測定した。濃度は18%低く、重篤な有害事象や脱落はなかった。"
)
NOWHERE = {"volume": "", "issue": "", "pages": ""}


def find(*records, **options):
    return find_duplicates([Normalized.of(Record.of(**record)) for record in records], **options)


def groups(*records, **options):
    return list(map(find(*records, **options).original, range(len(records))))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"doi": "10.5555/Ab1"}, {"doi": "https://doi.org/10.5555%2Fab1."}),
        ({"doi": "10.5555/ab1"}, {"doi": "ｄｏｉ：１０．５５５５／ＡＢ１"}),
        ({"pmid": "12345678"}, {"pmid": "12345678.0"}),
        ({"pmid": "12345678"}, {"pmid": "12.345.678"}),
        ({"pmid": "12345678"}, {"pmid": "1.2345678E+07"}),
        ({"pmid": "PMID: 12345678"}, {"pmid": "12,345,678"}),
        ({"pmid": "PUBMED 123"}, {"pmid": "https://pubmed.ncbi.nlm.nih.gov/123"}),
    ],
)
def test_one_identifier_spelt_two_ways(one, other):
    assert groups({**one, "title": "Reply"}, {**other, "title": "Reply"}) == [0, 0]


@pytest.mark.parametrize(
    ("paper", "changes"),
    [
        (BARE, {"title": "[ZELVATRIN in <i>cafe</i> workers].", "year": "2020/03/01/"}),
        (BARE, {"title": "[Zelvatrin in cafe workers]. [Review] [16 refs] [French]"}),
        (BARE, {"authors": "Curry Rogers KA, Xu J", "doi": "10.5555/a"}),
        (BARE, {"authors": "Kristina Curry Rogers and Jo Xu"}),
        (BARE, {"authors": "Curry Rogers, KristinaXu, Jo"}),
        (BARE, {"authors": "Curry Rogers K.A.Xu J."}),
        (BARE, {"authors": "CURRY ROGERS K", "year": "２０２０年"}),
        ({**BARE, "authors": "LI X"}, {"authors": "X. Li et al."}),
        ({**BARE, "authors": "山田 太郎(内科), 林 花"}, {"authors": "山田太郎、林花"}),
        (PAPER, {"title": TITLE.replace("β-", "beta ").replace("2", "II").replace("ae", "e")}),
        (PAPER, {"title": TITLE.replace("diabetes", "diabtes"), **NOWHERE}),
        (PAPER, {"title": f"{TITLE}: a randomised trial", "pages": "289-99"}),
        (PAPER, {"title": TITLE[:-4]}),
        (PAPER, {"title": TITLE.replace("lowers", "reduces").replace("older", "elderly")}),
        (PAPER, {"journal": "J Invent Neurol", "year": "2019", **NOWHERE}),
        (PAPER, {"journal": "Zhurnal Nevrologii", "issue": "1456"}),
        (PAPER, {"authors": "The ZELVA Investigators"}),
        (PAPER, {"authors": ""}),
        ({**PAPER, "pages": "8-12"}, {"pages": "08-Dec", "issue": ""}),
        ({**PAPER, "pages": "e1023"}, {"pages": "1-11", "issue": "1023"}),
        ({**PAPER, "doi": "10.5555/old"}, {"doi": "10.5556/new"}),
        ({**PAPER, "doi": "10.5555/a"}, {"title": "Zelvatrin senkt Amyloid bei Männern"}),
        ({**BARE, "authors": "Müller K"}, {"authors": "Mueller, Karl"}),
        ({**BARE, "authors": "林, 花; 山田, 太郎"}, {"authors": "林花(内科), 山田 太郎"}),
        (PAPER, {"journal": "Zh Nevrol.12 (3) (pp 289-299) 2020", "volume": ""}),
        (PAPER, {"pages": "May", "issue": ""}),
        (PAPER, {"pages": "2020", "issue": ""}),
        (
            {"title": "高齢者の心房細動と予後", "abstract": JAPANESE_ABSTRACT},
            {"abstract": JAPANESE_ABSTRACT.replace("、", "，").replace("412", "４１２")},
        ),
        ({"title": TITLE, "abstract": ABSTRACT}, {"abstract": f"{ABSTRACT} © 2020 The Authors"}),
        (POSTER, {"title": f"P-112 {TITLE}", "pages": "S41-S41"}),
    ],
)
def test_one_paper_as_two_databases_give_it(paper, changes):
    assert groups(paper, paper | changes) == groups(paper | changes, paper) == [0, 0]


@pytest.mark.parametrize(
    ("paper", "changes"),
    [
        ({}, {}),
        ({"doi": "N/A", "pmid": "0"}, {}),
        ({"pmid": "1.23E+07"}, {}),
        ({"pmid": "99999999"}, {}),
        ({"title": "Editorial"}, {}),
        ({**BARE, "title": "Editorial"}, {}),
        ({**BARE, "title": "[Not Available]."}, {}),
        ({**BARE, "authors": "[No authors listed]"}, {}),
        ({**BARE, "title": "高齢者の心房細動と予後"}, {"title": "高齢者の心不全と予後"}),
        (PAPER, {"journal": "Invented Stroke", "volume": "41", "pages": "e494"}),
        (PAPER, {"authors": "Okafor, N.", "pages": "300"}),
        ({**PAPER, **NOWHERE, "pages": "CD001876"}, {"year": "2024"}),
        (POSTER, {"title": "Falls in nursing homes", "authors": "Okafor, N."}),
    ],
)
def test_two_papers_stay_two_and_trouble_nobody(paper, changes):
    assert find(paper, paper | changes) == ({}, {})


@pytest.mark.parametrize(
    ("paper", "changes"),
    [
        (BARE, {"year": "2021"}),
        (BARE, {"authors": "Xu, J.; Curry Rogers, K."}),
        ({**BARE, "doi": "10.5555/a"}, {"doi": "10.5555/b"}),
        ({**PAPER, "pmid": "1"}, {"pmid": "2"}),
        (PAPER, {"title": ""}),
        (POSTER | {"title": "#NAME?", "doi": ""}, {}),
        ({**PAPER, "abstract": ABSTRACT}, {"title": "Zelvatrin senkt Amyloid bei Männern"}),
        (PAPER, {"pages": "300-309"}),
        ({**PAPER, "doi": "10.5555/a"}, {"journal": "Invented Stroke", "volume": "41"}),
        (PAPER, {"journal": "Invented Stroke", "issue": "", "pages": ""}),
        (POSTER, {"title": f"{TITLE}: part II"}),
        ({**POSTER, "title": "高齢者の心房細動の検討"}, {"title": "高齢者の心房細動の検討(第2報)"}),
        (PAPER, IN_JAPANESE),
        (POSTER, IN_JAPANESE),
        ({**POSTER, "title": "HER2+ tumours in women"}, {"title": "HER2- tumours in women"}),
        (POSTER, {"title": TITLE.replace("older", "non-obese older")}),
        (PAPER, {"issue": "9", "pages": "1514"}),
        (PAPER, {"title": TITLE.replace("men", "women"), **NOWHERE}),
        ({**POSTER, "title": "Zelvatrin and the risk of falls"}, {"authors": "Okafor, N."}),
        (POSTER, {"title": TITLE.replace("men", "women")}),
        ({**POSTER, "abstract": ABSTRACT}, {"title": TITLE.replace("2", "1")}),
        ({**POSTER, "abstract": ABSTRACT}, {"title": f"{TITLE}: gait", "abstract": OTHER_ABSTRACT}),
        ({"title": "Velotrex in gout", "doi": "10.5555/s"}, {"title": "Velotrex in asthma"}),
        ({"title": "Velotrex in gout", "pmid": "7"}, {"title": "Falls at home"}),
    ],
)
def test_a_doubtful_pair_is_kept_and_flagged(paper, changes):
    found = find(paper, paper | changes)
    assert (found.merged, found.possible[1].other) == ({}, 0)


def test_a_bare_copy_does_not_bridge_two_papers():
    assert groups(BARE, {**BARE, "pmid": "1"}, {**BARE, "pmid": "2"}) == [0, 0, 2]
    meeting = PAPER | {"journal": "Invented Stroke", "volume": "41", "pages": "e494"}
    assert len(set(groups(BARE | {"title": TITLE}, PAPER, meeting))) == 2
    untitled, other = POSTER | {"title": ""}, POSTER | {"title": "Falls in nursing homes"}
    assert len(set(groups(untitled, POSTER, other))) == 2


def test_the_copies_are_found_among_the_many_abstracts_of_a_supplement():
    posters = [
        POSTER | {"title": f"Zelvatrin and {n * 'la'}mine in mice, study {n}"} for n in range(40)
    ]
    assert groups(*posters, *posters) == [*range(40), *range(40)]


def test_every_link_says_what_agrees_and_what_does_not():
    found = find(
        PAPER, PAPER | {"issue": "4", "year": "2019"}, PAPER | {"issue": "9", "pages": "15"}
    )
    assert found.merged[1].reason == (
        "Duplicate of record 1: same title, authors, journal, volume, pages; similar year; "
        "different issue"
    )
    with speaking("ja"):
        assert found.possible[2].reason.startswith("レコード 1 の重複の疑い：一致（タイトル")


def test_the_first_preferred_copy_is_kept():
    assert groups(PAPER, PAPER, PAPER, preferred={1, 2}) == [1, 1, 1]


def test_a_person_undoes_a_merge_and_is_not_asked_again():
    found = find(PAPER, PAPER, PAPER, overrides={1: None})
    assert (list(found.merged), found.possible) == ([2], {})
    assert find(BARE, BARE | {"year": "2021"}, overrides={1: None}) == ({}, {})


def test_a_person_merges_what_the_rules_would_not():
    found = find(BARE, BARE, {"title": "Falls"}, preferred={0}, overrides={0: 2})
    assert [found.original(index) for index in range(3)] == [2, 2, 2]
    assert found.merged[0].reason == "Duplicate of record 3: a person said so"


VARIANTS = [BARE, PAPER, POSTER, PAPER | NOWHERE, PAPER | {"pmid": "1"}, PAPER | {"pmid": "2"}, {}]


@pytest.mark.slow
@settings(derandomize=True)
@given(st.lists(st.sampled_from(VARIANTS), min_size=1, max_size=12), st.data())
def test_every_link_ends_at_a_kept_record_and_rulings_hold(records, data):
    indexes = st.integers(0, len(records) - 1)
    rulings = data.draw(st.dictionaries(indexes, st.none() | indexes, max_size=3))
    found = find(*records, overrides=rulings)
    links = [*found.merged.items(), *found.possible.items()]
    assert all(link.other != index and link.other not in found.merged for index, link in links)
    assert not found.merged.keys() & found.possible.keys()
    for index, other in rulings.items():
        if other is None:
            assert index not in found.merged and index not in found.possible
        else:
            assert found.original(index) == found.original(other)
    if not rulings:
        pmids = {(found.original(i), r["pmid"]) for i, r in enumerate(records) if "pmid" in r}
        assert len(pmids) == len(dict(pmids))


@settings(derandomize=True)
@given(st.lists(st.dictionaries(st.sampled_from(list(POSTER)), st.text(max_size=30)), max_size=4))
def test_any_text_in_any_field_is_compared(records):
    assert len(groups(*records, *(POSTER | record for record in records))) == 2 * len(records)


def test_without_identifiers_one_search_is_matched_as_three_programs_exported_it(shared):
    names = ("embase.ris", "endnote.ris", "zotero.ris")
    found = [
        r for n in names for r in read_records(shared / "recorded/exports" / n, NamedColumns())
    ]
    marks = [Normalized.of(record) for record in found]
    without = find_duplicates([mark._replace(doi="", pmid="") for mark in marks]).merged
    assert {i: link.other for i, link in without.items()} == {
        i: link.other for i, link in find_duplicates(marks).merged.items()
    }
    assert len(without) == 20


def test_on_the_gold_sets_no_paper_is_lost(shared):
    scores = []
    for path in (shared / "data/duplicates").glob("*.csv"):
        labels = [row["group"] for row in gold.read_set(path)]
        found = find_duplicates([Normalized.of(r) for r in read_records(path, NamedColumns())])
        scores.append(gold.score(labels, list(map(found.original, range(len(labels))))))
    total = gold.Score(*map(sum, zip(*scores, strict=True)))
    assert (total.duplicates, total.false_merges) == (885, 0)
    assert total.found >= 0.94 * total.duplicates
