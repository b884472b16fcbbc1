"""Where the settings that a user has not touched start, if the data asks for other values than the defaults."""

from dataclasses import replace
from typing import Any

from cv_engine.counts import count_periods
from cv_engine.examples.strategies import longest_average
from cv_engine.overfitting.pbo import MIN_BLOCK_LENGTH
from cv_engine.reading import Table
from cv_engine.study.cache import cached
from cv_engine.study.datasets import Dataset
from cv_engine.study.settings import CONTROLS, Settings

_SHORTEST_LOOKBACK = 3
"""The least that gives a grid of moving averages."""
_FEWEST_BLOCKS = 4


@cached
def for_short_data(data: Dataset, market: str | None) -> dict[str, int]:
    """The defaults that must be lower, so that each split keeps half its training rows and each block has five."""
    n_periods = len(data.window().returns if market is None else data.series(market))
    usual = settings = Settings()
    half_of_training = n_periods * (1 - usual.n_test_groups / usual.n_groups) / 2
    while n_periods >= usual.n_groups and count_periods(settings.cpcv().plan(n_periods)).least_train < half_of_training:
        if settings.lookback > max(2 * settings.horizon, _SHORTEST_LOOKBACK):
            settings = replace(settings, lookback=longest_average(settings.lookback - 1))
        elif settings.horizon > 1:
            settings = replace(settings, horizon=settings.horizon - 1)
        else:
            break
    n_ranked = n_periods if market is None else n_periods - longest_average(settings.lookback)
    n_blocks = min(usual.n_blocks, most_blocks(n_ranked))
    starts = {"horizon": settings.horizon, "lookback": settings.lookback, "n_blocks": n_blocks}
    return {name: value for name, value in starts.items() if value != getattr(usual, name)}


def most_blocks(n_periods: int) -> int:
    """The largest even number of blocks that this many periods can fill, and at least four."""
    return max(_FEWEST_BLOCKS, n_periods // MIN_BLOCK_LENGTH // 2 * 2)


def from_saved_results(table: Table) -> dict[str, Any]:
    """The settings that saved results were made with, as far as the file tells and the sliders reach."""
    found: dict[str, Any] = {}
    if (paths := table.paths) is not None:
        splits_used = paths.path_table.max() + 1
        found["n_groups"] = paths.path_table.shape[1]
        found["n_test_groups"] = max(1, round(paths.path_table.size / splits_used))
        for name in "n_groups", "n_test_groups", "horizon", "lookback":
            if isinstance(value := getattr(paths.design, name, None), int):
                found[name] = value
    found = {name: value for name, value in found.items() if CONTROLS[name].parse(str(value)) == value}
    if (saved := table.run or table.paths) is not None:
        found |= {"cost_bps": float(saved.cost_bps), "risk_free_percent": round(100 * saved.risk_free, 10)}
    return found
