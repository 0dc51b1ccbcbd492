"""Clients often send a list as a string of JSON."""

import pytest

from tests.servers.mcp.test_mcp import in_thread, talk
from tests.support.sources import write_library

CLAIM = "Pelmarin is taken with food."


@pytest.fixture
def use(serve_model, tmp_path):
    models = serve_model(lambda _: "Answer: b").models("a", "b")
    with in_thread(models=models, library=write_library(tmp_path / "ward.jsonl", CLAIM)) as url:
        yield lambda tool, **given: talk(url, lambda client: client.call_tool(tool, given))


def test_choices_seats_and_models(use):
    reply = use(
        "debate",
        question="Which?",
        choices=' [\n"ドルバリン" ,"Pelmarin, 4 mg"]\u3000',
        seats='[{"name": "x", "model": "a"}, {"name": "y", "model": "b"}]',
        models='["a", "b"]',
    ).structured_content
    assert reply["choices"] == {"a": "ドルバリン", "b": "Pelmarin, 4 mg"}
    assert [ballot["seat"] for ballot in reply["rounds"][0]] == ["x", "y"]


def test_libraries(use):
    found = use("search", query="pelmarin", libraries='["ward"]', models="[]")
    assert [each["text"] for each in found.structured_content["documents"]] == [CLAIM]


@pytest.mark.parametrize(
    ("against", "texts"), [(f'["Keep dry.", "{CLAIM}"]', 2), (f"[Leaflet] Keep dry. {CLAIM}", 1)]
)
def test_texts_to_check_against(use, against, texts):
    reply = use("check", claim=CLAIM, against=against, models="[]").structured_content
    assert (reply["support"], len(reply["references"])) == ("supported", texts)


def test_a_broken_list_is_an_error_and_a_text_field_is_left_alone(use):
    broken = use("debate", question="Which?", choices='["Dorvalin",')
    assert broken.is_error and "choices" in broken.content[0].text
    asked = use("debate", question='["Which?"]', choices=["x", "y"]).structured_content
    assert asked["question"] == '["Which?"]'
