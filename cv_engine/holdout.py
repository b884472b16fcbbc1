"""A holdout: the last dates, cut off before anything is built, and scored once."""

import numpy as np
import pandas as pd

from cv_engine._core.checks import real_number
from cv_engine._core.errors import InputError
from cv_engine.backtesting.fitting import Fit, Sample, run_fit
from cv_engine.backtesting.ledger import Ledger
from cv_engine.examples.models import Model
from cv_engine.examples.strategies import features_and_labels, forward_return


def cut_holdout(returns: pd.DataFrame, share: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to work on, and the last `share` of the rows."""
    if real_number("share", share, least=0) >= 1:
        raise InputError(f"share must be below 1, not {share}.")
    kept = len(returns) - round(share * len(returns))
    return returns.iloc[:kept], returns.iloc[kept:]


def trade_holdout(
    model: Model,
    seen: "pd.Series[float]",
    held: "pd.Series[float]",
    *,
    horizon: int,
    lookback: int,
    cost_bps: float = 0,
) -> "pd.Series[float]":
    """Fit the dashboard's forecast on `seen` and trade `held`. Features may read back; no label reads ahead."""
    whole = pd.concat([seen, held])
    features, _ = features_and_labels(whole, horizon=horizon, lookback=lookback)
    sample = Sample.of(model, features, forward_return(seen, horizon).reindex(whole.index))
    positions = np.zeros(len(whole))
    fit = Fit("the holdout", model, [(0, len(seen))], [(len(seen), len(whole))])
    positions[len(seen) :] = run_fit(sample, fit).positions
    ledger = Ledger(sample.timeline, np.zeros(len(whole), dtype=np.intp), np.asarray(whole), horizon, len(seen))
    gross, turnover = ledger.book(positions)
    return pd.Series(gross - cost_bps / 1e4 * turnover, ledger.times)
