"""Which periods a split drops, and why. Every splitter, count and timeline reads from `Gaps.segments`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cv_engine._core.checks import Bools, Ints, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Runs, Timeline

Embargo = int | float | str | None


class SplitRole(IntEnum):
    TRAIN = 0
    TEST = 1
    PURGED = 2
    EMBARGOED = 3
    UNUSED = 4
    """Walk-forward's future, and its past beyond the window."""


class Segment(NamedTuple):
    """Periods `start` to `stop - 1`, all in one role."""

    role: SplitRole
    start: int
    stop: int


def check_embargo(embargo: Embargo) -> None:
    count = isinstance(embargo, Integral) and not isinstance(embargo, bool) and int(embargo) >= 0
    share = isinstance(embargo, Real) and 0 < float(embargo) < 1
    if not (count or share or embargo is None or (isinstance(embargo, str) and embargo in ("max", "lookback", "none"))):
        raise InputError(
            "embargo must be None, a whole number of periods, a share between 0 and 1, "
            f"'max', 'lookback' or 'none', not {embargo!r}."
        )


@dataclass(frozen=True, eq=False)
class Gaps:
    """The gaps to keep around test blocks. `horizon` is a number of periods, or each period's label end."""

    n_periods: int
    horizon: int | Ints
    lookback: int
    embargo: Embargo = None

    def __post_init__(self) -> None:
        whole_number("lookback", self.lookback)
        check_embargo(self.embargo)

    def segments(self, blocks: Runs) -> list[Segment]:
        """The whole timeline, in order, for test blocks that are ascending and apart.

        >>> [(s.role.name, s.start, s.stop) for s in Gaps(12, horizon=1, lookback=2).segments([(4, 6)])]
        [('TRAIN', 0, 3), ('PURGED', 3, 4), ('TEST', 4, 6), ('PURGED', 6, 7), ('EMBARGOED', 7, 9), ('TRAIN', 9, 12)]
        """
        segments: list[Segment] = []
        at = purge_stop = embargo_stop = 0

        def extend(role: SplitRole, stop: int) -> None:
            nonlocal at
            if stop > at:
                start = segments.pop().start if segments and segments[-1].role is role else at
                segments.append(Segment(role, start, stop))
                at = stop

        for start, stop in (*blocks, (self.n_periods, self.n_periods)):
            extend(SplitRole.PURGED, min(purge_stop, start))
            for first, after in self._reaching(at, start) if stop > start else [(start, start)]:
                extend(SplitRole.EMBARGOED, min(embargo_stop, first))
                extend(SplitRole.TRAIN, first)
                extend(SplitRole.PURGED, after)
            if stop > start:
                extend(SplitRole.TEST, stop)
                purged, embargoed = self._after(start, stop)
                purge_stop = max(purge_stop, stop + purged)
                embargo_stop = max(embargo_stop, stop + purged + embargoed)
        return segments

    def _reaching(self, at: int, block_start: int) -> Iterator[tuple[int, int]]:
        """Runs from `at` on whose labels touch the block. The last one ends where the block starts."""
        if isinstance(self.horizon, int):
            yield max(at, block_start - self.horizon), block_start
        else:
            at = max(at, int(self._latest_end.searchsorted(block_start)))
            for first, after in runs_of(self.horizon[at:block_start] >= block_start):
                yield at + first, at + after
            yield block_start, block_start

    def _after(self, start: int, stop: int) -> tuple[int, int]:
        """The embargo rules: how many periods after a block are purged, and how many more embargoed."""
        reach = self.horizon if isinstance(self.horizon, int) else int(self.horizon[start:stop].max()) - stop + 1
        match self.embargo:
            case None:
                return reach, self.lookback
            case "max":
                return 0, max(reach, self.lookback)
            case "lookback":
                return 0, self.lookback
            case "none":
                return 0, 0
            case width:
                # Rounding first keeps 0.07 * 100 = 7.000000000000001 from becoming 8.
                share = 0 < float(width) < 1
                return reach, max(1, math.ceil(round(float(width) * self.n_periods, 9))) if share else int(width)

    @cached_property
    def _latest_end(self) -> Ints:
        return np.maximum.accumulate(self.horizon)


