"""`backtest` against a slow, obvious rewrite, with scikit-learn's models as the reference."""

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cv_engine import CombinatorialPurgedCV, FitError, NearestNeighbors, PurgedKFold, Ridge, WalkForward, backtest

CPCV = CombinatorialPurgedCV(4, 2, horizon=3, lookback=2)
SPLITTERS = [
    CPCV,
    CombinatorialPurgedCV(5, 3, horizon=1, lookback=1, max_paths=2, remainder="spread"),
    PurgedKFold(3, horizon=0, lookback=0),
    WalkForward(3, horizon=4),
    WalkForward(3, horizon=2, window=15),
]
REFERENCE = make_pipeline(StandardScaler(), linear_model.Ridge())


def problem(shape="series"):
    rng = np.random.default_rng(0)
    dates = pd.bdate_range("2020-01-01", periods=103, name="date")
    index = dates if shape == "series" else pd.MultiIndex.from_product([dates, list("ABC")], names=["date", "asset"])
    table = pd.DataFrame(rng.normal(0, 0.01, (len(index), 4)), index, ["a", "b", "y", "returns"])
    if shape == "unbalanced":  # B is listed late and misses some returns, C is delisted; rows in no order.
        period, asset = np.divmod(np.arange(len(table)), 3)
        table.loc[(asset == 1) & (period % 17 == 0), "returns"] = np.nan
        table = table[(asset == 0) | ((asset == 1) & (period > 30)) | ((asset == 2) & (period < 70))]
        table = table.sample(frac=1, random_state=0)
    return table[["a", "b"]], table["y"], table["returns"]


def slow_paths(model, X, y, returns, cv, *, cost_bps=0, hold=None, position=np.sign):
    """A period's p-th prediction belongs to path p. Sampled paths follow the path table instead."""
    hold = hold or max(cv.horizon, 1)
    rows = pd.DataFrame({"date": X.index.get_level_values("date"), "returns": returns.to_numpy()})
    rows["asset"] = X.index.get_level_values("asset") if X.index.nlevels > 1 else "only"
    by_split = []
    for train, test in cv.split(X):
        train = train[y.iloc[train].notna()]
        fitted = clone(model).fit(X.iloc[train], y.iloc[train])
        by_split.append(pd.Series(position(fitted.predict(X.iloc[test])), test))
    offered = pd.concat(by_split, axis=1).sort_index()
    if getattr(cv, "is_sampled", False):
        group = rows["date"].rank(method="dense").sub(1).map(lambda t: np.searchsorted(edges(cv, X), t, "right") - 1)
        stitched = [[offered.loc[row, path[group[row]]] for row in offered.index] for path in cv.path_table]
    else:
        stitched = np.transpose([row.dropna().tolist() for _, row in offered.iterrows()])

    paths = []
    for positions in stitched:
        earned = {}
        for _, own in rows.loc[offered.index].assign(position=positions).sort_values("date").groupby("asset"):
            dates, following, taken, before = own["date"].tolist(), own["returns"].tolist(), own["position"].tolist(), 0
            for t in range(len(own) - 1):
                holding = sum(taken[max(0, t - hold + 1) : t + 1]) / hold
                earned.setdefault(dates[t], []).append(
                    holding * following[t + 1] - cost_bps / 1e4 * abs(holding - before)
                )
                before = holding
        paths.append({date: np.nanmean(values) for date, values in earned.items()})
    return pd.DataFrame(paths).T.sort_index()


def edges(cv, X):
    periods = np.arange(X.index.get_level_values("date").nunique())
    return [group[0] for group in np.array_split(periods, cv.n_groups)]


