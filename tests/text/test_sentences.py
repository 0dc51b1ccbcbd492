"""Splitting text into sentences."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medmagi.text.sentences import plain, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["It fell (p<0.05).", "The patients' pain eased.", "Those aged >65 and men's did not."],
        ["It ran for 30 min.", "Tumours were seen on CT.", "None grew."],
        ["It beat placebo (5 vs. 7 mg) in the U.S. Army.", "Smith et al. agree."],
        ["We saw: a) pain; b) fever.", "Both passed."],
        ['He said "It works. Take it."', "We differ."],
        ["効く。", "効かない？"],
    ],
)
def test_where_sentences_end(sentences):
    assert [span.text for span in split_sentences(" ".join(sentences))] == sentences


def test_a_label_is_set_apart_and_kept_only_where_it_matters():
    spans = split_sentences("It is unclear.METHODS: We looked.\nCHILDREN: Halve it.")
    assert [s.with_label for s in spans] == ["It is unclear.", "We looked.", "CHILDREN: Halve it."]


def test_plain_keeps_the_value_of_powers_and_fractions():
    assert plain("１０⁹ and 1½") == "10^9 and 1.5"


@given(st.lists(st.sampled_from([*".。?\n<'\"()… #-", "Aa", "mg", "効", "RESULTS: "])).map("".join))
def test_spans_lie_in_order_where_they_say(text):
    position = 0
    for span in split_sentences(text):
        assert span.start >= position and text[span.start : span.end] == span.text
        position = span.end


def test_a_japanese_sentence_ends_before_a_digit():
    spans = split_sentences("脳卒中を減らした。80歳以上では効かなかった。")
    assert [span.text for span in spans] == ["脳卒中を減らした。", "80歳以上では効かなかった。"]
