"""The PBO of many random draws at once. A draw needs no ranks, only which side of the middle its winners land on.

Scores are float32 tables of halves by strategies by draws, in which each half is followed by its mirror.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cv_engine._core.checks import Bools, Floats, Ints
from cv_engine._core.moments import NO_LOSS, Metric, Moments, block_numbers
from cv_engine._core.threads import share_out
from cv_engine.overfitting._kernel.keys import BYTE_COUNTS_TO, MULTIPLICATIONS_IN_A_TILE, unbuffered

Scores = NDArray[np.float32]

_SCORES_AT_ONCE = 1 << 18
"""Few enough to stay in cache."""
_WEIGHTS_AT_ONCE = 1 << 15
_SCORES_PER_THREAD = 1 << 22
_FEWEST_DRAWS_AT_ONCE = 512
_TIE, _TIE_IN_FLOAT64 = 1e-6, 1e-13
"""Scores that differ by less than this share of their size differ by rounding."""


def pbos_of_sums(sums: Scores, halves: Bools) -> Floats:
    """Each draw's PBO, from sums by block, strategy and draw. Equally volatile strategies rank as their sums do."""
    n_blocks, n_strategies, n_draws = sums.shape
    members, overfit = _with_mirrors(halves).astype(np.float32), np.zeros(n_draws)
    for rows, draws in _pieces(len(members), n_strategies, n_draws):
        scores = members[rows] @ sums[..., draws].reshape(n_blocks, -1)
        overfit[draws] += _count_overfit(scores.reshape(len(scores), n_strategies, -1), 0.0)
    return overfit / len(members)


