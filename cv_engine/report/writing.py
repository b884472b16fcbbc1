"""`write_report`: the report, from Python."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from cv_engine._core.checks import returns_frame
from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine.backtesting import Paths
from cv_engine.backtesting.saved_runs import variant_name
from cv_engine.reading import Table, parse_parameters, read_table
from cv_engine.report.build import Report
from cv_engine.study.cache import Cache
from cv_engine.study.datasets import Dataset
from cv_engine.study.settings import CONTROLS
from cv_engine.study.strictness import check_that_all_apply
from cv_engine.study.study import Study


def write_report(
    source: "pd.DataFrame | pd.Series[float] | Table | Paths | str | PathLike[str]",
    path: str | PathLike[str],
    *,
    benchmark: "pd.Series[float] | None" = None,
    n_trials: int | None = None,
    n_groups: int | None = None,
    n_test_groups: int | None = None,
    horizon: int | None = None,
    lookback: int | None = None,
    n_blocks: int | None = None,
    metric: str | None = None,
    cost_bps: float | None = None,
    risk_free: float | None = None,
    periods_per_year: float | None = None,
    threshold: float | None = None,
    subject: str | None = None,
    strategy: str | None = None,
    series: str | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> None:
    """Write the verdict and the dashboard's charts to one HTML file that opens offline.

    An option left as None has the dashboard's default, or the value that saved results were made with.

    Parameters
    ----------
    source : DataFrame, Series, Table, Paths or path
        Returns with a column for each variant, what `read_table` gave, a backtest's paths, or a file or folder.
    path : path
        Where to write. The only file that is replaced is an earlier report.
    benchmark : Series, optional
        The returns that the strategy must beat. Without one, and none in the file, it is compared with cash.
    n_trials : int, optional
        How many variants were tried in all, counting those that are not in `source`.
    n_groups, n_test_groups, horizon, lookback : int, optional
        N, k, h and w, for the paths that are made by picking or fitting in each split.
    n_blocks : int, optional
        S, the number of blocks for PBO.
    metric : {"sharpe", "mean", "sortino"}, optional
        What PBO ranks the variants by.
    cost_bps : float, optional
        The cost of trading one unit, in basis points. It needs a source whose turnover is known.
    risk_free : float, optional
        The annual rate that every Sharpe is measured above, as a fraction.
    periods_per_year : float, optional
        What annualises the figures. By default it comes from the dates.
    threshold : float, optional
        The Sharpe that the paths are counted against.
    subject : {"strategy", "market"}, optional
        Whether to judge the series as they are, or to try example strategies on one of them.
    strategy : {"ridge", "neighbors", "rules"}, optional
        The example strategy for a market.
    series : str, optional
        The column that is that market.
    seed : int, optional
        Fixes every random draw.
    name : str, optional
        What the report calls the data.

    Returns
    -------
    None

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import cv_engine as cv
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report = pathlib.Path(folder, "report.html")
    ...     cv.write_report(cv.simulate_strategies(500, 1), report, n_trials=50)
    ...     "Did it beat cash by more than luck?" in report.read_text(encoding="utf-8")
    True
    """
    table, own_name = _table(source)
    if benchmark is not None:
        table = replace(table, benchmark=pd.Series(benchmark).rename(getattr(benchmark, "name", None) or "Benchmark"))
    given: dict[str, Any] = {
        "n_trials": n_trials,
        "n_groups": n_groups,
        "n_test_groups": n_test_groups,
        "horizon": horizon,
        "lookback": lookback,
        "n_blocks": n_blocks,
        "metric": metric,
        "cost_bps": cost_bps,
        "risk_free_percent": None if risk_free is None else 100 * risk_free,
        "periods_per_year": periods_per_year,
        "threshold": threshold,
        "subject": subject,
        "strategy": strategy,
        "series": series,
        "seed": seed,
    }
    chosen = {setting: _checked(setting, value) for setting, value in given.items() if value is not None}
    study = Study.of(chosen, Dataset("", name or own_name, "", table, Cache()))
    check_that_all_apply(study, str)
    report = Report.of(study)
    report.check()
    report.write(path)


def _table(source: Any) -> tuple[Table, str]:
    """The source as a table, and a name for it."""
    if isinstance(source, Table):
        return source, "your table"
    if isinstance(source, Paths):
        return Table(source.returns, "returns", source.periods_per_year, paths=source), "your paths"
    if isinstance(source, str | PathLike):
        return read_table(source), Path(source).name
    returns = returns_frame(source, fractions=True)
    names = [variant_name(label, returns.columns) for label in returns.columns]
    returns = returns.set_axis(["Strategy"] if names == ["0"] else names, axis=1)  # A lone series may have no name.
    year = year_length(None, returns.index)
    return Table(returns, "returns", year, parameters=parse_parameters(returns.columns)), "your returns"


def _checked(setting: str, value: Any) -> Any:
    try:
        return CONTROLS[setting].parse_exactly(str(value))
    except InputError as error:
        raise InputError(f"{setting} {error}") from None
