"""Workbooks, Parquet, saved results, sources and limits."""

import gzip
import inspect
import subprocess
import sys
import zipfile
from io import BytesIO, StringIO

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cv_engine import (
    CombinatorialPurgedCV,
    audit_splits,
    moving_average_rules,
    read_table,
    save_run,
    select_best,
    split_table,
)
from cv_engine.reading import MAX_BYTES, MAX_ROWS, MAX_SERIES, OPTIONS
from tests.reading.samples import BARS, PRICE_RETURNS, RETURNS, asked, assert_returns, read

CV = CombinatorialPurgedCV(4, 2, horizon=1, lookback=1)


def workbook(start=0, **sheets):
    file = BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, startrow=start, startcol=start)
    return file.getvalue()


@pytest.mark.parametrize("start", [0, 3])
def test_a_workbook(start):
    table = read(workbook(start, data=RETURNS))
    assert table.sheets == ("data",)
    assert_returns(table, RETURNS)


@pytest.mark.parametrize(("shown", "scale"), [("0.00%", 1), ("0.0%;[Red]-0.0%", 1), ('0.00"%"', 100), ("0.00", 100)])
@pytest.mark.parametrize("options", [{}, {"percent": True}])
def test_percent_cells_are_divided_once(shown, scale, options):
    wild = 6 * RETURNS[["ash"]].add_suffix(" (%)")
    book, file = openpyxl.load_workbook(BytesIO(workbook(2, notes=pd.DataFrame(), data=wild * scale))), BytesIO()
    for cell in book["data"]["D"][3:]:
        cell.number_format = shown
    book.save(file)
    assert_returns(read(file.getvalue(), **options), wild)


@pytest.mark.parametrize("dates", [True, False])
def test_a_sheet_whose_early_values_lie_far_to_the_right(dates):
    frame = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (150, 25))).add_prefix("v")
    frame.iloc[:120, :22] = np.nan
    frame.index = pd.bdate_range("2020", periods=150) if dates else frame.index
    assert_returns(read(workbook(notes=pd.DataFrame({"about": ["made in", 2023]}), data=frame)), frame)


def test_merged_header_cells():
    table = read(workbook(data=pd.concat({"x": BARS, "y": BARS}, axis=1)))
    assert table.columns == ("x/close", "y/close")


@pytest.mark.parametrize("start", [0, 3])
def test_a_panel_with_merged_dates(start):
    assert_returns(read(workbook(start, data=RETURNS.stack().to_frame("return"))), RETURNS)


def test_stored_numbers_beside_text_with_decimal_commas():
    mixed = pd.Series([1.125, "1,25", 1.375, "1,5"], BARS.index[:4], name="close")
    assert_returns(read(workbook(data=mixed)), pd.Series([1.125, 1.25, 1.375, 1.5], mixed.index).pct_change()[1:])


def test_sheets():
    notes = pd.DataFrame({"about": ["made by us", 2023]})
    assert_returns(read(workbook(notes=notes, data=RETURNS)), RETURNS)
    two = workbook(notes=notes, returns=RETURNS, bars=BARS)
    assert list(asked(two, "sheet").choices) == ["returns", "bars", "notes"]
    assert_returns(read(two, sheet="bars"), PRICE_RETURNS["ash"])
    asked(two, "sheet", sheet="other")


@pytest.mark.parametrize(
    "frame",
    [
        RETURNS,
        RETURNS.reset_index(),
        RETURNS.tz_localize("Asia/Tokyo"),
        RETURNS.to_period("D"),
        RETURNS.set_axis(RETURNS.index.date),
        RETURNS.astype("Float64"),
        RETURNS.set_axis(pd.MultiIndex.from_tuples([("a", "x"), ("a", "y"), ("b", "x")]), axis=1),
        RETURNS.stack().to_frame("return"),
    ],
)
def test_parquet(frame):
    assert_returns(read(frame.to_parquet()), RETURNS)


@pytest.mark.parametrize("scale", [1e-9, 1, 5])
@pytest.mark.parametrize("index", [RETURNS.index, pd.RangeIndex(80), pd.RangeIndex(45_000, 45_080)])
def test_saved_paths_load_back_exactly(tmp_path, index, scale):
    paths = select_best(pd.DataFrame(np.random.default_rng(0).normal(0, 0.01 * scale, (80, 5)), index), CV)
    paths.to_csv(tmp_path / "paths.csv")
    table = read_table(tmp_path / "paths.csv")
    assert table.returns is table.paths.returns
    assert (table.kind, table.periods_per_year) == ("returns", paths.periods_per_year)
    assert np.array_equal(table.returns, paths.returns)
    assert list(table.returns.index) == list(index)
    assert np.array_equal(table.paths.path_table, paths.path_table)


def test_results_keep_only_the_test_rows():
    splits = split_table(CV, RETURNS)
    results = splits.assign(Return=RETURNS["ash"][splits["date"]].to_numpy())
    for frame in results, results.assign(Return=100 * results["Return"].where(results["role"] == "test")):
        table = read(frame)
        assert_returns(table, RETURNS[["ash"] * 3])
        assert (table.splits["role"] == splits["role"].astype(str)).all()
    with pytest.raises(ValueError, match="Split 0 has no return on 2023-01-03"):
        read(results.drop(index=1))


