"""Measure how often each test claims an edge, on returns whose truth is known, and what the intervals cover.

Run `python -m tests.benchmarks.calibration [--runs N] [PART ...]`. The part `spa` needs the package arch.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

import cv_engine as cv
from cv_engine.sharpe import sharpe_standard_error, skew_and_kurtosis
from cv_engine.trade_offs import block_forces

T, M, S, LEVEL = 1920, 20, 16, 0.05
ONE_SHARPE = 0.01 / np.sqrt(252)
WARM_UP = 50


def normal(rng, shape=(T, M)):
    return rng.normal(0, 0.01, shape)


def fat_tailed(rng):
    return rng.standard_t(3, (T, M)) * 0.01 / np.sqrt(3)


def clustered(rng):
    """GARCH(1,1) with α = 0.09 and β = 0.9, one process for each strategy."""
    values, variance = rng.standard_normal((T, M)), np.ones(M)
    for row in values:
        row *= np.sqrt(variance)
        variance = 0.01 + 0.09 * row**2 + 0.9 * variance
    return values * 0.01


def correlated(rng, sharpe=0):
    """Neighbours correlate 0.9, as neighbouring settings of one rule do."""
    apart = np.abs(np.subtract.outer(np.arange(M), np.arange(M)))
    return normal(rng) @ np.linalg.cholesky(0.9**apart).T + sharpe * ONE_SHARPE


def autoregressive(rng, shape=(T, M), coefficient=0.4):
    shocks = normal(rng, (shape[0] + WARM_UP, shape[1])) * np.sqrt(1 - coefficient**2)
    return lfilter([1], [1, -coefficient], shocks, axis=0)[WARM_UP:]


def overlapping(rng, shape=(T, M), periods=21):
    shocks = normal(rng, (shape[0] + periods, shape[1])) / np.sqrt(periods)
    return lfilter(np.ones(periods), [1], shocks, axis=0)[periods:]


def crashing(rng, shape=(T, M)):
    """Small gains, and a large loss in one period of fifty, as from selling options. The skew is −6.6."""
    losses = (rng.random(shape) < 0.02) - 0.02
    return -losses * 0.07 + normal(rng, shape) * 0.16


def simulated(rng, n_strategies=M, n_periods=T, **truth):
    return cv.simulate_strategies(n_periods, n_strategies, rng=rng, **truth)


def coin_flips(rng):
    """Each rule holds a market with a Sharpe of 1 in random weeks."""
    market = normal(rng, T) + ONE_SHARPE
    holding = np.repeat(rng.integers(2, size=(T // 5, M)), 5, axis=0)
    return {"returns": holding * market[:, np.newaxis], "benchmark": market}


def finalists(rng):
    """The best two of 50, with all 50 declared."""
    tried = normal(rng, (T, 50))
    return {"returns": tried[:, np.argsort(tried.mean(axis=0) / tried.std(axis=0))[-2:]], "n_trials": 50}


def ridge_paths(rng):
    returns = normal(rng, T)
    X, y = cv.features_and_labels(returns, horizon=5, lookback=60)
    return cv.backtest(cv.Ridge(), X, y, returns, cv.CombinatorialPurgedCV(6, 2, horizon=5, lookback=60))


class Case(NamedTuple):
    name: str
    draw: Callable
    n_blocks: int = S

    def inputs(self, seed):
        """The keywords of a test, for one seed."""
        rng = np.random.default_rng(seed)
        drawn = self.draw(rng)
        return (drawn if isinstance(drawn, dict) else {"returns": drawn}) | {"rng": rng}


NOISE = [
    Case("normal", normal),
    Case("fat-tailed, t(3)", fat_tailed),
    Case("volatility-clustered", clustered),
    Case("cross-correlated", correlated),
    Case("AR(1) 0.4", autoregressive),
    Case("skew −6.6", crashing),
]
MORE_NOISE = [
    Case("overlapping 21 periods", overlapping),
    Case("T = 60", partial(simulated, n_periods=60)),
    Case("one column", partial(simulated, n_strategies=1)),
    Case("one column, skew −6.6", partial(crashing, shape=(T, 1))),
    Case("the best 2 of 50, all declared", finalists),
    Case("coin flips on a rising market, against it", coin_flips),
    Case("drift 2", partial(simulated, drift=2)),
]
DRIFT = [
    *(Case(f"drift {d:g}", partial(simulated, drift=d), s) for d in (2, 1) for s in (8, 16, 32)),
    Case("drift 0.5", partial(simulated, drift=0.5)),
    Case("drift 2, M = 5", partial(simulated, drift=2, n_strategies=5)),
    *(Case(f"drift {d:g}, half-life 250", partial(simulated, drift=d, half_life=250)) for d in (1, 0.5)),
]
SKILL = [Case(f"one Sharpe of {sharpe:g}", partial(simulated, sharpe=sharpe)) for sharpe in (0.5, 1, 1.5, 2)]
SHARED_SKILL = Case("all of Sharpe 1, cross-correlated", partial(correlated, sharpe=1))
SERIES = [
    Case("independent, n = 1,260", partial(normal, shape=(1260, 1))),
    Case("independent, n = 60", partial(normal, shape=(60, 1))),
    Case("AR(1) 0.5, n = 120", partial(autoregressive, shape=(120, 1), coefficient=0.5)),
    Case("overlapping 5 periods, n = 1,260", partial(overlapping, shape=(1260, 1), periods=5)),
    Case("overlapping 21 periods, n = 1,260", partial(overlapping, shape=(1260, 1), periods=21)),
]


def p_values(case, runs, n_draws=499):
    """Those of `pbo_test`, one for each seed; NaN where it is withheld."""
    tests = (cv.pbo_test(**case.inputs(seed), n_blocks=case.n_blocks, n_draws=n_draws) for seed in range(runs))
    return np.array([test.p_value for test in tests])


def claims(case, runs):
    """How often the reality check, and the deflated Sharpe, see an edge."""
    found = []
    for seed in range(runs):
        inputs = case.inputs(seed)
        check = cv.reality_check(**inputs)
        del inputs["rng"]
        found.append((check.passes, cv.deflate_best(**inputs).passes))
    return np.mean(found, axis=0)


def coverage(case, runs):
    """How often the interval holds a true Sharpe of 1, as if independent and as estimated; and is called smoothed."""
    found = []
    for seed in range(runs):
        returns = case.inputs(seed)["returns"] + ONE_SHARPE
        estimate, (skew, kurtosis) = cv.estimate_sharpe(returns), skew_and_kurtosis(returns)
        shape = {"n_obs": len(returns), "periods_per_year": 252, "skew": skew, "kurtosis": kurtosis}
        as_if = abs(estimate.sharpe - 1) < 1.96 * sharpe_standard_error(estimate.sharpe, **shape)
        found.append((as_if, estimate.interval_low < 1 < estimate.interval_high, estimate.is_smoothed))
    return np.mean(found, axis=0)


def print_table(header, rows):
    """Shares are written in percent."""
    print(f"\n| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for row in rows:
        cells = (f"{100 * cell:.1f} %" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def measure_reality_check(runs):
    cases = [*NOISE, *MORE_NOISE, *SKILL, SHARED_SKILL]
    print_table(["returns", "reality check", "DSR ≥ 0.95"], ((case.name, *claims(case, runs)) for case in cases))


def measure_spa(runs):
    from arch.bootstrap import SPA

    def row(case):
        found = []
        for seed in range(runs):
            losses = -np.asarray(case.inputs(seed)["returns"])
            spa = SPA(np.zeros(T), losses, reps=999, seed=seed)
            spa.compute()
            found.append((cv.reality_check(-losses).p_value, spa.pvalues["consistent"]))
        return case.name, *np.mean(np.array(found) <= LEVEL, axis=0), f"{np.corrcoef(np.transpose(found))[0, 1]:.2f}"

    cases = [NOISE[0], NOISE[3], NOISE[5], SKILL[1]]
    print_table(["returns", "reality check", "arch's SPA", "correlation of the p-values"], map(row, cases))


def measure_pbo_test(runs):
    def row(case):
        found = p_values(case, runs)
        rejected, given = np.sum(found <= LEVEL), np.sum(~np.isnan(found))
        return case.name, case.n_blocks, rejected / runs, 1 - given / runs, rejected / given if given >= 30 else "–"

    header = ["returns", "S", "rejected", "withheld", "rejected, of those not withheld"]
    print_table(header, map(row, NOISE + DRIFT + SKILL))


def measure_intervals(runs):
    header = ["returns", "as if independent", "`estimate_sharpe`", "called smoothed"]
    print_table(header, ((case.name, *coverage(case, 4 * runs)) for case in SERIES))


def measure_paths(runs):
    found = []
    for seed in range(runs):
        paths = ridge_paths(np.random.default_rng(seed))
        (low, high), worst, best = paths.sampling_interval(), paths.sharpe.min(), paths.sharpe.max()
        found.append((worst < 0 < best, worst > 0, low < 0 < high, cv.judge(paths).beats_benchmark == "yes"))
    header = ["paths", "their range covers 0", "all are positive", "the interval covers 0", "`judge` says yes"]
    print_table(header, [("ridge on noise", *np.mean(found, axis=0))])


def measure_forces(runs):
    """`block_forces` sets its own number of runs."""
    slow, fast = (block_forces(T, M, half_life=half_life) for half_life in (60, 20))
    rows = [
        ("a lasting Sharpe of 1.5 is found", *slow["found"]),
        ("a passing edge, half-life 60, is taken for one", *slow["fooled"]),
        ("the same with a half-life of 20", *fast["fooled"]),
    ]
    print_table(["S", *map(str, slow.index)], rows)


PARTS = {
    "reality": measure_reality_check,
    "pbo": measure_pbo_test,
    "intervals": measure_intervals,
    "paths": measure_paths,
    "forces": measure_forces,
    "spa": measure_spa,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all but spa")
    parser.add_argument("--runs", type=int, default=1000, help="simulated tables for each row")
    options = parser.parse_args()
    for part in options.parts or [part for part in PARTS if part != "spa"]:
        PARTS[part](options.runs)


if __name__ == "__main__":
    main()
