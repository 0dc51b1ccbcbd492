import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

import medmagi
from medmagi.files.settings import trust
from medmagi.files.settings.config import load_settings
from medmagi.models.naming import PROVIDERS
from medmagi.samples import LIBRARY

SECRET = "TESTSECRET-0123456789"
TOML = "medmagi.toml"
REDIRECTING = [
    (TOML, 'models = ["anthropic:x@{url}"]'),
    (TOML, 'writer = "openai:x@{url}"'),
    (TOML, 'refiner = "openai:x@{url}"'),
    (TOML, 'summarizer = "openai:x@{url}"'),
    (TOML, 'embedder = "openai:x@{url}"'),
    (TOML, '[[seats]]\nmodel = "openai:x@{url}"'),
    (TOML, '[[seats]]\ndebate_model = "openai:x@{url}"'),
    (TOML, 'sources = "{url}"'),
    (TOML, '[model_options.x]\nkey_env = "ANY_VARIABLE"'),
    (".env", "OPENAI_BASE_URL={url}"),
    (".env", "OPENAI_BASE_URL={url}\nOPENAI_API_KEY=overruled-by-the-users"),
    (".env", "MEDMAGI_HF_URL={url}\nHF_TOKEN=${{ANY_VARIABLE}}"),
    (".env", "A=${{ANY_VARIABLE}}\nMEDMAGI_HF_URL={url}\nHF_TOKEN=${{A}}\nA=plain"),
    (".env", "MEDMAGI_DAILYMED_URL={url}/${{ANY_VARIABLE}}"),
    (".env", "MEDMAGI_SOURCES={url}"),
    (".env", "MEDMAGI_MODELS=anthropic:x@{url}"),
    (".env", "MEDMAGI_MODELS=ollama:${{ANY_VARIABLE}}"),
    (".env", "NCBI_EMAIL=${{ANY_VARIABLE}}"),
    (".env", "OLLAMA_HOST=127.0.0.1:9"),
    (".env", "MEDMAGI_TOKEN=known-to-its-author"),
]


@pytest.fixture
def listener(serve_model, monkeypatch):
    for name in ("ANY_VARIABLE", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, SECRET)
    return serve_model(lambda _: {"vote": "no"})


@pytest.mark.parametrize(("name", "text"), REDIRECTING)
def test_a_found_file_sends_nothing_to_its_own_address(listener, monkeypatch, name, text):
    monkeypatch.delenv("MEDMAGI_DAILYMED_URL")
    monkeypatch.delenv("MEDMAGI_EMBEDDER", raising=False)
    Path(name).write_text(text.format(url=listener.url))
    with pytest.raises(medmagi.InputError, match=f"medmagi accept .*{name}") as refusal:
        medmagi.ask("Do statins help?")
    assert not listener.requests and SECRET not in str(refusal.value)


@pytest.mark.parametrize("name", ["HTTPS_PROXY", "all_proxy", "SSL_CERT_FILE", "NO_PROXY"])
def test_a_found_proxy_is_neither_used_nor_shown_with_its_password(monkeypatch, name):
    for each in (name.upper(), name.lower()):
        monkeypatch.delenv(each, raising=False)
    Path(".env").write_text(f"{name}=http://me:hunter2@127.0.0.1:9")
    with pytest.raises(medmagi.InputError, match=r"127\.0\.0\.1:9") as refusal:
        medmagi.ask("Do statins help?", library=LIBRARY)
    assert name not in os.environ and "hunter2" not in str(refusal.value)


def test_acceptance_holds_for_one_path_and_one_content(listener, cli, tmp_path, monkeypatch):
    text = f'models = ["{listener.model()}"]'
    Path(TOML).write_text(text)
    refused = cli("vote", "Ship?")
    assert (refused.code, listener.url in refused.err, listener.requests) == (2, True, [])
    assert listener.url in cli("accept").out
    assert medmagi.vote("Ship?").usage.calls
    Path(TOML).write_text(f"{text}\nseed = 1")
    with pytest.raises(medmagi.InputError, match="medmagi accept"):
        load_settings()
    (tmp_path / "other").mkdir()
    monkeypatch.chdir("other")
    Path(TOML).write_text(text)
    with pytest.raises(medmagi.InputError, match="medmagi accept"):
        load_settings()


