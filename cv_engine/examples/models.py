"""Two small regressors that standardise features on their own training rows."""

from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, real_number, whole_number


class Model(Protocol):
    """What a backtest needs of a model."""

    def fit(self, X: Any, y: Any, /) -> Any: ...
    def predict(self, X: Any, /) -> Any: ...


class BuiltIn:
    """A model that takes plain arrays, which are quicker to slice than frames."""

    standardize: bool

    def _learn_centre(self, X: ArrayLike) -> Floats:
        """Features by rows, centred."""
        features = _features(X)
        apart = features - features[:, :1]  # A constant feature becomes exactly 0.
        shift = np.einsum("ij->i", apart)[:, np.newaxis] / apart.shape[1]
        apart -= shift
        self.centre_ = features[:, :1] + shift
        return apart

    def _learn_scale(self, mean_squares: Floats) -> None:
        self.scale_ = np.where((mean_squares > 0) & self.standardize, np.sqrt(mean_squares), 1)


class Ridge(BuiltIn):
    """Ridge regression with an intercept, as `make_pipeline(StandardScaler(), Ridge(alpha))` fits it.

    Parameters
    ----------
    alpha : float
        The penalty on the squared coefficients.
    standardize : bool
        Whether features are scaled by their spread on the training rows.

    Examples
    --------
    >>> Ridge(alpha=3).fit([[0], [1], [2]], [0, 2, 4]).predict([[3]]).round(2).tolist()
    [4.0]
    """

    def __init__(self, alpha: float = 1.0, *, standardize: bool = True) -> None:
        self.alpha, self.standardize = alpha, standardize

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from these rows alone. Weights apply to the regression, and not to the scaling."""
        apart, labels = self._learn_centre(X), np.asarray(y, dtype=np.float64)
        products = apart @ apart.T
        self._learn_scale(products.diagonal() / len(labels))
        if sample_weight is None:
            self.intercept_ = labels.sum() / len(labels)
        else:
            weights = np.asarray(sample_weight, dtype=np.float64)
            shift = np.average(apart, axis=1, weights=weights, keepdims=True)
            self.centre_, self.intercept_ = self.centre_ + shift, np.average(labels, weights=weights)
            apart -= shift
            products, labels = (apart * weights) @ apart.T, labels * weights
        penalty = real_number("alpha", self.alpha, above=0) * self.scale_**2
        self.coef_ = np.linalg.solve(products + np.diag(penalty), np.einsum("ij,j->i", apart, labels))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """One prediction for each row."""
        return np.asarray(np.einsum("i,ij->j", self.coef_, _features(X) - self.centre_) + self.intercept_)

    def __repr__(self) -> str:
        return f"Ridge(alpha={self.alpha})"


class NearestNeighbors(BuiltIn):
    """Predicts the mean label of the closest training rows.

    Parameters
    ----------
    n_neighbors : int
        How many rows are averaged.
    standardize : bool
        Whether features are scaled by their spread on the training rows.

    Examples
    --------
    >>> NearestNeighbors(2).fit([[0], [1], [9]], [2, 4, 50]).predict([[2]]).tolist()
    [3.0]
    """

    def __init__(self, n_neighbors: int = 5, *, standardize: bool = True) -> None:
        self.n_neighbors, self.standardize = n_neighbors, standardize

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Remember these rows alone."""
        from scipy.spatial import KDTree  # A third of a second to import, which most callers never need.

        apart = self._learn_centre(X)
        self._learn_scale(np.einsum("ij,ij->i", apart, apart) / apart.shape[1])
        self.labels_ = np.asarray(y, dtype=np.float64)
        self.tree_ = None
        if apart.any():
            self.tree_ = KDTree(apart.T / self.scale_, leafsize=32, compact_nodes=False, balanced_tree=False)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """One prediction for each row."""
        points = (_features(X) - self.centre_).T / self.scale_
        k = min(whole_number("n_neighbors", self.n_neighbors, 1), len(self.labels_))
        if self.tree_ is None:  # No feature varies, so every row is equally near.
            return np.full(len(points), self.labels_.mean())
        return np.asarray(self.labels_[self.tree_.query(points, k)[1]].reshape(len(points), k).mean(axis=1))

    def __repr__(self) -> str:
        return f"NearestNeighbors(n_neighbors={self.n_neighbors})"


def _features(X: ArrayLike) -> Floats:
    """One contiguous row per feature: sums over observations then run along memory."""
    values = np.asarray(X, dtype=np.float64)
    features = values.reshape(len(values), -1).T
    return features if features.strides[1] == features.itemsize else np.ascontiguousarray(features)
