"""What a backtest records about its splitter, and how large a backtest may be."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from cv_engine._core.errors import InputError
from cv_engine._core.periods import Runs
from cv_engine.splitting.splitters import CombinatorialPurgedCV, Splitter

MAX_PATH_RETURNS = 50_000_000
"""Paths times periods. Their returns then take 400 MB, and their turnover as much again."""
MAX_PATH_PREDICTIONS = 100_000_000
"""Paths times rows of X. Their predictions then take 800 MB, and their positions as much again."""


@dataclass(frozen=True)
class Design:
    """The groups and gaps that some paths were made with.

    Attributes
    ----------
    scheme : "CPCV", "purged k-fold" or "walk-forward".
    n_groups, n_test_groups : N and k.
    horizon, lookback : h and w in periods, or in words if they were durations or label ends.
    embargo : the splitter's `embargo`.
    window : the training periods of a rolling walk-forward, else None.
    """

    scheme: str
    n_groups: int
    n_test_groups: int
    horizon: int | str
    lookback: int | str
    embargo: int | float | str | None
    window: int | None = None

    @classmethod
    def of(cls, cv: Splitter) -> "Design":
        n_test_groups = getattr(cv, "n_test_groups", 1)
        scheme = "CPCV" if n_test_groups > 1 else "purged k-fold"
        return cls(
            scheme if isinstance(cv, CombinatorialPurgedCV) else "walk-forward",
            cv.n_groups,
            n_test_groups,
            _plain(cv.horizon),
            _plain(cv.lookback),
            _plain(cv.embargo),
            getattr(cv, "window", None),
        )

    def __str__(self) -> str:
        if self.scheme == "walk-forward":
            window = "" if self.window is None else f", window {self.window}"
            return f"walk-forward, N = {self.n_groups}, h = {self.horizon}{window}"
        embargo = "" if self.embargo is None else f", embargo {self.embargo}"
        groups = f"N = {self.n_groups}, k = {self.n_test_groups}"
        return f"{self.scheme}, {groups}, h = {self.horizon}, w = {self.lookback}{embargo}"


def total_paths(cv: Splitter) -> int:
    """The splitter's paths before any sampling."""
    return cv.total_paths if isinstance(cv, CombinatorialPurgedCV) else cv.n_paths


def training_cuts(training: Iterable[Runs]) -> list[int]:
    """The periods at which any training set starts or stops, ascending. Between two of them, all rows fare alike."""
    return sorted({edge for runs in training for run in runs for edge in run})


def check_size(cv: Splitter, *, n_periods: int, n_rows: int = 0) -> None:
    """Refuse paths that would not fit in memory, before any is spent."""
    for count, unit, most in (n_periods, "periods", MAX_PATH_RETURNS), (n_rows, "rows", MAX_PATH_PREDICTIONS):
        if cv.n_paths * count > most:
            remedy = f"Set max_paths={most // count} or less" if count <= most else f"Use fewer {unit}"
            raise InputError(
                f"{cv.n_paths:,} paths of {count:,} {unit} are over the limit of {most:,} in all. {remedy}."
            )


def _plain(gap: Any) -> Any:
    """A gap as a number or words, which any file can hold."""
    if gap is None or isinstance(gap, str):
        return gap
    if np.ndim(gap):
        return "each row's label end"
    if isinstance(gap, Integral) and not isinstance(gap, np.timedelta64):
        return int(gap)
    return float(gap) if isinstance(gap, float | np.floating) else str(gap).removesuffix(" 00:00:00")