def test_a_file_from_the_first_release_opens_whole():
    text = "split,date,return,path\n" + "".join(
        f"{split},2023-01-0{day},{value},{path}\n"
        for path, (splits, values) in enumerate([((0, 0, 1), (0.01, -0.02, 0.005)), ((1, 2, 2), (0.0, 0.004, -0.003))])
        for day, split, value in zip((2, 3, 4), splits, values, strict=True)
    )
    paths = read(text).paths
    assert list(paths.returns.index) == list(RETURNS.index[:3])
    assert paths.returns.to_numpy().T.tolist() == [[0.01, -0.02, 0.005], [0.0, 0.004, -0.003]]
    assert paths.path_table.tolist() == [[0, 0, 1], [1, 2, 2]]


def test_saved_paths_in_percent():
    paths = select_best(RETURNS, CV)
    rows = paths.to_frame()
    assert_returns(read(rows.assign(**{"return": 100 * rows["return"]}).to_csv(index=False)), paths.returns)


@pytest.mark.parametrize("frame", [RETURNS, RETURNS.reset_index(drop=True)], ids=["dates", "row numbers"])
def test_a_table_of_splits_can_be_audited(frame):
    table = read(split_table(CV, frame).to_csv(index=False))
    assert table.returns.shape == (80, 0) and list(table.returns.index) == list(frame.index)
    assert repr(table).startswith("Table of 6 splits")
    for horizon in 1, 3:
        found, expected = (audit_splits(cv, table.returns, horizon=horizon, lookback=1) for cv in (table.splits, CV))
        assert found["label_overlap"].tolist() == expected["label_overlap"].tolist()
        assert found["label_overlap"].any() == (horizon > 1)


def test_a_saved_run(tmp_path):
    variants = moving_average_rules(RETURNS["ash"], lookback=10).net(5)
    paths = select_best(variants, CV)
    save_run(tmp_path / "both.zip", paths=paths, variants=variants, benchmark=RETURNS["ash"])
    table = read_table(tmp_path / "both.zip")
    assert_returns(table, variants)
    assert np.array_equal(table.paths.returns, paths.returns)
    assert table.benchmark.name == "ash" and len(table.parameters) == variants.shape[1]
    save_run(tmp_path / "paths.zip", paths=paths)
    table = read_table(tmp_path / "paths.zip", periods_per_year=12)
    assert_returns(table, paths.returns)
    assert table.periods_per_year == table.paths.periods_per_year == 12


def test_the_options_are_the_keywords():
    assert list(inspect.signature(read_table).parameters)[1:] == list(OPTIONS)


def test_one_series_too_many(monkeypatch):
    monkeypatch.setattr("cv_engine.reading.files.limits.MAX_SERIES", 2)
    assert read(RETURNS, benchmark="ash").returns.shape[1] == 2
    for frame in RETURNS, RETURNS.stack().rename("return"):
        with pytest.raises(ValueError, match="limit of 2"):
            read(frame)


def test_bad_sources(tmp_path):
    for source, message in (tmp_path / "none.csv", "none.csv"), (tmp_path, "no table"), (StringIO("a"), "'rb'"):
        with pytest.raises(ValueError, match=message):
            read_table(source)
    with pytest.raises(ValueError, match="must be a path"):
        read_table(RETURNS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "empty"),
        (b"date,close\n", "No rows"),
        (b"date,close\n2023-01-02,1\n", "fewer than two"),
        (b"<!DOCTYPE html><p>1,2", "HTML"),
        (b"\x89PNG\r\n\x1a\n" + bytes(200), "not a table"),
        (gzip.compress(b"a\n1\n2\n"), "Unpack"),
        (workbook(data=RETURNS)[:2000], "damaged"),
        (RETURNS.to_parquet()[:2000], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_hold_no_table(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    "option",
    [
        *({"kind": "levels"}, {"columns": []}, {"percent": "yes"}, {"periods_per_year": 0}, {"decimal": ";"}),
        {"capital": -1},
        {"roles": ["ash"]},
        {"units": {"ash": "feet"}},
        {"subject": "both"},
        {"benchmark": RETURNS["ash"]},
    ],
)
def test_bad_options(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        read(RETURNS, **option)


def test_too_many_bytes_rows_or_columns(tmp_path):
    with open(tmp_path / "sparse.csv", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit"):
        read_table(tmp_path / "sparse.csv")
    for text in "1\n" * (MAX_ROWS + 2), ("1," * 2 * MAX_SERIES + "1\n") * 3:
        with pytest.raises(ValueError, match="limit"):
            read(text)


def test_small_files_that_unpack_to_something_huge(monkeypatch):
    book, corner = openpyxl.Workbook(), BytesIO()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(corner)
    sparse = pd.DataFrame(
        {"date": pd.date_range("1990", periods=20_000), "ticker": np.arange(20_000) // 2, "close": 1.5}
    )
    for content in corner.getvalue(), pd.DataFrame({"a": np.zeros(MAX_ROWS + 1)}).to_parquet(), sparse:
        with pytest.raises(ValueError, match="limit"):
            read(content)

    monkeypatch.setattr("cv_engine.reading.files.limits.MAX_BYTES", 10**6)
    padded = BytesIO(workbook(data=RETURNS))
    with zipfile.ZipFile(padded, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 10**6)
    repeated = BytesIO()
    with zipfile.ZipFile(repeated, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 1000}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", "<sheetData>" + '<c t="s"><v>0</v></c>' * 2000)
    for content in padded.getvalue(), repeated.getvalue(), pd.DataFrame({"a": ["x" * 1000] * 2000}).to_parquet():
        with pytest.raises(ValueError, match="Unpacked"):
            read(content)


def test_importing_the_engine_loads_no_file_libraries():
    code = "import sys, cv_engine; sys.exit(bool({'chardet', 'python_calamine'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
