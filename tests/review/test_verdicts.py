from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medmagi.core.language import speaking
from medmagi.errors import InputError
from medmagi.models import Unreadable
from medmagi.results import Ballot
from medmagi.review.decisions.choice import read_label
from medmagi.review.screening.brief import Criteria, ScreenBrief
from medmagi.review.screening.verdicts import Doubt, Policy, doubt_in_words, verdict_of

CRITERIA = Criteria("Women; randomised trials\nAge > 65", "Men; Animal studies；症例報告")


def ballots(answers, models="abc"):
    return [
        Ballot(seat=str(seat), model=f"openai:{model}@http://127.0.0.1:{seat}", answer=answer)
        for seat, (answer, model) in enumerate(zip(answers, models, strict=False))
    ]


@pytest.mark.parametrize(
    ("answers", "models", "policy", "expected"),
    [
        (["yes"] * 3, "aaa", Policy(), ("include", None)),
        (["no"] * 3, "aab", Policy(), ("exclude", None)),
        (["no"] * 3, "aaa", Policy(), ("review", "one_model")),
        (["no"] * 3, "aaa", Policy(one_model_excludes=True), ("exclude", None)),
        (["maybe"] * 3, "abc", Policy(), ("review", "unsure")),
        (["no", "no", "maybe"], "abc", Policy(), ("review", "split")),
        (["no", "no", "yes"], "abc", Policy(majority=True), ("exclude", None)),
        (["no", "no", "yes"], "aab", Policy(majority=True), ("review", "one_model")),
        (["no", "yes"], "ab", Policy(majority=True), ("review", "split")),
        (["no", "no", None], "abc", Policy(majority=True), ("review", "failed")),
    ],
)
def test_the_rules(answers, models, policy, expected):
    verdict = verdict_of(ballots(answers, models), policy)
    assert (verdict.decision, verdict.doubt) == expected


@given(st.lists(st.tuples(st.sampled_from(["yes", "no", "maybe", None]), st.sampled_from("ab")),
                min_size=1, max_size=5))  # fmt: skip
def test_by_default_only_two_models_all_saying_no_exclude(seats):
    answers, models = zip(*seats, strict=True)
    is_excluded = verdict_of(ballots(answers, models), Policy()).decision == "exclude"
    assert is_excluded == (set(answers) == {"no"} and len(set(models)) == 2)


@pytest.mark.parametrize(
    ("quoted", "named"),
    [
        ("animal studies.", "Animal studies"),
        ("Exclusion: men", "Men"),
        ("randomized trials", "randomised trials"),
        ("症例報告である", "症例報告"),
        ("women, animal studies", "women, animal studies"),
        ("Wrong setting", "Wrong setting"),
        ("", ""),
    ],
)
def test_a_quoted_criterion_is_matched_to_the_users_own(quoted, named):
    assert CRITERIA.named(quoted) == named


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('{"reason": "r", "criterion": null, "vote": "Unsure"}', "maybe"),
        ('```json\n{"reason": "r", "decision": "Excluded"}\n```', "no"),
        ("It is a trial.\nVote: yes", "yes"),
        ("Include", "yes"),
        ('{"vote": "do not exclude"}', None),
        ('{"vote": "include or exclude"}', None),
    ],
)
def test_votes_as_models_write_them(reply, answer):
    try:
        found = ScreenBrief(CRITERIA, "").read(reply).answer
    except Unreadable:
        found = None
    assert found == answer


def test_labels_as_people_write_them():
    marks = {
        True: "1 1.0 Yes TRUE Included ○ 採用 １",
        False: "0 N Exclude × 除外",
        None: "? -1 Maybe",
    }
    for meaning, words in marks.items():
        assert {read_label(word, "") for word in words.split()} == {meaning}
    for word in ("2", "x"):  # an x is a tick to some and a cross to others
        with pytest.raises(InputError, match=f"line 7: the label '{word}'"):
            read_label(word, "line 7")


@pytest.mark.parametrize("language", ["en", "ja"])
def test_no_doubt_has_the_colon_that_marks_the_other_reasons_in_an_output(language):
    with speaking(language):
        assert not set("".join(map(doubt_in_words, get_args(Doubt)))) & set(":：|")
