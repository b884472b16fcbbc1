"""The window that series share, against trying every set of them."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from cv_engine import common_window
from tests.reading.samples import PRICES, RETURNS, read


def test_a_full_table_is_returned_as_it_is():
    window = common_window(RETURNS, "returns")
    assert window.returns is RETURNS
    assert window.left_out == window.notes == ()


def test_one_short_series_does_not_shrink_the_others():
    window = common_window(RETURNS.assign(new=RETURNS["ash"][70:], late=RETURNS["ash"][2:]), "returns")
    assert (window.returns.shape, window.left_out) == ((78, 4), ("new",))
    assert "2023-01-04 to 2023-04-21" in window.notes[0]
    assert "“new”" in window.notes[-1]


def test_a_sparse_series_does_not_thin_the_others():
    assert common_window(RETURNS.assign(weekly=RETURNS["ash"][::5]), "returns").left_out == ("weekly",)


@pytest.mark.parametrize("seed", range(20))
def test_against_every_set_of_series(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(30, 6)))
    for column, (start, end) in enumerate(np.sort(rng.integers(0, 30, (6, 2)))):
        frame.iloc[:start, column] = frame.iloc[end + 1 :, column] = np.nan
    best = max(frame[list(some)].dropna().size for size in range(1, 7) for some in combinations(range(6), size))
    assert common_window(frame, "returns").returns.size == best


@pytest.mark.parametrize("seed", range(20))
def test_prices_give_the_returns_between_their_shared_dates(seed):
    rng = np.random.default_rng(seed)
    prices = PRICES.mask(rng.random(PRICES.shape) < 0.05)
    prices.iloc[:6] = PRICES.iloc[:6].mask(np.arange(6)[:, None] < [*rng.integers(0, 4, 2), 0])
    prices.iloc[3, 0] = prices.iloc[3, 0] if prices.iloc[:2, 0].isna().any() else np.nan
    window = common_window(read(prices).returns, "prices").returns
    expected = prices.dropna().pct_change()[1:]
    assert len(window) >= len(expected) - 1
    np.testing.assert_allclose(window, expected[-len(window) :], atol=1e-12)


@pytest.mark.parametrize("kind", ["prices", "returns"])
def test_one_series_drops_its_gaps(kind):
    gappy = RETURNS[["ash"]].mask(RETURNS[["ash"]] > 0.01)
    pd.testing.assert_frame_equal(common_window(gappy, kind).returns, gappy.dropna(), check_freq=False)


def test_nothing_to_share():
    with pytest.raises(ValueError, match="No series"):
        common_window(RETURNS * np.nan, "returns")
