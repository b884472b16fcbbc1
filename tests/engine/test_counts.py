"""Counts by formula, against listing every split."""

import numpy as np
import pytest

import cv_engine as cv
from cv_engine.counts import count_periods
from cv_engine.splitting.purging import SplitRole, roles_of
from cv_engine.trade_offs import block_choices, group_choices, recommend_groups


@pytest.mark.parametrize("seed", range(60))
def test_counts_equal_those_of_every_split_listed(seed):
    rng = np.random.default_rng(seed)
    n_groups, n_rows = int(rng.integers(2, 8)), int(rng.integers(8, 90))
    gaps = {"horizon": int(rng.integers(0, 12)), "lookback": int(rng.integers(0, 20))}
    embargo = [None, 2, 0.1, "max", "lookback", "none"][seed % 6]
    k, remainder = int(rng.integers(1, n_groups)), ["last", "spread"][seed // 6 % 2]
    splitter = cv.CombinatorialPurgedCV(n_groups, k, embargo=embargo, remainder=remainder, **gaps)
    plan, rows = splitter.plan(n_rows), []
    for tested in splitter.test_groups():
        roles = roles_of(plan.segments(tested))
        leaking = cv.audit(
            np.flatnonzero(roles == SplitRole.TRAIN), np.flatnonzero(roles == SplitRole.TEST), **gaps
        ).n_leaking
        rows.append(
            [*((roles == role).sum() for role in (SplitRole.TRAIN, SplitRole.PURGED, SplitRole.EMBARGOED)), leaking]
        )
    counts = count_periods(plan)
    assert [counts.train, counts.purged, counts.embargoed, counts.leaking] == pytest.approx(np.mean(rows, axis=0))
    assert counts.least_train == min(row[0] for row in rows)


def test_walk_forward_counts():
    counts = count_periods(cv.WalkForward(2, horizon=1).plan(9))
    assert (counts.train, counts.purged, counts.leaking, counts.least_train) == (3.5, 1, 0, 2)


def test_a_cell_is_impossible_exactly_when_its_splitter_refuses():
    for cell in group_choices(120, horizon=6, lookback=20, max_groups=7).itertuples():
        splitter = cv.CombinatorialPurgedCV(cell.N, cell.k, horizon=6, lookback=20)
        if cell.possible:
            sizes = [len(train) for train, _ in splitter.split(range(120))]
            assert (cell.fits, cell.paths) == (len(sizes), splitter.n_paths)
            assert cell.training_share == pytest.approx(np.mean(sizes) / 120)
        else:
            with pytest.raises(ValueError, match="no training rows"):
                splitter.split(range(120))


@pytest.mark.parametrize(
    ("n_periods", "year", "blocks"), [(1260, 252, 10), (7000, 252, 16), (120, 12, 16), (300, 252, 4)]
)
def test_recommended_blocks_hold_about_half_a_year(n_periods, year, blocks):
    assert cv.recommend_blocks(n_periods, year) == blocks


def test_five_years_of_days():
    assert block_choices(1260, 252).loc[[6, 10], "block_length"].tolist() == [210, 126]


def test_the_sweep_is_cscv_and_its_test_for_each_number_of_blocks():
    returns = cv.simulate_strategies(600, 8)
    sweep = cv.block_sweep(returns, [4, 8], tested=[8])
    assert sweep["pbo"].tolist() == [cv.cscv(returns, n).pbo for n in (4, 8)]
    assert np.isnan(sweep.loc[4, "no_skill_low"])
    assert sweep.loc[8, "p_value"] == cv.pbo_test(returns, 8).p_value


def test_recommended_groups():
    assert recommend_groups(group_choices(1260, horizon=5, lookback=60), 1260, 252) == (10, 2)
    assert recommend_groups(group_choices(300, horizon=50, lookback=100), 300, 252) is None
