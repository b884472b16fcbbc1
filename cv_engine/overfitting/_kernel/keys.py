"""A reusable float32 table of sort keys, halves by strategies, laid out for the processor's cache."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cv_engine._core.checks import Bools, Floats, Ints

Keys = NDArray[np.float32]
Margin = Callable[[Keys], Keys]

BYTE_COUNTS_TO = 255
MULTIPLICATIONS_IN_A_TILE = 1 << 18
"""BLAS runs larger matrix products on threads that would compete with ours."""

_KEYS_IN_A_BATCH = 1 << 19
"""Few enough to stay in cache, and enough that threads seldom wait for the interpreter."""
_MOST_PAIRS_IN_A_BATCH = 2048
_WIDEST_TILE, _DEEPEST_TILE = 256, 64
_CACHE_LINE_BYTES = 64
_KEYS_IN_A_LINE = 16
_PADDING_SUM = -1e15
"""Columns that are added to fill a tile get this sum, and so lose every comparison."""
_NO_ROWS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class _Tiling:
    """How a batch is cut up. Each tile is one matrix product, of `depth` halves by `width` strategies."""

    depth: int
    width: int
    tiles_across: int
    n_pairs: int

    @classmethod
    def of(cls, n_blocks: int, n_strategies: int, pairs_to_do: int) -> "_Tiling":
        tiles_across = math.ceil(n_strategies / _WIDEST_TILE)
        width = n_strategies
        if n_strategies > BYTE_COUNTS_TO:
            width = math.ceil(n_strategies / tiles_across / _KEYS_IN_A_LINE) * _KEYS_IN_A_LINE

        # The pairs are shared evenly among as few batches as will hold them.
        pairs_that_fit = _KEYS_IN_A_BATCH // (2 * tiles_across * width)
        n_batches = math.ceil(pairs_to_do / max(1, min(pairs_that_fit, _MOST_PAIRS_IN_A_BATCH)))
        pairs_wanted = math.ceil(pairs_to_do / n_batches)

        depth = max(1, min(MULTIPLICATIONS_IN_A_TILE // (n_blocks * width), pairs_wanted, _DEEPEST_TILE))
        if depth > _KEYS_IN_A_LINE:
            depth -= depth % _KEYS_IN_A_LINE
        # A batch is a whole number of tiles deep, and never holds more pairs than there are.
        tiles_down = min(math.ceil(pairs_wanted / depth), pairs_to_do // depth)
        return cls(depth, width, tiles_across, tiles_down * depth)

    @property
    def shape(self) -> tuple[int, int]:
        """A row for each half and each mirror; a column for each strategy, and any padding."""
        return 2 * self.n_pairs, self.tiles_across * self.width

    def tiles(self, table: Keys, width: int) -> Keys:
        """A view of the table as tiles down, tiles across, and the rows and columns of one tile."""
        return table.reshape(len(table) // self.depth, self.depth, -1, width).swapaxes(1, 2)

    def factor_tiles(self, values: Floats, padding: float) -> Keys:
        """Blocks by strategies, as one contiguous matrix for each tile across."""
        padded = np.full((len(values), self.shape[1]), padding, dtype=np.float32)
        padded[:, : values.shape[1]] = values
        return padded.reshape(len(values), self.tiles_across, self.width).swapaxes(0, 1).copy()


class KeyBatch:
    """The keys of some halves and then of their mirrors. One batch is filled again and again.

    NumPy is fast only along long runs of memory. So with few strategies (a byte can count them) the halves lie side
    by side, and with many the strategies do. The tables are indexed in the same way in both cases.

    Attributes
    ----------
    n_pairs : the halves in a batch. Row `n_pairs + i` is the mirror of row i.
    weights : rows by blocks; 1 where the row holds the block.
    keys : rows by strategies.
    flags : rows by strategies; the outcome of the last comparison.
    """

    def __init__(self, sums: Floats, squares: Floats, pairs_to_do: int) -> None:
        n_blocks, n_strategies = sums.shape
        tiling = _Tiling.of(n_blocks, n_strategies, pairs_to_do)
        n_rows, n_columns = tiling.shape
        self.n_pairs = tiling.n_pairs
        self._few = n_strategies <= BYTE_COUNTS_TO
        order: Literal["C", "F"] = "F" if self._few else "C"

        self.weights = np.empty((n_rows, n_blocks), dtype=np.float32, order=order)
        self.keys, self._scratch, self.flags, self._above = _allocate(tiling.shape, order)
        self._block_sums = tiling.factor_tiles(sums, _PADDING_SUM)
        self._block_squares = tiling.factor_tiles(squares, 1)
        self._weight_tiles = tiling.tiles(self.weights, n_blocks)
        self._key_tiles = tiling.tiles(self.keys, tiling.width)
        self._scratch_tiles = tiling.tiles(self._scratch, tiling.width)

        # Where a cell lies in memory: at its row's start, plus a step for each strategy.
        self._flat_keys = self.keys.ravel("K")
        self._row_starts: Ints = np.arange(n_rows) * (1 if self._few else n_columns)
        self._strategy_step = n_rows if self._few else 1

    def fill(self, halves: Bools) -> None:
        """Set each key to sum·|sum| / squares, over the blocks of these halves and then of their mirrors."""
        if self._few:  # Transposing and casting are several times faster one after the other than in one step.
            halves = np.asfortranarray(halves)
        self.weights[: self.n_pairs], self.weights[self.n_pairs :] = halves, ~halves
        np.matmul(self._weight_tiles, self._block_sums, out=self._key_tiles)
        np.matmul(self._weight_tiles, self._block_squares, out=self._scratch_tiles)
        sums, squares = self.keys, self._scratch
        ratios = np.divide(sums, squares, out=self._scratch)
        np.multiply(np.abs(sums, out=self.keys), ratios, out=self.keys)

    def leaders(self, margin: Margin, copies: Ints) -> tuple[Ints, Ints]:
        """Each row's best strategy, and the rows where `flags` marks rivals within the margin of it.

        `copies` counts the columns that equal each strategy, itself included. Those are no rivals.
        """
        if self._few:
            top = self.keys.max(axis=1)
        else:
            best = self.keys.argmax(axis=1)
            top = self._at(best)
        np.greater_equal(self.keys, (top - margin(top))[:, np.newaxis], out=self.flags)
        if self._few:  # In this layout `argmax` is slow. The highest number that is flagged serves as well.
            numbers = np.arange(self.keys.shape[1], dtype=np.uint8)
            numbered = np.multiply(self.flags.view(np.uint8), numbers, out=self._above.view(np.uint8))
            best = numbered.max(axis=1).astype(np.intp)
        expected = copies.take(best)
        if np.count_nonzero(self.flags.ravel("K")) == expected.sum():
            return best, _NO_ROWS
        return best, np.flatnonzero(self._count(self.flags) > expected)

    def standing(self, strategies: Ints, margin: Margin, copies: Ints) -> tuple[Ints, Ints, Ints]:
        """For one strategy a row, how many are surely above it.

        Then, for the rows where it has a rival too close to call, each row and column within the margin of it.
        """
        own = self._at(strategies)
        slack = margin(own)
        above = self._count(np.greater(self.keys, (own + slack)[:, np.newaxis], out=self._above))
        not_below = self._count(np.greater_equal(self.keys, (own - slack)[:, np.newaxis], out=self.flags))
        close = np.flatnonzero(not_below - above > copies.take(strategies))
        if not len(close):
            return above, _NO_ROWS, _NO_ROWS
        within_margin = self.flags[close] ^ self._above[close]
        which, columns = np.divmod(np.flatnonzero(within_margin), self.keys.shape[1])
        return above, close[which], columns

    def _at(self, strategies: Ints) -> Keys:
        """One key from each row."""
        return np.asarray(self._flat_keys.take(self._row_starts + strategies * self._strategy_step))

    def _count(self, flags: Bools) -> Ints:
        """The flags that are set in each row, several times faster than `count_nonzero` along an axis."""
        if self._few:
            return np.asarray(np.add.reduce(flags.view(np.uint8), axis=1, dtype=np.uint8))
        # A word holds eight one-byte counters, so up to 255 words add without a carry.
        words = flags.view(np.uint64)
        counters = np.add.reduceat(words, np.arange(0, words.shape[1], BYTE_COUNTS_TO), axis=1)
        return np.asarray(np.add.reduce(counters.view(np.uint8), axis=1, dtype=np.int32))


@contextmanager
def unbuffered() -> Iterator[None]:
    """Stop NumPy copying rows into a buffer before it compares them with a threshold."""
    before = np.setbufsize(256)
    try:
        yield
    finally:
        np.setbufsize(before)


def _allocate(shape: tuple[int, int], order: Literal["C", "F"]) -> tuple[Keys, Keys, Bools, Bools]:
    """Two tables of keys and two of flags, in one piece of memory that the allocator keeps for the next call."""
    cells = math.prod(shape)
    key_bytes, flag_bytes = 2 * cells * np.dtype(np.float32).itemsize, 2 * cells
    memory = np.empty(_CACHE_LINE_BYTES + key_bytes + flag_bytes, dtype=np.uint8)
    aligned = memory[-memory.ctypes.data % _CACHE_LINE_BYTES :]
    keys = aligned[:key_bytes].view(np.float32)
    flags = aligned[key_bytes : key_bytes + flag_bytes].view(bool)
    return (
        keys[:cells].reshape(shape, order=order),
        keys[cells:].reshape(shape, order=order),
        flags[:cells].reshape(shape, order=order),
        flags[cells:].reshape(shape, order=order),
    )
