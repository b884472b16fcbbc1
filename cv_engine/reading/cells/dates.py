"""Which columns date the rows, and the local time that each row stands for."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cv_engine._core.checks import Floats
from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote
from cv_engine.reading.ambiguity import ask
from cv_engine.reading.cells.spelling import STAMP, Content, clock, day, tidy
from cv_engine.reading.cells.vocabulary import BAR_FIELDS, CALENDAR_FIELDS, SAYS_EXIT, Field
from cv_engine.reading.files.grid import Cells, Column, Grid, distinct, matches
from cv_engine.reading.options import DATE_ORDERS

Times = NDArray[np.datetime64]

_TIME = "datetime64[us]"
_NO_TIME = np.timedelta64("NaT", "us")
_LABEL_COLUMNS = 20
_DAY_NUMBERS, _UNIX_TIMES = "day numbers", "Unix times, in UTC"
_EPOCHS = {"spreadsheets": np.datetime64("1899-12-30"), "R": np.datetime64("1970")}
"""The day that each counts from."""


@dataclass(frozen=True, eq=False)
class Dates:
    """`times` is NaT where a row has no date that can be read. `columns` are those it was read from.

    Where rows have an entry and an exit, `times` are the exits and `opened` is the first entry.
    """

    times: Times
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    opened: np.datetime64 | None = None


def find_dates(grid: Grid, order: str | None) -> Dates | None:
    columns = [column for column in grid.columns if column.content is not Content.EMPTY]
    if parts := _from_year_and_month(columns):
        return parts
    labels = [
        (place, column)
        for place, column in enumerate(columns)
        if place < _LABEL_COLUMNS or column.content is not Content.NUMBER or column is columns[-1]
    ]
    found = [column for place, column in labels if _holds_dates(column, place == 0 and len(columns) > 1)]
    if not found:
        for _, column in labels:
            if (column.field is Field.DATE and not _counts_rows(column)) or _has_years(column):
                row = int(matches(column.text, ".").argmax())
                raise InputError(f"{grid.cite(column, row)}, which is not a date. Write dates like 2024-01-31.")
        return None
    if exits := _exit_column(grid, found):
        entries = read_dates(grid, next(column for column in found if column is not exits), order).times
        return replace(read_dates(grid, exits, order), opened=np.sort(entries)[0])
    column = max(found, key=lambda column: (len(set(column.sample)) > 1, column.field in CALENDAR_FIELDS))
    _refuse_dates_for_each_series(grid, column, found)
    dates = read_dates(grid, column, order)
    known = dates.times[~np.isnat(dates.times)]
    if (known != known.astype("datetime64[D]")).any():
        return dates
    for _, other in labels:
        if other in found:
            if other.field is Field.TIME and len(set(other.sample)) > len(set(column.sample)):
                return read_dates(grid, other, order)
        elif other.content is Content.TIME or (other.field is Field.TIME and other.content is Content.NUMBER):
            since_midnight, offsets = _clocks(_clock_text(other))
            if (wrong := np.isnat(since_midnight) & ~np.isnat(dates.times)).any():
                raise InputError(f"{grid.cite(other, int(wrong.argmax()))}, which is not a time. Write it like 16:30.")
            times, notes = _local(dates.times + since_midnight, offsets)
            return Dates(times, (column, other), dates.notes + notes)
    return dates


def _exit_column(grid: Grid, found: list[Column]) -> Column | None:
    """A result is dated when it is complete. Of two columns with one name beside one profit, that is the second."""
    if len(found) < 2 or not grid.names_results or any(column.field is Field.HIGH for column in grid.columns):
        return None
    profits = [column for column in grid.columns if column.meaning.says("profit")]
    is_pair = len(found) == 2 and found[0].levels == found[1].levels and len(profits) == 1
    return next((column for column in found if SAYS_EXIT.search(column.name)), found[1] if is_pair else None)


def _refuse_dates_for_each_series(grid: Grid, dates: Column, found: list[Column]) -> None:
    """Tables side by side, each with its own dates, cannot share one column of them."""
    for other in found:
        names = {re.sub(r"[\W\d_]", "", "".join(column.levels[-1:])).lower() for column in (dates, other)}
        if len(names) == 1 and (differs := np.asarray(pc.not_equal(dates.text, other.text))).any():
            raise InputError(
                f"{grid.cite(other, int(differs.argmax()))}, unlike column {quote(dates.name)}. "
                "Line the series up on one column of dates, or stack them as date, ticker and value."
            )


def read_dates(grid: Grid, column: Column, order: str | None) -> Dates:
    if pa.types.is_timestamp(column.cells.type):
        index = pd.DatetimeIndex(column.cells.to_pandas())
        local = index.tz_localize(None).to_numpy().astype(_TIME)
        universal = local if index.tz is None else index.tz_convert(None).to_numpy().astype(_TIME)
        times, notes = _local(local, local - universal)
        return Dates(times, (column,), notes)
    if column.plain is not None and (form := _numeric_form(column)):
        if form == _DAY_NUMBERS:
            program = _whose_day_numbers(column.plain)
            times = _EPOCHS[program] + (_from_numbers(column.plain, form) - _EPOCHS["R"])
            return Dates(times, (column,), (f"The dates are day numbers, as in {program}.",))
        notes = (f"The dates are {form}.",) if form == _UNIX_TIMES else ()
        return Dates(_from_numbers(column.plain, form), (column,), notes)
    try:
        column.cells[:100].cast(pa.timestamp("us"))
        times = np.asarray(column.cells.cast(pa.timestamp("us")))
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return _from_text(grid, column, order)
    is_possible = (times >= np.datetime64("1600")) & (times < np.datetime64("2301"))
    return Dates(np.where(is_possible, times, np.datetime64("NaT", "us")), (column,))


def _holds_dates(column: Column, is_first: bool) -> bool:
    if column.content is Content.DATE:
        return True
    if column.content is not Content.NUMBER or column.field in BAR_FIELDS:
        return False
    is_named = column.field in CALENDAR_FIELDS
    if column.plain is None or not (form := _numeric_form(column)):
        return is_named and all(len(cell) > 5 and day(tidy(cell), "dmy") for cell in column.sample)
    if form == "years":
        return is_named and (column.field is not Field.YEAR or is_first)
    values = column.plain[~np.isnan(column.plain)]
    steps = np.diff(values)
    if form == _DAY_NUMBERS:
        return is_named or (is_first and _follows_a_calendar(values))
    if (
        is_named
        or (form == _UNIX_TIMES and re.search("(?i)date|time", column.name))
        or (form == "yyyymmdd" and len(values) > 2)
    ):
        return True
    return is_first and _whole(values) and bool(max(np.sum(steps >= 0), np.sum(steps <= 0)) > 0.95 * len(steps))


def _whose_day_numbers(numbers: Floats) -> str:
    """The count that gives no dates far in the future, and that best keeps to weekdays or to the turns of months."""
    counts = np.unique(numbers[(numbers > 0) & (numbers < 150_000)].astype(np.int64))

    def misfit(program: str) -> tuple[bool, float, bool]:
        days = _EPOCHS[program].astype("datetime64[D]") + counts.astype("timedelta64[D]")
        at_turn = days.astype("datetime64[M]") != (days + np.timedelta64(1, "D")).astype("datetime64[M]")
        at_turn |= days == days.astype("datetime64[M]")
        astray = min(np.mean(~np.is_busday(days)), np.mean(~at_turn))
        is_future = days[len(days) // 2] > np.datetime64("today") + np.timedelta64(3650, "D")
        return bool(is_future), round(float(astray) * 4), bool(days[0] < _EPOCHS["R"])

    return min(_EPOCHS, key=misfit)


def _follows_a_calendar(days: Floats) -> bool:
    """Day numbers share their range with prices and row numbers, but rest at weekends or step by weeks or months."""
    steps = np.diff(days)
    if len(steps) < 8 or not ((steps > 0).all() or (steps < 0).all()):
        return False
    usual = np.median(np.abs(steps))
    return bool(usual == 7 or 28 <= usual <= 31 or (usual <= 1 and len(np.unique(days // 1 % 7)) < 7))


def _has_years(column: Column) -> bool:
    """Whether a column of text may be dates in a form that is not known. They could run backwards."""
    if column.content is not Content.TEXT or 2 * len(set(column.sample)) <= len(column.sample):
        return False
    return all(re.search(r"(?<!\d)(19|20)\d\d(?!\d)", cell) for cell in column.sample)


def _counts_rows(column: Column) -> bool:
    return column.plain is not None and _whole(column.plain) and bool(np.nanmin(column.plain) < 10_000)


def _whole(values: Floats) -> bool:
    return bool(((values == np.floor(values)) | np.isnan(values)).all())


def _numeric_form(column: Column) -> str | None:
    """The one way in which nearly all of a column's numbers are dates."""
    assert column.plain is not None
    values = column.plain[np.isfinite(column.plain)]
    if not len(values) or (middle := float(np.median(values[:: len(values) // 1000 + 1]))) < 1600:
        return None
    if middle <= 2300:
        forms = ["years"]
    elif middle < 80_000:
        forms = [_DAY_NUMBERS] if values.min() > 7_000 else []
    else:
        forms = ["yyyymm", "yyyymmdd", "yyyymmddhhmm", _UNIX_TIMES]
    sample = values[:: len(values) // 200 + 1]
    return next((form for form in forms if np.isnat(_from_numbers(sample, form)).mean() <= 0.1), None)


def _from_numbers(values: Floats, form: str) -> Times:
    values = np.where((values > 0) & (values < 1e19), values, np.nan)
    if form == "years":
        return _calendar(values, 12)
    if form == "yyyymm":
        return _calendar(values // 100, values % 100)
    if form == "yyyymmdd":
        return _calendar(values // 10_000, values // 100 % 100, values % 100)
    digits: Floats = np.floor(np.log10(values)) + 1
    if form == "yyyymmddhhmm":
        is_stamp = np.isin(digits, (12, 14, 17))
        to_the_second: Floats = np.where(is_stamp, values, np.nan) * 10.0 ** (14 - digits)
        stamps = to_the_second.round()
        hours, minutes, seconds = stamps // 10**4 % 100, stamps // 100 % 100, stamps % 100
        since_midnight = np.where((hours < 25) & (minutes < 60), (hours * 60 + minutes) * 60 + seconds, np.nan)
        days = _from_numbers(stamps // 10**6, "yyyymmdd")
        return np.asarray(days + (since_midnight * 1e6).astype("timedelta64[us]"))
    if form == _DAY_NUMBERS:
        seconds = np.round(np.where(values < 150_000, values, np.nan) * 86_400)
        return np.asarray((seconds * 1e6).astype(_TIME))
    # Seconds, or their thousandths, millionths or billionths: the dates from 1973 to 2100 tell them apart.
    microseconds = values * 1000.0 ** (2 - np.clip((digits - 9) // 3, 0, 3))
    microseconds[(microseconds < 1e14) | (microseconds > 4.1e15)] = np.nan
    return np.asarray(microseconds.round().astype(_TIME))


def _calendar(years: Floats, months: Floats | int, days: Floats | None = None) -> Times:
    """Without days, the ends of the months."""
    count = (years - 1970) * 12 + months - 1
    valid = (years >= 1600) & (years <= 2300) & (years % 1 == 0) & np.isin(months, np.arange(1, 13))
    month = np.where(valid, count, np.nan).astype("datetime64[M]")
    last = (month + np.timedelta64(1, "M")).astype("datetime64[D]") - np.timedelta64(1, "D")
    if days is None:
        return np.asarray(last, _TIME)
    is_day = np.isin(days, range(1, 32))
    days_into_month: Floats = np.where(is_day, days - 1, np.nan)
    times = month + days_into_month.astype("timedelta64[D]")
    return np.where(times <= last, times, np.datetime64("NaT", "D")).astype(_TIME)


def _from_year_and_month(columns: list[Column]) -> Dates | None:
    if any(column.content is Content.DATE for column in columns[:_LABEL_COLUMNS]):
        return None
    parts = {column.field: column for column in columns[:_LABEL_COLUMNS] if column.plain is not None}
    if Field.YEAR not in parts or Field.MONTH not in parts:
        return None
    used = tuple(parts[role] for role in (Field.YEAR, Field.MONTH, Field.DAY) if role in parts)
    return Dates(_calendar(*(column.plain for column in used)), used)  # type: ignore[arg-type]


def _from_text(grid: Grid, column: Column, order: str | None) -> Dates:
    """Days and times of day repeat, so each different one is read once."""
    parts = pc.extract_regex(pc.utf8_lower(column.text), f"(?s){STAMP}")
    codes, texts = distinct(pc.struct_field(parts, "day"))
    texts = [tidy(text) for text in texts]
    readings = {way: np.array([day(text, way) for text in texts], "datetime64[D]") for way in DATE_ORDERS}
    differ = [np.flatnonzero(readings["dmy"].view(int) != readings[way].view(int)) for way in ("mdy", "ymd")]
    notes: tuple[str, ...] = ()
    if len(differ[0]) or len(differ[1]):
        first = int(np.argmax(codes == (differ[0] if len(differ[0]) else differ[1])[0]))
        order = order or _settle_order(readings, grid.cite(column, first))
        notes = (f"Dates are read {DATE_ORDERS[order].lower()}.",)
    since_midnight, offsets = _clocks(pc.struct_field(parts, "clock"))
    times, more = _local(readings[order or "dmy"][codes].astype(_TIME) + since_midnight, offsets)
    return Dates(times, (column,), notes + more)


def _settle_order(readings: dict[str, Times], example: str) -> str:
    """The order under which most dates exist; among equals, the one that spaces them far more evenly."""
    failures = {order: int(np.isnat(days).sum()) for order, days in readings.items()}
    unevenness = {}
    for order, days in readings.items():
        if failures[order] == min(failures.values()):
            known = days[~np.isnat(days)]
            distinct = np.unique(known)
            gaps = np.diff(distinct).astype(float)
            unevenness[order] = gaps.max() / np.median(gaps) if len(gaps) else 1.0
    likely = [order for order, value in unevenness.items() if value <= 3 * min(unevenness.values())]
    if all(np.array_equal(readings[order], readings[likely[0]], equal_nan=True) for order in likely):
        return likely[0]
    ways = " or ".join(DATE_ORDERS[order].lower() for order in likely)
    raise ask(f"{example}, and its dates make sense {ways}. Choose the order.", "date_order", likely)


def _clock_text(column: Column) -> Cells:
    """Times of day, of which 930 and 93000 are 09:30."""
    if column.plain is None:
        return column.text
    values = np.nan_to_num(column.plain, nan=-1, posinf=-1, neginf=-1)
    if not _whole(values):
        raise InputError(f"Column {quote(column.name)} does not hold times of day. Write them like 16:30.")
    scale = 100 if values.max() <= 2400 else 1
    return pc.utf8_lpad(pa.array(np.clip(values, -1, 10**7).astype(np.int64) * scale).cast(pa.string()), 6, "0")


def _clocks(text: Cells) -> tuple[NDArray[np.timedelta64], NDArray[np.timedelta64]]:
    codes, texts = distinct(text)
    read = [clock(tidy(text)) if text else (0, 0) for text in texts]
    times = np.array([found[0] if found else _NO_TIME for found in read], "timedelta64[us]")
    offsets = np.array([found[1] if found else 0 for found in read], "timedelta64[m]")
    return times[codes], offsets[codes]


def _local(times: Times, offsets: NDArray[np.timedelta64]) -> tuple[Times, tuple[str, ...]]:
    """Local times, unless clocks that go back would shuffle or repeat some: then all take the earliest offset."""
    known = ~np.isnat(times)
    if not known.any() or (offsets[known] == offsets[known][0]).all():
        return times, ()
    universal = times - offsets
    order = np.argsort(universal[known], kind="stable")
    local, instants = times[known][order], universal[known][order]
    clashes = (local[1:] <= local[:-1]) & (instants[1:] > instants[:-1])
    if not clashes.any() or (local == local.astype("datetime64[D]")).all():
        return times, ()
    return universal + offsets[known][order[0]], ("The clocks change, so all times keep the first UTC offset.",)
