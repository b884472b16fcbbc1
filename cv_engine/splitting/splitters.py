"""CPCV, purged k-fold and walk-forward, following scikit-learn's splitter protocol."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import chain, combinations, islice
from math import comb
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from cv_engine._core.checks import Ints, Seed, one_of, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import HOW_TO_GIVE_TIMES, Runs, Timeline
from cv_engine._core.subsets import sample_numbers, subset_number, subsets
from cv_engine.splitting.purging import Embargo, Gaps, Segment, SplitRole, UnevenGaps, check_embargo, gaps_for, runs_in
from cv_engine.splitting.reach import Horizon, Lookback, Reach, check_horizon, check_length, is_per_row

Remainder = Literal["last", "spread"]
MAX_LISTED_SPLITS = 200_000
_SPLITS_CHECKED_AT_ONCE = 1000
"""An empty training set among this many splits is refused by `split` itself, and not in the middle of a search."""


class Splitter(ABC):
    """Cuts time into `n_groups` groups, and tests some of them in each split."""

    def __init__(
        self,
        n_groups: int,
        horizon: Horizon,
        lookback: Lookback,
        embargo: Embargo,
        remainder: Remainder,
        times: ArrayLike | None,
    ) -> None:
        one_of("remainder", remainder, ("last", "spread"))
        if times is not None and not is_per_row(times):
            raise InputError(f"times must hold one timestamp for each row, such as X.index, not {times!r}.")
        self.n_groups = n_groups
        self.horizon = check_horizon(horizon)
        self.lookback = check_length("lookback", lookback)
        self.embargo = check_embargo(embargo)
        self.remainder = remainder
        self.times = times

    @abstractmethod
    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """How many splits `split` yields. The arguments are ignored; scikit-learn passes them."""

    @abstractmethod
    def test_groups(self, splits: Sequence[int] | None = None) -> Iterable[Sequence[int]]:
        """The groups tested in the given splits, or in all."""

    @property
    @abstractmethod
    def n_paths(self) -> int:
        """How many backtest paths the splits make."""

    @property
    @abstractmethod
    def path_table(self) -> Ints:
        """For each path and each group that is ever tested, the split that supplies it."""

    @abstractmethod
    def path_splits(self, path: int) -> list[int]:
        """One row of `path_table`, found without building the table."""

    @abstractmethod
    def paths_fed(self, tested: Sequence[int]) -> list[int]:
        """For a split's test groups, the path that each one goes to."""

    def split(self, X: Any = None, y: Any = None, groups: ArrayLike | None = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield each split's training rows and test rows.

        Parameters
        ----------
        X : DataFrame, Series, range or array
            The rows to split, in any order. Their times come from X's date index or level, from the splitter's
            `times`, or from `groups`; those that are given must agree. Without dates, a range, or a pandas index of
            increasing numbers, makes each row a period. Anything else is refused, since it may be a panel.
        y : any
            Only its date index is read, where X's rows have numbers but no dates.
        groups : array_like, optional
            Each row's timestamp.

        Returns
        -------
        iterator of (ndarray, ndarray)
            Positions in X as it was given, ascending.

        Examples
        --------
        >>> dates = ["2024-01-02", "2024-01-03", "2024-01-04", "2024-01-05"] * 2
        >>> cv = PurgedKFold(2, horizon=1, lookback=0, times=dates)
        >>> [rows.tolist() for rows in next(cv.split(np.zeros((8, 3))))]
        [[3, 7], [0, 1, 4, 5]]
        """
        if isinstance(groups, np.ndarray) and groups.dtype.kind == "i" and not groups.any():
            groups = None  # LightGBM's `cv` passes zeros where there are no groups.
        timeline = self.timeline(X, groups, y=y)
        if timeline.is_assumed:
            raise InputError(
                f"X has no index ({type(X).__name__}), so nothing says when its rows were known; scikit-learn strips "
                f"the index in many places. {HOW_TO_GIVE_TIMES}: times=X.index, or times=range(len(X)) for one "
                "series that is oldest first."
            )
        runs = self.plan(timeline).runs()
        checked = list(islice(runs, _SPLITS_CHECKED_AT_ONCE))
        return ((timeline.rows(train), timeline.rows(test)) for train, test in chain(checked, runs))

    def timeline(
        self,
        X: Any,
        groups: ArrayLike | None = None,
        assets: ArrayLike | None = None,
        *,
        times: ArrayLike | None = None,
        y: Any = None,
    ) -> Timeline:
        """The periods of X, as this splitter sees them."""
        if times is not None and self.times is not None:
            Timeline.of(None, times, times=self.times)  # They must agree.
        return Timeline.of(X, groups, times=self.times if times is None else times, assets=assets, y=y)

    def plan(self, timeline: Timeline | int) -> "Plan":
        """This splitter laid over a timeline, or over a number of periods."""
        if not isinstance(timeline, Timeline):
            n_periods = whole_number("the number of periods", timeline)
            timeline = Timeline.of(range(n_periods)) if self.times is None else self.timeline(None)
            if len(timeline) != n_periods:
                raise InputError(f"times= holds {len(timeline):,} periods, not {n_periods:,}.")
        size, rest = divmod(len(timeline), self.n_groups)
        if size == 0:
            raise InputError(f"{len(timeline)} periods cannot fill {self.n_groups} groups. Use fewer groups.")
        n_longer = rest if self.remainder == "spread" else 0
        starts = [group * size + min(group, n_longer) for group in range(self.n_groups)]
        reach = Reach.of(timeline, self.horizon, self.lookback)
        return Plan(self, reach, gaps_for(reach, self.embargo), [*starts, len(timeline)])

    def get_metadata_routing(self) -> Any:
        """Ask for `groups`. Only scikit-learn calls this, when its metadata routing is on."""
        request = import_module("sklearn.utils.metadata_routing").MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def _segments(self, gaps: Gaps | UnevenGaps, blocks: Runs) -> list[Segment]:
        return gaps.segments(blocks)

    def _check_path(self, path: int) -> None:
        if whole_number("path", path) >= self.n_paths:
            raise InputError(f"There is no path {path:,}. They are numbered from 0 to {self.n_paths - 1:,}.")

    def __repr__(self) -> str:
        shown = []
        for name, parameter in inspect.signature(type(self)).parameters.items():
            value = getattr(self, name)
            if is_per_row(value):
                shown.append(f"{name}=<{len(value):,} {'timestamps' if name == 'times' else 'label ends'}>")
            elif parameter.kind is not parameter.KEYWORD_ONLY or value != parameter.default:
                shown.append(f"{name}={value!r}")
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """A splitter's splits in periods. Group g is `edges[g]` to `edges[g + 1] - 1`."""

    cv: Splitter
    reach: Reach
    gaps: Gaps | UnevenGaps
    edges: list[int]

    def __repr__(self) -> str:
        return f"Plan: {self.cv!r} over {self.gaps.n_periods:,} periods."

    @cached_property
    def full_gaps(self) -> Gaps | UnevenGaps:
        """The gaps that leave no leak. Under the default embargo they are `gaps` itself."""
        return self.gaps if self.gaps.embargo is None else gaps_for(self.reach)

    def segments(self, tested: Sequence[int]) -> list[Segment]:
        """The timeline of the split that tests these groups. It may hold no training period."""
        blocks: list[tuple[int, int]] = []
        for group in tested:
            start, stop = self.edges[group], self.edges[group + 1]
            if blocks and blocks[-1][1] == start:  # Neighbouring test groups are one block.
                start, _ = blocks.pop()
            blocks.append((start, stop))
        return self.cv._segments(self.gaps, blocks)

    def runs(self) -> Iterator[tuple[Runs, Runs]]:
        """Each split's training and test periods."""
        for number, tested in enumerate(self.cv.test_groups()):
            segments = self.segments(tested)
            if not (train := runs_in(segments, SplitRole.TRAIN)):
                raise InputError(self._why_empty(number, segments))
            yield train, runs_in(segments, SplitRole.TEST)

    def _why_empty(self, number: int, segments: list[Segment]) -> str:
        tested, purged, embargoed = (
            sum(stop - start for start, stop in runs_in(segments, role))
            for role in (SplitRole.TEST, SplitRole.PURGED, SplitRole.EMBARGOED)
        )
        lower = "the label horizon h" if purged >= embargoed else "the feature lookback w or the embargo"
        other = "use fewer splits" if isinstance(self.cv, WalkForward) else "test a smaller share of the groups"
        skipping = " Some assets skip periods, and h and w count an asset's own rows; durations may drop less."
        return (
            f"Split {number} has no training rows: of {self.gaps.n_periods:,} periods, {tested:,} are tested, "
            f"{purged:,} purged and {embargoed:,} embargoed. Lower {lower}, or {other}."
            f"{skipping if self.reach.follows_calendars else ''}"
        )


class CombinatorialPurgedCV(Splitter):
    """Combinatorial purged cross-validation: test every choice of k out of N groups of periods.

    The splits come in lexicographic order. Training rows whose labels or features would touch a test label are
    dropped. Rows that share a timestamp are one period, and stay together. It works as ``cv=`` in scikit-learn.

    Parameters
    ----------
    n_groups : int, default 6
        N, the number of groups of consecutive periods.
    n_test_groups : int, default 2
        k, the number of groups that each split tests.
    horizon : int, duration or array_like
        h, how far a label reaches forward: a number of the asset's own periods, a duration such as
        ``pandas.Timedelta(days=5)``, or one label end for each row, in X's row order.
    lookback : int or duration
        w, how far the longest feature window reaches back.
    embargo : None, int, float, duration, "max", "lookback" or "none", default None
        What is dropped after a test block. None drops h and then w, and leaves no leak. A count, a share of all
        periods or a duration replaces that w. "max" drops max(h, w), "lookback" drops w, and "none" drops nothing.
    remainder : "last" or "spread", default "last"
        Whether the periods left over go to the last group, or one each to the first groups.
    max_paths : int, optional
        Draw this many whole paths, and yield only the splits that they need.
    rng : int or Generator, default 0
        The seed for that draw.
    times : array_like, optional
        Each row's timestamp, or a panel's whole index. It is needed where X reaches `split` as a bare array.

    Attributes
    ----------
    n_paths : int
        How many backtest paths the splits make: C(N − 1, k − 1), or `max_paths`.
    path_table : ndarray
        For each path and each group, the number of the split that supplies it.
    total_splits, total_paths : int
        The numbers of splits and paths before any are drawn.

    Examples
    --------
    >>> cv = CombinatorialPurgedCV(4, 2, horizon=1, lookback=1)
    >>> [rows.tolist() for rows in list(cv.split(range(12)))[2]]
    [[5, 6, 7], [0, 1, 2, 9, 10, 11]]
    >>> cv.path_table.tolist()
    [[0, 0, 1, 2], [1, 3, 3, 4], [2, 4, 5, 5]]
    """

    def __init__(
        self,
        n_groups: int = 6,
        n_test_groups: int = 2,
        *,
        horizon: Horizon,
        lookback: Lookback,
        embargo: Embargo = None,
        remainder: Remainder = "last",
        max_paths: int | None = None,
        rng: Seed = 0,
        times: ArrayLike | None = None,
    ) -> None:
        super().__init__(whole_number("n_groups", n_groups, 2), horizon, lookback, embargo, remainder, times)
        self.n_test_groups = whole_number("n_test_groups", n_test_groups, 1)
        if n_test_groups >= n_groups:
            raise InputError(f"n_test_groups={n_test_groups} leaves nothing to train on. Keep it below {n_groups}.")
        if self.total_splits >= 2**63:
            raise InputError(f"{n_test_groups} of {n_groups} groups are too many splits to number. Use fewer groups.")
        self.max_paths = None if max_paths is None else whole_number("max_paths", max_paths, 1)
        self.rng = rng
        self._drawn = sample_numbers(self.total_paths, self.n_paths, rng) if self.is_sampled else None

    @property
    def total_splits(self) -> int:
        return comb(self.n_groups, self.n_test_groups)

    @property
    def total_paths(self) -> int:
        return comb(self.n_groups - 1, self.n_test_groups - 1)

    @property
    def n_paths(self) -> int:
        return min(self.total_paths, self.max_paths or self.total_paths)

    @property
    def is_sampled(self) -> bool:
        return self.n_paths < self.total_paths

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._sampled[0]) if self.is_sampled else self.total_splits

    def test_groups(self, splits: Sequence[int] | None = None) -> Iterable[Sequence[int]]:
        if self.is_sampled:
            return list(self._sampled[0][slice(None) if splits is None else list(splits)].tolist())
        if splits is None:
            return combinations(range(self.n_groups), self.n_test_groups)
        return [np.flatnonzero(row).tolist() for row in subsets(self.n_groups, self.n_test_groups, splits)]

    @property
    def path_table(self) -> Ints:
        if self.is_sampled:
            return self._sampled[1].copy()
        if self.total_splits > MAX_LISTED_SPLITS:
            raise InputError(
                f"{self.total_splits:,} splits are more than the {MAX_LISTED_SPLITS:,} that can be assembled "
                "into paths. Set max_paths= to draw some of the paths."
            )
        # Sorting all the splits' test groups gathers each group's splits, in order: one for each path.
        tested = np.array(list(self.test_groups())).ravel()
        splits_by_group = np.argsort(tested, kind="stable") // self.n_test_groups
        return splits_by_group.reshape(self.n_groups, -1).T

    def path_splits(self, path: int) -> list[int]:
        """One row of `path_table`, found without building the table.

        >>> CombinatorialPurgedCV(4, 2, horizon=1, lookback=1).path_splits(1)
        [1, 3, 3, 4]
        """
        self._check_path(path)
        if self.is_sampled:
            return list(self._sampled[1][path].tolist())
        return [subset_number(self.n_groups, tested) for tested in self._tested_along(np.array([path])).tolist()]

    def paths_fed(self, tested: Sequence[int]) -> list[int]:
        """For a split's test groups, which of all `total_paths` paths each one goes to."""
        # Among the splits that test a group, the order is that of their other groups, numbered without it.
        return [
            subset_number(self.n_groups - 1, [other - (other > group) for other in tested if other != group])
            for group in tested
        ]

    def _tested_along(self, paths: Ints) -> Ints:
        """For each of these paths and each group in turn, the test groups of the split that supplies it."""
        others = subsets(self.n_groups - 1, self.n_test_groups - 1, paths)
        flags = np.stack([np.insert(others, group, True, axis=1) for group in range(self.n_groups)], axis=1)
        return np.nonzero(flags)[2].reshape(-1, self.n_test_groups)

    @cached_property
    def _sampled(self) -> tuple[Ints, Ints]:
        """The test groups of the splits that the drawn paths need, and the path table over them."""
        assert self._drawn is not None
        needed, table = np.unique(self._tested_along(self._drawn), axis=0, return_inverse=True)
        return needed, table.reshape(self.n_paths, self.n_groups)


