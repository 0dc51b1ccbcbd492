from pathlib import Path

import pytest

import medmagi
from medmagi.files.settings.config import load_settings

PANEL = """
writer = "openai:gpt-4o"
fallback = "cloud"
[[seats]]
name = "cloud"
model = "openai:gpt-4o"
"""


def test_a_flag_beats_the_environment_beats_dotenv_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "medmagi.toml").write_text("limit = 1\nseed = 1\nretries = 1\nrounds = 1")
    (tmp_path / ".env").write_text("MEDMAGI_SEED=2\nMEDMAGI_RETRIES=2\nMEDMAGI_ROUNDS=2")
    monkeypatch.setenv("MEDMAGI_RETRIES", "3")
    monkeypatch.setenv("MEDMAGI_ROUNDS", "3")
    settings = load_settings(rounds=4)
    assert (settings.limit, settings.seed, settings.retries, settings.rounds) == (1, 2, 3, 4)


def test_chosen_models_replace_every_model_in_the_file(tmp_path):
    (tmp_path / "medmagi.toml").write_text(PANEL)
    settings = load_settings(models=["ollama:qwen3"])
    assert (settings.seats, settings.writer, settings.fallback) == ([], None, None)


def test_seats_without_models_take_the_chosen_one(tmp_path, serve_model):
    (tmp_path / "medmagi.toml").write_text('[[seats]]\nname = "Nurse"\npersona = "On nights."')
    decision = medmagi.vote("Ship?", models=serve_model(lambda _: {"vote": "no"}).model())
    assert [ballot.seat for ballot in decision.rounds[0]] == ["Nurse"]


def test_paths_start_from_the_config_file(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/ward.toml").write_bytes('library = "papers"'.encode("utf-8-sig"))
    assert load_settings("conf/ward.toml").library == [Path("conf/papers")]


def test_keys_are_not_part_of_the_settings_as_printed_or_dumped(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "TESTKEY-123")
    settings = load_settings()
    assert "TESTKEY" not in repr(settings) + settings.model_dump_json()


def test_the_example_dotenv_sets_nothing_until_it_is_filled_in(tmp_path):
    before = load_settings().environment
    (tmp_path / ".env").write_bytes((Path(__file__).parents[2] / ".env.example").read_bytes())
    assert load_settings().environment == before


def test_a_prompt_can_be_overridden(tmp_path, serve_model):
    (tmp_path / "mine/en").mkdir(parents=True)
    (tmp_path / "mine/en/vote.txt").write_text("House rules cost $5. $topic")
    (tmp_path / "medmagi.toml").write_text('prompts = "mine"')
    server = serve_model(lambda _: {"vote": "no"})
    medmagi.vote("Is $yes a word?", models=server.model())
    assert "House rules cost $5. <question>\nIs $yes a word?" in server.requests[0].prompt


def test_an_unknown_keyword_is_refused():
    with pytest.raises(medmagi.InputError, match="Did you mean 'models'"):
        medmagi.ask("Why?", model="ollama:qwen3")


@pytest.mark.parametrize(
    ("table", "temperature", "noted"),
    [("LLAMA-70B", 0.2, False), ("lama-70b", None, True), ("llama-8b", None, False)],
)
def test_options_find_their_model_or_the_result_says_not(
    serve_model, tmp_path, table, temperature, noted
):
    (tmp_path / "medmagi.toml").write_text(f"[model_options.{table}]\ntemperature = 0.2")
    server = serve_model(lambda _: {"vote": "no"})
    decision = medmagi.vote("Ship?", models=server.model("llama-70b"))
    assert server.requests[0].json.get("temperature") == temperature
    assert any(table in note for note in decision.notes) == noted


def test_a_dot_in_an_unquoted_model_name_is_named(tmp_path):
    (tmp_path / "medmagi.toml").write_text("[model_options.gpt-4.1]\ntemperature = 0.2")
    with pytest.raises(medmagi.InputError, match="Put quotes around"):
        medmagi.ask("Why?")
