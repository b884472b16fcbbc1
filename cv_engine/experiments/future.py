"""What training on the future does, however well the splits are purged."""

import pandas as pd

from cv_engine.backtesting.model_paths import backtest
from cv_engine.backtesting.paths import Paths
from cv_engine.examples.models import Ridge
from cv_engine.examples.simulations import simulate_break, simulate_strategies
from cv_engine.examples.strategies import forward_return
from cv_engine.splitting.splitters import CombinatorialPurgedCV, WalkForward

N_ROWS = 2000


def across_break(seed: int, at: float) -> tuple[Paths, Paths]:
    """CPCV and walk-forward for ridge on the last return, when momentum turns to reversal at the share `at`."""
    returns = simulate_break(N_ROWS, at=at, rng=seed)
    return _both_ways(returns, returns)


def on_price_level(seed: int) -> tuple[Paths, Paths]:
    """The same on pure noise with the price as the feature, whose window is the whole past."""
    returns = simulate_strategies(N_ROWS, 1, rng=seed).iloc[:, 0]
    return _both_ways(returns.cumsum(), returns)


def _both_ways(feature: "pd.Series[float]", returns: "pd.Series[float]") -> tuple[Paths, Paths]:
    """On the periods that both test."""
    labels = forward_return(returns, 1)
    cpcv = backtest(Ridge(), feature, labels, returns, CombinatorialPurgedCV(6, 2, horizon=1, lookback=1))
    forward = backtest(Ridge(), feature, labels, returns, WalkForward(5, horizon=1))
    return cpcv.over(forward.returns.index), forward
