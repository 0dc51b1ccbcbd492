import numpy as np
import pytest

from medmagi.bench.panel_fitting import VoteMatrix, best_panel


@pytest.mark.parametrize("seed", range(10))
def test_seats_that_earn_no_weight_are_ranked_by_accuracy(seed):
    chance = np.random.default_rng(seed).random((400, 5))
    answers = (chance > [0.05, 0.2, 0.95, 0.3, 0.1]).astype(int)
    assert best_panel(VoteMatrix(answers, answers == 0)).seats == (2, 3, 1)
