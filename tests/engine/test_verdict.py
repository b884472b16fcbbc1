"""`judge`: the rule behind each answer, odd inputs, and how seldom it sees an edge in noise."""

import math
import re

import numpy as np
import pandas as pd
import pytest

import cv_engine as cv
from tests.benchmarks.calibration import coin_flips


def curve(sharpe, n_periods=2520, seed=0):
    """Dated returns whose measured Sharpe is exactly this, at 252 periods a year."""
    noise = np.random.default_rng(seed).normal(size=n_periods)
    values = 0.01 * ((noise - noise.mean()) / noise.std(ddof=1) + sharpe / math.sqrt(252))
    return pd.Series(values, pd.bdate_range("2010-01-04", periods=n_periods), name="mine")


def answers(verdict):
    return verdict.beats_benchmark, verdict.picking_works, verdict.long_enough


@pytest.mark.parametrize(
    ("sharpe", "n_periods", "beats", "long_enough"),
    [
        (1.5, 2520, "yes", "yes"),
        (0.1, 2520, "no", "yes"),  # Ten years rule out a Sharpe of 1.
        (-2.0, 252, "no", "yes"),  # So does one bad year.
        (0.8, 252, "cannot tell", "no"),  # One good year shows nothing.
        (-0.2, 252, "no", "no"),
        (0.65, 1008, "cannot tell", "no"),  # A near miss.
        (0.4, 1008, "no", "no"),
        (30.0, 10, "cannot tell", "no"),
    ],
)
def test_the_answers_for_one_curve(sharpe, n_periods, beats, long_enough):
    verdict = cv.judge(curve(sharpe, n_periods), periods_per_year=252)
    assert answers(verdict) == (beats, "cannot tell", long_enough)
    assert (verdict.strategy, verdict.ranking, verdict.benchmark, verdict.beta) == ("mine", None, None, None)
    assert verdict.sharpe == pytest.approx(sharpe)
    assert (verdict.years >= verdict.years_needed) == (long_enough == "yes")


def test_at_the_years_needed_the_same_sharpe_just_passes():
    needed = cv.judge(curve(1.2, 252), periods_per_year=252).years_needed
    assert needed == pytest.approx((1.645 / 1.2) ** 2, rel=0.4)


def test_no_answer_claims_an_edge_in_noise_more_than_8_times_in_100():
    verdicts = [cv.judge(cv.simulate_strategies(rng=seed), rng=seed) for seed in range(200)]
    claims = [(v.beats_benchmark == "yes", v.picking_works == "yes", v.deflation.passes) for v in verdicts]
    assert np.mean(claims, axis=0).max() <= 0.08
    for verdict in verdicts:
        assert (verdict.beats_benchmark == "yes") == (verdict.p_value <= 0.05)
        assert (verdict.years >= verdict.years_needed) == (verdict.long_enough == "yes")
        assert verdict.strategy == verdict.deflation.best
        assert verdict.picking_works == verdict.ranking_test.answer


def test_coin_flips_on_a_rising_market_beat_cash_but_not_the_market():
    cases = [coin_flips(np.random.default_rng(seed)) for seed in range(60)]
    against_market = [cv.judge(**case, n_blocks=4).beats_benchmark for case in cases]
    against_cash = [cv.reality_check(case["returns"]).passes for case in cases]
    assert against_market[0] == "no"
    assert against_market.count("no") >= 50
    assert against_market.count("yes") <= 4
    assert sum(against_cash) >= 30


def test_declared_trials_can_undo_a_yes():
    assert cv.judge(curve(0.8)).beats_benchmark == "yes"
    verdict = cv.judge(curve(0.8), n_trials=1000)
    assert (verdict.beats_benchmark, verdict.n_trials, verdict.deflation.n_trials) == ("no", 1000, 1000)


