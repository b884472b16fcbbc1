"""`block_forces`, which simulates block sums, against CSCV on simulated rows."""

import numpy as np
import pytest

import cv_engine as cv
from cv_engine.overfitting._kernel.draws import pbos_of_sums
from cv_engine.overfitting.pbo import draw_halves
from cv_engine.trade_offs import block_forces


@pytest.mark.parametrize("n_strategies", [2, 5, 300])
def test_the_pbo_of_sums_is_that_of_cscv(n_strategies):
    tables = np.random.default_rng(0).normal(0, 0.01, (6, 40, n_strategies))
    sums = tables.reshape(6, 8, 5, n_strategies).sum(axis=2).transpose(1, 2, 0).astype(np.float32)
    expected = [cv.cscv(table, 8, metric="mean").pbo for table in tables]
    assert pbos_of_sums(sums, draw_halves(8, None, 0)).tolist() == pytest.approx(expected)


def test_both_chances_are_those_of_cscv_on_simulated_rows():
    def pbos(first_seed, **truth):
        tables = (cv.simulate_strategies(480, 10, rng=first_seed + seed, **truth) for seed in range(300))
        return np.array([cv.cscv(table, 12).pbo for table in tables])

    bar = np.quantile(pbos(0), 0.05)
    forces = block_forces(480, 10, sharpe=2.5, drift=3, half_life=40, blocks=[12]).loc[12]
    assert forces["found"] == pytest.approx(np.mean(pbos(1000, sharpe=2.5) < bar), abs=0.1)
    assert forces["fooled"] == pytest.approx(np.mean(pbos(2000, drift=3, half_life=40) < bar), abs=0.1)


def test_few_blocks_miss_a_lasting_edge_and_short_ones_fall_for_a_passing_one():
    forces = block_forces(1920, 20, blocks=[4, 16, 64])
    assert forces["found"].tolist() == pytest.approx([0.66, 0.88, 0.91], abs=0.08)
    assert forces["fooled"].tolist() == pytest.approx([0.07, 0.33, 0.69], abs=0.08)


def test_without_an_edge_both_chances_are_the_level():
    forces = block_forces(500, 3, sharpe=0, drift=0, blocks=[4, 10])
    np.testing.assert_allclose(forces[["found", "fooled"]], 0.05)


def test_short_and_huge_histories():
    assert block_forces(45, 2).index.tolist() == [4, 6, 8]
    huge = block_forces(10**9, 20_000, blocks=[4]).loc[4]
    assert (huge["strategies"], huge["fooled"]) == (100, pytest.approx(0.05, abs=0.06))
    with pytest.raises(cv.InputError, match="longer history"):
        block_forces(19, 5)
