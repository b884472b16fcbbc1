"""`reality_check` against its definition, its size and power, and how a benchmark is matched and taken out."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import cv_engine as cv
from tests.benchmarks.calibration import MORE_NOISE, NOISE, SKILL, claims


def dated(n_periods=1300, seed=0, sharpe=0.0):
    returns = cv.simulate_strategies(n_periods, 1, sharpe=sharpe, rng=seed).iloc[:, 0]
    return returns.set_axis(pd.bdate_range("2015-01-01", periods=n_periods))


def by_month(returns):
    return (1 + returns).resample("ME").prod() - 1


def test_the_p_value_is_that_of_all_sign_flips():
    returns = np.random.default_rng(3).exponential(0.01, (10, 3)) - 0.007
    scores = returns / np.linalg.norm(returns, axis=0)
    maxima = (np.array(list(product([1, -1], repeat=10))) @ scores).max(axis=1)
    check = cv.reality_check(returns, n_draws=99_999)
    assert check.n_blocks == 10
    assert check.p_value == pytest.approx(np.mean(maxima >= scores.sum(axis=0).max() - 1e-12), abs=0.005)


def test_trials_that_were_not_brought_count_as_independent():
    returns = cv.simulate_strategies(sharpe=1.2)
    brought, declared = cv.reality_check(returns), cv.reality_check(returns, n_trials=120)
    psr = cv.estimate_sharpe(returns[brought.best]).psr
    assert declared.p_value == pytest.approx(1 - (1 - brought.p_value) * psr**100)
    assert cv.reality_check(returns[brought.best], n_trials=7).p_value == pytest.approx(1 - psr**7)
    assert cv.reality_check(returns, n_trials=3).n_trials == 20


@pytest.mark.parametrize(("n_columns", "n_trials"), [(1, None), (1, 30), (20, None), (20, 200), (2, 1e18)])
def test_the_null_and_the_bar_agree_with_the_p_value(n_columns, n_trials):
    for seed in range(8):
        check = cv.reality_check(cv.simulate_strategies(960, n_columns, sharpe=1, rng=seed), n_trials=n_trials)
        assert np.mean(check.null >= check.statistic) == pytest.approx(check.p_value, abs=0.03)
        assert check.passes == (check.statistic >= check.bar)
        assert np.isfinite(check.null).all()


@pytest.mark.parametrize("case", NOISE + MORE_NOISE[2:6], ids=lambda case: case.name)
def test_size_on_noise(case):
    assert claims(case, 150).max() <= 0.08


def test_it_finds_an_edge_that_the_deflated_sharpe_misses():
    by_check, by_deflation = claims(SKILL[1], 100)
    assert by_check >= 0.33 > 2 * by_deflation


def test_memory_makes_the_blocks_longer():
    assert cv.reality_check(cv.simulate_strategies()).n_blocks == 32
    assert cv.reality_check(cv.simulate_strategies(drift=3, half_life=250)).n_blocks == 8


def test_beyond_the_benchmark_is_the_least_squares_line_over_the_risk_free_rate():
    market = dated(seed=1, sharpe=1)
    mine, rate = dated(sharpe=1) + 0.6 * market, 0.03 / 252
    beta, alpha = np.polyfit(market - rate, mine - rate, 1)
    options = {"benchmark": market, "risk_free": 0.03, "periods_per_year": 252}
    check, deflation = cv.reality_check(mine, **options), cv.deflate_best(mine, **options)
    left = cv.sharpe_ratio(mine - rate - beta * (market - rate), periods_per_year=252)
    assert (check.beta, check.alpha, check.statistic) == pytest.approx((beta, alpha * 252, left))
    assert (deflation.beta, deflation.sharpe) == pytest.approx((beta, left))


def test_the_winner_is_the_best_beyond_the_benchmark_and_not_the_most_exposed():
    market = dated(seed=1, sharpe=3)
    variants = pd.DataFrame({"exposed": market + dated(seed=2) / 10, "skilled": dated(sharpe=1.5)})
    assert cv.reality_check(variants).best == "exposed"
    assert cv.reality_check(variants, benchmark=market).best == "skilled"


def test_a_steady_benchmark_is_a_hurdle():
    mine = dated(sharpe=1)
    check = cv.reality_check(mine, benchmark=pd.Series(0.05 / 252, mine.index), periods_per_year=252)
    assert check.statistic == pytest.approx(cv.sharpe_ratio(mine, risk_free=0.05, periods_per_year=252))


def test_a_hole_in_the_benchmark_is_left_out():
    market = dated(seed=1)
    mine, kept = dated() + market, np.r_[:400, 900:1300]
    found = cv.deflate_best(mine, benchmark=market.iloc[kept], periods_per_year=252)
    assert found == cv.deflate_best(mine.iloc[kept], benchmark=market.iloc[kept], periods_per_year=252)


def test_weekends_are_compounded_into_mondays():
    every_day = dated().set_axis(pd.date_range("2015-01-01", periods=1300))
    price = (1 + every_day).cumprod()
    weekdays = price[price.index.day_of_week < 5].pct_change().dropna()
    assert cv.judge(every_day, benchmark=weekdays).is_its_benchmark
    assert cv.judge(weekdays, benchmark=every_day).is_its_benchmark


MONTHLY_LABELS = {
    "month ends": lambda index: index,
    "month starts": lambda index: index.to_period().to_timestamp(),
    "last trading days": lambda index: index - pd.offsets.MonthBegin() + pd.offsets.BMonthEnd(),
    "periods": lambda index: index.to_period(),
}


@pytest.mark.parametrize("labels", MONTHLY_LABELS)
def test_monthly_returns_meet_a_benchmark_on_any_calendar(labels):
    daily = dated(seed=1)
    monthly = by_month(daily)
    noise = by_month(dated()) / 100
    relabelled = MONTHLY_LABELS[labels](monthly.index)
    for mine, benchmark in [
        ((monthly + noise).set_axis(relabelled), daily),
        ((monthly + noise).set_axis(relabelled), monthly),
        (daily + dated() / 100, monthly.set_axis(relabelled)),
    ]:
        found = cv.deflate_best(mine, benchmark=benchmark)
        assert found.beta == pytest.approx(1, abs=0.01)
        assert found.periods_per_year == 12
        assert found.n_obs >= len(monthly) - 2


@pytest.mark.parametrize(
    "rewritten",
    [
        lambda market: market[::-1],
        lambda market: market.tz_localize("Asia/Shanghai"),
        lambda market: market.set_axis(market.index + pd.Timedelta(hours=15)),
        lambda market: market.set_axis(market.index.astype(str)),
        lambda market: market.to_frame(),
        lambda market: market.to_numpy(),
    ],
)
def test_a_daily_benchmark_is_matched_however_it_is_written(rewritten):
    market = dated(seed=1)
    mine = dated() + market
    expected = cv.reality_check(mine, benchmark=market)
    found = cv.reality_check(mine, benchmark=rewritten(market))
    assert (found.beta, found.p_value) == pytest.approx((expected.beta, expected.p_value))


@pytest.mark.parametrize(
    ("benchmark", "message"),
    [
        (dated().shift(3000, freq="D"), "shares 0 periods"),
        (dated().to_numpy()[1:], "1,299 returns for 1,300 periods"),
        (100 * (1 + dated()).cumprod(), "benchmark.* looks like prices"),
        (pd.concat([dated(), dated()], axis=1), "one series"),
        (dated() * np.nan, "benchmark is empty"),
    ],
)
def test_a_benchmark_that_cannot_be_used_is_refused(benchmark, message):
    with pytest.raises(cv.InputError, match=message):
        cv.reality_check(dated(seed=1), benchmark=benchmark)


def test_a_deflation_says_how_many_independent_trials_its_columns_amount_to():
    variants = cv.moving_average_rules(cv.simulate_break(500), lookback=20).returns
    assert 1 < cv.deflate_best(variants).effective_trials == cv.effective_trials(variants) < variants.shape[1]