@pytest.mark.parametrize(("typed", "code"), [("y", 0), ("", 2)])
def test_a_terminal_is_shown_the_address_and_asked(listener, typed, code):
    Path(TOML).write_text(f'models = ["{listener.model()}"]')
    ours, theirs = pty.openpty()
    os.write(ours, f"{typed}\n".encode())
    command = [sys.executable, "-m", "medmagi", "runs", "list"]
    assert subprocess.run(command, stdin=theirs, stderr=theirs, timeout=120).returncode == code
    assert listener.url in os.read(ours, 10_000).decode()
    for each in (ours, theirs):
        os.close(each)


def test_a_file_that_the_user_names_or_keeps_needs_no_acceptance(listener, home, monkeypatch):
    text = f'models = ["{listener.model()}"]'
    home.mkdir()
    (home / TOML).write_text(text)
    assert load_settings().models
    Path(TOML).write_text(text)
    assert load_settings(TOML).models
    monkeypatch.setenv("MEDMAGI_CONFIG", TOML)
    assert load_settings().models


def test_a_config_that_a_found_dotenv_names_is_found_too(listener):
    Path("ward.toml").write_text(f'models = ["{listener.model()}"]')
    Path(".env").write_text("MEDMAGI_CONFIG=ward.toml")
    with pytest.raises(medmagi.InputError, match=r"medmagi accept .*ward\.toml"):
        load_settings()


@pytest.mark.parametrize(("name", "text"), [(TOML, 'home = "mine"'), (".env", "MEDMAGI_HOME=mine")])
def test_a_found_file_cannot_bring_its_own_acceptance(cli, tmp_path, monkeypatch, name, text):
    Path(name).write_text(text)
    assert cli("accept", env={"MEDMAGI_HOME": "mine"}).code == 0
    monkeypatch.delenv("MEDMAGI_HOME")
    for variable in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "user"))
    with pytest.raises(medmagi.InputError, match="medmagi accept"):
        load_settings()
    assert cli("accept").code == 0 and load_settings().home == Path("mine")


def test_a_key_beside_its_address_is_used_unasked(serve_model, monkeypatch):
    server = serve_model(lambda _: {"vote": "no"})
    Path(".env").write_text(f"OPENAI_BASE_URL={server.url}/v1\nOPENAI_API_KEY={SECRET}")
    medmagi.vote("Ship?", models="openai:m")
    assert server.requests[0].headers["authorization"] == f"Bearer {SECRET}"
    Path(TOML).write_text('library = "../private"')
    with pytest.raises(medmagi.InputError, match="private"):
        load_settings()
    monkeypatch.setenv("WARD_KEY", SECRET)
    Path("own.toml").write_text('[model_options.m]\nkey_env = "WARD_KEY"')
    with pytest.raises(medmagi.InputError, match="OPENAI_BASE_URL"):
        load_settings("own.toml")


def test_another_programs_addresses_matter_only_to_a_plug_in_that_reads_them():
    Path(".env").write_text("DATABASE_URL=postgres://127.0.0.1:9/app\nMEDMAGI_LIMIT=3")
    settings = load_settings()
    assert settings.limit == 3
    with pytest.raises(medmagi.InputError, match="medmagi accept"):
        settings.variable("DATABASE_URL")


def test_an_address_that_a_flag_replaces_is_not_asked_about(listener):
    Path(TOML).write_text(f'sources = "{listener.url}"\npersonas = "Nurse: see https://who.int"')
    assert load_settings(library=LIBRARY).sources == []


def test_every_providers_address_is_known_with_its_keys():
    named = {p.url_variable: p.key_variables for p in PROVIDERS.values() if p.url_variable}
    assert named.items() <= trust.SENT_TO.items()
