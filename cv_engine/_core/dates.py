"""Labels that are dates, however a DataFrame holds them: as timestamps, as text, or as numbers such as 20180102."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote

_YEAR = r"(?:1[89]|2[01])\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_MONTH_NAME = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"

_FORMATS_OF_DIGITS = {
    rf"{_YEAR}{_MONTH}": "%Y%m",
    rf"{_YEAR}{_MONTH}{_DAY}": "%Y%m%d",
    rf"{_YEAR}{_MONTH}{_DAY}\d{{4}}": "%Y%m%d%H%M",
    rf"{_YEAR}{_MONTH}{_DAY}\d{{6}}": "%Y%m%d%H%M%S",
}
_FORMATS_OF_TEXT = {
    rf"{_YEAR}[-/.]\d\d?(?:[-/.]\d\d?(?:[ T]\d.*)?)?": "ISO8601",
    rf"{_YEAR}{_MONTH}{_DAY}[ T]\d.*": "ISO8601",
    rf"{_YEAR}[mM]\d\d?": "%YM%m",
    rf"{_YEAR}年\d\d?月": "%Y年%m月",
    rf"{_YEAR}年\d\d?月\d\d?日": "%Y年%m月%d日",
    rf"\d\d?/{_YEAR}": "%m/%Y",
    rf"{_MONTH_NAME}-\d\d": "%b-%y",
    rf"(?:\d\d?[- ]?)?{_MONTH_NAME}[- .]*(?:\d\d?,? )?{_YEAR}(?: \d.*)?": "mixed",
    rf"\d\d?[- ]{_MONTH_NAME}[- ]\d\d": "mixed",
    rf"{_YEAR}[- ]{_MONTH_NAME}(?:[- ]\d\d?)?": "mixed",
}
_QUARTER = rf"{_YEAR}-?Q[1-4]"
_YEAR_LAST = rf"^(\d\d?)[-/.](\d\d?)[-/.]({_YEAR}|\d\d)( \d.*|)$"
_NAMES_OF_YEARS = ("year", "years", "yr", "年", "年份", "年度")
_FIRST_SHORT_YEAR = "69"
"""As in `strptime`, a year of two digits lies between 1969 and 2068."""
_MONTHS_A_YEAR = 12


def is_dated(labels: pd.Index) -> bool:
    """Whether pandas itself holds these labels as dates."""
    return isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex)


def in_utc(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Zoned dates as plain ones in UTC. Those without a zone stay as they are."""
    return dates if dates.tz is None else dates.tz_convert(None)


def read_dates(labels: pd.Index) -> pd.Index | None:
    """The labels as an index that sorts by time, or None if they are not dates.

    >>> read_dates(pd.Index(["Jan 2000", "Feb 2000"])).strftime("%Y-%m-%d").tolist()
    ['2000-01-01', '2000-02-01']
    >>> read_dates(pd.Index([600519, 300750])) is None
    True
    """
    if is_dated(labels):
        return labels
    if isinstance(labels, pd.MultiIndex) or not _starts_with_a_date(labels):
        return None
    codes, found = labels.factorize()
    distinct = pd.Index(np.asarray(found), name=labels.name)
    dates = _read_distinct(distinct)
    return None if dates is None else dates.take(codes, fill_value=np.nan).rename(labels.name)


def as_times(labels: pd.Index, name: str = "Timestamps") -> pd.Index:
    """Dates in any form as an index that sorts by time. Other numbers stay as they are."""
    if (dates := read_dates(labels)) is not None:
        return dates
    plain: pd.Index = pd.Index(np.asarray(labels), name=labels.name).infer_objects()
    if plain.dtype.kind not in "iufm":
        raise InputError(f"{name} must be dates or numbers. Convert them with pandas.to_datetime.")
    return plain


def time_level(index: pd.MultiIndex) -> int | None:
    """The one level that holds dates, if any does. Text and numbers count only if no level is of a date type."""
    levels = [number for number, level in enumerate(index.levels) if is_dated(level)]
    if not levels:
        # Without its name, a level of years is no date: beside it there may be months, not assets.
        levels = [number for number, level in enumerate(index.levels) if read_dates(level.rename(None)) is not None]
    if len(levels) > 1:
        raise InputError(
            f"Levels {levels[0]} and {levels[1]} of the index both hold dates. "
            "Keep the one that says when each row was known, and drop the other with droplevel."
        )
    return levels[0] if levels else None


