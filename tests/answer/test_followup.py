"""A question that follows up an earlier answer."""

import asyncio

import pytest

import medmagi
from medmagi.answer import jobs
from medmagi.api.options import job_for
from tests.support.sources import write_library

CHILDREN = "In children, zelvatrin did not prevent migraine."


@pytest.fixture
def follow_up(tmp_path):
    texts = ["Zelvatrin prevents migraine.", CHILDREN, "Tavorin treats gout in children."]
    library = write_library(tmp_path / "l.jsonl", *texts)
    earlier = medmagi.ask("Does zelvatrin prevent migraine?", library=library)
    return lambda question, **options: asyncio.run(
        jobs.ask(job_for({"library": library, **options}), question, earlier)
    )


def test_with_no_model_a_short_follow_up_borrows_the_earlier_terms(follow_up):
    answer = follow_up("And in children?")
    assert (answer.question, answer.sections[0].sentences[0].text) == ("And in children?", CHILDREN)
    assert "zelvatrin" in answer.read_as and any(answer.read_as in note for note in answer.notes)


def test_a_new_subject_borrows_nothing(follow_up):
    assert follow_up("Does tavorin treat gout?").read_as is None


def test_a_model_rewrites_it_for_the_search_and_the_writer(follow_up, serve_model):
    whole = "Does zelvatrin prevent migraine in children?"
    replies = {"standalone": whole, "intervention": "zelvatrin", "condition": "migraine"}
    server = serve_model(lambda request: replies if request.fields else "NO_EVIDENCE")
    assert follow_up("And in children?", models=server.model()).read_as == whole
    assert [whole in request.prompt for request in server.requests] == [False, True, True]
