import pytest

import medmagi
from medmagi.evidence.queries import query_from
from tests.support.sources import write_library


@pytest.mark.parametrize(
    ("question", "key_terms"),
    [
        ("Is zelvatrin effective in T cell lymphoma?", ("zelvatrin", "T cell", "lymphoma")),
        ("Is zelvatrin safe in protein S deficiency?", ("zelvatrin", "protein S", "deficiency")),
        ("What's best for Still's disease?", ("Still", "disease")),
        ("Is it ok to start zelvatrin after stroke?", ("zelvatrin", "stroke")),
        ("Shouldn't I give vitamin A in ALL?", ("vitamin A", "ALL")),
        ("Should I NOT give aspirin in dengue?", ("aspirin", "dengue")),
        ("胃がんにゼルバトリンは有効ですか", ("胃がん", "ゼルバトリン")),
    ],
)
def test_the_intervention_and_condition_are_kept_whole(question, key_terms):
    query = query_from(question)
    assert (query.key_terms, query.verbatim) == (key_terms, False)


def test_japanese_on_an_english_library_is_an_error_not_no_evidence(tmp_path):
    question = "ゼルバトリンは脳卒中を減らしますか"
    english = write_library(tmp_path / "en.jsonl", "Zelvatrin reduces stroke.")
    japanese = write_library(tmp_path / "ja.jsonl", "高齢者では減量する。")
    assert "英語の検索語" in medmagi.ask(question, library=english).sections[0].error
    assert medmagi.ask(question, library=japanese).sections[0].error is None


def test_a_path_that_only_looks_like_a_home_folder():
    with pytest.raises(medmagi.InputError, match="no library at"):
        medmagi.search("aspirin", library="~nobody9/papers")
