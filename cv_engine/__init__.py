"""Purged cross-validation, backtest paths, and the probability of backtest overfitting."""

from cv_engine import counts, diagnostics, experiments, holdout, plot, trade_offs
from cv_engine._core.errors import InputError
from cv_engine.backtesting import *  # noqa: F403
from cv_engine.examples.models import NearestNeighbors, Ridge
from cv_engine.examples.simulations import simulate_break, simulate_strategies
from cv_engine.examples.strategies import features_and_labels, moving_average_rules
from cv_engine.overfitting import *  # noqa: F403
from cv_engine.reading import Ambiguity, Table, read_table
from cv_engine.reading.windows import common_window
from cv_engine.report.writing import write_report
from cv_engine.sharpe import (
    deflated_sharpe_ratio,
    effective_trials,
    expected_max_sharpe,
    min_backtest_years,
    min_track_record_years,
    probabilistic_sharpe_ratio,
    sharpe_ratio,
)
from cv_engine.splitting import *  # noqa: F403
from cv_engine.splitting.layout import lay_out
from cv_engine.trade_offs import block_sweep, recommend_blocks

__all__ = [
    "Ambiguity",
    "InputError",
    "NearestNeighbors",
    "Ridge",
    "Table",
    "block_sweep",
    "common_window",
    "counts",
    "deflate_best",
    "deflated_sharpe_ratio",
    "diagnostics",
    "effective_trials",
    "expected_max_sharpe",
    "experiments",
    "features_and_labels",
    "holdout",
    "lay_out",
    "min_backtest_years",
    "min_track_record_years",
    "moving_average_rules",
    "plot",
    "probabilistic_sharpe_ratio",
    "read_table",
    "recommend_blocks",
    "sharpe_ratio",
    "simulate_break",
    "simulate_strategies",
    "trade_offs",
    "write_report",
]