def runs_of(flags: Bools) -> list[tuple[int, int]]:
    padded = np.concatenate([[False], flags, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def runs_in(segments: list[Segment], role: SplitRole) -> list[tuple[int, int]]:
    return [(start, stop) for its_role, start, stop in segments if its_role is role]


def roles_of(segments: list[Segment]) -> Ints:
    """The role of each period."""
    table = np.array(segments)
    return np.repeat(table[:, 0], table[:, 2] - table[:, 1])


def purged_train(
    n_rows: int, test: ArrayLike, *, horizon: int | ArrayLike, lookback: int, embargo: Embargo = None
) -> Ints:
    """The rows that may be trained on when the rows `test` are tested.

    >>> purged_train(12, [2, 9], horizon=1, lookback=0).tolist()
    [0, 4, 5, 6, 7, 11]
    """
    timeline = Timeline.of(range(whole_number("n_rows", n_rows, 1)))
    gaps = Gaps(len(timeline), timeline.label_ends(horizon), lookback, embargo)
    train = runs_in(gaps.segments(_blocks(_row_numbers("test", test, n_rows), timeline)), SplitRole.TRAIN)
    if not train:
        raise InputError("The gaps leave no training rows. Lower horizon, lookback or embargo, or test fewer rows.")
    return timeline.rows(train)


@dataclass(frozen=True, eq=False)
class Audit:
    """Training rows that leak. `label_overlap` includes any that share a period with a test row."""

    label_overlap: Ints
    feature_overlap: Ints

    @property
    def n_leaking(self) -> int:
        return len(self.label_overlap) + len(self.feature_overlap)


def audit(
    train: ArrayLike, test: ArrayLike, *, horizon: int | ArrayLike, lookback: int, groups: ArrayLike | None = None
) -> Audit:
    """Find the leaking training rows of anyone's split. For a panel, `groups` gives each row's timestamp.

    >>> found = audit([0, 1, 2, 5, 6, 7], [3, 4], horizon=1, lookback=1)
    >>> found.label_overlap.tolist(), found.feature_overlap.tolist()
    ([2, 5], [6])
    """
    per_row = groups if groups is not None else horizon if np.ndim(horizon) else None
    n_rows = None if per_row is None else np.size(per_row)
    train, test = _row_numbers("train", train, n_rows), _row_numbers("test", test, n_rows)
    timeline = Timeline.of(range(n_rows or max(train.max(initial=0), test.max(initial=0)) + 1), groups)
    segments = Gaps(len(timeline), timeline.label_ends(horizon), lookback).segments(_blocks(test, timeline))
    train = np.sort(train)
    role = roles_of(segments)[timeline.period_of_row[train]]
    return Audit(train[(role == SplitRole.PURGED) | (role == SplitRole.TEST)], train[role == SplitRole.EMBARGOED])


def _row_numbers(name: str, rows: ArrayLike, n_rows: int | None) -> Ints:
    numbers = np.asarray(rows)
    if numbers.dtype == bool and numbers.ndim == 1 and n_rows in (None, len(numbers)):
        return np.flatnonzero(numbers)
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise InputError(f"{name} must be a list of row numbers, or one flag for each row.")
    if numbers.size and (numbers.min() < 0 or (n_rows is not None and numbers.max() >= n_rows)):
        wrong = numbers.min() if numbers.min() < 0 else numbers.max()
        raise InputError(f"{name} names row {wrong}, which the table does not have. Rows count from 0.")
    return numbers.astype(np.intp)


def _blocks(test: Ints, timeline: Timeline) -> Runs:
    tested = np.zeros(len(timeline), dtype=bool)
    tested[timeline.period_of_row[test]] = True
    return runs_of(tested)
