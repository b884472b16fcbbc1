"""The Sharpe ratio and its deflation, against published values and plain formulas."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cv_engine as cve
from cv_engine._core.periods import infer_periods_per_year
from tests.benchmarks.calibration import SERIES, coverage


@pytest.mark.parametrize(
    ("n_trials", "skew", "kurtosis", "expected"), [(100, -3, 10, 0.9004), (46, -3, 10, 0.9505), (88, 0, 3, 0.9505)]
)
def test_published_deflated_sharpe(n_trials, skew, kurtosis, expected):
    found = cve.deflated_sharpe_ratio(
        2.5, n_obs=1250, periods_per_year=250, n_trials=n_trials, trials_variance=0.5, skew=skew, kurtosis=kurtosis
    )
    assert found == pytest.approx(expected, abs=5e-5)


def test_published_probabilistic_sharpe():
    found = cve.probabilistic_sharpe_ratio(1.585, n_obs=24, periods_per_year=12, skew=-2.448, kurtosis=10.164)
    assert found == pytest.approx(0.913234, abs=5e-7)


def test_kurtosis_is_raw():
    assert cve.probabilistic_sharpe_ratio(0.5, n_obs=25, periods_per_year=1) == pytest.approx(0.98954, abs=5e-6)
    with pytest.raises(ValueError, match="Add 3"):
        cve.probabilistic_sharpe_ratio(0.5, n_obs=25, periods_per_year=1, kurtosis=0)


def test_published_expected_maximum_and_minimum_lengths():
    assert cve.expected_max_sharpe(100) == pytest.approx(2.530603, abs=5e-7)
    assert cve.min_backtest_years(45, 1) == pytest.approx(4.998, abs=5e-4)
    assert cve.min_track_record_years(2, benchmark=1, periods_per_year=250) == pytest.approx(2.731, abs=5e-4)
    assert cve.min_track_record_years(1, benchmark=1, periods_per_year=250) == cve.min_backtest_years(9, 0) == math.inf


def test_one_trial_deflates_nothing_and_more_trials_deflate_more():
    shape = {"n_obs": 500, "periods_per_year": 252}
    found = [cve.deflated_sharpe_ratio(1, n_trials=n, trials_variance=1, **shape) for n in (1, 1.01, 1.5, 2, 9, 1e18)]
    assert found[0] == cve.probabilistic_sharpe_ratio(1, **shape)
    assert found == sorted(found, reverse=True)


def test_a_constant_has_no_sharpe_but_a_tiny_variance_has():
    assert math.isnan(cve.sharpe_ratio([0.001] * 250))
    assert cve.sharpe_ratio([1e-12, 3e-12], periods_per_year=1) == pytest.approx(math.sqrt(2))


@pytest.mark.parametrize(
    ("frequency", "expected"), [("D", 365), ("W", 52), ("ME", 12), ("BME", 12), ("QS", 4), ("YE", 1), ("h", 8766)]
)
def test_periods_a_year_follow_the_dates(frequency, expected):
    assert infer_periods_per_year(pd.date_range("1990", periods=40, freq=frequency)) == pytest.approx(expected)


def test_trading_days_are_counted_and_undated_rows_are_252():
    assert infer_periods_per_year(pd.bdate_range("2010", "2020")) == pytest.approx(261, abs=0.5)
    assert infer_periods_per_year(pd.RangeIndex(99)) == 252


@pytest.mark.parametrize(
    "written",
    [lambda d: d, lambda d: d.to_period(), lambda d: d.date, lambda d: d.astype(str), lambda d: d.strftime("%Y-%m")],
)
def test_monthly_dates_in_any_form_annualise_by_12(written):
    returns = pd.Series(np.random.default_rng(0).normal(size=60), written(pd.date_range("2015", periods=60, freq="ME")))
    assert cve.sharpe_ratio(returns) == pytest.approx(returns.mean() / returns.std() * math.sqrt(12))


def test_effective_trials_from_the_mean_correlation():
    apart = cve.simulate_strategies(500, 10)
    alike = apart.add(apart.iloc[:, 0], axis=0)
    rho = alike.corr().to_numpy()[np.triu_indices(10, 1)].mean()
    assert cve.effective_trials(alike.assign(idle=0.0)) == pytest.approx(rho + (1 - rho) * 10)
    assert cve.effective_trials(np.outer(apart.iloc[:, 0], [1, 2, 3])) == pytest.approx(1)


def test_the_error_is_the_mean_square_of_the_slowest_cosines():
    returns = np.random.default_rng(0).exponential(0.01, 125) - 0.008
    sharpe, z = returns.mean() / returns.std(ddof=1), stats.zscore(returns)
    cosines = np.sqrt(2 / 125) * np.cos(np.pi * np.outer(np.arange(1, 11), np.arange(125) + 0.5) / 125)
    error = np.sqrt(np.mean((cosines @ (z - sharpe * (z**2 - 1) / 2)) ** 2) / 125)

    found = cve.estimate_sharpe(returns, periods_per_year=4)
    assert (found.sharpe, found.standard_error, found.degrees_of_freedom) == pytest.approx((2 * sharpe, 2 * error, 10))
    assert found.interval(0.9) == pytest.approx(stats.t.interval(0.9, 10, 2 * sharpe, 2 * error))
    assert found.psr == pytest.approx(stats.t.cdf(sharpe / error, 10))


@pytest.mark.parametrize("case", SERIES, ids=lambda case: case.name)
def test_the_interval_covers_the_true_sharpe(case):
    assert coverage(case, 600)[1] >= 0.92  # 93 %, less the error of so few runs.


def test_smoothing_is_named_and_taken_out():
    returns = cve.simulate_strategies(5000, 1, sharpe=1)
    plain, smoothed = cve.estimate_sharpe(returns), cve.estimate_sharpe(returns.rolling(4).mean().dropna())
    assert (plain.is_smoothed, smoothed.is_smoothed) == (False, True)
    assert smoothed.sharpe == pytest.approx(2 * plain.sharpe, rel=0.1)
    assert smoothed.unsmoothed_sharpe == pytest.approx(plain.sharpe, rel=0.15)
    assert "Smoothing flatters it" in repr(smoothed)


@pytest.mark.parametrize("returns", [[0.001] * 250, [0.01]])
def test_a_constant_has_no_estimate(returns):
    found = cve.estimate_sharpe(returns)
    assert np.isnan([found.sharpe, found.psr, *found.interval()]).all()


def test_deflate_best_against_the_plain_functions():
    returns = cve.simulate_strategies(800, 12, sharpe=4)
    each, best = returns.mean() / returns.std() * math.sqrt(252), cve.estimate_sharpe(returns["Strategy 0"])
    bar, law = cve.expected_max_sharpe(300, each.var()), stats.t(best.degrees_of_freedom, scale=best.standard_error)
    found = cve.deflate_best(returns.assign(cash=0.001), n_trials=300)
    assert (found.best, found.n_columns) == ("Strategy 0", 12)
    assert (found.psr, found.dsr) == pytest.approx((best.psr, law.cdf(each.max() - bar)))
    assert found.min_track_record_years == pytest.approx(800 / 252 * (law.ppf(0.95) / (each.max() - bar)) ** 2)


def test_bringing_only_the_finalists_does_not_defeat_the_deflation():
    tried = cve.simulate_strategies(1920, 50)
    ordered = tried[(tried.mean() / tried.std()).sort_values(ascending=False).index]
    alone, *finalists = (cve.deflate_best(ordered.iloc[:, :n], n_trials=50).dsr for n in (1, 2, 5))
    assert finalists == pytest.approx([alone, alone])
    assert alone < 0.8


def test_the_track_record_is_long_enough_exactly_when_the_deflated_sharpe_passes():
    found = [cve.deflate_best(cve.simulate_strategies(sharpe=seed % 4, rng=seed)) for seed in range(40)]
    assert {each.passes for each in found} == {True, False}
    assert all(each.passes == (each.min_track_record_years <= 1920 / 252) for each in found)


def test_a_risk_free_rate_is_the_same_as_excess_returns_everywhere():
    returns = cve.simulate_strategies(400, 6) * np.arange(1, 7)
    cv = cve.CombinatorialPurgedCV(horizon=1, lookback=1)
    saved = cve.select_best(returns, cv).to_frame()

    def figures(less, **rate):
        table, first = returns - less, returns.iloc[:, 0] - less
        return np.hstack(
            [
                cve.sharpe_ratio(first, **rate),
                cve.select_best(table, cv, **rate).sharpe,
                cve.assemble_paths(saved.assign(**{"return": saved["return"] - less}), **rate).sharpe,
                cve.deflate_best(table, **rate).dsr,
                cve.reality_check(table, benchmark=first, **rate).statistic,
                cve.estimate_sharpe(first, **rate).interval(),
                cve.cscv(table, 6, **rate).out_of_sample_sharpe,
                cve.dominance(cve.cscv(table, 6, **rate)).winner,
                cve.degradation(first, 6, **rate),
                cve.pbo_test(table, 6, n_draws=19, **rate).null,
            ]
        )

    np.testing.assert_allclose(figures(0, risk_free=0.252), figures(0.001), atol=1e-9)
    fitted = cve.backtest(cve.Ridge(), returns, returns.iloc[:, 0], returns.iloc[:, 1], cv, risk_free=0.252)
    assert fitted.sharpe == pytest.approx((fitted.returns - 0.001).apply(cve.sharpe_ratio).to_numpy())
