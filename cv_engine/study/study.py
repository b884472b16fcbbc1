"""A study is the data together with settings that suit it. Every page and the report start from one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import pandas as pd

from cv_engine._core.moments import Metric
from cv_engine._core.periods import infer_periods_per_year
from cv_engine.examples.strategies import longest_average
from cv_engine.overfitting import Verdict
from cv_engine.overfitting.pbo import MAX_BLOCKS
from cv_engine.study.cache import Cache, cached
from cv_engine.study.datasets import Dataset, choose_dataset
from cv_engine.study.settings import EXAMPLES, Settings
from cv_engine.study.starting_values import for_short_data, from_saved_results, most_blocks
from cv_engine.study.variants import Ranking, Rates, Variants


@dataclass(frozen=True)
class Study:
    """Build one with `Study.of`.

    Attributes
    ----------
    data : the table under study.
    settings : every setting in force.
    lowered : the settings that start below their defaults because the data is short.
    chosen : the settings that the user set.
    """

    data: Dataset
    settings: Settings
    lowered: tuple[str, ...]
    chosen: Mapping[str, Any] = field(compare=False)

    @classmethod
    def of(cls, chosen: Mapping[str, Any], file: Dataset | None = None, cache: Cache | None = None) -> "Study":
        """Fill in all that `chosen` leaves open. A `file` is the data unless `chosen` names another source."""
        source = chosen.get("source", "file")
        asked = Settings(**{**chosen, "source": "ecb" if source == "file" and file is None else source})
        data = choose_dataset(asked, file, cache or Cache())
        subject = _subject(chosen, data)
        if subject == "market":
            strategy = asked.strategy if asked.strategy in EXAMPLES else Settings.strategy
            series = asked.series if asked.series in data.returns.columns else data.longest_series()
        else:
            strategy, series = "columns", None
        saved = from_saved_results(data.table)
        lowered = {name: value for name, value in for_short_data(data, series).items() if name not in {*chosen, *saved}}
        starts: dict[str, Any] = lowered | {name: value for name, value in saved.items() if name not in chosen}
        settings = replace(asked, subject=subject, strategy=strategy, series=series, **starts)
        settings = replace(settings, n_test_groups=min(settings.n_test_groups, settings.n_groups - 1))
        study = cls(data, settings, tuple(lowered), dict(chosen))
        return study.changed(n_blocks=min(settings.n_blocks, study.most_blocks))

    def changed(self, **values: Any) -> "Study":
        """The same study under other settings."""
        return replace(self, settings=replace(self.settings, **values))

    @property
    def cache(self) -> Cache:
        return self.data.cache

    @property
    def market(self) -> str | None:
        """The series that example strategies trade, or None where the data's own strategies are judged."""
        return self.settings.series

    @property
    def is_one_curve(self) -> bool:
        """Whether there is one fixed history, which nothing refits or reselects, and so no CPCV paths."""
        return self.market is None and self.data.table.paths is None and self.data.window().returns.shape[1] == 1

    @property
    def has_returns(self) -> bool:
        """False for a table that lists only splits."""
        return not self.data.table.returns.columns.empty

    @property
    def has_variants(self) -> bool:
        """Whether there are several variants to rank."""
        return self.market is not None or (self.has_returns and self.variants.count > 1)

    @property
    def can_be_split_again(self) -> bool:
        """Whether the paths are made here, by fitting or choosing in each split."""
        return self.has_returns and self.data.table.paths is None and not self.is_one_curve

    @property
    def paths_have_costs(self) -> bool:
        """Whether it is known how much the paths trade, so that a cost can be charged."""
        paths = self.data.table.paths
        return self.variants_have_costs if paths is None else paths.turnover is not None

    @property
    def variants_have_costs(self) -> bool:
        """Whether it is known how much the variants trade."""
        table = self.data.table
        if table.run is not None and table.run.variants is not None:
            return table.run.has_costs
        return self.market is not None or (table.paths is not None and table.paths.turnover is not None)

    @cached_property
    def rates(self) -> Rates:
        year = self.settings.periods_per_year or _periods_per_year(self.data, self.market)
        return Rates(year, self.settings.risk_free_percent / 100)

    @property
    def periods(self) -> pd.Index:
        """The dates that the strategy is split on. The moving-average rules lose their warm-up."""
        if self.market is None:
            return self.data.window().returns.index
        warm_up = longest_average(self.settings.lookback) if self.settings.strategy == "rules" else 0
        return self.data.series(self.market).index[warm_up:]

    @property
    def ranked_periods(self) -> pd.Index:
        """The dates that CSCV cuts into blocks."""
        return self.periods if self.market is None else self.changed(strategy="rules").periods

    @property
    def most_blocks(self) -> int:
        """The largest S that those dates can fill."""
        return min(most_blocks(len(self.ranked_periods)), MAX_BLOCKS)

    @cached_property
    def variants(self) -> Variants:
        lookback = 0 if self.market is None else longest_average(self.settings.lookback)
        cost_bps = self.settings.cost_bps if self.variants_have_costs else 0.0
        return Variants(self.data, self.market, lookback, cost_bps, self.rates)

    @property
    def verdict(self) -> Verdict:
        return self.variants.verdict(self.ranking, self.settings.n_trials)

    @property
    def ranking(self) -> Ranking:
        return Ranking(self.settings.n_blocks, cast(Metric, self.settings.metric), self.settings.seed)


def _subject(chosen: Mapping[str, Any], data: Dataset) -> str:
    """Whether the series are strategies or a market. Choosing an example strategy or its series says "market"."""
    table = data.table
    if table.paths is not None or table.run is not None or table.returns.columns.empty:
        return "strategy"
    if "subject" in chosen:
        return str(chosen["subject"])
    if "strategy" in chosen:
        return "market" if chosen["strategy"] in EXAMPLES else "strategy"
    return "market" if "series" in chosen else table.subject


@cached
def _periods_per_year(data: Dataset, market: str | None) -> float:
    """One market among several may keep a calendar of its own."""
    if market is None or data.returns.shape[1] == 1:
        return data.table.periods_per_year
    return infer_periods_per_year(data.series(market).index)
