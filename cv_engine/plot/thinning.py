"""Fewer points for the browser, with the peaks and troughs kept."""

import math

import numpy as np

from cv_engine._core.checks import Floats, Ints


def thin(curve: Floats, n_points: int) -> Ints:
    """Ascending positions: both ends, and the lowest and highest point of each of `n_points / 2` stretches."""
    if len(curve) <= n_points:
        return np.arange(len(curve))
    width = math.ceil(2 * len(curve) / n_points)
    filler = np.full(-len(curve) % width, curve[-1])
    stretches = np.concatenate([curve, filler]).reshape(-1, width)
    starts = np.arange(len(stretches)) * width
    lowest, highest = starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
    return np.unique(np.concatenate([[0, len(curve) - 1], lowest, highest]))


def spaced(n_items: int, most: int) -> Ints:
    """Evenly spread positions, the first and last among them."""
    return np.linspace(0, n_items - 1, min(n_items, most)).round().astype(np.intp)
