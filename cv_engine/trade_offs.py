"""More blocks or longer blocks, for CSCV; more paths or more training data, for CPCV."""

from collections.abc import Container, Iterable
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Seed, returns_frame, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.moments import Metric
from cv_engine._core.periods import Timeline
from cv_engine.backtesting.execution import Progress
from cv_engine.counts import counts_by_k
from cv_engine.overfitting.forces import block_forces as block_forces
from cv_engine.overfitting.no_skill import pbo_test
from cv_engine.overfitting.pbo import MAX_BLOCKS, MIN_BLOCK_LENGTH, cscv
from cv_engine.splitting.purging import Embargo
from cv_engine.splitting.splitters import PurgedKFold

BLOCK_GUIDES = {"marginal": 60, "reasonable": 120, "robust": 250}
"""Block lengths in trading days."""


def block_choices(n_periods: int, periods_per_year: float) -> pd.DataFrame:
    """For each even S from 4 that the data allows: splits, block length, and the error of one block's Sharpe."""
    if n_periods < 4 * MIN_BLOCK_LENGTH:
        raise InputError(
            f"Four blocks need at least {4 * MIN_BLOCK_LENGTH} periods. Bring a longer history, or lower w."
        )
    blocks = np.arange(4, min(MAX_BLOCKS, n_periods // MIN_BLOCK_LENGTH) + 1, 2)
    length = n_periods // blocks
    columns = {
        "splits": [comb(n, n // 2) for n in blocks],
        "block_length": length,
        "block_years": length / periods_per_year,
        "sharpe_error": np.sqrt(periods_per_year / (length - 1)),
    }
    return pd.DataFrame(columns, pd.Index(blocks, name="blocks"))


def recommend_blocks(n_periods: int, periods_per_year: float) -> int:
    """The largest even S up to 16 whose blocks hold about half a year (120 of 252 days), and at least 4."""
    least = _half_year(periods_per_year)
    return next((blocks for blocks in range(16, 4, -2) if n_periods // blocks >= least), 4)


def block_sweep(
    returns: ArrayLike | pd.DataFrame,
    blocks: Iterable[int],
    *,
    tested: Container[int] | None = None,
    n_draws: int = 499,
    sampled_splits: int = 2000,
    metric: Metric = "sharpe",
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """PBO, its no-skill range and its p-value (NaN where withheld) for each number of blocks.

    Above 16 blocks, PBO comes from a seeded sample of the splits. The test costs many times what PBO does,
    so `tested` can limit it to some of the `blocks`.
    """
    frame, counts, rows = returns_frame(returns), list(blocks), []
    options: dict[str, Any] = {
        "metric": metric,
        "periods_per_year": periods_per_year,
        "risk_free": risk_free,
        "rng": rng,
    }
    for n in counts:
        result = cscv(frame, n, max_splits=None if n <= 16 else sampled_splits, **options)
        test = pbo_test(frame, n, n_draws=n_draws, **options) if tested is None or n in tested else None
        rows.append((result.pbo, result.sampling_error, *((*test.band, test.p_value) if test else [np.nan] * 3)))
        if progress:
            progress(len(rows), len(counts))
    names = ["pbo", "sampling_error", "no_skill_low", "no_skill_high", "p_value"]
    return pd.DataFrame(rows, pd.Index(counts, name="blocks"), names)


def group_choices(
    n_periods: int, *, horizon: int, lookback: int, embargo: Embargo = None, max_groups: int = 24
) -> pd.DataFrame:
    """For each N and k: paths, fits, and the mean shares of all periods that a split trains on and loses to the gaps.

    `possible` is False where some split has nothing to train on.
    """
    timeline, rows = Timeline.of(range(whole_number("n_periods", n_periods, 2))), []
    for n in range(2, min(max_groups, n_periods) + 1):
        plan = PurgedKFold(n, horizon=horizon, lookback=lookback, embargo=embargo).plan(timeline)
        for k, counts in enumerate(counts_by_k(plan), start=1):
            shares = counts.train / n_periods, (counts.purged + counts.embargoed) / n_periods
            rows.append((n, k, comb(n - 1, k - 1), comb(n, k), *shares, counts.least_train > 0))
    return pd.DataFrame(rows, columns=["N", "k", "paths", "fits", "training_share", "lost_share", "possible"])


def recommend_groups(choices: pd.DataFrame, n_periods: int, periods_per_year: float) -> tuple[int, int] | None:
    """From `group_choices`, the N and k with the most paths, within 100 fits, that train on two thirds of the periods.

    N stays at or below 6, or else leaves groups of about half a year. None if no choice trains on enough.
    """
    most = max(6, n_periods / _half_year(periods_per_year))
    good = choices[
        choices["possible"] & (choices["N"] <= most) & (choices["fits"] <= 100) & (choices["training_share"] >= 2 / 3)
    ]
    if good.empty:
        return None
    best = good.iloc[int(np.argmax(good["paths"]))]
    return int(best["N"]), int(best["k"])


def _half_year(periods_per_year: float) -> float:
    return max(MIN_BLOCK_LENGTH, periods_per_year * BLOCK_GUIDES["reasonable"] / 252)
