"""`cscv` against published values, and against a plain float64 loop over the rows of each split."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest

from cv_engine import cscv
from cv_engine._core.moments import METRICS, NO_LOSS
from cv_engine._core.threads import share_out


def noise(n_rows, n_strategies, seed=0):
    return np.random.default_rng(seed).standard_normal((n_rows, n_strategies)) * 0.01


def plain_scores(rows, metric):
    mean = rows.mean(axis=0)
    if metric == "mean":
        return mean
    risk = rows.std(axis=0, ddof=1) if metric == "sharpe" else np.sqrt((np.minimum(rows, 0) ** 2).mean(axis=0))
    ratio = np.divide(mean, risk, out=np.full_like(mean, NO_LOSS), where=risk > 0)
    return np.where((rows == rows[0]).all(axis=0), 0.0, ratio)


def plain_halves(returns, in_sample):
    """The rows inside and outside each split."""
    length = len(returns) // len(in_sample[0])
    used = returns[: length * len(in_sample[0])]
    for blocks in in_sample:
        inside = np.repeat(blocks, length)
        yield used[inside], used[~inside]


def plain_cscv(returns, in_sample, metric):
    """Winners and ranks by the definition. Scores that differ only by float64's rounding are tied."""
    blocks = np.array_split(returns, len(in_sample[0]))
    unit = np.median(np.max([block.std(axis=0) for block in blocks], axis=0)) if metric == "mean" else 1
    winners, ranks = [], []
    for halves in plain_halves(returns, in_sample):
        inside, outside = (plain_scores(rows, metric) for rows in halves)
        winner = np.argmax(inside >= inside.max() - 2e-14 * (unit + abs(inside.max())))
        lead, rounding = outside - outside[winner], 2e-14 * (unit + abs(outside[winner]))
        winners.append(winner)
        ranks.append((lead > rounding).sum() + ((abs(lead) <= rounding).sum() + 1) / 2)
    return winners, ranks


def assert_matches_plain_loop(returns, n_blocks, metric="sharpe", *, every=1, risk_free=0.0, **options):
    result = cscv(returns, n_blocks, metric=metric, risk_free=risk_free, **options)
    winners, ranks = plain_cscv(returns[:, result.names] - risk_free / 252, result.in_sample[::every], metric)
    np.testing.assert_array_equal(result.winners[::every], winners)
    np.testing.assert_array_equal(result.ranks[::every], ranks)


# Each kind of trouble turns noise, cut into blocks of ten rows, into returns that are hard to rank.


