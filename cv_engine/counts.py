"""How many periods a plan trains on, drops and leaks, found without listing its splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from cv_engine._core.checks import Floats, Ints
from cv_engine.splitting.purging import Gaps, Segment, SplitRole, runs_in
from cv_engine.splitting.splitters import CombinatorialPurgedCV, Plan


@dataclass(frozen=True)
class Counts:
    """Periods per split: means over all the splits, and the smallest training set."""

    train: float
    purged: float
    embargoed: float
    leaking: float
    least_train: int


def leaks(segments: list[Segment], horizon: int | Ints, lookback: int) -> list[tuple[int, int]]:
    """The runs of training periods that the full gap for this horizon and lookback would have dropped."""
    full = Gaps(segments[-1].stop, horizon, lookback).segments(runs_in(segments, SplitRole.TEST))
    unsafe = [(start, stop) for role, start, stop in full if role in (SplitRole.PURGED, SplitRole.EMBARGOED)]
    overlaps = ((max(a, c), min(b, d)) for a, b in runs_in(segments, SplitRole.TRAIN) for c, d in unsafe)
    return [(start, stop) for start, stop in overlaps if stop > start]


def count_periods(plan: Plan) -> Counts:
    """For CPCV this covers all `total_splits`, even where the splitter draws only some paths."""
    if isinstance(plan.cv, CombinatorialPurgedCV) and isinstance(plan.gaps.horizon, int):
        return counts_by_k(plan)[plan.cv.n_test_groups - 1]
    tallies = np.array([_tally(plan, tested, 0, plan.gaps.n_periods) for tested in plan.cv.test_groups()])
    return _counts(tallies.mean(axis=0), tallies[:, 0].min())


def counts_by_k(plan: Plan) -> list[Counts]:
    """The counts for k = 1 … N − 1 test groups, on this plan's groups and gaps, with a fixed horizon.

    What happens between two tested groups depends on that stretch alone. So a split is a chain of
    stretches: the means weigh each stretch by the splits that hold it, and the least is a shortest path.
    """
    n, edges = plan.cv.n_groups, plan.edges
    # Group g is node g + 1. Nodes 0 and n + 1 are the two ends of time.
    stretches = np.zeros((n + 2, n + 2, 4))
    roomy: dict[tuple[bool, bool], tuple[int, list[int]]] = {}
    for before in range(n + 1):
        for after in range(before + 2, n + 1 + (before > 0)):
            start, stop, ends = edges[before], edges[after - 1], (before == 0, after > n)
            length, tally = roomy.get(ends, (plan.gaps.n_periods, []))
            if stop - start < length:
                length, tested = stop - start, [node - 1 for node in (before, after) if 0 < node <= n]
                tally = _tally(plan, tested, start, stop)
                if tally[0] > tally[3]:  # It has a clean training period, so a longer one only has more of them.
                    roomy[ends] = length, tally
            stretches[before, after] = tally[0] + stop - start - length, *tally[1:]

    first, second = np.indices((n + 2, n + 2))
    bounds = (first > 0).astype(np.intp) + (second <= n)
    free = np.clip(n - bounds - (second - first - 1), 0, n)
    choose = np.array([[comb(size, some) for some in range(n)] + [0] for size in range(n + 1)], dtype=np.float64)
    steps = np.where(second > first, stretches[..., 0], np.inf)
    least, found = steps[0], []
    for k in range(1, n):
        holding = choose[free, k - bounds]  # Position −1 is the 0: one test group cannot bound both sides.
        least = (least[1:-1, np.newaxis] + steps[1:-1]).min(axis=0)
        found.append(_counts(np.einsum("ab,abr->r", holding, stretches) / comb(n, k), least[-1]))
    return found


def _tally(plan: Plan, tested: Sequence[int], start: int, stop: int) -> list[int]:
    """Training, purged, embargoed and leaking periods of one split between `start` and `stop`."""
    segments = plan.segments(tested)
    kinds = [runs_in(segments, role) for role in (SplitRole.TRAIN, SplitRole.PURGED, SplitRole.EMBARGOED)]
    kinds.append([] if plan.gaps.embargo is None else leaks(segments, plan.gaps.horizon, plan.gaps.lookback))
    return [sum(b - a for a, b in runs if start <= a < stop) for runs in kinds]


def _counts(means: Floats, least_train: float) -> Counts:
    train, purged, embargoed, leaking = means.tolist()
    return Counts(train, purged, embargoed, leaking, int(least_train))
