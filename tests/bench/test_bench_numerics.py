import numpy as np
import pytest
from scipy.stats import binomtest

from medmagi.bench.panel_fitting import VoteMatrix, best_panel
from medmagi.statistics.significance import mcnemar


@pytest.mark.parametrize(
    ("only_a", "only_b"), [(0, 1), (4, 4), (0, 6), (9, 2), (3, 900), (0, 5000), (25_000, 25_600)]
)
def test_mcnemar_is_scipys(only_a, only_b):
    expected = binomtest(only_a, only_a + only_b).pvalue
    assert mcnemar(only_a, only_b) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(10))
def test_seats_that_earn_no_weight_are_ranked_by_accuracy(seed):
    chance = np.random.default_rng(seed).random((400, 5))
    answers = (chance > [0.05, 0.2, 0.95, 0.3, 0.1]).astype(int)
    assert best_panel(VoteMatrix(answers, answers == 0)).seats == (2, 3, 1)
