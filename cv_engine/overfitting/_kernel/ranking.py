"""The inner loop of CSCV: each half's winner, and that winner's rank in the other half.

Every metric orders strategies as g = (sum of returns) / √(a sum of squares) does, and so as the key g·|g|,
which needs no root. A batch of halves is thus two matrix products. They run in float32, with a bound on the
error of g; whatever lies within that bound of a winner is scored again in float64, so no rank depends on it.
"""

import numpy as np

from cv_engine._core.checks import Bools, Floats, Ints
from cv_engine._core.moments import Metric, Moments, block_numbers
from cv_engine._core.threads import share_out
from cv_engine.overfitting._kernel.keys import KeyBatch, Keys, unbuffered

_KEYS_PER_THREAD = 1 << 21
_EXACT_CELLS = 1 << 16
"""Block moments gathered at a time for scoring in float64."""
_MOST_WAITING_BATCHES, _MOST_WAITING_CALLS = 64, 4096
"""Close calls are settled many at a time, but before they take much memory."""
_ROUNDOFF = 2.0**-24
"""The relative error of one operation in float32."""
_SMALLEST_TRUSTED_SQUARES, _SMALLEST_SQUARES = 1e-15, 1e-30
_LOWEST_KEY, _HIGHEST_KEY = -1e29, 1e37
"""Above the keys of padding, and below the largest float32."""


