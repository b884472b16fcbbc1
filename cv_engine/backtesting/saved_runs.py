"""One file that holds a whole run: its paths, its variants, its benchmark, and how they were made."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, real_number, returns_frame, risk_free_rate, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine._core.wording import counted, quote, shorten
from cv_engine._core.writing import write_whole
from cv_engine.backtesting.costs import net_of_costs
from cv_engine.backtesting.design import Design, training_cuts
from cv_engine.backtesting.paths import Paths, path_frame
from cv_engine.backtesting.run_files import is_saved_run, pack, unpack
from cv_engine.backtesting.selection import Selection, SelectionSplits
from cv_engine.backtesting.variants import Search, search_of

__all__ = ["SavedRun", "is_saved_run", "load_run", "save_run"]

_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError, RuntimeError),
    *(EOFError, zipfile.BadZipFile, zlib.error),
)
"""What reading raises when a file is cut short, or holds other things than it should."""
_LONGEST_CAUSE = 120
_MOST_TRAINING_CELLS = 200_000_000
"""A selection keeps a flag for each split and each stretch of its training rows."""


@dataclass(frozen=True, eq=False, repr=False)
class SavedRun:
    """What `save_run` wrote. `read_table(file).run` gives it back.

    Attributes
    ----------
    paths : Paths or None
        The backtest's paths.
    variants : DataFrame or None
        One column for each variant of the search, as it was saved.
    parameters : DataFrame or None
        A row for each variant, and a column for each setting that the search varied.
    benchmark : Series or None
        The benchmark's returns.
    periods_per_year, risk_free, cost_bps : float
        Those of the paths, or else of the variants.
    """

    paths: Paths | None
    variants: pd.DataFrame | None
    parameters: pd.DataFrame | None
    benchmark: pd.Series[float] | None
    periods_per_year: float
    risk_free: float
    cost_bps: float
    _search: Search | None = None

    @property
    def has_costs(self) -> bool:
        """Whether the variants' turnover is known, so that `variants_at` works."""
        return self._search is not None

    def variants_at(self, cost_bps: float) -> pd.DataFrame:
        """The variants' returns net of another cost."""
        if self._search is None:
            raise InputError("These variants were saved without their turnover, so no other cost can be applied.")
        cost_bps = real_number("cost_bps", cost_bps, least=0)
        return net_of_costs(self._search.before_costs, self._search.turnover, cost_bps)

    def __repr__(self) -> str:
        parts = [] if self.paths is None else [counted(self.paths.n_paths, "path")]
        parts += [] if self.variants is None else [counted(self.variants.shape[1], "variant")]
        parts += [] if self.benchmark is None else [f"the benchmark {quote(self.benchmark.name)}"]
        return f"A saved run with {', '.join(parts)}"


def save_run(
    path: str | PathLike[str],
    *,
    paths: Paths | None = None,
    variants: ArrayLike | pd.DataFrame | None = None,
    benchmark: pd.Series[float] | None = None,
    periods_per_year: float | None = None,
    risk_free: float | None = None,
) -> None:
    """Write a run to one file, whole or not at all. `cv-engine FILE` and `read_table` open it.

    The file is a zip of JSON and CSV, with no pickle in it.

    Parameters
    ----------
    path : str or path
        Where to write, such as ``"run.zip"``.
    paths : Paths, optional
        A backtest. Its turnover, cost, rates, gaps, description and rank IC are saved with its returns.
    variants : DataFrame, optional
        The returns of every variant tried, one column each. A table straight from `walk_forward_returns` or
        `Rules.net` brings its parameters and turnover with it.
    benchmark : Series, optional
        The returns to beat, indexed like the others.
    periods_per_year, risk_free : float, optional
        By default those of the paths or of the search. Failing that, what the dates imply, and 0.

    Examples
    --------
    >>> import tempfile
    >>> import cv_engine as cv
    >>> market = cv.simulate_break(300)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     variants = cv.moving_average_rules(market, lookback=5).net(10)
    ...     cv.save_run(f"{folder}/run.zip", variants=variants, benchmark=market.rename("Market"))
    ...     cv.read_table(f"{folder}/run.zip").run
    A saved run with 4 variants, the benchmark “Market”
    """
    if paths is None and variants is None:
        raise InputError("There is nothing to save. Pass paths=, variants= or both.")
    if paths is not None and not isinstance(paths, Paths):
        raise InputError(f"paths must be the Paths that a backtest gives, not a {type(paths).__name__}.")
    facts: dict[str, Any] = {}
    tables: dict[str, pd.DataFrame] = {}
    search = search_of(variants)
    if variants is not None:
        facts["variants"] = _put_variants(returns_frame(variants, fractions=True), search, tables)
    if paths is not None:
        facts["paths"] = _put_paths(paths, tables)
    dates = tables["variants" if paths is None else "paths"].index
    if benchmark is not None:
        facts["benchmark"] = _put_benchmark(benchmark, dates, tables)

    source = paths or search
    if source is not None and periods_per_year is None:
        periods_per_year = source.periods_per_year
    facts["periods_per_year"] = year_length(periods_per_year, dates)
    if risk_free is None:
        risk_free = 0.0 if source is None else source.risk_free
    facts["risk_free"] = risk_free_rate(risk_free)
    write_whole(path, pack(facts, tables))


