"""Small clean tables, and short ways to read them back."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from cv_engine import Ambiguity, read_table

DAYS = pd.bdate_range("2023-01-02", periods=80, name="date")
RETURNS = pd.DataFrame(np.random.default_rng(1).normal(0, 0.01, (80, 3)), DAYS, ["ash", "birch", "cedar"]).round(5)
PRICES = ((1 + RETURNS).cumprod() * [990, 45, 2300]).round(2)
PRICE_RETURNS = PRICES.pct_change().iloc[1:]
BARS = pd.DataFrame(
    {
        "open": PRICES["ash"].shift(fill_value=990) + 0.25,
        "high": PRICES["ash"] + 40,
        "low": PRICES["ash"] - 40,
        "close": PRICES["ash"],
        "volume": np.random.default_rng(2).integers(10**4, 10**6, 80),
    }
).round(2)


def read(content, **options):
    """Text, bytes, or a pandas table as `to_csv` writes it."""
    if isinstance(content, pd.DataFrame | pd.Series):
        content = content.to_csv()
    return read_table(BytesIO(content.encode() if isinstance(content, str) else content), **options)


def asked(content, option, **options):
    with pytest.raises(Ambiguity) as caught:
        read(content, **options)
    assert caught.value.option == option, caught.value
    return caught.value


def assert_returns(table, expected, *, dated=True):
    expected = pd.DataFrame(expected)
    assert table.returns.shape == expected.shape
    np.testing.assert_allclose(table.returns, expected, rtol=0, atol=1e-12)
    assert list(table.returns.index) == list(expected.index if dated else range(len(expected)))


def noted(table, words):
    return any(words in note for note in table.notes)


def with_line(text, number, line):
    """The text with a line inserted so that it has this number."""
    lines = text.splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]]) + "\n"