def _starts_with_a_date(labels: pd.Index) -> bool:
    """A quick look at the first label, which spares most labels that are not dates a full reading."""
    if not len(labels):
        return False
    first = labels[0] if pd.notna(labels[0]) else labels[int(np.argmax(labels.notna()))]
    if isinstance(first, int | float | np.number):
        first = f"{first:.15g}" if not isinstance(first, np.timedelta64) else ""
    if not isinstance(first, str):
        return hasattr(first, "year") or isinstance(first, np.datetime64)
    patterns = [*_digit_formats(labels), *_FORMATS_OF_TEXT, _QUARTER, _YEAR_LAST]
    return any(re.fullmatch(pattern, first.strip()) for pattern in patterns)


def _digit_formats(labels: pd.Index) -> dict[str, str]:
    """A bare 2018 may be a row number or a ticker, so it is a year only under a name that says so."""
    holds_years = str(labels.name).lower() in _NAMES_OF_YEARS
    return _FORMATS_OF_DIGITS | ({_YEAR: "%Y"} if holds_years else {})


def _read_distinct(labels: pd.Index) -> pd.Index | None:
    labels = labels.infer_objects()
    if is_dated(labels) or not len(labels):
        return labels if len(labels) else None
    if labels.inferred_type in ("date", "datetime", "datetime64"):
        return _parse(labels, None)
    text = labels.astype(str).str.strip().str.removesuffix(".0")
    first = text[0]
    for pattern, date_format in _digit_formats(labels).items():
        if text.str.fullmatch(pattern).all():
            with suppress(InputError):  # Digits that name no real day are plain numbers.
                return _parse(text, date_format)
    for pattern, date_format in _FORMATS_OF_TEXT.items():
        if labels.dtype.kind not in "iuf" and re.fullmatch(pattern, first):
            return _parse(text, date_format)
    if text.str.fullmatch(_QUARTER).all():
        return pd.PeriodIndex(text, freq="Q")
    return _parse(_year_first(text), "ISO8601") if re.fullmatch(_YEAR_LAST, first) else None


def _year_first(text: pd.Index) -> pd.Index:
    """Dates such as 01/02/2018, rewritten. The dates beside it show whether that is 1 February."""
    parts = pd.Series(text).str.extract(_YEAR_LAST)
    year, time = parts[2], parts[3]
    century = np.where(year.str.len() == 4, "", np.where(year >= _FIRST_SHORT_YEAR, "19", "20"))
    for day, month in (parts[0], parts[1]), (parts[1], parts[0]):
        days, months = day.astype(float), month.astype(float)
        are_month_starts = (days == 1).all() and len(days) > _MONTHS_A_YEAR
        if months.max() <= _MONTHS_A_YEAR and (days.max() > _MONTHS_A_YEAR or are_month_starts or days.equals(months)):
            rewritten = pd.Series(century, dtype=year.dtype) + year + "-" + month + "-" + day + time
            return pd.Index(rewritten.fillna(pd.Series(text)).to_numpy())
    raise InputError(
        f"Dates such as {quote(text[0])} do not show whether the day or the month comes first. "
        "Convert them with pandas.to_datetime and its format=."
    )


def _parse(labels: pd.Index, date_format: str | None) -> pd.DatetimeIndex:
    text = labels.astype(str)
    # Offsets that differ between summer and winter, or between exchanges, can only be compared in UTC.
    offsets_differ = text.str.extract(r":\d\d(?:\.\d+)? ?([+-]\d\d:?\d\d|Z)$")[0].nunique() > 1
    if text[0].upper().endswith(("AM", "PM")):
        date_format = "mixed"
    dates = pd.to_datetime(labels, format=date_format, utc=offsets_differ, errors="coerce")
    if dates.hasnans:
        raise InputError(
            f"{quote(labels[int(dates.isna().argmax())])} is not a date like the others. "
            "Drop that row, or convert the dates with pandas.to_datetime."
        )
    return pd.DatetimeIndex(dates)
