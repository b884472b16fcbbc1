"""`backtest` against a slow, obvious rewrite, with scikit-learn's models as the reference."""

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cv_engine import CombinatorialPurgedCV, InputError, NearestNeighbors, PurgedKFold, Ridge, WalkForward, backtest
from tests.engine.replay import FirstFeature, assert_same, replay_paths, stitched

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


def slow_paths(model, X, y, returns, cv, *, hold=None, **options):
    return replay_paths(stitched(model, X, y, cv), returns, hold=hold or max(cv.horizon, 1), **options)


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


def test_hold_overrides_label_ends():
    X, y, returns = problem()
    cv = CombinatorialPurgedCV(4, 2, horizon=X.index + 3 * pd.offsets.BDay(), lookback=2)
    assert_same(backtest(Ridge(), X, y, returns, cv, hold=3), backtest(Ridge(), X, y, returns, CPCV).returns)


def test_a_position_earns_the_next_return_and_each_path_covers_each_period_once():
    _, y, returns = problem()
    foresight = returns.shift(-1, fill_value=0)
    paths = backtest(FirstFeature(), foresight, y, returns, CombinatorialPurgedCV(6, 3, horizon=1, lookback=0))
    assert paths.returns.shape == (102, 10)
    assert paths.returns.eq(returns.abs().iloc[1:], axis=0).all(axis=None)
    assert paths.coincide


def test_an_asset_that_skips_a_period_earns_its_next_return_when_that_is_known():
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
        assert split == len(before) - 1 or not all(map(np.array_equal, after, before, strict=True))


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
        with pytest.raises(InputError, match="position="):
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
    assert_same(backtest(Ridge(), X, y.swaplevel(), returns.swaplevel(), CPCV), expected)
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
        (lambda X, y, r: {"X": X.to_numpy(), "y": y.to_numpy(), "groups": np.arange(103) // 2}, "assets="),
        (lambda X, y, r: {"X": X.set_axis(pd.MultiIndex.from_product([range(103), ["A"]]))}, "holds dates"),
        (lambda X, y, r: {"returns": 100 * (1 + r).cumprod()}, "looks like prices"),
        (lambda X, y, r: {"returns": 100 * r}, "looks like percent"),
        (lambda X, y, r: {"returns": r.index.to_numpy()}, "only numbers"),
        (lambda X, y, r: {"returns": r.iloc[:50]}, "no value for 2020-03-11"),
        (lambda X, y, r: {"returns": r.iloc[::5]}, "no value for 2020-01-02"),
        (lambda X, y, r: {"returns": r.tz_localize("UTC")}, "time zone"),
        (lambda X, y, r: {"X": X.assign(when=X.index)}, "holds dates"),
        (lambda X, y, r: {"cv": PurgedKFold(3, horizon=X.index, lookback=0)}, "ends before its asset's next return"),
        (lambda X, y, r: {"returns": X}, "2 columns"),
        (lambda X, y, r: {"y": y.rank(pct=True)}, "always be long"),
        (lambda X, y, r: {"y": 1 + y}, "always be long"),
        (lambda X, y, r: {"position": "ranks"}, "'sign', 'rank' or a function"),
        (lambda X, y, r: {"position": "rank"}, "several assets"),
        (lambda X, y, r: {"position": lambda found: found.iloc[1:]}, "has no row"),
        (lambda X, y, r: {"position": lambda found: 1.0}, "1 values for"),
        (lambda X, y, r: {"position": lambda found: found * np.nan}, "position for row 0 is not a number"),
        (lambda X, y, r: {"predict_proba": True}, "no predict_proba"),
        (lambda X, y, r: {"sample_weight": y}, "0 or more"),
        (lambda X, y, r: {"sample_weight": y.abs(), "model": NearestNeighbors()}, "takes no sample_weight"),
        (lambda X, y, r: {"cost_bps": -1}, "cost_bps"),
        (lambda X, y, r: {"hold": 0}, "hold"),
    ],
)
def test_bad_input_is_named(change, message):
    X, y, returns = problem()
    with pytest.raises(ValueError, match=message):
        backtest(**{"model": Ridge(), "X": X, "y": y, "returns": returns, "cv": CPCV} | change(X, y, returns))


