"""Two examples that are small enough to follow step by step: how paths are built, and how PBO is counted."""

import pandas as pd

from cv_engine.backtesting import Paths, backtest
from cv_engine.examples.models import Ridge
from cv_engine.examples.simulations import simulate_strategies
from cv_engine.examples.strategies import features_and_labels
from cv_engine.overfitting import CSCVResult, cscv
from cv_engine.splitting import CombinatorialPurgedCV

N_ROWS, HORIZON, LOOKBACK = 1000, 5, 20
N_STRATEGIES, N_BLOCKS, PLANTED_SHARPE = 20, 8, 2.0


def splitter(n_groups: int = 4, n_test_groups: int = 2) -> CombinatorialPurgedCV:
    """The splitter of `ridge_paths`."""
    return CombinatorialPurgedCV(n_groups, n_test_groups, horizon=HORIZON, lookback=LOOKBACK)


def ridge_paths(seed: int, n_groups: int = 4, n_test_groups: int = 2) -> Paths:
    """The CPCV paths of a ridge forecast on pure noise."""
    returns = simulate_strategies(N_ROWS, 1, rng=seed).iloc[:, 0]
    features, labels = features_and_labels(returns, horizon=HORIZON, lookback=LOOKBACK)
    return backtest(Ridge(), features, labels, returns, splitter(n_groups, n_test_groups))


def strategies(seed: int, edge: bool = False) -> pd.DataFrame:
    """Twenty strategies of pure noise. With `edge`, the first has a lasting edge."""
    return simulate_strategies(N_ROWS, N_STRATEGIES, sharpe=PLANTED_SHARPE * edge, rng=seed)


def ranking(seed: int, edge: bool = False) -> CSCVResult:
    """CSCV on those strategies."""
    return cscv(strategies(seed, edge), N_BLOCKS)


def pbo(seed: int, edge: bool = False) -> dict[str, float]:
    """The PBO of `ranking`, for `repeat`."""
    return {"PBO": ranking(seed, edge).pbo}
