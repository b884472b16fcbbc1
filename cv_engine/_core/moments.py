"""Each block's mean and spread, from which any union of blocks is scored without reading the returns again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from cv_engine._core.checks import Bools, Floats, Ints
from cv_engine._core.errors import InputError
from cv_engine._core.threads import share_out

Metric = Literal["sharpe", "mean", "sortino"]
METRICS: tuple[Metric, ...] = ("sharpe", "mean", "sortino")

NO_LOSS = 1e15
"""The Sortino ratio of returns that vary and never lose: above every other, and finite."""
_TIE = 2e-14
"""Scores that differ by less than this share of their size differ by rounding."""
_VALUES_IN_A_TILE = 1 << 17
_VALUES_PER_THREAD = 1 << 20


@dataclass(frozen=True, eq=False)
class Moments:
    """Blocks by strategies. `spread` sums squares about the block's mean; `losses` and `gains` about zero."""

    count: Floats
    mean: Floats
    spread: Floats
    losses: Floats
    gains: Floats

    @classmethod
    def of(cls, values: Floats, edges: Sequence[int], *, offset: float = 0.0, downside: bool = False) -> "Moments":
        """Moments of `values - offset` between the edges. `losses` and `gains` are 0 unless `downside`."""
        count = np.diff(edges).astype(np.float64)
        blocks = [values[start:stop] for start, stop in pairwise(edges)]
        totals, squares, losses, gains = np.zeros((4, len(blocks), values.shape[1]))

        def measure(first: int, after: int) -> None:
            for block in range(first, after):
                totals[block], squares[block] = _sums(blocks[block])
                for tile in _tiles(blocks[block]) if downside else ():
                    for sums, side in (losses, np.minimum), (gains, np.maximum):
                        part = side(tile - offset, 0)
                        sums[block] += np.einsum("ij,ij->j", part, part)

        share_out(measure, len(blocks), least=len(blocks) * _VALUES_PER_THREAD // values.size)
        if np.isinf(squares).any():
            raise InputError("The returns are too large to square. Give them as fractions, such as 0.01 for 1 %.")
        mean = totals / count[:, np.newaxis]
        spread = squares - totals * mean
        mean -= offset

        # Where the mean dwarfs the variation, that spread is mostly rounding. Measured again from its first
        # value, a constant block has a spread of exactly 0, and a tiny variance is not lost.
        steady = spread < squares / 2
        for block in np.flatnonzero(steady.any(axis=1)):
            rows, columns = blocks[block], np.flatnonzero(steady[block])
            origin = rows[0, columns]
            total, square = np.sum([_sums(tile[:, columns] - origin) for tile in _tiles(rows)], axis=0)
            mean[block, columns] = origin - offset + total / len(rows)
            spread[block, columns] = np.maximum(square - total**2 / len(rows), 0)
        return cls(count, mean, spread, losses, gains)

    def varying(self) -> Bools:
        """Which strategies ever vary."""
        return np.asarray(self.spread.any(axis=0) | (self.mean != self.mean[0]).any(axis=0))

    def only(self, columns: Bools) -> "Moments":
        """The same blocks, for these strategies alone."""
        return Moments(self.count, *(part[:, columns] for part in (self.mean, self.spread, self.losses, self.gains)))

    def originals(self) -> Ints:
        """For each strategy, the first that has the same moments in every block. Mostly that is itself."""
        columns = np.arange(self.mean.shape[1])
        fingerprints = np.einsum("ij,i->j", self.mean, np.sqrt(np.arange(2, len(self.mean) + 2)))
        _, first, group = np.unique(fingerprints, return_index=True, return_inverse=True)
        if len(first) == len(columns):
            return columns
        alike = first[group]
        same = [(part == part[:, alike]).all(axis=0) for part in (self.mean, self.spread, self.losses)]
        return np.where(np.all(same, axis=0), alike, columns)

    def score(self, blocks: Ints, columns: Ints, metric: Metric = "sharpe") -> Floats:
        """The per-period score of the blocks listed along the first axis. Other axes broadcast with `columns`."""
        cells = blocks * self.mean.shape[1] + columns
        count, apart = self.count.take(blocks), self.mean.take(cells)
        n = count.sum(axis=0)
        # Measured from the first block's mean, blocks of one constant value are exactly 0 apart.
        origin = apart[0].copy()
        apart -= origin
        shift = np.einsum("i...,i...->...", count, apart) / n
        mean = origin + shift
        if metric == "mean":
            return np.asarray(mean)
        apart -= shift
        spread = self.spread.take(cells).sum(axis=0) + np.einsum("i...,i...,i...->...", count, apart, apart)
        risk = spread / np.maximum(n - 1, 1) if metric == "sharpe" else self.losses.take(cells).sum(axis=0) / n
        ratio = np.divide(mean, np.sqrt(risk), out=np.full(mean.shape, NO_LOSS), where=risk > 0)
        return np.asarray(np.where(spread > 0, ratio, 0.0))

    def tie_margin(self, scores: Floats, metric: Metric = "sharpe") -> Floats:
        """Scores this close differ by rounding alone, as those of one strategy at two leverages do."""
        unit = np.sqrt(np.median(self.spread.max(axis=0)) / self.count[0]) if metric == "mean" else 1.0
        return np.asarray(_TIE * (unit + np.abs(scores)))


def block_numbers(members: Bools) -> Ints:
    """Rows of flags, equally many set in each, as the block lists that `Moments.score` takes."""
    cells = np.flatnonzero(members).reshape(len(members), -1).T
    row_starts = np.arange(len(members)) * members.shape[1]
    return np.asarray(np.subtract(cells, row_starts, order="C"))


def _sums(rows: Floats) -> tuple[Floats, Floats]:
    """Each column's sum and sum of squares. Unlike BLAS, `einsum` gives equal columns equal bits."""
    return np.einsum("ij->j", rows), np.einsum("ij,ij->j", rows, rows)


def _tiles(rows: Floats) -> Iterator[Floats]:
    """The rows a few at a time, so that temporary arrays stay small."""
    step = max(64, _VALUES_IN_A_TILE // rows.shape[1])
    return (rows[start : start + step] for start in range(0, len(rows), step))
