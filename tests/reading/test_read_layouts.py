"""Encodings, separators, headers and footers: the same table, however it was saved."""

import csv

import numpy as np
import pandas as pd
import pytest

from tests.reading.samples import PRICE_RETURNS, PRICES, RETURNS, assert_returns, noted, read, with_line

CLEAN = RETURNS.to_csv()
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8-sig", ["动量", "Société", "c"]),
        ("utf-16", ["动量", "Société", "c"]),
        ("gbk", ["动量策略组合", "均值回归策略", "市场中性策略"]),
        ("gbk", ["策略", "b", "c"]),
        ("cp1252", ["Société Générale", "Crédit à côté", "Hermès"]),
    ],
)
def test_encodings(encoding, names):
    table = read(RETURNS.set_axis(names, axis=1).to_csv().encode(encoding))
    assert list(table.returns) == names
    assert_returns(table, RETURNS)


@pytest.mark.parametrize("form", ["£{:,.2f}", "{:.2f} €"])
def test_currency_signs_from_western_windows(form):
    assert_returns(read(PRICES.map(form.format).to_csv().encode("cp1252")), PRICE_RETURNS)


def test_a_character_far_below_a_plain_start_is_decoded():
    table = read("a\n" + "0.01\n-0.02\n" * 30_000 + "−0.03\n")
    assert table.returns.iloc[-1, 0] == -0.03


SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": RETURNS.reset_index().to_string(index=False),
    "space after each comma": RETURNS.to_csv(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "tabs in the header only": HEADER.replace(",", "\t") + "\n" + BODY,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no final newline": CLEAN.strip(),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on the rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator on the header only": HEADER + ",\n" + BODY,
    "title": "Backtest of three rules, 2023\n\n" + CLEAN,
    "title touching the header": "Backtest,,,\n" + CLEAN,
    "details": "Capital,10000\nStart,2023-01-02\n2024-05-01,export\n" + CLEAN,
    "padded details": "Capital,10000,,\nStart,2023-01-02,,\n,,,\n" + CLEAN,
    "long preamble": "# a comment, of some length\n" * 150 + CLEAN,
    "blank line under the header": with_line(CLEAN, 2, ""),
    "units": with_line(CLEAN, 2, ",-,-,-"),
    "group names": "Details,Values,,\n" + CLEAN,
    "empty rows": with_line(with_line(CLEAN, 9, ""), 20, ",,,") + ",,,\n \n",
    "comment among the rows": with_line(CLEAN, 9, "# holiday"),
    "header again": with_line(CLEAN, 40, HEADER),
    "footer": CLEAN + "\nSource: our desk, 2023\nAll rights reserved\n",
    "total": CLEAN + "Total,0.1,0.2,0.3\n",
    "total without a label": CLEAN + ",0.1,0.2,0.3\n",
    "subtotal": with_line(CLEAN, 24, "Subtotal,0.1,0.2,0.3"),
    "summary": CLEAN + "\nSharpe,1.1,0.2,0.3\nWorst 5 days,-0.1,-0.1,-0.1\n",
    "second table, same header": CLEAN + "\nEqual weights\n" + (RETURNS * 2).to_csv(),
    "second table, other width": CLEAN + "\nyear,return\n2022,0.1\n2023,0.2\n",
    "row counter": RETURNS.reset_index().to_csv(),
    "two row counters": RETURNS.reset_index().reset_index(names="Unnamed: 0").to_csv(),
    "row names without a header cell": RETURNS.to_csv(index_label=False),
    "quoted and set apart by spaces": '"date" "ash" "birch" "cedar"\n'
    + RETURNS.reset_index()
    .set_axis(map(str, range(1, 81)))
    .to_csv(sep=" ", header=False, quoting=csv.QUOTE_NONNUMERIC),
    "quoted dates as row names": RETURNS.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "words in a column that is not used": RETURNS.assign(turnover=["closed"] * 9 + [0.1] * 71)
    .iloc[:, [3, 0, 1, 2]]
    .to_csv(),
    "dates last": RETURNS.assign(date=RETURNS.index).to_csv(index=False),
    "remarks": RETURNS.assign(remark=['two\nlines, "quoted"'] + [""] * 79).to_csv(),
    "newest first": RETURNS[::-1].to_csv(),
    "shuffled": RETURNS.sample(frac=1, random_state=0).to_csv(),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_same_as_the_clean_file(text):
    table = read(text)
    assert list(table.returns) == list(RETURNS)
    assert_returns(table, RETURNS)


def test_rows_left_out_are_noted():
    assert noted(read(SAME["total"]), "line 82")
    assert noted(read(SAME["second table, same header"]), "second table")


def test_no_header():
    table = read(BODY)
    assert table.columns == ("Column 2", "Column 3", "Column 4")
    assert_returns(table, RETURNS)
    assert_returns(read(RETURNS.to_csv(header=False, index=False)), RETURNS, dated=False)
    assert_returns(read(RETURNS["ash"].to_csv(header=False, index=False)), RETURNS["ash"], dated=False)


def test_a_first_row_of_round_prices_is_no_header():
    curves = (
        (100 * PRICES / PRICES.iloc[0]).to_csv(header=False, index=False).replace("100.0,100.0,100.0", "100,100,100")
    )
    assert_returns(read(curves), PRICE_RETURNS, dated=False)


COLUMNS = {
    "0, 1, 2": ([0, 1, 2], ["0", "1", "2"]),
    "windows": ([5, 10, 20], ["5", "10", "20"]),
    "thresholds": ([0.5, 1.0, 1.5], ["0.5", "1.0", "1.5"]),
    "a name among numbers": (["hold", 10, 20], ["hold", "10", "20"]),
    "two levels": (pd.MultiIndex.from_tuples([(5, 20), (5, 50), (10, 50)]), ["5/20", "5/50", "10/50"]),
    "named levels": (
        pd.MultiIndex.from_tuples([("sma", 5), ("sma", 10), ("ema", 5)], names=["rule", "window"]),
        ["sma/5", "sma/10", "ema/5"],
    ),
    "tuples": (pd.Index([(5, 20), (5, 50), (10, 50)], tupleize_cols=False), ["(5, 20)", "(5, 50)", "(10, 50)"]),
    "repeated": (["a", "a", "a"], ["a", "a (2)", "a (3)"]),
    "markup": (["**a**", "<b>b</b>", "=1+1"], ["**a**", "<b>b</b>", "=1+1"]),
}


@pytest.mark.parametrize("warm_up", [0, 1, 30])
@pytest.mark.parametrize("index", ["dates", "unnamed dates", "row numbers", "none"])
@pytest.mark.parametrize(("columns", "names"), COLUMNS.values(), ids=COLUMNS)
def test_what_pandas_writes(columns, names, index, warm_up):
    frame = RETURNS.set_axis(columns, axis=1)
    frame.iloc[:warm_up] = frame.iloc[: 2 * warm_up, 0] = np.nan
    saved = {"unnamed dates": frame.rename_axis(None), "row numbers": frame.reset_index(drop=True)}.get(index, frame)
    table = read(saved.to_csv(index=index != "none"))
    assert list(table.returns) == names
    assert_returns(table, frame.iloc[warm_up:], dated="dates" in index)


@pytest.mark.parametrize("warm_up", [0, 5])
@pytest.mark.parametrize("index", [True, False])
def test_an_unnamed_series(index, warm_up):
    series = RETURNS["ash"].rename(None).reset_index(drop=True)
    series[:warm_up] = np.nan
    table = read(series.to_csv(index=index))
    assert table.columns == ("0",)
    assert_returns(table, series[warm_up:], dated=False)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("names", [range(40), [f"v{n}" for n in range(40)]])
def test_warm_ups_longer_than_the_head_and_only_in_the_first_columns(index, names):
    frame = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (700, 40)), columns=names)
    frame.iloc[:500, :30] = np.nan
    table = read(frame.to_csv(index=index))
    assert list(table.returns) == [str(name) for name in names]
    assert_returns(table, frame, dated=False)