def rank_winners(moments: Moments, halves: Bools, metric: Metric) -> tuple[Ints, Floats]:
    """Winners and ranks (1 = best), each of shape (2, pairs): with `halves` in sample, then with their mirrors."""
    ranker = _Ranker(moments, halves, metric)
    share_out(ranker.rank, len(halves), least=_KEYS_PER_THREAD // (2 * moments.mean.shape[1]))
    return ranker.winners, ranker.ranks


class _Ranker:
    def __init__(self, moments: Moments, halves: Bools, metric: Metric) -> None:
        self.moments, self.halves, self.metric = moments, halves, metric
        self.blocks_in_half = halves.shape[1] // 2
        self.rows_in_half = moments.count[0] * self.blocks_in_half
        self.winners = np.empty((2, len(halves)), dtype=np.intp)
        self.ranks = np.empty((2, len(halves)))
        # A sweep often repeats a column. Its copies always tie, which needs no second look.
        self.original = moments.originals()
        self.copies = np.bincount(self.original)[self.original]

        sums = moments.mean * moments.count[0]
        self.largest_sum = float(np.abs(sums).max()) or 1.0
        if metric == "mean":
            squares = np.full_like(sums, self.largest_sum**2 / self.blocks_in_half)
        else:
            squares = moments.losses if metric == "sortino" else moments.spread + sums * moments.mean
        scale = squares.max(axis=0)
        scale[scale == 0] = 1
        sums, squares = sums / np.sqrt(scale), squares / scale

        largest_g = self._largest_g(sums, squares)
        awkward = self._beyond_float32(sums, squares, largest_g)
        self.awkward = np.flatnonzero(awkward)
        # Each of two scores is off by a roundoff for each block in its sum, half one in its squares, and a few more.
        roundoffs = 2 * (1.5 * self.blocks_in_half + 6)
        self.error_of_g = np.float32(roundoffs * _ROUNDOFF * largest_g[~awkward].max(initial=0) + 1e-9)
        self.sums, self.squares = np.where(awkward, 0, sums), np.maximum(squares, _SMALLEST_SQUARES)

    def rank(self, first: int, stop: int) -> None:
        """Fill in the winners and ranks of these pairs."""
        batch = KeyBatch(self.sums, self.squares, stop - first)
        size = batch.n_pairs
        mirror_row = np.roll(np.arange(2 * size), size)
        close_calls: list[tuple[Ints, Ints, Ints]] = []
        with unbuffered():
            for done in range(first, stop, size):
                start = min(done, stop - size)  # The last batch overlaps the one before, to keep its shape.
                end, overlap = start + size, done - start
                winners = self._winners(batch, self.halves[start:end])
                self.winners[:, start:end] = winners.reshape(2, -1)

                # Each half is where its mirror's winner is ranked, so the two sides swap.
                ranked = winners[mirror_row]
                above, rows, rivals = batch.standing(ranked, self._margin, self.copies)
                ranks = above + (self.copies.take(ranked) + 1) / 2
                self.ranks[::-1, done:end] = ranks.reshape(2, -1)[:, overlap:]

                if len(rows):
                    side, pair = np.divmod(rows, size)
                    is_open = (pair >= overlap) & (self.original[rivals] != ranked[rows])
                    close_calls.append((side[is_open], start + pair[is_open], rivals[is_open]))
                is_due = end == stop or len(close_calls) > _MOST_WAITING_BATCHES or len(rows) > _MOST_WAITING_CALLS
                if close_calls and is_due:
                    self._settle(*(np.concatenate(part) for part in zip(*close_calls, strict=True)))
                    close_calls.clear()

    def _largest_g(self, sums: Floats, squares: Floats) -> Floats:
        """For each strategy, a bound on Σ|sum| / √Σsquares over any half. The error of g grows with it."""
        n = self.blocks_in_half
        with np.errstate(divide="ignore", invalid="ignore"):
            from_worst_block = np.sqrt(n * np.where(sums == 0, 0, sums**2 / squares).max(axis=0))
            calmest_half = np.sort(squares, axis=0)[:n].sum(axis=0)
            from_calmest_half = n * np.abs(sums).max(axis=0) / np.sqrt(calmest_half)
        return np.asarray(np.fmin(from_worst_block, from_calmest_half))

    def _beyond_float32(self, sums: Floats, squares: Floats, largest_g: Floats) -> Bools:
        """The strategies that get their keys from float64."""
        may_be_huge = largest_g > 2 * np.sqrt(self.rows_in_half)
        may_underflow = ((squares > 0) & (squares < _SMALLEST_TRUSTED_SQUARES)).any(axis=0)
        awkward: Bools = may_be_huge | may_underflow
        if self.metric != "mean":  # A half that is constant but not zero must score 0, which its key would not.
            flat = self.moments.spread == 0
            awkward |= (flat.sum(axis=0) >= self.blocks_in_half) & (flat & (sums != 0)).any(axis=0)
        return awkward

    def _winners(self, batch: KeyBatch, halves: Bools) -> Ints:
        """Fill the batch with these halves, and give each row's winner."""
        batch.fill(halves)
        if len(self.awkward):
            batch.keys[:, self.awkward] = self._exact_keys(batch.weights > 0)
        leaders, contested = batch.leaders(self._margin, self.copies)
        if len(contested):
            leaders[contested] = self._choose(batch.weights[contested] > 0, batch.flags[contested])
        return np.asarray(self.original.take(leaders))

    def _margin(self, keys: Keys) -> Keys:
        """Further than this from a key, float32 is certain of how another key compares."""
        size = np.abs(keys)
        from_g = (2 * np.sqrt(size) + self.error_of_g) * self.error_of_g  # (g + error)² − g²
        return np.asarray(from_g + 32 * _ROUNDOFF * size)

    def _choose(self, members: Bools, leading: Bools) -> Ints:
        """Among each half's leaders, the first of those that float64 cannot tell from the best."""
        which, strategies = np.divmod(np.flatnonzero(leading), leading.shape[1])
        scores = self._score(block_numbers(members), which, strategies)
        every = np.arange(len(members))
        top = np.maximum.reduceat(scores, which.searchsorted(every))
        tied = scores >= (top - self.moments.tie_margin(top, self.metric))[which]
        return np.asarray(strategies[tied][which[tied].searchsorted(every)])

    def _settle(self, sides: Ints, pairs: Ints, rivals: Ints) -> None:
        """Add to the ranks the rivals that were too close to call, each on one side of one pair."""
        if not len(rivals):
            return
        distinct, which = np.unique(2 * pairs + sides, return_inverse=True)
        pair, side = np.divmod(distinct, 2)
        blocks = block_numbers(self.halves[pair] ^ (side == 1)[:, np.newaxis])
        own = self._score(blocks, np.arange(len(pair)), self.winners[1 - side, pair])
        lead = self._score(blocks, which, rivals) - own[which]
        margin = self.moments.tie_margin(own, self.metric)[which]
        self.ranks[1 - side, pair] += np.bincount(which, (lead > margin) + 0.5 * (np.abs(lead) <= margin))

    def _score(self, blocks: Ints, which: Ints, strategies: Ints) -> Floats:
        """In float64, the score of each of `strategies` on the column of `blocks` that `which` gives for it."""
        step = _EXACT_CELLS // self.blocks_in_half
        pieces = [slice(start, start + step) for start in range(0, len(which), step)]
        scores = [self.moments.score(blocks.take(which[p], axis=1), strategies[p], self.metric) for p in pieces]
        return np.concatenate(scores)

    def _exact_keys(self, members: Bools) -> Floats:
        """Rows by awkward strategies: their scores, turned into keys."""
        which, strategies = np.divmod(np.arange(len(members) * len(self.awkward)), len(self.awkward))
        scores = self._score(block_numbers(members), which, self.awkward[strategies]).reshape(len(members), -1)
        n = self.rows_in_half
        if self.metric == "mean":
            g = scores * n / self.largest_sum
        elif self.metric == "sortino":
            g = scores * np.sqrt(n)
        else:  # The Sharpe's squares are about the mean, and g's about 0.
            g = scores * n / np.sqrt(n - 1 + n * scores**2)
        return np.asarray(np.clip(g * np.abs(g), _LOWEST_KEY, _HIGHEST_KEY))
