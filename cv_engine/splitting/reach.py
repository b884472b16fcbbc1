"""How far each row reaches in time: back to the first price that its features read, and on to the end of its label."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Bools, Ints, whole_number
from cv_engine._core.dates import as_times, in_utc, is_dated
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline, one_for_each_row
from cv_engine._core.wording import time_text

Duration = timedelta | np.timedelta64 | pd.offsets.BaseOffset
Lookback = int | Duration
Horizon = int | Duration | ArrayLike

_STEADY_CHANGE, _STEADY_SHARE = 0.02, 2 / 3
"""A panel's size changes by no more than this in this share of its periods. A list of events is less steady."""
_LONGEST_HOLIDAY = 10
_FEWEST_HOLIDAYS = 3
"""Fewer dips in a panel's size than this may be one asset leaving as another joins."""


def is_duration(value: object) -> TypeGuard[Duration]:
    return isinstance(value, Duration)


def is_per_row(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str) and getattr(value, "ndim", 1) > 0


def check_length(name: str, length: object) -> Lookback:
    """A number of periods or a duration, neither of them negative."""
    if not is_duration(length):
        if isinstance(length, str):
            raise InputError(f"{name} must be a number of periods, or a duration such as pandas.Timedelta('5D').")
        return whole_number(name, length)
    duration = length if isinstance(length, pd.offsets.BaseOffset) else pd.Timedelta(length)
    any_day = pd.Timestamp("2000-01-12")
    if not any_day + duration >= any_day:
        raise InputError(f"{name} must be a duration of 0 or more, not {length!r}.")
    return duration


def check_horizon(horizon: Any) -> Horizon:
    """A length, or one label end for each row, which is checked when the rows are known."""
    return horizon if is_per_row(horizon) else check_length("horizon", horizon)


def label_end_times(timeline: Timeline, horizon: Horizon) -> pd.Index:
    """When each row's label ends, for a duration or for label ends given by row. It may be after the last period."""
    starts = _moments(timeline.times).take(timeline.period_of_row)
    if is_duration(horizon):
        return _moved(timeline, horizon, "horizon", +1).take(timeline.period_of_row)
    n_rows = len(starts)
    if (n_ends := len(horizon)) != n_rows:  # type: ignore[arg-type]
        raise InputError(f"horizon has {n_ends:,} label ends for {n_rows:,} rows. Give one for each row.")
    ends = _moments(as_times(one_for_each_row("horizon", horizon, n_rows, timeline.index), "Label ends"))
    if ends.hasnans:
        raise InputError(f"Row {ends.isna().argmax()} has no label end. Drop it, or end it on the last date.")
    if isinstance(ends, pd.TimedeltaIndex) and isinstance(starts, pd.DatetimeIndex):
        ends = starts + ends
    if _kind_of(ends) != _kind_of(starts):
        raise InputError(
            "Label ends must be timestamps like those of X, in its time zone, or row numbers if X has none."
        )
    if (early := np.asarray(ends < starts)).any():
        raise InputError(
            f"The label of row {early.argmax()} ends before it starts. Give ends, not lengths, in X's row order."
        )
    return ends


