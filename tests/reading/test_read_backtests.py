"""One account, written the ways that backtesters write it, gives one series of returns."""

import numpy as np
import pandas as pd
import pytest

from cv_engine.reading import UNITS
from tests.reading.samples import asked, assert_returns, noted, read, with_line

RNG = np.random.default_rng(3)
DAYS = pd.bdate_range("2022-01-03", periods=300, name="date")
CAPITAL = 100_000.0
MARKET = pd.Series(RNG.normal(4e-4, 0.012, 300), DAYS).mask(DAYS[0] == DAYS, 0)
HELD = pd.Series(np.repeat(RNG.integers(0, 2, 30), 10), DAYS)
GAINS = HELD * MARKET
EQUITY, CLOSE = CAPITAL * (1 + GAINS).cumprod(), 50 * (1 + MARKET).cumprod()
TOTAL, PROFIT = EQUITY / CAPITAL - 1, EQUITY.diff().fillna(0)
CASH, DRAWDOWN = EQUITY * (1 - 0.95 * HELD), EQUITY / EQUITY.cummax() - 1
NOISE = pd.Series(RNG.normal(size=300), DAYS)
BAR = {"Open": CLOSE.shift().bfill(), "High": CLOSE * 1.05, "Low": CLOSE * 0.95, "Close": CLOSE, "Volume": 1000 + HELD}


def assert_same(found, expected):
    """A first row of 0 is the start of a curve, and may or may not count as a return."""
    assert len(found) >= len(expected) - 1
    pd.testing.assert_series_equal(
        found.dropna(), expected[-len(found) :], check_names=False, check_freq=False, check_index_type=False, atol=1e-9
    )


