"""Series as the file holds them, one to a row, into simple returns."""

import numpy as np

from cv_engine.checks import Floats

SENTINELS = (-99.99, -999.0, -999.99, -9999.0, -99999.0)
"""Numbers that data libraries write for a missing value."""


def price_returns(prices: Floats) -> Floats:
    """The return since the last price there was. A missing price, or one of 0, has no return."""
    returns = np.full(prices.shape, np.nan)
    for series, out in zip(prices, returns, strict=True):
        known = np.flatnonzero(series > 0)
        out[known[1:]] = series[known[1:]] / series[known[:-1]] - 1
    return returns


def use_previous_close(returns: Floats, prices: Floats, previous: Floats) -> bool:
    """Correct one series' returns for splits and dividends, if the previous close is mostly the row before's."""
    usable = ~np.isnan(returns) & (previous > 0)
    true = prices[usable] / previous[usable] - 1
    if not usable.any() or np.mean(np.abs(true - returns[usable]) < 1e-4) < 0.5:
        return False
    returns[usable] = true
    return True


def start_alike(levels: Floats) -> bool:
    """Whether several series start from one value, or within a period's move of one round value."""
    levels = levels[(levels > 0).any(axis=1)]
    if len(levels) < 2:
        return False
    first = levels[np.arange(len(levels)), (levels > 0).argmax(axis=1)]
    base = 10 ** np.round(np.log10(np.median(first)))
    return bool(np.allclose(first, first[0], rtol=1e-9, atol=0) or (np.abs(first / base - 1) < 0.05).all())
