"""The returns that positions earn, on their own calendar, and where the rows of X fall on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cv_engine._core.checks import Bools, Floats, Ints, check_returns
from cv_engine._core.dates import is_dated, read_dates, time_level
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline
from cv_engine._core.wording import quote, time_text
from cv_engine.backtesting.fitting.alignment import (
    as_floats,
    asset_names,
    follows_rows,
    is_row_count,
    period_labels,
    values_by_row,
)

_MOST_CELLS_FOR_EACH_RETURN = 2
_DAY, _INSTANT = np.timedelta64(1, "D"), np.timedelta64(1, "us")


@dataclass(frozen=True, eq=False)
class MarketReturns:
    """Every known return of X's assets: asset by asset, and oldest first within each.

    Attributes
    ----------
    calendar : the dates on which some asset has a return.
    assets, dates, values : for each return, its asset's number, its place in `calendar`, and its size.
    """

    calendar: pd.Index
    assets: Ints
    dates: Ints
    values: Floats

    @classmethod
    def of(cls, returns: Any, timeline: Timeline) -> "MarketReturns":
        """From one return for each row of X, from a Series on a calendar of its own, or from dates by assets."""
        if hasattr(returns, "to_pandas") and hasattr(returns, "columns"):
            returns = _indexed_by_date(returns.to_pandas())
        if isinstance(returns, pd.DataFrame) and returns.shape[1] > 1:
            return cls._of_table(returns, timeline)
        if isinstance(returns, pd.DataFrame):
            returns = returns.iloc[:, 0]
        if (own := _own_timeline(returns, timeline)) is None:
            values = as_floats("returns", values_by_row("returns", returns, timeline))
            return cls._of_rows(values, period_labels(timeline), timeline.period_of_row, asset_numbers(timeline))
        if own.assets is None:
            _refuse_a_panel(timeline)
            assets = np.full(len(returns), asset_numbers(timeline)[0])
        else:
            assets = _numbers_in_x(asset_names(own), timeline)[asset_numbers(own)]
        return cls._of_rows(as_floats("returns", returns), own.times, own.period_of_row, assets)

    @classmethod
    def _of_table(cls, table: pd.DataFrame, timeline: Timeline) -> "MarketReturns":
        own = Timeline.of_dates(table.index) if timeline.is_dated else Timeline.of(None, table.index)
        if timeline.assets is None or own is None or len(own) < len(table):
            raise InputError(
                f"returns has {table.shape[1]} columns. Pass one Series or, if X is indexed by date and asset, "
                "a table with one row for each date and one column for each asset."
            )
        assets = _numbers_in_x(table.columns, timeline)
        columns = np.argsort(assets)[np.count_nonzero(assets < 0) :]
        by_asset = as_floats("returns", table.iloc[np.argsort(own.period_of_row), columns]).T
        check_returns(by_asset.T, names=table.columns[columns], times=own.times)
        return cls._of_grid(own.times, assets[columns], by_asset)

    @classmethod
    def _of_grid(cls, calendar: pd.Index, assets: Ints, grid: Floats) -> "MarketReturns":
        """From assets by dates, with NaN where there is no return."""
        known = ~np.isnan(grid)
        dates = np.broadcast_to(np.arange(len(calendar)), known.shape)[known]
        return cls._of_sorted(calendar, np.repeat(assets, np.count_nonzero(known, axis=1)), dates, grid[known])

    @classmethod
    def _of_rows(cls, values: Floats, calendar: pd.Index, dates: Ints, assets: Ints) -> "MarketReturns":
        """An asset of −1 is not in X."""
        shape = assets.max() + 1, len(calendar)
        if assets.min() >= 0 and shape[0] * shape[1] <= _MOST_CELLS_FOR_EACH_RETURN * len(values):
            grid = np.full(shape, np.nan)  # Filling a grid is quicker than sorting.
            grid.ravel()[assets * len(calendar) + dates] = values
            if np.count_nonzero(np.isnan(grid)) - np.count_nonzero(np.isnan(values)) == grid.size - len(values):
                check_returns(grid.ravel(), times=calendar)
                return cls._of_grid(calendar, np.arange(len(grid)), grid)
        order = by_asset_and_time((assets >= 0) & ~np.isnan(values), assets, dates)
        assets, dates, values = assets[order], dates[order], values[order]
        refuse_repeats(assets, dates, calendar)
        check_returns(values, times=calendar)
        return cls._of_sorted(calendar, assets, dates, values)

    @classmethod
    def _of_sorted(cls, calendar: pd.Index, assets: Ints, dates: Ints, values: Floats) -> "MarketReturns":
        if not len(values):
            raise InputError("returns is missing in every row. Check its index.")
        if (infinite := np.isinf(values)).any():
            raise InputError(f"returns is infinite on {time_text(calendar[dates[infinite.argmax()]])}. Mend it.")
        if not (used := np.bincount(dates, minlength=len(calendar)) > 0).all():
            calendar, dates = calendar[used], (np.cumsum(used) - 1)[dates]
        return cls(calendar, assets, dates, values)

    def trading_dates(self, times: pd.Index) -> Ints:
        """For each time, the place in `calendar` of the close at which a trade made then is filled; −1 if before all.

        A trade between two closes never earns a return that had begun before it. A day without trading, such as
        a month's last Sunday, uses the last close.
        """
        n_before = len(times) - len(self.calendar)
        if n_before in (0, 1) and times[n_before:].equals(
            self.calendar
        ):  # The usual case, in which all is one calendar.
            return np.arange(len(times)) - n_before
        moments, closes = _comparable(times, self.calendar)
        last_close: Ints = closes.searchsorted(moments, "right") - 1
        is_between = (closes[last_close] != moments) & (last_close < len(closes) - 1)
        if not is_between.any():
            return last_close
        if closes.dtype.kind == "M" and len(closes) > 1:
            usual_bar = np.median(np.diff(closes))
            if _has_times_of_day(times) and _has_times_of_day(self.calendar):
                return np.asarray(last_close + (is_between & (moments > closes[0] - usual_bar)))
            if usual_bar <= _DAY:
                return last_close
        if (is_between := is_between & (last_close >= 0)).any():
            raise InputError(self.no_value_for(times[int(is_between.argmax())]))
        return last_close

    def last_dates_by(self, times: pd.Index) -> Ints:
        """For each time, the place in `calendar` of the last return that is over by then."""
        moments, closes = _comparable(times, self.calendar)
        return np.asarray(closes.searchsorted(moments, "right") - 1)

    def places_after(self, assets: Ints, *dates: Ints) -> list[Ints]:
        """For each array of dates, where in `values` these assets' later returns begin. A date may be −1."""
        n_dates = len(self.calendar)
        known, firsts = self.assets * n_dates + self.dates + 1, assets * n_dates + 1
        if known[-1] > _MOST_CELLS_FOR_EACH_RETURN * len(known):
            return [known.searchsorted(firsts + each, "right") for each in dates]
        known_so_far = np.cumsum(np.bincount(known))  # On a dense panel, looking up is quicker than searching.
        return [known_so_far.take(firsts + each, mode="clip") for each in dates]

    @staticmethod
    def no_value_for(time: object) -> str:
        return f"returns has no value for {time_text(time)}. Give returns that cover X's dates, or drop it from X."


