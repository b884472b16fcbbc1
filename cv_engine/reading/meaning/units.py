"""What each column's numbers are: a value, returns, a running total or money, and on which scale."""

import math
from collections import Counter
from statistics import median

from cv_engine._core.wording import quote, quote_some
from cv_engine.reading.ambiguity import Ambiguity, ask
from cv_engine.reading.meaning.candidates import Candidate, Shape
from cv_engine.reading.options import UNITS, Answers

_FRACTIONS_UP_TO, _PERCENT_FROM, _PERCENT_UP_TO = 1.1, 3.5, 130.0
"""Yearly volatility if the values were fractions. Between the first two, 200 % and 2 % are both believable."""
_HINTED_PERCENT_FROM = 0.75
"""The same, where the header says percent or a loss exceeds 1."""
_BELIEVABLE_GAIN, _BELIEVABLE_STEADY_GAIN = 1.5, 0.5
"""The most that fractions earn in a year without a question, and the same if they hardly ever lose."""
_SMALLEST_PERCENT = 0.002
_SMALLEST_MONEY = _SMALLEST_CONSTANT_VALUE = 0.05
_LARGEST_FRACTION = 0.2
_FAR_FROM_ZERO = 4
"""A value starts at least this many typical steps above 0. A running total does not."""
_CALM = 0.05
"""A step below this share of the size is a value's, even if the name says returns."""
_ALIKE, _UNLIKE = 5, 25
"""Series within the first factor of each other's size share a unit. Beyond the second, they may not."""

_OF_KIND = {"prices": "value", "returns": "return"}
_IN_PERCENT = {
    "return": "percent",
    "log": "log_percent",
    "cumulative": "cumulative_percent",
    "summed": "summed_percent",
}
_OTHER_THAN = {
    "value": ("cumulative_money", "cumulative"),
    "return": ("money", "basis_points", "return"),
    "factor": ("factor", "value"),
    "cumulative": ("cumulative", "summed", "cumulative_money"),
    "money": ("return", "money"),
    "cumulative_money": ("summed", "cumulative", "cumulative_money"),
    None: ("return", "value"),
}
"""For a guess that is in doubt, the likeliest answers."""
_MONEY_ABOVE = 20
"""A running total with larger steps than this is more likely money than percent."""


def guess_unit(candidate: Candidate) -> tuple[str | None, str]:
    """A column's unit by its own name and values, with percent left open, and any reason to doubt it."""
    shape, says = candidate.shape, candidate.name.says
    says_returns = candidate.says_percent or says("return", "basis points")
    says_returns |= says("profit") and says("ratio")
    is_money = (says("profit") and not says_returns) or (candidate.has_currency and not candidate.says_percent)
    is_total = _builds_up(shape) or says("cumulative")
    starts_high = shape.first > _FAR_FROM_ZERO * shape.step
    if not shape.step and not says("profit"):
        return "value" if shape.size >= _SMALLEST_CONSTANT_VALUE and not says_returns else "return", ""
    if is_money and (says("profit") or not (starts_high or shape.lowest > 0)):
        doubt = "are named as money, but are as small as returns" if shape.size < _SMALLEST_MONEY else ""
        return "cumulative_money" if is_total else "money", doubt
    if _scatters_around_one(shape) and not (candidate.says_percent or says("account", "fund unit")):
        return "factor", "scatter around 1, like returns written as 1 + r or a pegged price"
    if shape.lowest < 0 and starts_high and not says_returns and (is_total or shape.step < _CALM * shape.size):
        is_account = says("account", "balance", "strategy")
        return "value", "" if is_account else f"fall to {shape.lowest:g}, and a negative price has no return"
    # A curve of growth is often called a return.
    is_curve = starts_high and shape.step < _CALM * shape.size and shape.size > _LARGEST_FRACTION
    if shape.lowest >= 0 and not candidate.says_percent and is_curve and (is_total or not says_returns):
        return "value", ""
    grows_from_zero = not starts_high and shape.first < shape.size / 2
    if is_total and (shape.lowest < 0 or grows_from_zero or (says_returns and shape.size > _LARGEST_FRACTION)):
        return "cumulative", "build on each other, as cumulative returns do"
    if shape.lowest < 0 or says_returns:
        return "return", ""
    if is_total or (shape.step < shape.size / _FAR_FROM_ZERO and (shape.count < 20 or shape.roughness < 0.5)):
        return "value", ""
    if shape.size < _LARGEST_FRACTION:
        return "return", ""
    if shape.count < 10 or says("account"):
        return "value", ""
    return None, "are never negative, but jump too much for prices"


