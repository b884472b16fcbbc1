"""A ranked ridge book on 500 assets over ten years, against a plain loop with pandas' groupby."""

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

import cv_engine
from tests.benchmarks.measuring import duration, race, table, verdict

N_DAYS, N_ASSETS, N_FEATURES, COST_BPS, TARGET = 2520, 500, 5, 10, 2
DAYS_BETWEEN_BOOKS = {"monthly": 21, "daily": 1}
MODELS = {"`cv_engine.Ridge`": cv_engine.Ridge(standardize=False), "scikit-learn's `Ridge`": Ridge()}


def run(options):
    table(
        "A ranked long-short book",
        f"{N_ASSETS} assets, {N_DAYS:,} days, {N_FEATURES} features, N = 6, k = 2, {COST_BPS} basis points. "
        "The loop fits scikit-learn's `Ridge`. Both sides use the same splits, and give the same returns.",
        ["rebalanced", "our side's model", "cv-engine", "a loop with `groupby`", "ratio", "target", "result"],
        (compare(pace, model) for pace in DAYS_BETWEEN_BOOKS for model in MODELS),
    )


def compare(pace, model):
    X, y, returns = panel(DAYS_BETWEEN_BOOKS[pace])
    cv = cv_engine.CombinatorialPurgedCV(6, 2, horizon=1, lookback=1)

    def ours():
        return cv_engine.backtest(MODELS[model], X, y, returns, cv, position="rank", cost_bps=COST_BPS).returns

    def theirs():
        return plain_loop(X, y, returns, cv)

    np.testing.assert_allclose(ours(), theirs(), atol=1e-12)
    our_time, their_time = race(ours, theirs, rounds=3)
    outcome = f"{their_time / our_time:.1f}× faster", f"{TARGET}× faster", verdict(their_time >= TARGET * our_time)
    return pace, model, duration(our_time), duration(their_time), *outcome


def panel(every):
    """Features and labels on every n-th day, and daily returns, all indexed by date and asset."""
    rng = np.random.default_rng(0)
    days, assets = pd.bdate_range("2015-01-01", periods=N_DAYS), [f"asset {number:03}" for number in range(N_ASSETS)]
    daily, rows = (pd.MultiIndex.from_product([on, assets], names=["date", "asset"]) for on in (days, days[::every]))
    X = pd.DataFrame(rng.normal(size=(len(rows), N_FEATURES)), rows).add_prefix("feature ")
    return X, pd.Series(rng.normal(0, 0.02, len(rows)), rows), pd.Series(rng.normal(0, 0.02, len(daily)), daily)


def plain_loop(X, y, returns, cv):
    """What a researcher would write: fit and rank in each split, stitch the weights, and book them as wide tables."""
    paths = [[] for _ in range(cv.n_paths)]
    dates = X.index.unique("date")
    edges = cv.plan(len(dates)).edges
    for split, (train, test) in enumerate(cv.split(X)):
        model = Ridge().fit(X.iloc[train], y.iloc[train])
        ranks = pd.Series(model.predict(X.iloc[test]), X.index[test]).groupby("date").rank()
        centred = ranks - ranks.groupby("date").transform("mean")
        weights = centred / centred.abs().groupby("date").transform("sum")
        for path, group in np.argwhere(cv.path_table == split):
            paths[path].append(weights.loc[dates[edges[group]] : dates[edges[group + 1] - 1]])
    market, columns = returns.unstack().loc[: dates[-1]], []
    for parts in paths:
        held = pd.concat(parts).unstack().reindex(market.index, method="ffill").shift(fill_value=0)
        columns.append((held * market).sum(axis=1) - COST_BPS / 1e4 * held.diff().abs().sum(axis=1))
    return pd.concat(columns, axis=1).iloc[1:]
