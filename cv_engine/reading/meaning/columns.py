"""Which columns are the series: those asked for, the close of each set of bars, or every column of numbers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from cv_engine._core.checks import Floats
from cv_engine._core.wording import quote, quote_some
from cv_engine.reading.ambiguity import Ambiguity
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.spelling import Content
from cv_engine.reading.cells.vocabulary import CALENDAR_ROLES, SAYS_RETURNS, Field, bar_field
from cv_engine.reading.files.grid import Column, Grid

Bars = dict[Field, Column]

_RANGE = {Field.OPEN, Field.HIGH, Field.LOW}
_MAX_BAR_COLUMNS = 16
_MAX_CHOICES = 30


@dataclass(frozen=True, eq=False)
class Choice:
    """`closes` are those of `columns` that are known to be closing prices, and `previous` their previous closes."""

    columns: list[Column]
    closes: set[Column]
    previous: dict[Column, Column]


def numeric_columns(grid: Grid, labels: Sequence[Column]) -> list[Column]:
    """The columns of numbers that neither date, label nor count the rows."""
    numeric = [column for column in grid.columns if column.content is Content.NUMBER and column not in labels]
    counters = [c for c in numeric[:3] + numeric[3:][-1:] if _counts_rows(c, is_first=c is grid.columns[0])]
    # What pandas leaves without a name, in front of named columns, is its index.
    if len(numeric) > 1 and numeric[0] is grid.columns[0] and not numeric[0].levels and numeric[-1].levels:
        counters.append(numeric[0])
    return [column for column in numeric if column not in counters] or numeric[1:] or numeric


def choose_columns(
    available: list[Column], wanted: Sequence[str] | None, numbers: NumberReader, is_panel: bool, notes: list[str]
) -> Choice:
    all_bars = _named_bars(available, numbers)
    if wanted is not None:
        chosen = _by_name(available, wanted)
    elif all_bars:
        chosen = [_close(bars) for bars in all_bars]
        if not is_panel:
            _refuse_returns_beside_bars(available, chosen, numbers)
    else:
        chosen = [column for column in available if not _is_aside(column, numbers)] or available
        _refuse_unnamed_bars(available, numbers)
        if is_panel and len(chosen) > 1:
            raise _ask_for_one(f"Each row has the numbers {quote_some([c.name for c in chosen])}.", chosen)
    if wanted is None:
        _report_left_out(numbers.grid, available, chosen, bool(all_bars), notes)
    closes = {bars[role] for bars in all_bars for role in (Field.ADJUSTED, Field.CLOSE, Field.PRICE) if role in bars}
    picked = set(chosen)
    previous = {
        close: bars[Field.PREVIOUS]
        for bars in all_bars
        if Field.PREVIOUS in bars and (close := bars.get(Field.CLOSE) or bars.get(Field.PRICE)) and close in picked
    }
    return Choice(chosen, closes & picked, previous)


def _counts_rows(column: Column, is_first: bool) -> bool:
    if column.plain is None or len(values := column.plain[~np.isnan(column.plain)]) < 2 or (values % 1).any():
        return False
    steps = np.diff(values)
    if column.role in (Field.COUNTER, *CALENDAR_ROLES) or not column.levels:
        # An index keeps its gaps and restarts when rows are dropped or tables joined.
        if np.mean(np.abs(steps) == 1) > 0.5 and (values.min() < 2 or (steps > 0).all() or (steps < 0).all()):
            return True
        if (steps > 0).all() or np.array_equal(np.sort(values), np.arange(len(values))):
            return True
    return bool(is_first and values.min() in (0, 1) and len(values) > 3 and ((steps == 1).all() or (steps == -1).all()))


def _by_name(available: list[Column], wanted: Sequence[str]) -> list[Column]:
    by_name = {column.name: column for column in available}
    if unknown := [name for name in wanted if name not in by_name]:
        raise _ask_for_one(f"There is no column of numbers called {quote(unknown[0])}.", available)
    return [by_name[name] for name in dict.fromkeys(wanted)]


def _ask_for_one(finding: str, columns: list[Column], what: str = "the prices or returns") -> Ambiguity:
    names = [column.name for column in columns]
    message = f"{finding} Choose the column that holds {what}: {quote_some(names)}."
    return Ambiguity(message, "columns", {name: (name,) for name in names[:_MAX_CHOICES]})


def _close(bars: Bars) -> Column:
    return bars.get(Field.ADJUSTED) or bars.get(Field.CLOSE) or bars[Field.PRICE]


def _named_bars(columns: list[Column], numbers: NumberReader) -> list[Bars]:
    """The sets of bars that the header names. A lone "Low" or "close_20" is just the name of a series."""
    owners: dict[str, Bars] = defaultdict(dict)
    repeated: list[Bars] = []
    for column in columns:
        if field := bar_field(column.levels):
            owner, role = field
            if role in owners[owner] and owners[owner][role].levels == column.levels:
                repeated.append(owners.pop(owner))
            owners[owner].setdefault(role, column)
    found = []
    for bars in (*repeated, *owners.values()):
        named_close = bars.keys() & {Field.ADJUSTED, Field.CLOSE}
        if named_close:
            is_bars = len(bars) > 1 or _close(bars).role in named_close
        else:
            is_bars = Field.PRICE in bars and bool(bars.keys() & {*_RANGE, Field.PREVIOUS})
        if is_bars and (len(bars) > 3 or not _swings(numbers.read(_close(bars))[0])):
            found.append(bars)
    if not found:
        return []
    # Several instruments may each have just a close, beside one that has whole bars.
    lone = [bars for bars in owners.values() if bars.keys() in ({Field.CLOSE}, {Field.ADJUSTED}) and bars not in found]
    is_plain = any(len(_close(bars).levels) == 1 and _close(bars).role for bars in found)
    return found if is_plain else found + lone


def _swings(values: Floats) -> bool:
    """Whether the values change sign as returns do."""
    signs = np.sign(values[np.abs(values) > 0])
    return len(signs) > 1 and bool(np.mean(signs[1:] != signs[:-1]) > 0.2)


def _is_aside(column: Column, numbers: NumberReader) -> bool:
    """Volumes, codes, weights and the like, unless a strategy merely has such a name."""
    if column.role not in (Field.VOLUME, Field.ASIDE, Field.TICKER, *CALENDAR_ROLES) or len(column.levels[-1]) == 1:
        return False
    try:
        values = numbers.read(column)[0]
    except ValueError:
        return True
    whole = not np.nan_to_num(values % 1).any()
    return whole if column.role not in (Field.VOLUME, Field.ASIDE) else whole or not _swings(values)


def _refuse_returns_beside_bars(columns: list[Column], closes: list[Column], numbers: NumberReader) -> None:
    """Returns that are not the close's own daily change may be the strategies that the file is about."""
    others = [column for column in columns if not bar_field(column.levels) and column.role is None]
    if not others:
        return
    moves = [np.sign(np.diff(numbers.read(close)[0])) for close in closes[:_MAX_BAR_COLUMNS]]
    rivals = []
    for column in others:
        try:
            values = numbers.read(column)[0]
        except ValueError:
            continue
        signs = np.sign(values)
        if not _swings(values) or not (SAYS_RETURNS.search(column.name) or np.nanmax(np.abs(values)) < 0.5):
            continue
        # The file may run either way in time.
        pairs = [pair for move in moves for pair in ((signs[1:], move), (signs[:-1], -move))]
        if not any(np.sum(own == move) >= 0.8 * np.sum(np.abs(move) + 0 * own > 0) for own, move in pairs):
            rivals.append(column.name)
    if rivals:
        prices = [close.name for close in closes]
        raise Ambiguity(
            f"There are prices in {quote_some(prices, 3)}, and other returns in {quote_some(rivals, 3)}. "
            "Choose the columns to use.",
            "columns",
            {"The returns": tuple(rivals), "The prices": tuple(prices)},
        )


