"""A result's messages, said again in a page's language and terms."""

import pickle
import re
from string import Formatter

import pytest

import medmagi
from medmagi.core.language import japanese_messages, joined, say, speaking
from medmagi.core.redaction import remember_key
from medmagi.errors import InputError
from medmagi.message import WITH_VALUES
from medmagi.report import load_result
from medmagi.results import Ballot, Decision, Result
from medmagi.servers.web.wording import in_page_words
from medmagi.store import Store
from tests.support.servers import refusal

TIMEOUT = "timeout: no reply came in time. Try again. If it recurs, raise --timeout."
NO_FOLDER = "There is no prompts folder {prompts}. Check the path."


@pytest.mark.parametrize(("stored", "shown"), [("en", "ja"), ("ja", "en"), ("ja", "ja")])
def test_a_message_inside_another_is_said_again(stored, shown):
    outer = "The query was made by rule, since the model failed. {error}"
    with speaking(stored):
        note = say(outer, error=InputError(joined("qwen3: ", say(TIMEOUT))))
    saved = Result(notes=[note]).model_dump_json(context=WITH_VALUES)
    with speaking(shown):
        cause = re.split("If it recurs|繰り返す", say(TIMEOUT))[0]
        inner = cause + say("The terminal that started this server says what to do.")
        worded = in_page_words(Result.model_validate_json(saved))
        assert worded.notes == [say(outer, error=f"qwen3: {inner}")]


def test_a_saved_runs_error_is_said_in_the_pages_language(serve_model, home):
    model = serve_model(lambda _: refusal(402, "Who {are} you?")).model()
    decision = medmagi.vote("Ship?", models=model, retries=0)
    saved = load_result(store := Store(home), store.find(decision.run_id))
    with speaking("ja"):
        error = in_page_words(saved).rounds[0][0].error
        assert say("the account's credit is spent. Add credit, or choose another model.") in error
    assert error.endswith("(HTTP 402: Who {are} you?)")
    assert saved.model_dump(mode="json") == decision.model_dump(mode="json")


def test_public_json_holds_only_the_text():
    result = Result(notes=[say(NO_FOLDER, prompts="a")])
    assert '"notes":["There is no prompts folder a. Check the path."]' in result.model_dump_json()


def test_a_flag_with_a_control_is_named_by_it():
    message = say("its reply was too large; lower --limit")
    assert in_page_words(message).endswith("“Documents per source”")


def test_a_seats_own_words_are_left_alone():
    ballot = Ballot(seat="a", model="a", answer="yes", reason=TIMEOUT, reply=TIMEOUT, error=TIMEOUT)
    decision = Decision(answer="yes", outcome="unanimous", counts={}, rounds=[[ballot]])
    with speaking("ja"):
        assert in_page_words(decision) == decision


def test_a_key_that_was_masked_does_not_come_back():
    remember_key("sk-in-a-value")
    error = InputError(say(NO_FOLDER, prompts="sk-in-a-value"))
    with speaking("ja"):
        assert in_page_words(str(error)) == say(NO_FOLDER, prompts="[redacted]")


def test_a_shortened_path_stays_short_when_it_comes_from_a_worker():
    error = pickle.loads(pickle.dumps(InputError(say(NO_FOLDER, prompts="/srv/a"))))
    with speaking("ja"):
        assert in_page_words(str(error).replace("/srv/", "")) == say(NO_FOLDER, prompts="a")


@pytest.mark.parametrize(("stored", "shown"), [("en", "ja"), ("ja", "en")])
def test_no_message_loses_a_value(stored, shown, monkeypatch):
    told = []
    monkeypatch.setattr("medmagi.servers.web.wording._tell_the_terminal", told.append)
    for template in japanese_messages():
        names = {name for _, name, _, _ in Formatter().parse(template) if name}
        values = {name: 100 + number for number, name in enumerate(names)}
        with speaking(stored):
            message = say(template, **values)
        with speaking(shown):
            told.clear()
            numbers = re.findall(r"\d+", say(template, **values))
            kept = re.findall(r"\d+", " ".join([in_page_words(message), *told]))
            assert sorted(kept) == sorted(numbers) if told else kept == numbers


@pytest.mark.parametrize("language", ["en", "ja"])
def test_no_message_names_a_flag_a_command_or_a_config_file_on_a_page(language):
    terminal = re.compile(
        r"(?<![\w-])(--[a-z]|-m\b)|\.toml|\.env\b|\[\[|[A-Z]_[A-Z]|_tokens|key_env"
        r"|medmagi (init|doctor|serve|runs|ask|accept|bench|screen)|pip |ollama pull",
        re.ASCII,
    )
    with speaking(language):
        worded = [
            in_page_words(
                say(text, **{name: 1 for _, name, _, _ in Formatter().parse(text) if name})
            )
            for text in japanese_messages()
        ]
    assert [text for text in worded if terminal.search(text)] == []


def test_advice_that_no_control_can_follow_goes_to_the_servers_terminal(caplog):
    message = say("Ollama does not have it. Run: ollama pull {name}", name="phi9")
    assert in_page_words(message) == (
        "Ollama does not have it. The terminal that started this server says what to do."
    )
    assert caplog.messages == ["Run: ollama pull phi9"]
    key = say("the key was refused. Check {variable}.", variable="OPENAI_API_KEY")
    assert in_page_words(key).startswith("the key was refused. The terminal")


@pytest.mark.parametrize("language", ["en", "ja"])
def test_no_shared_message_points_to_a_terminal_or_a_page_of_the_server(language):
    with speaking(language):
        pointers = ["this server says", "see the terminal", "端末に表示", say("Set up a model")]
        for text in japanese_messages():
            message = say(text, **{name: 1 for _, name, _, _ in Formatter().parse(text) if name})
            shared = in_page_words(message, is_shared=True)
            assert [each for each in pointers if each in shared and each not in message] == []


def test_a_users_own_words_are_never_taken_for_advice():
    message = say(NO_FOLDER, prompts="my command --all FOO_BAR.toml")
    assert in_page_words(message) == message
