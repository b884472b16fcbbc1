"""Dates and numbers as people write them."""

import numpy as np
import pandas as pd
import pytest

from tests.reading.samples import DAYS, PRICE_RETURNS, PRICES, RETURNS, asked, assert_returns, noted, read

HOURS = pd.date_range("2023-01-12 09:30", periods=80, freq="h")


def dated(labels, name="date"):
    return RETURNS[: len(labels)].set_axis(pd.Index(labels, name=name))


@pytest.mark.parametrize("name", ["date", "Datum"])
@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%m-%d-%y", "%y/%m/%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"),
        *("%Y年%m月%d日", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%d%b%Y", "%Y-%m-%dT00:00:00.000Z"),
    ],
)
def test_days(form, name):
    assert_returns(read(dated(DAYS.strftime(form), name)), RETURNS)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d %H:%M", "%m/%d/%Y %I:%M:%S %p", "%Y%m%d %H%M%S", "%Y%m%d%H%M", "%Y%m%d%H%M%S"),
        *("%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%dT%H:%M:%S+0530", "%Y%m%d %H:%M:%S US/Eastern"),
    ],
)
def test_times(form):
    assert_returns(read(dated(HOURS.strftime(form))), dated(HOURS))


@pytest.mark.parametrize("form", ["%Y%m", "%Y-%m", "%b %Y", "%b-%y", "%m/%Y", "%Y年%m月", "%YM%m"])
def test_months_are_dated_by_their_ends(form):
    months = pd.date_range("2015-01-31", periods=80, freq="ME")
    table = read(dated(months.strftime(form), None))
    assert_returns(table, dated(months))
    assert table.periods_per_year == 12


def test_quarters_years_and_dates_in_parts():
    assert read(dated(pd.period_range("2000Q1", periods=80, freq="Q"))).periods_per_year == 4
    assert read(dated(range(1940, 2020), "Year")).periods_per_year == 1
    assert_returns(read(RETURNS.assign(year=DAYS.year, month=DAYS.month, day=DAYS.day).to_csv(index=False)), RETURNS)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_unix_times(unit):
    assert_returns(read(dated(HOURS.as_unit(unit).asi8).to_csv(header=False)), dated(HOURS))


@pytest.mark.parametrize("name", ["date", "Datum", None])
def test_spreadsheet_day_numbers(name):
    assert_returns(read(dated((DAYS - pd.Timestamp("1899-12-30")).days, name)), RETURNS)


@pytest.mark.parametrize("epoch", ["1899-12-30", "1970-01-01"], ids=["spreadsheet", "R"])
@pytest.mark.parametrize(("start", "step"), [("2020", "B"), ("1950", "B"), ("2000", "ME"), ("2000", "MS")])
def test_day_numbers_show_where_they_count_from(epoch, start, step):
    days = pd.date_range(max(start, "1995" if epoch > "1900" else start), periods=80, freq=step)
    assert_returns(read(dated((days - pd.Timestamp(epoch)).days), percent=False), dated(days))


def test_day_numbers_for_every_day_are_taken_as_recent():
    days = pd.date_range("2020", periods=80)
    for epoch in "1899-12-30", "1970-01-01":
        assert_returns(read(dated((days - pd.Timestamp(epoch)).days)), dated(days))


@pytest.mark.parametrize("form", ["%H:%M:%S", "%H%M", "%H%M%S"])
def test_date_and_time_in_two_columns(form):
    text = RETURNS.set_axis([HOURS.strftime("%Y%m%d"), HOURS.strftime(form)]).rename_axis(["<DATE>", "<TIME>"])
    assert_returns(read(text), dated(HOURS))


def test_offsets_keep_the_local_date():
    assert_returns(read(RETURNS.tz_localize("Asia/Tokyo")), RETURNS)
    assert_returns(read(RETURNS.tz_localize("America/New_York")), RETURNS)


def test_the_hour_that_repeats_in_autumn_is_kept():
    table = read(dated(pd.date_range("2023-11-04", periods=80, freq="h", tz="America/New_York")))
    assert_returns(table, dated(pd.date_range("2023-11-04", periods=80, freq="h")))


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_where_both_orders_parse_the_regular_one_wins(form):
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    assert_returns(read(dated(months.strftime(form))), dated(months))


def test_where_both_orders_are_regular_it_asks():
    frame = dated([f"0{day}/03/2023" for day in range(1, 10)])
    assert asked(frame, "date_order").choices == {"Day first": "dmy", "Month first": "mdy", "Year first": "ymd"}
    assert read(frame, date_order="dmy").periods_per_year == 365
    assert read(frame, date_order="mdy").periods_per_year == 12


def test_orders_that_change_halfway():
    with pytest.raises(ValueError, match="not a date"):
        read(dated([*DAYS[:40].strftime("%d/%m/%Y"), *DAYS[40:].strftime("%m/%d/%Y")]))


@pytest.mark.parametrize("name", ["date", "Jour"])
def test_dates_that_cannot_be_read_do_not_pass_for_no_dates(name):
    with pytest.raises(ValueError, match="not a date"):
        read(dated(DAYS.strftime("%d janv. %Y (%m)"), name))


