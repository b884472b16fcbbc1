"""The splitters inside scikit-learn, which strips a panel's index in many places."""

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cv_engine import CombinatorialPurgedCV, InputError, PurgedKFold, WalkForward
from tests.splitting.panels import as_lists, panel

X = panel("coin and share").set_index(["date", "asset"]).eval("z = x ** 2")
y = X["x"] + np.random.default_rng(0).normal(size=len(X))
GAPS = {"horizon": 2, "lookback": 3}
SPLITTERS = [
    CombinatorialPurgedCV(5, 2, **GAPS),
    CombinatorialPurgedCV(6, 3, **GAPS, max_paths=2),
    PurgedKFold(4, **GAPS),
    WalkForward(3, horizon=2, window=20),
]
STRIPPING = {
    "LassoCV": lambda cv: LassoCV(alphas=[0.1, 0.01], cv=cv),
    "RFECV": lambda cv: RFECV(Ridge(), cv=cv),
    "Pipeline": lambda cv: make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": [1.0]}, cv=cv)),
}


def scores_by_hand(cv):
    return [Ridge().fit(X.iloc[fit], y.iloc[fit]).score(X.iloc[test], y.iloc[test]) for fit, test in cv.split(X)]


@pytest.mark.parametrize("estimator", STRIPPING)
def test_a_panel_that_lost_its_index_is_refused(estimator):
    """Whether an estimator passes the index on differs between versions. Rows are never taken for periods."""
    given = []

    class Recording(PurgedKFold):
        def split(self, table, *more, **options):
            given.append(table)
            return super().split(table, *more, **options)

    try:
        STRIPPING[estimator](Recording(4, **GAPS)).fit(X, y)
    except InputError as refusal:
        assert "times=X.index" in str(refusal) and isinstance(given[0], np.ndarray)
    else:
        assert given[0].index.equals(X.index)


@pytest.mark.parametrize("estimator", STRIPPING)
def test_with_times_it_gets_the_panels_own_splits(estimator):
    used = []

    class Recording(PurgedKFold):
        def split(self, *table, **options):
            used.extend(super().split(*table, **options))
            return iter(used)

    clone(STRIPPING[estimator](Recording(4, **GAPS, times=X.index))).fit(X, y)
    assert as_lists(used) == as_lists(PurgedKFold(4, **GAPS).split(X))


def test_times_for_the_whole_table_are_refused_for_a_part_of_it():
    inner = LassoCV(cv=PurgedKFold(3, **GAPS, times=X.index))
    with pytest.raises(InputError, match="the very rows that are split"):
        cross_val_score(inner, X, y, cv=PurgedKFold(4, **GAPS), error_score="raise")


@pytest.mark.parametrize("cv", SPLITTERS, ids=repr)
def test_inside_cross_val_score_and_grid_search(cv):
    assert cross_val_score(Ridge(), X, y, cv=cv) == pytest.approx(scores_by_hand(cv))
    search = GridSearchCV(Ridge(), {"alpha": [1e6, 1.0]}, cv=cv).fit(X.to_numpy(), y, groups=X.index)
    assert (search.best_params_, search.best_score_) == ({"alpha": 1.0}, pytest.approx(np.mean(scores_by_hand(cv))))


def test_purged_k_fold_inside_cross_val_predict():
    cv, by_hand = PurgedKFold(4, **GAPS), np.empty(len(X))
    for train, test in cv.split(X):
        by_hand[test] = Ridge().fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test])
    assert cross_val_predict(Ridge(), X, y, cv=cv) == pytest.approx(by_hand)


def test_groups_reach_the_splitter_under_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(Ridge(), X.to_numpy(), y, params={"groups": X.index}, cv=SPLITTERS[0])
    assert found["test_score"] == pytest.approx(scores_by_hand(SPLITTERS[0]))
