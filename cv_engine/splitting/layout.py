"""Anyone's splits as runs of periods, ready to be drawn."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cv_engine._core.checks import Ints
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline
from cv_engine.counts import Counts, count_periods, leaks
from cv_engine.splitting.listed import Listed, as_table, list_splits
from cv_engine.splitting.purging import Gaps, Segment, SplitRole, UnevenGaps, gaps_for, runs_in, runs_of
from cv_engine.splitting.reach import Horizon, Lookback, Reach
from cv_engine.splitting.splitters import Plan, Splitter

MAX_LAID_OUT_CELLS = 200_000_000
"""The most splits times periods of another library's splitter that are kept for drawing."""


@dataclass(frozen=True)
class Lane:
    """One split, as runs of periods. Each run is (start, stop), with stop excluded.

    Attributes
    ----------
    number : int
        The split's number, from 0.
    n_periods : int
        The length of the whole history.
    train, test, purged, embargoed, unused : list of (int, int)
        The periods in each role. If another library splits a panel by rows, a period may be both train and test.
    leaking : list of (int, int)
        Those training periods whose labels or features touch a test label.
    """

    number: int
    n_periods: int
    train: list[tuple[int, int]]
    test: list[tuple[int, int]]
    purged: list[tuple[int, int]]
    embargoed: list[tuple[int, int]]
    unused: list[tuple[int, int]]
    leaking: list[tuple[int, int]]

    @classmethod
    def of(cls, number: int, segments: list[Segment], horizon: int, lookback: int) -> "Lane":
        """From a split's segments, with the leaks that labels and features of these lengths would have."""
        return cls.judged_by(Gaps(segments[-1].stop, horizon, lookback), number, segments)

    @classmethod
    def judged_by(cls, full_gaps: Gaps | UnevenGaps, number: int, segments: list[Segment]) -> "Lane":
        train, test, purged, embargoed, unused = (runs_in(segments, role) for role in SplitRole)
        return cls(number, full_gaps.n_periods, train, test, purged, embargoed, unused, leaks(segments, full_gaps))


class SplitLayout(ABC):
    """Splits laid over a history, as `lay_out` gives them.

    Attributes
    ----------
    periods : pandas.Index
        The distinct dates, oldest first, or row numbers if there are none.
    n_splits : int
        How many splits there are.
    plan : Plan or None
        The splitter and the edges of its groups. None for another library's splits.
    knows_reach : bool
        False if the horizon and the lookback were not given, so that only periods on both sides of a split leak.
    """

    plan: Plan | None = None

    def __init__(self, reach: Reach, n_splits: int, *, knows_reach: bool = True) -> None:
        self._reach = reach
        self.periods: pd.Index = reach.timeline.times
        self.n_splits = n_splits
        self.knows_reach = knows_reach

    def lanes(self, numbers: Iterable[int]) -> list[Lane]:
        """The splits with these numbers."""
        wanted = [int(number) for number in numbers]
        if absent := [number for number in wanted if not 0 <= number < self.n_splits]:
            raise InputError(f"There is no split {absent[0]:,}. They are numbered from 0 to {self.n_splits - 1:,}.")
        return self._lanes(wanted)

    def reach(self, period: int) -> tuple[int, int]:
        """The first period that this one's features read, and the last that its label touches, within the history."""
        return self._reach.of_period(period)

    def last_label_end(self, start: int, stop: int) -> int:
        """The last period that any label of the periods from `start` up to `stop` touches."""
        return self.reach(start + int(self._reach.latest_label_end[start:stop].argmax()))[1]

    @cached_property
    def counts(self) -> Counts:
        """The periods that a split trains on, drops and leaks, on average over all the splits."""
        return self._count()

    @abstractmethod
    def _lanes(self, numbers: list[int]) -> list[Lane]: ...

    @abstractmethod
    def _count(self) -> Counts: ...

    def __repr__(self) -> str:
        return f"SplitLayout: {self.n_splits:,} splits of {len(self.periods):,} periods."


class _PlannedLayout(SplitLayout):
    """Our own splits, any of which is worked out when it is asked for."""

    plan: Plan

    def __init__(self, plan: Plan, reach: Reach) -> None:
        super().__init__(reach, plan.cv.get_n_splits())
        self.plan, self._full_gaps = plan, plan.full_gaps if reach is plan.reach else gaps_for(reach)

    def _lanes(self, numbers: list[int]) -> list[Lane]:
        splits = zip(numbers, self.plan.cv.test_groups(numbers), strict=True)
        return [Lane.judged_by(self._full_gaps, number, self.plan.segments(tested)) for number, tested in splits]

    def _count(self) -> Counts:
        return count_periods(self.plan, judged_by=self._full_gaps)


