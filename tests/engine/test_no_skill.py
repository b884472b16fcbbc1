"""`pbo_test` against a plain loop, and a small seeded version of its calibration."""

import numpy as np
import pytest

from cv_engine import cscv, pbo_test, simulate_strategies
from tests.benchmarks.calibration import DRIFT, LEVEL, NOISE, SKILL, p_values


@pytest.mark.parametrize("metric", ["sharpe", "mean", "sortino"])
def test_each_draw_is_the_pbo_of_the_returns_with_some_blocks_flipped(metric):
    returns = simulate_strategies(243, 5, sharpe=2).to_numpy()
    found = pbo_test(returns, 8, n_draws=19, metric=metric, rng=4)
    signs = np.where(np.random.default_rng(4).random((19, 8)) < 0.5, -1, 1)
    null = [cscv(returns[:240] * np.repeat(each, 30)[:, np.newaxis], 8, metric=metric).pbo for each in signs]

    assert found.pbo == pytest.approx(cscv(returns, 8, metric=metric).pbo)
    assert found.null.tolist() == pytest.approx(null)
    assert found.p_value == (1 + np.sum(found.null <= found.pbo)) / 20
    assert found.band == pytest.approx((min(null), max(null)))


@pytest.mark.parametrize("case", NOISE, ids=lambda case: case.name)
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


def test_a_withheld_p_value_comes_with_its_reason():
    found = pbo_test(simulate_strategies(drift=2))
    assert np.isnan(found.p_value)
    assert "longer blocks" in found.withheld


@pytest.mark.parametrize("n_blocks", [2, 4, 64])
def test_a_seed_repeats_and_idle_columns_change_nothing(n_blocks):
    returns = simulate_strategies(640, 4)
    one, other = (pbo_test(table, n_blocks, n_draws=19, rng=1) for table in (returns, returns.assign(cash=0.001)))
    assert one.null.tolist() == other.null.tolist()
    assert one.memory_p_value == other.memory_p_value
