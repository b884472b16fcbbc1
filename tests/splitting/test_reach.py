"""Assets' own calendars, durations and label ends, against the slow definition of a leak."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from cv_engine import CombinatorialPurgedCV, PurgedKFold, WalkForward, audit, purged_train
from tests.splitting.panels import DAYS, KINDS, WEEKDAYS, as_lists, panel, slow_leaks, spans

REACHES = {
    "counts": lambda rows: (3, 6),
    "durations": lambda rows: (pd.Timedelta(days=3, hours=5), pd.Timedelta(days=7, hours=20)),
    "a count and a duration": lambda rows: (2, pd.Timedelta(days=5)),
    "label ends and a count": lambda rows: (random_ends(rows), 6),
    "label ends and a duration": lambda rows: (random_ends(rows), pd.Timedelta(hours=60)),
}


def random_ends(rows):
    return rows["date"] + pd.to_timedelta(np.random.default_rng(0).integers(0, 100, len(rows)), unit="h")


def index_of(rows):
    return pd.MultiIndex.from_frame(rows[["date", "asset"]])


@pytest.mark.parametrize("reach", REACHES)
@pytest.mark.parametrize("kind", KINDS)
def test_no_row_leaks_and_only_periods_with_a_leaking_row_are_dropped(kind, reach):
    rows = panel(kind)
    horizon, lookback = REACHES[reach](rows)
    truth = spans(rows, horizon, lookback)
    for train, test in CombinatorialPurgedCV(4, 2, horizon=horizon, lookback=lookback).split(index_of(rows)):
        unsafe = rows["date"].iloc[sorted(set.union(*slow_leaks(truth, test)))]
        assert train.tolist() == np.flatnonzero(~rows["date"].isin(unsafe)).tolist()


@pytest.mark.parametrize("reach", REACHES)
@pytest.mark.parametrize("kind", KINDS)
def test_walk_forward_trains_on_all_of_the_clean_past(kind, reach):
    rows = panel(kind)
    horizon, _ = REACHES[reach](rows)
    truth = spans(rows, horizon, 0)
    for train, test in WalkForward(3, horizon=horizon).split(index_of(rows)):
        unsafe = rows["date"].iloc[sorted(slow_leaks(truth, test)[0])]
        is_past = rows["date"] < rows["date"].iloc[test].min()
        assert train.tolist() == np.flatnonzero(is_past & ~rows["date"].isin(unsafe)).tolist()


@pytest.mark.parametrize("reach", REACHES)
@pytest.mark.parametrize("kind", ["one calendar", "coin and share", "two cities", "holidays", "suspension"])
def test_audit_names_exactly_the_rows_that_leak(kind, reach):
    rows = panel(kind, seed=1)
    horizon, lookback = REACHES[reach](rows)
    test = np.flatnonzero(rows["date"] < DAYS[120])[:7]
    train = np.setdiff1d(np.flatnonzero(rows["date"] < DAYS[130]), test)
    found = audit(train, test, horizon=horizon, lookback=lookback, times=index_of(rows))
    by_label, by_features = slow_leaks(spans(rows, horizon, lookback), test)
    assert set(found.label_overlap) == by_label & set(train)
    assert set(found.feature_overlap) == by_features & set(train)


def test_a_warm_up_that_was_cut_off_is_still_read():
    whole = pd.concat(
        [pd.DataFrame({"date": DAYS, "asset": "coin"}), pd.DataFrame({"date": WEEKDAYS, "asset": "share"})]
    )
    kept = ((whole["asset"] == "coin") | (whole["date"] > DAYS[60])).to_numpy()
    truth = [span for span, is_kept in zip(spans(whole, 0, 20), kept, strict=True) if is_kept]
    for train, test in PurgedKFold(4, horizon=0, lookback=20).split(index_of(whole[kept])):
        assert not set(train) & set.union(*slow_leaks(truth, test))


def test_a_long_suspension_is_named_when_nothing_is_left_to_train_on():
    index = pd.MultiIndex.from_tuples([*((day, "open") for day in DAYS), (DAYS[0], "shut"), (DAYS[-1], "shut")])
    with pytest.raises(ValueError, match="Some assets skip periods"):
        PurgedKFold(4, horizon=1, lookback=0).split(index)


@pytest.mark.parametrize("embargo", [None, 0, 4, 0.03, "max", "lookback", "none"])
@pytest.mark.parametrize(
    "days", [lambda n: pd.Timedelta(days=n), timedelta, lambda n: np.timedelta64(n, "D"), pd.offsets.Day]
)
def test_on_every_day_of_the_week_days_are_periods(days, embargo):
    found, expected = (
        CombinatorialPurgedCV(5, 2, horizon=length(3), lookback=length(5), embargo=embargo).split(DAYS)
        for length in (days, int)
    )
    assert as_lists(found) == as_lists(expected)


def test_the_embargo_may_be_a_duration():
    found, expected = (PurgedKFold(5, horizon=2, lookback=0, embargo=e).split(DAYS) for e in (timedelta(6), 6))
    assert as_lists(found) == as_lists(expected)


def test_each_row_may_have_its_own_duration():
    lengths = pd.to_timedelta(np.arange(len(DAYS)) % 5, unit="D")
    found, expected = (PurgedKFold(4, horizon=h, lookback=1).split(DAYS) for h in (lengths, DAYS + lengths))
    assert as_lists(found) == as_lists(expected)


@pytest.mark.parametrize(
    "months", [pd.period_range("2000-01", periods=48, freq="M"), pd.date_range("2000", periods=48, freq="MS")]
)
def test_calendar_months_are_durations(months):
    found = PurgedKFold(4, horizon=pd.DateOffset(months=1), lookback=pd.DateOffset(months=3)).split(months)
    assert as_lists(found) == as_lists(PurgedKFold(4, horizon=1, lookback=3).split(months))


@pytest.mark.parametrize("start", ["2021-03-01", "2021-10-25"])
def test_a_change_of_the_clocks_drops_no_day_from_a_gap(start):
    days = pd.date_range(start, periods=30, tz="America/New_York")
    for tested in range(8, 20):
        found = purged_train(30, [tested], horizon=timedelta(3), lookback=timedelta(2), times=days)
        assert found.tolist() == purged_train(30, [tested], horizon=3, lookback=2).tolist()


def test_a_label_that_never_ends_drops_the_whole_future():
    ends = DAYS.as_unit("s").insert(70, pd.Timestamp("9999-12-31").as_unit("s")).delete(71)
    assert purged_train(140, [70], horizon=ends, lookback=0, times=DAYS.as_unit("ns")).tolist() == list(range(70))
