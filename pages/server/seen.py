"""Which dates of which table each browser has seen results on, so that a holdout's "once" holds."""

import threading
from dataclasses import dataclass

import cachetools
import numpy as np
import pandas as pd

from cv_engine._core.checks import Ints
from cv_engine.study.datasets import Dataset

_MOST_MARKS = 20_000


@dataclass
class Mark:
    """What one browser has seen of one table.

    Attributes
    ----------
    until : the latest date that a result was shown on, as a number, or None if there was none yet.
    set_aside : the holdout that was last in force, in percent.
    score : the holdout's result in words, once it has been opened.
    """

    until: int | None = None
    set_aside: int = 0
    score: str | None = None

    def count_seen(self, dates: pd.Index) -> int:
        """How many of these dates, from the first, a result was shown on."""
        return 0 if self.until is None else int(_as_numbers(dates).searchsorted(self.until, side="right"))

    def has_seen(self, dates: pd.Index) -> bool:
        """Whether a result was shown on any of these dates."""
        return self.count_seen(dates[:1]) > 0

    def see(self, dates: pd.Index) -> None:
        """Note that a result is shown on these dates, and so on all before them."""
        if not dates.empty and not self.has_seen(dates[-1:]):
            self.until = int(_as_numbers(dates[-1:])[0])


class Marks:
    """Marks outlast their file, so that uploading it again is no fresh start."""

    def __init__(self) -> None:
        self._marks: cachetools.LRUCache[tuple[str, str, str | None], Mark] = cachetools.LRUCache(_MOST_MARKS)
        self._lock = threading.Lock()

    def of(self, browser: str, data: Dataset) -> Mark:
        """Each sheet of a workbook is a table of its own. Reading a table differently does not make it new."""
        with self._lock:
            return self._marks.setdefault((browser, data.identity, data.table.sheet), Mark())

    def forget_scores(self, browser: str, identity: str) -> None:
        """The dates still count as seen."""
        with self._lock:
            for key in [key for key in self._marks if key[:2] == (browser, identity)]:
                self._marks[key].score = None


MARKS = Marks()


def _as_numbers(dates: pd.Index) -> Ints:
    """Dates or row numbers, in a form that can be compared however the file is read."""
    values = dates.to_numpy("datetime64[us]") if isinstance(dates, pd.DatetimeIndex) else dates.to_numpy()
    return values.astype(np.int64)
