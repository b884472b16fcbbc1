"""From positions to returns: the holding period, the one-period delay, turnover, and the mean over assets."""

import numpy as np

from cv_engine._core.checks import Floats, Ints
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline
from cv_engine._core.wording import time_text


class Ledger:
    """Books positions for the periods from `first` on, starting flat.

    Period t earns holding(t) · returns[t+1], so the last period has no entry. An asset that skips some
    periods keeps its holding, and its next return is booked just before the period in which it is known.
    """

    def __init__(self, timeline: Timeline, assets: Ints, returns: Floats, hold: int, first: int = 0) -> None:
        self.hold, self.times = hold, timeline.times[first:-1]
        rows = np.flatnonzero(timeline.period_of_row >= first)
        key = assets[rows] * len(timeline) + timeline.period_of_row[rows]
        by_asset = np.argsort(key, kind="stable")
        self._rows, key = rows[by_asset], key[by_asset]
        asset, period = np.divmod(key, len(timeline))
        if (twice := key[1:] == key[:-1]).any():
            raise InputError(
                f"{time_text(timeline.times[period[twice.argmax()]])} has several rows for one asset. "
                "Index X by date and asset, or pass each row's asset as assets=."
            )
        every = np.arange(len(key))
        self._opening = np.concatenate([[True], asset[1:] != asset[:-1]])
        self._back = np.maximum(every + 1 - hold, np.maximum.accumulate(every * self._opening))

        following = returns[self._rows[1:]]
        if np.isinf(following).any():
            raise InputError(f"returns is infinite in row {self._rows[1:][np.isinf(following).argmax()]}. Mend it.")
        self._earning = np.flatnonzero(~self._opening[1:] & ~np.isnan(following))
        self._next_return = following[self._earning]
        self._booked = period[self._earning + 1] - 1 - first
        self._present = np.bincount(self._booked, minlength=len(self.times))
        if len(self.times) < 2:
            raise InputError("Fewer than three periods are tested, so the path has no spread. Bring more data.")
        if not self._present.all():
            empty = timeline.times[first + 1 + int(self._present.argmin())]
            raise InputError(f"returns has no value for {time_text(empty)}. Drop that period from X, y and returns.")

    def book(self, positions: Floats) -> tuple[Floats, Floats]:
        """Each period's return before costs, and its turnover, from one position for each row."""
        total = np.zeros(len(self._rows) + 1)
        np.cumsum(positions.take(self._rows), out=total[1:])
        holding = (total[1:] - total.take(self._back)) / self.hold
        traded = holding.copy()
        traded[1:] -= holding[:-1] * ~self._opening[1:]
        earned, traded = holding.take(self._earning) * self._next_return, np.abs(traded.take(self._earning))
        return np.bincount(self._booked, earned) / self._present, np.bincount(self._booked, traded) / self._present
