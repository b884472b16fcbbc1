"""The two forces on S, simulated: few blocks miss a lasting edge, short ones fall for a passing one."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats, Seed, real_number, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import UNDATED_PERIODS_PER_YEAR
from cv_engine.overfitting._kernel.draws import pbos_of_sums
from cv_engine.overfitting.no_skill import LEVEL
from cv_engine.overfitting.pbo import MIN_BLOCK_LENGTH, block_count, draw_halves, most_blocks

USUAL_BLOCKS = (4, 6, 8, 10, 12, 16, 24, 32, 64)
MOST_STRATEGIES = 100

_SLICES = 192
"""Each history is drawn once, as the sums of this many slices. Every S cuts the same slices into its blocks."""
_SPLITS = 200
_SIMULATED_COLUMNS = 20_000
"""Runs times strategies, which sets the time that the simulation takes."""
_MOST_RUNS = 1000


def block_forces(
    n_periods: int,
    n_strategies: int,
    *,
    half_life: float = 60,
    sharpe: float = 1.5,
    drift: float = 2.0,
    periods_per_year: float = UNDATED_PERIODS_PER_YEAR,
    blocks: Iterable[int] = USUAL_BLOCKS,
    rng: Seed = 0,
) -> pd.DataFrame:
    """For each number of blocks, the chance that PBO finds a lasting edge, and that a passing edge fools it.

    Independent strategies are simulated. PBO sees an edge when it is lower than in all but 5 % of runs on noise.

    Parameters
    ----------
    n_periods : the length of the history, T.
    n_strategies : the number of variants, M. At most 100 are simulated.
    half_life : the periods in which a passing edge fades to half.
    sharpe : the annual Sharpe of the one strategy with a lasting edge.
    drift : the standard deviation with which each strategy's true Sharpe wanders about 0, when edges pass.
    periods_per_year : how many periods make a year.
    blocks : the even values of S to compare. Those that leave blocks of under 5 periods are left out.
    rng : a seed or a NumPy generator.

    Returns
    -------
    A row for each S: `block_length`; `found` and `fooled`, the two chances; and the `strategies` and `runs` that were
    simulated.

    Examples
    --------
    >>> forces = block_forces(1920, 20, half_life=60)
    >>> (forces.loc[16] > forces.loc[4])[["found", "fooled"]].tolist()
    [True, True]
    """
    counts = [n for n in map(block_count, blocks) if n <= most_blocks(whole_number("n_periods", n_periods))]
    if not counts:
        raise InputError(f"{n_periods} periods give no blocks of {MIN_BLOCK_LENGTH} or more. Bring a longer history.")
    n_strategies = min(whole_number("n_strategies", n_strategies, 2), MOST_STRATEGIES)
    n_runs = min(_SIMULATED_COLUMNS // n_strategies, _MOST_RUNS)

    # A slice's noise has a variance of 1, so an annual Sharpe of 1 adds the root of its years to its sum.
    one_sharpe = math.sqrt(n_periods / _SLICES / real_number("periods_per_year", periods_per_year, above=0))
    half_lives = n_periods / _SLICES / real_number("half_life", half_life, above=0)
    wandering = (real_number("drift", drift, least=0) * one_sharpe) ** 2 * _drift_covariance(half_lives)
    with_memory = np.linalg.cholesky(np.eye(_SLICES) + wandering)
    edge = real_number("sharpe", sharpe) * one_sharpe

    generator = np.random.default_rng(rng)
    slices = generator.standard_normal((_SLICES, n_strategies * n_runs), dtype=np.float32)
    rows = []
    for n_blocks in counts:
        halves = draw_halves(n_blocks, _SPLITS, rng)
        in_block = np.arange(_SLICES) * n_blocks // _SLICES == np.arange(n_blocks)[:, np.newaxis]
        noise, passing = (
            (weights.astype(np.float32) @ slices).reshape(n_blocks, n_strategies, n_runs)
            for weights in (in_block, in_block @ with_memory)
        )
        lasting = noise.copy()
        lasting[:, 0] += edge * in_block.sum(axis=1, keepdims=True)
        null, *others = (pbos_of_sums(sums, halves) for sums in (noise, lasting, passing))
        rows.append((n_periods // n_blocks, *(_share_below(pbos, null) for pbos in others), n_strategies, n_runs))
    columns = ["block_length", "found", "fooled", "strategies", "runs"]
    return pd.DataFrame(rows, pd.Index(counts, name="blocks"), columns)


def _drift_covariance(half_lives: float) -> Floats:
    """Slices by slices, for the slices' means of an AR(1) of variance 1. A slice lasts this many half-lives."""
    decay = min(max(half_lives * math.log(2), 1e-6), 1e6)
    faded = -math.expm1(-decay)
    apart = np.abs(np.subtract.outer(np.arange(_SLICES), np.arange(_SLICES)))
    between = (faded / decay) ** 2 * np.exp(-decay * np.maximum(apart - 1, 0))
    within = 2 * (decay - faded) / decay**2
    return np.where(apart == 0, within, between)


def _share_below(pbos: Floats, null: Floats) -> float:
    """The share of `pbos` below the 5 % point of `null`.

    With few blocks many runs tie at that point. They count in part, so that noise scores exactly 5 % at every S.
    """
    bar = np.quantile(null, LEVEL, method="inverted_cdf")
    part_of_ties = (LEVEL - np.mean(null < bar)) / np.mean(null == bar)
    return float(np.mean(pbos < bar) + part_of_ties * np.mean(pbos == bar))