@pytest.mark.parametrize("wrong", ["y", "returns", "sample_weight"])
def test_renumbered_rows_are_not_matched_to_their_old_numbers(wrong):
    X, y, returns = (part.reset_index(drop=True) for part in problem())
    whole = {"y": y, "returns": returns, "sample_weight": y.abs()}
    kept = X.rolling(20).mean().dropna()
    cut = {name: values.iloc[19:].reset_index(drop=True) for name, values in whole.items()}
    with pytest.raises(InputError, match=f"reset_index, but {wrong} has 103 rows"):
        backtest(Ridge(), kept.reset_index(drop=True), cv=CPCV, **cut | {wrong: whole[wrong]})

    by_label = backtest(Ridge(), kept, cv=CPCV, **whole).returns
    assert by_label.index.tolist() == list(range(20, 103))
    np.testing.assert_array_equal(by_label, backtest(Ridge(), kept.reset_index(drop=True), cv=CPCV, **cut).returns)


def test_a_regressor_on_labels_of_0_and_1_is_short_below_a_half():
    X, y, returns = problem()
    paths = backtest(Ridge(), X, (y > 0).astype(int), returns, CPCV)
    assert_same(paths, backtest(Ridge(), X, np.where(y > 0, 1, -1), returns, CPCV).returns)


@pytest.mark.parametrize("dated", ["y", "returns"])
def test_an_array_takes_its_dates_from_y_or_returns(dated):
    X, y, returns = (part.set_axis(pd.date_range("2000", periods=103, freq="ME")) for part in problem())
    given = {"y": y, "returns": returns}
    bare = {name: values.to_numpy() for name, values in given.items()}
    for features in X.to_numpy(), X.reset_index(drop=True):
        paths = backtest(Ridge(), features, cv=CPCV, **bare | {dated: given[dated]})
        assert paths.periods_per_year == 12
        assert_same(paths, backtest(Ridge(), X, y, returns, CPCV).returns)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_date_column_dates_the_rows_and_is_never_a_number(library):
    X, y, returns = (part.set_axis(pd.date_range("2000", periods=103, freq="ME", name="date")) for part in problem())
    table = pytest.importorskip(library).DataFrame(X.assign(returns=returns).reset_index())
    model = make_pipeline(make_column_transformer((StandardScaler(), ["a", "b"])), linear_model.Ridge())
    paths = backtest(model, table, y.to_numpy(), table["returns"], CPCV)
    assert paths.periods_per_year == 12
    assert_same(paths, backtest(Ridge(), X, y, returns, CPCV).returns)
    for wrong in (table, y.to_numpy(), table["returns"]), (X, y, table["date"]):
        with pytest.raises(InputError, match="holds dates"):
            backtest(Ridge(), *wrong, CPCV)


@pytest.mark.parametrize("spelling", ["%Y%m", "%b %Y"])
def test_months_in_any_spelling_are_twelve_a_year(spelling):
    months = pd.date_range("2000", periods=103, freq="MS").strftime(spelling)
    months = months.astype(int) if spelling == "%Y%m" else months
    assert backtest(Ridge(), *(part.set_axis(months) for part in problem()), CPCV).periods_per_year == 12


@pytest.mark.parametrize("shape", ["series", "unbalanced"])
@pytest.mark.parametrize("cv", [CPCV, WalkForward(3, horizon=3)], ids=repr)
def test_predictions_are_kept_by_path(cv, shape):
    X, y, returns = problem(shape)
    found, expected = backtest(Ridge(), X, y, returns, cv).predictions, stitched(REFERENCE, X, y, cv)
    assert found.index.equals(expected.index)
    np.testing.assert_allclose(found, expected, atol=1e-14)


def test_paths_say_how_they_were_made():
    paths = backtest(Ridge(2), *problem(), SPLITTERS[1], cost_bps=3)
    lines = [line.strip() for line in repr(paths).splitlines()]
    assert lines[0].startswith("2 paths (a sample of 6) of 102 periods, from 2020-01-02 to 2020-05-22")
    assert lines[-3:] == [
        "Cost: 3 basis points",
        "Strategy: Ridge(alpha=2), traded on the sign of its predictions, held for 1 period",
        "Splits: CPCV, N = 5, k = 3, h = 1, w = 1",
    ]
