"""Purge, embargo and audit, against the interval definitions written out slowly."""

import math
from fractions import Fraction
from itertools import groupby

import numpy as np
import pandas as pd
import pytest

from cv_engine import CombinatorialPurgedCV, WalkForward, audit, purged_train, split_table

RULES = [None, 0, 3, 0.07, "max", "lookback", "none"]


def touch(one, other):
    return one[0] <= other[1] and other[0] <= one[1]


def leaks(ends, test, w):
    """Periods whose label touches a test label, and the later ones whose features do."""
    labels = [(t, ends[t]) for t in test]
    first = {t for t, end in enumerate(ends) if any(touch((t, end), label) for label in labels)}
    second = {t for t in range(len(ends)) if any(t > label[0] and touch((t - w, t), label) for label in labels)}
    return first, second - first


def slow_train(ends, test, w, rule):
    dropped = set(test)
    for _, run in groupby(enumerate(sorted(test)), lambda pair: pair[1] - pair[0]):
        block = [t for _, t in run]
        reach = max(ends[t] for t in block) - block[-1]
        if isinstance(rule, float):
            after = reach + math.ceil(Fraction(str(rule)) * len(ends))
        elif isinstance(rule, int):
            after = reach + rule
        else:
            after = {None: reach + w, "max": max(reach, w), "lookback": w, "none": 0}[rule]
        dropped |= {t for t in range(block[0]) if ends[t] >= block[0]}
        dropped |= set(range(block[-1] + 1, block[-1] + 1 + after))
    return [t for t in range(len(ends)) if t not in dropped]


def cases(per_row, count=150):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        n, h, w = (int(x) for x in rng.integers([8, 0, 0], [70, 7, 7]))
        starts = rng.integers(0, n, rng.integers(1, 4))
        test = sorted({t for start in starts for t in range(start, min(n, start + rng.integers(1, 8)))})
        ends = np.arange(n) + (rng.integers(0, 2 * h + 1, n) if per_row else h)
        yield n, test, ends if per_row else h, ends.tolist(), w