ALONE = {
    "value and cash": {"cash": CASH, "value": EQUITY},
    "balance and equity": {"Balance": EQUITY.where(HELD == 0).ffill().bfill(), "Equity": EQUITY, "Margin": CASH / 9},
    "everything about one account": {
        **{"long_value": EQUITY - CASH, "starting_cash": CASH.shift(), "gross_leverage": HELD, "pnl": PROFIT},
        **{"returns": GAINS, "portfolio_value": EQUITY, "alpha": NOISE / 90, "sharpe": NOISE, "my_rsi": 50 + NOISE},
        **{"algorithm_period_return": TOTAL, "benchmark_period_return": 0.0, "excess_return": TOTAL},
    },
    "futures": {
        **{
            "trade_count": HELD,
            "turnover": CASH,
            "commission": HELD * 3.0,
            "trading_pnl": NOISE,
            "holding_pnl": PROFIT,
        },
        **{"total_pnl": PROFIT, "net_pnl": PROFIT, "balance": EQUITY, "return": np.log1p(GAINS)},
        **{"highlevel": EQUITY.cummax(), "drawdown": DRAWDOWN * EQUITY, "ddpercent": DRAWDOWN * 100},
    },
    "returns before costs": {"return": GAINS + 2e-4 * HELD, "account": EQUITY, "cost": 2e-4 * HELD},
    "gross and net": {"gross_return": GAINS + 2e-4 * HELD, "net_return": GAINS, "turnover": HELD * 0.3},
    "camel case": {
        "PortfolioValue": EQUITY,
        "DailyReturn": GAINS,
        "CumReturn": TOTAL,
        "MaxDrawdown": DRAWDOWN.cummin(),
    },
    "growth called a return": {"daily_return": GAINS, "cumulative_return": 1 + TOTAL, "position": HELD},
    "a ledger": {"holdings": EQUITY - CASH, "cash": CASH, "total": EQUITY, "returns": GAINS},
    "dollars": {"Net Liquidation": EQUITY.map("${:,.8f}".format), "Open P/L": PROFIT.map("${:,.2f}".format)},
    "Chinese account": {
        "可用资金": CASH,
        "持仓市值": EQUITY - CASH,
        "总资产": EQUITY,
        "当日盈亏": PROFIT,
        "仓位": HELD,
    },
    "Chinese futures": {"动态权益": EQUITY, "保证金": CASH / 9, "手续费": HELD * 2.0, "最大回撤(%)": DRAWDOWN * 100},
    "percent beside text": {"Return %": GAINS * 100, "Note": "see 2 above", "Drawdown %": DRAWDOWN * 100},
    "another language": {"Kontostand": EQUITY, "Rendite": GAINS},
    "log returns": {"logret": np.log1p(GAINS), "n_trades": HELD},
    "an indicator with text in it": {"equity": EQUITY, "score": NOISE.round(2).astype(object).mask(NOISE > 2, "high")},
}
WITH_MARKET = {
    "close": {"close": CLOSE, "sma_20": CLOSE.rolling(20).mean(), "signal": HELD, "equity": EQUITY},
    "price": {"price": CLOSE, "position": HELD, "portfolio": EQUITY},
    "a notebook's frame": BAR
    | {
        "Returns": MARKET,
        "Signal": HELD,
        "Strategy_Returns": GAINS,
        "Cum_Returns": CLOSE / 50,
        "Cum_Strategy": 1 + TOTAL,
    },
    "a bare return": {"return": MARKET, "position": HELD, "strategy_return": GAINS},
    "market return": {"market_return": MARKET, "strategy_return": GAINS, "excess_return": GAINS - MARKET},
    "two words": {"Strategy": GAINS, "Benchmark": MARKET},
    "a curve each": {"Strategy Equity": EQUITY, "Benchmark": CLOSE, "Daily Performance": GAINS * 100},
    "buy and hold": {"my_rule": 1 + TOTAL, "Buy & Hold": CLOSE / 50},
    "a ticker": {"Portfolio": EQUITY, "SPY": CLOSE},
    "mixed units": {"nav": 1 + TOTAL, "benchmark_return": MARKET * 100},
    "a running total": {
        "portfolio_value": EQUITY,
        "benchmark_period_return": CLOSE / 50 - 1,
        "benchmark_volatility": 0.2,
    },
    "unit values": {
        **{"cash": CASH, "total_value": EQUITY, "market_value": EQUITY - CASH, "unit_net_value": 1 + TOTAL},
        **{"static_unit_net_value": (1 + TOTAL).shift(), "benchmark_unit_net_value": CLOSE / 50},
    },
    "Chinese curves": {
        "策略净值": 1 + TOTAL,
        "基准净值": CLOSE / 50,
        "超额净值": EQUITY / CLOSE / 2000,
        "回撤": DRAWDOWN,
    },
    "a Chinese index": {"组合净值": 1 + TOTAL, "沪深300": CLOSE * 80},
    "Chinese percent": {"组合收益率(%)": GAINS * 100, "业绩基准收益率(%)": MARKET * 100, "超额收益率(%)": NOISE},
}


@pytest.mark.parametrize("name", [*ALONE, *WITH_MARKET])
def test_a_report_on_one_account(name):
    table = read(pd.DataFrame((ALONE | WITH_MARKET)[name]))
    assert (table.subject, table.returns.shape[1]) == ("strategy", 1), table.readings
    assert_same(table.returns.iloc[:, 0], GAINS)
    if name in WITH_MARKET:
        assert_same(table.benchmark, MARKET)
    else:
        assert table.benchmark is None


@pytest.mark.parametrize(
    ("name", "written", "options"),
    [
        ("equity", EQUITY, {}),
        ("return", GAINS[1:], {}),
        ("Return (%)", 100 * GAINS[1:], {}),
        ("pnl", PROFIT[1:], {"capital": CAPITAL}),
        ("Cumulative P&L", EQUITY - CAPITAL, {"capital": CAPITAL}),
        ("cumulative return", TOTAL, {"kind": "cumulative"}),
    ],
)
def test_a_curve_its_returns_and_its_profits_read_alike(name, written, options):
    table = read(written.rename(name), **options)
    assert_returns(table, GAINS[1:])
    assert table.periods_per_year == read(EQUITY.rename("equity")).periods_per_year


WRITTEN = {
    **{"value": EQUITY, "return": GAINS, "percent": 100 * GAINS, "basis_points": 1e4 * GAINS, "factor": 1 + GAINS},
    **{"log": np.log1p(GAINS), "log_percent": 100 * np.log1p(GAINS), "summed": GAINS.cumsum()},
    **{"summed_percent": 100 * GAINS.cumsum(), "cumulative": TOTAL, "cumulative_percent": 100 * TOTAL},
    **{"money": PROFIT, "cumulative_money": EQUITY - CAPITAL},
}


