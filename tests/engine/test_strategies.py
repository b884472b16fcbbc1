"""Built-in features, labels, rules and simulations: what they read, and what they hold."""

import numpy as np
import pandas as pd
import pytest

from cv_engine import features_and_labels, moving_average_rules, simulate_break, simulate_strategies

PRICES = pd.Series(100 * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.01, 161)))
RETURNS = PRICES.pct_change().iloc[1:]


def with_other_prices_outside(first, last):
    other = PRICES * np.random.default_rng(1).uniform(0.5, 2, len(PRICES))
    return PRICES.where(PRICES.index.to_series().between(first, last), other).pct_change().iloc[1:]


@pytest.mark.parametrize("w", [0, 1, 2, 3, 7, 60, 500])
@pytest.mark.parametrize("t", [1, 5, 90, 160])
def test_features_read_only_prices_from_t_minus_w_to_t(t, w):
    before, after = (
        features_and_labels(returns, horizon=1, lookback=w)[0].loc[t]
        for returns in (RETURNS, with_other_prices_outside(t - w, t))
    )
    np.testing.assert_allclose(after, before, atol=1e-10)


@pytest.mark.parametrize("h", [1, 5, 70])
def test_labels_read_only_prices_from_t_to_t_plus_h(h):
    _, labels = features_and_labels(with_other_prices_outside(80, 80 + h), horizon=h, lookback=1)
    assert labels[80] == pytest.approx(RETURNS.loc[81 : 80 + h].sum())
    assert labels.isna().tolist() == [False] * (160 - h) + [True] * h


def test_features_against_pandas():
    X, _ = features_and_labels(RETURNS, horizon=1, lookback=20)
    sums = {f"return_{n}": RETURNS.rolling(n, 1).sum() for n in (1, 5, 10, 15, 20)}
    volatilities = {f"volatility_{n}": (RETURNS**2).rolling(n, 1).mean() ** 0.5 for n in (5, 10, 15, 20)}
    pd.testing.assert_frame_equal(X, pd.DataFrame(sums | volatilities))


def test_rules_earn_each_return_on_the_averages_of_the_period_before():
    rules = moving_average_rules(RETURNS, lookback=35)
    assert rules.returns.index.tolist() == list(range(31, 161))
    for name in rules.returns:
        fast, slow = map(int, name.removeprefix("MA ").split("/"))
        held = np.array([np.sign(PRICES[t - fast : t].mean() - PRICES[t - slow : t].mean()) for t in range(31, 161)])
        traded = np.abs(np.diff(held, prepend=0))
        assert slow <= 35
        np.testing.assert_allclose(rules.net(10)[name], held * RETURNS.loc[31:] - 0.001 * traded)


@pytest.mark.parametrize("t", [70, 100, 159])
def test_rules_never_look_ahead(t):
    def positions(returns):
        return np.sign(moving_average_rules(returns, lookback=30).returns.loc[t] / returns[t]).tolist()

    assert positions(with_other_prices_outside(t - 30, t - 1)) == positions(RETURNS)


def test_a_flat_price_gives_no_signal():
    rules = moving_average_rules(np.concatenate([RETURNS, np.zeros(30), [0.05]]), lookback=20)
    assert not rules.returns.iloc[-1].any()


def test_rules_refuse_returns_that_make_a_price_negative():
    with pytest.raises(ValueError, match="fractions, not percent"):
        moving_average_rules(100 * RETURNS, lookback=20)


def test_a_newest_first_series_is_turned_round_and_a_panel_refused():
    dated = RETURNS.set_axis(pd.bdate_range("2020", periods=160).astype(str))
    forward, backward = (features_and_labels(each, horizon=2, lookback=4)[1] for each in (dated, dated[::-1]))
    assert forward.equals(backward)
    with pytest.raises(ValueError, match="more than once"):
        features_and_labels(pd.concat({"A": dated, "B": dated}), horizon=2, lookback=4)


def test_simulated_strategies_have_the_stated_truth():
    returns = simulate_strategies(252_000, 2, sharpe=1.5, rng=3)
    assert (returns.mean() / returns.std() * np.sqrt(252)).tolist() == pytest.approx([1.5, 0], abs=0.1)
    assert returns.std().tolist() == pytest.approx([0.01, 0.01], rel=0.01)


def test_simulated_drift_has_the_stated_size_and_half_life():
    drift = (simulate_strategies(61, 9000, drift=2) - simulate_strategies(61, 9000)) / 0.01 * np.sqrt(252)
    assert drift.std(axis=1).to_numpy() == pytest.approx(2, rel=0.05)
    assert drift.iloc[0].corr(drift.iloc[60]) == pytest.approx(0.5, abs=0.03)


def test_simulated_break_turns_the_autocorrelation():
    returns = simulate_break(40_000, rng=1)
    assert [returns[:10_000].autocorr(), returns[10_000:].autocorr()] == pytest.approx([0.2, -0.2], abs=0.03)
    assert returns.equals(simulate_break(40_000, rng=1))