@pytest.mark.parametrize(("n_periods", "n_blocks"), [(2, None), (19, None), (20, 4), (61, 12), (500, 16)])
def test_short_data_gets_the_blocks_that_it_allows(n_periods, n_blocks):
    verdict = cv.judge(cv.simulate_strategies(n_periods, 5))
    assert (verdict.ranking and verdict.ranking.n_blocks) == n_blocks
    assert (verdict.why_unranked is None) == (n_blocks is not None)
    assert "nan" not in repr(verdict)


def test_copies_of_one_strategy_are_judged_but_not_ranked():
    verdict = cv.judge(pd.concat({"a": curve(1.5), "b": curve(1.5)}, axis=1))
    assert answers(verdict) == ("yes", "cannot tell", "yes")
    assert "identical" in verdict.why_unranked


@pytest.mark.parametrize(
    ("leverage", "extra", "beats"), [(1, 0, "no"), (2.5, 0, "no"), (1, -1e-4, "no"), (1, 1e-4, "cannot tell")]
)
def test_a_strategy_that_is_its_benchmark(leverage, extra, beats):
    market = curve(1.5).rename("index")
    verdict = cv.judge(market * leverage + extra, benchmark=market)
    assert answers(verdict) == (beats, "cannot tell", "cannot tell")
    assert (verdict.beta, verdict.p_value, verdict.deflation.passes) == (pytest.approx(leverage), 1, False)
    assert "moves exactly with “index”" in repr(verdict)


def test_an_account_that_went_to_zero_beats_nothing_and_never_wins():
    ruined = curve(12)
    ruined.iloc[2000], ruined.iloc[2001:] = -1, 0
    verdict = cv.judge(ruined)
    assert verdict.sharpe > 2
    assert answers(verdict) == ("no", "cannot tell", "yes")
    assert (verdict.p_value, verdict.deflation.dsr) == (1, 0)
    assert cv.judge(pd.DataFrame({"ruined": ruined, "modest": curve(0.2, seed=1)})).strategy == "modest"


def test_a_loss_of_one_percent_is_no_ruin():
    assert cv.judge(100 * curve(1.5)).p_value == pytest.approx(cv.judge(curve(1.5)).p_value)


def test_a_benchmark_for_part_of_the_dates_is_compared_there_alone():
    market = curve(1, seed=1)
    mine = curve(0.5) + market
    partial = market.where(market.index >= market.index[1260])
    verdict = cv.judge(mine, benchmark=partial, periods_per_year=252)
    assert verdict.years == 5
    assert "covers only 50 %" in verdict.answers[0][2]
    assert verdict.sharpe == pytest.approx(cv.sharpe_ratio(mine, periods_per_year=252))
    assert verdict.p_value == pytest.approx(cv.judge(mine[1260:], benchmark=market[1260:]).p_value)


def test_the_median_path_stands_for_paths_with_their_own_rates():
    splitter = cv.CombinatorialPurgedCV(6, 2, horizon=0, lookback=0)
    paths = cv.select_best(cv.simulate_strategies(600, 8), splitter, periods_per_year=52, risk_free=0.03)
    verdict = cv.judge(paths)
    assert (verdict.strategy, verdict.n_trials) == (f"Path {paths.median_path}", 1)
    assert verdict.sharpe == pytest.approx(np.median(paths.sharpe))


def test_a_table_brings_its_benchmark_and_may_be_ragged():
    market = curve(1, 500, seed=1)
    returns = pd.DataFrame({"fast": curve(3, 500) + market / 2, "slow": curve(0, 500, seed=2)[10:]})
    table = cv.Table(returns, "returns", 252, benchmark=market.rename("benchmark"))
    verdict = cv.judge(table)
    assert (verdict.strategy, verdict.benchmark, verdict.n_trials) == ("fast", "benchmark", 2)
    assert verdict.beta == pytest.approx(0.5, abs=0.15)


def test_it_prints_three_numbered_answers():
    lines = repr(cv.judge(cv.simulate_strategies(sharpe=2))).splitlines()
    assert [line for line in lines[1:] if not line.startswith(" ")] == [
        "1. Did it beat cash by more than luck? Yes.",
        "2. Does picking the best variant keep working? Yes.",
        "3. Is the record long enough to say? Yes.",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n_blocks": 7}, "even"), ({"metric": "calmar"}, "metric"), ({"n_trials": 0}, "n_trials")],
)
def test_bad_options_are_refused_even_where_they_would_not_be_used(options, message):
    with pytest.raises(cv.InputError, match=message):
        cv.judge(curve(1), **options)


