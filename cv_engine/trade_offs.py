"""More blocks or longer blocks, for CSCV; more paths or more training data, for CPCV."""

from __future__ import annotations

from collections.abc import Container, Iterable
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Seed, real_number, returns_frame, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.moments import Metric
from cv_engine._core.periods import Timeline
from cv_engine.backtesting.execution import Progress
from cv_engine.counts import counts_by_k
from cv_engine.overfitting.forces import block_forces as block_forces
from cv_engine.overfitting.no_skill import pbo_test
from cv_engine.overfitting.pbo import MIN_BLOCK_LENGTH, block_count, cscv, most_blocks
from cv_engine.splitting.purging import Embargo
from cv_engine.splitting.splitters import PurgedKFold

BLOCK_GUIDES = {"marginal": 60, "reasonable": 120, "robust": 250}
"""Block lengths in trading days."""

_FEWEST_BLOCKS, _MOST_ADVISED_BLOCKS = 4, 16
_MOST_UNSAMPLED_BLOCKS = 16
_USUAL_GROUPS, _MOST_ADVISED_FITS, _LEAST_ADVISED_TRAINING = 6, 100, 2 / 3


def block_choices(n_periods: int, periods_per_year: float) -> pd.DataFrame:
    """What each number of blocks would give on a history of this length.

    Parameters
    ----------
    n_periods : the length of the history, T.
    periods_per_year : how many periods make a year.

    Returns
    -------
    A row for each even S from 4 that the history allows: its `splits`, `block_length` and `block_years`, and
    `sharpe_error`, the standard error of one block's annualised Sharpe.

    Examples
    --------
    >>> block_choices(1260, 252).loc[[6, 10], "block_length"].tolist()
    [210, 126]
    """
    year = real_number("periods_per_year", periods_per_year, above=0)
    blocks = np.arange(_FEWEST_BLOCKS, most_blocks(whole_number("n_periods", n_periods)) + 1, 2)
    if not len(blocks):
        raise InputError(
            f"Four blocks need at least {_FEWEST_BLOCKS * MIN_BLOCK_LENGTH} periods, and there are {n_periods}. "
            "Bring a longer history, or lower w."
        )
    length = n_periods // blocks
    columns = {
        "splits": [comb(n, n // 2) for n in blocks],
        "block_length": length,
        "block_years": length / year,
        "sharpe_error": np.sqrt(year / (length - 1)),
    }
    return pd.DataFrame(columns, pd.Index(blocks, name="blocks"))


def recommend_blocks(n_periods: int, periods_per_year: float) -> int:
    """A number of blocks for this much data. It never looks at PBO, which would be one more way to overfit.

    Parameters
    ----------
    n_periods : the length of the history, T.
    periods_per_year : how many periods make a year.

    Returns
    -------
    The largest even S up to 16 whose blocks hold about half a year (120 of 252 days), and at least 4.

    Examples
    --------
    >>> recommend_blocks(1260, 252)
    10
    """
    blocks_that_fit = int(whole_number("n_periods", n_periods) // _half_year(periods_per_year))
    return max(_FEWEST_BLOCKS, min(blocks_that_fit // 2 * 2, _MOST_ADVISED_BLOCKS))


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
    """PBO and its no-skill test, for each number of blocks.

    Parameters
    ----------
    returns : one row for each period and one column for each variant.
    blocks : the even values of S to compare.
    tested : those of `blocks` that get the test, which takes longer than PBO does. By default all.
    n_draws : how many times the test flips the signs of the blocks.
    sampled_splits : the splits that PBO is computed from above 16 blocks.
    metric : what the variants are ranked by: "sharpe", "mean" or "sortino".
    periods_per_year : by default what the dates imply, or 252 without dates.
    risk_free : an annual rate.
    rng : a seed or a NumPy generator.
    progress : called with the values of S that are done, and their number in all.

    Returns
    -------
    A row for each S: `pbo` and its `sampling_error`; then from `PBOTest`, `no_skill_low`, `no_skill_high`, `p_value`,
    `finding` and `answer`. Those five are missing where S was not tested.

    Examples
    --------
    >>> import cv_engine as cv
    >>> cv.block_sweep(cv.simulate_strategies(sharpe=3), [8, 16])["answer"].tolist()
    ['yes', 'yes']
    """
    frame, counts, rows = returns_frame(returns), list(blocks), []
    for n_blocks in counts:
        options: dict[str, Any] = {
            "metric": metric,
            "periods_per_year": periods_per_year,
            "risk_free": risk_free,
            "max_splits": None if block_count(n_blocks) <= _MOST_UNSAMPLED_BLOCKS else sampled_splits,
            "rng": rng,
        }
        outcome: tuple[float, float, float, str | None, str | None]
        if tested is None or n_blocks in tested:
            test = pbo_test(frame, n_blocks, n_draws=n_draws, **options)
            ranking, outcome = test.ranking, (*test.band, test.p_value, test.finding, test.answer)
        else:
            ranking, outcome = cscv(frame, n_blocks, **options), (np.nan, np.nan, np.nan, None, None)
        rows.append((ranking.pbo, ranking.sampling_error, *outcome))
        if progress:
            progress(len(rows), len(counts))
    names = ["pbo", "sampling_error", "no_skill_low", "no_skill_high", "p_value", "finding", "answer"]
    return pd.DataFrame(rows, pd.Index(counts, name="blocks"), names)


def group_choices(
    n_periods: int, *, horizon: int, lookback: int, embargo: Embargo = None, max_groups: int = 24
) -> pd.DataFrame:
    """What each choice of CPCV's groups N and test groups k would give.

    Parameters
    ----------
    n_periods : the length of the history, T.
    horizon, lookback, embargo : the gaps, as `CombinatorialPurgedCV` takes them.
    max_groups : the largest N.

    Returns
    -------
    A row for each `N` and `k`: its `paths` and `fits`; `training_share` and `lost_share`, the mean shares of all
    periods that a split trains on and loses to the gaps; and `possible`, false if a split has nothing to train on.

    Examples
    --------
    >>> choices = group_choices(2000, horizon=5, lookback=60).set_index(["N", "k"])
    >>> choices.loc[(6, 2), ["paths", "fits"]].tolist()
    [5, 15]
    """
    timeline, rows = Timeline.of(range(whole_number("n_periods", n_periods, 2))), []
    for n in range(2, min(max_groups, n_periods) + 1):
        plan = PurgedKFold(n, horizon=horizon, lookback=lookback, embargo=embargo).plan(timeline)
        for k, counts in enumerate(counts_by_k(plan), start=1):
            shares = counts.train / n_periods, (counts.purged + counts.embargoed) / n_periods
            rows.append((n, k, comb(n - 1, k - 1), comb(n, k), *shares, counts.least_train > 0))
    return pd.DataFrame(rows, columns=["N", "k", "paths", "fits", "training_share", "lost_share", "possible"])


def recommend_groups(choices: pd.DataFrame, n_periods: int, periods_per_year: float) -> tuple[int, int] | None:
    """The N and k with the most paths that train on two thirds of the periods, within 100 fits.

    Parameters
    ----------
    choices : from `group_choices`.
    n_periods : the length of the history, T. N goes above 6 only while a group keeps about half a year.
    periods_per_year : how many periods make a year.

    Returns
    -------
    N and k, or None if no choice trains on enough.

    Examples
    --------
    >>> recommend_groups(group_choices(2000, horizon=5, lookback=60), 2000, 252)
    (14, 2)
    """
    has_long_groups = choices["N"] <= max(_USUAL_GROUPS, n_periods / _half_year(periods_per_year))
    is_affordable = choices["fits"] <= _MOST_ADVISED_FITS
    trains_enough = choices["possible"] & (choices["training_share"] >= _LEAST_ADVISED_TRAINING)
    good = choices[has_long_groups & is_affordable & trains_enough]
    if good.empty:
        return None
    best = good.iloc[int(np.argmax(good["paths"]))]
    return int(best["N"]), int(best["k"])


def _half_year(periods_per_year: float) -> float:
    year = real_number("periods_per_year", periods_per_year, above=0)
    return max(MIN_BLOCK_LENGTH, year * BLOCK_GUIDES["reasonable"] / 252)
