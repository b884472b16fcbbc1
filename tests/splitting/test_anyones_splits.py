"""Auditing and laying out splits from anywhere: ours, scikit-learn's, skfolio's, index pairs and tables."""

import io
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from cv_engine import CombinatorialPurgedCV, InputError, PurgedKFold, WalkForward, audit, audit_splits, split_table
from cv_engine.splitting.layout import lay_out
from tests.splitting.panels import DAYS, panel, slow_leaks, spans

GAPS = {"horizon": 2, "lookback": 5}
SERIES = pd.DataFrame({"x": 0.0}, DAYS)
OURS = [
    CombinatorialPurgedCV(5, 2, **GAPS),
    CombinatorialPurgedCV(6, 3, **GAPS, embargo="max", max_paths=3),
    CombinatorialPurgedCV(4, 2, **GAPS, embargo="none"),
    PurgedKFold(4, **GAPS, embargo=1),
    WalkForward(3, horizon=2, window=20),
]


def periods(runs):
    return [period for start, stop in runs for period in range(start, stop)]


@pytest.mark.parametrize("cv", [KFold(4), KFold(3, shuffle=True, random_state=0), TimeSeriesSplit(3, gap=2)], ids=repr)
@pytest.mark.parametrize("kind", ["one calendar", "coin and share"])
def test_scikit_learns_splitters_against_the_slow_definition(kind, cv):
    rows = panel(kind).sort_values("date")
    X, truth = rows.set_index(["date", "asset"]), spans(rows, **GAPS)
    found, layout = audit_splits(cv, X, **GAPS), lay_out(cv, X, **GAPS)
    for lane, (train, test) in zip(layout.lanes(range(layout.n_splits)), cv.split(X), strict=True):
        by_label, by_features = (leaks & set(train) for leaks in slow_leaks(truth, test))
        leaking = sorted(by_label | by_features)
        expected = [len(train), len(test), len(by_label), len(by_features), len(leaking), len(leaking) / len(train)]
        assert found.loc[lane.number].tolist() == expected
        for runs, its_rows in (lane.train, train), (lane.test, test), (lane.leaking, leaking):
            assert set(layout.periods[periods(runs)]) == set(rows["date"].iloc[its_rows])


def test_skfolios_lists_of_test_arrays():
    skfolio = pytest.importorskip("skfolio.model_selection")
    full, short = (skfolio.CombinatorialPurgedCV(5, 2, purged_size=2, embargo_size=size) for size in (5, 1))
    assert not audit_splits(full, SERIES, **GAPS)["leaking"].any()
    assert lay_out(full, SERIES, **GAPS).lanes(range(10)) == lay_out(OURS[0], SERIES).lanes(range(10))
    found = audit_splits(short, len(SERIES), **GAPS)
    assert not found["label_overlap"].any()
    assert found["feature_overlap"].tolist() == [4, 8, 8, 4, 4, 8, 4, 4, 4, 0]


def test_y_and_groups_reach_another_librarys_splitter():
    X = panel("one calendar").set_index(["date", "asset"])
    by_asset = audit_splits(GroupKFold(3), X, **GAPS, groups=X.index.codes[1])
    assert by_asset["leaking_share"].tolist() == [1, 1, 1]
    assert len(audit_splits(StratifiedKFold(2), X, **GAPS, y=X["x"] > 0)) == 2


@pytest.mark.parametrize("cv", OURS, ids=repr)
@pytest.mark.parametrize("X", [SERIES, range(140)], ids=["dated", "undated"])
def test_our_splits_are_the_same_as_a_splitter_as_pairs_and_as_a_saved_table(X, cv):
    saved = pd.read_csv(io.StringIO(split_table(cv, X).sample(frac=1, random_state=0).to_csv(index=False)))
    expected, numbers = lay_out(cv, X, **GAPS), range(cv.get_n_splits())
    for source, rows in (saved, X), (saved, None), (list(cv.split(X)), X):
        assert audit_splits(source, rows, **GAPS).equals(audit_splits(cv, X, **GAPS))
        found = lay_out(source, rows, **GAPS)
        for lane, right in zip(found.lanes(numbers), expected.lanes(numbers), strict=True):
            assert (lane.train, lane.test, lane.leaking) == (right.train, right.test, right.leaking)
    assert lay_out(saved, X, **GAPS).lanes(numbers) == expected.lanes(numbers)
    assert astuple(lay_out(saved, X, **GAPS).counts) == pytest.approx(astuple(expected.counts))


