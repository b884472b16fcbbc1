"""A study is the data together with settings that suit it. Every page and the report start from one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

import cv_engine as cv
from cv_engine.counts import count_periods
from cv_engine.examples.strategies import Rules, longest_average
from cv_engine.overfitting.pbo import MIN_BLOCK_LENGTH
from cv_engine.study.cache import cached
from cv_engine.study.datasets import Dataset, dataset
from cv_engine.study.settings import CONTROLS, STRATEGIES, Settings
from cv_engine.trade_offs import block_choices

_SHORTEST_LOOKBACK = 3
"""The least that gives a grid of moving averages."""


@dataclass(frozen=True, eq=False)
class Study:
    """`lowered` names the settings that start below their defaults because the data is short."""

    data: Dataset
    settings: Settings
    lowered: tuple[str, ...]

    @classmethod
    def of(cls, chosen: Mapping[str, Any], file: Dataset | None = None) -> "Study":
        source = chosen.get("data", "file")
        settings = Settings(**{**chosen, "data": "ecb" if source == "file" and file is None else source})
        data = dataset(settings, file)
        strategy = chosen.get("strategy", data.usual_strategy) if data.paths is None else "columns"
        series = settings.series if settings.series in data.returns.columns else _longest_series(data)
        starts = _starting_values(data, None if strategy == "columns" else series)
        lowered: dict[str, Any] = {name: value for name, value in starts.items() if name not in chosen}
        own = {name: value for name, value in _design(data.paths).items() if name not in chosen}
        settings = replace(settings, strategy=strategy, series=series, **lowered, **own)
        return cls(data, replace(settings, k=min(settings.k, settings.N - 1)), tuple(lowered))

    @property
    def has_positions(self) -> bool:
        return self.settings.strategy != "columns"

    @property
    def cost_bps(self) -> float:
        return self.settings.cost if self.has_positions else 0.0

    @property
    def rates(self) -> dict[str, Any]:
        """The keywords that make every Sharpe alike."""
        return {"periods_per_year": self.data.periods_per_year, "risk_free": self.settings.rf / 100}

    @property
    def subject(self) -> str:
        s = self.settings
        if self.data.paths is not None:
            return "Results made elsewhere"
        return STRATEGIES[s.strategy] + (f" on {s.series}" if self.has_positions else "")

    @property
    def periods(self) -> pd.Index:
        """The dates that the chosen strategy is split on."""
        s = self.settings
        if not self.has_positions:
            return self.data.window.returns.index
        return self.data.series(s.series).index[longest_average(s.w) if s.strategy == "rules" else 0 :]

    @property
    def n_ranked(self) -> int:
        """The periods that CSCV gets: the moving-average grid loses its warm-up."""
        if not self.has_positions:
            return len(self.periods)
        return len(self.data.series(self.settings.series)) - longest_average(self.settings.w)

    @property
    def block_advice(self) -> tuple[pd.DataFrame, int]:
        """The choices of S, and the one to recommend."""
        size = self.n_ranked, self.data.periods_per_year
        return block_choices(*size), cv.recommend_blocks(*size)

    @property
    def rules(self) -> Rules:
        return _rules(self.data, self.settings.series, longest_average(self.settings.w))

    @cached_property
    def variants(self) -> "Variants":
        """What CSCV ranks: the data's columns, or the moving-average grid net of costs.

        Results made elsewhere are paths of one strategy, not variants, so the median path stands for them.
        """
        if (paths := self.data.paths) is not None:
            median = paths.returns[[paths.median_path]].add_prefix("Path ")
            return Variants((self.data.key, self.settings.rf), median, self.rates)
        if not self.has_positions:
            return Variants((self.data.key, self.settings.rf), self.data.window.returns, self.rates)
        s = self.settings
        key = self.data.key, s.rf, s.series, longest_average(s.w), s.cost
        return Variants(key, self.rules.net(s.cost), self.rates)


@dataclass(frozen=True, eq=False)
class Variants:
    key: tuple[Any, ...]
    returns: pd.DataFrame
    rates: dict[str, Any]


def _design(paths: cv.Paths | None) -> dict[str, Any]:
    """The N and k of results made elsewhere, if the sliders can show them."""
    if paths is None or not 2 <= (n := paths.path_table.shape[1]) <= (CONTROLS["N"].high or 0):
        return {}
    return {"N": n, "k": max(1, round(paths.path_table.size / (paths.path_table.max() + 1)))}


@cached
def _rules(data: Dataset, series: str | None, lookback: int) -> Rules:
    return cv.moving_average_rules(data.series(series), lookback=lookback)


@cached
def _longest_series(data: Dataset) -> str:
    """The first that is not much shorter than the longest."""
    lengths = data.returns.count()
    return str((lengths >= 0.9 * lengths.max()).idxmax())


@cached
def _starting_values(data: Dataset, series: str | None) -> dict[str, int]:
    """Defaults, lowered until each split keeps half its nominal training rows and each block has five."""
    usual, n = Settings(), len(data.window.returns if series is None else data.series(series))
    h, w = usual.h, usual.w
    while n >= usual.N and (h > 1 or w > _SHORTEST_LOOKBACK):
        plan = cv.CombinatorialPurgedCV(usual.N, usual.k, horizon=h, lookback=w).plan(n)
        if count_periods(plan).least_train >= n * (1 - usual.k / usual.N) / 2:
            break
        h, w = (h, longest_average(w - 1)) if w > max(2 * h, _SHORTEST_LOOKBACK) else (h - 1, w)
    ranked = n if series is None else n - longest_average(w)
    starts = {"h": h, "w": w, "S": max(4, min(usual.S, ranked // MIN_BLOCK_LENGTH // 2 * 2))}
    return {name: value for name, value in starts.items() if value != getattr(usual, name)}
