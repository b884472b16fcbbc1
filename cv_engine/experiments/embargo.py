"""Features that read back into test labels: what a missing or short embargo is worth."""

from dataclasses import replace
from functools import cache

from cv_engine.examples.models import Ridge
from cv_engine.experiments.market import Market
from cv_engine.sharpe import sharpe_ratio
from cv_engine.splitting.purging import Segment
from cv_engine.splitting.splitters import PurgedKFold

N_ROWS, N_FOLDS, HORIZON, LOOKBACK = 1000, 10, 5, 500
DECLARED = (0, 100, 250)
SMALL_ROWS, SMALL_FOLDS, SMALL_SPLIT = 60, 6, 2
"""An example that can be read row by row. This split tests rows 20 to 29."""


def embargo_gain(seed: int) -> dict[int, float]:
    """For ridge on one long trailing return of noise: the Sharpe gained by declaring too short a lookback."""
    data = Market.draw(seed, N_ROWS, HORIZON, [LOOKBACK])
    data = replace(data, features=data.features[[f"return_{LOOKBACK}"]])

    def sharpe(declared: int) -> float:
        return sharpe_ratio(data.trade(data.predict(Ridge(), _folds(declared))))

    honest = sharpe(LOOKBACK)
    return {declared: sharpe(declared) - honest for declared in DECLARED}


def gains(seed: int) -> dict[str, float]:
    """`embargo_gain`, with each embargo named."""
    return {f"Embargo of {days} days" if days else "No embargo": gain for days, gain in embargo_gain(seed).items()}


@cache
def _folds(declared: int) -> list[list[Segment]]:
    plan = PurgedKFold(N_FOLDS, horizon=HORIZON, lookback=declared).plan(N_ROWS)
    return [plan.segments([fold]) for fold in range(N_FOLDS)]
