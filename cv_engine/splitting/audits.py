"""Finding the training rows that leak, in one split or in all the splits of any library's splitter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Ints
from cv_engine._core.periods import Timeline
from cv_engine._core.wording import counted
from cv_engine.splitting.listed import as_table, list_splits
from cv_engine.splitting.purging import row_numbers
from cv_engine.splitting.reach import Horizon, Lookback, Reach, check_horizon, is_per_row


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The training rows of one split that leak, as `audit` finds them.

    Attributes
    ----------
    label_overlap : ndarray
        Training rows whose label overlaps a test label. This includes any that share a period with a test row.
    feature_overlap : ndarray
        The other training rows whose features read a test label.
    n_leaking : int
        How many there are of both kinds.

    Examples
    --------
    >>> audit([0, 1, 7], [3, 4], horizon=1, lookback=1)
    Audit: no training row leaks.
    """

    label_overlap: Ints
    feature_overlap: Ints

    @property
    def n_leaking(self) -> int:
        return len(self.label_overlap) + len(self.feature_overlap)

    def __repr__(self) -> str:
        if not self.n_leaking:
            return "Audit: no training row leaks."
        return (
            f"Audit: {counted(self.n_leaking, 'leaking training row')}, {len(self.label_overlap):,} by the label "
            f"and {len(self.feature_overlap):,} by the features."
        )


def audit(
    train: ArrayLike,
    test: ArrayLike,
    *,
    horizon: Horizon,
    lookback: Lookback,
    X: Any = None,
    times: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Audit:
    """Find the training rows that leak in one split, whoever made it.

    Parameters
    ----------
    train, test : array_like
        Row positions, or one flag for each row.
    horizon, lookback
        How far labels and features reach, as for `CombinatorialPurgedCV`.
    X : DataFrame or Series, optional
        The table that was split. Its dates and assets are read as the splitters read them.
    times, groups : array_like, optional
        Each row's timestamp, or a panel's whole index. With no X, times or groups, the rows are one series, oldest
        first.

    Returns
    -------
    Audit
        The leaking rows, by the way in which they leak.

    Examples
    --------
    >>> found = audit([0, 1, 2, 5, 6, 7], [3, 4], horizon=1, lookback=1)
    >>> found
    Audit: 3 leaking training rows, 2 by the label and 1 by the features.
    >>> found.label_overlap.tolist(), found.feature_overlap.tolist()
    ([2, 5], [6])
    """
    if X is None and times is None and groups is None:
        X = _implied_table(train, test, check_horizon(horizon))
    reach = Reach.of(Timeline.of(as_table(X), groups, times=times), horizon, lookback)
    n_rows = len(reach.timeline.period_of_row)
    train = np.sort(row_numbers("train", train, n_rows))
    by_label, by_features = reach.leaks(row_numbers("test", test, n_rows))
    return Audit(train[by_label[train]], train[by_features[train]])


def _implied_table(train: ArrayLike, test: ArrayLike, horizon: Any) -> Any:
    """The rows that a split speaks of. Label ends are one for each row, and as a Series they carry the rows' dates."""
    if is_per_row(horizon):
        return horizon
    highest = max(row_numbers(name, rows, None).max(initial=0) for name, rows in [("train", train), ("test", test)])
    flagged = [len(rows) for rows in map(np.asarray, (train, test)) if rows.dtype == bool]
    return range(max([int(highest) + 1, *flagged]))


def audit_splits(
    cv: Any,
    X: Any = None,
    *,
    horizon: Horizon,
    lookback: Lookback,
    y: Any = None,
    times: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> pd.DataFrame:
    """Count the training rows that leak in each split of any library's splitter.

    Parameters
    ----------
    cv : splitter, list of pairs, or DataFrame
        Anything with scikit-learn's ``split``; or (train, test) pairs of row positions, where a test set may be a
        list of arrays, as skfolio's is; or a table with the columns ``split``, ``date`` and ``role``.
    X : DataFrame, Series, array or int
        The rows that are split, or how many there are. Dates and assets are read as the splitters read them.
        Rows without dates are one series, oldest first. A table of splits needs no X.
    horizon, lookback
        How far labels and features really reach, as for `CombinatorialPurgedCV`.
    y : array_like, optional
        Passed on to the splitter, for those that stratify.
    times : array_like, optional
        Each row's timestamp, or a panel's whole index, if X does not carry them.
    groups : array_like, optional
        Passed on to the splitter. Where neither X nor `times` has dates, these are the timestamps too.

    Returns
    -------
    DataFrame
        A row for each split, counting rows of X: ``train`` and ``test``; ``label_overlap``, the training rows whose
        label overlaps a test label; ``feature_overlap``, the others whose features read one; ``leaking``, the sum of
        those two; and ``leaking_share``, that sum as a share of the training rows.

    Examples
    --------
    >>> halves = [(range(50, 100), range(50)), (range(50), range(50, 100))]
    >>> audit_splits(halves, 100, horizon=5, lookback=20)  # doctest: +NORMALIZE_WHITESPACE
           train  test  label_overlap  feature_overlap  leaking  leaking_share
    split
    0         50    50              5               20       25            0.5
    1         50    50              5                0        5            0.1
    """
    listing = list_splits(cv, X, y, groups, times)
    reach = Reach.of(listing.timeline, horizon, lookback)
    counts = {}
    for split in listing.splits:
        overlaps = (np.count_nonzero(leaks[split.train]) for leaks in reach.leaks(split.test))
        counts[split.name] = (len(split.train), len(split.test), *overlaps)
    columns = ["train", "test", "label_overlap", "feature_overlap"]
    table = pd.DataFrame(list(counts.values()), pd.Index(list(counts), name="split"), columns)
    table["leaking"] = table["label_overlap"] + table["feature_overlap"]
    table["leaking_share"] = table["leaking"] / table["train"].clip(lower=1)
    return table