def asset_numbers(timeline: Timeline) -> Ints:
    """Each row's asset as a number. One series is asset 0."""
    numbers = timeline.asset_of_row
    return np.zeros(len(timeline.period_of_row), dtype=np.intp) if numbers is None else numbers


def by_asset_and_time(is_wanted: Bools, assets: Ints, periods: Ints) -> Ints:
    """The rows that are wanted, asset by asset and oldest first."""
    rows = np.flatnonzero(is_wanted)
    for key in periods, assets:
        keys = key.astype(np.min_scalar_type(key.max())).take(rows)  # Small integers sort in linear time.
        if (keys[1:] < keys[:-1]).any():
            rows = rows.take(np.argsort(keys, kind="stable"))
    return rows


def refuse_repeats(assets: Ints, periods: Ints, times: pd.Index) -> None:
    """Rows that are in order of asset and time may have each pair once."""
    if (twice := (periods[1:] == periods[:-1]) & (assets[1:] == assets[:-1])).any():
        raise InputError(
            f"{time_text(times[periods[twice.argmax()]])} has several rows for one asset. "
            "Index X and returns by date and asset, or pass each row's asset as assets=."
        )


def _indexed_by_date(table: pd.DataFrame) -> pd.DataFrame:
    """Polars and Arrow have no index, so their dates are in a column."""
    dates = [name for name, column in table.items() if read_dates(pd.Index(column)) is not None]
    return table.set_index(dates[0]) if len(dates) == 1 else table


