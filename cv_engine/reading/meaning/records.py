"""Tables that a backtester writes beside its results, and that hold no history of gains and losses."""

import re

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote, quote_some
from cv_engine.reading.cells.spelling import Content
from cv_engine.reading.cells.vocabulary import Field
from cv_engine.reading.files.grid import Column, Grid, matches

_RUN_STATISTIC = re.compile(
    r"(sharpe|sortino|calmar)(ratio)?|max(imum)?(drawdown|dd)(pct)?|profitfactor|winrate|cagr"
    r"|(total|annual|annuali[sz]ed)return(pct)?|夏普(比率)?|最大回撤率?|年化收益率?|胜率"
)
_PERIOD_RESULT = re.compile(r"equity|nav|portfoliovalue|(daily)?returns|dailyreturn|净值")
_SIDE = r"(?i)^(buy|sell|bought|sold|filled|买入?|卖出?)($|\W)"
_QUANTITY = re.compile(r"(?i)qty|quantity|size|shares|lots|amount|volume|数量|手数")
_MOST_COLUMNS = 100
_NEARLY_ALL = 0.9


class NoResults(InputError):
    """The table is sound, but is a list of orders or a summary of runs. Beside other files, it is left out."""


def refuse_other_records(grid: Grid, *, is_dated: bool) -> None:
    """Read as periods, their prices or totals would give a Sharpe that means nothing."""
    if len(grid.columns) > _MOST_COLUMNS:
        return
    statistics = [column.name for column in grid.columns if _RUN_STATISTIC.fullmatch(_letters(column))]
    has_periods = is_dated or any(_PERIOD_RESULT.fullmatch(_letters(column)) for column in grid.columns)
    if len(statistics) > 1 and not has_periods:
        raise NoResults(
            f"The columns {quote_some(statistics, 3)} sum up whole runs, so the rows are no periods. "
            "Export each run's equity curve or returns, as a column or a file for each."
        )
    if (sides := _sides_of_orders(grid)) is not None:
        raise NoResults(
            f"Column {quote(sides.name)} marks the rows as orders, and no column gives their profit. "
            "Export the equity curve, or the closed trades with the profit of each."
        )


def _sides_of_orders(grid: Grid) -> Column | None:
    """The column that says buy or sell, in a table of quantities that has neither results nor bars."""
    if not any(_QUANTITY.search(column.name) for column in grid.columns):
        return None
    if any(column.field is Field.CLOSE or column.meaning.is_an_accounts_result for column in grid.columns):
        return None
    texts = (column for column in grid.columns if column.content is Content.TEXT)
    return next((column for column in texts if matches(column.text, _SIDE).mean() > _NEARLY_ALL), None)


def _letters(column: Column) -> str:
    return re.sub(r"[\W_]", "", column.name).lower()
