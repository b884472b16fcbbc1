"""What column names mean, in English and Chinese."""

import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache


class Field(Enum):
    DATE = auto()
    TIME = auto()
    YEAR = auto()
    MONTH = auto()
    DAY = auto()
    COUNTER = auto()
    TICKER = auto()
    ADJUSTED = auto()
    CLOSE = auto()
    PRICE = auto()
    PREVIOUS = auto()
    OPEN = auto()
    HIGH = auto()
    LOW = auto()
    VOLUME = auto()
    ASIDE = auto()


BAR_ROLES = (Field.ADJUSTED, Field.CLOSE, Field.PRICE, Field.PREVIOUS, Field.OPEN, Field.HIGH, Field.LOW, Field.VOLUME)
CALENDAR_ROLES = (Field.DATE, Field.TIME, Field.YEAR, Field.MONTH, Field.DAY)

_WORDS = {
    Field.DATE: "date dates datetime timestamp dt ts tradedate tradingdate tradingday tradeday trddt opentime closetime "
    "unix epoch yyyymm yyyymmdd 日期 交易日期 交易日 净值日期 交易时间 日期时间",
    Field.TIME: "time 时间 時間",
    Field.YEAR: "year 年 年份 年度",
    Field.MONTH: "month 月 月份",
    Field.DAY: "day 日",
    Field.COUNTER: "index row no n id t step bar obs period 序号 编号",
    Field.TICKER: "ticker symbol code tscode stockcode stkcd secid permno isin cusip sedol asset instrument security "
    "stock fund pair strategy variant 代码 股票代码 证券代码 指数代码 基金代码 合约 策略",
    Field.ADJUSTED: "adjclose adjustedclose closeadj closeadjusted adjusted adjcloseprice adjustedcloseprice "
    "adjustedclosingprice adjprice adjustedprice adjnav "
    "复权收盘价 后复权收盘价 前复权收盘价 复权价 复权净值 复权单位净值",
    Field.CLOSE: "close closing closeprice closingprice closelast clsprc pxlast "
    "收盘 收盘价 日收盘价 收盘点位 收盤 收盤價",
    Field.PRICE: "price last lastprice settle settlement prc c 价格 最新价 结算价",
    Field.PREVIOUS: "preclose prevclose previousclose priorclose precloseprice prevcloseprice previouscloseprice "
    "前收盘 前收盘价 前收 昨收 昨收盘 昨收价 昨收盘价",
    Field.OPEN: "open openprice openingprice opnprc pxopen o 开盘 开盘价 日开盘价 今开 開盤 開盤價",
    Field.HIGH: "high highprice hiprc pxhigh h 最高 最高价 日最高价 最高價",
    Field.LOW: "low lowprice loprc pxlow l 最低 最低价 日最低价 最低價",
    Field.VOLUME: "volume vol tickvol v 成交量 交易量",
    Field.ASIDE: "amount turnover dividend dividends stocksplits openinterest marketcap shares trades drawdown "
    "drawdownpct position positions signal weight 成交额 成交金额 换手率 总市值 流通市值 持仓量 回撤 仓位",
}
_ROLES = {word: role for role, words in _WORDS.items() for word in words.split()}
_BRACKETED = re.compile(r"\(.*?\)|\[.*?\]")
_TOKENS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+")

SAYS_RETURNS = re.compile(r"return|(?<![a-z])(rets?|rf|pct.?(chg|change))(?![a-z])|收益|回报|涨跌幅|增长率", re.I)
SAYS_CUMULATIVE = re.compile(r"(?<![a-z])cum(?!b)|累计|累积", re.I)
SAYS_LOG = re.compile(r"(?<![a-z])(log|ln)[ _.-]?ret|对数收益", re.I)
SAYS_PERCENT = re.compile(r"[(\[（]\s*(in )?[%％]\s*[)\]）]|(?<![\d.])(?<!\d )[%％]|percent(?!ile)|百分比", re.I)
SAYS_TOTAL = re.compile(r"(grand |sub-?)?totals?\b|(sum|average|avg|mean)\b|合计|总计|小计|平均", re.I)
UNIT = re.compile(
    r"[(\[]?(in )?(-+|%|[$€£¥]|usd|eur|gbp|jpy|cny|rmb|chf|percent|pct|points?|shares|units?|元|股|手|点)[)\]]?", re.I
)


@lru_cache(maxsize=4096)
def role_of(name: str) -> Field | None:
    """The role of a whole name, whatever its case, punctuation or bracketed unit. It may be in both languages."""
    letters = re.sub(r"[\W_]", "", _BRACKETED.sub("", unicodedata.normalize("NFKC", name))).lower()
    chinese, latin = re.sub("[a-z]", "", letters), re.sub("[^a-z]", "", letters)
    if letters in _ROLES or not latin:
        return _ROLES.get(letters)
    return _ROLES.get(chinese) if latin in _ROLES or len(latin) > 6 else None


def bar_field(levels: tuple[str, ...]) -> tuple[str, Field] | None:
    """Whose bars a column is part of, and which part: "Close" over "AAPL" and "AAPL.Close" are the close of AAPL."""
    roles = [role_of(level) if len(level) > 1 or len(levels) == 1 else None for level in levels]
    # Ranked by BAR_ROLES, so that the close of the ticker LOW is a close.
    for role in BAR_ROLES:
        if role in roles:
            return "/".join(level for level, its in zip(levels, roles, strict=True) if its is not role), role
    tokens = [token.lower() for token in _TOKENS.findall(" ".join(levels))]
    for size in range(min(len(tokens) - 1, 3), 0, -1):
        for field, owner in (tokens[-size:], tokens[:-size]), (tokens[:size], tokens[size:]):
            if len(word := "".join(field)) > 1 and _ROLES.get(word) in BAR_ROLES:
                numbered = len(owner) == 1 and owner[0].isdigit() and levels[0].startswith(f"{owner[0]}. ")
                return "" if numbered else " ".join(owner), _ROLES[word]
    return None
