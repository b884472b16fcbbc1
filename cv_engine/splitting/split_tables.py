"""Splits as a table of `split, date, role`, for other tools to run on."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline
from cv_engine.splitting.purging import SplitRole, roles_of
from cv_engine.splitting.splitters import Splitter, check_splitter

MAX_TABLE_ROWS = 20_000_000


def split_table(cv: Splitter, X: Any, groups: ArrayLike | None = None) -> pd.DataFrame:
    """`split, date, role` for every split and period. Undated rows have their number as the date."""
    check_splitter(cv)
    timeline = Timeline.of(X, groups)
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
