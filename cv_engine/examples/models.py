"""Two small regressors that standardise features on their own training rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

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

    def _learn_scale(self, mean_squares: Floats) -> None:
        self.scale_ = np.where((mean_squares > 0) & self.standardize, np.sqrt(mean_squares), 1)


class RowSummary(NamedTuple):
    """All that a linear fit needs to know about some rows. The label comes last, after the features."""

    weight: float
    means: Floats
    products: Floats
    """The summed products of each pair of columns, about their means."""

    @classmethod
    def of(cls, X: ArrayLike, y: ArrayLike, weights: Floats | None = None) -> RowSummary:
        means, apart = _centred(np.vstack([_features(X), np.asarray(y, dtype=np.float64)]), weights)
        if weights is None:
            return cls(apart.shape[1], means, apart @ apart.T)
        return cls(weights.sum(), means, (apart * weights) @ apart.T)

    @classmethod
    def merged(cls, parts: Sequence[RowSummary]) -> RowSummary:
        """The summary of all their rows together."""
        weights, means, products = map(np.array, zip(*parts, strict=True))
        mean, apart = _centred(means.T, weights)
        return cls(weights.sum(), mean, products.sum(axis=0) + (apart * weights) @ apart.T)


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
        rows = RowSummary.of(X, y)
        if sample_weight is None:
            return self.fit_summary(rows)
        return self.fit_summary(rows, RowSummary.of(X, y, np.asarray(sample_weight, dtype=np.float64)))

    def fit_summary(self, rows: RowSummary, weighted: RowSummary | None = None) -> Self:
        """Learn from a summary of the rows, which a backtest can put together without reading them again."""
        self._learn_scale(rows.products.diagonal()[:-1] / rows.weight)
        _, means, products = weighted or rows
        self.centre_, self.intercept_ = means[:-1, np.newaxis], means[-1]
        penalty = real_number("alpha", self.alpha, above=0) * self.scale_**2
        self.coef_ = np.linalg.solve(products[:-1, :-1] + np.diag(penalty), products[:-1, -1])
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

        means, apart = _centred(_features(X))
        self.centre_ = means[:, np.newaxis]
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


def _centred(rows: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Each row's mean, and the row less that mean. A constant row becomes exactly 0."""
    apart = rows - rows[:, :1]
    if weights is None:
        shift = np.einsum("ij->i", apart) / apart.shape[1]
    else:
        shift = np.einsum("ij,j->i", apart, weights) / weights.sum()
    apart -= shift[:, np.newaxis]
    return rows[:, 0] + shift, apart


def _features(X: ArrayLike) -> Floats:
    """One contiguous row per feature: sums over observations then run along memory."""
    values = np.asarray(X, dtype=np.float64)
    return np.ascontiguousarray(values.reshape(len(values), -1).T)
