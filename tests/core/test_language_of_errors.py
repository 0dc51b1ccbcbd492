"""A refusal is in the language that was set, or else in that of the question."""

import asyncio
from pathlib import Path

import pytest

import medmagi
from medmagi import InputError
from medmagi.core.language import speaking
from medmagi.evidence.library.scanning import _pool
from medmagi.files.textfile import read_text


def refusal(job, *arguments, **options):
    with pytest.raises(InputError) as raised:
        job(*arguments, **options)
    return str(raised.value)


def test_the_language_comes_from_the_option_the_environment_the_file_or_the_question(monkeypatch):
    def asked(question="Does it work?", **options):
        return refusal(medmagi.ask, question, rounds=0, **options)

    japanese = "'rounds' の値が正しくありません: 1 以上の値が必要です。修正してやり直してください。"
    assert asked().startswith("Bad value for 'rounds'")
    assert asked("アスピリンは効きますか") == asked(language="日本語") == japanese
    Path("medmagi.toml").write_text('language = "ja"')
    assert asked() == japanese
    monkeypatch.setenv("MEDMAGI_LANGUAGE", "en")
    assert asked("アスピリンは効きますか").startswith("Bad value")


def test_screening_refuses_in_the_language_of_its_criteria():
    assert "ファイルがありません" in refusal(medmagi.screen, [], include=["成人の試験"])


def test_a_coroutine_refuses_as_its_plain_twin_does():
    waited = medmagi.debate_async("どちらですか", choices=3, models="ollama:a")
    assert "'choices' に渡された int は使えません" in refusal(asyncio.run, waited)


def test_a_file_refused_in_the_librarys_thread_is_refused_in_japanese():
    Path("empty.txt").touch()
    assert "empty.txt は空です" in refusal(medmagi.search, "a", library="empty.txt", language="ja")


def test_the_processes_that_read_pdfs_speak_the_jobs_language():
    with speaking("ja"), _pool(1) as pool:
        assert "を読めません" in str(pool.submit(read_text, Path("missing")).exception())


def test_the_command_refuses_in_japanese_a_file_whose_other_settings_are_wrong(cli):
    Path("medmagi.toml").write_text('language = "ja"\nmodles = []')
    assert "'models' の誤りではありませんか" in cli("runs", "list").err
    Path("medmagi.toml").write_text("models = [")
    assert "正しい TOML ではありません" in cli("vote", "Ship?", "--language", "ja").err
