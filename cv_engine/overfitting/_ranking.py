"""The inner loop of CSCV: each half's winner, and that winner's rank in the other half.

Every metric orders strategies as g = (sum of returns) / √(a sum of squares) does, and so as the key g·|g|,
which needs no root. A batch of halves is thus two matrix products. They run in float32, with a bound on the
error of g; whatever lies within that bound of a winner is scored again in float64, so no rank depends on it.
"""

import numpy as np

from cv_engine._core.checks import Bools, Floats, Ints
from cv_engine._core.moments import Metric, Moments, block_numbers
from cv_engine._core.threads import share_out
from cv_engine.overfitting._keys import KeyBatch, Keys

_KEYS_PER_THREAD = 1 << 21
_EXACT_CELLS = 1 << 16
_ROUNDOFF = 2.0**-24


def rank_winners(moments: Moments, halves: Bools, mirrors: Bools, metric: Metric) -> tuple[Ints, Floats]:
    """Winners and ranks (1 = best), each of shape (2, pairs): `halves` in sample, then `mirrors`."""
    ranker = _Ranker(moments, halves, mirrors, metric)
    share_out(ranker.rank, len(halves), least=_KEYS_PER_THREAD // (2 * moments.mean.shape[1]))
    return ranker.winners, ranker.ranks


class _Ranker:
    def __init__(self, moments: Moments, halves: Bools, mirrors: Bools, metric: Metric) -> None:
        self.moments, self.metric, self.sides = moments, metric, (halves, mirrors)
        self.half = half = int(halves[0].sum())
        self.length = moments.count[0] * half
        self.winners = np.empty((2, len(halves)), dtype=np.intp)
        self.ranks = np.empty((2, len(halves)))

        sums = moments.mean * moments.count[0]
        self.unit = float(np.abs(sums).max()) or 1.0
        if metric == "mean":
            squares = np.full_like(sums, self.unit**2 / half)
        else:
            squares = moments.losses if metric == "sortino" else moments.spread + sums * moments.mean
        scale = squares.max(axis=0)
        scale[scale == 0] = 1
        sums, squares = sums / np.sqrt(scale), squares / scale

        # The error of g is at most some roundoffs times Σ|sum| / √Σsquares over the half. Two bounds on that:
        with np.errstate(divide="ignore", invalid="ignore"):
            by_block = np.sqrt(half * np.where(sums == 0, 0, sums**2 / squares).max(axis=0))
            by_half = half * np.abs(sums).max(axis=0) / np.sqrt(np.sort(squares, axis=0)[:half].sum(axis=0))
        bound = np.fmin(by_block, by_half)
        # Columns that float32 cannot be trusted with get their keys from float64.
        awkward = (bound > 2 * np.sqrt(self.length)) | ((squares > 0) & (squares < 1e-15)).any(axis=0)
        if metric != "mean":  # A half that is constant but not zero must score 0, which its key would not.
            flat = moments.spread == 0
            awkward |= (flat.sum(axis=0) >= half) & (flat & (sums != 0)).any(axis=0)
        self.awkward = np.flatnonzero(awkward)
        self.margin = np.float32(2 * (1.5 * half + 6) * _ROUNDOFF * bound[~awkward].max(initial=0) + 1e-9)
        self.sums, self.squares = np.where(awkward, 0, sums), np.maximum(squares, 1e-30)

    def rank(self, first: int, stop: int) -> None:
        """Fill in these pairs. A batch's rows are some halves, then their mirrors."""
        batch = KeyBatch(self.sums, self.squares, stop - first)
        size = batch.n_pairs
        mirror = np.roll(np.arange(2 * size), size)
        calls: list[tuple[Ints, Ints]] = []
        with batch.unbuffered():
            for done in range(first, stop, size):
                start = min(done, stop - size)  # The last batch overlaps the one before, to keep its shape.
                pairs = slice(start, start + size)
                batch.fill(self.sides[0][pairs], self.sides[1][pairs])
                if len(self.awkward):
                    batch.keys[:, self.awkward] = self._exact_keys(batch.weights > 0)

                winners, contested = batch.leaders(self._margin)
                if len(contested):
                    winners[contested] = self._choose(batch.weights[contested] > 0, batch.flags[contested])
                # Each half is also where its mirror's winner is ranked.
                above, rows, rivals = batch.standing(winners[mirror], self._margin)
                self.winners[:, pairs] = winners.reshape(2, -1)
                self.ranks[::-1, done : pairs.stop] = above.reshape(2, -1)[:, done - start :] + 1.0

                if len(rows):
                    side, pair = np.divmod(rows, size)
                    fresh = pair >= done - start
                    calls.append((rivals[fresh], (2 * (start + pair) + side)[fresh]))
                if calls and (pairs.stop == stop or len(calls) > 64 or len(rows) > 4096):
                    self._settle(*(np.concatenate(part) for part in zip(*calls, strict=True)))
                    calls.clear()

    def _margin(self, keys: Keys) -> Keys:
        """Further than this from a key, float32 is certain of how another key compares."""
        size = np.abs(keys)
        return np.asarray((2 * np.sqrt(size) + self.margin) * self.margin + 32 * _ROUNDOFF * size)

    def _choose(self, members: Bools, leading: Bools) -> Ints:
        """Among each half's leaders, the first of those that float64 cannot tell from the best."""
        which, strategies = np.divmod(np.flatnonzero(leading), leading.shape[1])
        scores = self._score(block_numbers(members), which, strategies)
        every = np.arange(len(members))
        top = np.maximum.reduceat(scores, which.searchsorted(every))
        tied = scores >= (top - self.moments.tie_margin(top, self.metric))[which]
        return np.asarray(strategies[tied][which[tied].searchsorted(every)])

    def _settle(self, rivals: Ints, codes: Ints) -> None:
        """Add to the ranks the rivals that were too close to call. A code is 2 · pair + side."""
        if not len(codes):
            return
        codes, which = np.unique(codes, return_inverse=True)
        pair, side = np.divmod(codes, 2)
        blocks = block_numbers(np.where(side[:, np.newaxis], self.sides[1][pair], self.sides[0][pair]))
        own = self._score(blocks, np.arange(len(codes)), self.winners[1 - side, pair])
        lead = self._score(blocks, which, rivals) - own[which]
        margin = self.moments.tie_margin(own, self.metric)[which]
        self.ranks[1 - side, pair] += np.bincount(which, (lead > margin) + 0.5 * (np.abs(lead) <= margin))

    def _score(self, blocks: Ints, which: Ints, strategies: Ints) -> Floats:
        step = _EXACT_CELLS // self.half
        pieces = [slice(start, start + step) for start in range(0, len(which), step)]
        scores = [self.moments.score(blocks.take(which[p], axis=1), strategies[p], self.metric) for p in pieces]
        return np.concatenate(scores)

    def _exact_keys(self, members: Bools) -> Floats:
        which, strategies = np.divmod(np.arange(len(members) * len(self.awkward)), len(self.awkward))
        scores = self._score(block_numbers(members), which, self.awkward[strategies]).reshape(len(members), -1)
        n = self.length
        if self.metric == "mean":
            g = scores * n / self.unit
        else:
            g = scores * (np.sqrt(n) if self.metric == "sortino" else n / np.sqrt(n - 1 + n * scores**2))
        return np.asarray(np.clip(g * np.abs(g), -1e29, 1e37))