@dataclass(frozen=True, eq=False)
class Reach:
    """The stretch of time that each row's features and label cover.

    Times are whole numbers on one `clock`, so that dates, durations and counts of periods can be compared.
    A count is of the asset's own rows, which skip the periods in which only other assets trade.
    """

    timeline: Timeline
    horizon: Horizon
    lookback: Lookback

    @classmethod
    def of(cls, timeline: Timeline, horizon: Horizon, lookback: Lookback) -> "Reach":
        reach = cls(timeline, check_horizon(horizon), check_length("lookback", lookback))
        if reach._counts_rows and timeline.assets is None:
            _refuse_unnamed_calendars(timeline)
        return reach

    @property
    def follows_calendars(self) -> bool:
        """Whether some asset skips periods, so that a count of its rows spans more periods than that."""
        return self._counts_rows and self._calendars is not None

    @cached_property
    def clock(self) -> Ints:
        """The time of each period."""
        moments = _moments(self.timeline.times)
        return _ticks(moments) if isinstance(moments, pd.DatetimeIndex) else np.arange(len(moments))

    @cached_property
    def label_end(self) -> Ints:
        """For each row, when its label ends."""
        if isinstance(self.horizon, int):
            return self.clock[self._periods_away(self.horizon)]
        ends = label_end_times(self.timeline, self.horizon)
        if self.timeline.is_dated:
            return self._on_clock(ends)
        return np.asarray(self.timeline.times.searchsorted(ends, side="right")) - 1

    @cached_property
    def feature_start(self) -> Ints:
        """For each row, the earliest time that its features read."""
        if isinstance(self.lookback, int):
            return self.clock[self._periods_away(-self.lookback)]
        return self.looking_back(self.lookback, "lookback")[self.timeline.period_of_row]

    @cached_property
    def latest_label_end(self) -> Ints:
        """For each period, the latest `label_end` of its rows."""
        latest = self.clock.copy()
        np.maximum.at(latest, self.timeline.period_of_row, self.label_end)
        return latest

    @cached_property
    def earliest_feature_start(self) -> Ints:
        """For each period, the earliest `feature_start` of its rows."""
        earliest = self.clock.copy()
        np.minimum.at(earliest, self.timeline.period_of_row, self.feature_start)
        return earliest

    def looking_back(self, duration: Duration, name: str) -> Ints:
        """For each period, the time that is `duration` earlier."""
        return self._on_clock(_moved(self.timeline, duration, name, -1))

    def of_period(self, period: int) -> tuple[int, int]:
        """The first period that this one's features read, and the last that its labels touch."""
        first = self.clock.searchsorted(self.earliest_feature_start[period])
        return int(first), int(self.clock.searchsorted(self.latest_label_end[period], side="right")) - 1

    def leaks(self, test: Ints) -> tuple[Bools, Bools]:
        """For each row: whether its label touches a label of the `test` rows, and whether only its features do."""
        period = self.timeline.period_of_row
        # For each period, the latest end among the test labels that have started by then.
        covered_until = np.full(len(self.clock), np.iinfo(np.intp).min)
        np.maximum.at(covered_until, period[test], self.label_end[test])
        np.maximum.accumulate(covered_until, out=covered_until)
        by_label = covered_until[self._last_period_of_label] >= self.clock[period]
        return by_label, ~by_label & (covered_until[period] >= self.feature_start)

    @cached_property
    def _last_period_of_label(self) -> Ints:
        return self.clock.searchsorted(self.label_end, side="right") - 1

    @property
    def _counts_rows(self) -> bool:
        return any(isinstance(length, int) and length > 0 for length in (self.horizon, self.lookback))

    @cached_property
    def _calendars(self) -> "_Calendars | None":
        return _Calendars.of(self.timeline)

    def _periods_away(self, steps: int) -> Ints:
        """For each row, the period that lies so many of its asset's rows later, or earlier if negative."""
        last = len(self.timeline) - 1
        steps = max(-last, min(steps, last))
        away = self._calendars.periods_away(steps) if steps and self._calendars else self.timeline.period_of_row + steps
        return np.clip(away, 0, last)

    def _on_clock(self, moments: Any) -> Ints:
        own: Any = _moments(self.timeline.times)
        # In a finer unit, a label that is said to end in the year 9999 would overflow.
        inside = moments.where(moments <= own[-1], own[-1]) if moments.unit != own.unit else moments
        return _ticks(inside.as_unit(own.unit))