def assert_same(paths, expected):
    assert paths.returns.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(paths.returns, expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("shape", ["series", "panel", "unbalanced"])
@pytest.mark.parametrize("cv", SPLITTERS, ids=repr)
def test_against_a_slow_rewrite(cv, shape):
    data = problem(shape)
    assert_same(backtest(Ridge(), *data, cv, cost_bps=7), slow_paths(REFERENCE, *data, cv, cost_bps=7))


def test_own_holding_period_and_position_rule():
    options = {"hold": 6, "cost_bps": 3, "position": lambda predictions: np.tanh(500 * predictions)}
    data = problem("unbalanced")
    assert_same(backtest(Ridge(), *data, CPCV, **options), slow_paths(REFERENCE, *data, CPCV, **options))


def test_rows_without_a_label_are_predicted_but_not_trained_on():
    X, y, returns = problem()
    y = y.mask(np.arange(len(y)) % 10 == 2)
    assert_same(backtest(Ridge(), X, y, returns, CPCV), slow_paths(REFERENCE, X, y, returns, CPCV))


def test_label_ends_by_row_need_a_holding_period():
    X, y, returns = problem()
    cv = CombinatorialPurgedCV(4, 2, horizon=X.index + 3 * pd.offsets.BDay(), lookback=2)
    with pytest.raises(ValueError, match="hold="):
        backtest(Ridge(), X, y, returns, cv)
    assert_same(backtest(Ridge(), X, y, returns, cv, hold=3), backtest(Ridge(), X, y, returns, CPCV).returns)


class FirstFeature:
    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.asarray(X)[:, 0]


def test_a_position_earns_the_next_return_and_each_path_covers_each_period_once():
    _, y, returns = problem()
    foresight = returns.shift(-1, fill_value=0)
    paths = backtest(FirstFeature(), foresight, y, returns, CombinatorialPurgedCV(6, 3, horizon=1, lookback=0))
    assert paths.returns.shape == (102, 10)
    assert paths.returns.eq(foresight.abs().iloc[:-1], axis=0).all(axis=None)
    assert paths.coincide


def test_an_asset_that_skips_a_period_is_booked_just_before_its_return_is_known():
    rows = [(t, "A", 0.0) for t in range(6)] + [(0, "B", 0.0), (1, "B", 0.02), (4, "B", 0.06), (5, "B", 0.0)]
    period, asset, returns = zip(*rows, strict=True)
    cv = PurgedKFold(2, horizon=0, lookback=0)
    paths = backtest(FirstFeature(), np.ones((10, 1)), np.ones(10), returns, cv, groups=period, assets=asset)
    assert paths.returns[0].tolist() == pytest.approx([0.01, 0, 0, 0.03, 0])


@pytest.mark.parametrize("model", [Ridge(), NearestNeighbors(), RandomForestRegressor(3)], ids=repr)
@pytest.mark.parametrize("cv", [CPCV, WalkForward(3, horizon=3)], ids=repr)
def test_a_test_blocks_labels_change_nothing_in_the_model_that_predicts_it(model, cv):
    X, y, returns = problem("panel")

    def predictions(labels):
        seen = []
        backtest(model, X, labels, returns, cv, position=lambda found: seen.append(found) or found)
        return seen

    before = predictions(y)
    for split, (_, test) in enumerate(cv.split(X)):
        # The labels of three dates on either side overlap the block's, so they change with it.
        touched = np.clip(np.add.outer(test, [-9, 0, 9]), 0, len(y) - 1)
        after = predictions(y.mask(np.isin(np.arange(len(y)), touched), 5.0))
        np.testing.assert_array_equal(after[split], before[split])
        assert split == len(before) - 1 or not all(map(np.array_equal, after, before))


@pytest.mark.parametrize(
    ("classes", "position"),
    [
        pytest.param(lambda y: y > 0, lambda up: 2.0 * up - 1, id="flags"),
        pytest.param(lambda y: (y > 0).astype(int), lambda up: 2.0 * up - 1, id="0 and 1"),
        pytest.param(lambda y: np.sign(y.round(2)), np.sign, id="−1, 0 and 1"),
    ],
)
def test_classifiers_trade_their_class(classes, position):
    X, y, returns = problem()
    model, labels = make_pipeline(StandardScaler(), linear_model.LogisticRegression()), classes(y)
    paths = backtest(model, X, labels, returns, CPCV)
    assert_same(paths, slow_paths(model, X, labels, returns, CPCV, position=position))
    assert paths.residuals is None
    assert not hasattr(model[-1], "coef_")


@pytest.mark.parametrize("dtype", ["boolean", "Int64", object])
def test_class_labels_may_be_missing(dtype):
    X, y, returns = problem()
    model, known = linear_model.RidgeClassifier(), np.arange(len(y)) < 100
    expected = backtest(model, X, (y > 0).astype(float).where(known), returns, CPCV).returns
    assert_same(backtest(model, X, (y > 0).astype(dtype).where(known), returns, CPCV), expected)


def test_classes_without_a_sign_need_a_position_rule():
    X, y, returns = problem()
    model, words = linear_model.RidgeClassifier(), np.where(y > 0, "up", "down")
    for labels in words, (y > 0) + 1:
        with pytest.raises(FitError, match="position="):
            backtest(model, X, labels, returns, CPCV)
    paths = backtest(model, X, words, returns, CPCV, position=lambda said: np.where(said == "up", 1, -1))
    assert_same(paths, backtest(model, X, y > 0, returns, CPCV).returns)


def test_a_pipeline_sees_the_frames_columns():
    X, y, returns = problem()
    model = make_pipeline(make_column_transformer((StandardScaler(), ["b"])), linear_model.Ridge())
    paths = backtest(model, X.assign(sector="text"), y, returns, CPCV)
    assert_same(paths, backtest(Ridge(), X[["b"]], y, returns, CPCV).returns)


def test_series_are_matched_by_label_and_arrays_by_position():
    X, y, returns = problem("panel")
    expected = backtest(Ridge(), X, y, returns, CPCV).returns
    assert_same(backtest(Ridge(), X, y[::-1], returns.sample(frac=1, random_state=0), CPCV), expected)
    where = {"groups": X.index.get_level_values("date"), "assets": X.index.get_level_values("asset")}
    assert_same(backtest(Ridge(), X.to_numpy(), y.tolist(), returns.to_numpy(), CPCV, **where), expected)


def test_residuals_are_the_first_paths():
    X, y, returns = problem()
    cv = PurgedKFold(3, horizon=1, lookback=1)
    fitted = [Ridge().fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test]) for train, test in cv.split(X)]
    np.testing.assert_allclose(backtest(Ridge(), X, y, returns, cv).residuals, y - np.concatenate(fitted))