FUNCTIONS = [
    cv.judge,
    cv.reality_check,
    cv.deflate_best,
    cv.estimate_sharpe,
    cv.sharpe_ratio,
    cv.cscv,
    cv.pbo_test,
    cv.degradation,
    cv.resample_histories,
    cv.sharpe_by_group,
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_prices_dates_and_percent_beside_a_rate_are_refused(function):
    with pytest.raises(cv.InputError, match="looks like prices"):
        function(100 * (1 + curve(1)).cumprod())
    with pytest.raises(cv.InputError, match="make it the index"):
        function(curve(1).reset_index())
    with pytest.raises(cv.InputError, match="looks like percent"):
        function(100 * curve(1), risk_free=0.02)


def test_one_account_saved_as_a_curve_as_returns_and_as_profit_gets_one_verdict(tmp_path):
    returns = curve(1.2, 1260).rename_axis("date")
    returns.iloc[0] = 0  # The opening day, which a curve has no return for.
    equity = 100_000 * (1 + returns).cumprod()
    columns = {
        "equity": equity,
        "return": returns[1:],
        "Return (%)": 100 * returns[1:],
        "pnl": equity.diff()[1:],
        "cumulative pnl": (equity - 100_000)[1:],
    }
    verdicts = []
    for name, values in columns.items():
        values.rename(name).to_csv(tmp_path / "account.csv")
        verdicts.append(cv.judge(cv.read_table(tmp_path / "account.csv", capital=100_000 if "pnl" in name else None)))
    expected = cv.judge(returns[1:])
    for verdict in verdicts:
        assert answers(verdict) == answers(expected) == ("yes", "cannot tell", "yes")
        assert (verdict.sharpe, verdict.p_value) == pytest.approx((expected.sharpe, expected.p_value))


@pytest.mark.parametrize("total", [pd.Series.cumsum, lambda r: (1 + r).cumprod() - 1, lambda r: np.log1p(r).cumsum()])
@pytest.mark.parametrize("sharpe", [-1, 0.5, 2])
def test_cumulative_returns_are_refused(total, sharpe):
    with pytest.raises(cv.InputError, match=r"cumulative returns|prices"):
        cv.judge(total(curve(sharpe)))


def test_overlapping_returns_and_a_rising_deposit_rate_are_no_running_total():
    for seed in range(50):
        assert cv.judge(curve(1, 1260, seed).rolling(63).sum().dropna()).estimate.n_obs == 1198
    mine = curve(1)
    assert cv.judge(mine, benchmark=pd.Series(np.linspace(0, 0.05 / 252, len(mine)), mine.index)).beta == 1


def test_percent_in_the_benchmark_or_the_rate_alone_is_refused():
    with pytest.raises(cv.InputError, match="benchmark looks like percent"):
        cv.judge(curve(1), benchmark=100 * curve(1, seed=1))
    with pytest.raises(cv.InputError, match="400 % a year"):
        cv.judge(curve(1), risk_free=4)


@pytest.mark.parametrize(
    ("sharpe", "n_periods", "words"),
    [
        (0.8, 252, r"It covers 12 months\. .* years to tell this Sharpe from luck"),
        (0.1, 504, r"It covers 2\.0 years\. .* years to rule out a Sharpe of 1 beyond cash"),
        (1.5, 2520, r"It covers 10\.0 years, enough to tell this Sharpe from luck"),
        (0.1, 2520, r"It covers 10\.0 years, enough to rule out a Sharpe of 1"),
    ],
)
def test_the_third_reason_says_what_the_years_would_settle(sharpe, n_periods, words):
    assert re.match(words, cv.judge(curve(sharpe, n_periods), periods_per_year=252).answers[2][2])
