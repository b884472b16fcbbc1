"""The leak checks and the holdout."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cv_engine as cv
from cv_engine.diagnostics import compare_gaps, ljung_box
from cv_engine.examples.strategies import forward_return
from cv_engine.holdout import cut_holdout, trade_holdout


def noise(seed, n=1500):
    return cv.simulate_strategies(n, 1, rng=seed).iloc[:, 0]


def test_ljung_box_follows_its_definition():
    values = noise(0).to_numpy()
    kept = values[::3] - values[::3].mean()
    n, correlation = len(kept), np.correlate(kept, kept, "full")[len(kept) :] / (kept @ kept)
    expected = n * (n + 2) * sum(correlation[lag - 1] ** 2 / (n - lag) for lag in range(1, 11))
    found = ljung_box(values, horizon=3)
    assert (found.statistic, found.p_value) == pytest.approx((expected, stats.chi2.sf(expected, 10)))


def test_overlap_alone_fires_the_plain_test_but_not_the_corrected_one():
    labels = [forward_return(noise(seed), 5).dropna() for seed in range(100)]
    assert all(ljung_box(each, horizon=1).p_value < 0.05 for each in labels)
    assert np.mean([ljung_box(each, horizon=5).p_value < 0.05 for each in labels]) <= 0.12


def test_the_gap_check_sees_a_leak_and_nothing_where_there_is_none():
    returns = noise(1)
    X, y = cv.features_and_labels(returns, horizon=20, lookback=60)
    leaky, full = (
        cv.backtest(cv.NearestNeighbors(), X, y, returns, cv.PurgedKFold(75, horizon=20, lookback=60, embargo=embargo))
        for embargo in ("none", None)
    )
    check = compare_gaps(leaky, full)
    assert check.difference > 2 * check.error > 0
    assert (compare_gaps(full, full).difference, compare_gaps(full, full).error) == (0, 0)


def test_the_holdout_is_traded_by_a_model_that_never_saw_it():
    seen, held = (part.iloc[:, 0] for part in cut_holdout(noise(2, 500).to_frame(), 0.2))
    assert (len(seen), len(held)) == (400, 100)
    X, y = cv.features_and_labels(noise(2, 500), horizon=1, lookback=10)
    positions = np.sign(cv.Ridge().fit(X[:399], y[:399]).predict(X[400:-1]))
    found = trade_holdout(cv.Ridge(), seen, held, horizon=1, lookback=10)
    assert found.to_numpy() == pytest.approx(positions * held.to_numpy()[1:])
    assert found.index.equals(held.index[1:])


def test_the_holdout_is_the_last_dates_of_a_panel_in_any_order():
    dates = pd.bdate_range("2020", periods=10)
    panel = pd.Series(0.01, pd.MultiIndex.from_product([["A", "B"], dates[::-1]]))
    seen, held = cut_holdout(panel, 0.3)
    assert set(held.index.get_level_values(1)) == set(dates[7:])
    assert (len(seen), len(held)) == (14, 6)


def test_residuals_that_are_only_rounding_are_not_tested():
    index = pd.MultiIndex.from_product([pd.bdate_range("2020", periods=200), list("ABC")], names=["date", "asset"])
    raw = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (600, 3)), index, ["x", "y", "returns"])
    demeaned = raw - raw.groupby("date").transform("mean")
    folds = cv.PurgedKFold(3, horizon=1, lookback=0)
    paths = cv.backtest(cv.Ridge(), demeaned[["x"]], demeaned["y"], raw["returns"], folds)
    with pytest.raises(cv.InputError, match="no residuals"):
        ljung_box(paths.residuals, horizon=1)
    with pytest.raises(cv.InputError, match="rounding alone"):
        ljung_box(1e-14 * noise(0), horizon=1)
    assert (
        ljung_box(cv.backtest(cv.Ridge(), raw[["x"]], raw["y"], raw["returns"], folds).residuals, horizon=1).lags == 10
    )