def load_run(content: bytes) -> SavedRun:
    """The run in a file's bytes. A file that is damaged, too large or from a later version raises `InputError`."""
    try:
        return _read_run(*unpack(content))
    except InputError:
        raise
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"This saved run is damaged: {shorten(cause, _LONGEST_CAUSE)}. Save it again.") from error


def _put_paths(paths: Paths, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    tables["paths"] = paths.returns
    if paths.turnover is not None:
        tables["path_turnover"] = pd.DataFrame(paths.turnover, paths.returns.index, copy=False)
    if paths.rank_ic is not None:
        tables["rank_ic"] = paths.rank_ic
    return {
        "description": paths.description,
        "design": None if paths.design is None else asdict(paths.design),
        "cost_bps": float(paths.cost_bps),
        "total_paths": paths.total_paths,
        "path_table": paths.path_table.tolist(),
        "group_starts": paths.group_starts.tolist(),
        "chosen": [_plain(pick) for pick in paths.chosen],
        "n_trials": paths.n_trials,
        "selection": _put_selection(paths._selection, tables) if isinstance(paths._selection, Selection) else None,
    }


def _put_selection(selection: Selection, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """What it takes to pick again at another cost."""
    tables["selection"] = returns = selection.returns
    for name, values in ("selection_turnover", selection.turnover), ("selection_positions", selection.positions):
        if values is not None:
            tables[name] = pd.DataFrame(values, returns.index, copy=False)
    return {
        "names": [_plain(name) for name in returns.columns],
        "training": [[[int(start), int(stop)] for start, stop in runs] for runs in selection.training],
        "periods_per_year": selection.periods_per_year,
        "risk_free": selection.risk_free,
    }


def _put_variants(returns: pd.DataFrame, search: Search | None, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    names = [variant_name(label, returns.columns) for label in returns.columns]
    if len(set(names)) < len(names):
        raise InputError("Two variants have the same name. Give each column its own.")
    if search is None:
        tables["variants"] = returns
        return {"names": names, "cost_bps": None, "parameters": None}
    tables["variants"] = search.before_costs
    tables["variant_turnover"] = pd.DataFrame(search.turnover, returns.index, copy=False)
    parameters = {str(name): [_plain(value) for value in values] for name, values in search.parameters.items()}
    return {"names": names, "cost_bps": float(search.cost_bps), "parameters": parameters or None}


def _put_benchmark(benchmark: Any, dates: pd.Index, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    if isinstance(benchmark, pd.DataFrame) and benchmark.shape[1] == 1:
        benchmark = benchmark.iloc[:, 0]
    if not isinstance(benchmark, pd.Series):
        raise InputError("benchmark must be one Series of returns, so that it can be matched by date.")
    tables["benchmark"] = returns_frame(benchmark.dropna(), fractions=True)
    if not tables["benchmark"].index.isin(dates).any():
        raise InputError("The benchmark has none of the run's dates. Index it like the returns that were traded.")
    return {"name": "Benchmark" if benchmark.name is None else str(benchmark.name)}


def variant_name(label: Any, columns: pd.Index) -> str:
    """A sweep's named header levels become `fast=10, slow=50`."""
    if isinstance(columns, pd.MultiIndex) and all(columns.names):
        return ", ".join(f"{name}={value}" for name, value in zip(columns.names, label, strict=True))
    return str(label)


def _plain(value: Any) -> Any:
    """A setting as JSON can hold it. Whatever is no number, flag or text is saved as its description."""
    if isinstance(value, Mapping):
        return {str(name): _plain(setting) for name, setting in value.items()}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _read_run(facts: dict[str, Any], tables: dict[str, pd.DataFrame]) -> SavedRun:
    year, risk_free = _number(facts, "periods_per_year", above=0), _number(facts, "risk_free")
    paths = _read_paths(facts["paths"], tables, year, risk_free) if "paths" in facts else None
    variants = parameters = search = benchmark = None
    if paths is None or "variants" in facts:
        about = facts["variants"]
        names = pd.Index([str(name) for name in about["names"]])
        if not names.is_unique:
            raise ValueError("two variants have the same name")
        variants = pd.DataFrame(_finite(tables, "variants"), tables["variants"].index, names, copy=False)
        if about["parameters"] is not None:
            parameters = pd.DataFrame(about["parameters"], names)
        if about["cost_bps"] is not None:
            turnover = _finite(tables, "variant_turnover", like=variants)
            search = Search(variants, turnover, pd.DataFrame(parameters), _number(about, "cost_bps", least=0))
            variants = net_of_costs(variants, turnover, search.cost_bps)
    if "benchmark" in facts:
        name = str(facts["benchmark"]["name"])
        benchmark = pd.Series(_finite(tables, "benchmark")[:, 0], tables["benchmark"].index, name=name)
    charged = paths if paths is not None and paths.turnover is not None else search
    cost_bps = 0.0 if charged is None else charged.cost_bps
    return SavedRun(paths, variants, parameters, benchmark, year, risk_free, cost_bps, search)


def _read_paths(about: dict[str, Any], tables: dict[str, pd.DataFrame], year: float, risk_free: float) -> Paths:
    returns = path_frame(_finite(tables, "paths").T, tables["paths"].index)
    path_table, starts = np.array(about["path_table"], dtype=np.intp), np.array(about["group_starts"], dtype=np.intp)
    lengths = np.diff(starts, append=len(returns))
    if path_table.shape != (returns.shape[1], len(starts)) or starts[0] or min(path_table.min(), lengths.min()) < 0:
        raise ValueError("its groups do not fit its paths")
    rank_ic = path_frame(tables["rank_ic"].to_numpy().T, tables["rank_ic"].index) if "rank_ic" in tables else None
    paths = Paths(
        returns,
        path_table=path_table,
        group_starts=starts,
        periods_per_year=year,
        risk_free=risk_free,
        cost_bps=_number(about, "cost_bps", least=0),
        turnover=_finite(tables, "path_turnover", like=returns) if "path_turnover" in tables else None,
        chosen=tuple(about["chosen"]),
        description=str(about["description"]),
        design=None if about["design"] is None else Design(**about["design"]),
        total_paths=int(about["total_paths"]),
        n_trials=whole_number("The saved run's n_trials", about.get("n_trials", 1), 1),
        _find_rank_ic=None if rank_ic is None else rank_ic.copy,
    )
    if about.get("selection") is None:
        return paths
    return replace(paths, _selection=_read_selection(about["selection"], tables, paths))


def _read_selection(about: dict[str, Any], tables: dict[str, pd.DataFrame], paths: Paths) -> Selection:
    returns = pd.DataFrame(_finite(tables, "selection"), tables["selection"].index, about["names"], copy=False)
    n_rows, first = len(returns), len(returns) - len(paths.returns)
    training = [[(int(start), int(stop)) for start, stop in runs] for runs in about["training"]]
    rows_exist = all(runs and all(0 <= start < stop <= n_rows for start, stop in runs) for runs in training)
    groups_fit = returns.index[first:].equals(paths.returns.index) and paths.group_starts[-1] < len(paths.returns)
    if not (rows_exist and groups_fit and paths.path_table.max() < len(training)):
        raise ValueError("its selection does not fit its paths")
    if len(training) * len(training_cuts(training)) > _MOST_TRAINING_CELLS:
        raise ValueError("its selection has too many splits")
    turnover = _finite(tables, "selection_turnover", like=returns)
    positions = _finite(tables, "selection_positions", like=returns) if "selection_positions" in tables else None
    edges = np.append(first + paths.group_starts, n_rows)
    splits = SelectionSplits(training, edges, paths.path_table, paths.design, paths.total_paths)
    year, risk_free = _number(about, "periods_per_year", above=0), _number(about, "risk_free")
    return Selection(returns, turnover, positions, splits, year, risk_free)


def _number(facts: Mapping[str, Any], name: str, **bounds: float) -> float:
    return real_number(f"The saved run's {name}", facts[name], **bounds)


def _finite(tables: Mapping[str, pd.DataFrame], name: str, like: pd.DataFrame | None = None) -> Floats:
    values = tables[name].to_numpy()
    if not np.isfinite(values).all() or (like is not None and values.shape != like.shape):
        raise ValueError(f"{name}.csv lacks a number")
    return values