@dataclass(frozen=True, eq=False)
class _Calendars:
    """The periods in which each asset has a row: a list of visits, by asset and then by time."""

    period: Ints
    first_visit: Ints
    last_visit: Ints
    visit_of_row: Ints

    @classmethod
    def of(cls, timeline: Timeline) -> "_Calendars | None":
        """None if no asset skips a period between its first and its last."""
        n_periods, assets = len(timeline), timeline.assets
        if assets is None:
            return None
        if isinstance(assets, pd.MultiIndex) and len(assets) == n_periods * np.prod(assets.levshape):
            return None  # Every asset is there in every period.
        assert timeline.asset_of_row is not None
        # One number for each visit, spaced so that the next asset's first is never the last one plus 1.
        keys = timeline.asset_of_row * (n_periods + 1) + timeline.period_of_row
        n_unbroken_stays = 1 + np.count_nonzero(np.diff(np.sort(keys)) > 1)
        if n_unbroken_stays == np.count_nonzero(np.bincount(timeline.asset_of_row)):
            return None
        visits, visit_of_row = np.unique(keys, return_inverse=True)
        asset, period = np.divmod(visits, n_periods + 1)
        firsts = np.flatnonzero(np.diff(asset, prepend=-1))
        sizes = np.diff(firsts, append=len(visits))
        return cls(period, np.repeat(firsts, sizes), np.repeat(firsts + sizes - 1, sizes), visit_of_row)

    def periods_away(self, steps: int) -> Ints:
        """Beyond an asset's first and last rows, as in a warm-up that was cut off, it keeps its average pace."""
        wanted = np.arange(len(self.period)) + steps
        reached = np.clip(wanted, self.first_visit, self.last_visit)
        periods: Ints = self.period[reached]
        beyond = np.flatnonzero(wanted != reached)
        first, last = self.first_visit[beyond], self.last_visit[beyond]
        n_steps: Ints = np.maximum(last - first, 1)
        pace = np.maximum((self.period[last] - self.period[first]) / n_steps, 1)
        steps_left = np.abs(wanted[beyond] - reached[beyond])
        periods[beyond] += np.sign(steps) * np.ceil(steps_left * pace).astype(np.intp)
        return periods[self.visit_of_row]


def _refuse_unnamed_calendars(timeline: Timeline) -> None:
    """A steady number of rows a period, which dips and comes back, shows that some assets rest while others trade."""
    if len(timeline.period_of_row) == len(timeline):
        return
    n_rows = timeline.period_sizes
    changes = np.diff(n_rows)
    changed = np.flatnonzero(changes)
    first, then = changed[:-1], changed[1:]
    falls_and_rises = (changes[first] < 0) & (changes[then] > 0) & (then - first <= _LONGEST_HOLIDAY)
    dips = first[falls_and_rises & (n_rows[then] < np.median(n_rows))] + 1
    if len(dips) >= _FEWEST_HOLIDAYS and np.mean(np.abs(changes) <= _STEADY_CHANGE * n_rows[1:]) >= _STEADY_SHARE:
        raise InputError(
            f"Some rows are missing on {time_text(timeline.times[dips[0]])} and other dates, so the assets keep "
            "different calendars, but nothing says which row is which asset. Index X by date and asset, pass such an "
            "index as times=, or give horizon and lookback as durations."
        )


def _moved(timeline: Timeline, duration: Duration, name: str, direction: int) -> pd.DatetimeIndex:
    """Each period's time, a duration later (+1) or earlier (−1)."""
    times = _moments(timeline.times)
    if not isinstance(times, pd.DatetimeIndex):
        raise InputError(f"{name} is a duration, but the rows have no dates. Give them dates, or count periods.")
    step: Any = duration
    on_the_wall = times.tz_localize(None)
    wanted = on_the_wall + step if direction > 0 else on_the_wall - step
    moved = times + (wanted - on_the_wall)
    if times.tz is not None and not (isinstance(step, timedelta) and step < timedelta(days=1)):
        # Where the clocks change, five days are an hour more or less. Take the longer reading.
        short_by = wanted - moved.tz_localize(None)
        moved += short_by.where(short_by * direction > timedelta(0), timedelta(0))
    return pd.DatetimeIndex(moved)


def _moments(times: pd.Index) -> pd.Index:
    return times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times


def _ticks(moments: pd.DatetimeIndex) -> Ints:
    return np.asarray(in_utc(moments)).view(np.intp)


def _kind_of(times: pd.Index) -> tuple[bool, bool, bool]:
    """Times can be compared only if all or none are dates, zoned, or lengths of time."""
    return is_dated(times), getattr(times, "tz", None) is not None, isinstance(times, pd.TimedeltaIndex)
