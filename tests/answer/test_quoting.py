"""Answers with no model."""

import asyncio

import pytest

import medmagi
from benchmarks import retrieval
from medmagi.samples import LIBRARY, QUESTIONS
from tests.support.sources import searxng, write_library


@pytest.mark.parametrize(
    ("question", "pmid"), list(zip(QUESTIONS, ["17606778", "21881325", "21880023"], strict=True))
)
def test_the_conclusion_is_quoted_first(question, pmid):
    answer = medmagi.ask(question, library=LIBRARY)
    [section], reference = answer.sections, answer.references[0]
    assert (reference.id, section.writer, answer.decision) == (pmid, None, None)
    assert reference.text.endswith(f"CONCLUSION: {section.sentences[0].text}")
    assert {sentence.support for sentence in section.sentences} == {"supported"}


@pytest.mark.parametrize(
    "question",
    [
        "Do statins prevent dementia?",
        "Does vitamin C cure scurvy?",
        "Does exercise lower the risk of colon cancer?",
        "Is insulin safe in pregnancy?",
        "What is the capital of France?",
    ],
)
def test_sharing_a_word_with_a_document_is_not_enough(question):
    answer = medmagi.ask(question, library=LIBRARY)
    assert (answer.sections[0].status, answer.references) == ("empty", [])


def test_a_word_that_the_quoted_source_lacks_is_pointed_out():
    question = "Does aspirin prevent complex regional pain syndrome after a wrist fracture?"
    assert "never mention aspirin" in medmagi.ask(question, library=LIBRARY).sections[0].notes[-1]


def test_an_aim_is_not_quoted_as_an_answer(tmp_path):
    text = "We aimed to learn whether zelvatrin eases migraine. Zelvatrin did nothing for migraine."
    answer = medmagi.ask(
        "Does zelvatrin ease migraine?", library=write_library(tmp_path / "l.jsonl", text)
    )
    assert [s.text for s in answer.sections[0].sentences] == ["Zelvatrin did nothing for migraine."]


def test_a_clipped_snippet_is_never_marked_supported(serve_source):
    serve_source(
        "web", searxng(("https://a.example/", "Z", "Zelvatrin eases migraine only if ..."))
    )
    [sentence] = medmagi.ask("Does zelvatrin ease migraine?", sources="web").sections[0].sentences
    assert sentence.support == "unchecked"


def test_pubmedqa_targets(shared, tmp_path):
    data = shared / "data/pubmedqa/ori_pqal.json"
    search, refused, quoted, _, small_refused, small_quoted = asyncio.run(
        retrieval.measure(data, tmp_path)
    ).values()
    assert search >= 0.97
    assert min(refused, small_refused) >= 0.80
    assert min(quoted, small_quoted) >= 0.94
