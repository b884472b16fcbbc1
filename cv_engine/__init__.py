"""Purged cross-validation, backtest paths, and the probability of backtest overfitting."""

from cv_engine.backtesting.assembly import assemble_paths
from cv_engine.backtesting.execution import FitError
from cv_engine.backtesting.model_paths import backtest
from cv_engine.backtesting.paths import Paths
from cv_engine.backtesting.selection import select_best
from cv_engine.backtesting.tuning import count_fits, grid_search, nested_backtest, walk_forward_returns
from cv_engine.examples.models import NearestNeighbors, Ridge
from cv_engine.examples.simulations import simulate_break, simulate_strategies
from cv_engine.examples.strategies import features_and_labels, moving_average_rules
from cv_engine.overfitting.comparisons import degradation, dominance
from cv_engine.overfitting.no_skill import PBOTest, pbo_test
from cv_engine.overfitting.pbo import CSCVResult, cscv
from cv_engine.reading import Ambiguity, Table, read_table
from cv_engine.reading.windows import common_window
from cv_engine.sharpe import (
    deflate_best,
    deflated_sharpe_ratio,
    effective_trials,
    expected_max_sharpe,
    min_backtest_years,
    min_track_record_years,
    probabilistic_sharpe_ratio,
    sharpe_ratio,
)
from cv_engine.splitting.purging import audit, purged_train
from cv_engine.splitting.split_tables import split_table
from cv_engine.splitting.splitters import CombinatorialPurgedCV, PurgedKFold, WalkForward
from cv_engine.trade_offs import block_sweep, recommend_blocks

__all__ = [
    "Ambiguity",
    "CSCVResult",
    "CombinatorialPurgedCV",
    "FitError",
    "NearestNeighbors",
    "PBOTest",
    "Paths",
    "PurgedKFold",
    "Ridge",
    "Table",
    "WalkForward",
    "assemble_paths",
    "audit",
    "backtest",
    "block_sweep",
    "common_window",
    "count_fits",
    "cscv",
    "deflate_best",
    "deflated_sharpe_ratio",
    "degradation",
    "dominance",
    "effective_trials",
    "expected_max_sharpe",
    "features_and_labels",
    "grid_search",
    "min_backtest_years",
    "min_track_record_years",
    "moving_average_rules",
    "nested_backtest",
    "pbo_test",
    "probabilistic_sharpe_ratio",
    "purged_train",
    "read_table",
    "recommend_blocks",
    "select_best",
    "sharpe_ratio",
    "simulate_break",
    "simulate_strategies",
    "split_table",
    "walk_forward_returns",
]
