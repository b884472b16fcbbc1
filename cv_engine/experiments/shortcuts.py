"""Ways to flatter a backtest that purging does not touch."""

from collections.abc import Collection, Sequence

from cv_engine._core.checks import one_of
from cv_engine.backtesting.paths import Paths
from cv_engine.backtesting.tuning import grid_search, nested_backtest
from cv_engine.examples.models import Ridge
from cv_engine.experiments.market import Market
from cv_engine.splitting.splitters import PurgedKFold

LABELS = {
    "free": "zero costs",
    "scaling": "scaling on the full sample",
    "tuning": "tuning on the test folds",
    "best": "the best of six variants",
    "peek": "a feature that peeks",
}
SHORTCUTS = tuple(LABELS)
N_ROWS, HORIZON, COST_BPS = 1000, 5, 20.0
WINDOWS = (5, 10, 15, 20, 40, 60)
_FIXED_WINDOW = 20
_GRID = {"alpha": [1.0, 1e3, 1e5]}


def with_shortcuts(seed: int, taken: Collection[str] = (), *, edge: bool = False) -> Paths:
    """A purged k-fold backtest of ridge, honest but for the shortcuts `taken`.

    free: no costs. scaling: features standardised on all rows. tuning: the penalty chosen on the test
    folds, not by nested selection. best: the best of six windows, not the one fixed beforehand. peek:
    the features are joined one row early, so each holds tomorrow's return.
    """
    for name in taken:
        one_of("a shortcut", name, SHORTCUTS)
    data = Market.draw(seed, N_ROWS, HORIZON, WINDOWS, edge=edge)
    features = data.features.shift(-1).ffill() if "peek" in taken else data.features
    if "scaling" in taken:
        features = (features - features.mean()) / features.std(ddof=0)
    model, cost = Ridge(standardize="scaling" not in taken), 0.0 if "free" in taken else COST_BPS
    cv = PurgedKFold(4, horizon=HORIZON, lookback=max(WINDOWS))

    def run(window: int) -> Paths:
        own = features[[f"return_{window}", f"volatility_{window}"]]
        if "tuning" in taken:
            return grid_search(model, _GRID, own, data.labels, data.returns, cv, cost_bps=cost).best
        return nested_backtest(model, _GRID, own, data.labels, data.returns, cv, inner_splits=2, cost_bps=cost)

    return max(map(run, WINDOWS if "best" in taken else [_FIXED_WINDOW]), key=lambda paths: paths.sharpe[0])


def sharpe(seed: int, taken: Sequence[str] = (), edge: bool = False) -> dict[str, float]:
    """The Sharpe of `with_shortcuts`, under the name of the last shortcut taken."""
    found = with_shortcuts(seed, taken, edge=edge)
    return {f"+ {LABELS[taken[-1]]}" if taken else "Honest": float(found.sharpe[0])}
