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
from cv_engine._core.periods import Runs, Timeline
from cv_engine._core.subsets import sample_numbers, subsets
from cv_engine.splitting.purging import Embargo, Gaps, Segment, SplitRole, check_embargo, runs_in

Remainder = Literal["last", "spread"]
MAX_LISTED_SPLITS = 200_000


class Splitter(ABC):
    """Cuts time into `n_groups` groups, and tests some of them in each split."""

    def __init__(self, n_groups: int, horizon: int | ArrayLike, lookback: int, embargo: Embargo, remainder: Remainder):
        check_embargo(embargo)
        one_of("remainder", remainder, ("last", "spread"))
        self.n_groups = n_groups
        self.horizon = horizon if np.ndim(horizon) else whole_number("horizon", horizon)
        self.lookback = whole_number("lookback", lookback)
        self.embargo = embargo
        self.remainder = remainder

    @abstractmethod
    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int: ...

    @abstractmethod
    def test_groups(self, splits: Sequence[int] | None = None) -> Iterable[Sequence[int]]:
        """The groups tested in the given splits, or in all."""

    @property
    @abstractmethod
    def n_paths(self) -> int: ...

    @property
    @abstractmethod
    def path_table(self) -> Ints:
        """For each path and each group that is ever tested, the split that supplies it."""

    def split(self, X: Any, y: Any = None, groups: ArrayLike | None = None) -> Iterator[tuple[Ints, Ints]]:
        """Training and test positions in X. `groups` gives each row's timestamp if X's index does not."""
        timeline = Timeline.of(X, groups)
        runs = self.plan(timeline).runs()
        early = list(islice(runs, 1000))  # An empty training set is refused now, not in the middle of a search.
        return ((timeline.rows(train), timeline.rows(test)) for train, test in chain(early, runs))

    def plan(self, timeline: Timeline | int) -> "Plan":
        """This splitter laid over a timeline, or over a number of periods."""
        if not isinstance(timeline, Timeline):
            timeline = Timeline.of(range(whole_number("the number of periods", timeline)))
        size, rest = divmod(len(timeline), self.n_groups)
        if size == 0:
            raise InputError(f"{len(timeline)} periods cannot fill {self.n_groups} groups. Use fewer groups.")
        starts = [g * size + (min(g, rest) if self.remainder == "spread" else 0) for g in range(self.n_groups)]
        gaps = Gaps(len(timeline), timeline.label_ends(self.horizon), self.lookback, self.embargo)
        return Plan(self, gaps, [*starts, len(timeline)])

    def get_metadata_routing(self) -> Any:
        """Ask for `groups`. Only scikit-learn calls this, when its metadata routing is on."""
        request = import_module("sklearn.utils.metadata_routing").MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def _segments(self, gaps: Gaps, blocks: Runs) -> list[Segment]:
        return gaps.segments(blocks)

    def __repr__(self) -> str:
        shown = []
        for name, parameter in inspect.signature(type(self)).parameters.items():
            value = getattr(self, name)
            if np.ndim(value):
                shown.append(f"{name}=<{len(value)} label ends>")
            elif parameter.kind is not parameter.KEYWORD_ONLY or value != parameter.default:
                shown.append(f"{name}={value!r}")
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, eq=False)
class Plan:
    """A splitter's splits in periods. Group g is `edges[g]` to `edges[g + 1] - 1`."""

    cv: Splitter
    gaps: Gaps
    edges: list[int]

    def segments(self, tested: Sequence[int]) -> list[Segment]:
        """The timeline of the split that tests these groups. It may hold no training period."""
        blocks: list[tuple[int, int]] = []
        for group in tested:
            start, stop = self.edges[group], self.edges[group + 1]
            blocks.append((blocks.pop()[0] if blocks and blocks[-1][1] == start else start, stop))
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
        return (
            f"Split {number} has no training rows: of {self.gaps.n_periods:,} periods, {tested:,} are tested, "
            f"{purged:,} purged and {embargoed:,} embargoed. Lower {lower}, or {other}."
        )


class CombinatorialPurgedCV(Splitter):
    """Test every choice of `n_test_groups` out of `n_groups` groups, in lexicographic order.

    `horizon` is the label's length in periods, or one label end per row. `lookback` is the longest
    feature window. `max_paths` draws that many whole paths, seeded by `rng`, and yields only the splits
    that they need; `path_table` then numbers those splits in the order they are yielded.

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
        horizon: int | ArrayLike,
        lookback: int,
        embargo: Embargo = None,
        remainder: Remainder = "last",
        max_paths: int | None = None,
        rng: Seed = 0,
    ) -> None:
        super().__init__(whole_number("n_groups", n_groups, 2), horizon, lookback, embargo, remainder)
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
        by_group = np.argsort(np.array(list(self.test_groups())).ravel(), kind="stable") // self.n_test_groups
        return by_group.reshape(self.n_groups, -1).T

    def paths_fed(self, tested: Sequence[int]) -> list[int]:
        """For a split's test groups, which of all `total_paths` paths each one goes to."""
        # Among the splits that test a group, the order is that of their other groups.
        n, k = self.n_groups - 1, self.n_test_groups - 1
        others = ([other - (other > group) for other in tested if other != group] for group in tested)
        return [self.total_paths - 1 - sum(comb(n - 1 - g, k - i) for i, g in enumerate(rest)) for rest in others]

    @cached_property
    def _sampled(self) -> tuple[Ints, Ints]:
        """The test groups of the splits that the drawn paths need, and the path table over them."""
        assert self._drawn is not None
        others = subsets(self.n_groups - 1, self.n_test_groups - 1, self._drawn)
        flags = np.stack([np.insert(others, group, True, axis=1) for group in range(self.n_groups)], axis=1)
        tested = np.nonzero(flags)[2].reshape(-1, self.n_test_groups)
        needed, table = np.unique(tested, axis=0, return_inverse=True)
        return needed, table.reshape(self.n_paths, self.n_groups)


class PurgedKFold(CombinatorialPurgedCV):
    """Contiguous folds, purged and embargoed: CPCV with one test group.

    >>> [train.tolist() for train, _ in PurgedKFold(3, horizon=1, lookback=1).split(range(9))]
    [[5, 6, 7, 8], [0, 1, 8], [0, 1, 2, 3, 4]]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        horizon: int | ArrayLike,
        lookback: int,
        embargo: Embargo = None,
        remainder: Remainder = "last",
    ) -> None:
        self.n_splits = whole_number("n_splits", n_splits, 2)
        super().__init__(n_splits, 1, horizon=horizon, lookback=lookback, embargo=embargo, remainder=remainder)


class WalkForward(Splitter):
    """Cut `n_splits + 1` groups and test each but the first on its purged past, or the last `window` periods of it.

    >>> [train.tolist() for train, _ in WalkForward(2, horizon=1, window=3).split(range(9))]
    [[0, 1], [2, 3, 4]]
    """

    def __init__(
        self, n_splits: int = 5, *, horizon: int | ArrayLike, window: int | None = None, remainder: Remainder = "last"
    ) -> None:
        self.n_splits = whole_number("n_splits", n_splits, 1)
        self.window = None if window is None else whole_number("window", window, 1)
        super().__init__(self.n_splits + 1, horizon, 0, None, remainder)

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

    def _segments(self, gaps: Gaps, blocks: Runs) -> list[Segment]:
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
