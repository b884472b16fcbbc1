"""Grid search, nested selection, and the grid's returns for CSCV."""

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cv_engine as cve

RETURNS = cve.simulate_break(300, before=0.3, after=0.3)
DATA = *cve.features_and_labels(RETURNS, horizon=2, lookback=4), RETURNS
GRID = {"n_neighbors": [1, 5, 25]}
CPCV = cve.CombinatorialPurgedCV(5, 2, horizon=2, lookback=4)
FORWARD = cve.WalkForward(3, horizon=2)


class Column:
    """Regresses the label on one feature, through the origin."""

    column = 0

    def fit(self, X, y):
        self.slope = X[:, self.column] @ y

    def predict(self, X):
        return self.slope * X[:, self.column]


def test_grid_search_is_one_backtest_for_each_candidate():
    each = [cve.backtest(cve.NearestNeighbors(n), *DATA, CPCV, cost_bps=5) for n in GRID["n_neighbors"]]
    found = cve.grid_search(cve.NearestNeighbors(), GRID, *DATA, CPCV, cost_bps=5)
    best = np.argmax([paths.sharpe.mean() for paths in each])
    np.testing.assert_array_equal(found.sharpe, [paths.sharpe for paths in each])
    assert found.best_params == {"n_neighbors": GRID["n_neighbors"][best]}
    assert found.best.returns.equals(each[best].returns)


def test_a_list_of_grids_reaches_into_a_pipeline():
    model = make_pipeline(StandardScaler(), linear_model.Ridge())
    grid = [{"ridge__alpha": np.array([1.0, 1e4])}, {"ridge": [linear_model.Ridge(300)]}]
    found = cve.walk_forward_returns(model, grid, *DATA, FORWARD)
    assert found.columns[0] == "ridge__alpha=1.0"
    np.testing.assert_array_equal(
        found.T, [cve.backtest(cve.Ridge(a), *DATA, FORWARD).returns[0] for a in (1, 1e4, 300)]
    )


@pytest.mark.parametrize("cv", [cve.CombinatorialPurgedCV(5, 2, horizon=1, lookback=4), cve.WalkForward(3, horizon=1)])
def test_nested_selection_against_a_slow_rewrite(cv):
    rng = np.random.default_rng(0)
    X, returns = rng.normal(size=(300, 6)), rng.normal(0, 0.01, 300)
    X[:, :3] = X[:, :3].cumsum(axis=0)  # These trade little, so costs favour them.
    y, forward = np.append(returns[1:], 0), isinstance(cv, cve.WalkForward)

    def positions(column, train, test):
        return np.sign((X[train, column] @ y[train]) * X[test, column])

    def score(column, train):
        held = np.zeros(300)
        folds = np.array_split(train, 4)[1:] if forward else np.array_split(train, 3)
        for test in folds:
            clean = np.intersect1d(train, cve.purged_train(300, test, horizon=1, lookback=cv.lookback))
            held[test] = positions(column, clean[clean < test[0]] if forward else clean, test)
        net = (held * y - 0.001 * np.abs(np.diff(held, prepend=0)))[np.setdiff1d(np.concatenate(folds), 299)]
        return net.mean() / net.std(ddof=1)

    splits = list(cv.split(range(300)))
    picks = [int(np.argmax([score(column, train) for column in range(6)])) for train, _ in splits]
    found = cve.nested_backtest(Column(), {"column": range(6)}, X, y, returns, cv, cost_bps=10)
    assert [each["column"] for each in found.chosen] == picks
    for row in found.with_costs(0).to_frame().itertuples():
        taken = row.date - 1
        assert row[3] == pytest.approx(positions(picks[row.split], splits[row.split][0], taken) * y[taken])


@pytest.mark.parametrize("cv", [CPCV, FORWARD], ids=repr)
def test_a_nested_choice_reads_nothing_of_its_test_rows(cv):
    X, y, returns = DATA
    chosen = cve.nested_backtest(cve.NearestNeighbors(), GRID, *DATA, cv).chosen
    for split, (_, test) in enumerate(cv.split(X)):
        hidden = X.index.isin(test)
        changed = X.add(hidden, axis=0), y.mask(hidden, -9), returns.mask(hidden, 0.5)
        assert cve.nested_backtest(cve.NearestNeighbors(), GRID, *changed, cv).chosen[split] == chosen[split]


