"""Features, labels and moving-average rules made from one series of returns, all within a lookback."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, real_number, returns_frame, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted
from cv_engine.backtesting.costs import turnover_of
from cv_engine.backtesting.variants import Search

AVERAGES = (1, 2, 3, 5, 10, 15, 20, 30, 40, 60, 80, 100, 150, 200, 250, 375, 500)
_NAME = "MA {}/{}"
_MAX_RULE_CELLS = 12_000_000
_FEWEST_PERIODS = 10
_ROUNDING = 1e-12
"""Averages that differ by less than this share, as over a flat price, give no signal."""


def trailing_features(returns: ArrayLike, windows: Iterable[int]) -> pd.DataFrame:
    """The summed return and the root-mean-square volatility over each window that ends at t.

    The first rows use the history there is. No row reads further back than the longest window.
    """
    return _features(*_series(returns), windows)


def forward_return(returns: ArrayLike, horizon: int) -> pd.Series[float]:
    """The label of row t: the summed return over (t, t + horizon]. NaN where that runs past the end."""
    return _labels(*_series(returns), horizon)


def features_and_labels(returns: ArrayLike, *, horizon: int, lookback: int) -> tuple[pd.DataFrame, pd.Series[float]]:
    """The dashboard's forecasting problem, made from one market's returns.

    Parameters
    ----------
    returns : Series or array
        The market's returns.
    horizon : int
        How many periods ahead the label sums.
    lookback : int
        The longest feature window.

    Returns
    -------
    X : DataFrame
        The trailing return over 1 period, and the return and volatility over ¼, ½, ¾ and all of `lookback`.
    y : Series
        The summed return over the next `horizon` periods. The last ones are NaN.

    Examples
    --------
    >>> X, y = features_and_labels([0.01, -0.02, 0.03, 0.01], horizon=2, lookback=2)
    >>> X.columns.tolist(), y.round(2).tolist()
    (['return_1', 'return_2', 'volatility_2'], [0.01, 0.04, nan, nan])
    """
    index, values = _series(returns)
    quarters = [whole_number("lookback", lookback) * quarter // 4 for quarter in (1, 2, 3, 4)]
    windows = {min(1, lookback), *quarters} - {0}
    return _features(index, values, windows), _labels(index, values, horizon)


@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    """A grid of trading rules on one market. Each table has one column for each rule.

    Attributes
    ----------
    returns : DataFrame
        What each rule earned in each period, before costs.
    turnover : DataFrame
        How much it traded to earn that.
    positions : DataFrame
        The position that earned it: 1, 0 or −1.
    parameters : DataFrame
        A row for each rule, with its `fast` and `slow` length.
    """

    returns: pd.DataFrame
    turnover: pd.DataFrame
    positions: pd.DataFrame
    parameters: pd.DataFrame

    def net(self, cost_bps: float) -> pd.DataFrame:
        """The returns after paying `cost_bps` for each unit traded."""
        cost_bps = real_number("cost_bps", cost_bps, least=0)
        return Search(self.returns, self.turnover.to_numpy(), self.parameters, cost_bps).returns()

    def __repr__(self) -> str:
        names = self.returns.columns
        return f"{counted(len(names), 'rule')} over {len(self.returns):,} periods, from {names[0]} to {names[-1]}"


def longest_average(lookback: int) -> int:
    """The lookback that the grid really uses."""
    return max((n for n in AVERAGES if n <= lookback), default=0)


def moving_average_rules(returns: ArrayLike, *, lookback: int, only: str | None = None) -> Rules:
    """A grid of rules that are long while a fast average of the price is above a slow one, and else short.

    Parameters
    ----------
    returns : Series or array
        The market's returns, as fractions.
    lookback : int
        The longest average allowed. The grid takes round lengths up to it, and fewer on a very long series.
    only : str, optional
        The name of the one rule wanted, such as ``"MA 5/20"``.

    Returns
    -------
    Rules
        A period's return is earned on the averages of the period before. All rules lose the longest warm-up.

    Examples
    --------
    >>> import cv_engine as cv
    >>> cv.moving_average_rules(cv.simulate_break(500), lookback=10)
    8 rules over 490 periods, from MA 1/2 to MA 5/10
    """
    index, values = _series(returns)
    warm_up = longest_average(whole_number("lookback", lookback))
    pairs = [(fast, slow) for slow in AVERAGES for fast in AVERAGES if 2 * fast <= slow <= warm_up]
    if len(pairs) < 2:
        raise InputError("A grid of moving averages needs a lookback of 3 or more. Raise the feature lookback w.")
    if len(values) < warm_up + _FEWEST_PERIODS:
        raise InputError(f"{len(values)} periods leave nothing after an average of {warm_up}. Lower the lookback w.")
    if (ruin := values < -1).any():
        raise InputError(
            f"The return of row {ruin.argmax()} is below −100 %, which no price gives. Give fractions, not percent."
        )
    if only is not None and not (pairs := [pair for pair in pairs if _NAME.format(*pair) == only]):
        raise InputError(f"There is no rule {only!r} within a lookback of {lookback}.")
    pairs = _thinned(pairs, len(values))

    price = pd.Series(np.cumprod(1 + values))
    average = {n: price.rolling(n).mean().to_numpy()[warm_up - 1 : -1] for n in {n for pair in pairs for n in pair}}
    positions = np.empty((len(values) - warm_up, len(pairs)), dtype=np.int8, order="F")
    for rule, (fast, slow) in enumerate(pairs):
        gap, rounding = average[fast] - average[slow], _ROUNDING * average[slow]
        np.subtract(gap > rounding, gap < -rounding, out=positions[:, rule], dtype=np.int8)

    names, dates = pd.Index([_NAME.format(*pair) for pair in pairs]), index[warm_up:]
    return Rules(
        returns=pd.DataFrame(positions * values[warm_up:, np.newaxis], dates, names, copy=False),
        turnover=pd.DataFrame(turnover_of(positions), dates, names, copy=False),
        positions=pd.DataFrame(positions, dates, names, copy=False),
        parameters=pd.DataFrame(np.array(pairs), names, ["fast", "slow"]),
    )


def _thinned(pairs: list[tuple[int, int]], n_periods: int) -> list[tuple[int, int]]:
    """Every n-th pair, ending with the last, so that the grid fits in memory. At least two stay."""
    step = math.ceil(len(pairs) * n_periods / _MAX_RULE_CELLS)
    step = max(1, min(step, len(pairs) // 2))
    return pairs[(len(pairs) - 1) % step :: step]


def _features(index: pd.Index, values: Floats, windows: Iterable[int]) -> pd.DataFrame:
    lengths = sorted({whole_number("window", window, 1) for window in windows})
    total, total_square, n_seen = np.cumsum(values), np.cumsum(values**2), np.arange(1, len(values) + 1)
    columns = {f"return_{n}": _trailing_sum(total, n) for n in lengths}
    for n in lengths:
        if n > 1:
            columns[f"volatility_{n}"] = np.sqrt(_trailing_sum(total_square, n) / np.minimum(n_seen, n))
    columns = columns or {"constant": np.zeros(len(values))}
    return pd.DataFrame(np.array(list(columns.values())).T, index, list(columns), copy=False)


def _labels(index: pd.Index, values: Floats, horizon: int) -> pd.Series[float]:
    labels = np.full(len(values), np.nan)
    ahead = _trailing_sum(np.cumsum(values), whole_number("horizon", horizon, 1))[horizon:]
    labels[: len(ahead)] = ahead
    return pd.Series(labels, index, name="label", copy=False)


def _series(returns: ArrayLike) -> tuple[pd.Index, Floats]:
    frame = returns_frame(returns)
    if frame.shape[1] != 1:
        raise InputError(f"returns must be one series, not {frame.shape[1]}. Pick one column.")
    return frame.index, frame.to_numpy()[:, 0]


def _trailing_sum(running_total: Floats, window: int) -> Floats:
    return np.concatenate([running_total[:window], running_total[window:] - running_total[:-window]])
