"""The lessons' experiments, against reference means from 500 seeds, within three standard errors."""

import numpy as np
import pandas as pd
import pytest

from cv_engine.experiments import future, ladder, shortcuts


def assert_mean(values, expected):
    assert np.mean(values) == pytest.approx(expected, abs=3 * pd.Series(values).sem() + 0.01)


@pytest.mark.parametrize(
    ("rung", "ic", "sharpe"),
    [
        ("Shuffled folds", 0.88, 3.6),
        ("Contiguous folds", 0.24, 1.3),
        ("Purged before only", 0.12, 0.6),
        ("Purged on both sides", -0.01, 0),
        ("Purged and embargoed", -0.01, 0),
        ("Walk-forward, unpurged", 0.15, 0.7),
        ("Walk-forward, purged", -0.01, -0.1),
        ("Shuffled, purged, embargoed", 0, 0),
    ],
)
def test_the_ladder(rung, ic, sharpe):
    draws = [ladder.climb(rung, seed) for seed in range(20)]
    assert_mean([draw.ic for draw in draws], ic)
    assert_mean([draw.sharpe for draw in draws], sharpe)


@pytest.mark.parametrize("rung", ["Purged and embargoed", "Walk-forward, purged"])
def test_honest_schemes_find_a_planted_edge(rung):
    assert np.mean([ladder.climb(rung, seed, edge=True).sharpe for seed in range(10)]) > 1


def test_the_distance_profile():
    draws = pd.DataFrame([ladder.skill_by_distance(seed) for seed in range(40)])
    for distance, ic in {"1": 0.69, "2–3": 0.46, "4–5": 0.25, "6–10": 0.09, "11–15": 0.02}.items():
        assert_mean(draws["Unpurged", distance], ic)
        assert_mean(draws["Purged", distance], 0)


def test_the_leak_grows_with_the_folds():
    draws = pd.DataFrame([ladder.skill_by_folds(seed) for seed in range(15)])
    for n_folds, ic in {"5": 0.02, "10": 0.04, "25": 0.12, "50": 0.24}.items():
        assert_mean(draws["Nearest neighbours", n_folds], ic)


@pytest.mark.parametrize(("at", "cpcv", "forward"), [(0.25, 1.7, 0.4), (0.5, -1.0, -0.4), (1, 2.55, 2.53)])
def test_the_break(at, cpcv, forward):
    draws = [future.across_break(seed, at) for seed in range(40)]
    assert_mean([paths.sharpe.mean() for paths, _ in draws], cpcv)
    assert_mean([paths.sharpe[0] for _, paths in draws], forward)


def test_shortcuts_flatter_noise_and_the_honest_run_does_not():
    honest, stacked = (
        [shortcuts.with_shortcuts(seed, taken).sharpe[0] for seed in range(12)] for taken in ((), shortcuts.SHORTCUTS)
    )
    assert np.mean(honest) < 0.4
    assert np.mean(stacked) > 1
