"""Fewer points for the browser, with the peaks and troughs kept."""

import numpy as np

from cv_engine._core.checks import Floats, Ints


def thin(curve: Floats, n_points: int) -> Ints:
    """Ascending positions: both ends, and the lowest and highest point of each of `n_points / 2` stretches."""
    if len(curve) <= n_points:
        return np.arange(len(curve))
    width = -(-2 * len(curve) // n_points)
    stretches = np.pad(curve, (0, -len(curve) % width), mode="edge").reshape(-1, width)
    starts = np.arange(len(stretches)) * width
    extremes = starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
    return np.unique(np.concatenate([[0, len(curve) - 1], *extremes]))


def spaced(n_items: int, most: int) -> Ints:
    """Evenly spread positions, the first and last among them."""
    return np.linspace(0, n_items - 1, min(n_items, most)).round().astype(np.intp)
