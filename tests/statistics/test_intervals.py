import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from medmagi.statistics.intervals import wilson


@given(st.integers(0, 2000), st.integers(0, 2000))
def test_wilson_is_scipys(hits, misses):
    total = max(1, hits + misses)
    expected = binomtest(hits, total).proportion_ci(method="wilson")
    assert wilson(hits, total) == pytest.approx((expected.low, expected.high))


def test_a_perfect_score_still_has_an_interval():
    assert wilson(20, 20) == pytest.approx((0.839, 1), abs=5e-4)
    assert wilson(0, 0) == (0, 1)