class PurgedKFold(CombinatorialPurgedCV):
    """Contiguous folds, purged and embargoed: CPCV with one test group.

    Each row is tested once, so this is the splitter that scikit-learn's ``cross_val_predict`` takes.

    Parameters
    ----------
    n_splits : int, default 5
        The number of folds.
    horizon, lookback, embargo, remainder, times
        As for `CombinatorialPurgedCV`.

    Examples
    --------
    >>> [train.tolist() for train, _ in PurgedKFold(3, horizon=1, lookback=1).split(range(9))]
    [[5, 6, 7, 8], [0, 1, 8], [0, 1, 2, 3, 4]]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        horizon: Horizon,
        lookback: Lookback,
        embargo: Embargo = None,
        remainder: Remainder = "last",
        times: ArrayLike | None = None,
    ) -> None:
        self.n_splits = whole_number("n_splits", n_splits, 2)
        super().__init__(
            n_splits, 1, horizon=horizon, lookback=lookback, embargo=embargo, remainder=remainder, times=times
        )


class WalkForward(Splitter):
    """Test each group of periods but the first, after training on its purged past.

    Nothing after a test block is trained on, so neither a lookback nor an embargo is needed.

    Parameters
    ----------
    n_splits : int, default 5
        The number of groups that are tested. The history is cut into one more.
    horizon, remainder, times
        As for `CombinatorialPurgedCV`.
    window : int, optional
        Train on only this many of the latest periods. By default, on the whole past.

    Examples
    --------
    >>> [train.tolist() for train, _ in WalkForward(2, horizon=1, window=3).split(range(9))]
    [[0, 1], [2, 3, 4]]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        horizon: Horizon,
        window: int | None = None,
        remainder: Remainder = "last",
        times: ArrayLike | None = None,
    ) -> None:
        self.n_splits = whole_number("n_splits", n_splits, 1)
        self.window = None if window is None else whole_number("window", window, 1)
        super().__init__(self.n_splits + 1, horizon, 0, None, remainder, times)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def test_groups(self, splits: Sequence[int] | None = None) -> Iterable[Sequence[int]]:
        return [[split + 1] for split in (range(self.n_splits) if splits is None else splits)]

    @property
    def n_paths(self) -> int:
        return 1

    @property
    def path_table(self) -> Ints:
        return np.arange(self.n_splits)[np.newaxis]

    def path_splits(self, path: int) -> list[int]:
        self._check_path(path)
        return list(range(self.n_splits))

    def paths_fed(self, tested: Sequence[int]) -> list[int]:
        return [0]

    def _segments(self, gaps: Gaps | UnevenGaps, blocks: Runs) -> list[Segment]:
        """Go back from the test block until the window is full. All else is unused."""
        ((_, end),) = blocks
        past = [segment for segment in gaps.segments(blocks) if segment.start < end]
        kept = [Segment(SplitRole.UNUSED, end, gaps.n_periods)]
        wanted = self.window or gaps.n_periods
        while past and wanted:
            role, start, stop = past.pop()
            if role is SplitRole.TRAIN:
                start = max(start, stop - wanted)
                wanted -= stop - start
            kept.append(Segment(role, start, stop))
        kept.append(Segment(SplitRole.UNUSED, 0, kept[-1].start))
        return [segment for segment in reversed(kept) if segment.stop > segment.start]


def check_splitter(cv: object) -> None:
    if not isinstance(cv, Splitter):
        raise InputError(f"cv must be a CombinatorialPurgedCV, PurgedKFold or WalkForward, not {type(cv).__name__}.")