@pytest.mark.parametrize("per_row", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_each_rule_drops_exactly_the_rows_it_defines(rule, per_row):
    for n, test, horizon, ends, w in cases(per_row):
        if expected := slow_train(ends, test, w, rule):
            assert purged_train(n, test, horizon=horizon, lookback=w, embargo=rule).tolist() == expected
        else:
            with pytest.raises(ValueError, match="no training rows"):
                purged_train(n, test, horizon=horizon, lookback=w, embargo=rule)


@pytest.mark.parametrize("per_row", [False, True])
def test_by_default_no_row_leaks_and_no_clean_row_is_dropped(per_row):
    for n, test, horizon, ends, w in cases(per_row):
        if clean := sorted(set(range(n)).difference(*leaks(ends, test, w))):
            assert purged_train(n, test, horizon=horizon, lookback=w).tolist() == clean


@pytest.mark.parametrize("per_row", [False, True])
def test_audit_finds_both_channels(per_row):
    for n, test, horizon, ends, w in cases(per_row):
        train = np.random.default_rng(n).permutation(n)[: n * 2 // 3]
        found = audit(train, test, horizon=horizon, lookback=w)
        first, second = (sorted(rows & set(train)) for rows in leaks(ends, test, w))
        assert (found.label_overlap.tolist(), found.feature_overlap.tolist()) == (first, second)
        assert found.n_leaking == len(first) + len(second)


def shuffled_panel(seed, per_row):
    """Sixty dates with one to four rows each, in no order."""
    rng = np.random.default_rng(seed)
    dates = pd.bdate_range("2021-01-04", periods=70)
    period, asset = np.divmod(np.arange(240), 4)
    rows = rng.permutation(np.flatnonzero((rng.random(240) < 0.7) | (asset == period % 4)))
    period = period[rows]
    end = period + (rng.integers(0, 5, len(rows)) if per_row else 2)
    X = pd.DataFrame({"x": 0.0}, dates[period])
    return X, period, dates[end] if per_row else 2, [end[period == t].max() for t in range(60)]


@pytest.mark.parametrize("per_row", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_shuffled_panels_are_purged_by_date(rule, per_row):
    for seed in range(4):
        X, period, horizon, ends = shuffled_panel(seed, per_row)
        for train, test in CombinatorialPurgedCV(5, 2, horizon=horizon, lookback=3, embargo=rule).split(X):
            tested = sorted(set(period[test]))
            assert test.tolist() == np.flatnonzero(np.isin(period, tested)).tolist()
            assert train.tolist() == np.flatnonzero(np.isin(period, slow_train(ends, tested, 3, rule))).tolist()
            if rule is None:
                assert audit(train, test, horizon=horizon, lookback=3, groups=X.index).n_leaking == 0


@pytest.mark.parametrize("per_row", [False, True])
@pytest.mark.parametrize("window", [None, 1, 7])
def test_walk_forward_trains_on_the_latest_clean_past(window, per_row):
    for seed in range(6):
        X, period, horizon, ends = shuffled_panel(seed, per_row)
        for train, test in WalkForward(4, horizon=horizon, window=window).split(X):
            start = period[test].min()
            clean = [t for t in range(start) if ends[t] < start][-(window or 60) :]
            assert train.tolist() == np.flatnonzero(np.isin(period, clean)).tolist()


@pytest.mark.parametrize(
    ("n_rows", "test", "h", "train"),
    [
        pytest.param(10, [5, 6, 7, 8, 9], 2, [0, 1, 2], id="touching is overlapping"),
        pytest.param(12, [3, 4, 5], 3, [9, 10, 11], id="labels overlap after the block too"),
        pytest.param(12, [2, 9], 1, [0, 4, 5, 6, 7, 11], id="each block is purged alone"),
    ],
)
def test_small_cases_checked_by_eye(n_rows, test, h, train):
    assert purged_train(n_rows, test, horizon=h, lookback=0).tolist() == train


def test_lookback_rule_on_one_block():
    train = purged_train(300, range(100, 201), horizon=5, lookback=20, embargo="lookback")
    assert train.tolist() == [*range(95), *range(221, 300)]


def test_textbook_example():
    cv = CombinatorialPurgedCV(6, 2, horizon=5, lookback=60, embargo="max")
    sizes = np.array([(len(train), len(test)) for train, test in cv.split(range(2000))])
    assert sizes[:3, 0].tolist() == [1274, 1209, 1209]
    assert 2000 - sizes.sum(axis=1).mean() == pytest.approx(86.67, abs=0.005)

    dates = split_table(cv, range(2000)).query("split == 7").groupby("role", observed=True)["date"].agg(list)
    assert dates["test"] == [*range(333, 666), *range(1332, 1665)]
    assert dates["purged"] == [*range(328, 333), *range(1327, 1332)]
    assert dates["embargoed"] == [*range(666, 726), *range(1665, 1725)]


def test_a_share_of_the_periods_is_not_rounded_up_by_floating_point():
    assert purged_train(100, [0], horizon=0, lookback=0, embargo=0.07)[0] == 8


def test_entry_on_the_next_bar_needs_one_more_period():
    train, test = purged_train(40, range(15, 25), horizon=3, lookback=0), range(15, 25)
    assert audit(train, test, horizon=3 + 1, lookback=0).label_overlap.tolist() == [11, 28]


def test_purged_train_counts_a_panels_dates():
    dates = [20240102, 20240103, 20240104, 20240105] * 2
    assert purged_train(8, [0], horizon=1, lookback=1, times=dates).tolist() == [3, 7]


def test_audit_counts_another_asset_on_a_test_date():
    assert audit([0, 2], [1], horizon=0, lookback=0, groups=[7, 7, 8]).label_overlap.tolist() == [0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"test": [12]}, "row 12"),
        ({"test": [-1]}, "row -1"),
        ({"test": [0.5]}, "row numbers"),
        ({"horizon": -1}, "horizon"),
        ({"horizon": 1.5}, "horizon"),
        ({"horizon": [3] * 12}, "row 4 ends before it starts"),
        ({"horizon": [3, 4]}, "2 label ends for 12 rows"),
        ({"horizon": pd.date_range("2020", periods=12)}, "row numbers"),
        ({"horizon": pd.Timedelta(days=1)}, "no dates"),
        ({"horizon": "5D"}, "Timedelta"),
        ({"lookback": None}, "lookback"),
        ({"lookback": pd.Timedelta(days=-1)}, "0 or more"),
        ({"lookback": pd.NaT}, "lookback"),
        ({"lookback": np.timedelta64("NaT", "D")}, "0 or more"),
        ({"embargo": 1.5}, "embargo"),
        ({"embargo": True}, "embargo"),
        ({"embargo": "all"}, "embargo"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        purged_train(12, **{"test": [5], "horizon": 1, "lookback": 1} | change)
