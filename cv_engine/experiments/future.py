"""What training on the future does, however well the splits are purged."""

import pandas as pd

from cv_engine.backtesting.model_paths import backtest
from cv_engine.backtesting.paths import Paths
from cv_engine.examples.models import Ridge
from cv_engine.examples.simulations import simulate_break, simulate_strategies
from cv_engine.examples.strategies import forward_return
from cv_engine.splitting.splitters import CombinatorialPurgedCV, WalkForward

N_ROWS = 2000
CPCV = CombinatorialPurgedCV(6, 2, horizon=1, lookback=1)


def across_break(seed: int, at: float) -> tuple[Paths, Paths]:
    """CPCV and walk-forward for ridge on the last return, when momentum turns to reversal at the share `at`."""
    returns = simulate_break(N_ROWS, at=at, rng=seed)
    return _both_ways(returns, returns)


def on_price_level(seed: int) -> tuple[Paths, Paths]:
    """The same on pure noise with the price as the feature, whose window is the whole past."""
    returns = simulate_strategies(N_ROWS, 1, rng=seed).iloc[:, 0]
    return _both_ways(returns.cumsum(), returns)


def curves(seed: int, at: float) -> pd.DataFrame:
    """The returns of `across_break`: the mean of CPCV's paths, and walk-forward's."""
    cpcv, forward = across_break(seed, at)
    return pd.DataFrame({"CPCV, mean of the paths": cpcv.returns.mean(axis=1), "Walk-forward": forward.returns[0]})


def sharpes_across_break(seed: int, at: float) -> dict[str, float]:
    """The Sharpes of `across_break`: the mean of CPCV's paths, and walk-forward's."""
    return _sharpes(*across_break(seed, at))


def sharpes_on_price_level(seed: int) -> dict[str, float]:
    """The same for `on_price_level`."""
    return _sharpes(*on_price_level(seed))


def _sharpes(cpcv: Paths, forward: Paths) -> dict[str, float]:
    return {"CPCV": float(cpcv.sharpe.mean()), "Walk-forward": float(forward.sharpe[0])}


def _both_ways(feature: "pd.Series[float]", returns: "pd.Series[float]") -> tuple[Paths, Paths]:
    """On the periods that both test."""
    labels = forward_return(returns, 1)
    cpcv = backtest(Ridge(), feature, labels, returns, CPCV)
    forward = backtest(Ridge(), feature, labels, returns, WalkForward(5, horizon=1))
    return cpcv.over(forward.returns.index), forward
