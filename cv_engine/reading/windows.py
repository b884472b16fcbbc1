"""Series that start, end or pause at different times, cut to the dates that they share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cv_engine._core.checks import Bools, Floats, Ints, one_of
from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote_some, time_text

_MOST_STARTS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Window:
    """Series side by side, on dates that they all have.

    Attributes
    ----------
    returns : the returns, with no NaN.
    left_out : the series that would have cost the others too many dates.
    notes : sentences on what was cut.
    """

    returns: pd.DataFrame
    left_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return " ".join((f"{self.returns.shape[1]:,} series over {len(self.returns):,} periods.", *self.notes))


def common_window(returns: pd.DataFrame, kind: str) -> Window:
    """The series, and the dates they all have, that keep the most values: a short series is left out.

    Parameters
    ----------
    returns : a column for each series, with NaN where it has no return.
    kind : `Table.kind`. For "prices", a return after a gap spans it, so the other series are compounded across it.

    Returns
    -------
    Window
        Its `returns` have no NaN, and `left_out` names the series that were dropped.

    Examples
    --------
    >>> returns = pd.DataFrame({"a": [0.1, 0.2, 0.3], "b": [0.3, 0.2, 0.1], "new": [np.nan, np.nan, 0.1]})
    >>> window = common_window(returns, "returns")
    >>> window.returns.shape, window.left_out
    ((3, 2), ('new',))
    """
    one_of("kind", kind, ("prices", "returns"))
    values = returns.to_numpy(dtype=np.float64).T
    if not np.isnan(np.einsum("ij->", values)):
        return Window(returns)
    known = ~np.isnan(values)
    if not known.any():
        raise InputError("No series has any return. Give at least one that does.")
    kept = _best_series(known)
    rows = np.flatnonzero(known[kept].all(axis=0))
    skipped = int(rows[-1] - rows[0] + 1 - len(rows))
    compounds = kind == "prices" and kept.sum() > 1
    if compounds:
        cut, rows = _compounded(values[kept], known[kept], rows)
    else:
        cut = values[np.ix_(kept, rows)]
    frame = pd.DataFrame(cut.T, returns.index[rows], returns.columns[kept], copy=False)

    left_out = tuple(str(name) for name in returns.columns[~kept])
    first, last = frame.index[0], frame.index[-1]
    span = (
        f"{time_text(first)} to {time_text(last)}" if isinstance(first, pd.Timestamp) else f"row {first} to row {last}"
    )
    whose = f"that all {kept.sum():,} series share" if kept.sum() > 1 else "that have a return"
    notes = [f"The analysis covers {span}: the {len(rows):,} of {len(returns):,} periods {whose}."]
    if skipped and kept.sum() > 1:
        how = "returns are compounded across them" if compounds else "they are left out for all"
        notes.append(f"Some series have no value in {skipped:,} of the periods between, so {how}.")
    if left_out:
        notes.append(f"Left out, so as not to shorten the others: {quote_some(left_out)}.")
    return Window(frame, left_out, tuple(notes))


def shared_dates(returns: pd.DataFrame) -> pd.Index:
    """The dates of `common_window`, without copying any returns."""
    known = ~np.isnan(returns.to_numpy().T)
    return returns.index if known.all() else returns.index[known[_best_series(known)].all(axis=0)]


def _best_series(known: Bools) -> Bools:
    """The best set is hard to find in general. This finds it where series only start and end at different times,
    and otherwise adds series in order of their gaps, both within that best span and over all dates.
    """
    present = np.flatnonzero(known.any(axis=1))
    first, last = known.argmax(axis=1), known.shape[1] - 1 - known[:, ::-1].argmax(axis=1)
    start, end = _best_span(first[present], last[present])
    spanning = present[(first[present] <= start) & (last[present] >= end)]
    bits = np.packbits(known, axis=1)
    orders = [
        spanning[np.argsort(-known[spanning, start : end + 1].sum(axis=1), kind="stable")],
        present[np.argsort(-known.sum(axis=1)[present], kind="stable")],
    ]
    best, shared = (0, 0), bits[0]
    for order in orders:
        running = np.bitwise_and.accumulate(bits[order], axis=0)
        area = np.bitwise_count(running).sum(axis=1, dtype=np.intp) * np.arange(1, len(order) + 1)
        count = len(order) - int(area[::-1].argmax())
        if (score := (int(area[count - 1]), count)) > best:
            best, shared = score, running[count - 1]
    return np.asarray(((bits & shared) == shared).all(axis=1))


def _best_span(first: Ints, last: Ints) -> tuple[int, int]:
    """The first and last row of the span whose length, times the series that cover it, is greatest."""
    order = np.argsort(-last, kind="stable")
    first, last = first[order], last[order]
    starts = np.unique(first)
    best = (0, 0, 0)
    for start in starts[::-1][:: len(starts) // _MOST_STARTS + 1].tolist():
        area = np.cumsum(first <= start) * (last - start + 1)
        place = int(area.argmax())
        best = max(best, (int(area[place]), start, -int(last[place])))
    return best[1], -best[2]


def _compounded(values: Floats, known: Bools, rows: Ints) -> tuple[Floats, Ints]:
    """Each series' return from one shared date to the next, and the dates that end one."""
    cut = values.take(rows, axis=1)
    for place in np.flatnonzero(np.diff(rows) > 1) + 1:
        cut[:, place] = np.nanprod(1 + values[:, rows[place - 1] + 1 : rows[place] + 1], axis=1) - 1
    # If a series comes out of a gap on the first shared date, its return there covers more time than the others'.
    start = rows[0]
    if len(rows) > 1 and start and (known[:, :start].any(axis=1) & ~known[:, start - 1]).any():
        return cut[:, 1:], rows[1:]
    return cut, rows
