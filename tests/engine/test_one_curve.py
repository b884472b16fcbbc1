"""Resampled histories and Sharpes by group, against their definitions."""

import numpy as np
import pandas as pd
import pytest

import cv_engine as cv

RETURNS = cv.simulate_strategies(103, 1).iloc[:, 0].set_axis(pd.bdate_range("2020-01-01", periods=103))


def test_histories_are_whole_blocks_that_wrap_around():
    resampled = cv.resample_histories(RETURNS, 400, block_length=10)
    rows = pd.Index(RETURNS).get_indexer(resampled.histories.to_numpy().ravel()).reshape(103, 400)
    within_blocks = np.arange(1, 103) % 10 != 0
    assert (np.diff(rows, axis=0)[within_blocks] % 103 == 1).all()
    assert np.bincount(rows.ravel()) == pytest.approx(400, rel=0.2)
    assert resampled.histories.index.equals(RETURNS.index)
    assert resampled.histories.equals(cv.resample_histories(RETURNS, 400, block_length=10).histories)


def test_each_historys_sharpe_and_drawdown():
    resampled = cv.resample_histories(RETURNS, 5, risk_free=0.04)
    for number, history in resampled.histories.items():
        equity = np.cumprod([1, *(1 + history)])
        assert resampled.max_drawdown[number] == pytest.approx((equity / np.maximum.accumulate(equity)).min() - 1)
        assert resampled.sharpe[number] == pytest.approx(cv.sharpe_ratio(history, risk_free=0.04))


def test_a_ruined_account_falls_by_everything():
    assert cv.resample_histories([0.01, 0.02, -1, 0, 0]).real_max_drawdown == -1


def test_each_group_has_the_estimate_of_its_own_rows():
    groups = cv.sharpe_by_group(RETURNS, 4, periods_per_year=252)
    assert groups["periods"].tolist() == [25, 25, 25, 28]
    for group in groups.itertuples():
        estimate = cv.estimate_sharpe(RETURNS[group.first : group.last], periods_per_year=252)
        assert (group.sharpe, group.low, group.high) == pytest.approx((estimate.sharpe, *estimate.interval()))


def test_a_group_that_never_varies_has_no_sharpe():
    assert cv.sharpe_by_group(RETURNS * (np.arange(103) >= 51), 2)["sharpe"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cv.sharpe_by_group(RETURNS, 40), "too few for 40 groups"),
        (lambda: cv.resample_histories(RETURNS, block_length=104), "only 103 returns"),
        (lambda: cv.resample_histories(RETURNS, 10**9), "Lower n_histories"),
    ],
)
def test_what_cannot_be_done_is_refused(call, message):
    with pytest.raises(cv.InputError, match=message):
        call()