def pbos_of_flips(moments: Moments, halves: Bools, flipped: Bools, metric: Metric) -> Floats:
    """Each draw's PBO, with the signs of some blocks flipped. `flipped` is blocks by draws."""
    every_half = block_numbers(_with_mirrors(halves)).T
    n_strategies, n_draws = moments.mean.shape[1], flipped.shape[1]
    signs = np.where(flipped, np.float32(-1), np.float32(1))
    step = 2 * max(1, _WEIGHTS_AT_ONCE // moments.mean.size)
    overfit = np.zeros((math.ceil(len(every_half) / step), n_draws))

    def count(first: int, stop: int) -> None:
        for batch in range(first, stop):
            blocks = every_half[batch * step : (batch + 1) * step]
            flips = _SortinoFlips(moments, blocks) if metric == "sortino" else _LinearFlips(moments, blocks, metric)
            for rows, draws in _pieces(len(blocks), n_strategies, n_draws):
                overfit[batch, draws] += _count_overfit(flips.scores(rows, signs[blocks[rows], draws]), flips.tie)

    share_out(count, len(overfit), least=_SCORES_PER_THREAD // (step * n_strategies * n_draws))
    return np.asarray(overfit.sum(axis=0) / len(every_half))


class _LinearFlips:
    """A flip leaves the squares alone. So the mean, and the Sharpe too, rank as a weighted sum of the signs does."""

    def __init__(self, moments: Moments, blocks: Ints, metric: Metric) -> None:
        weights = moments.mean[blocks]
        if metric == "sharpe":
            squares = (moments.spread[blocks] + moments.count[0] * weights**2).sum(axis=1, keepdims=True)
            weights *= _varies(moments, blocks) / np.sqrt(np.where(squares > 0, squares, 1))
        sizes = np.abs(weights).sum(axis=(0, 1)) / len(blocks)
        usual = np.argsort(sizes)[len(sizes) // 2]
        # Only differences between strategies matter. Taking them now keeps float32 precise for near copies.
        weights = (weights - weights[..., usual, np.newaxis]) / (sizes[usual] or sizes.max() or 1)
        differences = np.abs(weights).sum(axis=(0, 1)) / len(blocks)
        self.tie = _TIE * float(np.median(differences)) + _TIE_IN_FLOAT64
        self.weights = weights.astype(np.float32).swapaxes(1, 2)

    def scores(self, rows: slice, signs: Scores) -> Scores:
        return _product(self.weights[rows], signs)


class _SortinoFlips:
    """A flip turns a block's gains into its losses, so the risk is a weighted sum too."""

    tie = _TIE

    def __init__(self, moments: Moments, blocks: Ints) -> None:
        losses, gains = moments.losses[blocks], moments.gains[blocks]
        squares = (losses + gains).sum(axis=1, keepdims=True)
        squares[squares == 0] = 1
        sums = moments.mean[blocks] * _varies(moments, blocks) * np.sqrt(moments.count[0] / squares)
        self.sums = sums.astype(np.float32).swapaxes(1, 2)
        self.risks = (np.concatenate([losses, gains], axis=1) / squares).astype(np.float32).swapaxes(1, 2)

    def scores(self, rows: slice, signs: Scores) -> Scores:
        kept_then_flipped = np.concatenate([signs > 0, signs < 0], axis=1).astype(np.float32)
        sums, risk = _product(self.sums[rows], signs), _product(self.risks[rows], kept_then_flipped)
        with np.errstate(divide="ignore", invalid="ignore"):
            sums /= np.sqrt(risk, out=risk)
        if not risk.all():
            np.nan_to_num(sums, copy=False, nan=0, posinf=NO_LOSS, neginf=0)
        return sums


def _product(weights: Scores, signs: Scores) -> Scores:
    """`weights @ signs`, a few strategies at a time, so that BLAS starts no threads."""
    scores = np.empty((*weights.shape[:2], signs.shape[2]), dtype=np.float32)
    step = max(1, MULTIPLICATIONS_IN_A_TILE // signs[0].size)
    for start in range(0, weights.shape[1], step):
        np.matmul(weights[:, start : start + step], signs, out=scores[:, start : start + step])
    return scores


def _varies(moments: Moments, blocks: Ints) -> Bools:
    """Halves by 1 by strategies. A half that never varies scores 0, flipped or not."""
    means = moments.mean[blocks]
    return np.asarray(((moments.spread[blocks] > 0) | (means != means[:, :1])).any(axis=1, keepdims=True))


def _with_mirrors(halves: Bools) -> Bools:
    return np.stack([halves, ~halves], axis=1).reshape(-1, halves.shape[1])


def _pieces(n_halves: int, n_strategies: int, n_draws: int) -> Iterator[tuple[slice, slice]]:
    """Slices of the halves and of the draws, whose scores stay in cache. A half stays with its mirror."""
    draws_at_once = min(n_draws, max(_FEWEST_DRAWS_AT_ONCE, _SCORES_AT_ONCE // (2 * n_strategies)))
    halves_at_once = 2 * max(1, _SCORES_AT_ONCE // (2 * n_strategies * draws_at_once))
    for draw in range(0, n_draws, draws_at_once):
        for half in range(0, n_halves, halves_at_once):
            yield slice(half, half + halves_at_once), slice(draw, draw + draws_at_once)


@unbuffered()
def _count_overfit(scores: Scores, tie: float) -> Floats:
    """For each draw, the halves whose winner is in the worse half on the mirror. The middle counts a half."""
    n_halves, n_strategies, n_draws = scores.shape
    winners = _first_flagged(scores >= scores.max(axis=1, keepdims=True) - tie)
    halves = np.arange(n_halves)
    mirrors_winners = winners[halves ^ 1]
    cells = (halves[:, np.newaxis] * n_strategies + mirrors_winners) * n_draws + np.arange(n_draws)
    own = scores.take(cells)[:, np.newaxis]
    above, below = _count_flagged(scores > own + tie), _count_flagged(scores < own - tie)
    return np.asarray((above > below).sum(axis=0) + (above == below).sum(axis=0) / 2)


def _first_flagged(flags: Bools) -> Ints:
    """`argmax` over the strategies, many times faster: counting down, the first has the highest number."""
    n_strategies = flags.shape[1]
    first = np.full(flags[:, 0].shape, n_strategies)
    for start, group in _byte_groups(flags):
        countdown = np.arange(BYTE_COUNTS_TO, 0, -1, dtype=np.uint8)[: group.shape[1], np.newaxis]
        highest = (group * countdown).max(axis=1).astype(np.intp)
        first = np.where((first == n_strategies) & (highest > 0), start + BYTE_COUNTS_TO - highest, first)
    return first


def _count_flagged(flags: Bools) -> Ints:
    """`count_nonzero` over the strategies, many times faster."""
    counts = np.zeros(flags[:, 0].shape, dtype=np.intp)
    for _, group in _byte_groups(flags):
        counts += group.sum(axis=1, dtype=np.uint8)
    return counts


def _byte_groups(flags: Bools) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    """The strategies in groups that one byte can count, each with the number of its first."""
    for start in range(0, flags.shape[1], BYTE_COUNTS_TO):
        yield start, flags[:, start : start + BYTE_COUNTS_TO].view(np.uint8)