@pytest.mark.parametrize("standardize", [True, False])
def test_built_in_models_equal_scikit_learns(standardize):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 4)) * [1, 100, 0.01, 0] + [0, 1e4, -3, 0.1], rng.normal(size=300)
    pairs = [
        (Ridge(30, standardize=standardize), linear_model.Ridge(30)),
        (NearestNeighbors(7, standardize=standardize), KNeighborsRegressor(7)),
        (NearestNeighbors(1, standardize=standardize), KNeighborsRegressor(1)),
    ]
    for ours, theirs in pairs:
        reference = make_pipeline(StandardScaler(with_std=standardize), theirs).fit(X[:200], y[:200])
        np.testing.assert_allclose(ours.fit(X[:200], y[:200]).predict(X[200:]), reference.predict(X[200:]), atol=1e-10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y, r: {"model": Ridge}, "instance"),
        (lambda X, y, r: {"cv": 5}, "cv must be"),
        (lambda X, y, r: {"X": X.shift()}, "“a” is missing or infinite in row 0"),
        (lambda X, y, r: {"y": y.iloc[1:]}, "y has no row “2020-01-01”"),
        (lambda X, y, r: {"y": y.to_numpy()[1:]}, "103 rows"),
        (lambda X, y, r: {"y": y * np.nan}, "no training row has a label"),
        (lambda X, y, r: {"returns": r.mask(r.index == "2020-01-06")}, "no value for 2020-01-06"),
        (lambda X, y, r: {"groups": np.arange(103) // 2}, "assets="),
        (lambda X, y, r: {"X": X.set_axis(pd.MultiIndex.from_product([range(103), ["A"]]))}, "holds dates"),
        (lambda X, y, r: {"cost_bps": -1}, "cost_bps"),
        (lambda X, y, r: {"hold": 0}, "hold"),
    ],
)
def test_bad_input_is_named(change, message):
    X, y, returns = problem()
    with pytest.raises(ValueError, match=message):
        backtest(**{"model": Ridge(), "X": X, "y": y, "returns": returns, "cv": CPCV} | change(X, y, returns))


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match=r"'cost'.*cost_bps"):
        backtest(Ridge(), *problem(), CPCV, cost=1)
