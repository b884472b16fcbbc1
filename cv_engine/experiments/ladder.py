"""Overlapping labels: the ladder of fixes, and where in a fold the leak sits."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pandas as pd

from cv_engine._core.checks import Ints, one_of
from cv_engine.examples.models import NearestNeighbors, Ridge
from cv_engine.experiments.market import Market
from cv_engine.sharpe import sharpe_ratio
from cv_engine.splitting.purging import Gaps, Segment, SplitRole, roles_of, runs_of
from cv_engine.splitting.splitters import PurgedKFold, WalkForward

N_ROWS, N_FOLDS, HORIZON, LOOKBACK = 1000, 50, 20, 60
_WINDOWS = (15, 30, 45, LOOKBACK)
_UNPURGED, _PURGED, _FULL = Gaps(N_ROWS, 0, 0), Gaps(N_ROWS, HORIZON, 0), Gaps(N_ROWS, HORIZON, LOOKBACK)
_GAPS = {
    "Shuffled folds": _UNPURGED,
    "Contiguous folds": _UNPURGED,
    "Purged before only": Gaps(N_ROWS, HORIZON, 0, "none"),
    "Purged on both sides": _PURGED,
    "Purged and embargoed": _FULL,
    "Walk-forward, unpurged": _UNPURGED,
    "Walk-forward, purged": _PURGED,
    "Shuffled, purged, embargoed": _FULL,
}
RUNGS = tuple(_GAPS)
DISTANCES = {"1": (1, 1), "2–3": (2, 3), "4–5": (4, 5), "6–10": (6, 10), "11–15": (11, 15), "16–50": (16, 50)}
FOLD_COUNTS = (5, 10, 25, 50)


@dataclass(frozen=True, eq=False)
class Rung:
    """What one way of validating reports.

    Attributes
    ----------
    ic : the uncentred correlation of the forecasts with their labels.
    sharpe : the annualised Sharpe of trading the forecasts.
    returns : the returns of that trading.
    """

    ic: float
    sharpe: float
    returns: "pd.Series[float]" = field(repr=False)


@lru_cache(maxsize=4)
def market(seed: int, *, edge: bool = False) -> Market:
    """This seed's market: pure noise or, with `edge`, noise and a slow trend."""
    return Market.draw(seed, N_ROWS, HORIZON, _WINDOWS, edge=edge)


def folds(rung: str, seed: int = 0, n_folds: int = N_FOLDS) -> list[list[Segment]]:
    """Each fold's timeline. Walk-forward leaves the first fifth untested, to have a past to learn from."""
    one_of("rung", rung, RUNGS)
    if rung.startswith("Shuffled"):
        fold_of_row = np.random.default_rng([seed, 1]).permutation(N_ROWS) % n_folds
        return [_GAPS[rung].segments(runs_of(fold_of_row == fold)) for fold in range(n_folds)]
    return list(_contiguous_folds(rung, n_folds))


def splits(rung: str, seed: int = 0, n_folds: int = N_FOLDS) -> list[tuple[Ints, Ints]]:
    """The same folds as training and test rows, which `plot.splits` and `audit_splits` take."""
    roles = map(roles_of, folds(rung, seed, n_folds))
    return [(np.flatnonzero(role == SplitRole.TRAIN), np.flatnonzero(role == SplitRole.TEST)) for role in roles]


def climb(rung: str, seed: int, *, edge: bool = False) -> Rung:
    """Five nearest neighbours on this seed's market, validated in the rung's way."""
    data = market(seed, edge=edge)
    predictions = data.predict(NearestNeighbors(), folds(rung, seed))
    returns = data.trade(predictions)
    return Rung(data.skill(predictions), sharpe_ratio(returns), returns)


def sharpes(seed: int, edge: bool = False) -> dict[str, float]:
    """The Sharpe that each rung reports on this seed's market."""
    return {rung: climb(rung, seed, edge=edge).sharpe for rung in RUNGS}


def skill_by_distance(seed: int, edge: bool = False, *, n_folds: int = 10) -> dict[tuple[str, str], float]:
    """The IC of test rows by how far they lie from the nearest border between folds, without and with purging."""
    data, found = market(seed, edge=edge), {}
    borders = np.arange(1, n_folds) * (N_ROWS // n_folds) - 0.5
    distance = np.abs(np.arange(N_ROWS)[:, np.newaxis] - borders).min(axis=1) + 0.5
    for name, rung in ("Unpurged", "Contiguous folds"), ("Purged", "Purged on both sides"):
        predictions = data.predict(NearestNeighbors(), folds(rung, n_folds=n_folds))
        for label, (near, far) in DISTANCES.items():
            found[name, label] = data.skill(np.where((distance >= near) & (distance <= far), predictions, np.nan))
    return found


def skill_by_folds(seed: int, edge: bool = False) -> dict[tuple[str, str], float]:
    """The IC of unpurged contiguous folds by their number, for a model that memorises and one that cannot."""
    data = market(seed, edge=edge)
    return {
        (name, str(n)): data.skill(data.predict(model, folds("Contiguous folds", n_folds=n)))
        for name, model in (("Nearest neighbours", NearestNeighbors()), ("Ridge", Ridge()))
        for n in FOLD_COUNTS
    }


@lru_cache(maxsize=16)
def _contiguous_folds(rung: str, n_folds: int) -> list[list[Segment]]:
    """They are the same in every draw."""
    gaps = _GAPS[rung]
    if rung.startswith("Walk-forward"):
        plan = WalkForward(n_folds - 1, horizon=gaps.horizon).plan(N_ROWS)
        return [plan.segments([fold]) for fold in range(n_folds // 5, n_folds)]
    plan = PurgedKFold(n_folds, horizon=gaps.horizon, lookback=gaps.lookback, embargo=gaps.embargo).plan(N_ROWS)
    return [plan.segments([fold]) for fold in range(n_folds)]
