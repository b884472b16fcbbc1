"""A holdout: the last dates, cut off before anything is built, and scored once."""

import numpy as np
import pandas as pd

from cv_engine._core.checks import real_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline
from cv_engine.backtesting.fitting.copies import check_model
from cv_engine.backtesting.fitting.fits import Fit, Sample, run_fit
from cv_engine.backtesting.ledger import Ledger
from cv_engine.backtesting.market_returns import MarketReturns
from cv_engine.examples.models import Model
from cv_engine.examples.strategies import features_and_labels, forward_return


def cut_holdout(returns: pd.DataFrame, share: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Set the last dates aside, before any feature or label is built from them.

    Parameters
    ----------
    returns : DataFrame or Series
        Indexed by date, or by date and asset, in any order. Without dates, each row is a period.
    share : float
        The share of the dates to set aside, from 0 up to but not including 1.

    Returns
    -------
    seen, held : DataFrame or Series
        The rows to work on, and those of the last dates.

    Examples
    --------
    >>> seen, held = cut_holdout(pd.DataFrame({"fund": [0.01, -0.02, 0.03, 0.0, 0.02]}), 0.4)
    >>> seen.index.tolist(), held.index.tolist()
    ([0, 1, 2], [3, 4])
    """
    if real_number("share", share, least=0) >= 1:
        raise InputError(f"share must be below 1, not {share}.")
    timeline = Timeline.of_dates(returns.index) or Timeline.of(range(len(returns)))
    periods, first_held = timeline.period_of_row, len(timeline) - round(share * len(timeline))
    if (periods[1:] < periods[:-1]).any():
        return returns[periods < first_held], returns[periods >= first_held]
    n_seen = periods.searchsorted(first_held)  # Slices share the table's memory.
    return returns.iloc[:n_seen], returns.iloc[n_seen:]


def trade_holdout(
    model: Model,
    seen: "pd.Series[float]",
    held: "pd.Series[float]",
    *,
    horizon: int,
    lookback: int,
    cost_bps: float = 0,
) -> "pd.Series[float]":
    """Fit the dashboard's forecast once on `seen`, and trade `held`. Features may read back; no label reads ahead.

    Parameters
    ----------
    model : object with ``fit`` and ``predict``
        A regressor that has not been fitted.
    seen, held : Series
        One market's returns, as `cut_holdout` parts them.
    horizon, lookback : int
        As in `features_and_labels`.
    cost_bps : float
        The cost of trading one unit, in basis points.

    Returns
    -------
    Series
        The net returns, dated when they were earned. The first position is taken on the holdout's first date.

    Examples
    --------
    >>> import cv_engine as cv
    >>> seen, held = cut_holdout(cv.simulate_break(500), 0.2)
    >>> len(trade_holdout(cv.Ridge(), seen, held, horizon=5, lookback=20))
    99
    """
    check_model(model)
    whole = pd.concat([seen, held])
    features, _ = features_and_labels(whole, horizon=horizon, lookback=lookback)
    timeline = Timeline.of(features)
    sample = Sample.of(model, features, forward_return(seen, horizon).reindex(features.index), timeline)
    fit = Fit("the holdout", model, train=[(0, len(seen))], test=[(len(seen), len(whole))])
    positions = np.concatenate([np.zeros(len(seen)), np.sign(run_fit(sample, fit).predictions)])
    ledger = Ledger(timeline, MarketReturns.of(whole, timeline), horizon, first=len(seen))
    return ledger.net_returns(positions, real_number("cost_bps", cost_bps, least=0))
