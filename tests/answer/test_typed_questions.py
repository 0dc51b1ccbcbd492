"""The search's targets, on questions as people type them."""

import asyncio

import pytest

from benchmarks import retrieval
from benchmarks.questions import Trial


@pytest.fixture
def trial(shared, tmp_path):
    return Trial(shared, tmp_path)


def share(counts):
    return counts[0] / counts[1]


def test_the_deciding_sentence_reaches_a_model_from_a_library(trial):
    assert share(asyncio.run(trial.reaching_a_model(library=trial.library))) >= 0.95


def test_the_deciding_sentence_reaches_a_model_from_a_boolean_pubmed(trial, monkeypatch):
    monkeypatch.setenv("NCBI_API_KEY", "replaced, and put back after the test")
    assert share(asyncio.run(trial.through_pubmed(ranked=False))) >= 0.95


def test_with_no_model_words_alone_mostly_show_the_right_paper(trial):
    _, among_three, _ = map(share, asyncio.run(trial.with_no_model(embedder="none")))
    assert among_three >= 0.70


def test_a_papers_own_title_finds_it_first(shared, tmp_path):
    assert asyncio.run(retrieval.measure(shared / "data/pubmedqa/ori_pqal.json", tmp_path)) >= 0.97


def test_a_reviews_pooled_studies_reach_a_model_with_no_plan(trial):
    reached, unread = map(share, asyncio.run(trial.on_medevidence()))
    assert reached >= 0.88 and unread == 0
