"""Each split's model starts from nothing, and gets its weights."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import cv_engine as cve
from tests.engine.replay import stitched

RETURNS = cve.simulate_strategies(150, 1).iloc[:, 0].set_axis(pd.bdate_range("2020", periods=150, name="date"))
X, Y = cve.features_and_labels(RETURNS, horizon=1, lookback=4)
Y = Y.fillna(0)
WEIGHTS = pd.Series(np.random.default_rng(0).exponential(size=150), X.index)
CV = cve.PurgedKFold(3, horizon=1, lookback=4)


class Wrapper:
    def __init__(self):
        self.forest = RandomForestRegressor(3, warm_start=True, random_state=0)

    def fit(self, X, y):
        self.forest.fit(X, y)
        return self

    def predict(self, X):
        return self.forest.predict(X)


class Memoriser:
    def __init__(self, columns=None):
        self.columns, self.seen = columns, {}

    def fit(self, X, y):
        self.seen |= dict(zip(X.index, y, strict=True))
        return self

    def predict(self, X):
        return [self.seen.get(date, 1.0) for date in X.index]


class Descent:
    def __init__(self, lambda_=0.1):
        self.lambda_, self.weights = lambda_, np.zeros(X.shape[1])

    def fit(self, X, y):
        self.weights += self.lambda_ * np.asarray(X).T @ np.asarray(y)
        return self

    def predict(self, X):
        return np.asarray(X) @ self.weights


FROZEN = FrozenEstimator(Ridge().fit(X, Y))


@pytest.mark.parametrize(
    "model",
    [
        FROZEN,
        make_pipeline(StandardScaler(), FROZEN),
        make_pipeline(FrozenEstimator(StandardScaler().fit(X)), Ridge()),
        VotingRegressor([("new", Ridge()), ("old", make_pipeline(FROZEN))]),
        make_pipeline(FunctionTransformer(StandardScaler().fit(X).transform), Ridge()),
        Wrapper().fit(X, Y),
        make_pipeline(StandardScaler(), Wrapper().fit(X, Y)),
        Memoriser().fit(X, Y),
        Descent().fit(X, Y),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_whose_copies_remember_is_refused(model):
    with pytest.raises(cve.InputError, match="learned"):
        cve.backtest(model, X, Y, RETURNS, CV)


def test_a_frozen_candidate_is_refused():
    with pytest.raises(cve.InputError, match="learned"):
        cve.grid_search(make_pipeline(Ridge()), {"ridge": [Ridge(), FROZEN]}, X, Y, RETURNS, CV)


@pytest.mark.parametrize(
    "model", [Wrapper(), Memoriser(columns=["a"]), Descent()], ids=lambda model: type(model).__name__
)
def test_the_same_models_unfitted_are_copied_for_each_split(model):
    assert cve.backtest(model, X, Y, RETURNS, CV).sharpe[0] < 4


@pytest.mark.parametrize(
    "make",
    [
        lambda: RandomForestRegressor(3, warm_start=True),
        lambda: make_pipeline(StandardScaler(), RandomForestRegressor(3, warm_start=True)),
        cve.NearestNeighbors,
    ],
)
def test_a_fitted_model_that_can_be_cleared_gives_what_a_new_one_does(make):
    fitted, new = (cve.backtest(model, X, Y, RETURNS, CV) for model in (make().fit(X, Y), make()))
    assert fitted.predictions.equals(new.predictions)


def scaled_ridge():
    return make_pipeline(StandardScaler(), Ridge(50))


@pytest.mark.filterwarnings("ignore:The scoring .* does not support sample_weight")
@pytest.mark.parametrize(
    "model",
    [
        cve.Ridge(50),
        scaled_ridge(),
        make_pipeline(StandardScaler(), make_pipeline(Ridge(50))),
        GridSearchCV(scaled_ridge(), {"ridge__alpha": [50]}, cv=2),
        make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": [50]}, cv=2)),
        TransformedTargetRegressor(scaled_ridge()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_weights_reach_the_last_estimator(model):
    expected = stitched(scaled_ridge(), X, Y, CV, weights={"ridge__sample_weight": WEIGHTS})
    found = cve.backtest(model, X, Y, RETURNS, CV, sample_weight=WEIGHTS[::-1]).predictions
    np.testing.assert_allclose(found, expected, atol=1e-13)


def test_weights_follow_scikit_learns_routing_where_that_is_on():
    expected = cve.backtest(scaled_ridge(), X, Y, RETURNS, CV, sample_weight=WEIGHTS).predictions
    with sklearn.config_context(enable_metadata_routing=True):
        steps = StandardScaler().set_fit_request(sample_weight=False), Ridge(50).set_fit_request(sample_weight=True)
        found = cve.backtest(make_pipeline(*steps), X, Y, RETURNS, CV, sample_weight=WEIGHTS).predictions
    assert found.equals(expected)


def test_weights_reach_every_fit_of_a_search():
    forward, options = cve.WalkForward(2, horizon=1), {"sample_weight": WEIGHTS, "position": lambda found: 50 * found}
    expected = cve.backtest(cve.Ridge(50), X, Y, RETURNS, forward, **options).returns
    search = cve.Ridge(), {"alpha": [50]}, X, Y, RETURNS, forward
    np.testing.assert_array_equal(cve.grid_search(*search, **options).best.returns, expected)
    np.testing.assert_array_equal(cve.nested_backtest(*search, **options).returns, expected)
    np.testing.assert_array_equal(cve.walk_forward_returns(*search, **options), expected)
