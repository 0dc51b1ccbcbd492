"""A reference's date, doubt and grave notices, in each medium."""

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
def test_a_doubt_follows_each_citation_and_a_boxed_warning_the_first(format):
    text = exported("ask", ANSWER, format)
    assert (text.count(f"Reference 2: {DOUBT}"), text.count(DOUBT)) == (3, 4)
    assert (text.count("Boxed warning: Fatal liver"), text.count("Stop at jaundice")) == (2, 1)
    assert "Reference 1:" not in text
    assert text.index(DOUBT) < text.index("Second.") and "2019-03 · corrected" in text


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
    assert f"✗ (contradicted) Take 50 mg. [2]\n! Reference 2: {DOUBT}" in note
    assert "[2] Label. 2019-03" in note and "Sound" not in note


def test_the_bottom_lines_quotation_comes_before_the_warnings_which_the_gist_keeps():
    quoted = Sentence(text="First.", citations=[1], passage="So it is.", passage_in=1)
    answer = ANSWER.model_copy(update={"summary": [quoted], "withheld": [Sentence(text="No.")]})
    texts = [line.text for line in outline("ask", answer)]
    warning = "Sentences withheld, as they failed the check: 1."
    assert texts.index("“So it is.”") + 1 == texts.index(warning)
    assert gist("ask", answer)[-1].text == warning


def test_a_search_preview_shows_a_heading_without_its_marks():
    label = Document(id="1", found_in=[], title="Label", text="## Adults\nTake one.")
    lines = outline("search", Search(query="dose", documents=[label], sources=[]))
    assert "Adults:\nTake one." in [line.text for line in lines]
