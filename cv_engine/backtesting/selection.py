"""The paths of a selection: in each split, trade the variant that did best on the training rows."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, real_number, returns_frame
from cv_engine._core.errors import InputError
from cv_engine._core.moments import Moments
from cv_engine._core.periods import Timeline, year_length
from cv_engine.backtesting.model_paths import MAX_PATH_CELLS
from cv_engine.backtesting.paths import Paths, path_frame
from cv_engine.splitting.splitters import Splitter, check_splitter


def select_best(
    returns: ArrayLike | pd.DataFrame,
    cv: Splitter,
    *,
    turnover: ArrayLike | None = None,
    cost_bps: float = 0.0,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
) -> Paths:
    """Pick the column with the best Sharpe on each split's training rows; ties go to the first.

    The returns are already earned, so nothing is shifted or held. Costs need each column's `turnover`,
    and the pick is then made net of them. `Paths.chosen` lists the picks.
    """
    check_splitter(cv)
    frame = returns_frame(returns)
    values, traded = frame.to_numpy(), None if turnover is None else _aligned_turnover(turnover, returns, frame)
    if real_number("cost_bps", cost_bps, least=0):
        if traded is None:
            raise InputError("Returns alone have no positions, so cost_bps needs turnover= as well.")
        values = values - cost_bps / 1e4 * traded
    if cv.n_paths * len(frame) > MAX_PATH_CELLS:
        raise InputError(f"{cv.n_paths:,} paths of {len(frame):,} rows are too many. Set max_paths=.")
    table, plan = cv.path_table, cv.plan(Timeline.of(returns))  # Label ends follow the rows as they were given.
    edges = np.array(plan.edges[-table.shape[1] - 1 :])
    dates = frame.index[edges[0] :]
    year = year_length(periods_per_year, dates)

    # The training sets share their edges, so each stretch between two edges is summed only once.
    trains = [train for train, _ in plan.runs()]
    cuts = sorted({0, len(frame)} | {edge for train in trains for run in train for edge in run})
    moments = Moments.of(values, cuts, offset=real_number("risk_free", risk_free) / year)
    stretch, columns = {cut: number for number, cut in enumerate(cuts)}, np.flatnonzero(moments.varying())
    if not len(columns):
        raise InputError("No column varies, so none has a Sharpe ratio. Check that the table holds returns.")
    picks = np.empty(len(trains), dtype=np.intp)
    for split, train in enumerate(trains):
        stretches = np.concatenate([np.arange(stretch[start], stretch[stop]) for start, stop in train])
        scores = moments.score(stretches[:, np.newaxis], columns)
        picks[split] = columns[np.argmax(scores >= scores.max() - moments.tie_margin(scores.max()))]

    cells = np.arange(edges[0], edges[-1]), np.repeat(picks[table], np.diff(edges), axis=1)
    return Paths(
        path_frame(values[cells], dates),
        table,
        edges[:-1] - edges[0],
        year,
        risk_free,
        cost_bps,
        None if traded is None else traded[cells].T,
        tuple(frame.columns[picks]),
    )


def _aligned_turnover(turnover: ArrayLike, returns: ArrayLike | pd.DataFrame, frame: pd.DataFrame) -> Floats:
    """Turnover in the order of `frame`: by label between two frames, else row for row with `returns` as given."""
    if np.shape(turnover) != np.shape(returns):
        raise InputError(f"turnover must have the shape of returns, {np.shape(returns)}, not {np.shape(turnover)}.")
    if not isinstance(returns, pd.DataFrame | pd.Series):
        return returns_frame(np.asarray(turnover)).to_numpy()
    if not (isinstance(turnover, pd.DataFrame) and isinstance(returns, pd.DataFrame)):
        return returns_frame(pd.DataFrame(np.asarray(turnover), returns.index)).to_numpy()
    traded = returns_frame(turnover)
    if not (traded.index.equals(frame.index) and set(traded.columns) == set(frame.columns)):
        raise InputError("turnover must have the dates and the columns of returns. Give it the same labels.")
    return (traded if traded.columns.equals(frame.columns) else traded[frame.columns]).to_numpy()
