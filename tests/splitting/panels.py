"""Seeded panels, and a leak defined slowly and plainly: one pair of rows at a time, on the real dates."""

import numpy as np
import pandas as pd

DAYS = pd.date_range("2021-01-04", periods=140)
WEEKDAYS = DAYS[DAYS.day_of_week < 5]


def calendars(kind, rng):
    """Each asset's own timestamps."""
    match kind:
        case "one calendar":
            return {"A": WEEKDAYS, "B": WEEKDAYS, "C": WEEKDAYS}
        case "listings":
            return {"old": WEEKDAYS, "new": WEEKDAYS[30:], "gone": WEEKDAYS[:65]}
        case "coin and share":
            return {"coin": DAYS, "share": WEEKDAYS}
        case "two cities":
            return {"Tokyo": WEEKDAYS + pd.Timedelta(hours=6), "New York": WEEKDAYS + pd.Timedelta(hours=21)}
        case "holidays":
            return {name: WEEKDAYS[[0, *np.flatnonzero(rng.random(98) < 0.85) + 1, 99]] for name in "ABC"}
        case "suspension":
            return {"open": WEEKDAYS, "halted": WEEKDAYS.delete(range(44, 56))}


KINDS = ["one calendar", "listings", "coin and share", "two cities", "holidays", "suspension"]


def panel(kind, seed=0):
    """The columns date, asset and x, in no order."""
    rng = np.random.default_rng(seed)
    rows = pd.concat(pd.DataFrame({"date": dates, "asset": name}) for name, dates in calendars(kind, rng).items())
    return rows.assign(x=rng.normal(size=len(rows))).sample(frac=1, random_state=seed).reset_index(drop=True)


def spans(rows, horizon, lookback):
    """For each row: when its features start, its own date, and when its label ends."""
    found, dates_of = [], {asset: sorted(dates) for asset, dates in rows.groupby("asset")["date"]}
    for number, (date, asset) in enumerate(zip(rows["date"], rows["asset"], strict=True)):
        own = dates_of[asset]
        place = own.index(date)
        start = own[max(place - lookback, 0)] if isinstance(lookback, int) else date - lookback
        if isinstance(horizon, int):
            end = own[min(place + horizon, len(own) - 1)]
        else:
            end = horizon[number] if np.ndim(horizon) else date + horizon
        found.append((start, date, end))
    return [tuple(moment.value for moment in row) for row in found]


def slow_leaks(spans, test):
    """The rows whose label touches a test label, and the other rows whose features do."""
    labels = [spans[row][1:] for row in test]
    by_label, by_features = set(), set()
    for row, (start, date, end) in enumerate(spans):
        if any(date <= last and first <= end for first, last in labels):
            by_label.add(row)
        elif any(start <= last and first <= date for first, last in labels):
            by_features.add(row)
    return by_label, by_features


def as_lists(splits):
    return [(train.tolist(), test.tolist()) for train, test in splits]
