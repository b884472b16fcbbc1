"""The paths of a selection: in each split, trade the variant that did best on the training rows."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine.backtesting import MAX_PATH_CELLS
from cv_engine.checks import real_number, returns_frame
from cv_engine.moments import Moments
from cv_engine.paths import Paths, path_frame
from cv_engine.periods import Timeline, year_length
from cv_engine.splitters import Splitter, check_splitter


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
    values, traded = frame.to_numpy(), None
    if turnover is not None:
        if np.shape(turnover) != values.shape:
            raise ValueError(f"turnover must have the shape of returns, {values.shape}, not {np.shape(turnover)}.")
        traded = returns_frame(turnover).to_numpy()
    if real_number("cost_bps", cost_bps, least=0):
        if traded is None:
            raise ValueError("Returns alone have no positions, so cost_bps needs turnover= as well.")
        values = values - cost_bps / 1e4 * traded
    timeline = Timeline.of(frame)
    if not np.array_equal(timeline.period_of_row, np.arange(len(frame))):
        raise ValueError("returns must have one row per period, oldest first. Put each variant in a column.")
    if cv.n_paths * len(frame) > MAX_PATH_CELLS:
        raise ValueError(f"{cv.n_paths:,} paths of {len(frame):,} rows are too many. Set max_paths=.")
    table, plan, year = cv.path_table, cv.plan(timeline), year_length(periods_per_year, timeline.times)

    # The training sets share their edges, so each stretch between two edges is summed only once.
    trains = [train for train, _ in plan.runs()]
    cuts = sorted({0, len(frame)} | {edge for train in trains for run in train for edge in run})
    moments = Moments.of(values, cuts, offset=real_number("risk_free", risk_free) / year)
    stretch, columns = {cut: number for number, cut in enumerate(cuts)}, np.flatnonzero(moments.varying())
    if not len(columns):
        raise ValueError("No column varies, so none has a Sharpe ratio. Check that the table holds returns.")
    picks = np.empty(len(trains), dtype=np.intp)
    for split, train in enumerate(trains):
        stretches = np.concatenate([np.arange(stretch[start], stretch[stop]) for start, stop in train])
        scores = moments.score(stretches[:, np.newaxis], columns)
        picks[split] = columns[np.argmax(scores >= scores.max() - moments.tie_margin(scores.max()))]

    edges = np.array(plan.edges[-table.shape[1] - 1 :])
    cells = np.arange(edges[0], edges[-1]), np.repeat(picks[table], np.diff(edges), axis=1)
    return Paths(
        path_frame(values[cells], frame.index[edges[0] :]),
        table,
        edges[:-1] - edges[0],
        year,
        risk_free,
        cost_bps,
        None if traded is None else traded[cells].T,
        tuple(frame.columns[picks]),
    )
