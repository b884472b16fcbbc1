"""The capital that profits in money were earned on, and what was paid in or out later."""

import math
import re

import numpy as np

from cv_engine._core.checks import Floats, Ints
from cv_engine._core.wording import quote
from cv_engine.reading.ambiguity import Ambiguity
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.spelling import number, tidy
from cv_engine.reading.cells.vocabulary import read_name
from cv_engine.reading.meaning.candidates import Candidate
from cv_engine.reading.meaning.trades import deposit_rows

_LABELLED_AMOUNT = re.compile(r"(\D+)(\d(?:[\d.,']| (?=\d{3}))*)")
_WORST_FIT = 0.02
_EXPLAINED = 0.75
"""Cash flows are real if, without them, the account changes by at most this share as much on their dates."""


def find_capital(money: Candidate, candidates: list[Candidate], numbers: NumberReader) -> float:
    """From a column, a title or a deposit that states it, or from one running profit in money and in percent."""
    amounts = [
        each.shape.first
        for each in candidates
        if (each.name.says("capital") or each.name.words == ("capital",)) and not each.shape.step
    ]
    for label, amount in _LABELLED_AMOUNT.findall("\n".join(numbers.grid.titles)):
        if read_name(label).says("capital"):
            amounts += [number(tidy(amount.rstrip(".,")), mark) or 0 for mark in (numbers.decimal or ".,")]
    amounts += numbers.read(money.column)[deposit_rows(numbers.grid)][:1].tolist()
    total = next((each.values for each in candidates if each.unit == "cumulative_money"), np.nancumsum(money.values))
    for each in candidates:
        if each.unit == "cumulative" and each.name.says("cumulative"):
            amounts.append(_whole_of(total, each.values / (100 if each.says_percent else 1)))
    if capital := next((amount for amount in amounts if amount > 0), None):
        return float(capital)
    # The amounts on offer are round, and dwarf any one value in the column.
    least = 10 ** max(3, math.ceil(math.log10(1 + np.fmax.reduce(np.abs(money.values), initial=0))))
    raise Ambiguity(
        f"{quote(money.column.name)} holds profits in money, and the file does not say on what capital. "
        "Give the starting capital.",
        "capital",
        {f"{least * times:,}": float(least * times) for times in (10, 100, 1000, 1)},
    )


def without_cash_flows(
    account: Floats, order: Ints, candidates: list[Candidate], numbers: NumberReader, notes: list[str]
) -> Floats:
    """The account's values as they would be had nothing been paid in or out. `order` puts its rows oldest first."""
    columns = [each.column for each in candidates if each.name.ending == "cash flow" and each.role == "ignored"]
    if not columns or not len(known := order[account[order] > 0]):
        return account
    changes = gains = np.diff(account[known])
    for column in columns:
        stated = np.nan_to_num(numbers.peek(column, known))
        # A withdrawal may lack its minus sign, and the column may be a running total.
        ways = [sign * flows for flows in (stated[1:], np.diff(stated)) for sign in (1, -1)]
        flows = min(ways, key=lambda flows: float(np.abs(gains - flows).sum()))
        if np.abs(gains - flows)[flows != 0].sum() < _EXPLAINED * np.abs(gains)[flows != 0].sum():
            gains = gains - flows
            notes.append(f"The amounts in {quote(column.name)} are paid in or out, and are no gains or losses.")
    if gains is changes:
        return account
    adjusted = account.copy()
    adjusted[known[1:]] = account[known[0]] * np.cumprod(1 + gains / account[known[:-1]])
    return adjusted


def _whole_of(parts: Floats, shares: Floats) -> float:
    """The roundest amount of which the parts are these shares, which are themselves rounded. It is 0 if none is."""
    known = ~np.isnan(parts + shares)
    parts, shares = parts[known], shares[known]
    if not shares.any() or not (fitted := float(parts @ shares / (shares @ shares))):
        return 0.0

    def error(whole: float) -> float:
        return float(np.abs(parts / whole - shares).max())

    if error(fitted) > _WORST_FIT * np.abs(shares).max():
        return 0.0
    rounded = (float(f"{fitted:.{digits}g}") for digits in range(1, 10))
    return next((whole for whole in rounded if error(whole) <= 2 * error(fitted) + 1e-12), fitted)