def _refuse_unnamed_bars(columns: list[Column], numbers: NumberReader) -> None:
    """Bars show in the numbers: one column is always highest, one always lowest, and two trade places between."""
    if not 3 <= len(columns) <= _MAX_BAR_COLUMNS:
        return
    finding = "The columns are the open, high, low and close of one series, but no name says which is the close."
    if {column.role for column in columns} >= _RANGE:
        others = [column for column in columns if column.role not in (*_RANGE, Field.VOLUME)]
        raise _ask_for_one(finding, others or columns, "the close")
    try:
        values = np.array([numbers.read(column)[0][:2000] for column in columns])
    except ValueError:
        return
    priced = np.flatnonzero(np.mean(values > 0, axis=1) > 0.5)
    values = values[:, (values[priced] > 0).all(axis=0)]
    if values.shape[1] < 5:
        return
    above = (values[:, None] >= values[None]).mean(axis=2) >= 0.98
    for high, low in permutations(priced, 2):
        inside = [place for place in priced if place not in (high, low) and above[high, place] and above[place, low]]
        if len(inside) < 2 or np.median(values[high] / values[low]) > 1.5:
            continue
        for opening, close in permutations(inside, 2):
            if _swings(values[close] - values[opening]):
                # The close is the one that the next bar opens near. It is offered first.
                gaps = {at: min(_gap(values[at], values[other]) for other in inside if other != at) for at in inside}
                raise _ask_for_one(
                    finding, [columns[place] for place in sorted(gaps, key=gaps.__getitem__)], "the close"
                )


def _gap(close: Floats, opening: Floats) -> float:
    return float(np.abs(opening[1:] - close[:-1]).mean())


def _report_left_out(grid: Grid, available: list[Column], chosen: list[Column], bars: bool, notes: list[str]) -> None:
    picked = set(chosen)
    others = [column for column in available if column not in picked]
    if bars:
        others = [column for column in others if not bar_field(column.levels)]
        others.sort(key=lambda column: not SAYS_RETURNS.search(column.name))
    if others:
        notes.append(f"Not taken as series: {quote_some([column.name for column in others])}.")
    if not bars and (empty := [c.name for c in grid.columns if c.levels and c.content is Content.EMPTY]):
        notes.append(f"Left out as empty: {quote_some(empty)}.")
