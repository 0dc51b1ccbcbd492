import pytest
from scipy.stats import binomtest

from medmagi.statistics.significance import holm, mcnemar


@pytest.mark.parametrize(
    ("only_a", "only_b"), [(0, 1), (4, 4), (0, 6), (9, 2), (3, 900), (0, 5000), (25_000, 25_600)]
)
def test_mcnemar_is_scipys(only_a, only_b):
    expected = binomtest(only_a, only_a + only_b).pvalue
    assert mcnemar(only_a, only_b) == pytest.approx(expected, rel=1e-9, abs=0)


def test_holm_keeps_the_order_and_never_lets_a_larger_p_fall_below_a_smaller():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.7, 0.8]) == [1, 1]
