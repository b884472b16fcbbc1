"""One call of each figure, and of each of its forms."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import cv_engine as cv
from cv_engine import plot, trade_offs

DATES = pd.bdate_range("2012-01-02", periods=3000, name="date")
SWEEP = pd.MultiIndex.from_product([[5, 10, 20, 40], [50, 100, 150, 200, 250]], names=["fast", "slow"]).to_frame(False)
SWEEP.index = [f"fast={fast}, slow={slow}" for fast, slow in SWEEP.to_numpy()]
VARIANTS = (
    cv.simulate_strategies(len(DATES), len(SWEEP), sharpe=0.8, rng=1).set_axis(DATES).set_axis(SWEEP.index, axis=1)
)
MARKET = cv.simulate_strategies(len(DATES), 1, sharpe=0.3, rng=2).iloc[:, 0].set_axis(DATES).rename("The index")
LABEL_ENDS = DATES[np.minimum(np.arange(len(DATES)) + np.random.default_rng(0).integers(1, 40, len(DATES)), 2999)]


def cpcv(n_groups=6, n_test_groups=2, **options):
    return cv.CombinatorialPurgedCV(n_groups, n_test_groups, **{"horizon": 5, "lookback": 60} | options)


@cache
def paths(splitter_arguments=(6, 2), max_paths=None):
    splitter = cpcv(*splitter_arguments, max_paths=max_paths) if splitter_arguments else cv.WalkForward(5, horizon=5)
    return cv.backtest(cv.Ridge(), *cv.features_and_labels(MARKET, horizon=5, lookback=60), MARKET, splitter)


@cache
def calls():
    """By name: the figure, its arguments and its keywords."""
    result, forward, curve = cv.cscv(VARIANTS, 12), paths(()), VARIANTS.iloc[:, 0]
    choices, histories = trade_offs.group_choices(3000, horizon=5, lookback=200), cv.resample_histories(curve)
    sharpes, gaps = VARIANTS.apply(cv.sharpe_ratio), {"horizon": 5, "lookback": 20}
    forces = trade_offs.block_forces(1920, 20, blocks=[4, 8, 16, 32, 64])
    draws = pd.DataFrame(np.random.default_rng(0).normal([0, 1, 3], 1, (20, 3)), columns=["Honest", "+ one", "+ two"])
    steps = pd.concat({"Unpurged": draws, "Purged": -draws}, axis=1)

    def call(figure, *arguments, **keywords):
        return figure, arguments, keywords

    return {
        "splits": call(plot.splits, cpcv(), VARIANTS, split=6),
        "splits, many": call(plot.splits, cpcv(12, 3, embargo="max"), VARIANTS, height=230),
        "splits, a lit path": call(plot.splits, cpcv(10, 3), 2000, path=20),
        "splits, shuffled": call(plot.splits, KFold(5, shuffle=True, random_state=0), VARIANTS, **gaps),
        "splits, k-fold": call(plot.splits, KFold(5), VARIANTS, **gaps),
        "splits, walk-forward": call(plot.splits, cv.WalkForward(5, horizon=5, window=800), VARIANTS, path=0),
        "close_up": call(plot.close_up, cpcv(), VARIANTS),
        "close_up, low": call(plot.close_up, cpcv(embargo="max"), VARIANTS, height=190),
        "close_up, label ends": call(plot.close_up, cpcv(horizon=LABEL_ENDS, lookback=10), VARIANTS),
        "close_up, k-fold": call(plot.close_up, KFold(5), VARIANTS, **gaps),
        "close_up, shuffled": call(plot.close_up, KFold(5, shuffle=True, random_state=0), VARIANTS, **gaps),
        "close_up, walk-forward": call(plot.close_up, cv.WalkForward(5, horizon=5), VARIANTS),
        "path_map": call(plot.path_map, cpcv()),
        "path_map, many": call(plot.path_map, cpcv(10, 3)),
        "path_map, a lit path": call(plot.path_map, cpcv(10, 3), path=20),
        "path_assembly, step 0": call(plot.path_assembly, paths(), 2, step=0),
        "path_assembly, step 4": call(plot.path_assembly, paths(), 2, step=4),
        "path_assembly, a sample": call(plot.path_assembly, paths((16, 8), 8), 3),
        "paths": call(plot.paths, paths(), benchmark=MARKET, walk_forward=forward),
        "paths, lit": call(plot.paths, paths((8, 3)), path=7),
        "paths, a fan": call(plot.paths, paths((10, 3)), walk_forward=forward),
        "drawdowns": call(plot.drawdowns, paths()),
        "sharpes": call(plot.sharpes, paths(), walk_forward=forward, path=1),
        "sharpe_spreads": call(plot.sharpe_spreads, {"k = 2": paths(), "k = 3": paths((10, 3))}),
        "growth": call(plot.growth, curve, benchmark=MARKET, mark=DATES[2850]),
        "resampled": call(plot.resampled, histories),
        "resampled, drawdowns": call(plot.resampled, histories, show="drawdowns"),
        "group_sharpes": call(plot.group_sharpes, cv.sharpe_by_group(curve)),
        "logits": call(plot.logits, result),
        "logits, counting": call(plot.logits, result, n_splits=7),
        "logits, a strong edge": call(plot.logits, cv.cscv(cv.simulate_strategies(sharpe=2), 8)),
        "ranks": call(plot.ranks, result),
        "in_against_out": call(plot.in_against_out, result),
        "winners": call(plot.winners, result),
        "dominance": call(plot.dominance, cv.dominance(result)),
        "deflation": call(plot.deflation, cv.deflate_best(VARIANTS)),
        "luck": call(plot.luck, cv.reality_check(VARIANTS, benchmark=MARKET)),
        "split_blocks": call(plot.split_blocks, cv.cscv(VARIANTS, 4), 1),
        "split_outcome": call(plot.split_outcome, result, 5, with_blocks=True, height=360),
        "degradation": call(plot.degradation, cv.degradation(curve, 12)),
        "parameters": call(plot.parameters, SWEEP, sharpes),
        "parameters, wins": call(plot.parameters, SWEEP, sharpes, wins=result.win_share, show="wins"),
        "parameters, one": call(plot.parameters, SWEEP, sharpes, across="slow", up=""),
        "blocks": call(plot.blocks, DATES, 16, periods_per_year=252, returns=curve),
        "block_forces": call(plot.block_forces, forces, current=32, recommended=16),
        "pbo_by_blocks": call(plot.pbo_by_blocks, cv.block_sweep(VARIANTS, [4, 6, 8], n_draws=39)),
        "group_forces": call(plot.group_forces, choices, n_groups=8, n_test_groups=2),
        "group_map": call(plot.group_map, choices, current=(6, 2), recommended=(10, 2)),
        "fits_against_paths": call(plot.fits_against_paths, choices, n_groups=6, n_test_groups=2),
        "draws": call(plot.draws, draws, steps=True),
        "profiles": call(plot.profiles, steps, "Steps"),
    }
