"""Measure the size and power of `pbo_test`, and what the paths' spread covers.

Run `python -m tests.benchmarks.calibration [--runs N]`.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cv_engine import CombinatorialPurgedCV, Ridge, backtest, features_and_labels, pbo_test, simulate_strategies

T, M, S, LEVEL = 1920, 20, 16, 0.05


def normal(rng):
    return rng.normal(0, 0.01, (T, M))


def fat_tailed(rng):
    return rng.standard_t(3, (T, M)) * 0.01 / np.sqrt(3)


def clustered(rng):
    """GARCH(1,1) with α = 0.09 and β = 0.9, one process for each strategy."""
    values, variance = rng.standard_normal((T, M)), np.ones(M)
    for row in values:
        row *= np.sqrt(variance)
        variance = 0.01 + 0.09 * row**2 + 0.9 * variance
    return values * 0.01


def correlated(rng):
    """Neighbours correlate 0.9, as neighbouring settings of one rule do."""
    apart = np.abs(np.subtract.outer(np.arange(M), np.arange(M)))
    return normal(rng) @ np.linalg.cholesky(0.9**apart).T


def simulated(rng, n_strategies=M, **truth):
    return simulate_strategies(T, n_strategies, rng=rng, **truth)


class Case(NamedTuple):
    name: str
    draw: Callable
    n_blocks: int = S


NOISE = [
    Case("normal", normal),
    Case("fat-tailed, t(3)", fat_tailed),
    Case("volatility-clustered", clustered),
    Case("cross-correlated", correlated),
]
DRIFT = [
    *(Case(f"drift {d:g}", partial(simulated, drift=d), s) for d in (2, 1) for s in (8, 16, 32)),
    Case("drift 0.5", partial(simulated, drift=0.5)),
    Case("drift 2, M = 5", partial(simulated, drift=2, n_strategies=5)),
    *(Case(f"drift {d:g}, half-life 250", partial(simulated, drift=d, half_life=250)) for d in (1, 0.5)),
]
SKILL = [Case(f"one Sharpe of {sharpe:g}", partial(simulated, sharpe=sharpe)) for sharpe in (0.5, 1, 1.5, 2)]


def p_values(case, runs, n_draws=499):
    """One for each seed; NaN where it is withheld."""
    generators = (np.random.default_rng(seed) for seed in range(runs))
    return np.array([pbo_test(case.draw(rng), case.n_blocks, n_draws=n_draws, rng=rng).p_value for rng in generators])


def coverage(seed):
    """Ridge paths on noise: their range holds the true Sharpe of 0; all are positive; the interval holds 0."""
    returns = normal(np.random.default_rng(seed))[:, 0]
    X, y = features_and_labels(returns, horizon=5, lookback=60)
    paths = backtest(Ridge(), X, y, returns, CombinatorialPurgedCV(6, 2, horizon=5, lookback=60))
    low, high = paths.sampling_interval()
    return paths.sharpe.min() < 0 < paths.sharpe.max(), paths.sharpe.min() > 0, low < 0 < high


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="simulated tables for each row")
    runs = parser.parse_args().runs
    print("| returns | S | rejected | withheld | rejected, of those not withheld |\n|---|--:|--:|--:|--:|")
    for case in NOISE + DRIFT + SKILL:
        found = p_values(case, runs)
        rejected, given = np.sum(found <= LEVEL), np.sum(~np.isnan(found))
        of_given = f"{rejected / given:.1%}" if given >= 30 else "–"
        row = f"| {case.name} | {case.n_blocks} | {rejected / runs:.1%} | {1 - given / runs:.1%} | {of_given} |"
        print(row.replace("%", " %"), flush=True)
    spread, positive, interval = np.mean([coverage(seed) for seed in range(runs)], axis=0)
    print(
        f"\nPaths on noise: range covers 0 {spread:.1%}, all positive {positive:.1%}, interval covers 0 {interval:.1%}"
    )


if __name__ == "__main__":
    main()