def by_block(returns, draw):
    return np.repeat(draw((len(returns) // 10, returns.shape[1])), 10, axis=0)


def copies(returns, rng):
    originals = np.arange(returns.shape[1]) % max(2, returns.shape[1] // 3)
    return returns[:, rng.permutation(originals)]


def rare_trades(returns, rng):
    trading = rng.random(returns.shape) < 0.03
    trading[rng.integers(len(returns), size=returns.shape[1]), np.arange(returns.shape[1])] = True
    return returns * trading


def idle(returns, rng):
    active = by_block(returns, rng.random) < 0.3
    active[:10] = True
    return returns * active


TROUBLE = {
    "none": lambda r, rng: r,
    "ties": lambda r, rng: np.sign(r) / 64,
    "duplicates": copies,
    "leveraged duplicates": lambda r, rng: copies(r, rng) * rng.choice([0.1, 1, 3, 7], r.shape[1]),
    "near-duplicates": lambda r, rng: copies(r, rng) + r * 10.0 ** rng.integers(-8, -4, r.shape[1]),
    "one asset, long or short": lambda r, rng: r[:, :1] * np.sign(by_block(r, rng.standard_normal)),
    "idle": idle,
    "idle losers": lambda r, rng: idle(r - 0.02, rng),
    "idle in cash": lambda r, rng: np.where(idle(r, rng) == 0, 2.0**-13, r),
    "rare trades": rare_trades,
    "never losing": lambda r, rng: np.where(by_block(r, rng.random) < 0.7, np.abs(r), r),
    "tiny variance": lambda r, rng: r * 10.0 ** rng.integers(-30, 1, r.shape[1]),
    "tiny variance about a mean": lambda r, rng: 0.001 + r * 10.0 ** rng.integers(-7, 1, r.shape[1]),
    "tiny variance in some blocks": lambda r, rng: r * 10.0 ** by_block(r, lambda size: rng.integers(-25, 1, size)),
    "outliers": lambda r, rng: r * np.where(rng.random(r.shape) < 0.01, 1e4, 1),
    "large means that cancel": lambda r, rng: r * 1e-3 + np.sign(by_block(r, rng.standard_normal)) / 8,
    "one clear winner": lambda r, rng: r + 0.02 * (np.arange(r.shape[1]) == 1),
}


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("trouble", TROUBLE)
def test_winners_and_ranks_match_a_plain_loop(trouble, metric):
    shapes = [(2, 9), (4, 3), (6, 2), (8, 7), (10, 40), (6, 255), (6, 256), (8, 301), (4, 2100)]
    for seed, (n_blocks, n_strategies) in enumerate(shapes):
        rng = np.random.default_rng([seed, 1])
        assert_matches_plain_loop(TROUBLE[trouble](noise(10 * n_blocks, n_strategies, seed), rng), n_blocks, metric)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("trouble", ["none", "duplicates", "near-duplicates", "idle", "idle losers"])
def test_a_risk_free_rate_matches_a_plain_loop_on_excess_returns(trouble, metric):
    for n_strategies in 12, 270:
        returns = TROUBLE[trouble](noise(80, n_strategies), np.random.default_rng(1))
        assert_matches_plain_loop(returns, 8, metric, risk_free=0.05)


@pytest.mark.parametrize("trouble", ["none", "ties", "near-duplicates", "idle in cash", "one clear winner"])
@pytest.mark.parametrize(("n_blocks", "n_strategies"), [(16, 100), (18, 40), (14, 700), (64, 30)])
def test_work_shared_among_batches_and_threads_matches_a_plain_loop(n_blocks, n_strategies, trouble):
    returns = TROUBLE[trouble](noise(10 * n_blocks, n_strategies), np.random.default_rng(1))
    assert_matches_plain_loop(returns, n_blocks, every=min(comb(n_blocks, n_blocks // 2), 20_000) // 150)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(70_003, 30), (403, 6000)])
def test_long_and_wide_tables_in_either_memory_order_match_a_plain_loop(shape, order):
    assert_matches_plain_loop(np.asarray(noise(*shape), order=order), 4, "sortino", risk_free=0.02)


def test_calls_from_several_threads_do_not_disturb_each_other():
    tables = [noise(160, n_strategies, seed) for seed, n_strategies in enumerate([100, 300, 100, 40] * 3)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(cscv, tables))
    for table, result in zip(tables, together, strict=True):
        np.testing.assert_array_equal(result.ranks, cscv(table).ranks)


def test_shared_work_covers_each_item_once_and_passes_on_an_error():
    done = []
    share_out(lambda start, stop: done.extend(range(start, stop)), 101, least=1)
    assert sorted(done) == list(range(101))
    with pytest.raises(ZeroDivisionError):
        share_out(lambda start, stop: 1 / (101 - stop), 101, least=1)


@pytest.mark.parametrize(("n_blocks", "n_splits"), [(2, 2), (8, 70), (12, 924), (16, 12_870)])
def test_every_split_is_scored_in_lexicographic_order(n_blocks, n_splits):
    result = cscv(noise(80, 3), n_blocks)
    assert (result.n_splits, result.is_sampled, result.sampling_error) == (n_splits, False, 0)
    chosen = np.nonzero(result.in_sample)[1].reshape(n_splits, -1)
    np.testing.assert_array_equal(chosen, list(combinations(range(n_blocks), n_blocks // 2)))


def test_a_planted_edge_ranks_first_in_every_split():
    returns = np.random.RandomState(42).normal(0, 0.01, (2000, 8))
    returns[:, 0] += 0.001
    result = cscv(returns, 8)
    assert result.ranks.tolist() == [1] * 70
    assert result.pbo == 0


@pytest.mark.parametrize(
    ("shape", "n_blocks", "pbo"),
    [((2000, 100), 16, 0.529992), ((2520, 1000), 16, 0.461694), ((5040, 1000), 20, 0.413026)],
)
def test_pbo_of_noise_matches_phacker_and_skepsis(shape, n_blocks, pbo):
    assert cscv(noise(*shape), n_blocks).pbo == pytest.approx(pbo, abs=5e-7)


def test_the_middle_rank_counts_as_half():
    result = cscv(noise(400, 5, seed=1), 8)
    omega = result.ranks / 6
    np.testing.assert_allclose(result.logits, np.log(omega / (1 - omega)), atol=1e-12)
    assert result.share_at_zero == np.mean(result.ranks == 3) > 0
    assert result.pbo == pytest.approx(np.mean(result.ranks > 3) + result.share_at_zero / 2)


def test_duplicates_share_their_mean_rank_and_the_first_of_them_wins():
    returns = noise(400, 3) + np.array([0, 0.01, 0])
    result = cscv(returns[:, [0, 1, 2, 1]], 8)
    assert set(result.winners) == {1}
    assert set(result.ranks) == {1.5}
    assert result.win_share.tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("metric", METRICS)
def test_one_splits_scores_name_its_winner_by_the_ranking_metric(metric):
    returns = noise(240, 6) * np.arange(1, 7)
    result = cscv(returns, 6, metric=metric)
    annual = 252 if metric == "mean" else np.sqrt(252)
    for split, halves in enumerate(plain_halves(returns, result.in_sample)):
        scores = result.split_scores(split)
        np.testing.assert_allclose(scores.T, [annual * plain_scores(rows, metric) for rows in halves])
        assert result.winner_of(split) == scores["in_sample"].idxmax()


def test_a_constant_column_is_named_and_never_wins():
    returns = pd.DataFrame(noise(250, 3), columns=["a", "b", "c"])
    result = cscv(returns.assign(cash=0.001)[["cash", "a", "b", "c"]], 10)
    assert result.left_out == ("cash",)
    assert list(result.names) == ["a", "b", "c"]
    pd.testing.assert_frame_equal(result.to_frame(), cscv(returns, 10).to_frame())


def test_a_constant_half_scores_zero():
    returns = noise(100, 2)
    returns[:50, 0] = 0.001
    assert cscv(returns, 4).split_sharpes(0).loc[0, "in_sample"] == 0


def test_the_last_rows_are_left_out_and_counted():
    returns = noise(407, 6)
    result = cscv(returns, 8)
    assert result.rows_left_out == 7
    np.testing.assert_array_equal(result.ranks, cscv(returns[:400], 8).ranks)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("risk_free", [0, 0.04])
def test_the_winners_sharpes_and_losses_match_a_plain_loop(risk_free, metric):
    returns = noise(243, 9)
    result = cscv(returns, 8, metric=metric, periods_per_year=12, risk_free=risk_free / 10)
    halves = plain_halves(returns - risk_free / 10 / 12, result.in_sample)
    sharpes = np.array([[plain_scores(rows, "sharpe") for rows in both] for both in halves]) * np.sqrt(12)
    inside, outside = sharpes[np.arange(70), :, result.winners].T
    np.testing.assert_allclose(result.in_sample_sharpe, inside)
    np.testing.assert_allclose(result.out_of_sample_sharpe, outside)
    np.testing.assert_allclose(result.split_sharpes(17), sharpes[17].T)
    assert 0 < result.probability_of_loss == np.mean(outside < 0) < 1
    assert result.summary()["out_of_sample_sharpe"] == pytest.approx(outside.mean())


def test_above_twenty_blocks_mirrored_pairs_are_sampled_by_seed():
    returns = noise(440, 6)
    assert not cscv(returns, 20).is_sampled
    result = cscv(returns, 22)
    assert (result.is_sampled, result.n_splits, result.total_splits) == (True, 20_000, 705_432)
    assert len(np.unique(result.in_sample, axis=0)) == 20_000
    np.testing.assert_array_equal(result.in_sample, ~result.in_sample[::-1])
    np.testing.assert_array_equal(result.in_sample, cscv(returns, 22).in_sample)
    assert (result.in_sample != cscv(returns, 22, rng=1).in_sample).any()
    assert not cscv(returns, 22, max_splits=705_432).is_sampled


def test_the_sampling_error_is_the_spread_of_pbo_over_seeds():
    returns = noise(320, 10)
    samples = [cscv(returns, 16, max_splits=400, rng=seed) for seed in range(200)]
    misses = np.array([sample.pbo for sample in samples]) - cscv(returns, 16).pbo
    assert np.sqrt(np.mean(misses**2)) == pytest.approx(np.mean([s.sampling_error for s in samples]), rel=0.15)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinite"), (-np.inf, "infinite")])
@pytest.mark.parametrize("row", [0, 37, 102])
def test_a_value_that_is_not_finite_is_refused_by_column_and_row(row, value, word):
    returns = pd.DataFrame(noise(103, 3), columns=["a", "b", "c"])
    returns.loc[row, "b"] = value
    with pytest.raises(ValueError, match=rf"“b” is {word} in row {row}\b"):
        cscv(returns, 4)


@pytest.mark.parametrize(
    ("returns", "options", "message"),
    [
        (noise(100, 3), {"n_blocks": 5}, "must be even"),
        (noise(400, 3), {"n_blocks": 66}, "at most 64"),
        (noise(100, 3), {"n_blocks": 0}, "at least 2"),
        (noise(100, 3), {"n_blocks": 4.0}, "whole number"),
        (noise(79, 3), {}, "79 rows are too few for 16 blocks.*14 or fewer"),
        (noise(100, 1), {}, "at least 2 columns"),
        (noise(100, 2) * [1, 0], {}, "at least 2 columns.*never vary: “1”"),
        (np.zeros((100, 3)), {}, "at least 2 columns"),
        (noise(100, 1)[:, [0, 0, 0]], {}, "identical"),
        (noise(100, 3) * 1e200, {}, "too large"),
        (noise(100, 3), {"metric": "calmar"}, "metric must be one of"),
        (noise(100, 3), {"risk_free": np.nan}, "risk_free"),
        (noise(100, 3), {"max_splits": 1}, "max_splits"),
        (noise(400, 3), {"n_blocks": 64, "max_splits": 10**9}, "Lower max_splits"),
    ],
)
def test_what_cannot_be_ranked_is_refused_with_the_reason(returns, options, message):
    with pytest.raises(ValueError, match=message):
        cscv(returns, **options)


def test_the_rules_of_pypbo_and_of_r_differ_from_ours_by_half_the_median_rank():
    """The example of docs/method.md. Both rank from the worst; pypbo divides by M + 1, and R's pbo by M."""
    result = cscv(np.random.default_rng(3).standard_normal((1000, 5)) * 0.01, 10)
    pypbo, r_pbo = (np.mean((6 - result.ranks) / divisor <= 0.5) for divisor in (6, 5))
    assert np.round([result.pbo, pypbo, r_pbo], 2).tolist() == [0.57, 0.86, 0.28]
    assert pypbo - result.pbo == pytest.approx(result.share_at_zero / 2) == result.pbo - r_pbo
