"""What column names mean, in English and Chinese."""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

Field = Enum("Field", "DATE TIME YEAR MONTH DAY COUNTER TICKER ADJUSTED CLOSE PRICE PREVIOUS OPEN HIGH LOW VOLUME")
"""What a whole name can mean: a label of the rows, or a part of a price bar."""

BAR_FIELDS = tuple(Field)[tuple(Field).index(Field.ADJUSTED) :]
CALENDAR_FIELDS = (Field.DATE, Field.TIME, Field.YEAR, Field.MONTH, Field.DAY)
RUN_LABELS = ("strategy", "variant", "run", "runid", "params", "column", "策略")
"""Names of a column that says which run a row belongs to. The trades of different runs are never added up."""

_NAMES = {
    Field.DATE: "date dates datetime timestamp dt ts tradedate tradingdate tradingday tradeday trddt opentime "
    "closetime unix epoch yyyymm yyyymmdd 日期 交易日期 交易日 净值日期 交易时间 日期时间",
    Field.TIME: "time 时间 時間",
    Field.YEAR: "year 年 年份 年度",
    Field.MONTH: "month 月 月份",
    Field.DAY: "day 日",
    Field.COUNTER: "index row no n id t step bar obs period 序号 编号",
    Field.TICKER: "ticker symbol code tscode stockcode stkcd secid permno isin cusip sedol asset instrument security "
    f"stock fund pair 代码 股票代码 证券代码 指数代码 基金代码 合约 {' '.join(RUN_LABELS)}",
    Field.CLOSE: "close closing closeprice closingprice closelast clsprc pxlast "
    "收盘 收盘价 日收盘价 收盘点位 收盤 收盤價",
    Field.PRICE: "price last lastprice settle settlement prc c 价 价格 最新价 结算价",
    Field.PREVIOUS: "preclose prevclose previousclose priorclose precloseprice prevcloseprice previouscloseprice "
    "前收盘 前收盘价 前收 昨收 昨收盘 昨收价 昨收盘价",
    Field.OPEN: "open openprice openingprice opnprc pxopen o 开盘 开盘价 日开盘价 今开 開盤 開盤價",
    Field.HIGH: "high highprice hiprc pxhigh h 最高 最高价 日最高价 最高價",
    Field.LOW: "low lowprice loprc pxlow l 最低 最低价 日最低价 最低價",
    Field.VOLUME: "volume vol tickvol v 成交量 交易量",
}
_FIELDS = {name: field for field, names in _NAMES.items() for name in names.split()}


