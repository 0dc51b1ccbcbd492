"""A reference's date, doubt and grave notices, in each medium."""

import re

import pytest

from medmagi.files.documents.doubts import UNKNOWN_SIGN
from medmagi.report import gist, outline
from medmagi.report.exports import exported
from medmagi.results import (
    Answer,
    Ballot,
    Certainty,
    Decision,
    Document,
    Reference,
    Search,
    Sentence,
    Study,
)
from tests.support import answers
from tests.support.answers import to_note

DOUBT = UNKNOWN_SIGN
WARNING = f"Fatal liver failure. {'Measure transaminases monthly. ' * 9}Stop at jaundice."
SOUND = Reference(number=1, id="a", found_in=["library"], title="Sound", text="So.", year=2019)
DOUBTED = SOUND.model_copy(
    update={"number": 2, "title": "Label", "date": "2019-03", "doubt": DOUBT}
    | {"notices": [f"boxed warning: {WARNING}", "corrected"]}
)
ANSWER = Answer(
    question="How much?",
    summary=[Sentence(text="First.", citations=[2]), Sentence(text="Second.", citations=[1])],
    certainty=Certainty(level="low", reasons=["It is a label [2]."]),
    studies=[Study(reference=2, bears="direct", design="drug label")],
    sections=[],
    references=[SOUND, DOUBTED],
)


@pytest.mark.parametrize("format", ["md", "html"])
def test_a_doubt_follows_each_part_that_cites_it_and_a_boxed_warning_the_first(format):
    text = exported("ask", ANSWER, format)
    # The paragraph, the certainty, the passages and the studies; and then the reference itself.
    assert (text.count(f"Reference 2: {DOUBT}"), text.count(DOUBT)) == (4, 5)
    assert text.count("Boxed warning (see the references)") == text.count(WARNING) == 1
    assert "Reference 1:" not in text
    assert text.index("Second.") < text.index(DOUBT) < text.index("Why the certainty")
    assert "2019-03 · corrected" in text


@pytest.mark.parametrize(
    ("sentence", "is_warned"),
    [
        (answers.checked("Acme paid.", answers.FUNDED), False),
        (answers.checked("It helped.", answers.FEWER), True),
        (Sentence(text="It helped.", citations=[1]), True),
    ],
)
def test_a_doubt_on_one_page_is_given_where_that_page_may_be_cited(sentence, is_warned):
    trial = answers.TRIAL.model_copy(update={"doubt": DOUBT, "page_doubts": {3: DOUBT}})
    answer = Answer(question="?", summary=[sentence], sections=[], references=[trial])
    above, below = answers.printed(answer).split("References")
    assert (f"Reference 1: Page 3: {DOUBT}" in above) == is_warned
    assert f"Page 3: {DOUBT}" in below


def test_a_retraction_is_given_under_the_paragraph_that_cites_it():
    retracted = SOUND.model_copy(update={"retracted": True})
    answer = ANSWER.model_copy(update={"references": [retracted, DOUBTED]})
    assert "Reference 1: RETRACTED" in [line.text for line in gist("ask", answer)]


def test_a_japanese_report_gives_them_in_japanese():
    text = exported("ask", ANSWER.model_copy(update={"language": "ja"}), "md")
    assert "読み取れない記号" in text and "枠組み警告あり: Fatal" in text and DOUBT not in text


def test_a_seats_citation_brings_the_warning_too():
    ballot = Ballot(seat="a", model="a", answer="yes", citations=[2])
    vote = {"answer": "yes", "outcome": "unanimous", "counts": {"yes": 1}, "rounds": [[ballot]]}
    lines = outline("vote", Decision(**vote, references=[DOUBTED]))
    assert any(line.text.startswith(f"Reference 2: {DOUBT} · Boxed") for line in lines)


def test_a_note_keeps_the_warnings_and_spells_out_a_failed_check():
    failed = Sentence(text="Take 50 mg.", citations=[2], support="contradicted")
    note = to_note(ANSWER.model_copy(update={"summary": [failed]}))
    assert re.search(f"✗ Take 50 mg. \\[2]\n  ! Reference 2: {DOUBT}.*\n    contradicted\n", note)
    assert re.search(r"\[2] Label\n +2019-03", note)


def test_the_warnings_follow_the_status_and_the_gist_keeps_them():
    answer = ANSWER.model_copy(update={"withheld": [Sentence(text="No.")], "studies": []})
    kinds = [line.kind for line in outline("ask", answer)]
    assert kinds[:4] == ["title", "paragraph", "status", "warning"]
    first, *_, last = (line.text for line in gist("ask", answer))
    assert first == "First." and "Sentences withheld, as they failed the check: 1." in (*_, last)


def test_a_search_preview_shows_a_heading_without_its_marks():
    label = Document(id="1", found_in=[], title="Label", text="## Adults\nTake one.")
    lines = outline("search", Search(query="dose", documents=[label], sources=[]))
    assert "Adults:\nTake one." in [line.text for line in lines]
