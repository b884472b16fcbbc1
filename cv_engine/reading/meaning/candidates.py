"""The columns of numbers, with the evidence that their roles and units are proposed from."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cv_engine._core.checks import Floats, Ints
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.spelling import CURRENCY_SIGNS
from cv_engine.reading.cells.vocabulary import SAYS_PERCENT, Name
from cv_engine.reading.files.grid import Column

_STRETCHES, _STRETCH_ROWS = 10, 500
"""A long file is judged by this many stretches of this many rows."""
_SAMPLE = 300
_OUTLIER = 10
_SURE_CODES = (-99.99, -999.99)
_LIKELY_CODES = (-44.0, -55.0, -66.0, -77.0, -88.0, -99.0, -99.9, -999.0, -9999.0, -99999.0)
"""Numbers that data libraries write for a missing value. The likely ones must lie far below the other values."""
_SWINGS = 0.2
"""Returns change sign in at least this share of periods."""


@dataclass(frozen=True)
class Shape:
    """How values move. `size` is their typical magnitude and `step` that of their changes, both without zeros.

    `mean` discounts huge gains. `roughness` is about 1 for fresh draws, and near 0 if each builds on the last.
    `spacing` is the number of rows from one value to the next.
    """

    count: int = 0
    first: float = 0.0
    lowest: float = 0.0
    mean: float = 0.0
    size: float = 0.0
    step: float = 0.0
    roughness: float = 1.0
    spacing: float = 1.0


@dataclass(eq=False)
class Candidate:
    """A column of numbers. `values` are some or all of them, oldest first.

    `unit` is None while it is unknown, and `doubt` says why it must be asked about. `previous` is a close's
    previous close.
    """

    column: Column
    name: Name
    values: Floats
    shape: Shape
    has_percent_sign: bool
    says_percent: bool
    has_currency: bool
    role: str = "strategy"
    reason: str = "a series like the others"
    unit: str | None = None
    doubt: str = ""
    previous: Column | None = None

    def assign(self, role: str, reason: str) -> None:
        self.role, self.reason = role, reason

    @cached_property
    def swings(self) -> bool:
        return swings(self.values)

    @cached_property
    def moves(self) -> Floats:
        """For each period: 1 for a gain, -1 for a loss, and 0 for neither."""
        is_per_period = self.unit in ("return", "money")
        changes = self.values - 1 if self.unit == "factor" else np.diff(self.values, prepend=np.nan)
        return np.nan_to_num(np.sign(self.values if is_per_period else changes))


def gather(columns: list[Column], numbers: NumberReader, rows: Ints) -> list[Candidate]:
    """Candidates from columns of numbers, judged by these rows, which are one series' in time order."""
    judged = rows
    if len(rows) > _STRETCHES * _STRETCH_ROWS:
        starts = np.linspace(0, len(rows) - _STRETCH_ROWS, _STRETCHES).astype(np.intp)
        judged = rows[(starts[:, None] + np.arange(_STRETCH_ROWS)).ravel()]
    found = []
    for column in columns:
        title = " ".join((*column.levels, column.unit))
        name, values = column.meaning, numbers.peek(column, judged)
        has_sign = column.has_percent_sign or column.shows_percent
        cells = title if column.plain is not None else title + "".join(column.sample)
        has_currency = any(sign in cells for sign in CURRENCY_SIGNS)
        shape = shape_of(values)
        if shape.lowest < -1 and not (has_currency or name.says("profit")) and blank_missing_codes(values):
            shape = shape_of(values)
        if not shape.step and judged is not rows:
            shape = shape_of(numbers.peek(column, rows))
        says_percent = has_sign or bool(SAYS_PERCENT.search(title))
        found.append(Candidate(column, name, values, shape, has_sign, says_percent, has_currency))
    return found


def blank_missing_codes(values: Floats) -> int:
    """Put NaN in place of codes for a missing value, and count them. Single precision turns -99.99 into -99.989998."""
    if not np.fmin.reduce(values, initial=0) <= max(_LIKELY_CODES):
        return 0
    rounded = values.round(4)
    is_sure, is_likely = np.isin(rounded, _SURE_CODES), np.isin(rounded, _LIKELY_CODES)
    lowest = np.fmin.reduce(values[~(is_sure | is_likely)], initial=0)
    missing = is_sure | (is_likely & (values < 2 * lowest))
    values[missing] = np.nan
    return int(missing.sum())


def shape_of(series: Floats) -> Shape:
    values, lowest, spacing = series, float(series.min(initial=np.inf)), 1.0
    if not math.isfinite(lowest):
        if not len(known := np.flatnonzero(~np.isnan(series))):
            return Shape()
        values, spacing = series[known], float(known[-1] - known[0] + 1) / len(known)
        lowest = float(values.min())
    if lowest == 0 and values.any():  # Among prices, a 0 is a gap.
        values = values[values > 0]
    mean, steps = float(values.sum()) / len(values), np.abs(values[1:] - values[:-1])
    spread = float(np.abs(values - mean).sum()) / len(values)
    size, step = typical(values), typical(steps)
    trimmed = float(np.minimum(values, _OUTLIER * size).sum()) / len(values)
    roughness = (float(steps.sum()) / len(steps) / spread) ** 2 / 2 if step and spread else 1.0
    return Shape(len(values), float(values[0]), lowest, trimmed, size, step, roughness, spacing)


def swings(values: Floats) -> bool:
    """Whether the values change sign as returns do."""
    signs = np.sign(values[np.abs(values) > 0])
    return len(signs) > 1 and bool(np.mean(signs[1:] != signs[:-1]) > _SWINGS)


def typical(values: Floats) -> float:
    """The median magnitude of those that are not 0, from a sample of a few hundred."""
    values = values[values != 0]
    sizes = np.abs(values[:: len(values) // _SAMPLE + 1])
    sizes.sort()
    return float(sizes[len(sizes) // 2]) if len(sizes) else 0.0