class _ListedLayout(SplitLayout):
    """Other people's splits, kept as six bits for each period, in the order of a lane's fields."""

    def __init__(self, splits: Iterable[Listed], reach: Reach, *, knows_reach: bool) -> None:
        self._packed: list[NDArray[np.uint8]] = []
        tallies = []
        for split in splits:
            if len(self._packed) * len(reach.timeline) > MAX_LAID_OUT_CELLS:
                raise InputError(
                    f"At most {len(self._packed):,} splits of this length can be drawn. Pass some of them."
                )
            flags = _flag_periods(split, reach)
            train, _, purged, embargoed, _, leaking = map(np.count_nonzero, flags)
            tallies.append((train, purged, embargoed, leaking))
            self._packed.append(np.packbits(flags, axis=1))
        self._counts = Counts.of_splits(np.array(tallies))
        super().__init__(reach, len(tallies), knows_reach=knows_reach)

    def _lanes(self, numbers: list[int]) -> list[Lane]:
        n_periods = len(self.periods)
        unpacked = (np.unpackbits(self._packed[number], axis=1, count=n_periods).view(bool) for number in numbers)
        return [Lane(number, n_periods, *map(runs_of, flags)) for number, flags in zip(numbers, unpacked, strict=True)]

    def _count(self) -> Counts:
        return self._counts


def _flag_periods(split: Listed, reach: Reach) -> NDArray[np.bool_]:
    """Unless the split says why a period was left out, it counts as purged or embargoed if it would have leaked."""
    by_label, by_features = reach.leaks(split.test)
    train, test = (_periods_with(rows, reach.timeline) for rows in (split.train, split.test))
    leaking = _periods_with(split.train[(by_label | by_features)[split.train]], reach.timeline)
    left_out = ~(train | test)
    purged = left_out & _periods_with(
        np.flatnonzero(by_label) if split.purged is None else split.purged, reach.timeline
    )
    reading = np.flatnonzero(by_features) if split.embargoed is None else split.embargoed
    embargoed = left_out & ~purged & _periods_with(reading, reach.timeline)
    if not train[np.argmax(test) :].any() and split.embargoed is None:  # Walk-forward leaves out its whole future.
        purged[np.argmax(test) :] = embargoed[np.argmax(test) :] = False
    return np.array([train, test, purged, embargoed, left_out & ~purged & ~embargoed, leaking])


def _periods_with(rows: Ints, timeline: Timeline) -> NDArray[np.bool_]:
    flags = np.zeros(len(timeline), dtype=bool)
    flags[timeline.period_of_row[rows]] = True
    return flags


def lay_out(
    cv: Any,
    X: Any = None,
    *,
    horizon: Horizon | None = None,
    lookback: Lookback | None = None,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    y: Any = None,
) -> SplitLayout:
    """Lay any splitter's splits over a history, with their leaks marked.

    Parameters
    ----------
    cv, X, groups, times, y
        The splits and their rows, as for `audit_splits`.
    horizon, lookback : optional
        How far labels and features really reach. They decide what leaks, and never change the splits. For our own
        splitters they default to the splitter's. For others, give both or neither.

    Returns
    -------
    SplitLayout
        A split with no training rows is laid out like any other.

    Examples
    --------
    >>> from cv_engine import PurgedKFold
    >>> (lane,) = lay_out(PurgedKFold(3, horizon=1, lookback=2, embargo="none"), 12).lanes([1])
    >>> lane.test, lane.purged, lane.leaking
    ([(4, 8)], [(3, 4)], [(8, 11)])
    """
    if isinstance(cv, Splitter):
        timeline = cv.timeline(as_table(X), groups, times=times)
        plan = cv.plan(timeline)
        if horizon is None and lookback is None:
            return _PlannedLayout(plan, plan.reach)
        horizon, lookback = cv.horizon if horizon is None else horizon, cv.lookback if lookback is None else lookback
        return _PlannedLayout(plan, Reach.of(timeline, horizon, lookback))
    if (horizon is None) != (lookback is None):
        raise InputError("Give both horizon and lookback, since a training row can leak through either.")
    listing = list_splits(cv, X, y, groups, times)
    reach = Reach.of(listing.timeline, 0 if horizon is None else horizon, 0 if lookback is None else lookback)
    return _ListedLayout(listing.splits, reach, knows_reach=horizon is not None)
