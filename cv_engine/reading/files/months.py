"""A grid of years by months, as fact sheets print it, unfolded into one series."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cv_engine.reading.cells.spelling import Content, day, tidy
from cv_engine.reading.files.grid import Column, Grid

_MOST_LABELS = 300


def unfold_months(grid: Grid) -> Grid:
    """The grid as it is, unless months run along one side of it and years along the other."""
    side = next((column for column in grid.columns if column.content is not Content.EMPTY), grid.columns[0])
    if len(grid.lines) > _MOST_LABELS or len(grid.columns) > _MOST_LABELS or side.content is Content.DATE:
        return grid
    body = [column for column in grid.columns if column is not side and column.levels]
    across, down = [tidy(column.levels[-1]) for column in body], [tidy(cell) for cell in side.text.to_pylist()]
    for years, months in (down, across), (across, down):
        year_at = {at: label for at, label in enumerate(years) if re.fullmatch(r"(19|20)\d\d年?", label)}
        month_at = {at: month for at, label in enumerate(months) if (month := _month(label))}
        if sorted(month_at.values()) != list(range(1, 13)) or 2 * len(year_at) < len(years) or len(months) > 16:
            continue
        places = [(year, month) if years is down else (month, year) for year in year_at for month in month_at]
        dates = pa.array([f"{year[:4]}-{month:02}" for year in year_at.values() for month in month_at.values()])
        cells = pa.array([body[column].text[row].as_py() or None for row, column in places], pa.string())
        # A stored number's point is decimal, and a title may say that the numbers are percent.
        unit = "%" if "%" in "".join(grid.titles) + side.name else ""
        series = replace(body[places[0][1]], name="Monthly", levels=("Monthly",), unit=unit, cells=cells)
        return replace(
            grid,
            columns=[Column("Month", ("Month",), "", dates), series],
            lines=grid.lines[np.array([row for row, _ in places])],
            notes=(*grid.notes, "The grid of years by months is read as one series, without its yearly figures."),
        )
    return grid


def _month(label: str) -> int | None:
    found = day(f"2000-{label.removesuffix('月')}" if label[:1].isdigit() else f"{label} 2000", "ymd")
    return found.month if found and not label.startswith("q") else None