@pytest.mark.parametrize("unit", UNITS)
def test_every_unit_can_be_chosen(unit):
    table = read(WRITTEN[unit].rename("x"), units={"x": unit}, capital=CAPITAL)
    assert_same(table.returns["x"], GAINS)
    assert (table.readings[1].role, table.readings[1].unit) == ("strategy", unit)


@pytest.mark.parametrize("scale", [1, 0.01])
def test_money_is_never_percent(scale):
    question = asked((PROFIT * scale).rename("Profit"), "capital")
    assert [(reading.name, reading.unit) for reading in question.readings] == [("date", None), ("Profit", "money")]
    asked((PROFIT * scale).map("${:.2f}".format).rename("north"), "capital")


def test_capital_that_the_file_states():
    assert read(pd.DataFrame({"pnl": PROFIT, "initial_capital": CAPITAL})).capital == CAPITAL
    assert read("Initial deposit: 100 000.00 USD\n\n" + PROFIT.rename("pnl").to_csv()).capital == CAPITAL


def test_a_deposit_is_no_gain():
    topped_up = EQUITY * np.where(DAYS[100] <= DAYS, 1.5, 1)
    assert_same(read(pd.DataFrame({"equity": topped_up, "return": GAINS})).returns["return"], GAINS)


def test_a_funds_payouts_are_no_losses():
    price = (1 + TOTAL) * np.where(DAYS[100] <= DAYS, 0.99, 1)
    table = read(pd.DataFrame({"单位净值": price, "累计净值": price + 0.01, "日增长率": 100 * GAINS}))
    assert_same(table.returns["日增长率"], GAINS)


def test_variants_that_each_come_with_their_cash_and_returns():
    frame = pd.DataFrame(
        {
            f"ma{n}_{name}": values
            for n in (5, 20)
            for name, values in (("equity", EQUITY), ("cash", CASH), ("ret", GAINS))
        }
    )
    assert read(frame).columns == ("ma5_equity", "ma20_equity")


@pytest.mark.parametrize(
    "names",
    [
        ["alpha", "beta", "gamma"],
        ["max_sharpe", "min_volatility", "equal_weight"],
        ["value", "momentum", "quality"],
        ["Equity", "Bonds", "Cash and carry"],
        ["strategy", "strategy_2", "strategy_3"],
        ["equity", "equity", "equity"],
        ["daily", "weekly", "monthly"],
        ["rsi", "macd", "momentum value"],
        ["btc_trend", "eth_trend", "strategy c"],
        ["no_cost", "low_turnover", "high_leverage"],
    ],
)
@pytest.mark.parametrize("as_curves", [False, True])
def test_rivals_stay_whatever_they_are_called(names, as_curves):
    returns = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (300, 3)), DAYS, names)
    assert_returns(read((1 + returns).cumprod() if as_curves else returns), returns.iloc[int(as_curves) :])


def test_roles_can_be_corrected_one_at_a_time():
    frame = pd.DataFrame({"close": CLOSE, "equity": EQUITY, "cash": CASH, "note": "text"})
    assert [reading.role for reading in read(frame).readings] == [
        "ignored",
        "benchmark",
        "strategy",
        "ignored",
        "ignored",
    ]
    assert read(frame, roles={"close": "ignored"}).benchmark is None
    assert read(frame, roles={"cash": "strategy"}).columns == ("equity", "cash")
    assert read(frame, benchmark="cash").benchmark.name == "cash"
    for options in {"subject": "market"}, {"roles": {"close": "market"}}, {"columns": ["close"]}:
        table = read(frame, **options)
        assert (table.subject, table.columns, table.benchmark) == ("market", ("close",), None)
    assert "close" in asked(frame, "benchmark", benchmark="shut").choices
    with pytest.raises(ValueError, match="no column of numbers called “note”"):
        read(frame, roles={"note": "strategy"})