@pytest.mark.parametrize(("frequency", "expected"), [("D", 365), ("W", 52), ("ME", 12)])
def test_periods_a_year(frequency, expected):
    frame = dated(pd.date_range("2015-01-01", periods=80, freq=frequency))
    assert read(frame).periods_per_year == expected
    assert read(frame, periods_per_year=250).periods_per_year == 250
    assert read(frame.to_csv(index=False)).periods_per_year == 252


def test_repeated_dates():
    assert noted(read(pd.concat([RETURNS, RETURNS[5:7]])), "exact repeats: 2 rows")
    conflicting = pd.concat([RETURNS, RETURNS[5:6] * 2])
    assert "2023-01-09 has different values in line 7 and line 82" in str(asked(conflicting, "duplicates"))
    assert_returns(read(conflicting, duplicates="first"), RETURNS)
    assert read(conflicting, duplicates="last").returns.iloc[5, 0] == 2 * RETURNS.iloc[5, 0]


@pytest.mark.parametrize("year", ["2032", "0203"])
def test_a_mistyped_year(year):
    with pytest.raises(ValueError, match=f"“{year}-02-01” in line 24"):
        read(RETURNS.to_csv().replace("2023-02-01", f"{year}-02-01"))


def test_a_row_without_values_contradicts_no_other():
    assert_returns(read(RETURNS.to_csv() + "2023-01-09,,,\n"), RETURNS)


def test_series_with_dates_of_their_own_are_not_misaligned():
    side_by_side = pd.concat([PRICES["ash"].reset_index(), PRICES["birch"][5:].reset_index()], axis=1)
    with pytest.raises(ValueError, match="one column of dates"):
        read(side_by_side.to_csv(index=False))


def test_whole_prices_after_compact_dates_are_no_decimal_commas():
    prices = (PRICES["ash"] * 100).round().astype(int)
    assert_returns(read(prices.to_csv(header=False, date_format="%Y%m%d")), prices.pct_change()[1:])


def swapped(text):
    return text.translate(str.maketrans(",.", ".,"))


PRICE_FORMS = {
    "thousands": "{:,.2f}".format,
    "dollars": "${:,.2f}".format,
    "currency after": "{:.2f} EUR".format,
    "yuan": "{:.2f}元".format,
    "decimal comma": lambda value: swapped(f"{value:.2f}"),
    "thousands points": lambda value: swapped(f"{value:,.2f} €"),
    "thousands spaces": lambda value: swapped(f"{value:,.2f}").replace(".", "\u00a0"),
    "apostrophes": lambda value: f"{value:,.2f}".replace(",", "'"),
    "full width": lambda value: "".join(chr(ord(letter) + 0xFEE0) for letter in f"{value:.2f}"),
    "exponent": "{:.8E}".format,
    "formula": '="{}"'.format,
}
RETURN_FORMS = {
    "percent": "{:.3%}".format,
    "percent with a comma": lambda value: swapped(f"{100 * value:+.3f} %"),
    "brackets": lambda value: f"({-value:.3%})" if value < 0 else f"{value:.3%}",
    "trailing minus": lambda value: f"{-value:.5f}-" if value < 0 else f"{value:.5f}",
    "typographic minus": lambda value: f"{value:.5f}".replace("-", "−"),
    "no leading zero": lambda value: f"{value:.5f}".replace("0.", "."),
}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("form", PRICE_FORMS.values(), ids=PRICE_FORMS)
def test_prices(form, separator):
    assert_returns(read(PRICES.map(form).to_csv(sep=separator)), PRICE_RETURNS)


@pytest.mark.parametrize("form", RETURN_FORMS.values(), ids=RETURN_FORMS)
def test_returns(form):
    assert_returns(read(RETURNS.map(form).to_csv(sep=";")), RETURNS)


def test_one_column_with_decimal_commas():
    assert_returns(read(RETURNS["ash"].to_csv(index=False, sep=";", decimal=",")), RETURNS["ash"], dated=False)


@pytest.mark.parametrize("placeholder", ["", " ", ".", "-", "—", "null", "N/A", "None", "#DIV/0!", "-99.99"])
def test_placeholders(placeholder):
    frame = RETURNS.copy()
    frame.iloc[[0, 7], 1] = np.nan
    assert_returns(read(frame.to_csv(na_rep=placeholder)), frame)


def test_a_mark_that_may_be_either_is_asked_about():
    text = "date;close\n2023-01-02;998\n2023-01-03;1,002\n2023-01-04;999\n"
    assert set(asked(text, "decimal").choices.values()) == {".", ","}
    assert read(text, decimal=".").returns.iloc[0, 0] == pytest.approx(4 / 998)
    asked(text.replace(",", "."), "decimal")


def test_marks_or_percent_signs_that_change_within_a_column():
    with pytest.raises(ValueError, match="“0,5” in line 82"):
        read(RETURNS.to_csv(sep=";") + "2024-01-02;0,5;0;0\n")
    with pytest.raises(ValueError, match="“1%” in line 82"):
        read(RETURNS.to_csv() + "2024-01-02,1%,0,0\n")
