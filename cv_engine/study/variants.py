"""The variants that are ranked and judged, with their benchmark, and the statistics of that search."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from cv_engine._core.errors import InputError
from cv_engine._core.moments import Metric
from cv_engine.examples.strategies import Rules, moving_average_rules
from cv_engine.overfitting import (
    CSCVResult,
    Deflation,
    Dominance,
    PBOTest,
    Verdict,
    cscv,
    deflate_best,
    dominance,
    judge,
    pbo_test,
)
from cv_engine.reading.table import NO_RETURNS
from cv_engine.sharpe import column_sharpes
from cv_engine.study.cache import Cache, cached
from cv_engine.study.datasets import Dataset
from cv_engine.trade_offs import block_choices, block_sweep

_MANY_VARIANTS = 500
_TESTED_BLOCKS = (4, 6, 8, 10, 12, 16, 24, 32, 64)
_BLOCKS_FOR_MANY_VARIANTS = (4, 8, 16, 32)


@dataclass(frozen=True)
class Rates:
    """What makes every Sharpe of a study alike. `risk_free` is an annual rate."""

    periods_per_year: float
    risk_free: float

    @property
    def keywords(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Ranking:
    """How CSCV cuts and ranks."""

    n_blocks: int
    metric: Metric
    rng: int

    @property
    def keywords(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Variants:
    """The data's own strategies or, where `market` names a series, the moving-average rules on it up to `lookback`.

    Its fields are all that its methods can read, so their results are safe to cache.
    """

    data: Dataset
    market: str | None
    lookback: int
    cost_bps: float
    rates: Rates

    @property
    def cache(self) -> Cache:
        return self.data.cache

    @property
    def are_paths(self) -> bool:
        """Whether the data holds only the paths of one strategy. Its median path then stands for it."""
        table = self.data.table
        return table.paths is not None and (table.run is None or table.run.variants is None)

    def returns(self) -> pd.DataFrame:
        """One column for each variant, net of costs, on the dates that they share."""
        run = self.data.table.run
        if self.market is not None or self.are_paths or (run is not None and run.has_costs):
            return self._net_returns()
        if self.data.returns.columns.empty:
            raise InputError(NO_RETURNS)
        return self.data.window().returns

    @cached
    def _net_returns(self) -> pd.DataFrame:
        table = self.data.table
        if self.market is not None:
            return rules(self.data, self.market, self.lookback).net(self.cost_bps)
        if table.paths is not None and self.are_paths:
            paths = table.paths if table.paths.turnover is None else table.paths.with_costs(self.cost_bps)
            return paths.returns[[paths.median_path]].add_prefix("Path ")
        assert table.run is not None
        return table.run.variants_at(self.cost_bps).iloc[: len(self.data.returns)]

    def benchmark(self, dates: pd.Index | None = None) -> "pd.Series[float] | None":
        """What the variants must beat: holding their market, or the benchmark in the file.

        An example strategy's `dates` are the market's last ones. Cutting it to them spares matching the calendars.
        """
        if self.market is None:
            return self.data.table.benchmark
        holding = self.data.series(self.market).rename(f"Holding {self.market}")
        return holding if dates is None else holding.loc[dates[0] :]

    @cached
    def parameters(self) -> pd.DataFrame | None:
        """Each variant's parameters, where the variants are a sweep."""
        if self.market is not None:
            return rules(self.data, self.market, self.lookback).parameters
        found = self.data.table.parameters
        return None if found is None or self.are_paths else found.loc[self.returns().columns]

    @cached
    def sharpes(self) -> "pd.Series[float]":
        """Each variant's Sharpe over the whole history. It is NaN for one that never varies."""
        returns = self.returns()
        return pd.Series(column_sharpes(returns.to_numpy(), **self.rates.keywords), returns.columns)

    @property
    def count(self) -> int:
        """How many variants vary."""
        return int(np.isfinite(self.sharpes()).sum())

    @cached
    def cscv(self, ranking: Ranking) -> CSCVResult:
        result = cscv(self.returns(), **ranking.keywords, **self.rates.keywords)
        _ = result.out_of_sample_sharpe  # Kept once asked for, so it must count towards the cached size.
        return result

    def no_skill(self, ranking: Ranking, known: PBOTest | None = None) -> PBOTest:
        """PBO against its no-skill range. `known` is the same test, if the caller already has it."""
        return self.cache.get(
            (pbo_test, self, ranking),
            lambda: known or pbo_test(self.returns(), **ranking.keywords, **self.rates.keywords),
        )

    @cached
    def dominance(self, ranking: Ranking) -> Dominance:
        return dominance(self.cscv(ranking), rng=ranking.rng)

    @cached
    def deflation(self, n_trials: int | None) -> Deflation:
        return deflate_best(self.returns(), **self._search(n_trials))

    @cached
    def verdict(self, ranking: Ranking, n_trials: int | None) -> Verdict:
        found = judge(self.returns(), **ranking.keywords, **self._search(n_trials))
        if found.ranking_test is not None:  # On wide data it takes seconds, and Overfitting wants it next.
            self.no_skill(ranking, known=found.ranking_test)
        return found

    @cached
    def sweep(self, metric: Metric, rng: int) -> pd.DataFrame:
        """`block_choices`, with PBO and its no-skill range for each of `swept_blocks`."""
        returns = self.returns()
        found = block_sweep(returns, self.swept_blocks(), metric=metric, rng=rng, **self.rates.keywords)
        return block_choices(len(returns), self.rates.periods_per_year).join(found, how="inner")

    def swept_blocks(self) -> list[int]:
        """The values of S at which PBO is compared. Very wide data gets fewer."""
        n_periods, n_variants = self.returns().shape
        allowed = block_choices(n_periods, self.rates.periods_per_year).index
        wanted = _BLOCKS_FOR_MANY_VARIANTS if n_variants > _MANY_VARIANTS else _TESTED_BLOCKS
        return [n_blocks for n_blocks in wanted if n_blocks in allowed]

    def trials(self, declared: int | None) -> int:
        """The variants tried in all, which are never fewer than those at hand, or than saved paths remember."""
        paths = self.data.table.paths
        return max(declared or 1, self.count, 1 if paths is None else int(paths.n_trials))

    def _search(self, n_trials: int | None) -> dict[str, Any]:
        return {
            "benchmark": self.benchmark(self.returns().index),
            "n_trials": self.trials(n_trials),
            **self.rates.keywords,
        }


@cached
def rules(data: Dataset, market: str, lookback: int) -> Rules:
    """The grid of moving-average rules on one series."""
    return moving_average_rules(data.series(market), lookback=lookback)
