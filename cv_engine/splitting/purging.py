"""Which periods a split drops, and why. Every splitter, count and timeline reads from `Gaps.segments`."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cv_engine._core.checks import Bools, Ints, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Runs, Timeline
from cv_engine.splitting.reach import Duration, Horizon, Lookback, Reach, check_length, is_duration

Embargo = int | float | str | Duration | None

_RULES_WITHOUT_A_PURGE_AFTER = ("max", "lookback", "none")


class SplitRole(IntEnum):
    TRAIN = 0
    TEST = 1
    PURGED = 2
    EMBARGOED = 3
    UNUSED = 4
    """Walk-forward's future, and its past beyond the window."""


_ROLES = tuple(SplitRole)


class Segment(NamedTuple):
    """Periods `start` to `stop - 1`, all in one role."""

    role: SplitRole
    start: int
    stop: int


def check_embargo(embargo: Embargo) -> Embargo:
    if is_duration(embargo):
        return check_length("embargo", embargo)
    is_count = isinstance(embargo, Integral) and not isinstance(embargo, bool) and int(embargo) >= 0
    is_share = isinstance(embargo, Real) and 0 < float(embargo) < 1
    is_rule = embargo is None or (isinstance(embargo, str) and embargo in _RULES_WITHOUT_A_PURGE_AFTER)
    if not (is_count or is_share or is_rule):
        raise InputError(
            "embargo must be None, a whole number of periods, a duration, a share between 0 and 1, "
            f"'max', 'lookback' or 'none', not {embargo!r}."
        )
    return embargo


@dataclass(frozen=True, eq=False)
class Gaps:
    """The gaps to keep around test blocks, where every label and every feature window is equally long."""

    n_periods: int
    horizon: int
    lookback: int
    embargo: Embargo = None

    def segments(self, blocks: Runs) -> list[Segment]:
        """The whole timeline, in order, for test blocks that are ascending and apart.

        >>> [(s.role.name, s.start, s.stop) for s in Gaps(12, horizon=1, lookback=2).segments([(4, 6)])]
        [('TRAIN', 0, 3), ('PURGED', 3, 4), ('TEST', 4, 6), ('PURGED', 6, 7), ('EMBARGOED', 7, 9), ('TRAIN', 9, 12)]
        """
        segments: list[Segment] = []
        done = purge_stop = embargo_stop = 0

        def extend(role: SplitRole, stop: int) -> None:
            nonlocal done
            if stop > done:
                start = segments.pop().start if segments and segments[-1].role is role else done
                segments.append(Segment(role, start, stop))
                done = stop

        def fill_up_to(stop: int, purge_start: int) -> None:
            extend(SplitRole.PURGED, min(purge_stop, stop))
            extend(SplitRole.EMBARGOED, min(embargo_stop, purge_start))
            extend(SplitRole.TRAIN, purge_start)
            extend(SplitRole.PURGED, stop)

        n_purged, n_embargoed = self._after_a_block
        for start, stop in blocks:
            fill_up_to(start, purge_start=start - self.horizon)
            extend(SplitRole.TEST, stop)
            purge_stop, embargo_stop = stop + n_purged, stop + n_purged + n_embargoed
        fill_up_to(self.n_periods, purge_start=self.n_periods)
        return segments

    @cached_property
    def _after_a_block(self) -> tuple[int, int]:
        """How many periods after a block are purged, and how many more are embargoed."""
        match self.embargo:
            case None:
                return self.horizon, self.lookback
            case "max":
                return 0, max(self.horizon, self.lookback)
            case "lookback":
                return 0, self.lookback
            case "none":
                return 0, 0
            case width:
                return self.horizon, _periods_embargoed(width, self.n_periods)


@dataclass(frozen=True, eq=False)
class UnevenGaps:
    """The same gaps where rows reach unequally far: with durations, label ends by row, or assets' own calendars."""

    reach: Reach
    embargo: Embargo = None

    @property
    def n_periods(self) -> int:
        return len(self.reach.timeline)

    def segments(self, blocks: Runs) -> list[Segment]:
        """As `Gaps.segments`. A period is dropped if any of its rows reaches too far."""
        roles = np.full(self.n_periods, SplitRole.TRAIN, dtype=np.int8)
        # A period may have several roles, by different blocks. The later one here is the one that counts.
        for start, stop in blocks:
            self._embargo(roles, start, stop)
        for start, stop in blocks:
            self._purge(roles, start, stop)
        for start, stop in blocks:
            roles[start:stop] = SplitRole.TEST
        return segments_of(roles)

    def _purge(self, roles: NDArray[np.int8], start: int, stop: int) -> None:
        block_begins = self.reach.clock[start]
        first = self._latest_end_so_far.searchsorted(block_begins)
        roles[first:start][self.reach.latest_label_end[first:start] >= block_begins] = SplitRole.PURGED
        if self.embargo not in _RULES_WITHOUT_A_PURGE_AFTER:
            roles[stop : self._labels_stop(start, stop)] = SplitRole.PURGED

    def _embargo(self, roles: NDArray[np.int8], start: int, stop: int) -> None:
        match self.embargo:
            case "none":
                pass
            case "lookback":
                self._embargo_readers(roles, stop, of_time=self.reach.clock[stop - 1])
            case "max":
                roles[stop : self._labels_stop(start, stop)] = SplitRole.EMBARGOED
                self._embargo_readers(roles, stop, of_time=self.reach.clock[stop - 1])
            case width if width is None or is_duration(width):
                self._embargo_readers(roles, stop, of_time=int(self.reach.latest_label_end[start:stop].max()))
            case width:
                first = self._labels_stop(start, stop)
                roles[first : first + _periods_embargoed(width, self.n_periods)] = SplitRole.EMBARGOED

    def _embargo_readers(self, roles: NDArray[np.int8], first: int, *, of_time: int) -> None:
        """Embargo the periods from `first` on that look back as far as this time."""
        stop = self._earliest_look_from_here.searchsorted(of_time, side="right")
        roles[first:stop][self._looking_back[first:stop] <= of_time] = SplitRole.EMBARGOED

    def _labels_stop(self, start: int, stop: int) -> int:
        """The first period after all the labels of a block."""
        return int(self.reach.clock.searchsorted(self.reach.latest_label_end[start:stop].max(), side="right"))

    @cached_property
    def _looking_back(self) -> Ints:
        """For each period, the earliest time that the embargo takes it to read."""
        if is_duration(self.embargo):
            return self.reach.looking_back(self.embargo, "embargo")
        return self.reach.earliest_feature_start

    @cached_property
    def _earliest_look_from_here(self) -> Ints:
        return np.minimum.accumulate(self._looking_back[::-1])[::-1].copy()

    @cached_property
    def _latest_end_so_far(self) -> Ints:
        return np.maximum.accumulate(self.reach.latest_label_end)