def share_units(series: list[Candidate], benchmarks: list[Candidate]) -> None:
    """Give the usual unit to those that could pass for it: a cash rate among returns, a steady gain among totals."""
    moving = [each for each in series if each.shape.step] or series
    usual = Counter(each.unit for each in sorted(moving, key=lambda each: each.unit != "return")).most_common(1)[0][0]
    peers = [each for each in moving if each.unit == usual]
    size = median(each.shape.size for each in peers)
    for each in series + [each for each in benchmarks if not each.swings]:
        if each.unit == usual or usual is None:
            continue
        if usual == "value":
            could_pass = each.unit == "factor" or (each.shape.lowest > 0 and each.shape.first > size / _ALIKE)
        else:
            could_pass = each.shape.size <= size * (1 if each.shape.roughness < 0.05 and usual == "return" else _ALIKE)
        if could_pass and not (each.unit == "value" and each.name.says("account", "balance", "fund unit")):
            each.unit, each.doubt = usual, "" if usual == "value" else peers[0].doubt


def settle_units(used: list[Candidate], witnesses: list[Candidate], answers: Answers, periods_per_year: float) -> None:
    """Apply the caller's answers to the columns in use, find their scale, and ask about what is still in doubt.

    `witnesses` are the series that the caller passed over, which still show the scale.
    """
    main_units = {each.unit for each in used if each.role != "benchmark"}
    for each in used:
        is_apart = each.role == "benchmark" and each.unit not in main_units
        if each.column.name in answers.units:
            each.unit, each.doubt = answers.units[each.column.name], ""
        elif is_apart:  # A benchmark's running total is compounded: that is how an index grows.
            each.doubt = "" if each.unit == "cumulative" else each.doubt
        elif answers.kind:
            is_factor = answers.kind == "returns" and each.unit == "factor" and not answers.percent
            each.unit, each.doubt = "factor" if is_factor else _OF_KIND.get(answers.kind, answers.kind), ""
        elif answers.percent and each.unit in ("value", "factor", None):
            each.says_percent = True
            each.unit, each.doubt = guess_unit(each)
    if doubtful := [each for each in used if each.doubt]:
        first = doubtful[0]
        likeliest = _OTHER_THAN[first.unit][
            :: -1 if first.unit == "cumulative" and first.shape.step > _MONEY_ABOVE else 1
        ]
        raise _ask_for_unit([each for each in doubtful if each.unit == first.unit], used, answers, likeliest)

    unscaled = [each for each in used if each.unit in _IN_PERCENT and each.column.name not in answers.units]
    for unit in dict.fromkeys(each.unit for each in unscaled):
        group = [each for each in unscaled if each.unit == unit]
        others = [each for each in witnesses if each.unit == unit and not each.has_percent_sign]
        _settle_scale(group, others, used, answers, periods_per_year)


def _settle_scale(
    group: list[Candidate], witnesses: list[Candidate], used: list[Candidate], answers: Answers, periods_per_year: float
) -> None:
    """Fractions, percent or basis points, for columns of one unit. A percent sign in the cells always counts."""
    unit, percent = str(group[0].unit), answers.percent
    bare = [each for each in group if not each.has_percent_sign]
    if bare and percent is None:
        if unit == "return" and all(each.name.ending == "basis points" for each in bare) and _size(bare) > 1:
            for each in bare:
                each.unit = "basis_points"
            group = [each for each in group if each.has_percent_sign]
        else:
            percent = _is_percent(bare, witnesses, used, answers, periods_per_year)
    for each in group:
        scaled = "log" if unit == "return" and each.name.says("log") and each.name.says("return") else unit
        each.unit = _IN_PERCENT[scaled] if percent or each.has_percent_sign else scaled


