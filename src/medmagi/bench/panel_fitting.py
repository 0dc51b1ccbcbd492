"""Chooses seats and fits their weights by conditional logit, from answers with known keys."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import nlopt  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Pulls the weights towards zero, so that a few lucky answers earn a seat little.
_RIDGE = 3.0
# A seat under this share of the heaviest weight almost never changes a vote, and costs a call.
_LEAST_SHARE = 0.1
# With two seats one unusable reply loses the quorum, and the heavier always wins a split.
SMALLEST_PANEL = 3


@dataclass(frozen=True)
class VoteMatrix:
    """A row for each question and a column for each model."""

    answers: NDArray[np.int_]
    """Equal numbers in a row are equal answers; -1 is no answer."""
    right: NDArray[np.bool_]

    def on(self, questions: NDArray[np.bool_]) -> Self:
        return replace(self, answers=self.answers[questions], right=self.right[questions])

    def of(self, seats: Sequence[int]) -> Self:
        return replace(self, answers=self.answers[:, seats], right=self.right[:, seats])

    def agreement(self) -> Floats:
        """For each question, 1 where two seats gave the same answer."""
        across, down = self.answers[:, :, None], self.answers[:, None, :]
        return np.asarray((across == down) & (across >= 0), dtype=np.float64)


@dataclass(frozen=True)
class Lineup:
    seats: tuple[int, ...]
    """Columns of the votes, in the order to ask them."""
    weights: tuple[float, ...] = (1.0,)
    cascade: bool = False


def best_single(votes: VoteMatrix) -> Lineup:
    return Lineup((int(votes.right.sum(axis=0).argmax()),))


def best_panel(votes: VoteMatrix) -> Lineup:
    """The seats that earn a weight. Two are asked first unless that loses answers."""
    weights, accuracy = _fitted(votes), votes.right.mean(axis=0)
    ranked = sorted(range(len(weights)), key=lambda seat: (-weights[seat], -accuracy[seat]))
    earned = int((weights > _LEAST_SHARE * weights.max()).sum())
    panel = refitted(Lineup(tuple(ranked[: max(earned, SMALLEST_PANEL)])), votes)
    return max((replace(panel, cascade=True), panel), key=lambda each: _count_right(each, votes))


def refitted(lineup: Lineup, votes: VoteMatrix) -> Lineup:
    """The same seats with weights from these votes. An earlier seat breaks an exact tie."""
    if len(lineup.seats) == 1:
        return lineup
    fitted, seats = _fitted(votes.of(lineup.seats)), len(lineup.seats)
    weights = [round(float(w), 2) + 0.001 * (seats - place) for place, w in enumerate(fitted)]
    return replace(lineup, weights=tuple(round(weight, 3) for weight in weights))


def _fitted(votes: VoteMatrix) -> Floats:
    """One weight a seat, all fitted together, so that a seat which echoes another earns little.

    The model is conditional logit: an answer's odds grow with the weight behind it. The loss is
    2(1 - sqrt(p)) rather than -log(p). It is bounded, so the few questions with a doubtful key,
    where only a weak seat is "right", cannot drag the weights.
    """
    cast = votes.answers >= 0
    backed, opposed = (cast & votes.right).any(axis=1), (cast & ~votes.right).any(axis=1)
    contested = votes.on(np.asarray(backed & opposed))
    agreement = contested.agreement()
    backers = agreement.sum(axis=2)
    # Each distinct answer counts once, however many seats gave it.
    once = np.divide(1, backers, out=np.zeros_like(backers), where=backers > 0)
    tried: dict[float, Floats] = {}

    def loss(weights: Floats, slope: Floats) -> float:
        odds = np.exp(agreement @ weights) * once
        every, right = odds.sum(axis=1), (odds * contested.right).sum(axis=1)
        root = np.sqrt(right / every)
        pull = (odds / every[:, None] - odds * contested.right / right[:, None]) * root[:, None]
        if slope.size:  # nlopt lends an array to fill when it wants the gradient
            slope[:] = np.einsum("qa,qas->s", pull, agreement) + _RIDGE * weights
        value = float(2 * (1 - root).sum() + _RIDGE * weights @ weights / 2)
        # Rounded, so that equal weights tie, and accuracy rather than noise ranks their seats.
        tried[value] = weights.round(6)
        return value

    seats = votes.answers.shape[1]
    search = nlopt.opt(nlopt.LD_SLSQP, seats)
    search.set_min_objective(loss)
    search.set_lower_bounds(0)
    search.set_upper_bounds(10)
    search.set_xtol_abs(1e-6)
    search.set_maxeval(1000)
    with suppress(nlopt.RoundoffLimited):  # as near as floats can get
        search.optimize(np.full(seats, 0.5))
    return tried[min(tried)]


def _count_right(lineup: Lineup, votes: VoteMatrix) -> int:
    """Quick, for choosing. Every figure that is reported comes from the engine's own tally."""
    seated = votes.of(lineup.seats)
    winner = (seated.agreement() @ np.array(lineup.weights)).argmax(axis=1)
    quorum = 2 * (seated.answers >= 0).sum(axis=1) > len(lineup.seats)
    right = seated.right[np.arange(len(winner)), winner] & quorum
    if lineup.cascade:
        first, second = seated.answers[:, 0], seated.answers[:, 1]
        right = np.where((first == second) & (first >= 0), seated.right[:, 0], right)
    return int(right.sum())