# Trades, of which some close on the same day and some stay open past others.
EXITS = pd.DatetimeIndex(np.sort(RNG.choice(DAYS[10:], 60))) + pd.to_timedelta(RNG.integers(600, 900, 60), "min")
EXITS = EXITS.sort_values()
ENTRIES = EXITS - pd.to_timedelta(7 * RNG.integers(0, 2, 60) * 1440 + 45, "min")
PNL = RNG.normal(20, 300, 60).round(2)
PRICE, SIDES = RNG.uniform(90, 110, 60).round(2), RNG.choice(["Long", "Short"], 60)
SYMBOLS = RNG.choice(["AAA", "BBB", "CCC"], 60)


def booked(first_day):
    """The slow way: walk the weekdays, and add up what closed on each."""
    account, returns = CAPITAL, {}
    for day in pd.bdate_range(first_day.normalize(), EXITS[-1]):
        profit = PNL[EXITS.normalize() == day].sum()
        returns[day], account = profit / account, account + profit
    return pd.Series(returns)


def in_and_out(entry, exit_, **columns):
    rows = [
        pd.DataFrame({"Trade #": range(60), "Type": kind, "Time": times} | columns) for kind, times in (entry, exit_)
    ]
    return pd.concat(rows).sort_values("Trade #", kind="stable")


def csv(header, *columns):
    return pd.DataFrame(dict(enumerate(columns)), range(60)).set_axis(header.split(","), axis=1)


GROSS, MOVE = PNL + 2, (PNL + 2) / 50
TRADES = {
    "entry and exit": csv(
        "Size,EntryPrice,PnL,ReturnPct,EntryTime,ExitTime", 10, PRICE, PNL, PNL / 1e3, ENTRIES, EXITS
    ),
    "open and close": csv(
        "pair,open_date,close_date,open_rate,fee_open,profit_ratio,profit_abs",
        *(SYMBOLS, ENTRIES, EXITS, PRICE, 0.001, PNL / 1000, PNL),
    ),
    "before and after commission": csv("dtopen,dtclose,pnl,pnlcomm,barlen", ENTRIES, EXITS, GROSS, PNL, 3),
    "fees within the profit": csv(
        "Entry Timestamp,Entry Price,Exit Timestamp,Exit Price,Size,Fees,PnL,Return",
        *(ENTRIES, PRICE, EXITS, PRICE + MOVE, 5, 2.0, PNL, PNL / 1e3),
    ),
    "fees beside the profit": csv(
        "Entry Time,Exit Time,Entry Price,Exit Price,Quantity,P&L,Fees",
        ENTRIES,
        EXITS,
        PRICE,
        PRICE + MOVE,
        5,
        GROSS,
        2,
    ),
    "a statement": csv(
        "Ticket,Open Time,Type,Item,Price,S / L,Close Time,Commission,Swap,Profit",
        *(np.arange(60) + 5_000_000, ENTRIES, SIDES, SYMBOLS, PRICE, 0.0, EXITS, -1.5, -0.5, GROSS),
    ),
    "one name twice": csv("Time,Symbol,Price,Time,Price,Profit", ENTRIES, SYMBOLS, PRICE, EXITS, PRICE + 1, PNL),
    "Unix times": csv(
        "entry_time,exit_time,take_profit,realized_pnl",
        ENTRIES.as_unit("ms").asi8,
        EXITS.as_unit("ms").asi8,
        PRICE,
        PNL,
    ),
    "Chinese": csv(
        "代码,买入日期,买入价,卖出日期,盈亏金额,收益率(%)", SYMBOLS, ENTRIES.date, PRICE, EXITS.date, PNL, MOVE
    ),
    "a row for each end": in_and_out(("Entry", ENTRIES), ("Exit", EXITS), **{"Price": PRICE, "Net P&L USD": PNL}),
    "the same in Chinese": in_and_out(("多头进场", ENTRIES), ("多头出场", EXITS), **{"价格": PRICE, "获利 USD": PNL}),
}


@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
@pytest.mark.parametrize("frame", TRADES.values(), ids=TRADES)
def test_trades_are_booked_once_at_their_exit(frame, order):
    frame = (
        frame.sample(frac=1, random_state=0) if order == "shuffled" else frame[:: 1 if order == "oldest first" else -1]
    )
    asked(frame.to_csv(index=False), "capital")
    table = read(frame.to_csv(index=False), capital=CAPITAL)
    assert (table.subject, table.benchmark) == ("strategy", None)
    assert_returns(table, booked(ENTRIES.min()))