def gaps_for(reach: Reach, embargo: Embargo = None) -> Gaps | UnevenGaps:
    """The gaps for any rows. Even ones are found without a pass over the periods."""
    horizon, lookback = reach.horizon, reach.lookback
    if isinstance(horizon, int) and isinstance(lookback, int) and not (reach.follows_calendars or is_duration(embargo)):
        return Gaps(len(reach.timeline), horizon, lookback, embargo)
    return UnevenGaps(reach, embargo)


def _periods_embargoed(width: Embargo, n_periods: int) -> int:
    """From a count of periods, or a share of them."""
    assert isinstance(width, Real)
    if isinstance(width, Integral):
        return int(width)
    # Rounding first keeps 0.07 * 100 = 7.000000000000001 from becoming 8.
    return max(1, math.ceil(round(float(width) * n_periods, 9)))


def runs_of(flags: Bools) -> list[tuple[int, int]]:
    """The stretches in which the flags are set."""
    padded = np.concatenate([[False], flags, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def runs_in(segments: list[Segment], role: SplitRole) -> list[tuple[int, int]]:
    """The stretches that have this role."""
    return [(start, stop) for its_role, start, stop in segments if its_role is role]


def roles_of(segments: list[Segment]) -> Ints:
    """The role of each period."""
    roles, starts, stops = np.array(segments).T
    return np.repeat(roles, stops - starts)


def segments_of(roles: NDArray[np.int8]) -> list[Segment]:
    """The reverse of `roles_of`."""
    starts = [0, *(np.flatnonzero(roles[1:] != roles[:-1]) + 1).tolist()]
    stops = [*starts[1:], len(roles)]
    return [Segment(_ROLES[role], *run) for role, *run in zip(roles[starts].tolist(), starts, stops, strict=True)]


def row_numbers(name: str, rows: ArrayLike, n_rows: int | None) -> Ints:
    """Checked row numbers, from a list of them or from one flag for each row."""
    numbers = np.asarray(rows)
    if numbers.dtype == bool and numbers.ndim == 1 and n_rows in (None, len(numbers)):
        return np.flatnonzero(numbers)
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise InputError(f"{name} must be a list of row numbers, or one flag for each row.")
    if numbers.size and (numbers.min() < 0 or (n_rows is not None and numbers.max() >= n_rows)):
        wrong = numbers.min() if numbers.min() < 0 else numbers.max()
        raise InputError(f"{name} names row {wrong}, which the table does not have. Rows count from 0.")
    return numbers.astype(np.intp, copy=False)


def purged_train(
    n_rows: int,
    test: ArrayLike,
    *,
    horizon: Horizon,
    lookback: Lookback,
    embargo: Embargo = None,
    times: ArrayLike | None = None,
) -> Ints:
    """The rows that may be trained on when the given rows are tested.

    Parameters
    ----------
    n_rows : int
        The number of rows in the table.
    test : array_like
        The test rows' positions, or one flag for each row. They need not be next to each other.
    horizon, lookback, embargo
        How far labels and features reach, and the embargo rule, as for `CombinatorialPurgedCV`.
    times : array_like, optional
        Each row's timestamp, or a panel's whole index. Without it the rows are one series, oldest first.

    Returns
    -------
    ndarray
        The training rows' positions, ascending.

    Examples
    --------
    >>> purged_train(12, [2, 9], horizon=1, lookback=0).tolist()
    [0, 4, 5, 6, 7, 11]
    """
    timeline = Timeline.of(range(whole_number("n_rows", n_rows, 1)), times=times)
    gaps = gaps_for(Reach.of(timeline, horizon, lookback), check_embargo(embargo))
    tested = np.zeros(len(timeline), dtype=bool)
    tested[timeline.period_of_row[row_numbers("test", test, n_rows)]] = True
    train = runs_in(gaps.segments(runs_of(tested)), SplitRole.TRAIN)
    if not train:
        raise InputError("The gaps leave no training rows. Lower horizon, lookback or embargo, or test fewer rows.")
    return timeline.rows(train)
