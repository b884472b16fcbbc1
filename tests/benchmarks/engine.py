"""The engine against the fastest peers. Where both sides compute the same thing, their answers are compared first."""

import tempfile
from collections import deque
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import phacker.cscv
import skfolio.model_selection
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cv_engine
from tests.benchmarks.measuring import (
    MB,
    duration,
    noise,
    peak_bytes,
    race,
    size,
    strategies,
    table,
    verdict,
    write_csv,
)

CSCV_CASES = [((2000, 100), 16, 3), ((2520, 1000), 16, 5), ((5040, 1000), 20, 5)]
HORIZON, LOOKBACK = 5, 60


def run(options):
    peers = ", ".join(f"{name} {version(name)}" for name in ("phacker", "skfolio", "scikit-learn"))
    table(
        "The engine against its peers",
        f"Best times, taken in turns in one process. {peers}.",
        ["work", "cv-engine", "against", "its time", "ratio", "target", "result"],
        comparisons(),
    )
    table(
        "Memory of `cscv`",
        "The peak beyond the input, the result included.",
        ["work", "peak", "target", "result"],
        (cscv_memory(shape, n_blocks) for shape, n_blocks, _ in CSCV_CASES),
    )


def comparisons():
    for case in CSCV_CASES:
        yield cscv(*case)
    yield index_arrays(2000, 6, 2, target=3)
    yield index_arrays(100_000, 12, 4, target=30)
    yield panel()
    yield ridge_paths()
    yield reading()


def faster(work, peer, times, target):
    ours, theirs = times
    outcome = f"{theirs / ours:.1f}× faster", f"{target}× faster", verdict(theirs >= target * ours)
    return work, duration(ours), peer, duration(theirs), *outcome


def within(work, peer, times, target):
    ours, theirs = times
    outcome = f"{ours / theirs:.2f}× the time", f"within {target}×", verdict(ours <= target * theirs)
    return work, duration(ours), peer, duration(theirs), *outcome


def cpcv(n_groups, n_test_groups):
    return cv_engine.CombinatorialPurgedCV(n_groups, n_test_groups, horizon=HORIZON, lookback=LOOKBACK)


def drain(splits):
    """Take each split and let it go, as a loop of fits does."""
    deque(splits, maxlen=1)


def cscv_name(shape, n_blocks):
    return f"`cscv`, {shape[0]:,} × {shape[1]:,}, S = {n_blocks}"


def cscv(shape, n_blocks, target):
    returns = noise(*shape)
    # phacker ranks the other way round, which mirrors the logits.
    np.testing.assert_allclose(cv_engine.cscv(returns, n_blocks).logits, -phacker.cscv.cscv(returns, n_blocks)[1])
    times = race(lambda: cv_engine.cscv(returns, n_blocks).pbo, lambda: phacker.cscv.cscv(returns, n_blocks))
    return faster(cscv_name(shape, n_blocks), "phacker", times, target)


def cscv_memory(shape, n_blocks):
    returns = noise(*shape)
    peak = peak_bytes(lambda: cv_engine.cscv(returns, n_blocks))
    return cscv_name(shape, n_blocks), size(peak), "200 MB", verdict(peak <= 200 * MB)


def index_arrays(n_rows, n_groups, n_test_groups, target):
    X = pd.DataFrame(noise(n_rows, 1))
    peer = skfolio.model_selection.CombinatorialPurgedCV(n_groups, n_test_groups, HORIZON, LOOKBACK - HORIZON)
    times = race(lambda: drain(cpcv(n_groups, n_test_groups).split(X)), lambda: drain(peer.split(X)), rounds=3)
    return faster(f"CPCV index arrays, {n_rows:,} rows, ({n_groups},{n_test_groups})", "skfolio", times, target)


def panel():
    index = pd.MultiIndex.from_product([pd.bdate_range("2010-01-04", periods=2520), range(500)])
    X = pd.DataFrame(noise(len(index), 1), index)
    sizes = [(len(train), len(test)) for train, test in cpcv(10, 2).split(X)]
    times = race(
        lambda: drain(cpcv(10, 2).split(X)),
        lambda: drain((np.arange(n_train), np.arange(n_test)) for n_train, n_test in sizes),
    )
    return within("CPCV index arrays, 2,520 dates × 500 assets, (10,2)", "`arange` of the same sizes", times, 3)


def ridge_paths():
    returns = strategies(7000, 1).iloc[:, 0]
    X, y = cv_engine.features_and_labels(returns, horizon=HORIZON, lookback=LOOKBACK)
    features, labels = X.to_numpy(), y.to_numpy()
    splits = [(train[~np.isnan(labels[train])], test) for train, test in cpcv(10, 2).split(X)]

    def pipeline_loop():
        for train, test in splits:
            make_pipeline(StandardScaler(), Ridge()).fit(features[train], labels[train]).predict(features[test])

    times = race(lambda: cv_engine.backtest(cv_engine.Ridge(), X, y, returns, cpcv(10, 2)), pipeline_loop)
    return faster("ridge paths, 7,000 rows, (10,2)", "a scikit-learn pipeline, fits alone", times, 5)


def reading():
    with tempfile.TemporaryDirectory() as folder:
        path = write_csv(strategies(2520, 1000), Path(folder, "returns.csv"), decimals=6)
        np.testing.assert_allclose(cv_engine.read_table(path).returns, pd.read_csv(path, index_col=0))
        times = race(lambda: cv_engine.read_table(path), lambda: pd.read_csv(path))
    return within("`read_table`, a CSV of 2,520 × 1,000", "`pandas.read_csv`", times, 2)