@pytest.mark.parametrize("cv", OURS, ids=repr)
@pytest.mark.parametrize("true_lookback", [5, 40, pd.Timedelta(days=9)], ids=str)
def test_leaks_are_judged_by_the_reach_that_is_given(cv, true_lookback):
    layout = lay_out(cv, SERIES, lookback=true_lookback)
    lanes = layout.lanes(range(layout.n_splits))
    for lane, (train, test) in zip(lanes, cv.split(SERIES), strict=True):
        found = audit(train, test, horizon=2, lookback=true_lookback, X=SERIES)
        assert periods(lane.leaking) == sorted([*found.label_overlap, *found.feature_overlap])
        assert sorted(periods(lane.train + lane.test + lane.purged + lane.embargoed + lane.unused)) == list(range(140))
    assert layout.counts.leaking == pytest.approx(np.mean([len(periods(lane.leaking)) for lane in lanes]))


def test_a_table_may_hold_dates_that_the_results_lack_and_a_panel_may_have_many_rows_a_date():
    table = split_table(WalkForward(2, horizon=0), SERIES).query("role != 'unused'")
    assert audit_splits(table, SERIES[46:], **GAPS)["label_overlap"].tolist() == [2, 2]
    assert audit_splits(table, pd.concat([SERIES] * 3), **GAPS)["label_overlap"].tolist() == [6, 6]


def test_a_gap_that_another_library_leaves_is_shown_as_a_purge():
    lane, _ = lay_out(TimeSeriesSplit(2, gap=3), 30, **GAPS).lanes([0, 1])
    assert (lane.train, lane.purged, lane.embargoed, lane.unused) == ([(0, 7)], [(8, 10)], [], [(7, 8), (20, 30)])


def test_any_of_millions_of_splits_is_laid_out_without_the_others():
    layout = lay_out(CombinatorialPurgedCV(24, 12, **GAPS), 2400)
    assert layout.lanes([2_704_155])[0].test == [(1200, 2400)]
    assert layout.counts.train + layout.counts.purged + layout.counts.embargoed == pytest.approx(1200)


def test_a_split_with_nothing_to_train_on_is_still_laid_out():
    layout = lay_out(PurgedKFold(2, horizon=1, lookback=50), 40)
    assert (layout.lanes([0])[0].train, layout.counts.least_train) == ([], 0)


def test_reach_is_in_periods_and_stays_within_the_history():
    assert [lay_out(OURS[0], 100).reach(period) for period in (1, 50, 99)] == [(0, 3), (45, 52), (94, 99)]
    friday = lay_out(OURS[0], panel("coin and share").set_index(["date", "asset"])).reach(11)
    assert DAYS[list(friday)].day_name().tolist() == ["Friday", "Tuesday"]


def test_audit_takes_its_dates_from_a_series_of_label_ends():
    ends = pd.Series(DAYS + pd.Timedelta(days=2), DAYS)
    assert audit(range(50), range(50, 140), horizon=ends, lookback=0).label_overlap.tolist() == [48, 49]


TABLE = split_table(OURS[0], SERIES)


@pytest.mark.parametrize(
    ("cv", "X", "message"),
    [
        (5, SERIES, "cv must be a splitter"),
        ("KFold", SERIES, "cv must be a splitter"),
        (KFold, SERIES, "cv must be a splitter"),
        (KFold(2), None, "X is None"),
        (iter([]), SERIES, "used up"),
        ([1, 2], SERIES, "Split 0 is not a pair"),
        ([([0], [140])], SERIES, "test set of split 0 names row 140"),
        (CombinatorialPurgedCV(24, 12, **GAPS), SERIES, "At most 200,000 splits"),
        (TABLE.drop(columns="role"), SERIES, "lacks role"),
        (TABLE.assign(role="holdout"), SERIES, "“holdout” is not a role"),
        (TABLE.assign(split=np.nan), SERIES, "names no split"),
        (TABLE[:0], SERIES, "no rows"),
        (TABLE, 140, "X has no row for “2021-01-04”"),
    ],
)
def test_bad_input_is_named(cv, X, message):
    with pytest.raises(InputError, match=message):
        audit_splits(cv, X, **GAPS)


def test_another_librarys_splits_need_both_lengths_or_neither():
    assert not lay_out(KFold(2), 10).knows_reach
    with pytest.raises(InputError, match="both horizon and lookback"):
        lay_out(KFold(2), 10, horizon=1)