@pytest.mark.parametrize("frame", TRADES.values(), ids=TRADES)
def test_blank_rows_among_trades_change_nothing(frame):
    text = with_line(frame.to_csv(index=False), 9, "") + "," * (frame.shape[1] - 1) + "\n\n"
    assert_returns(read(text, capital=CAPITAL), booked(ENTRIES.min()))


def test_trades_with_only_the_time_of_their_exit():
    frame = pd.DataFrame({"date": EXITS.date, "symbol": SYMBOLS, "price": PRICE, "profit": PNL})
    assert_returns(read(frame.to_csv(index=False), capital=CAPITAL), booked(EXITS[0]))


def test_fills_pay_their_fees_on_both_sides():
    buys = csv("日期,标的,交易类型,成交价,平仓盈亏,手续费", EXITS.date, SYMBOLS, "买", PRICE, 0, 1.0)
    fills = pd.concat([buys, buys.assign(交易类型="卖", 平仓盈亏=GROSS)]).sort_values("日期")
    assert_returns(read(fills.to_csv(index=False), capital=CAPITAL), booked(EXITS[0]))


def test_trades_that_show_their_capital():
    trades = pd.DataFrame({"Entry time": ENTRIES, "Exit time": EXITS, "Profit": PNL})
    in_percent = trades.assign(**{"Cum. profit": PNL.cumsum(), "Cum. profit %": (PNL.cumsum() / 1000).round(2)})
    deposit = pd.DataFrame({"Entry time": ENTRIES.min(), "Exit time": [pd.NaT], "Profit": CAPITAL, "Type": "balance"})
    for frame in (
        in_percent,
        trades.assign(Balance=CAPITAL + PNL.cumsum()),
        pd.concat([deposit, trades.assign(Type=SIDES)]),
    ):
        assert_returns(read(frame.to_csv(index=False)), booked(ENTRIES.min()))


def test_a_trade_that_is_still_open_is_left_out():
    text = pd.DataFrame({"entry": ENTRIES, "exit": EXITS, "pnl": PNL}).to_csv(index=False) + f"{ENTRIES[-1]},,55\n"
    table = read(text, capital=CAPITAL)
    assert_returns(table, booked(ENTRIES.min()))
    assert noted(table, "no exit: 1 row")


def test_trades_at_weekends_need_a_calendar_of_every_day():
    text = pd.DataFrame({"time": EXITS + pd.Timedelta(days=1), "pnl": PNL}).to_csv(index=False)
    assert read(text, capital=CAPITAL).periods_per_year == 365


def test_the_trades_of_several_strategies_are_kept_apart():
    frame = pd.DataFrame({"entry": ENTRIES, "exit": EXITS, "symbol": SYMBOLS, "pnl": PNL})
    table = read(
        pd.concat([frame.assign(strategy="a"), frame.assign(strategy="b")]).to_csv(index=False), capital=CAPITAL
    )
    assert_returns(table, pd.concat([booked(ENTRIES.min())] * 2, axis=1))


def test_an_account_recorded_at_each_event_is_taken_at_each_days_end():
    times = EXITS.insert(0, EXITS[0].normalize())
    frame = pd.DataFrame({"<DATE>": times, "<EQUITY>": CAPITAL + np.append(0, PNL).cumsum()})
    assert_returns(read(frame.to_csv(index=False, sep="\t")), booked(EXITS[0]))


@pytest.mark.parametrize("step", ["h", "W", "ME"])
def test_profits_on_a_regular_calendar_keep_it(step):
    profits = PROFIT[1:].set_axis(pd.date_range("1990-01-01", periods=299, freq=step)).rename("pnl")
    assert_returns(read(profits, capital=CAPITAL), GAINS[1:].set_axis(profits.index))


def test_losses_beyond_the_capital_end_the_account():
    table = read(pd.Series([100.0, -2000.0, 5000.0], DAYS[:3], name="pnl"), capital=1000)
    assert table.returns["pnl"].tolist() == pytest.approx([0.1, -1, 0])
