"""`pbo_test` against a plain loop, and a small seeded version of its calibration."""

import numpy as np
import pandas as pd
import pytest

from cv_engine import block_sweep, cscv, moving_average_rules, pbo_test, simulate_strategies
from cv_engine._core.folders import ASSETS
from tests.benchmarks.calibration import DRIFT, LEVEL, NOISE, SKILL, p_values
from tests.engine.test_cscv import TROUBLE, noise


@pytest.mark.parametrize("metric", ["sharpe", "mean", "sortino"])
@pytest.mark.parametrize(
    "trouble", ["none", "duplicates", "leveraged duplicates", "idle", "outliers", "ties", "never losing"]
)
@pytest.mark.parametrize("n_strategies", [5, 300])
def test_each_draw_is_the_pbo_of_the_returns_with_some_blocks_flipped(n_strategies, trouble, metric):
    returns = TROUBLE[trouble](noise(80, n_strategies), np.random.default_rng(1))
    found = pbo_test(returns, 8, n_draws=19, metric=metric, rng=4)
    signs = np.where(np.random.default_rng(4).random((19, 8)) < 0.5, -1, 1)
    null = [cscv(returns * np.repeat(each, 10)[:, np.newaxis], 8, metric=metric).pbo for each in signs]

    assert found.pbo == pytest.approx(cscv(returns, 8, metric=metric).pbo)
    assert found.null.tolist() == pytest.approx(null)
    assert found.withheld or found.p_value == (1 + np.sum(found.null <= found.pbo)) / 20
    assert found.band == pytest.approx((min(null), max(null)))


@pytest.mark.parametrize("case", NOISE[:4], ids=lambda case: case.name)
def test_size_on_noise(case):
    found = p_values(case, 100, n_draws=99)
    assert np.mean(found <= LEVEL) <= 0.08
    assert np.isnan(found).mean() <= 0.08
    assert np.nanmean(found) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("case", [DRIFT[1], DRIFT[4], DRIFT[8]], ids=lambda case: case.name)
def test_under_drifting_means_it_keeps_its_size_or_withholds(case):
    assert np.mean(p_values(case, 60, n_draws=99) <= LEVEL) <= 0.08


def test_a_lasting_edge_is_found_and_not_taken_for_memory():
    assert np.mean(p_values(SKILL[-1], 40, n_draws=99) <= LEVEL) >= 0.85


def test_no_number_of_blocks_talks_the_test_out_of_memory():
    returns = simulate_strategies(drift=2, half_life=60)
    tests = [pbo_test(returns, n_blocks, n_draws=19, rng=n_blocks) for n_blocks in (4, 8, 16, 64)]
    assert len({(test.memory_p_value, test.withheld) for test in tests}) == 1
    assert all(np.isnan(test.p_value) and test.answer == "cannot tell" for test in tests)


def test_near_copies_keep_a_range_without_skill():
    returns = noise(400, 1) + noise(400, 2, seed=1) * 1e-8
    low, high = pbo_test(returns, 8).band
    assert low < 0.2 < 0.8 < high


@pytest.mark.parametrize("n_blocks", [4, 8, 16, 24])
def test_the_number_the_range_and_the_words_agree_on_the_euro_rates(n_blocks):
    prices = pd.read_csv(ASSETS / "ecb_euro_rates.csv", index_col=0, parse_dates=True)
    for currency in prices:
        rules = moving_average_rules(prices[currency].dropna().pct_change().dropna(), lookback=60).returns
        test = pbo_test(rules, n_blocks)
        assert test.pbo == cscv(rules, n_blocks).pbo
        if not test.withheld:
            is_below = test.pbo < test.band[0]
            assert is_below == (test.p_value <= LEVEL) == (test.finding in ("persists", "least bad"))
            assert is_below == (round(test.pbo, test.digits) < round(test.band[0], test.digits))
            assert is_below == ("below" in test.reason)


def test_the_least_bad_loser_is_no_success():
    losers = simulate_strategies(sharpe=4) - 0.004
    test = pbo_test(losers)
    assert (test.pbo, test.finding, test.answer) == (0, "least bad", "no")
    assert block_sweep(losers, [8, 16], tested=[16])["answer"].dropna().to_dict() == {16: "no"}


@pytest.mark.parametrize("n_blocks", [2, 4, 64])
def test_a_seed_repeats_and_idle_columns_change_nothing(n_blocks):
    returns = simulate_strategies(640, 4)
    one, other = (pbo_test(table, n_blocks, n_draws=19, rng=1) for table in (returns, returns.assign(cash=0.001)))
    assert one.null.tolist() == other.null.tolist()
    assert one.memory_p_value == other.memory_p_value
