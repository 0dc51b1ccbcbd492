"""A result's messages, said again in a page's language and terms."""

import re
from string import Formatter

import pytest

from medmagi.core.language import japanese_messages, say, speaking
from medmagi.results import Ballot, Decision
from medmagi.servers.web.wording import in_page_words

TIMEOUT = "timeout: no reply came in time. Raise --timeout, or try again."


@pytest.mark.parametrize(("stored", "shown"), [("en", "ja"), ("ja", "en"), ("ja", "ja")])
def test_a_message_inside_another_is_said_again(stored, shown):
    outer = "The query was made by rule, since the model failed. {error}"
    with speaking(stored):
        text = say(outer, error=f"qwen3: {say(TIMEOUT)}")
    with speaking(shown):
        inner = say(TIMEOUT).replace(
            "--timeout", say("the server's “{setting}” setting", setting="timeout")
        )
        assert in_page_words(text) == say(outer, error=f"qwen3: {inner}")


def test_a_flag_with_a_control_is_named_by_it():
    assert in_page_words("its reply was too large; lower --limit").endswith(
        "“Documents per source”"
    )


def test_a_seats_own_words_are_left_alone():
    ballot = Ballot(seat="a", model="a", answer="yes", reason=TIMEOUT, reply=TIMEOUT)
    decision = Decision(answer="yes", outcome="unanimous", counts={}, rounds=[[ballot]])
    with speaking("ja"):
        assert in_page_words(decision) == decision


@pytest.mark.parametrize("language", ["en", "ja"])
def test_no_message_loses_a_value(language):
    for template in (each for pair in japanese_messages().items() for each in pair):
        parts = Formatter().parse(template)
        text = "".join(fixed + (f"<{name}>" if name else "") for fixed, name, _, _ in parts)
        with speaking(language):
            assert set(re.findall(r"<\w+>", in_page_words(text))) == set(re.findall(r"<\w+>", text))
