"""A backtester's folder holds more than results, and a benchmark is not always called one."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from cv_engine import InputError, read_table
from tests.reading.samples import BARS, DAYS, PRICE_RETURNS, PRICES, RETURNS, assert_returns, noted, read
from tests.reading.test_read_variants import opened

EQUITY, INDEX = PRICES["ash"].rename("equity"), PRICES["cedar"]
ORDERS = pd.DataFrame({"side": ["Buy", "Sell"] * 40, "quantity": 100, "price": PRICES["birch"], "value": INDEX})
SUMMARY = pd.DataFrame({"fast": range(5, 85), "total_return": RETURNS["ash"].to_numpy(), "sharpe": INDEX.to_numpy()})
TRADES = pd.DataFrame({"entry_time": DAYS[0:70:7], "exit_time": DAYS[[2, 9, 20, 22, 33, 36, 47, 50, 61, 70]]})
TRADES["profit"] = [50.0, -20.0, 35.0, 10.0, -45.0, 80.0, -15.0, 25.0, -30.0, 60.0]


def total(returns):
    return (1 + returns).prod() - 1


def workbook(sheets, **how):
    file = BytesIO()
    with pd.ExcelWriter(file) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, **how)
    return file.getvalue()


@pytest.mark.parametrize(("frame", "message"), [(ORDERS, "marks the rows as orders"), (SUMMARY, "sum up whole runs")])
def test_orders_and_summaries_are_refused_alone_and_left_out_of_a_folder(frame, message):
    with pytest.raises(InputError, match=f"{message}.*Export"):
        read(frame)
    table = read_table(opened({"a.csv": EQUITY.to_csv(), "b.csv": frame.to_csv(), "todo.txt": "Add costs.\n"}))
    assert_returns(table, PRICE_RETURNS["ash"])
    assert noted(table, "“b.csv”, “todo.txt”")


def test_strategies_named_after_statistics_can_be_chosen():
    frame = RETURNS.set_axis(["sharpe", "sortino", "calmar"], axis=1)
    assert_returns(read(frame), frame)
    assert_returns(read(frame.to_csv(index=False), columns=list(frame)), frame, dated=False)


def test_a_run_saved_in_several_files_is_one_variant():
    files = {}
    for name in PRICES:
        files[f"{name}/returns.csv"] = RETURNS[name].rename("return").to_csv()
        files[f"{name}/portfolio.csv"] = PRICES[name].rename("total_value").to_csv()
        files[f"{name}/positions_weight.csv"] = RETURNS.abs().to_csv()
        files[f"{name}/trades_all.csv"] = TRADES.to_csv()
    table = read_table(opened(files))
    assert list(table.returns) == list(PRICES)
    assert_returns(table, PRICE_RETURNS)


def test_numbered_copies_of_a_name_are_left_out_like_the_first():
    files = {"equity.csv": EQUITY.to_csv(), "summary.csv": "no table", "summary (2).csv": "no table"}
    assert_returns(read_table(opened(files)), PRICE_RETURNS["ash"])


@pytest.mark.parametrize("market", ["birch", "cedar"])
def test_files_with_different_benchmarks_are_named(market):
    files = {"a.csv": EQUITY.to_frame().assign(close=INDEX), "b.csv": EQUITY.to_frame().assign(close=PRICES[market])}
    table = read_table(opened({name: frame.to_csv() for name, frame in files.items()}))
    assert noted(table, "not the one in “b”") == (market == "birch")


def test_variants_with_equal_returns_all_count():
    table = read_table(opened({f"equity_{window}.csv": EQUITY.to_csv() for window in (10, 11, 12)}))
    assert table.returns.shape[1] == 3


@pytest.mark.parametrize("market", [BARS, INDEX.rename("value")])
def test_trades_beside_a_market_are_the_strategy(market):
    table = read_table(opened({"my_trades.csv": TRADES.to_csv(), "SPY.csv": market.to_csv()}), capital=1000)
    assert (list(table.returns), table.benchmark.name) == (["my_trades"], "SPY")
    assert total(table.returns["my_trades"]) == pytest.approx(0.15)


@pytest.mark.parametrize("label", ["Column", "run_id"])
def test_the_trades_of_a_sweep_are_not_added_up(label):
    sweep = pd.concat([TRADES.assign(**{label: "(5, 50)"}), TRADES.assign(**{label: "(9, 50)"}, profit=-TRADES.profit)])
    np.testing.assert_allclose(total(read(sweep.to_csv(index=False), capital=1000).returns), [0.15, -0.15])


@pytest.mark.parametrize(
    ("own", "market"),
    [
        ("momentum", "SPY"),
        ("my_model", "S&P 500 TR"),
        ("Portfolio", "MSCI World"),
        ("Portfolio", "Russell 2000"),
        ("strategy_return", "stock_return"),
        ("策略净值", "000300.SH"),
        ("复权单位净值", "沪深300(000300.SH)"),
    ],
)
def test_an_index_beside_a_strategy_is_its_benchmark(own, market):
    table = read((RETURNS if "return" in own else PRICES)[["ash", "cedar"]].set_axis([own, market], axis=1))
    assert (list(table.returns), table.benchmark.name) == ([own], market)


@pytest.mark.parametrize("names", [["AAPL", "MSFT", "SPY"], ["DAX", "Nikkei 225", "Gold"], ["us", "world", "eafe"]])
def test_a_list_of_markets_has_no_benchmark(names):
    assert list(read(PRICES.set_axis(names, axis=1)).returns) == names


def test_a_ticker_is_the_benchmark_of_an_account_that_moves_with_it():
    account = (1e5 * (1 + RETURNS["ash"] * np.repeat([1, 0, 1, 1], 20)).cumprod()).to_frame("equity")
    assert read(account.assign(AAPL=PRICES["ash"], VIX=PRICES["birch"])).benchmark.name == "AAPL"
    assert read(account.assign(VIX=PRICES["birch"])).benchmark is None


def test_an_account_drawn_as_candles_is_one_strategy():
    table = read(BARS.drop(columns="volume").add_prefix("Equity "))
    assert table.subject == "strategy"
    assert_returns(table, PRICE_RETURNS["ash"])


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(("name", "amount"), [("deposit", 500), ("withdrawals", -150), ("total_contributions", 500)])
def test_money_paid_in_or_out_is_no_gain_or_loss(name, amount, newest_first):
    flows, values = pd.Series(np.where(np.arange(80) % 20 == 10, amount, 0), DAYS), [1000.0]
    for gain, flow in zip(RETURNS["ash"].iloc[1:], flows.iloc[1:], strict=True):
        values.append(values[-1] * (1 + gain) + flow)
    frame = pd.DataFrame({"equity": values, name: flows.cumsum() if "total" in name else flows.abs()}, DAYS)
    assert_returns(read(frame[::-1] if newest_first else frame), RETURNS["ash"].iloc[1:])
    assert_returns(read(frame.assign(equity=EQUITY)), PRICE_RETURNS["ash"])


def test_a_choice_that_splits_cannot_follow_is_refused():
    with pytest.raises(InputError, match="Leave out the choice of benchmark"):
        read(RETURNS.rename(columns={"ash": "return"}).assign(split=0), benchmark="birch")


def test_summary_sheets_are_passed_over():
    summary = pd.DataFrame(RETURNS.to_numpy()[:12], [f"Ratio {letter}" for letter in "abcdefghijkl"])
    table = read(workbook({"Performance": summary, "Risk": summary, "Curve": EQUITY}))
    assert_returns(table, PRICE_RETURNS["ash"])


def test_a_statement_is_read_from_the_table_that_has_its_results():
    deals = ORDERS.drop(columns="value").assign(balance=EQUITY)
    rows = [["Report"], ["Leverage:", 100], []]
    for title, frame in ("Orders", ORDERS.reset_index()), ("Deals", deals.reset_index()):
        rows += [[title], list(frame), *frame.to_numpy().tolist(), []]
    sheet = pd.DataFrame([row + [None] * (5 - len(row)) for row in rows])
    assert_returns(read(workbook({"Report": sheet}, header=False, index=False)), PRICE_RETURNS["ash"])


def test_a_panels_names_are_searched_for_parameters():
    def parameters(names):
        return read(RETURNS.set_axis(names, axis=1).rename_axis(columns="strategy").stack().rename("return")).parameters

    assert parameters(["ma_5_50", "ma_9_50", "ma_9_90"]).to_numpy().tolist() == [[5, 50], [9, 50], [9, 90]]
    assert parameters(["ash", "birch", "cedar"]) is None


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["Training", "gap", "Testing"], ["train", "unused", "test"]),
        (["in-sample", "purge", "validation"], ["train", "purged", "test"]),
        (["train", "validation", "test"], ["train", "train", "test"]),
    ],
)
def test_the_roles_of_a_split_table_in_other_words(written, meant):
    frame = pd.DataFrame({"fold": 1, "role": np.repeat(written, [40, 20, 20])}, DAYS)
    assert read(frame).splits["role"].tolist() == np.repeat(meant, [40, 20, 20]).tolist()
    with pytest.raises(InputError, match="“trian” in line 2"):
        read(frame.replace(written[0], "trian"))