def _own_timeline(returns: Any, timeline: Timeline) -> Timeline | None:
    """The returns' own periods, unless they go row for row with X or can only be matched to it by label."""
    if not isinstance(returns, pd.Series) or follows_rows(returns.index, timeline):
        return None
    if timeline.is_dated:
        return Timeline.of_dates(returns.index)
    labels = period_labels(timeline)
    has_row_labels = labels is timeline.index and not is_row_count(labels)
    return Timeline.of(None, returns.index) if has_row_labels and returns.index.dtype.kind in "iufm" else None


def _refuse_a_panel(timeline: Timeline) -> None:
    if np.ptp(asset_numbers(timeline)):
        raise InputError(
            "X has several assets, but returns is one series. Index it by date and asset, or give a table with "
            "one column for each asset."
        )


def _numbers_in_x(names: pd.Index, timeline: Timeline) -> Ints:
    """The number that X has for each of these assets, or −1. Each of X's assets must be among them."""
    if timeline.assets is None:
        raise InputError("returns has several assets, but X names none. Index X by date and asset, or pass assets=.")
    if not names.is_unique:
        raise InputError(f"returns has {quote(names[names.duplicated()][0])} twice. Give each asset once.")
    names_in_x = asset_names(timeline)
    is_used = np.bincount(asset_numbers(timeline), minlength=len(names_in_x)) > 0
    places = names.to_flat_index().get_indexer(names_in_x.to_flat_index())
    if (lacking := is_used & (places < 0)).any():
        raise InputError(f"returns has no asset {quote(names_in_x[lacking][0])}. Name its assets as X does.")
    numbers = np.full(len(names), -1)
    numbers[places[is_used]] = np.flatnonzero(is_used)
    return numbers


def refuse_unclear_months(timeline: Timeline, market: MarketReturns) -> None:
    """A month that is written 200001 or Jan 2000 is read as its first day, but its features may be from its last."""
    labels, times = timeline.index, timeline.times
    if isinstance(labels, pd.MultiIndex) and (level := time_level(labels)) is not None:
        labels = labels.levels[level]
    if labels is None or is_dated(labels) or not isinstance(times, pd.DatetimeIndex) or not times.is_month_start.all():
        return
    if not isinstance(market.calendar, pd.DatetimeIndex) or not market.calendar.is_month_start.all():
        raise InputError(
            "X is indexed by month, which does not say on which day its features were known. "
            "Index it by that day's timestamp, or by monthly periods if it is the month's last."
        )


def _comparable(times: pd.Index, closes: pd.Index) -> tuple[NDArray[Any], NDArray[Any]]:
    """Both as timestamps or both as numbers. A period stands for its last day, and a day for its close."""
    if isinstance(times, pd.PeriodIndex) and times.dtype == closes.dtype:
        return times.astype("int64").to_numpy(), closes.astype("int64").to_numpy()
    times, closes = (
        each.asfreq("D", "END").to_timestamp() if isinstance(each, pd.PeriodIndex) else each for each in (times, closes)
    )
    if not (isinstance(times, pd.DatetimeIndex) and isinstance(closes, pd.DatetimeIndex)):
        return times.to_numpy(), closes.to_numpy()
    if (times.tz is None) != (closes.tz is None):
        raise InputError("Only one of X and returns has a time zone. Give both one, with tz_localize.")
    moments, in_utc = (each.to_numpy(f"datetime64[{each.unit}]") for each in (times, closes))
    if _at_midnight(times).all() and not _at_midnight(closes).any():  # Days beside bars that have a time of day.
        moments = moments + _DAY - _INSTANT
    return moments, in_utc


def _at_midnight(times: pd.DatetimeIndex) -> Bools:
    on_the_wall = (times if times.tz is None else times.tz_localize(None)).to_numpy()
    return np.asarray(on_the_wall == on_the_wall.astype("datetime64[D]"))


def _has_times_of_day(times: pd.Index) -> bool:
    return isinstance(times, pd.DatetimeIndex) and not _at_midnight(times).all()
