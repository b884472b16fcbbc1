"""A reusable float32 table of sort keys, halves by strategies, laid out for the processor's cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cv_engine._core.checks import Bools, Floats, Ints

Keys = NDArray[np.float32]
Margin = Callable[[Keys], Keys]

_BATCH = 1 << 19
"""Keys in a batch: few enough to stay in cache, enough that threads seldom wait for the interpreter."""
_PRODUCT = 1 << 18
"""Multiplications in one matrix product: BLAS runs larger ones on threads that would compete with ours."""
_NO_ROWS = np.empty(0, dtype=np.intp)


class KeyBatch:
    """NumPy is fast only along long runs of memory. So with few strategies (a byte can count them) the
    halves lie side by side, and with many the strategies do. `keys` and `flags` look the same either way.
    """

    def __init__(self, sums: Floats, squares: Floats, n_pairs: int) -> None:
        n_blocks, n_strategies = sums.shape
        self.few = n_strategies < 256
        # The products run tile by tile, each of `depth` halves by `across` strategies.
        n_tiles = -(-n_strategies // 256)
        across = n_strategies if self.few else -(-n_strategies // (16 * n_tiles)) * 16
        width = n_tiles * across
        most = max(1, min(_BATCH // (2 * width), 2048))
        even = -(-n_pairs // -(-n_pairs // most))
        depth = max(1, min(_PRODUCT // (n_blocks * across), even, 64))
        depth = depth // 16 * 16 or depth
        self.n_pairs = min(-(-even // depth), n_pairs // depth) * depth
        rows = 2 * self.n_pairs

        # Columns added for alignment lose every comparison.
        factors = np.empty((2, n_blocks, width), dtype=np.float32)
        factors[0], factors[1] = -1e15, 1
        factors[0, :, :n_strategies], factors[1, :, :n_strategies] = sums, squares
        self._factors = factors.reshape(2, n_blocks, n_tiles, across).swapaxes(1, 2).copy()
        # One allocation, starting on a cache line: the allocator keeps it for the next call.
        room = np.empty(10 * rows * width + 64, dtype=np.uint8)
        room = room[-room.ctypes.data % 64 :][: len(room) - 64]
        order: Literal["C", "F"] = "F" if self.few else "C"
        self.keys, self._scratch, self.flags, self._above = (
            part.reshape((rows, width), order=order)
            for kind in (room[: 8 * rows * width].view(np.float32), room[8 * rows * width :].view(bool))
            for part in kind.reshape(2, -1)
        )
        self.weights = np.empty((rows, n_blocks), dtype=np.float32, order=order)
        self._tiles = [
            table.reshape(rows // depth, depth, -1, size).swapaxes(1, 2)
            for table, size in ((self.weights, n_blocks), (self.keys, across), (self._scratch, across))
        ]
        self._flat = self.keys.ravel("K")
        self._stride = rows if self.few else 1
        self._row_starts: Ints = np.arange(rows) * (1 if self.few else width)

    @contextmanager
    def unbuffered(self) -> Iterator[None]:
        """Stop NumPy copying rows into a buffer before it compares them with a threshold."""
        before = np.setbufsize(256)
        try:
            yield
        finally:
            np.setbufsize(before)

    def fill(self, halves: Bools, mirrors: Bools) -> None:
        if self.few:  # Transposing and casting are several times faster one after the other than in one step.
            halves, mirrors = np.asfortranarray(halves), np.asfortranarray(mirrors)
        self.weights[: self.n_pairs], self.weights[self.n_pairs :] = halves, mirrors
        weights, sums, squares = self._tiles
        np.matmul(weights, self._factors[0], out=sums)
        np.matmul(weights, self._factors[1], out=squares)
        np.divide(self.keys, self._scratch, out=self._scratch)
        np.multiply(np.abs(self.keys, out=self.keys), self._scratch, out=self.keys)

    def leaders(self, margin: Margin) -> tuple[Ints, Ints]:
        """Each row's best strategy, and the rows where `flags` marks others within the margin of it."""
        if self.few:
            top = self.keys.max(axis=1)
        else:
            best = self.keys.argmax(axis=1)
            top = self._at(best)
        np.greater_equal(self.keys, (top - margin(top))[:, np.newaxis], out=self.flags)
        if self.few:
            numbers = np.arange(self.keys.shape[1], dtype=np.uint8)
            numbered = np.multiply(self.flags.view(np.uint8), numbers, out=self._above.view(np.uint8))
            best = numbered.max(axis=1).astype(np.intp)
        alone = np.count_nonzero(self.flags.ravel("K")) == len(best)
        return best, _NO_ROWS if alone else np.flatnonzero(self._count(self.flags) > 1)

    def standing(self, strategies: Ints, margin: Margin) -> tuple[Ints, Ints, Ints]:
        """For one strategy a row: how many are surely above it, then the (row, rival) pairs too close to call."""
        own = self._at(strategies)
        slack = margin(own)
        above = self._count(np.greater(self.keys, (own + slack)[:, np.newaxis], out=self._above))
        not_below = self._count(np.greater_equal(self.keys, (own - slack)[:, np.newaxis], out=self.flags))
        close = np.flatnonzero(not_below - above > 1)
        if not len(close):
            return above, _NO_ROWS, _NO_ROWS
        which, rivals = np.divmod(np.flatnonzero(self.flags[close] ^ self._above[close]), self.keys.shape[1])
        other = rivals != strategies[close[which]]
        return above, close[which[other]], rivals[other]

    def _at(self, strategies: Ints) -> Keys:
        return np.asarray(self._flat.take(self._row_starts + strategies * self._stride))

    def _count(self, flags: Bools) -> Ints:
        """Set flags in each row, several times faster than `count_nonzero` along an axis."""
        if self.few:
            return np.asarray(np.add.reduce(flags.view(np.uint8), axis=1, dtype=np.uint8))
        # A word holds eight one-byte counters, so up to 255 words add without a carry.
        words = flags.view(np.uint64)
        lanes = np.add.reduceat(words, np.arange(0, words.shape[1], 255), axis=1)
        return np.asarray(np.add.reduce(lanes.view(np.uint8), axis=1, dtype=np.int32))
