from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medmagi.formats.citation import Citation
from medmagi.formats.records.reading import Wanted, read_records
from medmagi.screening.duplicates import Marks, find_groups

PAPER = {
    "title": "Zelvatrin in café workers",
    "year": "2020",
    "authors": "Curry Rogers, K.; Xu, J.",
}


def groups(*records):
    return find_groups([Marks.of(Citation.of(**record)) for record in records])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"doi": "10.5555/Ab1"}, {"doi": "https://doi.org/10.5555%2Fab1."}),
        ({"doi": "10.5555/ab1"}, {"doi": "ｄｏｉ：１０．５５５５／ＡＢ１"}),
        ({"pmid": "12345678"}, {"pmid": "12345678.0"}),
        ({"pmid": "12345678"}, {"pmid": "12.345.678"}),
        ({"pmid": "PMID: 12345678"}, {"pmid": "12,345,678"}),
        (PAPER, {**PAPER, "title": "[ZELVATRIN in <i>cafe</i> workers].", "year": "2020/03/01/"}),
        (PAPER, {**PAPER, "authors": "Curry Rogers KA, Xu J", "doi": "10.5555/a"}),
        (PAPER, {**PAPER, "authors": "Kristina Curry Rogers and Jo Xu"}),
        (PAPER, {**PAPER, "authors": "CURRY ROGERS K", "year": "２０２０年"}),
        ({**PAPER, "authors": "LI X"}, {**PAPER, "authors": "X. Li et al."}),
        ({**PAPER, "authors": "山田 太郎(内科), 林 花"}, {**PAPER, "authors": "山田太郎、林花"}),
    ],
)
def test_one_paper_spelt_two_ways(one, other):
    assert groups(one, other) == [0, 0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {}),
        ({"doi": "N/A", "pmid": "0"}, {"doi": "N/A", "pmid": "0"}),
        ({"pmid": "1.23E+07"}, {"pmid": "1.23E+07"}),
        ({"title": "Editorial"}, {"title": "Editorial"}),
        ({**PAPER, "authors": "[No authors listed]"}, {**PAPER, "authors": "[No authors listed]"}),
        (PAPER, {**PAPER, "year": "2021"}),
        (PAPER, {**PAPER, "authors": "Xu, J.; Curry Rogers, K."}),
        ({**PAPER, "title": "HER2+ tumours"}, {**PAPER, "title": "HER2- tumours"}),
        ({**PAPER, "title": "心房細動"}, {**PAPER, "title": "心不全"}),
        ({**PAPER, "doi": "10.5555/a"}, {**PAPER, "doi": "10.5555/b"}),
    ],
)
def test_two_papers_stay_two(one, other):
    assert groups(one, other) == [0, 1]


def test_a_bare_copy_does_not_bridge_two_papers():
    assert groups(PAPER, {**PAPER, "pmid": "1"}, {**PAPER, "pmid": "2"}) == [0, 0, 2]


def test_titles_alone_match_one_search_as_three_programs_exported_it(shared):
    names = ("embase.ris", "endnote.ris", "zotero.ris")
    found = [r for n in names for r in read_records(shared / "recorded/exports" / n, Wanted())]
    marks = [Marks.of(record.citation) for record in found]
    by_title = find_groups([mark._replace(doi="", pmid="") for mark in marks])
    assert by_title == find_groups(marks)
    assert len(set(by_title)) == 10


@given(st.lists(st.tuples(*[st.sampled_from(["", "1", "2", "3", "4"])] * 2), max_size=9))
def test_groups_are_those_that_comparing_every_pair_gives(identifiers):
    expected = list(range(len(identifiers)))
    for (i, one), (j, other) in combinations(enumerate(identifiers), 2):
        if any(a and a == b for a, b in zip(one, other, strict=True)):
            low, high = sorted((expected[i], expected[j]))
            expected = [low if group == high else group for group in expected]
    assert find_groups([Marks(doi, pmid, "", "") for doi, pmid in identifiers]) == expected


def test_papers_with_no_title_are_not_one_paper():
    untitled = {**PAPER, "title": "[Not Available]."}
    assert groups(untitled, untitled) == [0, 1]
