"""Two small regressors that standardise features on their own training rows, and fresh copies of any model."""

import copy
from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, real_number, whole_number
from cv_engine._core.errors import InputError


class Model(Protocol):
    def fit(self, X: Any, y: Any, /) -> Any: ...
    def predict(self, X: Any, /) -> Any: ...


class BuiltIn:
    """A model that takes plain arrays, which are quicker to slice than frames."""

    standardize: bool

    def _learn_scale(self, X: ArrayLike) -> Floats:
        """Features by rows, centred."""
        features = _features(X)
        apart = features - features[:, :1]  # A constant feature becomes exactly 0.
        shift = apart.mean(axis=1, keepdims=True)
        apart -= shift
        self.centre_ = features[:, :1] + shift
        spread = np.sqrt(np.einsum("ij,ij->i", apart, apart) / apart.shape[1])
        self.scale_ = np.where((spread > 0) & self.standardize, spread, 1)
        return apart


class Ridge(BuiltIn):
    """Ridge regression with an intercept, as `make_pipeline(StandardScaler(), Ridge(alpha))` fits it."""

    def __init__(self, alpha: float = 1.0, *, standardize: bool = True) -> None:
        self.alpha, self.standardize = alpha, standardize

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        apart, labels = self._learn_scale(X), np.asarray(y, dtype=np.float64)
        self.intercept_ = labels.mean()
        gram = apart @ apart.T + np.diag(real_number("alpha", self.alpha, above=0) * self.scale_**2)
        self.coef_ = np.linalg.solve(gram, np.einsum("ij,j->i", apart, labels))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return np.asarray(np.einsum("i,ij->j", self.coef_, _features(X) - self.centre_) + self.intercept_)

    def __repr__(self) -> str:
        return f"Ridge(alpha={self.alpha})"


class NearestNeighbors(BuiltIn):
    """The mean label of the `n_neighbors` closest training rows."""

    def __init__(self, n_neighbors: int = 5, *, standardize: bool = True) -> None:
        self.n_neighbors, self.standardize = n_neighbors, standardize

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        from scipy.spatial import KDTree  # A third of a second to import, which most callers never need.

        apart = self._learn_scale(X)
        self.labels_ = np.asarray(y, dtype=np.float64)
        self.tree_ = KDTree(apart.T / self.scale_, 32, False, balanced_tree=False) if apart.any() else None
        return self

    def predict(self, X: ArrayLike) -> Floats:
        points = (_features(X) - self.centre_).T / self.scale_
        k = min(whole_number("n_neighbors", self.n_neighbors, 1), len(self.labels_))
        if self.tree_ is None:  # No feature varies, so every row is equally near.
            return np.full(len(points), self.labels_.mean())
        return np.asarray(self.labels_[self.tree_.query(points, k)[1]].reshape(len(points), k).mean(axis=1))

    def __repr__(self) -> str:
        return f"NearestNeighbors(n_neighbors={self.n_neighbors})"


def fresh(model: Any, settings: Mapping[str, Any] | None = None) -> Any:
    """An unfitted copy with these settings. Unseeded scikit-learn parts get seed 0, so that runs repeat."""
    if not (hasattr(model, "fit") and hasattr(model, "predict")) or isinstance(model, type):
        raise InputError(f"model must be an instance with fit and predict, not {model!r}.")
    twin = model.__sklearn_clone__() if hasattr(model, "__sklearn_clone__") else copy.deepcopy(model)
    if hasattr(twin, "set_params"):
        if settings:
            twin.set_params(**copy.deepcopy(settings))
        found = twin.get_params() if hasattr(twin, "get_params") else {}
        if unseeded := [name for name, value in found.items() if name.endswith("random_state") and value is None]:
            twin.set_params(**dict.fromkeys(unseeded, 0))
        return twin
    for name, value in (settings or {}).items():
        if not hasattr(twin, name):
            raise InputError(f"{type(model).__name__} has no setting {name!r}. Check the grid's keys.")
        setattr(twin, name, value)
    return twin


def _features(X: ArrayLike) -> Floats:
    """One contiguous row per feature: sums over observations then run along memory."""
    values = np.asarray(X, dtype=np.float64)
    return np.ascontiguousarray(values.reshape(len(values), -1).T)
