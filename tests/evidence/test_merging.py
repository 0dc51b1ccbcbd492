"""Which hits are one study."""

import pytest

from medmagi.evidence import merging
from medmagi.files.documents.jats import FullText
from medmagi.results import Document

TITLE = "Velotrex in gout: a randomised trial"


def hit(title=TITLE, source="library", **fields):
    return Document(**{"id": title, "found_in": [source], "title": title, "text": "A.", **fields})


@pytest.mark.parametrize("shared_id", [{"doi": "10.5555/supplement"}, {"pmid": "0"}])
def test_one_identifier_does_not_join_two_papers(shared_id):
    titles = ["Velotrex in gout", "Velotrex in asthma", "VELOTREX IN GOUT."]
    assert merging.same_study([hit(title, **shared_id) for title in titles]) == [[0, 2], [1]]


@pytest.mark.parametrize(
    "copy",
    [
        hit("Velotrex in go... - PubMed", "web", design="web page", doi="10.5555/a"),
        hit("Velotrex in gout", doi="10.5555/A"),
        hit("痛風に対するベロトレックス", doi="10.5555/a"),
        hit("", doi="10.5555/a"),
        hit("Notes from journal club", pmid="7"),
    ],
)
def test_a_copy_under_another_title_is_still_a_copy(copy):
    assert merging.same_study([hit(source="pubmed", pmid="7", doi="10.5555/a"), copy]) == [[0, 1]]


def test_two_pages_of_a_paper_are_one_study():
    assert merging.same_study([hit(doi="10.5555/a", page=n) for n in (1, 2)]) == [[0, 1]]


def test_pages_and_how_much_was_read_go_with_the_text_that_is_kept():
    paper = hit(text="One. Two.", read="whole", page_starts={1: 0, 2: 5}, page_doubts={2: "Why"})
    kept = merging.merged([hit(source="pubmed", text="A long abstract.", read="abstract"), paper])
    assert (kept.read, kept.page_at(5), kept.doubt_at(5, 9)) == ("whole", 2, "Why")


def test_a_whole_text_keeps_the_results_that_a_registry_added():
    trial = hit(source="trials", id="NCT00000001", text="It posted 5%.")
    paper = merging.with_posted_results(hit(source="pubmed", read="abstract"), trial)
    whole = merging.with_full_text(paper, FullText("Its own abstract.", "## Methods\n\nB."))
    assert whole.text.startswith("A.\n\n## Methods\n\nB.\n\n## Posted by the sponsor")
    assert whole.text.count("It posted 5%.") == 1


def test_a_doubt_goes_with_the_text_that_is_kept():
    page = hit(text="A longer text.", doubt="A glyph is false.", date="2020-03")
    kept = merging.merged([hit(source="pubmed"), page])
    assert (kept.doubt, kept.date) == (page.doubt, page.date)
    assert (
        merging.merged([hit(source="pubmed", text="The longest text of all."), page]).doubt is None
    )
