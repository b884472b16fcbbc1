"""Splits as a table of `split, date, role`, for other tools to run on."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.errors import InputError
from cv_engine.splitting.purging import SplitRole, roles_of
from cv_engine.splitting.splitters import Splitter, check_splitter

MAX_TABLE_ROWS = 20_000_000


def split_table(cv: Splitter, X: Any, groups: ArrayLike | None = None) -> pd.DataFrame:
    """List the role of every period in every split, for another tool to run on.

    Parameters
    ----------
    cv : CombinatorialPurgedCV, PurgedKFold or WalkForward
        The splitter.
    X : DataFrame, Series or range
        The rows to split.
    groups : array_like, optional
        Each row's timestamp, if neither X nor the splitter has them.

    Returns
    -------
    DataFrame
        The columns ``split``, counted from 0; ``date``, or the row's number if there are no dates; and ``role``, which
        is train, test, purged, embargoed or unused.

    Examples
    --------
    >>> from cv_engine import PurgedKFold
    >>> split_table(PurgedKFold(2, horizon=1, lookback=1), range(6)).query("split == 0")["role"].tolist()
    ['test', 'test', 'test', 'purged', 'embargoed', 'train']
    """
    check_splitter(cv)
    timeline = cv.timeline(X, groups)
    n_splits, plan = cv.get_n_splits(), cv.plan(timeline)
    if n_splits * len(timeline) > MAX_TABLE_ROWS:
        raise InputError(
            f"{n_splits:,} splits of {len(timeline):,} periods exceed {MAX_TABLE_ROWS:,} rows. Use fewer groups."
        )
    roles = np.concatenate([roles_of(plan.segments(tested)).astype(np.int8) for tested in cv.test_groups()])
    return pd.DataFrame(
        {
            "split": np.repeat(np.arange(n_splits), len(timeline)),
            "date": timeline.times[np.tile(np.arange(len(timeline)), n_splits)],
            "role": pd.Categorical.from_codes(roles, pd.Index([role.name.lower() for role in SplitRole])),
        }
    )