def test_rows_may_omit_the_cells_of_a_series_that_has_ended():
    frame = RETURNS.copy()
    frame.iloc[10:, 2] = np.nan
    assert_returns(read(frame.to_csv().replace(",\n", "\n")), frame)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2022-12-30,0.1,0.2", "Line 9 has 3 cells"),
        ("2022-12-30,0.1,0.2,0,3", "Line 9 has 5 cells"),
        ('2022-12-30,0.1,0.2,"0.3', "Line 9 opens a quotation mark"),
        ('2022-12-30,"0.1,0.2,0.3', "opens a quotation mark"),
        ("2022-12-30,0.1,about 2,0.3", "“birch” has “about 2” in line 9"),
        ("2022-12-30,0.1,inf,0.3", "“birch” has “inf” in line 9"),
        ("2022-02-30,0.1,0.2,0.3", "“2022-02-30” in line 9"),
        (",0.1,0.2,0.3", "no date in line 9"),
        ("x,y,z,w", "Line 9 has “x”"),
    ],
)
def test_a_bad_row_is_named_and_never_dropped(line, message):
    with pytest.raises(ValueError, match=message):
        read(with_line(CLEAN, 9, line))


def test_a_bad_first_row_is_no_header():
    with pytest.raises(ValueError, match="“about 2” in line 2"):
        read(with_line(RETURNS["ash"].to_csv(), 2, "2022-12-30,about 2"))


def test_unquoted_decimal_commas_among_commas():
    with pytest.raises(ValueError, match="put quotes around"):
        read(PRICES["ash"].to_csv().replace(".", ","))


def test_dates_across_the_top():
    with pytest.raises(ValueError, match="Transpose"):
        read(RETURNS.T)


def test_a_wide_table_reads_alike_with_and_without_a_footer():
    returns = pd.DataFrame(
        np.random.default_rng(0).normal(0, 0.01, (40, 150)), pd.bdate_range("2020-01-01", periods=40)
    )
    text = returns.add_prefix("v").to_csv()
    for each in text, text + "Source: a backtest\n":
        assert np.array_equal(read(each).returns, returns)
