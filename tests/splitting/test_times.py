"""One panel in every container, order and spelling of its dates gives the same splits, or is refused."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cv_engine import CombinatorialPurgedCV, InputError, PurgedKFold, audit, audit_splits
from tests.splitting.panels import DAYS, KINDS, as_lists, panel

GAPS = {"horizon": 3, "lookback": 5}


def text(date_format):
    return lambda dates: dates.dt.strftime(date_format)


SPELLINGS = {
    "timestamps": lambda dates: dates,
    "zoned": lambda dates: dates.dt.tz_localize("Asia/Tokyo"),
    "text with two offsets": lambda dates: dates.dt.tz_localize("Europe/Paris").astype(str),
    "periods": lambda dates: dates.dt.to_period("D"),
    "date objects": lambda dates: dates.dt.date,
    "categories": lambda dates: dates.astype("category"),
    "text in categories": lambda dates: dates.dt.strftime("%m/%d/%Y").astype("category"),
    "20210104": lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
    "20210104.0": lambda dates: dates.dt.strftime("%Y%m%d").astype(float),
    "2021/1/4": lambda dates: dates.map(lambda day: f"{day.year}/{day.month}/{day.day}"),
    "1/4/2021": lambda dates: dates.map(lambda day: f"{day.month}/{day.day}/{day.year}"),
    "2021年1月4日": lambda dates: dates.map(lambda day: f"{day.year}年{day.month}月{day.day}日"),
    **{
        date_format: text(date_format)
        for date_format in (
            *("%Y-%m-%d", "%Y%m%d", "%Y.%m.%d", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y %H:%M"),
            *("%m/%d/%y", "%m/%d/%Y %I:%M %p", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y"),
        )
    },
}
NOT_DATES = {
    "day numbers": lambda dates: (dates - DAYS[0]).dt.days,
    "weeks and weekdays": text("W%U %a"),
}
ORDERS = {
    "shuffled": lambda rows: rows,
    "by date": lambda rows: rows.sort_values(["date", "asset"]),
    "by asset": lambda rows: rows.sort_values(["asset", "date"]),
    "newest first": lambda rows: rows.sort_values("date", ascending=False),
}

# Each gives X, the splitter's times= and split's groups=.
WITH_DATES_AND_ASSETS = {
    "date, asset": lambda rows: (rows.set_index(["date", "asset"]), None, None),
    "asset, date": lambda rows: (rows.set_index(["asset", "date"])["x"], None, None),
    "date index, asset column": lambda rows: (rows.set_index("date"), None, None),
    "array, times=index": lambda rows: (rows[["x"]].to_numpy(), rows.set_index(["date", "asset"]).index, None),
    "columns, groups=": lambda rows: (rows, None, rows["date"]),
    "Polars, times=": lambda rows: (pl.from_pandas(rows[["asset", "x"]]), rows["date"], None),
}
WITH_DATES = {
    "date index": lambda rows: (rows.set_index("date")[["x"]], None, None),
    "array, times=": lambda rows: (rows[["x"]].to_numpy(), rows["date"].tolist(), None),
    "list, groups=": lambda rows: (rows["x"].tolist(), None, rows["date"].to_numpy()),
}
WITHOUT_DATES = {
    "array": lambda rows: (rows[["x"]].to_numpy(), None, None),
    "list": lambda rows: (rows["x"].tolist(), None, None),
    "columns": lambda rows: (rows, None, None),
    "asset index": lambda rows: (rows.set_index("asset")[["x"]], None, None),
    "asset column alone": lambda rows: (rows[["asset", "x"]], None, None),
    "Polars": lambda rows: (pl.from_pandas(rows[["x"]]), None, None),
}


def splits_of(X, times, groups):
    return as_lists(CombinatorialPurgedCV(4, 2, **GAPS, times=times).split(X, groups=groups))


def arranged(kind, seed, spell):
    """The rows in a seeded order with their dates respelt, and the splits that they must have."""
    order = list(ORDERS.values())[seed % len(ORDERS)]
    rows = order(panel(kind, seed)).reset_index(drop=True)
    return rows.assign(date=spell(rows["date"])), splits_of(rows.set_index(["date", "asset"]), None, None)


@pytest.mark.parametrize(("seed", "spelling"), list(enumerate(SPELLINGS)))
def test_dates_give_the_same_splits_wherever_they_stand(seed, spelling):
    for kind, containers in ("listings", WITH_DATES), ("coin and share", WITH_DATES_AND_ASSETS):
        rows, expected = arranged(kind, seed, SPELLINGS[spelling])
        for name, container in containers.items():
            assert splits_of(*container(rows)) == expected, name
        for container in WITHOUT_DATES.values():
            with pytest.raises(InputError, match="times="):
                splits_of(*container(rows))


@pytest.mark.parametrize("seed", range(len(ORDERS)))
@pytest.mark.parametrize("spelling", NOT_DATES)
def test_other_labels_give_the_same_splits_or_a_refusal(spelling, seed):
    rows, expected = arranged("one calendar", seed, NOT_DATES[spelling])
    for name, container in (WITH_DATES_AND_ASSETS | WITH_DATES | WITHOUT_DATES).items():
        try:
            assert splits_of(*container(rows)) == expected, name
        except InputError:
            continue


@pytest.mark.parametrize("container", WITH_DATES)
@pytest.mark.parametrize(
    "holidays", [DAYS[DAYS.day_of_week > 4], DAYS[[17, 50, 51, 52, 110]]], ids=["weekends", "a few"]
)
def test_two_calendars_whose_assets_are_not_named_are_refused(holidays, container):
    X, times, groups = WITH_DATES[container](pd.DataFrame({"date": DAYS.append(DAYS.drop(holidays)), "x": 0.0}))
    with pytest.raises(InputError, match="different calendars"):
        splits_of(X, times, groups)
    days = {name: pd.Timedelta(days=count) for name, count in GAPS.items()}
    assert len(list(PurgedKFold(3, **days, times=times).split(X, groups=groups))) == 3


@pytest.mark.parametrize("events_a_day", [0.1, 1, 5, 1000])
def test_events_are_not_taken_for_assets_on_holiday(events_a_day):
    days = pd.date_range("2010", periods=1000)
    dates = days.repeat(np.random.default_rng(0).poisson(events_a_day, len(days)))
    assert len(list(PurgedKFold(3, **GAPS).split(dates))) == 3


@pytest.mark.parametrize("kind", KINDS)
def test_audits_see_the_dates_as_the_splitters_do(kind):
    rows = panel(kind)
    by_rows = list(PurgedKFold(4, **GAPS).split(range(len(rows))))
    expected = audit_splits(by_rows, rows.set_index(["date", "asset"]), **GAPS)["leaking"].tolist()
    assert min(expected) > 0
    for container in WITH_DATES_AND_ASSETS.values():
        X, times, groups = container(rows)
        assert [audit(*pair, **GAPS, X=X, times=times, groups=groups).n_leaking for pair in by_rows] == expected
        assert audit_splits(by_rows, X, **GAPS, times=times, groups=groups)["leaking"].tolist() == expected
        assert not audit_splits(PurgedKFold(4, **GAPS), X, **GAPS, times=times, groups=groups)["leaking"].any()
    index = pd.MultiIndex.from_frame(rows[["asset", "date"]])
    assert audit(*by_rows[0], **GAPS, groups=index).n_leaking == expected[0]


@pytest.mark.parametrize("table", [pl.from_pandas, pa.Table.from_pandas, pd.DataFrame])
def test_a_date_column_is_refused_until_it_is_passed_as_times(table):
    rows = panel("one calendar")[["date", "x"]]
    X = table(rows)
    with pytest.raises(InputError, match="“date” holds dates that repeat"):
        splits_of(X, None, None)
    assert splits_of(X, X["date"], None) == splits_of(rows.set_index("date"), None, None)


def test_one_series_with_a_date_column_must_be_oldest_first():
    X = pd.DataFrame({"year": DAYS.year, "date": DAYS, "x": 0.0})
    assert splits_of(X, None, None) == splits_of(range(len(X)), None, None)
    with pytest.raises(InputError, match="not in order"):
        splits_of(X[["date", "x"]][::-1].reset_index(drop=True), None, None)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (np.tile(np.arange(50), 2), "“0” more than once"),
        (np.arange(100)[::-1], "not in order"),
        ([f"AAPL {row:03}" for row in range(100)], "neither dates nor numbers"),
        (pd.MultiIndex.from_product([["A", "B"], range(50)]), "No level"),
        (pd.MultiIndex.from_product([range(2000, 2010), range(1, 13)], names=["year", "month"]), "No level"),
        ([*DAYS[:99].strftime("%d/%m/%Y"), "Total"], "“Total” is not a date"),
        (pd.MultiIndex.from_arrays([DAYS[:100], DAYS[20:120]]), "both hold dates"),
        (["01/02/2018", "02/03/2018"] * 50, "the day or the month"),
        ([*DAYS[:99].strftime("%Y-%m-%d"), "Total"], "“Total” is not a date"),
        ([*DAYS[:99].strftime("%Y-%m-%d"), None], "Row 99 has no timestamp"),
    ],
)
def test_an_index_that_does_not_say_when_is_refused(index, message):
    with pytest.raises(InputError, match=message):
        splits_of(pd.DataFrame(index=index), None, None)


def test_an_increasing_index_makes_each_row_a_period():
    assert splits_of(pd.DataFrame(index=np.arange(20, 320, 3)), None, None) == splits_of(range(100), None, None)


@pytest.mark.parametrize(
    "wrong",
    [
        pytest.param(lambda rows: pd.factorize(rows["asset"])[0], id="asset numbers"),
        pytest.param(lambda rows: np.arange(len(rows)), id="row numbers"),
        pytest.param(lambda rows: rows["date"].dt.month.to_numpy(), id="months"),
        pytest.param(lambda rows: (rows["date"] + pd.Timedelta(days=7)).to_numpy(), id="other dates"),
    ],
)
def test_sources_that_disagree_are_refused(wrong):
    rows = panel("one calendar")
    X = rows.set_index(["date", "asset"])
    for sources in (X, None, wrong(rows)), (X, wrong(rows), None), (X.to_numpy(), X.index, wrong(rows)):
        with pytest.raises(InputError, match="disagree"):
            splits_of(*sources)


def test_sources_that_agree_may_all_be_given():
    rows = panel("one calendar")
    X, numbers = rows.set_index("date").tz_localize("Asia/Tokyo"), rows["date"].rank(method="dense")
    assert splits_of(X, rows["date"], numbers) == splits_of(X, None, None)


def test_series_that_were_not_reordered_with_x_are_refused():
    rows = panel("one calendar")
    with pytest.raises(InputError, match="another order"):
        splits_of(rows.sort_values("x"), rows["date"], None)
    with pytest.raises(InputError, match="another order"):
        PurgedKFold(3, horizon=pd.Series(DAYS, DAYS), lookback=0).split(pd.DataFrame(index=DAYS[::-1]))


def flat_panel():
    """Thirty assets, so that their numbers could pass for periods."""
    index = pd.MultiIndex.from_product([DAYS[:60], range(30)], names=["date", "asset"])
    return pd.DataFrame({"signal": 0.0}, index), PurgedKFold(2, **GAPS)


def test_labels_lend_their_dates_to_rows_that_were_renumbered():
    X, cv = flat_panel()
    renumbered, y = X.reset_index(drop=True), X["signal"]
    assert as_lists(cv.split(renumbered, y)) == as_lists(cv.split(X))
    by_rows = list(cv.split(renumbered))
    assert audit_splits(by_rows, renumbered, y=y, **GAPS).equals(audit_splits(by_rows, X, **GAPS))


@pytest.mark.parametrize("name", ["date", "time_id", "era"])
@pytest.mark.parametrize("dtype", [int, float])
def test_a_column_that_numbers_the_periods_shows_a_panel(name, dtype):
    X, cv = flat_panel()
    flat = X.reset_index(drop=True).assign(**{name: X.index.codes[0].astype(dtype)})
    with pytest.raises(InputError, match="repeat, as a panel's do"):
        cv.split(flat)
    assert as_lists(cv.split(flat, groups=flat[name])) == as_lists(cv.split(X))


@pytest.mark.parametrize("shown_by", ["a date column", "Polars", "an asset column", "y"])
def test_asset_numbers_in_groups_are_not_taken_for_times(shown_by):
    X, cv = flat_panel()
    table, y = {
        "a date column": (X.reset_index("date").reset_index(drop=True), None),
        "Polars": (pl.from_pandas(X.reset_index()), None),
        "an asset column": (X.reset_index("asset").reset_index(drop=True), None),
        "y": (X.to_numpy(), X["signal"]),
    }[shown_by]
    with pytest.raises(InputError, match="not which asset it is"):
        cv.split(table, y, groups=X.index.codes[1])


@pytest.mark.parametrize("name", ["stock", "Stock_ID", "sid", "asset_id", "ISIN", "股票代码"])
def test_a_column_of_assets_parts_the_calendars_of_two_exchanges(name):
    closes = [(day + pd.Timedelta(hours=hour), city) for day in DAYS for hour, city in [(6, "Tokyo"), (21, "NY")]]
    X, cv = (
        pd.DataFrame({"signal": 0.0}, pd.MultiIndex.from_tuples(closes, names=["date", name])),
        PurgedKFold(2, **GAPS),
    )
    assert as_lists(cv.split(X.reset_index(name))) == as_lists(cv.split(X))


def test_lightgbms_own_cv_takes_a_splitter_with_times():
    lightgbm = pytest.importorskip("lightgbm")
    X, cv = flat_panel()
    y = np.random.default_rng(0).normal(size=len(X))
    found, expected = (
        lightgbm.cv({"verbose": -1}, lightgbm.Dataset(y[:, None], y), 2, folds=folds)
        for folds in (PurgedKFold(2, times=X.index, **GAPS), cv.split(X))
    )
    assert found == expected