_WORDS = {
    "strategy": "strategy cstrategy strat variant algorithm algo portfolio port backtest 策略 组合",
    "benchmark": "benchmark bench bm buyhold buyandhold buynhold bh bnh hodl marketreturn marketreturns marketret "
    "cumulativemarket cummarket indexreturn underlying 基准 买入持有",
    "index": "spy spx gspc sp qqq ndx nasdaq nifty dax ftse csi hs btc market index "
    "msci russell stoxx eurostoxx dowjones djia dji ixic nikkei topix hsi hangseng sensex iwm vti voo "
    "000300 000905 000852 399006 399300 沪深 中证 上证 深证成指 创业板指 恒生 标普 指数 大盘",
    "equal weights": "equalweight",
    "index detail": "world acwi eafe composite tr sh sz ss xshg xshe 综指",
    "account": "equity nav account wealth networth netvalue netassetvalue netliquidation netliq totalvalue "
    "totalassets totalasset portfoliovalue 净值 权益 总资产 净资产 资产总值 资金曲线",
    "balance": "balance value capital stockaccount futureaccount 余额 资金 结余",
    "fund unit": "unitnav accumnav 单位净值 累计净值",
    "return": "return returns ret rets pctchange pctchg 收益 收益率 回报 回报率 涨跌幅 增长率",
    "profit": "pnl pl profit profits profitloss gainloss 盈亏 损益 利润 获利 收益额",
    "capital": "initialcapital startingcapital initialdeposit initialbalance startingbalance initialcash "
    "initialequity 初始资金 起始资金 本金",
    "cash flow": "deposit deposits withdrawal withdrawals contribution contributions netflow 入金 出金",
    "cost": "commission commissions fee fees swap taxes 手续费 佣金 库存费",
    "part": "cash drawdown drawdowns dd underwater runup peak hwm watermark turnover count trades position "
    "positions holdings exposure leverage margin cost costs tax slippage dividend dividends volume amount shares "
    "units weight signal marketvalue longvalue shortvalue marketcap openinterest "
    "stocksplits excess treasury riskfree takeprofit "
    "profitfactor static realized unrealized annualized 现金 可用 回撤 "
    "换手 换手率 仓位 持仓 市值 成交 份额 超额 年化 买入 卖出 "
    "笔数 次数 信号",
    "statistic": "alpha beta sharpe sortino volatility vol ic rsi macd atr zscore spread change chg "
    "波动 夏普 涨跌 振幅",
    "cumulative": "cumulative cum cumul cumulated cumsum cumprod 累计 累积",
    "log": "log ln 对数",
    "ratio": "ratio pct percent percentage 率 比例 百分比",
    "basis points": "bp bps basispoints 基点",
    "currency": "usd usdt eur gbp jpy cny rmb inr chf cad aud hkd dollars abs 元 金额",
    "net": "net aftertax aftercost aftercosts afterfees netofcosts netoffees comm adj adjusted 净 扣费 复权",
    "gross": "gross beforecost beforecosts beforefees 毛",
    "filler": "total daily period curve simple unit my the of in 当日 每日 日 总 曲线 账户 动态",
}
"""What the words within a name can say about a column.

An "index" is a benchmark only beside a strategy. A "balance" is weaker than an "account": it may leave out the open
positions or the cash. A "fund unit" does not reinvest its payouts. A "part" of an account is never a rival to it.
Nor is a "statistic", but strategies are often named after one.
"""
WORTH = ("account", "balance", "fund unit")
RESULT = (*WORTH, "strategy", "return", "profit")
ASIDE = ("part", "cost", "capital", "cash flow")
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_RUN_TOGETHER = re.compile(r"\b(cum|log|net)(?=ret|pnl|profit)|\b(pnl)(?=comm)")
_CHINESE_WORDS = re.compile("|".join(sorted((word for word in _MEANINGS if not word.isascii()), key=len, reverse=True)))
_OWN_WORDS = ("index", "index detail", "equal weights", "statistic", "part", "cost", "cash flow")
"""Known words that still tell one strategy's name from another's."""

_BRACKETED = re.compile(r"\(.*?\)|\[.*?\]")
_TOKENS = re.compile(r"[Pp]nL|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+")
_ADJUSTED = re.compile(r"(?<![a-z])(?<!not )(adj(usted)?|[hq]fq)|adj(usted)?$|(?<![不未])[前后]?复权", re.I)
_BAR_LETTERS = re.compile(r"clos|open|high|(?<!\bs)(?<!_s)low|pri?c|last|settle|vol|adj|fq|\b[ohlcv]\b|[^\0-~]", re.I)
"""Every name of a bar's part has one of these. Looking for them first spares thousands of variants the search."""
_UNADJUSTED = re.compile(r"unadj(usted)?|[不未]复权", re.I)

SAYS_PERCENT = re.compile(r"[(\[（]\s*(in )?[%％]\s*[)\]）]|(?<![\d.])(?<!\d )[%％]|percent(?!ile)|百分比", re.I)
SAYS_TOTAL = re.compile(r"(grand |sub-?)?totals?\b|(sum|average|avg|mean)\b|合计|总计|小计|平均", re.I)
SAYS_EXIT = re.compile(r"exit|clos|sell|sold|(?<![a-z])(end|out)|平仓|卖出|出场", re.I)
UNIT = re.compile(
    r"[(\[]?(in )?(-+|%|[$€£¥]|usd|eur|gbp|jpy|cny|rmb|chf|percent|pct|points?|shares|units?|元|股|手|点)[)\]]?", re.I
)


