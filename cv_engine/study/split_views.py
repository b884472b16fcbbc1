"""The splits that a study shows, and the other ways that it could be cut."""

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from cv_engine import trade_offs
from cv_engine._core.errors import InputError
from cv_engine.plot.split_figures import MOST_SPLITS
from cv_engine.splitting.layout import SplitLayout, lay_out
from cv_engine.splitting.splitters import Splitter
from cv_engine.study.cache import cached
from cv_engine.study.datasets import Dataset
from cv_engine.study.settings import CONTROLS
from cv_engine.study.study import Study

USUAL_STRATEGIES = 20
"""How many strategies are simulated for data that holds only one."""
_FINDABLE_ERRORS = 4.0
"""An edge of this many standard errors is mostly found. It is a Sharpe of 1.5 over seven years."""


@dataclass(frozen=True, eq=False)
class SplitView:
    """The splits that the settings give, or those that the user's own table lists."""

    study: Study

    @property
    def is_users(self) -> bool:
        """Whether the splits come from the user's table."""
        return self.study.data.table.splits is not None and self.study.settings.n_periods is None

    @cached_property
    def periods(self) -> pd.Index:
        if (n_periods := self.study.settings.n_periods) is not None:
            return pd.RangeIndex(n_periods)
        return self.layout.periods if self.is_users else _periods_to_split(self.study)

    @property
    def splitter(self) -> Splitter | None:
        return None if self.is_users else self.study.settings.splitter(len(self.periods))

    @cached_property
    def layout(self) -> SplitLayout:
        settings = self.study.settings
        if self.is_users:
            return _users_layout(self.study.data, settings.horizon, settings.lookback)
        return lay_out(self.splitter, self.periods)

    @property
    def n_splits(self) -> int:
        return self.layout.n_splits if self.splitter is None else self.splitter.get_n_splits()

    @property
    def n_pages(self) -> int:
        """A timeline draws no more splits than can be told apart."""
        return -(-self.n_splits // MOST_SPLITS)

    @property
    def shown(self) -> range:
        """The numbers of the splits on the chosen page."""
        first = (min(self.study.settings.page_of_splits, self.n_pages) - 1) * MOST_SPLITS
        return range(first, min(first + MOST_SPLITS, self.n_splits))

    @property
    def lit_path(self) -> int | None:
        path = self.study.settings.path
        return path if path is not None and self.splitter is not None and path < self.splitter.n_paths else None


def group_choices(study: Study) -> pd.DataFrame:
    """What each N and k would give on the study's dates, with its gaps."""
    settings = study.settings
    return study.cache.call(
        trade_offs.group_choices,
        len(_periods_to_split(study)),
        horizon=settings.horizon,
        lookback=settings.lookback,
        embargo=settings.embargo,
    )


def block_forces(study: Study) -> pd.DataFrame:
    """The chances of finding a lasting edge and of being fooled by a passing one, for data of the study's size."""
    return study.cache.call(
        trade_offs.block_forces,
        len(study.ranked_periods),
        simulated_strategies(study),
        half_life=study.settings.half_life,
        sharpe=lasting_sharpe(study),
        periods_per_year=study.rates.periods_per_year,
    )


def lasting_sharpe(study: Study) -> float:
    """The lasting edge to simulate. Unless the user sets one, it is neither obvious nor hopeless in this history."""
    if (chosen := study.settings.lasting_sharpe) is not None:
        return chosen
    years = max(1, len(study.ranked_periods)) / study.rates.periods_per_year
    return float(CONTROLS["lasting_sharpe"].parse(f"{_FINDABLE_ERRORS / math.sqrt(years):.1f}"))


def simulated_strategies(study: Study) -> int:
    """As many as the study ranks, if it ranks any."""
    count = study.variants.count if study.has_variants else 0
    return count if count > 1 else USUAL_STRATEGIES


def recommended_blocks(study: Study) -> int:
    return trade_offs.recommend_blocks(len(study.ranked_periods), study.rates.periods_per_year)


def recommended_groups(study: Study) -> tuple[int, int] | None:
    return trade_offs.recommend_groups(group_choices(study), len(study.periods), study.rates.periods_per_year)


def _periods_to_split(study: Study) -> pd.Index:
    if len(study.periods) < study.settings.n_groups and study.settings.strategy == "rules":
        raise InputError("The moving averages use up the history before they can trade. Lower the feature lookback w.")
    return study.periods


@cached
def _users_layout(data: Dataset, horizon: int, lookback: int) -> SplitLayout:
    return lay_out(data.table.splits, horizon=horizon, lookback=lookback)
