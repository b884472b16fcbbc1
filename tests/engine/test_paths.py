"""Path statistics against pandas and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cv_engine import CombinatorialPurgedCV, Paths, Ridge, WalkForward, backtest, features_and_labels, simulate_break
from cv_engine.sharpe import estimate_sharpe

RETURNS = simulate_break(600, before=0.5, after=0.5)
PROBLEM = Ridge(), *features_and_labels(RETURNS, horizon=2, lookback=8), RETURNS
CPCV = CombinatorialPurgedCV(6, 2, horizon=2, lookback=8)


@pytest.fixture
def paths():
    return backtest(*PROBLEM, CPCV, cost_bps=2, risk_free=0.03)


def one_path(returns):
    return Paths.of_series(returns)


def sharpe(returns):
    return (returns.mean() - 0.03 / 252) / returns.std() * np.sqrt(252)


def test_statistics_of_each_path(paths):
    equity = (1 + paths.returns).cumprod()
    expected = {
        "sharpe": sharpe(paths.returns),
        "annual_return": equity.iloc[-1] ** (252 / 599) - 1,
        "annual_volatility": paths.returns.std() * np.sqrt(252),
        "max_drawdown": (equity / equity.cummax().clip(lower=1) - 1).min(),
    }
    pd.testing.assert_frame_equal(paths.statistics(), pd.DataFrame(expected))


def test_summary_over_paths(paths):
    each = sharpe(paths.returns).to_numpy()
    quantiles = ["worst", "lower_quartile", "median", "upper_quartile", "best"]
    expected = dict(zip(quantiles, np.quantile(each, [0, 0.25, 0.5, 0.75, 1]), strict=True)) | {
        "mean": each.mean(),
        "std": each.std(ddof=1),
        "skew": stats.skew(each, bias=False),
        "pooled": sharpe(paths.returns.stack()),
        "share_above": 0.4,
    }
    found = paths.summary(threshold=np.median(each) + 1e-9)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_sampling_interval_is_as_wide_as_one_paths(paths):
    each = [estimate_sharpe(paths.returns[path], risk_free=0.03) for path in paths.returns]
    error = np.sqrt(np.mean([estimate.standard_error**2 for estimate in each]))
    expected = stats.t.interval(0.9, each[0].degrees_of_freedom, paths.sharpe.mean(), error)
    assert paths.sampling_interval(0.9) == pytest.approx(expected)


def test_one_series_keeps_its_own_sharpe_and_interval():
    paths, estimate = Paths.of_series(RETURNS, periods_per_year=12), estimate_sharpe(RETURNS, periods_per_year=12)
    assert (*paths.sharpe, *paths.sampling_interval()) == pytest.approx((estimate.sharpe, *estimate.interval()))


def test_rates_can_be_changed_afterwards(paths):
    expected = backtest(*PROBLEM, CPCV, cost_bps=2, periods_per_year=52, risk_free=0.01)
    assert paths.with_rates(periods_per_year=52, risk_free=0.01).summary() == expected.summary()


def test_a_first_loss_is_a_drawdown_and_ruin_is_final():
    assert one_path([-0.1, 0.05]).statistics()["max_drawdown"][0] == pytest.approx(-0.1)
    assert one_path([0.5, -1.5, -3.0]).equity().ravel().tolist() == [1.5, 0, 0]


def test_a_constant_path_has_no_sharpe():
    summary = one_path([0.001] * 250).summary()
    assert np.isnan([summary["mean"], summary["pooled"], summary["interval_low"]]).all()


def test_costs_can_be_changed_afterwards(paths):
    np.testing.assert_allclose(paths.with_costs(9).returns, backtest(*PROBLEM, CPCV, cost_bps=9).returns, atol=1e-15)
    assert paths.with_costs(paths.break_even_cost_bps).summary()["pooled"] == pytest.approx(0, abs=1e-9)
    with pytest.raises(ValueError, match="without positions"):
        one_path([0.1, 0.2]).with_costs(1)


def test_haircuts_shrink_gains_and_leave_losses(paths):
    assert paths.after_haircuts(capacity=0.5, regime=0.2) == pytest.approx(0.4 * paths.sharpe)
    losing = paths.with_costs(500)
    assert losing.after_haircuts(capacity=0.5) == pytest.approx(losing.sharpe)


def test_over_the_periods_of_a_walk_forward(paths):
    tested = backtest(*PROBLEM, WalkForward(3, horizon=2)).returns.index
    assert paths.over(tested).returns.equals(paths.returns.loc[151:])
    assert paths.over(tested).to_frame().equals(paths.to_frame().query("date >= 151").reset_index(drop=True))
    with pytest.raises(ValueError, match="fewer than two periods"):
        paths.over(pd.Index([-1]))
