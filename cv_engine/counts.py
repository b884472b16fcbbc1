"""How many periods a plan trains on, drops and leaks, found without listing its splits.

Between two tested groups lies a *stretch* of untested ones. With gaps of a fixed length, what happens in a stretch
depends on that stretch alone. So a split is a chain of stretches from the start of time to its end. The mean over all
splits weighs each stretch by the splits that hold it, and the smallest training set is the shortest such chain.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from cv_engine._core.checks import Floats, Ints
from cv_engine._core.errors import InputError
from cv_engine._core.wording import number_text
from cv_engine.splitting.purging import Gaps, Segment, SplitRole, UnevenGaps, runs_in
from cv_engine.splitting.splitters import MAX_LISTED_SPLITS, CombinatorialPurgedCV, Plan

_TRAIN, _LEAKING = 0, 3
"""Places in a tally, which counts training, purged, embargoed and leaking periods."""


@dataclass(frozen=True, repr=False)
class Counts:
    """The periods in an average split, as `count_periods` finds them.

    Attributes
    ----------
    train : float
        Periods trained on.
    purged : float
        Periods dropped because their label overlaps a test label.
    embargoed : float
        Further periods dropped after the test blocks.
    leaking : float
        Periods that are trained on although their label or their features touch a test label.
    least_train : int
        The smallest training set of any split. If it is 0, the splitter refuses to split.

    Examples
    --------
    >>> from cv_engine import WalkForward
    >>> count_periods(WalkForward(2, horizon=1).plan(9)).least_train
    2
    """

    train: float
    purged: float
    embargoed: float
    leaking: float
    least_train: int

    @classmethod
    def of_splits(cls, tallies: Ints) -> "Counts":
        """From a row of training, purged, embargoed and leaking periods for each split."""
        train, purged, embargoed, leaking = tallies.mean(axis=0).tolist()
        return cls(train, purged, embargoed, leaking, int(tallies[:, _TRAIN].min()))

    def __repr__(self) -> str:
        train, purged, embargoed, leaking = (
            number_text(mean, 1) for mean in (self.train, self.purged, self.embargoed, self.leaking)
        )
        return (
            f"Periods in an average split: {train} trained on, {purged} purged, {embargoed} embargoed, "
            f"{leaking} leaking.\nThe smallest training set has {self.least_train:,}."
        )


def count_periods(plan: Plan, *, judged_by: Gaps | UnevenGaps | None = None) -> Counts:
    """Count the periods that a splitter trains on, drops and leaks.

    With a horizon and a lookback in periods, millions of splits take no longer than a few.

    Parameters
    ----------
    plan : Plan
        A splitter laid over a history: ``cv.plan(n_periods)``, or ``cv.plan(cv.timeline(X))``.
    judged_by : Gaps, optional
        The gaps that would stop every leak. By default, those for the splitter's own horizon and lookback.

    Returns
    -------
    Counts
        Means over the splits that the splitter yields.

    Examples
    --------
    >>> from cv_engine import CombinatorialPurgedCV
    >>> count_periods(CombinatorialPurgedCV(6, 2, horizon=5, lookback=60, embargo="max").plan(2000))
    Periods in an average split: 1,246.7 trained on, 6.7 purged, 80.0 embargoed, 6.7 leaking.
    The smallest training set has 1,204.
    """
    cv, full_gaps = plan.cv, judged_by or plan.full_gaps
    is_even = isinstance(plan.gaps, Gaps) and isinstance(full_gaps, Gaps)
    if is_even and isinstance(cv, CombinatorialPurgedCV) and cv.n_test_groups > 1 and not cv.is_sampled:
        return _counts_by_k(plan, full_gaps, cv.n_test_groups)[-1]
    if cv.get_n_splits() > MAX_LISTED_SPLITS:
        raise InputError(
            f"Gaps of uneven length are counted split by split, and {cv.get_n_splits():,} splits are more than "
            f"{MAX_LISTED_SPLITS:,}. Use fewer groups, or set max_paths=."
        )
    whole = 0, plan.gaps.n_periods
    return Counts.of_splits(np.array([_tally(plan, full_gaps, tested, *whole) for tested in cv.test_groups()]))


def counts_by_k(plan: Plan) -> list[Counts]:
    """The counts for k = 1 … N − 1 test groups, on this plan's groups and gaps, which must be of a fixed length."""
    return _counts_by_k(plan, plan.full_gaps, plan.cv.n_groups - 1)


