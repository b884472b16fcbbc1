"""What the numbers are: prices, returns or running totals, in percent or as fractions."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from cv_engine._core.checks import Floats
from cv_engine._core.wording import quote, quote_some
from cv_engine.reading.ambiguity import Ambiguity
from cv_engine.reading.cells.vocabulary import SAYS_CUMULATIVE, SAYS_RETURNS

KINDS = {
    "Prices or equity": "prices",
    "Returns of each period": "returns",
    "Cumulative returns, summed": "summed",
    "Cumulative returns, compounded": "cumulative",
}

_FRACTIONS_UP_TO, _PERCENT_FROM, _PERCENT_UP_TO = 1.1, 3.5, 130.0
"""Yearly volatility if the values were fractions. Between the first two, 200 % and 2 % are both believable."""


class Shape(Enum):
    PRICES = "prices"
    RETURNS = "returns"
    CUMULATIVE = "cumulative returns"
    GROWTH = "growth factors"
    RESIZED = "returns of another size"
    OTHER = "neither prices nor returns"
    FLAT = "constants"


@dataclass(frozen=True)
class Profile:
    """`size` is the typical magnitude of the values that are not 0, and `step` that of their changes."""

    shape: Shape
    size: float = 0.0
    step: float = 0.0
    lowest: float = 0.0
    roughness: float = 1.0


def profile(series: Floats, name: str, is_close: bool, has_percent_sign: bool) -> Profile:
    values = series[~np.isnan(series)] if math.isnan(series.min()) else series
    if not len(values):
        return Profile(Shape.FLAT)
    lowest, size = float(values.min()), _typical(values)
    if lowest == values[0] and lowest == values.max():
        return Profile(Shape.FLAT, size, 0.0, lowest)
    # Among prices, a 0 is a gap.
    moving = values[values > 0] if lowest == 0 else values
    steps = np.abs(moving[1:] - moving[:-1])
    step, spread = _typical(steps), float(np.abs(moving - moving.sum() / len(moving)).sum())
    # About 1 where each value is a fresh draw, and near 0 where each builds on the last.
    roughness = (float(steps.sum()) / spread * len(moving) / len(steps)) ** 2 / 2 if spread else 1.0
    is_smooth = len(moving) >= 10 and roughness < min(0.15 + 6 / len(moving), 0.4)
    says_returns = has_percent_sign or bool(SAYS_RETURNS.search(name))
    says_cumulative = bool(SAYS_CUMULATIVE.search(name))

    if lowest < 0:
        mostly_level = step < 0.1 * size and len(moving) >= 5
        shape = Shape.CUMULATIVE if is_smooth or is_close or mostly_level or says_cumulative else Shape.RETURNS
    elif is_close:
        shape = Shape.PRICES
    elif (is_smooth or says_cumulative) and moving[0] < size / 2 and moving[0] < 3 * _typical(steps[:20]):
        shape = Shape.CUMULATIVE
    elif says_returns and (has_percent_sign or size < 0.5):
        shape = (
            Shape.CUMULATIVE if says_cumulative or (is_smooth and size > 0.1 and step < size / 20) else Shape.RETURNS
        )
    elif 0.9 < size < 1.1 and step < 0.2 and roughness > 0.5 and len(moving) >= 10 and 0 < lowest < 1 < moving.max():
        shape = Shape.GROWTH
    elif is_smooth or 0 < step < 0.25 * size or (not step and size >= 0.5):
        shape = Shape.PRICES
    elif size < 0.2 or says_returns:
        shape = Shape.RETURNS
    else:
        shape = Shape.PRICES if len(moving) < 10 else Shape.OTHER
    return Profile(shape, size, step, lowest, roughness)


def group_by_shape(profiles: list[Profile]) -> dict[Shape, list[int]]:
    """The series of each shape. One that could pass for most of the others goes with them."""
    shapes: list[Shape] = [found.shape for found in profiles if found.shape is not Shape.FLAT]
    if not shapes:
        shapes = [Shape.PRICES if max(found.size for found in profiles) >= 0.05 else Shape.RETURNS]
    usual = max(Shape, key=lambda shape: (shapes.count(shape), shape is Shape.RETURNS))
    size = float(np.median([found.size for found in profiles if found.shape is usual] or [math.inf]))
    groups: dict[Shape, list[int]] = {usual: []}
    for place, found in enumerate(profiles):
        if usual is Shape.RETURNS:
            # A cash rate is smooth and positive, but no larger than the returns beside it.
            fits = found.size <= (size if found.roughness < 0.05 else 5 * size)
            if found.shape is Shape.RETURNS:
                is_small = found.size < size / 30 and found.lowest < 0
                fits = max(size, found.size) < 0.2 or not (is_small or found.size > 20 * size)
        elif usual is Shape.PRICES:
            fits = found.shape in (Shape.PRICES, Shape.GROWTH, Shape.FLAT)
        else:
            fits = found.shape in (usual, Shape.FLAT) or (found.shape is Shape.PRICES and found.size < 5 * size)
        shape = usual if fits else Shape.RESIZED if found.shape is usual else found.shape
        groups.setdefault(shape, []).append(place)
    return {shape: places for shape, places in groups.items() if places}


def ask_for_columns(groups: dict[Shape, list[int]], names: list[str]) -> Ambiguity:
    named = {shape: [names[place] for place in places] for shape, places in groups.items()}
    findings = "; ".join(f"{shape.value} in {quote_some(some, 3)}" for shape, some in named.items())
    choices = {f"The {shape.value}": tuple(some) for shape, some in named.items() if shape is not Shape.OTHER}
    message = f"The columns seem to hold different things: {findings}. Choose the columns to use."
    return Ambiguity(message, "columns", choices | {"All of them": tuple(names)})


def infer_kind(groups: dict[Shape, list[int]], names: list[str], negative_price: str | None) -> str:
    """`negative_price` says where a closing price is below 0, if one is."""
    shape, places = next(iter(groups.items()))
    which = quote_some([names[place] for place in places], 3)
    offered = list(KINDS.values())
    if negative_price:
        finding = f"{negative_price}, and a negative price has no return. Export prices adjusted by ratio, or none"
        raise Ambiguity(f"{finding}; if these are not prices, choose what they are.", "kind", _kinds(offered[:0:-1]))
    if len(groups) > 1:
        finding = "; ".join(f"{quote(names[some[0]])} looks like {shape.value}" for shape, some in groups.items())
    elif shape in (Shape.PRICES, Shape.RETURNS):
        return "prices" if shape is Shape.PRICES else "returns"
    elif shape is Shape.CUMULATIVE:
        finding = f"The values of {which} build on each other from near or below 0, as cumulative returns do"
        offered.reverse()
    elif shape is Shape.GROWTH:
        finding = f"The values of {which} scatter around 1. They may be returns written as 1 + r, or a pegged price"
        offered = ["returns", "prices"]
    else:
        finding = f"The values of {which} are never negative, but jump too much for prices"
    raise Ambiguity(f"{finding}. Choose what the numbers are.", "kind", _kinds(offered))


def infer_percent(
    profiles: list[Profile], names: list[str], is_cumulative: bool, periods_per_year: float, header_says: bool
) -> bool:
    """By which reading gives a believable volatility. One return of 100 % or more does not sway it."""
    sizes = [found.step if is_cumulative else found.size for found in profiles]
    if not any(sizes):
        return header_says
    size = float(np.median([size for size in sizes if size]))
    volatility = 1.5 * size * math.sqrt(periods_per_year)
    worst = min(range(len(profiles)), key=lambda place: profiles[place].lowest)
    is_ruinous = profiles[worst].lowest < -1
    is_huge = volatility > _PERCENT_UP_TO or (profiles[worst].lowest < -100 and volatility > _PERCENT_FROM)
    if is_huge and not header_says:
        raise Ambiguity(
            f"The values of {quote(names[worst])} are large even for percent, and look like amounts of money or basis "
            "points. Save them as returns or as the account's value, or confirm that they are percent.",
            "percent",
            {"They are percent": True},
        )
    if (volatility >= _PERCENT_FROM and size > 0.002) or ((header_says or is_ruinous) and volatility > 0.75):
        return True
    if volatility <= _FRACTIONS_UP_TO and not (header_says or is_ruinous):
        return False
    if is_ruinous:
        finding = f"{quote(names[worst])} falls to {profiles[worst].lowest:g}, over 100 % lost if these are fractions"
    else:
        finding = f"{quote(names[0])} typically moves by {size:.2g}, which may mean {size:.2g} % or {100 * size:.2g} %"
    choices = {"Fractions: 0.01 is 1 %": False, "Percent: 1 is 1 %": True}
    raise Ambiguity(f"Column {finding}. Choose the unit.", "percent", choices)


def _kinds(offered: list[str]) -> dict[str, str]:
    labels = {kind: label for label, kind in KINDS.items()}
    return {labels[kind]: kind for kind in offered}


def _typical(values: Floats) -> float:
    """The median magnitude of those that are not 0."""
    sizes = np.abs(values[:: len(values) // 300 + 1])
    if np.count_nonzero(sizes) < len(sizes) / 2:
        sizes = np.abs(values[values != 0])
    sizes.sort()
    return float(sizes[-(np.count_nonzero(sizes) + 1) // 2]) if len(sizes) else 0.0
