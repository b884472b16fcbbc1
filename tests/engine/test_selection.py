"""`select_best` against a slow, obvious rewrite."""

import numpy as np
import pandas as pd
import pytest

from cv_engine import (
    CombinatorialPurgedCV,
    InputError,
    PurgedKFold,
    WalkForward,
    moving_average_rules,
    select_best,
    simulate_break,
)

CPCV = CombinatorialPurgedCV(6, 2, horizon=3, lookback=7)


@pytest.fixture
def returns():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.01, (203, 9)) * rng.uniform(0.2, 3, 9)
    return pd.DataFrame(values, pd.bdate_range("2020-01-01", periods=203), list("abcdefghi"))


@pytest.fixture
def turnover(returns):
    return returns * 0 + np.random.default_rng(1).random(returns.shape) * np.arange(9)


@pytest.mark.parametrize(("cost_bps", "risk_free"), [(0, 0), (10, 0), (0, 0.5)])
@pytest.mark.parametrize(
    "cv",
    [CPCV, PurgedKFold(4, horizon=2, lookback=9, embargo="max"), WalkForward(4, horizon=3, window=30)],
    ids=repr,
)
def test_against_a_slow_rewrite(returns, turnover, cv, cost_bps, risk_free):
    net, picks, offered = returns - cost_bps / 1e4 * turnover, [], {}
    for train, test in cv.split(returns):
        picks.append(((net.iloc[train].mean() - risk_free / 250) / net.iloc[train].std()).idxmax())
        for date, value in net[picks[-1]].iloc[test].items():
            offered.setdefault(date, []).append(value)
    expected = pd.DataFrame(offered).T.sort_index()

    paths = select_best(returns, cv, turnover=turnover, cost_bps=cost_bps, risk_free=risk_free, periods_per_year=250)
    assert paths.chosen == tuple(picks)
    assert paths.returns.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(paths.returns, expected, rtol=0, atol=1e-16)


def test_sampled_paths_are_among_all_paths(returns):
    some, every = (
        select_best(returns, CombinatorialPurgedCV(7, 3, horizon=1, lookback=1, max_paths=n)) for n in (4, 99)
    )
    assert (some.n_paths, every.n_paths) == (4, 15)
    assert set(map(tuple, some.returns.T.to_numpy())) <= set(map(tuple, every.returns.T.to_numpy()))


def test_only_training_rows_decide_a_pick(returns):
    chosen = select_best(returns, CPCV).chosen
    for split, (train, _) in enumerate(CPCV.split(returns)):
        changed = returns.copy()
        changed.iloc[np.setdiff1d(np.arange(203), train), split % 9] += 1
        assert select_best(changed, CPCV).chosen[split] == chosen[split]


def test_ties_go_to_the_first_and_a_constant_never_wins(returns):
    table = pd.DataFrame({"cash": 0.001, "plain": returns["a"], "levered": 3 * returns["a"]})
    paths = select_best(table, CPCV)
    assert set(paths.chosen) == {"plain"}
    assert paths.coincide


def test_turnover_and_label_ends_stay_with_their_rows(returns, turnover):
    ends = returns.index + pd.to_timedelta(np.arange(203) % 9, "D")
    forward, backward = (PurgedKFold(4, horizon=its, lookback=2) for its in (ends, ends[::-1]))
    expected = select_best(returns, forward, turnover=turnover, cost_bps=10).returns
    for traded in turnover.to_numpy()[::-1], turnover.iloc[:, ::-1]:
        assert select_best(returns[::-1], backward, turnover=traded, cost_bps=10).returns.equals(expected)


@pytest.mark.parametrize("cv", [CPCV, WalkForward(4, horizon=0)], ids=repr)
def test_every_change_of_position_along_a_path_is_charged(returns, cv):
    positions = np.sign(returns.rolling(9, 1).sum()) * np.arange(1, 10)
    paths = select_best(returns, cv, positions=positions, cost_bps=4)
    for path, rows in paths.to_frame().groupby("path"):
        picked = list(zip(rows["date"], np.take(paths.chosen, rows["split"]), strict=True))
        held, earned = ([table.loc[date, name] for date, name in picked] for table in (positions, returns))
        np.testing.assert_allclose(paths.returns[path], earned - 4e-4 * np.abs(np.diff(held, prepend=0)))
    assert len(set(paths.chosen)) > 1


@pytest.mark.parametrize("seed", range(6))
def test_break_even_cost_is_the_first_that_leaves_nothing_whatever_is_paid_now(seed):
    rules = moving_average_rules(simulate_break(900, before=0.12, after=0.12, rng=seed), lookback=40)

    def at(cost_bps):
        return select_best(rules.returns, CPCV, positions=rules.positions, cost_bps=cost_bps)

    (limit,) = {at(cost_bps).break_even_cost_bps for cost_bps in (0, 3, 20)}
    assert at(20).with_costs(0).returns.equals(at(0).returns)
    assert at(max(limit, 0) + 1e-6).returns.to_numpy().mean() < 0
    assert limit < 0 or all(at(cost).returns.to_numpy().mean() > 0 for cost in np.linspace(0, limit - 0.002, 12))


def test_too_many_paths_are_refused_before_any_is_built():
    returns = np.random.default_rng(0).normal(0, 0.01, (70_000, 2))
    with pytest.raises(InputError, match=r"6,435 paths of 70,000 periods.*max_paths=714"):
        select_best(returns, CombinatorialPurgedCV(16, 8, horizon=1, lookback=1))


def test_bad_input_is_named(returns, turnover):
    with pytest.raises(ValueError, match="turnover="):
        select_best(returns, CPCV, cost_bps=1)
    with pytest.raises(ValueError, match="same labels"):
        select_best(returns, CPCV, turnover=turnover.add_prefix("x"))
    with pytest.raises(ValueError, match="No column varies"):
        select_best(returns * 0, CPCV)
    with pytest.raises(ValueError, match=r"“a” is NaN in row 0 \(2020-01-01\)"):
        select_best(returns.shift(), CPCV)
    with pytest.raises(ValueError, match="2020-01-01 more than once"):
        select_best(returns.stack(), CPCV)