@pytest.mark.parametrize(
    ("search", "cv", "inner", "expected"),
    [
        (cve.grid_search, CPCV, {}, 30),
        (cve.walk_forward_returns, FORWARD, {}, 9),
        (cve.nested_backtest, CPCV, {"inner_splits": 2}, 70),
        (cve.nested_backtest, FORWARD, {"inner_splits": 3}, 30),
    ],
)
def test_the_number_of_fits_is_known_beforehand(search, cv, inner, expected):
    fits, reports = [], []
    options = {"position": lambda found: fits.append(1) or found, "progress": lambda *report: reports.append(report)}
    search(cve.NearestNeighbors(), GRID, *DATA, cv, **inner, **options)
    assert len(fits) == cve.count_fits(GRID, cv, **inner) == expected
    assert list(dict.fromkeys(reports)) == [(done, expected) for done in range(expected + 1)]


def test_on_noise_cpcv_returns_bias_pbo_down_and_walk_forward_returns_do_not():
    grid, pbos = {"column": range(10)}, []
    crossed = cve.CombinatorialPurgedCV(8, 2, horizon=1, lookback=0, max_paths=1)
    for seed in range(150):
        rng = np.random.default_rng(seed)
        X, returns = rng.normal(size=(321, 10)), rng.normal(0, 0.01, 321)
        y = np.append(returns[1:], np.nan)
        honest = cve.walk_forward_returns(
            Column(), grid, X, y, returns, cve.WalkForward(8, horizon=1, remainder="spread")
        )
        flattered = pd.concat(
            [cve.backtest(Column(), x[:, np.newaxis], y, returns, crossed).returns for x in X.T], axis=1
        )
        pbos.append([cve.cscv(table, 8).pbo for table in (honest, flattered)])
    honest, flattered = np.mean(pbos, axis=0)
    assert honest == pytest.approx(0.5, abs=0.05)
    assert flattered < 0.43

    with pytest.raises(ValueError, match="must be a WalkForward"):
        cve.walk_forward_returns(Column(), grid, X, y, returns, crossed)


@pytest.mark.parametrize(
    ("grid", "message"), [({"n_neighbours": [1]}, "no setting"), ({"n_neighbors": 3}, "list of values"), ([], "empty")]
)
def test_a_bad_grid_is_named(grid, message):
    with pytest.raises(ValueError, match=message):
        cve.grid_search(cve.NearestNeighbors(), grid, *DATA, CPCV)


def test_a_parameter_grid_is_a_grid():
    found = cve.grid_search(cve.NearestNeighbors(), ParameterGrid(GRID), *DATA, CPCV)
    assert found.sharpe.equals(cve.grid_search(cve.NearestNeighbors(), GRID, *DATA, CPCV).sharpe)
    assert cve.count_fits(ParameterGrid([GRID, {"standardize": [False]}]), FORWARD) == 12


def test_a_key_that_lightgbm_would_ignore_is_refused():
    regressor = pytest.importorskip("lightgbm").LGBMRegressor
    with pytest.raises(cve.InputError, match=r"no setting 'num_leafs'\. Did you mean 'num_leaves'"):
        cve.grid_search(regressor(), {"num_leafs": [2, 8]}, *DATA, CPCV)
    with pytest.raises(cve.InputError, match="no setting 'lgbmregressor__num_leafs'"):
        cve.grid_search(make_pipeline(regressor()), {"lgbmregressor__num_leafs": [2, 8]}, *DATA, CPCV)
    model = regressor(n_estimators=3, max_bin=255, verbose=-1, n_jobs=1)
    assert cve.grid_search(model, {"max_bin": [2, 50]}, *DATA, FORWARD).sharpe[0].is_unique


def test_a_failing_candidate_is_named_with_its_split():
    with pytest.raises(cve.FitError, match=r"split 0, inner fold 0 with \{'n_neighbors': 0}"):
        cve.nested_backtest(cve.NearestNeighbors(), {"n_neighbors": [1, 0]}, *DATA, CPCV)


def test_candidates_that_are_listed_or_sampled_are_a_grid():
    grid, splits = {"alpha": [1, 10, 100], "layers": [(4, 4), (8,)]}, cve.WalkForward(2, horizon=1)
    assert cve.count_fits(list(ParameterGrid(grid)), splits) == cve.count_fits(grid, splits) == 12
    assert cve.count_fits(ParameterSampler(grid, 4, random_state=0), splits) == 8
