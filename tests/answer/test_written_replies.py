"""Answers as writers really dress them."""

import pytest

import medmagi
from medmagi.panel import Question
from medmagi.panel.answer_parser import read_answer
from tests.support.panels import FINDING, QUESTION
from tests.support.roles import playing
from tests.support.sources import write_library


@pytest.fixture
def section_for(serve_model, tmp_path):
    def ask(reply):
        library, model = (
            write_library(tmp_path / "l.jsonl", FINDING),
            serve_model(playing(write=reply)),
        )
        return medmagi.ask(QUESTION, library=library, models=model.model(), refine=False).sections[
            0
        ]

    return ask


@pytest.mark.parametrize(
    "reply",
    [
        "**No.** {} [1]",
        "Based on the provided sources, here is the answer:\n\n{} [1]",
        "[THINK]It took 5 mg.[/THINK]{} [1]",
        "{}【1†L1-L3】",
    ],
)
def test_only_the_claim_is_kept(section_for, reply):
    sentences = section_for(reply.format(FINDING)).sentences
    assert [(each.text, each.support) for each in sentences] == [(FINDING, "supported")]


def test_the_signal_for_no_evidence_may_follow_an_explanation(section_for):
    assert section_for("The sources do not address this. NO_EVIDENCE").status == "empty"


@pytest.mark.parametrize("said", ["はい、とは言えない", "賛成とは言い切れません"])
def test_cannot_say_yes_is_no_yes(said):
    assert read_answer(f"答え：{said}", Question("?", "yes_no_maybe")) is None
