"""Choices of k items out of n, in lexicographic order, without listing those that are not wanted."""

from collections.abc import Sequence
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from cv_engine._core.checks import Bools, Ints, Seed


def subsets(n: int, k: int, numbers: ArrayLike) -> Bools:
    """One row of n flags for each of the given positions in the order.

    >>> subsets(4, 2, [0, 1, 5]).astype(int).tolist()
    [[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1]]
    """
    rest = np.array(numbers, dtype=np.int64)
    missing = np.full(len(rest), k)
    flags = np.empty((n, len(rest)), dtype=bool)
    total = comb(n, k)
    for item in range(n):
        # Subsets that take this item come before those that pass it over.
        counts = [0] + [min(comb(n - item - 1, more), total) for more in range(k)]
        taking = np.array(counts)[missing]
        flags[item] = taken = rest < taking
        rest -= taking * ~taken
        missing -= taken
    return np.ascontiguousarray(flags.T)


def subset_number(n: int, items: Sequence[int]) -> int:
    """The position in the order of the subset with these items, which are ascending.

    >>> subset_number(4, [2, 3])
    5
    """
    k = len(items)
    # A later subset agrees up to some place, and takes all its items from there on among the greater ones.
    n_later = sum(comb(n - 1 - item, k - place) for place, item in enumerate(items))
    return comb(n, k) - 1 - n_later


def sample_numbers(total: int, most: int, rng: Seed) -> Ints:
    """All numbers below `total` if there are at most `most`, else that many distinct ones, ascending."""
    if total <= most:
        return np.arange(total)
    return np.sort(np.random.default_rng(rng).choice(total, most, replace=False))
