"""The splits that a page draws: never more than a screenful, however many there are."""

from dataclasses import dataclass

import pandas as pd

import cv_engine as cv
from cv_engine import trade_offs
from cv_engine.counts import Counts, count_periods, leaks
from cv_engine.splitting.purging import Embargo, Segment
from cv_engine.splitting.splitters import Plan, Splitter
from cv_engine.study.cache import cached
from cv_engine.study.settings import Settings

SPLITS_PER_SHEET = 45


@dataclass(frozen=True)
class Lane:
    """One split's timeline, and the runs of its training periods that leak."""

    number: int
    segments: list[Segment]
    leaks: list[tuple[int, int]]

    @classmethod
    def of(cls, number: int, segments: list[Segment], horizon: int, lookback: int) -> "Lane":
        return cls(number, segments, leaks(segments, horizon, lookback))


@dataclass(frozen=True, eq=False)
class SplitView:
    plan: Plan
    periods: pd.Index
    settings: Settings
    counts: Counts

    @classmethod
    def of(cls, settings: Settings, periods: pd.Index) -> "SplitView":
        plan = splitter(settings, len(periods)).plan(len(periods))
        return cls(plan, periods, settings, count_periods(plan))

    @property
    def n_splits(self) -> int:
        return self.plan.cv.get_n_splits()

    @property
    def n_sheets(self) -> int:
        return -(-self.n_splits // SPLITS_PER_SHEET)

    @property
    def shown(self) -> range:
        first = (min(self.settings.sheet, self.n_sheets) - 1) * SPLITS_PER_SHEET
        return range(first, min(first + SPLITS_PER_SHEET, self.n_splits))

    def lanes(self, splits: range | None = None) -> list[Lane]:
        numbers, s = splits or self.shown, self.settings
        groups = zip(numbers, self.plan.cv.test_groups(numbers), strict=True)
        return [Lane.of(number, self.plan.segments(tested), s.h, s.w) for number, tested in groups]

    def path_cells(self) -> list[tuple[int, int, int]]:
        """(split, group, path) for each tested group of the splits shown."""
        splits = self.plan.cv
        return [
            (number, group, path)
            for number, tested in zip(self.shown, splits.test_groups(self.shown), strict=True)
            for group, path in zip(
                tested, splits.paths_fed(tested) if isinstance(splits, cv.CombinatorialPurgedCV) else [0], strict=True
            )
        ]


def splitter(s: Settings, n_periods: int) -> Splitter:
    if s.scheme == "cpcv":
        return cv.CombinatorialPurgedCV(s.N, s.k, horizon=s.h, lookback=s.w, embargo=s.gap)
    if s.scheme == "kfold":
        return cv.PurgedKFold(s.N, horizon=s.h, lookback=s.w, embargo=s.gap)
    window = max(1, s.window * (n_periods // s.N)) if s.scheme == "rolling" else None
    return cv.WalkForward(s.N - 1, horizon=s.h, window=window)


@cached
def group_choices(n_periods: int, horizon: int, lookback: int, embargo: Embargo) -> pd.DataFrame:
    return trade_offs.group_choices(n_periods, horizon=horizon, lookback=lookback, embargo=embargo)
