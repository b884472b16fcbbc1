"""Whether good and bad stretches cluster in time. If they do, flipping the signs of short blocks is no fair test."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from cv_engine._core.checks import Floats, Ints

_SHUFFLES = 399
_ROUNDING = 1e-11
_FADING_PER_HISTORY = 32
"""Two stretches count half as much for each such part of the history that lies between them."""
_REACH = 4
"""They are compared until that weight has halved this many times."""


def stretch_sums(values: Floats, n_stretches: int) -> tuple[Floats, Ints]:
    """Stretches by columns of the summed returns, and each stretch's length. The lengths differ by one at most."""
    edges = np.arange(n_stretches + 1) * len(values) // n_stretches
    sums = [np.einsum("ij->j", values[start:stop]) for start, stop in pairwise(edges.tolist())]
    return np.array(sums), np.diff(edges)


def memory_p_value(sums: Floats, lengths: Ints) -> float:
    """A permutation test of whether nearby stretches have similar means, pooled over the columns.

    Each column's own mean is taken out first: lasting skill is not memory. Neighbours count most, but alone they
    would miss a slow, faint drift. The shuffles are fixed, so the result depends on nothing but the returns.
    """
    means = sums / lengths[:, np.newaxis]
    apart = means - means.mean(axis=0)
    size = np.linalg.norm(apart, axis=0)
    varies = size > _ROUNDING * np.abs(means[0])
    apart = apart[:, varies] / size[varies]
    likeness = np.einsum("im,jm->ij", apart, apart)
    cells, weights = _nearby_pairs(len(means))
    nearby = np.einsum("ij,j->i", likeness.take(cells), weights)
    return float(np.mean(nearby >= nearby[0] - 1e-9))


@lru_cache(maxsize=4)
def _nearby_pairs(n_stretches: int) -> tuple[Ints, Floats]:
    """For the true order and each shuffle, the cells of the likeness table that are near in time; and their weights."""
    orders = np.tile(np.arange(n_stretches), (_SHUFFLES + 1, 1))
    orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
    earlier, later = np.triu_indices(n_stretches, 1)
    halvings = (later - earlier) / max(1, n_stretches / _FADING_PER_HISTORY)
    near = halvings <= _REACH
    cells = orders[:, earlier[near]] * n_stretches + orders[:, later[near]]
    return np.ascontiguousarray(cells), 0.5 ** halvings[near]
