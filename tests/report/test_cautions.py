"""A reference's date, doubt and grave notices, in each medium."""

import pytest

from medmagi.report import outline
from medmagi.report.exports import exported
from medmagi.report.note import to_note
from medmagi.results import Answer, Ballot, Certainty, Decision, Reference, Sentence, Study

DOUBT = "A symbol on this page may be misread."
SOUND = Reference(number=1, id="a", found_in=["library"], title="Sound", text="So.", year=2019)
DOUBTED = SOUND.model_copy(
    update={"number": 2, "title": "Label", "date": "2019-03", "doubt": DOUBT}
    | {"notices": ["boxed warning", "corrected"]}
)
ANSWER = Answer(
    question="How much?",
    summary=[Sentence(text="First.", citations=[2]), Sentence(text="Second.", citations=[1])],
    certainty=Certainty(level="low", reasons=["It is a label [2]."]),
    studies=[Study(reference=2, bears="direct")],
    sections=[],
    references=[SOUND, DOUBTED],
)


@pytest.mark.parametrize("format", ["md", "html"])
def test_a_doubt_and_a_boxed_warning_follow_each_citation_and_the_reference(format):
    text = exported("ask", ANSWER, format)
    assert (text.count(f"Reference 2: {DOUBT}"), text.count(DOUBT)) == (3, 4)
    assert text.count("Boxed warning") == 4 and "Reference 1:" not in text
    assert text.index(DOUBT) < text.index("Second.") and "2019-03 · corrected" in text


def test_a_seats_citation_brings_the_warning_too():
    ballot = Ballot(seat="a", model="a", answer="yes", citations=[2])
    vote = {"answer": "yes", "outcome": "unanimous", "counts": {"yes": 1}, "rounds": [[ballot]]}
    lines = outline("vote", Decision(**vote, references=[DOUBTED]))
    assert f"Reference 2: {DOUBT}" in [line.text for line in lines if line.kind == "warning"]


def test_a_note_keeps_the_warnings_and_spells_out_a_failed_check():
    failed = Sentence(text="Take 50 mg.", citations=[2], support="contradicted")
    note = to_note(ANSWER.model_copy(update={"summary": [failed]}))
    assert f"✗ (contradicted) Take 50 mg. [2]\n! Reference 2: {DOUBT}" in note
    assert "[2] Label. 2019-03" in note and "Sound" not in note
