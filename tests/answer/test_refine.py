import pytest

import medmagi
from medmagi.answer.verdict import is_closed
from tests.support.sources import hits


@pytest.mark.parametrize(
    ("reply", "searched"),
    [
        ("I'm sorry, but I can't provide medical advice", "zelvatrin headaches"),
        ("Here are the terms: zelvatrin", "zelvatrin headaches"),
        ("zelvatrin migraine", "zelvatrin migraine"),
    ],
)
def test_a_reply_in_prose_is_never_searched_for(serve_model, serve_source, reply, searched):
    source, model = serve_source("pubmed", lambda _: hits()), serve_model(lambda _: reply).model()
    medmagi.search("Is zelvatrin for headaches?", sources="pubmed", models=model)
    assert source.requests[0].params["term"] == searched


@pytest.mark.parametrize(
    ("question", "closed"),
    [
        ("Should I use zelvatrin or warfarin for stroke?", False),
        ("Is warfarin or apixaban safer in CKD?", False),
        ("Should aspirin be stopped or continued before surgery?", False),
        ("Can you recommend an antibiotic for UTI?", False),
        ("アスピリンは継続すべきか中止すべきか", False),
        ("片頭痛の治療法を教えてもらえますか", False),
        ("Does aspirin prevent stroke or death?", True),
        ("Is aspirin or clopidogrel better than placebo?", True),
        ("Should adults aged 70 or older take aspirin?", True),
        ("アスピリンは中止すべきか", True),
    ],
)
def test_a_choice_between_two_things_is_no_yes_or_no_question(question, closed):
    assert is_closed(question) == closed
