"""Dominance and degradation against plain loops over the splits."""

from itertools import combinations

import numpy as np
import pytest

from cv_engine import cscv, degradation, dominance, simulate_strategies


def slow_sharpes(returns, n_blocks):
    """In and out of sample, each as splits by strategies."""
    blocks = np.split(np.asarray(returns), n_blocks)

    def sharpe(chosen):
        rows = np.concatenate([blocks[b] for b in chosen])
        return rows.mean(axis=0) / rows.std(axis=0, ddof=1) * np.sqrt(252)

    halves = list(combinations(range(n_blocks), n_blocks // 2))
    return np.array([[sharpe(half), sharpe(set(range(n_blocks)) - set(half))] for half in halves]).swapaxes(0, 1)


def test_dominance_against_the_definitions():
    verdicts = set()
    for seed in range(30):
        returns = simulate_strategies(300, 5, sharpe=seed % 4, rng=seed)
        inside, outside = slow_sharpes(returns, 6)
        winner, everyone = outside[np.arange(20), inside.argmax(axis=1)], outside.ravel()
        first = all(np.mean(winner <= x) <= np.mean(everyone <= x) for x in everyone)
        second = all(np.maximum(x - winner, 0).mean() <= np.maximum(x - everyone, 0).mean() + 1e-12 for x in everyone)

        found = dominance(cscv(returns, 6))
        np.testing.assert_allclose(found.winner, np.sort(winner))
        np.testing.assert_allclose(found.random_pick, np.sort(everyone))
        assert (found.first_order, found.second_order) == (first, second)
        verdicts.add((first, second))
    assert verdicts == {(True, True), (False, True), (False, False)}


def test_dominance_samples_the_splits_beyond_its_budget():
    found = dominance(cscv(simulate_strategies(sharpe=4)), max_scores=2000)
    assert (found.n_splits, found.first_order) == (100, True)
    curves = found.curves()
    assert (curves["winner"] <= curves["random_pick"]).all()
    assert curves.iloc[-1].tolist() == [1, 1]


def test_degradation_against_a_plain_loop():
    returns = simulate_strategies(400, 1).iloc[:, 0]
    inside, outside = slow_sharpes(returns, 8)
    np.testing.assert_allclose(degradation(returns, 8), inside - outside)


@pytest.mark.parametrize("returns", [simulate_strategies(400, 2), np.full(400, 0.001)], ids=["two", "constant"])
def test_degradation_takes_one_series_that_varies(returns):
    with pytest.raises(ValueError, match="one series that varies"):
        degradation(returns)
