"""Price bars among the columns: each set of them is one market, whose series is its close."""

from collections import defaultdict
from itertools import permutations

import numpy as np

from cv_engine._core.checks import Floats
from cv_engine.reading.cells.vocabulary import Field, bar_field
from cv_engine.reading.meaning.candidates import Candidate, swings

Bars = dict[Field, Candidate]

PART_OF_A_BAR = "part of a price bar"

_CLOSES = (Field.ADJUSTED, Field.CLOSE, Field.PRICE)
_MOST_UNNAMED = 16
_NEARLY_ALWAYS = 0.98
_WIDEST_BAR = 1.5
"""The typical high over the typical low."""


def find_markets(candidates: list[Candidate]) -> list[Candidate]:
    """Make each close a market, ignore the rest of its bar, and return the closes."""
    closes = []
    for bars, parts in _named_bars(candidates) or _unnamed_bars(candidates):
        field = next(field for field in _CLOSES if field in bars)
        for part in parts:
            part.assign("ignored", PART_OF_A_BAR)
        close = bars[field]
        close.assign("market", "an adjusted close" if field is Field.ADJUSTED else "a closing price")
        close.unit, close.doubt = "value", ""
        if close.shape.lowest < 0:
            close.doubt = f"fall to {close.shape.lowest:g}, and a negative price has no return. Adjust prices by ratio"
        if Field.PREVIOUS in bars and (raw := bars.get(Field.CLOSE) or bars.get(Field.PRICE)):
            raw.previous = bars[Field.PREVIOUS].column
        closes.append(close)
    return closes


def _named_bars(candidates: list[Candidate]) -> list[tuple[Bars, list[Candidate]]]:
    """The names must be borne out by the values: "mom_low" and "mom_close" may be two strategies."""
    owners: dict[tuple[str, int], list[tuple[Field, Candidate]]] = defaultdict(list)
    turns: dict[tuple[str, ...], int] = defaultdict(int)
    for each in candidates:
        if named := bar_field(each.column.levels):
            turns[each.column.levels] += 1
            owners[named[0], turns[each.column.levels]].append((named[1], each))
    found, is_sure = [], False
    for (owner, _), parts in owners.items():
        bars = dict(reversed(parts))
        close = next((bars[field] for field in _CLOSES if field in bars), None)
        if close is None:
            continue
        if close.name.says("account", "fund unit", "strategy"):
            if (
                Field.HIGH in bars
                and Field.LOW in bars
                and not (bars[Field.HIGH].values < bars[Field.LOW].values).any()
            ):
                for each in {each for _, each in parts} - {close}:  # An account drawn as candles is its close.
                    each.assign("ignored", PART_OF_A_BAR)
            continue
        if Field.HIGH in bars and Field.LOW in bars:
            high, low = bars[Field.HIGH], bars[Field.LOW]
            if np.mean(high.values < low.values) > 1 - _NEARLY_ALWAYS or (high.swings and len(high.values) < 10):
                return []
        elif close.swings:
            continue
        found.append((bars, [each for _, each in parts], not owner or len(bars) > 1))
        is_sure |= len(bars) > 1 or (not owner and Field.PRICE not in bars)
    # A lone "price" or "a_close" is a market only if every series is one, or beside an account or whole bars.
    in_bars = {each for _, parts, _ in found for each in parts}
    others = [] if is_sure else [each for each in candidates if each not in in_bars]
    if others and not any(each.name.says("account", "strategy", "balance") for each in others):
        return []
    has_plain_bars = any(not owner and len(parts) > 1 for (owner, _), parts in owners.items())
    return [(bars, parts) for bars, parts, is_whole in found if is_whole or not has_plain_bars]


def _unnamed_bars(candidates: list[Candidate]) -> list[tuple[Bars, list[Candidate]]]:
    """Bars show in the numbers: one column is always highest, one always lowest, and two trade places between."""
    priced = [each for each in candidates if each.unit == "value"]
    if not 4 <= len(priced) <= _MOST_UNNAMED or any(each.name.says("account", "strategy") for each in priced):
        return []
    values = np.array([each.values for each in priced])
    values = values[:, (values > 0).sum(axis=0) >= 4]
    if values.shape[1] < 5:
        return []
    above = (values[:, None] >= values[None]).mean(axis=2) >= _NEARLY_ALWAYS
    for high, low in permutations(range(len(priced)), 2):
        inside = [at for at in range(len(priced)) if at not in (high, low) and above[high, at] and above[at, low]]
        if len(inside) < 2 or np.nanmedian(values[high] / values[low]) > _WIDEST_BAR:
            continue
        # Quotes taken once a day fill the whole bar with one price.
        is_one_quote = above[low, high] and not priced[high].column.levels
        pairs = [(a, b) for a, b in permutations(inside, 2) if is_one_quote or swings(values[b] - values[a])]
        if pairs:
            # The close is the one that the next bar opens near.
            _, close = min(pairs, key=lambda pair: _overnight_gap(values[pair[0]], values[pair[1]]))
            return [({Field.CLOSE: priced[close]}, candidates)]
    return []


def _overnight_gap(opens: Floats, closes: Floats) -> float:
    """How far each open is from the close before it, on average."""
    gaps = np.abs(opens[1:] - closes[:-1])
    return float(np.nanmean(gaps))
