"""Features, labels and moving-average rules made from one series of returns, all within a lookback."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, returns_frame, whole_number
from cv_engine._core.errors import InputError

AVERAGES = (1, 2, 3, 5, 10, 15, 20, 30, 40, 60, 80, 100, 150, 200, 250, 375, 500)
_NAME = "MA {}/{}"
_MAX_RULE_CELLS = 12_000_000


def trailing_features(returns: ArrayLike, windows: Iterable[int]) -> pd.DataFrame:
    """The summed return and the root-mean-square volatility over each window that ends at t.

    The first rows use the history there is. No row reads further back than the longest window.
    """
    index, values = _series(returns)
    lengths = sorted({whole_number("window", window, 1) for window in windows})
    seen = np.arange(1, len(values) + 1)
    columns = {f"return_{n}": _trailing_sum(values, n) for n in lengths}
    for n in (n for n in lengths if n > 1):
        columns[f"volatility_{n}"] = np.sqrt(np.maximum(_trailing_sum(values**2, n), 0) / np.minimum(seen, n))
    return pd.DataFrame(columns or {"constant": np.zeros(len(values))}, index)


def forward_return(returns: ArrayLike, horizon: int) -> "pd.Series[float]":
    """The label of row t: the summed return over (t, t + horizon]. NaN where that runs past the end."""
    index, values = _series(returns)
    ahead = _trailing_sum(values, whole_number("horizon", horizon, 1))[horizon:]
    return pd.Series(np.concatenate([ahead, np.full(len(values) - len(ahead), np.nan)]), index, name="label")


def features_and_labels(returns: ArrayLike, *, horizon: int, lookback: int) -> tuple[pd.DataFrame, "pd.Series[float]"]:
    """The dashboard's forecasting problem: features over 1 period and over ¼, ½, ¾ and all of `lookback`."""
    windows = {min(1, whole_number("lookback", lookback))} | {lookback * quarter // 4 for quarter in (1, 2, 3, 4)}
    return trailing_features(returns, windows - {0}), forward_return(returns, horizon)


@dataclass(frozen=True, eq=False)
class Rules:
    """Each rule's earned returns before costs, and its turnover."""

    returns: pd.DataFrame
    turnover: pd.DataFrame

    def net(self, cost_bps: float) -> pd.DataFrame:
        return self.returns - cost_bps / 1e4 * self.turnover if cost_bps else self.returns


def longest_average(lookback: int) -> int:
    """The lookback that the grid really uses."""
    return max((n for n in AVERAGES if n <= lookback), default=0)


def moving_average_rules(returns: ArrayLike, *, lookback: int, only: str | None = None) -> Rules:
    """Long when a fast average of the price is above a slow one, else short, for round lengths within `lookback`.

    A row holds the return earned in its period, on the position of the period before. The longest
    warm-up is dropped for all rules. A very long series gets a coarser grid. `only` names the one rule wanted.
    """
    index, values = _series(returns)
    warm_up = longest_average(whole_number("lookback", lookback))
    pairs = [(fast, slow) for slow in AVERAGES for fast in AVERAGES if 2 * fast <= slow <= warm_up]
    if len(pairs) < 2:
        raise InputError("A grid of moving averages needs a lookback of 3 or more. Raise the feature lookback w.")
    if len(values) < warm_up + 10:
        raise InputError(f"{len(values)} periods leave nothing after an average of {warm_up}. Lower the lookback w.")
    if (ruin := values < -1).any():
        raise InputError(
            f"The return of row {ruin.argmax()} is below −100 %, which no price gives. Give fractions, not percent."
        )
    if only is not None and not (pairs := [pair for pair in pairs if _NAME.format(*pair) == only]):
        raise InputError(f"There is no rule {only!r} within a lookback of {lookback}.")
    pairs = pairs[:: -max(1, min(-(-len(pairs) * len(values) // _MAX_RULE_CELLS), len(pairs) // 2))][::-1]
    price = pd.Series(np.cumprod(1 + values))
    average = {n: price.rolling(n).mean().to_numpy()[warm_up - 1 : -1] for n in {n for pair in pairs for n in pair}}
    # Averages that differ by rounding alone, as over a flat price, give no signal.
    gaps = ((average[fast] - average[slow], 1e-12 * average[slow]) for fast, slow in pairs)
    positions = np.array([(gap > least).view(np.int8) - (gap < -least).view(np.int8) for gap, least in gaps])
    names, dates = [_NAME.format(*pair) for pair in pairs], index[warm_up:]
    traded = np.abs(np.diff(positions, axis=1, prepend=np.int8(0)))
    return Rules(
        pd.DataFrame((positions * values[warm_up:]).T, dates, names, copy=False), pd.DataFrame(traded.T, dates, names)
    )


def _series(returns: ArrayLike) -> tuple[pd.Index, Floats]:
    frame = returns_frame(returns)
    if frame.shape[1] != 1:
        raise InputError(f"returns must be one series, not {frame.shape[1]}.")
    return frame.index, frame.to_numpy()[:, 0]


def _trailing_sum(values: Floats, window: int) -> Floats:
    total = np.cumsum(values)
    return np.concatenate([total[:window], total[window:] - total[:-window]])
