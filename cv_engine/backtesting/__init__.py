"""From a model or a selection to backtest paths."""

from cv_engine.backtesting.assembly import assemble_paths
from cv_engine.backtesting.execution import FitError
from cv_engine.backtesting.model_paths import backtest
from cv_engine.backtesting.paths import Paths
from cv_engine.backtesting.saved_runs import save_run
from cv_engine.backtesting.selection import select_best
from cv_engine.backtesting.tuning import count_fits, grid_search, nested_backtest, walk_forward_returns

__all__ = [
    "FitError",
    "Paths",
    "assemble_paths",
    "backtest",
    "count_fits",
    "grid_search",
    "nested_backtest",
    "save_run",
    "select_best",
    "walk_forward_returns",
]
