"""Results as tables for people to read: named columns, with units, rounded."""

from collections.abc import Mapping

import pandas as pd

from cv_engine import Paths
from cv_engine._core.wording import time_text
from cv_engine.report.sentences import number, percent

_MAX_PATHS, _PREVIEW_ROWS, _PREVIEW_COLUMNS = 500, 8, 30


def path_summary(summary: Mapping[str, float], threshold: float) -> pd.DataFrame:
    names = {
        "mean": "Mean of the paths",
        "pooled": "All paths end to end",
        "std": "Standard deviation",
        "best": "Best",
        "upper_quartile": "Upper quartile",
        "median": "Median",
        "lower_quartile": "Lower quartile",
        "worst": "Worst",
        "skew": "Skew",
    }
    rows = [(label, number(summary[name])) for name, label in names.items()]
    rows.append((f"Share above {number(threshold, 1)}", percent(summary["share_above"])))
    return pd.DataFrame(rows, columns=["Sharpe (annualised)", "Value"])


def paths(found: Paths) -> pd.DataFrame:
    table = found.statistics().head(_MAX_PATHS)
    shares = {
        "annual_return": "Return a year",
        "annual_volatility": "Volatility a year",
        "max_drawdown": "Max drawdown",
    }
    columns = {"Path": table.index, "Sharpe": table["sharpe"].round(2)}
    return pd.DataFrame(columns | {f"{label} (%)": (100 * table[name]).round(1) for name, label in shares.items()})


def blocks(choices: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Blocks S": choices.index,
        "Splits": choices["splits"].map("{:,}".format),
        "Periods a block": choices["block_length"],
        "Years a block": choices["block_years"].round(2),
        "Standard error of a block's Sharpe": choices["sharpe_error"].round(2),
    }
    return pd.DataFrame(columns)


def sharpe_by_k(found: Mapping[int, Paths]) -> pd.DataFrame:
    rows = [(k, path, sharpe) for k, its in found.items() for path, sharpe in enumerate(its.sharpe)]
    return pd.DataFrame(rows, columns=["k", "path", "sharpe"])


def preview(returns: pd.DataFrame) -> pd.DataFrame:
    head = returns.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]
    return head.set_axis(pd.Index(map(time_text, head.index), name=""))
