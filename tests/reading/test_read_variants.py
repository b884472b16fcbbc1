"""Several files as variants, and the parameters that variants' names spell out."""

import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from cv_engine import Ambiguity, read_table
from cv_engine.reading import parse_parameters
from tests.reading.samples import BARS, DAYS, PRICE_RETURNS, PRICES, RETURNS, assert_returns, noted, read

NAMES = ["ma_05", "ma_10", "ma_20"]
ACCOUNTS = [PRICES[name].to_frame("equity").assign(cash=5.5).to_csv() for name in PRICES]


def opened(files):
    found = [BytesIO(text.encode()) for text in files.values()]
    for file, name in zip(found, files, strict=True):
        file.name = name
    return found


def zipped(files):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return file


@pytest.mark.parametrize("pattern", ["{}.csv", "sweep/{}/portfolio.csv"])
def test_a_folder_a_zip_and_a_list_hold_one_variant_a_file(tmp_path, pattern):
    files = {pattern.format(name): text for name, text in zip(NAMES, ACCOUNTS, strict=True)}
    litter = {"README.txt": "hello", "settings.json": "{}", "__MACOSX/._a.csv": "x", "ma_05_trades.csv": "no table"}
    for name, text in (files | litter).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for source in tmp_path, zipped(files | litter), opened(files), [tmp_path / name for name in files]:
        table = read_table(source)
        assert list(table.returns) == NAMES
        assert table.parameters.iloc[:, 0].tolist() == [5, 10, 20]
        assert_returns(table, PRICE_RETURNS)
    assert noted(read_table(tmp_path), "ma_05_trades.csv")


def test_files_with_the_same_name_are_all_kept():
    assert_returns(read_table([file for text in ACCOUNTS for file in opened({"run.csv": text})]), PRICE_RETURNS)


def test_a_file_can_be_the_benchmark():
    files = {"a.csv": ACCOUNTS[0], "b.csv": ACCOUNTS[1]}
    for name, text, options in (
        ("benchmark", ACCOUNTS[2], {}),
        ("c", ACCOUNTS[2], {"benchmark": "c"}),
        ("prices", PRICES["cedar"].rename("close").to_csv(), {}),
    ):
        table = read_table(opened(files | {f"{name}.csv": text}), **options)
        assert (list(table.returns), table.benchmark.name) == (["a", "b"], name)
        np.testing.assert_allclose(table.benchmark, PRICE_RETURNS["cedar"])


def test_a_ticker_can_be_the_benchmark():
    table = read(RETURNS.rename_axis(columns="ticker").stack().rename("return"), benchmark="birch")
    assert (list(table.returns), table.benchmark.name) == (["ash", "cedar"], "birch")


def test_bars_in_several_files_are_markets():
    assert read_table(opened({"a.csv": BARS.to_csv(), "b.csv": BARS.to_csv()})).subject == "market"


def test_one_answer_settles_the_files_in_doubt_and_no_others():
    totals = (1 + RETURNS).cumprod() - 1
    files = {"a.csv": RETURNS["ash"].to_csv(), "b.csv": totals["birch"].to_csv(), "c.csv": totals["cedar"].to_csv()}
    with pytest.raises(Ambiguity, match=r"b\.csv") as asked:
        read_table(opened(files))
    assert_returns(read_table(opened(files), units=next(iter(asked.value.choices.values()))), RETURNS)


def test_a_variant_earns_nothing_outside_its_trades():
    def trades(days):
        return pd.DataFrame({"exit": DAYS[days], "pnl": [10, -20, 30, 5]}).to_csv(index=False)

    table = read_table(opened({"a.csv": trades([0, 7, 9, 30]), "b.csv": trades([20, 22, 40, 79])}), capital=1000)
    assert table.returns.shape == (80, 2) and table.returns.notna().all(axis=None)
    assert (1 + table.returns).prod().tolist() == pytest.approx([1.025, 1.025])


@pytest.mark.parametrize(
    ("text", "message"),
    [("some words", r"“b\.csv”: No rows"), ("equity\n1\n2\n3", "no dates in “b”"), ('{"a": 1}', "Export the equity")],
)
def test_a_bad_file_is_named_and_never_skipped(text, message):
    with pytest.raises(ValueError, match=message):
        read_table(opened({"a.csv": ACCOUNTS[0], "b.csv": text}))


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 5000), ("MAX_SERIES", 2), ("MAX_ROWS", 100)])
def test_the_limits_hold_for_the_files_together(monkeypatch, limit, value):
    files = {
        f"{year}.csv": PRICES["ash"].set_axis(pd.bdate_range(str(year), periods=80)).to_csv(float_format="%.9f")
        for year in (2020, 2021, 2022)
    }
    monkeypatch.setattr(f"cv_engine.reading.files.limits.{limit}", value)
    assert read_table(opened(files)[0]).returns.shape == (79, 1)
    for source in opened(files), zipped(files):
        with pytest.raises(ValueError, match="limit"):
            read_table(source)


GRID = [(5, 20), (5, 50), (10, 50)]


@pytest.mark.parametrize(
    ("pattern", "titles"),
    [
        *((form, ["fast", "slow"]) for form in ("fast={}, slow={}", "fast={}_slow={}", "SMA(fast={},slow={})")),
        *((form, ["fast", "slow"]) for form in ("fast{}_slow{}", "fast_{}_slow_{}", "{{'fast': {}, 'slow': {}}}")),
        *((form, ["parameter 1", "parameter 2"]) for form in ("ma_{}_{}", "MA {}/{}", "({}, {})", "ma-{}-{}")),
    ],
)
def test_parameters_in_names(pattern, titles):
    names = [pattern.format(*pair) for pair in GRID]
    expected = pd.DataFrame(GRID, names, titles)
    pd.testing.assert_frame_equal(read(RETURNS.set_axis(names, axis=1)).parameters, expected)


def test_parameters_in_header_rows_and_in_a_panels_labels():
    frame = RETURNS.set_axis(pd.MultiIndex.from_tuples(GRID, names=["fast", "slow"]), axis=1)
    for content in frame, frame.to_parquet(), frame.stack(["fast", "slow"], future_stack=True).rename("return"):
        assert read(content).parameters.to_dict("list") == {"fast": [5, 5, 10], "slow": [20, 50, 50]}


def test_parameters_may_be_words_or_negative():
    found = parse_parameters(["z=-1.5, kernel=rbf", "z=1e-05, kernel=linear"])
    assert found.to_dict("list") == {"z": [-1.5, 1e-5], "kernel": ["rbf", "linear"]}


@pytest.mark.parametrize(
    "names", [["USD", "JPY"], ["v1", "v2", "v3"], ["000001", "600000"], ["沪深300", "中证500"], []]
)
def test_names_that_describe_no_sweep(names):
    assert parse_parameters(names) is None


def test_an_index_beside_a_sweep_is_its_benchmark():
    table = read(RETURNS.set_axis(["ma_10", "ma_20", "S&P 500"], axis=1))
    assert (table.columns, table.benchmark.name) == (("ma_10", "ma_20"), "S&P 500")


def test_a_title_is_no_part_of_the_first_parameter():
    assert list(parse_parameters([f"Dual crossover fast={n}, slow={9 * n}" for n in (5, 6)])) == ["fast", "slow"]
    names = [f"fast window={n}, slow window={9 * n}" for n in (5, 6)]
    assert list(parse_parameters(names)) == ["fast window", "slow window"]
