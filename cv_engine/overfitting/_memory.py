"""Whether good and bad stretches cluster in time. If they do, flipping the signs of short blocks is no fair test."""

from functools import lru_cache

import numpy as np

from cv_engine._core.checks import Floats, Ints
from cv_engine._core.moments import Moments

_SHUFFLES = 499
_FADING_PER_HISTORY = 32
"""Two stretches count half as much for each such part of the history that lies between them."""
_REACH = 6
"""They are compared until that weight has halved this many times."""


def stretch_means(values: Floats, n_stretches: int) -> tuple[Floats, Floats]:
    """Stretches by columns of the mean return, for the columns that vary, and each stretch's length."""
    edges = [len(values) * stretch // n_stretches for stretch in range(n_stretches + 1)]
    moments = Moments.of(values, edges)
    return moments.mean[:, moments.varying()], moments.count


def memory_p_value(means: Floats) -> float:
    """A permutation test of whether nearby stretches have similar means, pooled over the columns.

    Each column's own mean is taken out first: lasting skill is not memory. Neighbours count most, but alone they
    would miss a slow, faint drift. The shuffles are fixed, so the result depends on nothing but the returns.
    """
    apart = means - means.mean(axis=0)
    size = np.sqrt((apart**2).sum(axis=0))
    apart = np.divide(apart, size, out=np.zeros_like(apart), where=size > 0)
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
    return orders[:, earlier[near]] * n_stretches + orders[:, later[near]], 0.5 ** halvings[near]