@dataclass(frozen=True)
class Name:
    """What a name says. In "ma20_net_equity" the `owner` is "ma 20", and the known `words` are "net" and "equity".

    `is_known` is whether it has no other words, but for an index's number or market. `ending` is the meaning of its
    last word, units aside.
    """

    owner: str
    words: tuple[str, ...]
    meanings: frozenset[str]
    is_known: bool
    ending: str | None

    def says(self, *meanings: str) -> bool:
        """Whether it has a word with any of these meanings."""
        return not self.meanings.isdisjoint(meanings)

    @property
    def is_an_accounts_result(self) -> bool:
        """Whether it names a profit, a return or a balance. A bare "value" may be that of an order."""
        return self.says("profit", "return", "account") or (self.says("balance") and "value" not in self.words)

    @property
    def is_an_index(self) -> bool:
        """Whether it names a well-known index, and no strategy on one."""
        return self.says("index") and self.is_known and not self.says("strategy")


def read_name(text: str) -> Name:
    """Look up each word, or the longest run of up to three that is known as one."""
    spaced = _RUN_TOGETHER.sub(r"\g<0> ", " ".join(_tokens(text)))
    tokens = (spaced if text.isascii() else _CHINESE_WORDS.sub(r" \g<0> ", spaced)).split()
    owner, words, is_known, ending = [], [], True, None
    while tokens:
        length = 3 if "".join(tokens[:3]) in _MEANINGS else 2 if "".join(tokens[:2]) in _MEANINGS else 1
        word, tokens = "".join(tokens[:length]), tokens[length:]
        meaning = _MEANINGS.get(word)
        if meaning:
            words.append(word)
        if meaning is None or meaning in _OWN_WORDS:
            owner.append(word)
        if meaning not in ("ratio", "currency"):
            ending = meaning
        is_detail = meaning == "index detail" or (meaning is None and word.isdigit())
        is_known &= "index" in map(_MEANINGS.get, words) if is_detail else meaning is not None
    return Name(" ".join(owner), tuple(words), frozenset(_MEANINGS[word] for word in words), is_known, ending)


@lru_cache(maxsize=4096)
def field_of(name: str) -> Field | None:
    """The meaning of a whole name, whatever its case, punctuation or bracketed unit. It may be in both languages."""
    letters = re.sub(r"[\W_]", "", _BRACKETED.sub("", unicodedata.normalize("NFKC", name))).lower()
    chinese, latin = re.sub("[a-z]", "", letters), re.sub("[^a-z]", "", letters)
    if letters in _FIELDS or not latin:
        return _FIELDS.get(letters)
    return _FIELDS.get(chinese) if latin in _FIELDS or len(latin) > 6 else None


def bar_field(levels: tuple[str, ...]) -> tuple[str, Field] | None:
    """Whose bars a column is part of, and which part: "Close" over "AAPL" and "AAPL.Close" are the close of AAPL."""
    if not _BAR_LETTERS.search(" ".join(levels)):
        return None
    levels = tuple(_UNADJUSTED.sub("", level) for level in levels)
    bare = tuple(_ADJUSTED.sub("", level) for level in levels)
    found = _unadjusted_field(bare)
    if bare == levels or (found and found[1] not in (Field.CLOSE, Field.PRICE)):
        return found
    # "AAPL.Adjusted" is an adjusted close too, but "adj_factor" is not.
    found = found or _unadjusted_field(tuple(_ADJUSTED.sub(" close", level) for level in levels))
    return (found[0], Field.ADJUSTED) if found else None


def _unadjusted_field(levels: tuple[str, ...]) -> tuple[str, Field] | None:
    fields = [field_of(level) if len(level) > 1 or len(levels) == 1 else None for level in levels]
    # In the order of BAR_FIELDS, so that the close of the ticker LOW is a close.
    for field in BAR_FIELDS if any(fields) else ():
        if field in fields:
            return "/".join(level for level, its in zip(levels, fields, strict=True) if its is not field), field
    tokens = _tokens(re.sub(r"^\d\. ", "", " ".join(levels)))
    for size in range(min(len(tokens), 3), 0, -1):
        for part, owner in (tokens[-size:], tokens[:-size]), (tokens[:size], tokens[size:]):
            if len(word := "".join(part)) > 1 and word in _FIELDS and _FIELDS[word] in BAR_FIELDS:
                return " ".join(owner), _FIELDS[word]
    return None


def _tokens(text: str) -> list[str]:
    return [token.lower() for token in _TOKENS.findall(unicodedata.normalize("NFKC", text))]