def _is_percent(
    group: list[Candidate], witnesses: list[Candidate], used: list[Candidate], answers: Answers, periods_per_year: float
) -> bool:
    """By which reading gives a believable volatility and gain. One return of 100 % or more does not sway it."""
    size, lowest = _size(group + witnesses), min(each.shape.lowest for each in group)
    says_percent = all(each.says_percent for each in group)
    if not size:
        return says_percent
    periods_per_year /= median(each.shape.spacing for each in group)
    # The typical size of a normal variable is two thirds of its standard deviation.
    volatility = 1.5 * size * math.sqrt(periods_per_year)
    unit = str(group[0].unit)
    for each in group:
        smaller, larger = sorted((_own_size(each), size))
        if larger > max(_UNLIKE * smaller, _LARGEST_FRACTION) and (each.swings or unit != "return") and smaller:
            each.doubt = "are of quite another size than those beside them"
    if odd := [each for each in group if each.doubt]:
        is_larger = _own_size(odd[0]) > size
        alike = [each for each in odd if (_own_size(each) > size) == is_larger]
        raise _ask_for_unit(alike, used, answers, (_IN_PERCENT[unit] if is_larger else unit,))
    if not says_percent and (volatility > _PERCENT_UP_TO or (lowest < -100 and volatility > _PERCENT_FROM)):
        group[0].doubt = "are large even for percent, and look like money or basis points"
        if not answers.kind:
            raise _ask_for_unit(group, used, answers, _OTHER_THAN["return"])
    elif volatility >= _PERCENT_FROM and size > _SMALLEST_PERCENT:
        return True
    elif says_percent or (lowest < -1 and unit != "summed"):
        if volatility > _HINTED_PERCENT_FROM or _gains_too_much(group, periods_per_year):
            return True
    elif volatility <= _FRACTIONS_UP_TO and not _gains_too_much(group, periods_per_year):
        return False
    group[0].doubt = group[0].doubt or f"move by about {size:.2g}, which may mean {size:.2g} % or {100 * size:.2g} %"
    if len(group) < len(used) or answers.is_for_several:
        raise _ask_for_unit(group, used, answers, (unit, _IN_PERCENT[unit]))
    raise ask(f"The values of {quote(group[0].column.name)} {group[0].doubt}. Choose the unit.", "percent")


def _gains_too_much(group: list[Candidate], periods_per_year: float) -> bool:
    """Whether as fractions the typical series would gain more than is believable, and by more than chance."""
    if group[0].unit != "return":
        return False
    shape = sorted((each.shape for each in group), key=lambda shape: shape.mean)[len(group) // 2]
    believable = _BELIEVABLE_STEADY_GAIN if shape.mean > shape.step else _BELIEVABLE_GAIN
    return shape.mean * periods_per_year > believable and shape.mean * math.sqrt(shape.count) > 4 * shape.step


def _ask_for_unit(
    doubtful: list[Candidate], used: list[Candidate], answers: Answers, likeliest: tuple[str, ...]
) -> Ambiguity:
    """Ask by `kind` where the answer holds for all the series, and otherwise by `units`."""
    names = [each.column.name for each in doubtful]
    message = f"The values of {quote_some(names, 3)} {doubtful[0].doubt}. Choose what the numbers are."
    if len(doubtful) == len(used) and not (answers.is_for_several or answers.kind):
        kinds = {unit: kind for kind, unit in _OF_KIND.items()} | {"factor": "returns"}
        return ask(message, "kind", [kinds.get(unit, unit) for unit in likeliest])
    if likeliest[0] == "cumulative" and doubtful[0].shape.step > _LARGEST_FRACTION / 2:
        likeliest = ("cumulative_percent", "summed_percent")
    return Ambiguity(message, "units", {UNITS[unit]: dict.fromkeys(names, unit) for unit in (*likeliest, *UNITS)})


def _size(group: list[Candidate]) -> float:
    return median([size for size in map(_own_size, group) if size] or [0.0])


def _own_size(candidate: Candidate) -> float:
    """The typical size of a period's return."""
    return candidate.shape.size if candidate.unit == "return" else candidate.shape.step


def _builds_up(shape: Shape) -> bool:
    """Whether each value builds on the last. Few values are smooth by chance, but then a question does no harm."""
    return shape.count >= 6 and shape.roughness < min(0.15 + 6 / shape.count, 0.55)


def _scatters_around_one(shape: Shape) -> bool:
    is_rough = shape.count >= 10 and shape.roughness > 0.5 and shape.step < _LARGEST_FRACTION
    return is_rough and 0 < shape.lowest < 1 and abs(shape.mean - 1) < min(shape.step, 0.1)