def leaks(segments: list[Segment], full_gaps: Gaps | UnevenGaps) -> list[tuple[int, int]]:
    """The runs of a split's training periods that the full gaps would have dropped."""
    found: list[tuple[int, int]] = []
    train = runs_in(segments, SplitRole.TRAIN)
    place = 0
    for role, start, stop in full_gaps.segments(runs_in(segments, SplitRole.TEST)):
        while place < len(train) and train[place][0] < stop:
            first, after = max(train[place][0], start), min(train[place][1], stop)
            if role is not SplitRole.TRAIN and after > first:
                joins_the_last = found and found[-1][1] == first
                found.append((found.pop()[0] if joins_the_last else first, after))
            if train[place][1] > stop:  # This run goes on into the next segment.
                break
            place += 1
    return found


def _counts_by_k(plan: Plan, full_gaps: Gaps | UnevenGaps, most_test_groups: int) -> list[Counts]:
    """The tables here run from one *post* to a later one. Post g + 1 is group g; the first and last are time's ends."""
    n_groups = plan.cv.n_groups
    tallies = _tally_stretches(plan, full_gaps)

    before, after = np.indices(tallies.shape[:2])
    n_tested_posts = (before > 0).astype(np.intp) + (after <= n_groups)
    n_groups_within = after - before - 1
    n_groups_elsewhere = np.clip(n_groups - n_tested_posts - n_groups_within, 0, n_groups)
    choices = np.array([[comb(size, some) for some in range(n_groups)] for size in range(n_groups + 1)], dtype=float)

    training = np.where(after > before, tallies[..., _TRAIN], np.inf)
    least_training_up_to = training[0]
    found = []
    for k in range(1, most_test_groups + 1):
        # A split holds a stretch if it tests the stretch's posts, and its other test groups lie elsewhere.
        n_other_tests = k - n_tested_posts
        n_splits_holding = np.where(n_other_tests >= 0, choices[n_groups_elsewhere, n_other_tests], 0)
        totals = np.einsum("ab,abt->t", n_splits_holding, tallies)
        train, purged, embargoed, leaking = (totals / comb(n_groups, k)).tolist()

        # Lengthen each chain by one tested group, and the stretch that follows it.
        least_training_up_to = (least_training_up_to[1:-1, np.newaxis] + training[1:-1]).min(axis=0)
        found.append(Counts(train, purged, embargoed, leaking, int(least_training_up_to[-1])))
    return found


def _tally_stretches(plan: Plan, full_gaps: Gaps | UnevenGaps) -> Floats:
    """The tally of the stretch between each post and each later one."""
    n_groups = plan.cv.n_groups
    end_of_time = n_groups + 1
    tallies = np.zeros((end_of_time + 1, end_of_time + 1, 4))
    # Once a stretch has a clean training period, a longer one with the same kind of ends only has more of them.
    roomy: dict[tuple[bool, bool], tuple[int, list[int]]] = {}
    for before in range(end_of_time):
        for after in range(before + 2, end_of_time + 1):
            kind_of_ends = before == 0, after == end_of_time
            if all(kind_of_ends):
                continue  # No group would be tested.
            start, stop = plan.edges[before], plan.edges[after - 1]
            length, tally = roomy.get(kind_of_ends, (plan.gaps.n_periods, []))
            if stop - start < length:
                tested = [post - 1 for post in (before, after) if 0 < post < end_of_time]
                length, tally = stop - start, _tally(plan, full_gaps, tested, start, stop)
                if tally[_TRAIN] > tally[_LEAKING]:
                    roomy[kind_of_ends] = length, tally
            further_training = stop - start - length
            tallies[before, after] = tally[_TRAIN] + further_training, *tally[1:]
    return tallies


def _tally(plan: Plan, full_gaps: Gaps | UnevenGaps, tested: Sequence[int], start: int, stop: int) -> list[int]:
    """The training, purged, embargoed and leaking periods of one split, between `start` and `stop`."""
    segments = plan.segments(tested)
    kinds = [runs_in(segments, role) for role in (SplitRole.TRAIN, SplitRole.PURGED, SplitRole.EMBARGOED)]
    kinds.append([] if full_gaps is plan.gaps else leaks(segments, full_gaps))
    return [sum(after - first for first, after in runs if start <= first < stop) for runs in kinds]
